from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.audio.sound import Audio
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Recording, Recordings, assign_indices
from tests.oracles.levels import compute_active_level, compute_power_db


@dataclass(frozen=True)
class ScaleAndAddIndex:
    gain: float

    def __call__(self, speech, noise_seed_index):
        return self.gain * speech + noise_seed_index


@given(st.floats(-80, 80), st.floats(-1, 1))
def test_a_recording_is_the_same_at_any_gain_and_offset(voices, gain, offset):
    clean = voices.test[0].samples
    recording = Recording.from_audio(Audio((clean + offset) * 10 ** (gain / 20), 16_000), "a")
    assert compute_power_db(recording.samples - clean + 1e-12) < -26 - 50
    assert compute_active_level(recording.samples, 16_000) == pytest.approx(-26, abs=0.1)


def test_the_cache_key_depends_on_samples_and_labels_but_not_file_names(small_corpus):
    def compute_key_with_changed_test(**changes):
        *others, last = small_corpus.test
        return replace(small_corpus, test=Recordings([*others, replace(last, **changes)])).cache_key

    pcm = small_corpus.test[-1].pcm.copy()
    assert compute_key_with_changed_test(pcm=pcm, name="other.wav") == small_corpus.cache_key
    pcm[12_345] += 1
    for change in ({"pcm": pcm}, {"speaker": "other"}, {"noise_seed_index": 5}, {"text": "one"}):
        assert compute_key_with_changed_test(**change) != small_corpus.cache_key


def test_privacy_survives_every_transformation(voices):
    own = Audio(voices.test[0].samples, 16_000)
    changed = (
        assign_indices([Recording.from_audio(own, "me").truncate(1)])
        .truncate_per_speaker(0.5)
        .resample(8_000)
    )
    assert (
        changed.cache_key.scopes == changed[0].audio.scopes == own.scopes != voices.test[0].scopes
    )


@given(st.floats(0.25, 6))
def test_each_speaker_is_truncated_to_the_requested_seconds(small_corpus, seconds):
    truncated = small_corpus.enrol.truncate_per_speaker(seconds)
    assert truncated.speakers == small_corpus.enrol.speakers
    for speaker in truncated.speakers:
        expected = min(seconds, small_corpus.enrol.of(speaker).seconds)
        assert expected - 0.25 <= truncated.of(speaker).seconds <= expected + 1e-4


def test_a_truncated_recording_has_no_text(voices):
    transcribed = replace(voices.test[0], text="one two")
    assert (transcribed.truncate(60).text, transcribed.truncate(0.5).text) == ("one two", None)


def test_a_corpus_is_resampled_once_and_keeps_its_length(small_corpus):
    narrow = small_corpus.resample(8_000)
    assert narrow is small_corpus.resample(8_000)
    assert {r.rate for r in (*narrow.background, *narrow.enrol, *narrow.test)} == {8_000}
    assert narrow.test.seconds == pytest.approx(small_corpus.test.seconds, abs=0.01)


def test_transforms_run_in_order_with_the_noise_seed_index(small_corpus):
    recordings = assign_indices(small_corpus.test[:3], start=5)
    dataset = (
        AudioDataset(recordings)
        .with_transforms(ScaleAndAddIndex(2), None)
        .with_transforms(ScaleAndAddIndex(3))
    )
    expected = 3 * (2 * recordings[2].samples + 7) + 7
    np.testing.assert_array_equal(dataset.load_samples(2), expected)
    np.testing.assert_array_equal(dataset.select([2]).load_samples(0), expected)
