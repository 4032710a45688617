"""The speech on which verdicts are fitted and measured.

Constants are fitted and chosen on the built-in voices and noises, and on the background speakers
of AN4 and LibriSpeech. Their enrolled and unknown speakers, and the recorded noises beside them,
are only reported on.
"""

import os
from dataclasses import replace
from pathlib import Path

from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices

_TEST_SAMPLE_COUNT = 48_000
_AN4_TEST_COUNT = 3


def get_test_audio_directory() -> Path:
    """The directory of real speech that docs/benchmarks.md describes."""
    directory = os.environ.get("SPKEXPLORE_TEST_AUDIO")
    if not directory:
        raise SystemExit("Set SPKEXPLORE_TEST_AUDIO to a directory of librispeech/, an4/, noise/.")
    return Path(directory)


def load_librispeech_background(speaker_count: int = 96) -> Corpus:
    """Background speakers with 10 s each, enrolled on the first 7 s and tested on the last 3 s."""
    recordings = load_corpus(get_test_audio_directory() / "librispeech").background
    selected = [recording for recording in recordings if recording.seconds >= 9.9][:speaker_count]
    return Corpus(
        "LibriSpeech background",
        Recordings(recording for recording in recordings if recording not in selected),
        assign_indices(
            (replace(r, pcm=r.pcm[:-_TEST_SAMPLE_COUNT]) for r in selected), start=1_000
        ),
        assign_indices(
            (replace(r, pcm=r.pcm[-_TEST_SAMPLE_COUNT:]) for r in selected), start=2_000
        ),
    )


def load_an4_background() -> Corpus:
    """AN4's background speakers, tested on their last three utterances and enrolled on 4, 8, 15 or
    25 s of the others, so that a fit sees the effect of duration."""
    directory = get_test_audio_directory()
    recordings = load_corpus(directory / "an4").background
    enrol: list[Recording] = []
    tests: list[Recording] = []
    for index, speaker in enumerate(recordings.speakers):
        own, seconds = recordings.of(speaker), (15, 8, 25, 15, 4)[index % 5]
        enrol += Recordings(own[:-_AN4_TEST_COUNT]).truncate_per_speaker(seconds)
        tests += own[-_AN4_TEST_COUNT:]
    background = load_corpus(directory / "librispeech").background
    return Corpus("AN4 background", background, Recordings(enrol), Recordings(tests))


def get_sexes(corpus: Corpus) -> dict[str, str]:
    """Each speaker's sex, "f" or "m": from LibriSpeech's table, or an AN4 id's first letter."""
    lines = (get_test_audio_directory() / "librispeech" / "SPEAKERS.TXT").read_text().splitlines()
    rows = (line.lower().replace(" ", "").split("|") for line in lines if not line.startswith(";"))
    table = {row[0]: row[1] for row in rows}
    speakers = (*corpus.enrol.speakers, *corpus.test.speakers)
    return {speaker: table.get(speaker, speaker[0]) for speaker in speakers}


def halve_tests(corpus: Corpus) -> Corpus:
    """Every other test, for work that builds new models for each."""
    return replace(corpus, test=Recordings(corpus.test[::2]))
