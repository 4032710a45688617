"""The preparation of recordings and the bandwidth test, on many real voices."""

import numpy as np
import pytest

from spkexplore.audio.files import load_audio
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import generate_coloured_noise, load_noise
from spkexplore.audio.sound import Audio, drop_digital_silence
from spkexplore.audio.speech import is_narrowband, prepare_speech
from tests.audio_variants import NARROW, RATE


@pytest.fixture(scope="module", params=["voices", "librispeech", "an4"])
def utterances(request):
    """One test recording of each speaker."""
    if request.param == "an4":
        directories = sorted((request.getfixturevalue("test_audio") / "an4/test").iterdir())
        return [prepare_speech(load_audio(min(directory.iterdir()))) for directory in directories]
    tests = request.getfixturevalue(request.param).test
    return [tests.of(speaker)[0].audio for speaker in tests.speakers]


def add_noise(utterances, noise, snr):
    add = AddNoise(load_noise(noise), snr)
    return [Audio(add(u.samples, n), RATE, u.name) for n, u in enumerate(utterances)]


def test_wideband_speech_in_low_frequency_noise_is_not_narrowband(utterances):
    recordings = (
        utterances + add_noise(utterances, "car", -10) + add_noise(utterances, "factory", 5)
    )
    assert [each.name for each in recordings if is_narrowband(each)] == []


def test_no_built_in_voice_is_narrowband(voices):
    assert [each.name for each in (*voices.enrol, *voices.test) if is_narrowband(each.audio)] == []


def test_telephone_speech_is_narrowband_in_every_format(utterances):
    kinds = [kind for kind in NARROW if "quiet" not in kind]
    for kind, utterance in zip(kinds * 2, utterances, strict=False):
        samples = utterance.samples[: 2 * RATE]
        data = NARROW[kind](0.5 * samples / np.abs(samples).max())
        assert is_narrowband(prepare_speech(load_audio(data))), (kind, utterance.name)


def test_bandwidth_of_a_few_words_in_a_long_recording(voices):
    samples, words = generate_coloured_noise(0, seconds=100) * 1e-4, voices.test[0].samples
    samples[70 * RATE :][: len(words)] += words
    assert not is_narrowband(Audio(samples, RATE))


def test_only_digital_silence_is_dropped():
    first, second = np.random.default_rng(0).normal(size=(2, 4_000)).astype(np.float32)
    first[100:200] = 0  # Too brief to be a gap.
    gap = np.zeros(400, np.float32)
    padded = np.concatenate([gap, first, gap + 0.25, second * 1e-3, gap])
    np.testing.assert_array_equal(drop_digital_silence(padded, RATE), np.r_[first, second * 1e-3])
