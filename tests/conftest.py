"""Fixtures that every test may use."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recordings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

# Trained models are kept between runs, but apart from the user's own cache.
os.environ.setdefault(
    "SPKEXPLORE_CACHE", str(Path(__file__).parent.parent / ".pytest_cache/models")
)
# Only tests that request `speaker_model` see it, so default verdicts elsewhere come from `robust`.
SPEAKER_MODEL = os.environ.setdefault(
    "SPKEXPLORE_TEST_MODEL", os.environ.pop("SPKEXPLORE_SPEAKER_MODEL", "")
)


def require_resource(value, reason):
    """Skip without `value`, but fail in CI, where a skip would hide the test."""
    if not value:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return value


@pytest.fixture
def speaker_model(monkeypatch):
    """The path of a speaker-embedding network, which is configured for this test."""
    path = require_resource(SPEAKER_MODEL, "SPKEXPLORE_SPEAKER_MODEL does not name a model")
    monkeypatch.setenv("SPKEXPLORE_SPEAKER_MODEL", path)
    return path


@pytest.fixture(scope="session")
def test_audio():
    """The directory of real speech and noise that is not part of the project."""
    reason = "SPKEXPLORE_TEST_AUDIO does not name a directory of real test audio"
    return Path(require_resource(os.environ.get("SPKEXPLORE_TEST_AUDIO"), reason))


@pytest.fixture(scope="session")
def librispeech(test_audio):
    return load_corpus(test_audio / "librispeech")


@pytest.fixture(scope="session")
def voices():
    return load_corpus("voices")


@pytest.fixture(scope="session")
def small_corpus(voices):
    """Eight enrolled and two unknown built-in voices with two tests each, for quick runs."""
    enrolled = voices.enrol.speakers[:8]
    unknown = [name for name in voices.test.speakers if name not in voices.enrol.speakers][:2]
    return Corpus(
        "small",
        voices.background.truncate_per_speaker(8),
        Recordings(r for name in enrolled for r in voices.enrol.of(name)[:3]),
        Recordings(r for name in (*enrolled, *unknown) for r in voices.test.of(name)[:2]),
    )


@pytest.fixture
def empty_caches(monkeypatch, tmp_path):
    """Give one test caches of its own. Returns the disk cache's directory."""
    from spkexplore.runtime import memo

    monkeypatch.setattr(memo, "MEMORY_CACHE", memo.MemoryCache(memo.LIMIT_BYTES))
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
