import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate, welch

from spkexplore.audio.channels import (
    CHANNEL_NAMES,
    Reverberate,
    Telephone,
    parse_channel,
    parse_channels,
)
from spkexplore.audio.noises import load_noise
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import compute_cache_key
from tests.audio_variants import RATE, resample_with_scipy
from tests.oracles.levels import compute_power_db

NAMES = (*CHANNEL_NAMES, "opus:9k", "opus:32k", "mp3:8k", "mp3:64k")


@pytest.fixture(scope="module")
def speech(voices):
    return voices.test[0].samples[: 2 * RATE + 7]


def measure_gains(output, source, frequencies):
    hertz, density = welch(source, RATE, nperseg=1_024)
    gains = 10 * np.log10(welch(output, RATE, nperseg=1_024)[1] / density)
    return np.interp(frequencies, hertz, gains)


@pytest.mark.parametrize("rate", [8_000, 16_000])
@pytest.mark.parametrize("name", NAMES)
def test_channel_keeps_length_alignment_and_level(speech, name, rate):
    samples = resample_with_scipy(speech, rate)
    samples.flags.writeable = False
    channel = parse_channel(name, rate=rate)
    output = channel(samples, 3)
    assert output.shape == samples.shape and output.dtype == np.float32
    assert abs(correlate(output, samples).argmax() - (len(samples) - 1)) <= 2
    assert compute_power_db(output) == pytest.approx(compute_power_db(samples), abs=3)
    assert -50 < compute_power_db(output - samples) - compute_power_db(samples) < 4
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(channel))(samples, 3), output)


@settings(max_examples=40)
@given(st.sampled_from(NAMES), st.integers(1, 2_000), st.sampled_from([0, 1e-4, 30]))
def test_any_length_and_level_gives_finite_output(name, length, gain):
    samples = (gain * np.random.default_rng(length).normal(size=length)).astype(np.float32)
    output = parse_channel(name)(samples, 0)
    assert output.shape == (length,) and np.isfinite(output).all()


@pytest.mark.parametrize("name", NAMES)
def test_is_narrowband_agrees_with_the_spectrum(name):
    white, channel = load_noise("white").samples[: 2 * RATE], parse_channel(name)
    gain = measure_gains(channel(white, 0), white, np.arange(4_600, 5_200, 50)).mean()
    assert gain < -50 if channel.is_narrowband else gain > -20


def test_g711_has_the_quantisation_snr_of_mu_law():
    """About 38 dB at any level within its range, even past full scale, where it is attenuated."""
    tone = np.sin(2 * np.pi * 997 * np.arange(8_000) / 8_000).astype(np.float32)
    for amplitude in (0.05, 0.8, 4):
        error = parse_channel("g711", rate=8_000)(amplitude * tone, 0) - amplitude * tone
        assert compute_power_db(amplitude * tone) - compute_power_db(error) == pytest.approx(
            38, abs=2
        )


@pytest.mark.parametrize("codec", ["opus", "mp3"])
def test_higher_bit_rate_gives_less_distortion(speech, codec):
    errors = [
        compute_power_db(parse_channel(f"{codec}:{k}k")(speech, 0) - speech) for k in (8, 24, 64)
    ]
    assert errors[0] > errors[1] > errors[2]


def test_clip_flattens_the_expected_fraction_of_a_sine():
    tone = np.sin(2 * np.pi * 997 * np.arange(RATE) / RATE).astype(np.float32)
    magnitudes = np.abs(parse_channel("clip:12")(tone, 0))
    expected = 1 - 2 / np.pi * np.arcsin(10 ** (-12 / 20))
    assert np.mean(magnitudes == magnitudes.max()) == pytest.approx(expected, abs=0.002)


def test_microphone_has_its_frequency_response():
    white = load_noise("white").samples[: 4 * RATE]
    gains = measure_gains(parse_channel("microphone")(white, 0), white, [200, 1_000, 3_200, 5_500])
    np.testing.assert_allclose(gains, [-8, 0, 8, -4], atol=0.7)


def test_telephone_keeps_only_its_band():
    white = load_noise("white").samples[: 4 * RATE]
    output = Telephone(RATE)(white, 0)
    gains = measure_gains(output, white, [500, 2_800, 62, 4_500])
    assert (gains[:2] > -3).all() and (gains[2:] < -25).all()
    assert compute_power_db(output) - compute_power_db(white) == pytest.approx(
        10 * np.log10(31 / 80), abs=0.4
    )


@pytest.mark.parametrize("rt60", [0.3, 1.0])
def test_room_response_decays_at_rt60(rt60):
    impulse = np.eye(1, 2 * RATE, dtype=np.float32)[0]
    response = Reverberate(rt60, RATE)(impulse, 0).astype(float) ** 2
    assert response[1:].sum() == pytest.approx(response[0], rel=0.01)
    remaining = response[:0:-1].cumsum()[::-1] / response[0]  # Schroeder's integral.
    seconds = [np.argmax(remaining < 10 ** (-decay / 10)) / RATE for decay in (5, 35)]
    assert 2 * (seconds[1] - seconds[0]) == pytest.approx(rt60, rel=0.07)


def test_names_round_trip_and_have_distinct_cache_keys():
    channels = [parse_channel(name) for name in NAMES]
    assert tuple(channel.name for channel in channels) == NAMES
    assert len({compute_cache_key(channel).digest for channel in channels}) == len(NAMES)


@pytest.mark.parametrize(
    "names, expected",
    [
        ("G.711", ["g711"]),
        (" Room: 0.50 s, GSM ", ["room:0.5", "gsm"]),
        (["opus:8000", "OPUS:12 kbps", "mp3:24"], ["opus:8k", "opus:12k", "mp3:24k"]),
        ("clip:6dB+opus", ["clip:6", "opus:8k"]),
        ("none", []),
        (None, []),
    ],
)
def test_names_are_parsed_as_users_type_them(names, expected):
    assert [channel.name for channel in parse_channels(names)] == expected


@pytest.mark.parametrize(
    "names, message",
    [
        ("amr", "like g711, gsm, opus:8k.*'amr'"),
        ("gsm:13k", "like gsm, got"),
        ("room:big", "like room:0.5, got"),
        ("room:-1", "like room:0.5, got"),
        ("room:60", "between 0.05 and 5"),
        ("clip:0", "between 1 and 60"),
        ("opus:1k", "between 6 and 256"),
        ("mp3:25k", "one of 8, 16, 24.*got 25"),
        (["gsm"] * 9, "at most 8"),
    ],
)
def test_invalid_name_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        parse_channels(names)
