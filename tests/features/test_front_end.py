import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.signal import lfilter

from spkexplore.errors import InputError
from spkexplore.features.dynamics import compute_deltas, detect_speech_frames
from spkexplore.features.front_end import LPCC, MFCC, FrontEnd, extract_features
from spkexplore.features.lpcc import (
    compute_autocorrelation,
    compute_lpc_cepstrum,
    solve_levinson_durbin,
)
from spkexplore.features.mfcc import get_mel_filters
from spkexplore.features.spectra import compute_power_spectra, compute_stft, invert_stft
from tests.oracles import front_end as oracle

RATE = 16_000


def make_white_noise(length, seed=0):
    return np.random.default_rng(seed).standard_normal(length).astype(np.float32)


@given(st.integers(320, 2_000), st.integers(1, 30))
def test_autocorrelation_matches_oracle_at_any_length_and_order(length, order):
    expected = oracle.compute_autocorrelation(
        oracle.extract_frames(make_white_noise(length), RATE), order
    )
    np.testing.assert_allclose(
        compute_autocorrelation(make_white_noise(length), 320, 160, order).T, expected, atol=1e-3
    )


@given(st.integers(1, 24), st.integers(1, 40), st.sampled_from([320, 2_000, 2_720, 6_000]))
def test_lpc_and_cepstrum_match_toeplitz_solver_and_fft(order, count, length):
    lags = oracle.compute_autocorrelation(
        oracle.extract_frames(make_white_noise(length, order), RATE), order
    )
    expected = oracle.solve_predictors(lags)
    a, residual = solve_levinson_durbin(np.ascontiguousarray(lags.T, np.float32))
    np.testing.assert_allclose(a.T, expected, atol=1e-4)
    np.testing.assert_allclose(residual, lags[:, 0] - (expected * lags[:, 1:]).sum(1), rtol=1e-3)
    np.testing.assert_allclose(
        compute_lpc_cepstrum(a, count).T, oracle.compute_cepstra(expected, count), atol=1e-4
    )


def test_lpc_recovers_known_resonance_and_its_cepstrum():
    radius, angle, n = 0.9, 0.6, np.arange(1, 9)
    true_predictors = [2 * radius * np.cos(angle), -(radius**2)]
    signal = lfilter(
        [1], [1, -true_predictors[0], -true_predictors[1]], make_white_noise(100_000)
    ).astype(np.float32)
    a, _ = solve_levinson_durbin(compute_autocorrelation(signal, 100_000, 1, 2, emphasis=0.0))
    np.testing.assert_allclose(a[:, 0], true_predictors, atol=0.01)
    np.testing.assert_allclose(
        compute_lpc_cepstrum(a, 8)[:, 0], 2 * radius**n * np.cos(n * angle) / n, atol=0.01
    )


@pytest.mark.parametrize("rate, dimensions", [(16_000, 40), (8_000, 24)])
def test_lpcc_of_speech_matches_oracle(voices, rate, dimensions):
    for recording in voices.test[::120]:
        samples = recording.resample(rate).samples
        expected, speech_indices = oracle.extract_lpcc(samples, rate)
        actual = extract_features(samples, rate)
        assert actual.vectors.shape == (len(speech_indices), dimensions)
        np.testing.assert_array_equal(actual.frame_indices, speech_indices)
        np.testing.assert_allclose(actual.vectors, expected[speech_indices], atol=0.02)
        assert np.abs(actual.vectors - expected[speech_indices]).mean() < 2e-4
        np.testing.assert_array_equal(
            extract_features(samples, rate, keep_all_frames=True).vectors[speech_indices],
            actual.vectors,
        )


def test_mfcc_matches_reference_implementation(voices):
    samples = voices.test[0].samples
    powers = np.abs(np.fft.rfft(oracle.extract_frames(samples, RATE), 512)) ** 2 @ get_mel_filters(
        RATE, 512, 40
    )
    static = dct(np.log(powers + 1e-6 * powers.mean(axis=1)[:, None]), norm="ortho")[:, 1:21]
    speech_indices = oracle.detect_speech_frames(powers.sum(axis=1))
    expected = np.hstack(
        [static - static[speech_indices].mean(axis=0), oracle.compute_deltas(static)]
    )[speech_indices]
    np.testing.assert_allclose(extract_features(samples, RATE, MFCC).vectors, expected, atol=2e-3)


def test_mel_filters_ascend_in_frequency_and_sum_to_one():
    filters = get_mel_filters(RATE, 512, 40)
    peaks = filters.argmax(axis=0)
    assert (np.diff(peaks) > 0).all()
    np.testing.assert_allclose(filters[peaks[0] + 1 : peaks[-1]].sum(axis=1), 1, atol=1e-5)


@given(st.sampled_from([LPCC, MFCC]), st.floats(-60, 60))
def test_features_are_gain_invariant(voices, front_end, gain):
    samples = voices.test[0].samples
    actual = extract_features(samples * 10 ** (gain / 20), RATE, front_end).vectors
    np.testing.assert_allclose(
        actual, extract_features(samples, RATE, front_end).vectors, atol=0.02
    )


def test_cmn_removes_fixed_filter(voices):
    samples = voices.test[0].samples + 1e-3 * make_white_noise(len(voices.test[0].pcm))
    filtered = lfilter([1, 0.4], 1, samples)

    def measure_c1_change(cmn):
        front_end = FrontEnd(cmn=cmn, vad_range=200)
        before, after = (
            extract_features(x, RATE, front_end).vectors[:, 0] for x in (samples, filtered)
        )
        return np.abs(after - before).mean()

    assert measure_c1_change(cmn=False) == pytest.approx(0.4, abs=0.03)  # c_1 of 1 + 0.4 / z.
    assert measure_c1_change(cmn=True) < 0.03


@pytest.mark.parametrize("front_end", [LPCC, MFCC])
def test_degenerate_signals_give_finite_features(front_end):
    n = np.arange(4_000)
    for samples in (
        0 * n,
        0 * n + 1,
        np.sin(n / 3),
        (-1) ** n,
        n == 2_000,
        np.sign(np.sin(n / 40)),
    ):
        vectors = extract_features(samples, RATE, front_end, keep_all_frames=True).vectors
        assert np.abs(vectors).max() < 100


@given(st.integers(1, 30), st.integers(1, 4))
def test_deltas_match_oracle_at_any_length(frames, half_width):
    static = make_white_noise(3 * frames).reshape(3, frames)
    np.testing.assert_allclose(
        compute_deltas(static, half_width).T, oracle.compute_deltas(static.T, half_width), atol=1e-6
    )


def test_extract_features_rejects_stereo_and_accepts_less_than_one_frame():
    with pytest.raises(InputError, match=r"got \(1000, 2\)"):
        extract_features(np.zeros((1_000, 2)), RATE)
    assert extract_features(np.ones(319), RATE).vectors.shape == (0, 40)


def test_vad_threshold_ignores_click():
    energy = np.float32([1, 1, 1, 1e-4, 1e6, 1e6, 1e-4, 0.002])
    assert detect_speech_frames(energy, 30.0).tolist() == [0, 1, 2, 4, 5, 7]


@given(st.integers(2, 3_000), st.sampled_from([8_000, 16_000]))
def test_inverse_stft_reconstructs_signal(length, rate):
    np.testing.assert_allclose(
        invert_stft(compute_stft(make_white_noise(length), rate), length),
        make_white_noise(length),
        atol=1e-5,
    )


def test_power_spectra_average_to_signal_power():
    assert compute_power_spectra(3 * make_white_noise(100_000), RATE).mean() == pytest.approx(
        9, rel=0.02
    )
