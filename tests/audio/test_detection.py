"""The detectors of speech and of the channel, and the separation of a file's channels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.audio.channel_estimation import (
    ChannelEstimate,
    estimate_channel,
    estimate_clipped_fraction,
)
from spkexplore.audio.channels import Telephone, parse_channel
from spkexplore.audio.descriptors import compute_descriptors
from spkexplore.audio.detection import contains_speech, require_speech
from spkexplore.audio.files import load_audio, resample_audio, resample_samples
from spkexplore.audio.mixing import mix
from spkexplore.audio.multichannel import separate_sources
from spkexplore.audio.noises import generate_coloured_noise
from spkexplore.audio.sound import Audio
from spkexplore.errors import InputError

RATE = 16_000
TIMES = np.arange(5 * RATE) / RATE


@pytest.fixture(scope="module")
def utterances(librispeech):
    """One recording each of speakers on whom no detector was trained."""
    return [librispeech.test.of(name)[0].audio for name in librispeech.test.speakers[::4]]


def apply_channel(audio, name):
    channel = Telephone(RATE) if name == "telephone" else parse_channel(name)
    return replace(audio, samples=channel(audio.samples, 0))


def generate_tones(frequencies, harmonic_count=1):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(frequencies, TIMES.shape)) / RATE
    return sum(np.sin(n * phase) / n for n in range(1, harmonic_count + 1))


MELODY = 220 * 2 ** (np.array([0, 4, 7, 5, 2, 9, 7, 0])[(TIMES * 3).astype(int) % 8] / 12)
NON_SPEECH = {
    "melody": generate_tones(MELODY, 15),
    "plucked melody": generate_tones(MELODY, 15) * np.exp(-3 * (TIMES * 3 % 1)),
    "melody with vibrato": generate_tones(MELODY * (1 + 0.015 * np.sin(35 * TIMES)), 10),
    "chords": generate_tones(MELODY, 6) + generate_tones(1.5 * MELODY, 6),
    "ring tone": (generate_tones(440) + generate_tones(480)) * (TIMES % 1.2 < 0.8),
    "siren": generate_tones(700 + 250 * np.sin(6 * TIMES), 4),
    "mains hum": generate_tones(50, 30),
}


@pytest.mark.parametrize("name", NON_SPEECH)
def test_music_and_tones_are_refused(name):
    hiss = 1e-3 * np.random.default_rng(0).standard_normal(len(TIMES))
    with pytest.raises(InputError, match=r"tune\.wav: holds no speech"):
        require_speech(Audio(NON_SPEECH[name] + hiss, RATE, "tune.wav"))


@pytest.mark.parametrize("slope", [0, 1, 2])
@pytest.mark.parametrize("seconds", [2, 20])
def test_stationary_noise_is_refused(slope, seconds):
    assert not contains_speech(Audio(generate_coloured_noise(slope, seconds=seconds), RATE))


@pytest.mark.parametrize("name", ["cafe", "city", "construction", "restaurant"])
def test_recorded_noise_is_refused(test_audio, name):
    assert not contains_speech(load_audio(test_audio / "noise" / f"{name}.flac"))


@pytest.mark.parametrize("name", ["gsm", "opus:8k", "mp3:16k", "clip:24", "room:0.8", "telephone"])
def test_speech_through_a_channel_is_detected(utterances, name):
    assert all(contains_speech(apply_channel(audio, name)) for audio in utterances)


@pytest.mark.parametrize(("noise", "snr"), [("white", -5), ("car", -10), ("babble", 3)])
def test_speech_in_noise_is_detected(utterances, noise, snr):
    assert all(contains_speech(mix(audio, noise, snr)) for audio in utterances)


def test_speech_with_the_pitch_and_formants_of_a_child_is_detected(utterances):
    for audio in utterances:
        assert contains_speech(Audio(resample_samples(audio.samples, 22_050, RATE), RATE))


def test_a_few_words_in_a_long_recording_are_detected(voices):
    samples, words = generate_coloured_noise(0, seconds=300) * 1e-4, voices.test[0].samples
    samples[170 * RATE :][: len(words)] += words
    assert contains_speech(Audio(samples, RATE))


@given(st.floats(-80, 40))
def test_descriptors_do_not_depend_on_the_gain(voices, gain):
    samples = voices.test[0].samples
    scaled = compute_descriptors(samples * np.float32(10 ** (gain / 20)), RATE)
    np.testing.assert_allclose(scaled, compute_descriptors(samples, RATE), atol=5e-3)


def test_descriptors_agree_between_sample_rates(voices):
    audio = voices.test[0].audio
    narrow = compute_descriptors(resample_audio(audio, 8_000).samples, 8_000)
    assert np.median(np.abs(narrow - compute_descriptors(audio.samples, RATE))) < 0.01


@pytest.mark.parametrize("fraction", [0, 0.05, 0.15, 0.3])
def test_clipped_fraction_of_laplacian_samples(fraction):
    samples = np.random.default_rng(0).laplace(size=100_000)
    limit = -np.log(fraction) if fraction else np.inf  # P(|x| > limit) = exp(−limit).
    estimate = estimate_clipped_fraction(samples.clip(-limit, limit))
    assert estimate == pytest.approx(fraction, abs=0.025)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("microphone", {}),
        ("room:0.5", {"is_reverberant": True}),
        ("mp3:24k", {"is_band_limited": True}),
        ("g711", {"is_narrowband": True}),
        ("gsm", {"is_narrowband": True, "is_gsm": True}),
        ("telephone", {"is_narrowband": True, "is_telephone_band": True}),
    ],
)
def test_channel_of_several_recordings_is_identified(utterances, name, expected):
    estimate = estimate_channel([apply_channel(audio, name) for audio in utterances[:8]])
    assert estimate == ChannelEstimate(**expected)


def test_clipping_is_found_in_each_clipped_recording_only(utterances):
    for audio in utterances:
        assert not estimate_channel([audio]).clipped_fraction
        assert estimate_channel([apply_channel(audio, "clip:20")]).clipped_fraction


def test_two_microphones_on_one_voice_are_mixed(utterances):
    for audio in utterances:
        far = -0.2 * np.roll(parse_channel("room:0.3")(audio.samples, 0), 80)
        assert len(separate_sources([audio, replace(audio, samples=far)])) == 1


@pytest.mark.parametrize("crosstalk", [0, 0.1])
def test_two_voices_are_kept_apart(utterances, crosstalk):
    first, second = (audio.samples[: 2 * RATE] for audio in utterances[:2])
    for left, right in ((first, second), (np.r_[first, 0 * second], np.r_[0 * first, second])):
        channels = [Audio(left + crosstalk * right, RATE), Audio(right + crosstalk * left, RATE)]
        assert list(separate_sources(channels)) == ["left", "right"]
        assert list(separate_sources([*channels, channels[0]])) == ["1+3", "2"]
