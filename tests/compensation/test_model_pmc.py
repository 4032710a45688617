"""Model-domain PMC against Monte Carlo, and the noise model's scale."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct, idct

from spkexplore.audio.level import REFERENCE_POWER
from spkexplore.audio.noises import generate_coloured_noise
from spkexplore.audio.sound import Audio, crossfade_loop
from spkexplore.compensation.model_pmc import Gaussians, PmcConfig, combine_means, combine_variances
from spkexplore.compensation.noise_model import train_noise_model
from spkexplore.features.hmm_front_end import C0_PER_DB, apply_gain, extract_hmm_features


def make_speech_and_noise(seed, snr, variance):
    rng = np.random.default_rng(seed)
    speech, noise = (
        Gaussians(rng.normal(0, [2] * 13 + [0.5] * 26), variance * rng.uniform(0.5, 1.5, 39))
        for _ in range(2)
    )
    return speech, noise._replace(means=apply_gain(noise.means, -snr))


def estimate_moments_by_sampling(speech, noise, sample_count=20_000):
    """Add the powers of random draws, and of the same draws an instant later for the slopes."""
    rng, time_step = np.random.default_rng(0), 1e-4
    cepstra = [
        rng.normal(g.means, np.sqrt(g.variances), (sample_count, 39)) for g in (speech, noise)
    ]

    def compute_noisy_statics(time):
        spectra = [idct(c[:, :13] + time * c[:, 13:26], n=24, norm="ortho") for c in cepstra]
        return dct(np.log(np.exp(spectra[0]) + np.exp(spectra[1])), norm="ortho")[:, :13]

    now = compute_noisy_statics(0)
    vectors = np.hstack([now, (compute_noisy_statics(time_step) - now) / time_step])
    return vectors.mean(axis=0), vectors.var(axis=0)


@pytest.mark.parametrize("snr", [-18, -6, 0, 6, 18])
def test_both_methods_match_monte_carlo(snr):
    speech, noise = make_speech_and_noise(1, snr, 0.3)
    means, variances = estimate_moments_by_sampling(speech, noise)
    normal, add = PmcConfig("log-normal", derivatives=True), PmcConfig("log-add")
    errors = [abs(combine_means(speech, noise, p)[:13] - means[:13]).max() for p in (normal, add)]
    assert errors[0] < 0.03
    assert errors[1] < 0.25
    np.testing.assert_allclose(combine_means(speech, noise, normal)[13:26], means[13:], atol=0.06)
    actual = combine_variances(speech, noise, normal)
    np.testing.assert_allclose(actual[:13], variances[:13], rtol=0.12)
    np.testing.assert_allclose(actual[13:26], variances[13:], rtol=0.2)


def test_log_normal_is_more_accurate_for_large_variances():
    speech, noise = make_speech_and_noise(2, 0, 1.0)
    means = estimate_moments_by_sampling(speech, noise)[0][:13]
    normal, add = (
        np.linalg.norm(combine_means(speech, noise, PmcConfig(method))[:13] - means)
        for method in ("log-normal", "log-add")
    )
    assert normal < add / 3


@given(st.integers(0, 1000), st.sampled_from(["log-add", "log-normal"]))
def test_dominant_source_is_recovered_and_derivatives_are_optional(seed, method):
    for snr, dominant in ((90, 0), (-90, 1)):
        sources = make_speech_and_noise(seed, snr, 1.0)
        means = combine_means(*sources, PmcConfig(method, derivatives=True))
        np.testing.assert_allclose(means, sources[dominant].means, atol=1e-3)
        variances = combine_variances(*sources, PmcConfig("log-normal", derivatives=True))
        np.testing.assert_allclose(variances, sources[dominant].variances, atol=1e-3)
        for combine, speech_values in zip(
            (combine_means, combine_variances), sources[0], strict=True
        ):
            np.testing.assert_array_equal(
                combine(*sources, PmcConfig(method))[13:], speech_values[13:]
            )


def test_gain_changes_only_c0():
    samples = generate_coloured_noise(0.0, seconds=1)
    quiet, loud = (extract_hmm_features(gain * samples, 16_000) for gain in (1, 10))
    assert quiet.shape == (98, 39)
    np.testing.assert_allclose(apply_gain(quiet, 20), loud, atol=1e-3)


@pytest.mark.parametrize(
    ("normalise_level", "seconds", "size"), [(False, 4, 4), (True, 4, 4), (True, 0.2, 1)]
)
def test_noise_model_is_scaled_to_zero_db_snr(normalise_level, seconds, size):
    white_noise = generate_coloured_noise(0.0, seconds=4)
    model = train_noise_model(
        Audio(1e-4 * white_noise[: int(16_000 * seconds)], 16_000), normalise_level=normalise_level
    )
    expected = extract_hmm_features(white_noise * np.sqrt(REFERENCE_POWER), 16_000).mean(axis=0)
    assert len(model.weights) == size
    assert (model.weights @ model.means)[0] == pytest.approx(expected[0], abs=0.3 * C0_PER_DB)


def test_level_normalisation_removes_segment_gains():
    segments = generate_coloured_noise(0.0, seconds=8).reshape(40, -1)
    gains = 10 ** (np.random.default_rng(0).choice(np.arange(-18, 19, 6), (40, 1)) / 20)
    steady, varying = (
        train_noise_model(Audio(crossfade_loop(list(each), 16_000), 16_000), normalise_level=True)
        for each in (segments, segments * gains)
    )
    np.testing.assert_allclose(
        varying.weights @ varying.means, steady.weights @ steady.means, atol=0.6
    )
