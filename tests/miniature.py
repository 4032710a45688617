"""A corpus and settings small enough to run every system many times."""

from dataclasses import replace

from spkexplore.corpus.recordings import Recordings
from spkexplore.systems.settings import Settings

FAST_SETTINGS = Settings(mixtures=16, small_mixtures=4, bank_snrs=(20, 0))


def shrink_corpus(corpus):
    """Four speakers enrolled on 3 s each, with one short test each and one unknown test."""
    speakers = corpus.enrol.speakers[:4]
    enrol = Recordings(r for name in speakers for r in corpus.enrol.of(name)).truncate_per_speaker(
        3
    )
    tests = [*(corpus.test.of(name)[0] for name in speakers), corpus.test[-1]]
    tests = Recordings(test.truncate(1.5) for test in tests)
    return replace(
        corpus, background=corpus.background.truncate_per_speaker(2), enrol=enrol, test=tests
    )
