"""The real voices: where each one's clips are, and its role. The order is the order on offer.

Voices that may be one person never meet in a trial, because one of each pair is in the background:
british-letters and ukrainian-letters, dutch-letters and danish-words, czech-actor-1 and
czech-actor-2. danish-words and catalan-words may each hold two people, so they are there too.
"""

from dataclasses import dataclass
from typing import Literal

type Role = Literal["background", "enrolled", "unknown"]


@dataclass(frozen=True)
class Speaker:
    """One voice. `pattern` finds its clips in the unpacked package."""

    name: str
    language: str
    role: Role
    speaks: Literal["sentences", "words", "letters"]
    package: str
    pattern: str


def define_asterisk_speaker(language: str, code: str, role: Role) -> Speaker:
    """Telephone prompts from Asterisk."""
    package = f"asterisk-core-sounds-{code}-g722"
    name = f"{language.lower()}-prompts"
    return Speaker(name, language, role, "sentences", package, "**/sounds/*/*.g722")


def define_fillets_speaker(name: str, code: str, part: str, role: Role) -> Speaker:
    """One character's lines from the game Fish Fillets."""
    language = {"cs": "Czech", "nl": "Dutch"}[code]
    package = f"fillets-ng-data-{code}"
    return Speaker(name, language, role, "sentences", package, f"**/*-{part}-*.ogg")


def define_ktuberling_speaker(language: str, code: str, role: Role) -> Speaker:
    """Names of things from KTuberling."""
    name = f"{language.lower()}-words"
    return Speaker(name, language, role, "words", "ktuberling-data", f"**/sounds/{code}/*.*")


def define_tuxpaint_speaker(language: str, code: str, role: Role) -> Speaker:
    """Descriptions of pictures from Tux Paint."""
    name = f"{language.lower()}-pictures"
    return Speaker(
        name, language, role, "words", "tuxpaint-stamps-default", f"**/*_desc_{code}.ogg"
    )


def define_klettres_speaker(
    language: str, directory: str, role: Role, *, name: str = ""
) -> Speaker:
    """Letters and syllables from KLettres."""
    name = name or f"{language.lower().replace(' ', '-')}-letters"
    return Speaker(
        name, language, role, "letters", "klettres-data", f"**/klettres/{directory}/*.ogg"
    )


SPEAKERS = [
    define_asterisk_speaker("English", "en", "enrolled"),
    define_asterisk_speaker("Italian", "it", "enrolled"),
    define_asterisk_speaker("French", "fr", "enrolled"),
    define_fillets_speaker("dutch-fish-2", "nl", "v", "enrolled"),
    define_fillets_speaker("dutch-fish-1", "nl", "m", "enrolled"),
    define_fillets_speaker("czech-fish-2", "cs", "v", "enrolled"),
    define_fillets_speaker("czech-fish-1", "cs", "m", "enrolled"),
    define_ktuberling_speaker("English", "en", "enrolled"),
    define_ktuberling_speaker("German", "de", "enrolled"),
    define_tuxpaint_speaker("Spanish", "es", "enrolled"),
    define_tuxpaint_speaker("French", "fr", "enrolled"),
    define_ktuberling_speaker("French", "fr", "enrolled"),
    define_tuxpaint_speaker("Bulgarian", "bg", "enrolled"),
    define_ktuberling_speaker("Ukrainian", "uk", "enrolled"),
    define_ktuberling_speaker("Lithuanian", "lt", "enrolled"),
    define_ktuberling_speaker("Norwegian", "nn", "enrolled"),
    define_tuxpaint_speaker("Russian", "ru", "enrolled"),
    define_tuxpaint_speaker("Greek", "el", "enrolled"),
    define_tuxpaint_speaker("Catalan", "ca", "enrolled"),
    define_tuxpaint_speaker("Romanian", "ro", "enrolled"),
    define_tuxpaint_speaker("Danish", "da", "enrolled"),
    define_tuxpaint_speaker("Belarusian", "be", "enrolled"),
    define_ktuberling_speaker("Greek", "el", "enrolled"),
    define_ktuberling_speaker("Slovene", "sl", "enrolled"),
    define_ktuberling_speaker("Walloon", "wa", "enrolled"),
    define_fillets_speaker("czech-actor-1", "cs", "hs", "unknown"),
    define_tuxpaint_speaker("Dutch", "nl", "unknown"),
    define_klettres_speaker("English", "en_GB/*", "unknown", name="british-letters"),
    define_klettres_speaker("Arabic", "ar/*", "unknown"),
    define_klettres_speaker("Hebrew", "he/*", "unknown"),
    define_klettres_speaker("Hungarian", "hu/*", "unknown"),
    define_klettres_speaker("Italian", "it/*", "unknown"),
    define_klettres_speaker("Low German", "nds/*", "unknown"),
    define_klettres_speaker(
        "Malayalam", "ml/syllab", "unknown"
    ),  # The alphabet sounds like another voice.
    define_klettres_speaker("Spanish", "es/*", "unknown"),
    define_asterisk_speaker("Russian", "ru", "background"),
    define_fillets_speaker("czech-actor-2", "cs", "r", "background"),
    define_fillets_speaker("czech-actor-3", "cs", "c", "background"),
    define_ktuberling_speaker("Catalan", "ca", "background"),
    define_ktuberling_speaker("Danish", "da", "background"),
    define_ktuberling_speaker("Galician", "gl", "background"),
    define_ktuberling_speaker("Russian", "ru", "background"),
    define_tuxpaint_speaker("Lithuanian", "lt", "background"),
    define_klettres_speaker("Danish", "da/*", "background"),
    define_klettres_speaker("Dutch", "nl/*", "background"),
    define_klettres_speaker("English", "en/*", "background"),
    define_klettres_speaker("French", "fr/*", "background"),
    define_klettres_speaker("German", "de/syllab", "background"),  # The alphabet is another voice.
    define_klettres_speaker("Lithuanian", "lt/*", "background"),
    define_klettres_speaker("Norwegian", "nb/*", "background"),
    define_klettres_speaker("Portuguese", "pt_BR/*", "background"),
    define_klettres_speaker("Russian", "ru/*", "background"),
    define_klettres_speaker("Ukrainian", "uk/*", "background"),
]
