"""The front end, one frame at a time. Arrays are (frames, values)."""

import numpy as np
from scipy.linalg import solve_toeplitz


def extract_frames(samples, rate):
    """Eq. 3.1 and 3.2."""
    samples = np.asarray(samples, np.float64)
    emphasised = samples - 0.95 * np.r_[samples[0], samples[:-1]]
    frame_length, hop_length = rate // 50, rate // 100
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(frame_length) / (frame_length - 1))
    return np.array(
        [
            window * emphasised[n : n + frame_length]
            for n in range(0, len(samples) - frame_length + 1, hop_length)
        ]
    )


def compute_autocorrelation(framed, order):
    """Eq. 3.10."""
    frame_length = framed.shape[1]
    return np.transpose(
        [(framed[:, k:] * framed[:, : frame_length - k]).sum(1) for k in range(order + 1)]
    )


def solve_predictors(lags):
    """Eq. 3.13, over a white floor 50 dB down."""
    return np.array([solve_toeplitz(np.r_[r[0] * (1 + 1e-5), r[1:-1]], r[1:]) for r in lags])


def compute_cepstra(a, coefficient_count, n_fft=4096):
    """The inverse transform of −log |A|², with no recursion."""
    spectra = np.fft.rfft(np.column_stack([np.ones(len(a)), -a]), n_fft)
    return np.fft.irfft(-np.log(np.abs(spectra) ** 2))[:, 1 : coefficient_count + 1]


def compute_deltas(static, half_width=3):
    """Eq. 3.19."""
    padded, steps = (
        np.pad(static, ((half_width, half_width), (0, 0)), "edge"),
        range(-half_width, half_width + 1),
    )
    weighted_sums = sum(k * padded[half_width + k : half_width + k + len(static)] for k in steps)
    return weighted_sums / sum(k * k for k in steps)


def detect_speech_frames(energy):
    """Within 30 dB of the loudest level that lasts three frames."""
    peak = max(min(energy[t : t + 3]) for t in range(len(energy) - 2))
    return np.flatnonzero(energy >= peak / 1000)


def extract_lpcc(samples, rate):
    """Every frame's vector, and the indices of the speech frames."""
    order = rate // 1000 + 4
    lags = compute_autocorrelation(extract_frames(samples, rate), order)
    static, speech_indices = (
        compute_cepstra(solve_predictors(lags), order),
        detect_speech_frames(lags[:, 0]),
    )
    return np.hstack(
        [static - static[speech_indices].mean(axis=0), compute_deltas(static)]
    ), speech_indices


def extract_speech_lpcc(samples, rate):
    vectors, speech_indices = extract_lpcc(samples, rate)
    return vectors[speech_indices]
