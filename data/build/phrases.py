"""Which synthetic voice says which combination-lock phrase, in which role.

A phrase is three two-digit numbers, such as THIRTY FIVE SEVENTY TWO FORTY ONE. Each voice's plan is
seeded by its name, so it does not change when another voice is added or removed.
"""

import zlib
from dataclasses import dataclass

import numpy as np

# Word: (ARPAbet for the lexicon, the same sounds in Kokoro's phoneme alphabet).
TENS = {
    "TWENTY": ("T W EH N T IY", "twˈɛnti"),
    "THIRTY": ("TH ER T IY", "θˈɜɹTi"),
    "FORTY": ("F AO R T IY", "fˈɔɹTi"),
    "FIFTY": ("F IH F T IY", "fˈɪfti"),
    "SIXTY": ("S IH K S T IY", "sˈɪksti"),
    "SEVENTY": ("S EH V AH N T IY", "sˈɛvənti"),
    "EIGHTY": ("EY T IY", "ˈATi"),
    "NINETY": ("N AY N T IY", "nˈIndi"),
}
UNITS = {
    "ONE": ("W AH N", "wˈʌn"),
    "TWO": ("T UW", "tˈu"),
    "THREE": ("TH R IY", "θɹˈi"),
    "FOUR": ("F AO R", "fˈɔɹ"),
    "FIVE": ("F AY V", "fˈIv"),
    "SIX": ("S IH K S", "sˈɪks"),
    "SEVEN": ("S EH V AH N", "sˈɛvən"),
    "EIGHT": ("EY T", "ˈAt"),
    "NINE": ("N AY N", "nˈIn"),
}
WORDS = TENS | UNITS

# Santa, Dora and Alex each exist in several languages, so none of them may be an impostor.
BACKGROUND = [
    "am_santa", "em_santa", "ef_dora", "pf_dora", "em_alex", "pm_alex", "af_alloy", "af_nicole",
    "af_river", "am_echo", "am_liam", "bf_lily", "bm_fable", "hf_beta", "jf_nezumi", "zm_yunxia",
]  # fmt: skip
ENROLLED = [
    "af_heart", "am_michael", "bf_emma", "bm_george", "af_bella", "am_fenrir", "af_sarah",
    "am_puck", "bf_isabella", "bm_daniel", "af_kore", "am_adam", "af_aoede", "am_eric", "bf_alice",
    "bm_lewis", "af_nova", "am_onyx", "ff_siwis", "hm_omega", "af_jessica", "hm_psi", "if_sara",
    "im_nicola", "hf_alpha", "jm_kumo", "jf_alpha", "zm_yunjian", "af_sky", "zm_yunyang",
    "zf_xiaoxiao", "zm_yunxi",
]  # fmt: skip


@dataclass(frozen=True)
class Phrase:
    """One recording to synthesise. `path` is relative to data/digits."""

    voice: str
    path: str
    words: tuple[str, ...]
    speed: float


def draw_texts(count: int, rng: np.random.Generator) -> list[tuple[str, ...]]:
    """Draw words from permutations, so that the first three phrases cover the vocabulary."""
    tens, units = (
        [str(word) for _ in range(count) for word in rng.permutation(list(vocabulary))]
        for vocabulary in (TENS, UNITS)
    )
    words = [word for number in zip(tens, units, strict=False) for word in number]
    return [tuple(words[6 * index : 6 * index + 6]) for index in range(count)]


def plan_voice_phrases(voice: str) -> list[Phrase]:
    """Ten background phrases, or six for enrolment and four for testing."""
    rng = np.random.default_rng(zlib.crc32(voice.encode()))
    counts = {"background": 10} if voice in BACKGROUND else {"enrol": 6, "test": 4}
    return [
        Phrase(voice, f"{role}/{voice}/{number:02d}.ogg", words, float(rng.uniform(0.88, 1.12)))
        for role, count in counts.items()
        for number, words in enumerate(draw_texts(count, rng), start=1)
    ]


def plan_phrases() -> list[Phrase]:
    """Every phrase of the digit set."""
    return [phrase for voice in BACKGROUND + ENROLLED for phrase in plan_voice_phrases(voice)]
