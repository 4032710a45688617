"""ITU-T P.56 method B, at every sample."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter


def compute_power_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)))


def compute_active_level(samples, rate, *, per_octave=24):
    """The ITU's tool has one threshold `per_octave`, and interpolating between so few can move
    its answer by half a decibel with the gain. The default is close to the exact definition."""
    decay, hangover = np.exp(-1 / (0.03 * rate)), round(0.2 * rate)
    envelope = np.abs(samples, dtype=np.float64)
    for _ in range(2):
        envelope = lfilter([1 - decay], [1, -decay], envelope)
    held_envelope = maximum_filter1d(envelope, hangover + 1, mode="constant", origin=hangover // 2)
    previous = None
    overall, held_envelope = compute_power_db(samples), np.sort(held_envelope)
    for threshold in 2.0 ** np.arange(-30, 1, 1 / per_octave):
        level = overall - 10 * np.log10(
            1 - np.searchsorted(held_envelope, threshold) / len(held_envelope)
        )
        excess = level - 20 * np.log10(threshold) - 15.9
        if excess <= 0:
            return np.interp(0, [excess, previous[0]], [level, previous[1]])
        previous = excess, level
    raise AssertionError("louder than full scale")
