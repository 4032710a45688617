"""`robust` and each of its parts, against closed forms, Monte Carlo and known parameters."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, welch

from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import PROFILES
from spkexplore.audio.sound import compute_power
from spkexplore.compensation.power_pmc import SUBTRACTION_FLOOR, FramePowers, compute_joint_features
from spkexplore.compensation.surrogate import generate_surrogate_noise
from spkexplore.compensation.tracking import (
    estimate_snr_track,
    select_clearest_segments,
    track_noise,
)
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.features.front_end import FrontEnd, compute_frame_powers
from spkexplore.features.lpcc import compute_lag_weights
from spkexplore.features.mfcc import compute_weighted_powers, get_dct_matrix
from spkexplore.models.adaptation import adapt_means, compute_cross_llr
from spkexplore.models.gmm import Gmm, accumulate_statistics, compute_log_likelihood
from spkexplore.models.projection import fit_speaker_projection
from spkexplore.scoring.calibration import MAX_LLR, Calibration, fit_calibration
from spkexplore.scoring.metrics import build_detection
from spkexplore.systems.robust.system import ROBUST
from spkexplore.teaching.ablation import (
    build_ablation_systems,
    compute_reliability,
    estimate_test_noise,
    run_ablation,
)
from tests.miniature import FAST_SETTINGS, shrink_corpus

RATE = 16_000


def generate_gaussian(seconds, seed=0):
    return np.random.default_rng(seed).standard_normal(RATE * seconds).astype(np.float32)


def test_selective_prediction_over_the_whole_band_is_the_plain_autocorrelation():
    samples = lfilter([1], [1, -1.2, 0.7], generate_gaussian(1)).astype(np.float32)
    weights = compute_lag_weights(RATE, 512, 20, (0, RATE / 2))
    weights[[0, -1]] /= 2  # A one-sided spectrum holds these two bins only once.
    lags = compute_weighted_powers(samples, 320, 160, weights) * 2 / 512
    plain = compute_frame_powers(samples, RATE, FrontEnd())
    np.testing.assert_allclose(lags / plain[0], plain / plain[0], atol=1e-4)


def test_safe_band_ignores_a_tone_at_the_band_edge(voices):
    speech = voices.test[0].samples
    tone = 0.01 * np.sin(2 * np.pi * 7_800 * np.arange(len(speech)) / RATE)
    plain, with_tone = (FramePowers.from_samples(x, RATE) for x in (speech, speech + tone))
    np.testing.assert_allclose(with_tone.spectrum, plain.spectrum, rtol=0.02)
    np.testing.assert_allclose(with_tone.lags, plain.lags, atol=0.01 * plain.lags[0].mean())


def test_adding_powers_is_on_average_adding_waveforms():
    speech, noise = lfilter([1], [1, -0.9], generate_gaussian(20, 1)), 2 * generate_gaussian(20, 2)
    added = FramePowers.from_samples(speech, RATE).add_noise(
        FramePowers.from_samples(noise, RATE), 7
    )
    np.testing.assert_allclose(
        added.spectrum, FramePowers.from_samples(speech + noise, RATE).spectrum, rtol=0.1
    )


@given(frames=st.integers(1, 40), loop=st.integers(1, 15), start=st.integers(0, 10**12))
def test_noise_frames_are_added_circularly(frames, loop, start):
    rng = np.random.default_rng(frames)
    speech, noise = (FramePowers(*rng.random((2, 3, n), np.float32)) for n in (frames, loop))
    expected = speech.mel + noise.mel[:, (start + np.arange(frames)) % loop]
    np.testing.assert_array_equal(speech.add_noise(noise, start).mel, expected)


def test_subtraction_follows_its_formula(voices):
    powers = FramePowers.from_samples(voices.test[0].samples, RATE)
    noise = np.median(powers.mel, axis=1)
    actual = compute_joint_features(powers, RATE, noise, lpcc=False)
    left = np.maximum(powers.mel - noise[:, None], SUBTRACTION_FLOOR * noise[:, None])
    cepstra = (get_dct_matrix(80) @ np.log(left + 1e-6 * powers.mel.mean(axis=0)))[
        1:61, actual.frame_indices
    ].T
    np.testing.assert_allclose(actual.vectors[:, :60], cepstra - cepstra.mean(axis=0), atol=1e-3)


def test_a_surrogate_keeps_the_spectrum_and_never_repeats():
    noise = lfilter([1], [1, -1.2, 0.7], generate_gaussian(3)).astype(np.float32)
    surrogate = generate_surrogate_noise(noise, RATE)
    true, actual = (welch(x, RATE, nperseg=64)[1][1:-1] for x in (noise, surrogate))
    assert np.abs(10 * np.log10(actual / true)).max() < 1.5
    assert abs(np.corrcoef(surrogate[:RATE], surrogate[3 * RATE : 4 * RATE])[0, 1]) < 0.1


def test_the_projection_finds_where_speakers_differ_and_whitens_the_rest():
    rng = np.random.default_rng(0)
    speakers, mixtures = np.repeat(np.arange(40), 400), rng.integers(4, size=16_000)
    hidden = rng.standard_normal((16_000, 6)) + 5 * rng.standard_normal((4, 6))[mixtures]
    hidden[:, 2] += 2 * rng.standard_normal(40)[speakers]
    mixing = rng.standard_normal((6, 6)) + 6 * np.eye(6)
    frames = (hidden @ mixing).astype(np.float32)
    directions = fit_speaker_projection(frames, mixtures, speakers, 3)
    first = mixing @ directions[:, 0]
    assert abs(first[2]) / np.linalg.norm(first) > 0.99
    np.testing.assert_allclose(np.cov((frames @ directions)[mixtures == 0].T), np.eye(3), atol=0.1)


def test_the_cross_score_of_one_gaussian_is_the_exact_likelihood_ratio():
    ubm = Gmm(np.ones(1), np.zeros((1, 3)), np.full((1, 3), 2.0))
    halves = np.random.default_rng(0).normal(0.7, 1, (2, 200, 3))
    stats = [accumulate_statistics(ubm, half) for half in halves]
    ratios = [
        compute_log_likelihood(adapt_means(ubm, train), test) - compute_log_likelihood(ubm, test)
        for train, test in zip(stats, halves[::-1], strict=True)
    ]
    assert compute_cross_llr(ubm, *stats) == pytest.approx(np.mean(ratios), abs=1e-4)


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_calibration_recovers_the_likelihood_ratio_of_two_gaussians(prior):
    rng, is_target = np.random.default_rng(0), np.arange(60_000) < 20_000
    measures = {"score": rng.normal(2.0 * is_target), "idle": rng.normal(size=60_000)}
    fitted = fit_calibration([(measures, is_target)], ("score", "idle"), prior=prior)
    assert (fitted.offset, *dict(fitted.weights).values()) == pytest.approx((-2, 2, 0), abs=0.06)
    ratios = fitted(measures)
    predicted, observed = compute_reliability(
        build_detection(ratios[is_target], ratios[~is_target]), min_count=300
    )
    np.testing.assert_allclose(observed, predicted, atol=0.25)


def test_calibration_saturates_at_max_llr():
    assert Calibration(0, (("score", 1.0),))({"score": np.array([1e9])}) == MAX_LLR


def generate_noisy_tests(voices, noise, snr):
    add_noise = AddNoise(load_noise(noise), snr)
    for test in voices.test[::20]:
        yield (
            add_noise(test.samples, test.noise_seed_index),
            add_noise.generate_noise(len(test.pcm), test.noise_seed_index),
        )


def test_nonstationary_noise_is_tracked_at_any_gain(voices):
    errors = []
    for noisy, noise in generate_noisy_tests(voices, "office", PROFILES["ramp-down"]):
        if (estimate := track_noise(noisy, RATE)) is not None:
            errors.append(
                np.median(
                    np.abs(estimate_snr_track(estimate, RATE) - estimate_snr_track(noise, RATE))
                )
            )
            np.testing.assert_allclose(track_noise(64 * noisy, RATE), estimate, atol=1e-4)
            (clearest, clearest_noise), (clearer, more_noise) = select_clearest_segments(
                noisy, estimate, RATE
            )
            assert len(clearest) == len(clearest_noise) < len(clearer) < 0.75 * len(noisy)
            assert (
                compute_power(clearest_noise) < compute_power(more_noise) < compute_power(estimate)
            )
    assert len(errors) >= 15
    assert np.median(errors) < 4


@pytest.mark.parametrize(("noise", "snr"), [("white", 100.0), ("street", 15.0), ("babble", 0.0)])
def test_continuous_speech_is_not_tracked_as_noise(voices, noise, snr):
    is_tracked = [
        track_noise(x, RATE) is not None for x, _ in generate_noisy_tests(voices, noise, snr)
    ]
    assert np.mean(is_tracked) < 0.15


def test_blind_snr_is_near_the_true_snr(voices):
    true, estimated = estimate_test_noise(voices, Condition.of("office", 5), 0).snrs
    assert true == pytest.approx(5, abs=0.1)
    assert estimated == pytest.approx(5, abs=3)


@pytest.mark.parametrize("estimate", ["pooled", "blind"])
def test_last_ablation_step_is_robust(small_corpus, estimate):
    corpus, condition = shrink_corpus(small_corpus), Condition.of("street", 5, estimate=estimate)
    assert replace(build_ablation_systems(blind=estimate == "blind")[-1], title="Robust") == ROBUST
    steps = run_ablation(corpus, condition, FAST_SETTINGS)
    whole = evaluate(corpus, condition, "robust", FAST_SETTINGS)["robust"].detection
    np.testing.assert_array_equal(steps[-1].detection.targets, whole.targets)
    assert not np.allclose(steps[0].detection.targets, whole.targets)


def test_robust_halves_the_thesis_s_errors_on_librispeech(librispeech, test_audio):
    """The claim is on the mean: with 250 targets, one condition's ratio is largely chance."""
    systems = ["multi-snr-ct-norm", "robust"]
    results = [
        evaluate(librispeech, Condition.of(test_audio / f"noise/{noise}.flac", snr), systems)
        for noise in ("construction", "city", "cafe")
        for snr in (5, 0)
    ]
    baseline_eer, robust_eer = (np.mean([each[name].eer for each in results]) for name in systems)
    assert robust_eer <= 0.5 * baseline_eer
    assert max(each["robust"].detection.cllr for each in results) < 0.3
