"""A corpus before any audio is decoded: its utterances, with their speakers and roles."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile

from spkexplore.corpus.recordings import Metadata
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError
from spkexplore.units import Seconds

ROLES = ("background", "enrol", "test")
ROLE_NAMES = {
    "background": "background",
    "enrol": "enrol",
    "enroll": "enrol",
    "enrolment": "enrol",
    "enrollment": "enrol",
    "test": "test",
    "tests": "test",
}
AUDIO_EXTENSION_PATTERN = re.compile(
    r"(\.(wave?|w64|rf64|flac|og[ga]|opus|spx|mp[234]|m4[ab]|aac|webm|weba|mk[av]|mov|wma|sph|nist"
    r"|aif[fc]?|au|snd|caf|amr|3gpp?|wv|ape|ac3|raw|pcm|gsm))+$",
    re.IGNORECASE,
)
_MICROPHONE_PATTERN = re.compile(r"(?<![a-z])mic(rophone)?[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Utterance:
    """A file, or the `span` (start, end) of one in seconds. `role` is empty if it was not given,
    and `id` is empty unless a table names the utterance."""

    file: File
    speaker: str
    role: str = ""
    metadata: Metadata = field(default_factory=dict)
    text: str | None = None
    id: str = ""
    span: tuple[Seconds, Seconds | None] | None = None

    @property
    def name(self) -> str:
        return self.id or self.file.name


@dataclass(frozen=True)
class Layout:
    """The `utterances` in order, the reason for excluding each of `problems`, and any `notes`.
    `clones` are imitations of their speakers, and have none of `ROLES`."""

    utterances: list[Utterance]
    problems: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_timit: bool = False
    clones: tuple[Utterance, ...] = ()

    @property
    def has_roles(self) -> bool:
        return any(utterance.role for utterance in self.utterances)


def normalise_name(name: str) -> str:
    """Return `name` in NFC and case-folded, without surrounding whitespace."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def strip_audio_extension(path: str) -> str:
    return AUDIO_EXTENSION_PATTERN.sub("", path)


def strip_microphone(path: str) -> str:
    """Return `path` without a microphone number, as in VCTK's `p225_001_mic2`."""
    return _MICROPHONE_PATTERN.sub("", path)


def shorten_name(name: str, max_length: int = 60) -> str:
    return name if len(name) <= max_length else name[: max_length - 1] + "…"


def format_examples(names: Iterable[str], *, max_length: int = 60) -> str:
    """Return the first three `names`, and an ellipsis if there are more."""
    names = list(names)
    return ", ".join([*(shorten_name(n, max_length) for n in names[:3]), *["…"] * (len(names) > 3)])


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def group_by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.speaker, []).append(utterance)
    return groups


def find_role_root(files: list[File], corpus_name: str) -> tuple[str, ...] | None:
    """Return the directory that holds the role directories, or None if there is none.

    `test/` alone is not enough, since TIMIT and VoxCeleb have one.
    """
    roles_by_root: dict[tuple[str, ...], set[str]] = {}
    for directory in {file.parts[:-1] for file in files}:
        for depth, part in enumerate(directory):
            if role := ROLE_NAMES.get(normalise_name(part)):
                roles_by_root.setdefault(directory[:depth], set()).add(role)
    ranks = {root: (-len(roles), len(root)) for root, roles in roles_by_root.items()}
    roots = sorted((root for root in ranks if ranks[root][0] < -1), key=lambda r: (ranks[r], r))
    if len(roots) < 2 or ranks[roots[0]] != ranks[roots[1]]:
        return roots[0] if roots else None
    if len(roles_by_root[roots[0]]) == len(ROLES):
        paths = " and ".join("/".join(root) for root in roots[:2])
        raise InputError(f"{corpus_name}: holds more than one corpus ({paths}). Give one of them.")
    return None  # Each speaker has session directories called enrol and test.


def get_directory_role(file: File, root: tuple[str, ...]) -> str:
    """Return the role of the directory below `root` that holds `file`, or an empty string."""
    if file.parts[: len(root)] != root or len(file.parts) < len(root) + 2:
        return ""
    return ROLE_NAMES.get(normalise_name(file.parts[len(root)]), "")


def strip_common_root(layout: Layout) -> Layout:
    """Make paths relative to the directory that holds every utterance, so that a wrapping
    directory changes neither a name nor a seeded draw."""
    directories = [u.file.parts[:-1] for u in layout.utterances] or [()]
    pairs = zip(min(directories), max(directories), strict=False)
    root = [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    if not root:
        return layout
    prefix = "/".join(root) + "/"
    return replace(
        layout,
        utterances=[
            replace(u, file=replace(u.file, parts=u.file.parts[len(root) :]))
            for u in layout.utterances
        ],
        problems={name.removeprefix(prefix): reason for name, reason in layout.problems.items()},
    )


def reconcile_roles(layout: Layout) -> Layout:
    """Match test/alice to enrol/Alice, and exclude evaluated speakers from the background."""
    enrolled = {u.speaker for u in layout.utterances if u.role == "enrol"}
    spellings = {normalise_name(speaker): speaker for speaker in sorted(enrolled)}
    evaluated = {normalise_name(u.speaker) for u in layout.utterances if u.role != "background"}
    utterances, problems = [], dict(layout.problems)
    for utterance in layout.utterances:
        key = normalise_name(utterance.speaker)
        if utterance.role == "background" and key in evaluated:
            problems[utterance.name] = (
                f"{utterance.speaker} is also enrolled or tested, so cannot be in the background. "
                "If they are two people, rename one."
            )
        elif utterance.role == "test" and utterance.speaker not in enrolled:
            utterances.append(replace(utterance, speaker=spellings.get(key, utterance.speaker)))
        else:
            utterances.append(utterance)
    return replace(layout, utterances=utterances, problems=problems)
