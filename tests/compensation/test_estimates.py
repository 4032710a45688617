"""Noise estimates, and what is done with them: PMC and denoising."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import parse_snr
from spkexplore.audio.sound import Audio
from spkexplore.compensation.denoising import (
    Denoise,
    compute_noise_spectrum,
    compute_subtraction_gains,
    compute_wiener_gains,
)
from spkexplore.compensation.estimates import (
    compute_implied_snr,
    estimate_blind_noise,
    estimate_leading_noise,
)
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.compensation.ubms import subsample_to_duration, train_ubm
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Recordings
from spkexplore.errors import InputError
from spkexplore.features.front_end import LPCC
from tests.oracles.levels import compute_power_db

RATE = 16_000


@pytest.mark.parametrize("snr", [5, "varying"])
def test_an_estimate_is_the_first_200_ms_of_each_trial_s_noise(small_corpus, snr):
    add, tests = AddNoise(load_noise("babble"), parse_snr(snr)), Recordings(small_corpus.test[:3])
    segments = estimate_leading_noise(add, tests, 0.2).samples.reshape(
        3, 3_120
    )  # Less a 5 ms cross-fade.
    for segment, test in zip(segments, tests, strict=True):
        added = add(test.samples, test.noise_seed_index) - test.samples
        np.testing.assert_allclose(segment[80:], added[80:3_120], atol=1e-6)


@given(st.floats(-10, 30))
def test_pmc_gives_the_enrolment_the_test_s_snr(small_corpus, snr):
    estimate = estimate_leading_noise(AddNoise(load_noise("white"), snr), small_corpus.test, 0.2)
    clean = small_corpus.enrol[0].samples
    first, second = (AddEstimate(estimate)(clean, number) - clean for number in (0, 1))
    assert compute_implied_snr(estimate.samples) == pytest.approx(snr, abs=0.1)
    assert -26 - compute_power_db(first) == pytest.approx(snr, abs=0.1)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05


@given(st.floats(-80, 80), st.sampled_from(["car", "babble", "white"]), st.floats(-10, 30))
def test_the_blind_estimate_ignores_the_recording_s_scale(voices, gain, noise, snr):
    noisy = AddNoise(load_noise(noise), snr)(voices.test[0].samples, 0)
    expected = estimate_blind_noise(noisy, RATE)
    actual = estimate_blind_noise(noisy * np.float32(10 ** (gain / 20)), RATE)
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("snr", [-5, 5, 15])
def test_the_blind_estimate_finds_the_snr_of_steady_noise(small_corpus, snr):
    noisy = AudioDataset(small_corpus.test).with_transforms(AddNoise(load_noise("white"), snr))
    actual = [
        compute_implied_snr(estimate_blind_noise(noisy.load_samples(i), RATE))
        for i in range(len(noisy))
    ]
    assert np.median(actual) == pytest.approx(snr, abs=1.5)


def test_subtraction_takes_away_twice_the_noise_down_to_a_floor():
    noisy = np.array([0, 1, 2.5, 10, 1_000])
    np.testing.assert_allclose(
        compute_subtraction_gains(noisy) ** 2 * noisy, [0, 0.01, 0.5, 8, 998]
    )


def test_the_wiener_gain_is_the_decision_directed_one():
    ratio = np.random.default_rng(0).exponential(4, (30, 1))
    expected, clean_power = [], max(ratio[0, 0] - 1, 0)
    for (noisy_power,) in ratio:
        prior = 0.96 * clean_power + 0.04 * max(noisy_power - 1, 0)
        expected.append(max(prior / (1 + prior), 0.1))
        clean_power = expected[-1] ** 2 * noisy_power
    np.testing.assert_allclose(compute_wiener_gains(ratio)[:, 0], expected)
    assert compute_wiener_gains(np.full((99, 1), 101.0))[-1, 0] == pytest.approx(
        100 / 101, abs=1e-3
    )


@pytest.mark.parametrize("method", ["subtraction", "wiener"])
def test_a_denoiser_cleans_noisy_speech_and_leaves_clean_speech_alone(voices, method):
    clean = voices.test[0].samples
    noise = AddNoise(load_noise("white"), 0).generate_noise(len(clean), 0)
    denoise = Denoise(method, compute_noise_spectrum(Audio(noise[:3_200], RATE)), RATE)
    assert compute_power_db(denoise(clean + noise) - clean) < compute_power_db(noise) - 5
    idle = Denoise(method, compute_noise_spectrum(Audio(0 * noise, RATE)), RATE)
    np.testing.assert_allclose(idle(clean), clean, atol=1e-5)


def test_a_large_background_is_sampled_from_end_to_end(voices):
    some = subsample_to_duration(
        AudioDataset(voices.background), voices.background.seconds / 3
    ).recordings
    assert some.seconds == pytest.approx(voices.background.seconds / 3, rel=0.15)
    assert some.speakers == voices.background.speakers


def test_too_little_background_is_explained(small_corpus):
    with pytest.raises(InputError, match="too little for 2048 mixtures"):
        train_ubm(AudioDataset(small_corpus.background).select([0]), LPCC, 2048)
