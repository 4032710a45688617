"""Surrogate noise: a long noise with the statistics of a short estimate.

A looped fraction of a second has only a few distinct frames, which a speaker model would overfit.
A surrogate keeps the estimate's spectral envelope over time and draws new fine structure.
"""

import numpy as np

from spkexplore.audio.sound import slice_circular
from spkexplore.features.spectra import compute_power_spectra, compute_stft, invert_stft
from spkexplore.units import Hertz, Samples, Seconds

SURROGATE_SECONDS: Seconds = 12
_SMOOTHING_BIN_COUNT = 7  # About 220 Hz: keeps the envelope, and removes single bins' ripple.


def generate_surrogate_noise(estimate: Samples, rate: Hertz, *, seed: int = 0) -> Samples:
    """Gaussian noise with the estimate's mean spectrum, and its smoothed deviations from it.

    An `estimate` of `SURROGATE_SECONDS` or more is returned unchanged.
    """
    length = round(SURROGATE_SECONDS * rate)
    if len(estimate) >= length:
        return estimate
    powers = compute_power_spectra(
        slice_circular(estimate, 0, max(len(estimate), rate // 10)), rate
    )
    mean, bins = powers.mean(axis=0) + np.float32(1e-25), np.arange(powers.shape[1])
    smoother = (np.abs(bins[:, None] - bins) <= _SMOOTHING_BIN_COUNT // 2).astype(np.float32)
    magnitudes = np.sqrt(mean * ((powers / mean) @ (smoother / smoother.sum(axis=0))))
    white = compute_stft(np.random.default_rng(seed).standard_normal(length, np.float32), rate)
    return invert_stft(white * magnitudes[np.arange(len(white)) % len(magnitudes)], length)
