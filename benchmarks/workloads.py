"""Corpora of any size for timing, made by playing the built-in voices at different speeds."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spkexplore.audio.files import resample_audio
from spkexplore.audio.sound import slice_circular
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices
from spkexplore.runtime.threads import map_threads

_SEGMENT_SAMPLES = 48_000


def time_call[Value](function: Callable[..., Value], *args: Any) -> tuple[float, Value]:
    """Return the wall-clock seconds that `function(*args)` takes, and its result."""
    start = time.perf_counter()
    value = function(*args)
    return time.perf_counter() - start, value


def _synthesise_speakers(
    source: Recordings, count: int, segment_count: int, prefix: str
) -> list[Recording]:
    """Return `count` speakers with `segment_count` three-second recordings each."""

    def synthesise_speaker(index: int) -> list[Recording]:
        repetition, speaker_index = divmod(index, len(source.speakers))
        recordings = source.of(source.speakers[speaker_index])
        concatenated = replace(
            recordings[0], pcm=np.concatenate([recording.pcm for recording in recordings])
        )
        resampled = resample_audio(
            replace(concatenated.audio, rate=14_000 + 100 * (repetition * 13 % 40)),
            concatenated.rate,
        )
        voice = Recording.from_audio(resampled, f"{prefix}{index}")
        return [
            replace(
                voice, pcm=slice_circular(voice.pcm, n * _SEGMENT_SAMPLES, _SEGMENT_SAMPLES).copy()
            )
            for n in range(segment_count)
        ]

    return [
        recording for each in map_threads(synthesise_speaker, range(count)) for recording in each
    ]


def build_thesis_sized_corpus(scale: int = 1) -> Corpus:
    """Build `scale` × (200 background, 100 enrolled and 80 unknown speakers, and 1,300 tests)."""
    voices = load_corpus("voices")
    known = Recordings(r for name in voices.enrol.speakers for r in voices.test.of(name))
    unknown = Recordings(r for r in voices.test if r.speaker not in voices.enrol.speakers)
    tests = _synthesise_speakers(known, 100 * scale, 5, "s") + _synthesise_speakers(
        unknown, 80 * scale, 10, "u"
    )
    return Corpus(
        "thesis-sized",
        assign_indices(_synthesise_speakers(voices.background, 200 * scale, 10, "b")),
        assign_indices(_synthesise_speakers(voices.enrol, 100 * scale, 5, "s"), start=1_000_000),
        assign_indices(tests, start=2_000_000),
    )
