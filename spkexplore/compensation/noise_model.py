"""The one-state, four-component noise model of Wong and Russell.

A model is scaled to 0 dB SNR against speech at the reference level. It describes the noise's
spectrum, and the SNR levels supply its gain.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.ndimage import median_filter

from spkexplore.audio.level import REFERENCE_POWER
from spkexplore.audio.sound import Audio, slice_circular
from spkexplore.features.front_end import HOP
from spkexplore.features.hmm_front_end import (
    C0_PER_DB,
    DCT,
    FRAME_DURATION,
    append_deltas,
    compute_log_mel,
    extract_hmm_features,
)
from spkexplore.models.gmm import Gmm
from spkexplore.models.training import train_gmm
from spkexplore.runtime.memo import memoize
from spkexplore.units import Array, Hertz, Seconds

MAX_COMPONENTS = 4
_FRAMES_PER_COMPONENT = 50  # One Gaussian for a 200 ms estimate, and four for 2 s.
_MAX_DURATION: Seconds = 120
_LEVELLING_FRAMES = 21
_LEVEL_VARIANCE = 6.0**2 / 12  # dB²: the true SNR is uniform between levels 6 dB apart.
_VARIANCE_INFLATION_FRAMES = 20.0


@cache
def _get_white_noise_variances(rate: Hertz) -> Array:
    """Return the feature variances of white noise: a lower bound for any random noise."""
    white_noise = np.random.default_rng(0).standard_normal(10 * rate, np.float32)
    return extract_hmm_features(white_noise, rate).var(axis=0, dtype=np.float64)


@memoize
def train_noise_model(noise: Audio, *, normalise_level: bool = False) -> Gmm:
    """Fit a GMM to the HMM features of a looped `noise`, such as an estimate.

    If `normalise_level`, level changes slower than about 0.1 s are removed first: the composite HMM
    models those itself, and a pooled estimate's segments may come from any SNR.
    """
    frame_length, hop_length = round(FRAME_DURATION * noise.rate), round(HOP * noise.rate)
    length = int(np.clip(len(noise.samples), 2 * frame_length, _MAX_DURATION * noise.rate))
    samples = slice_circular(noise.samples, 0, length).astype(np.float64)
    samples = samples / max(samples.std(), 1e-30)  # Far above the front end's power floor.
    static = DCT @ compute_log_mel(samples, noise.rate)
    gains = np.zeros(static.shape[1])
    if normalise_level:
        gains -= median_filter(static[0], _LEVELLING_FRAMES, mode="reflect") / C0_PER_DB
    powers = (
        sliding_window_view(samples**2, frame_length)[::hop_length] @ np.hamming(frame_length) ** 2
    )
    mean_power = np.mean(powers * 10 ** (gains / 10)) / np.sum(np.hamming(frame_length) ** 2)
    static[0] += C0_PER_DB * (gains + 10 * np.log10(REFERENCE_POWER / max(mean_power, 1e-10)))
    frames = append_deltas(static)
    gmm = train_gmm(frames, int(np.clip(len(frames) // _FRAMES_PER_COMPONENT, 1, MAX_COMPONENTS)))
    # A short estimate underestimates the variances.
    variances = np.maximum(gmm.variances, _get_white_noise_variances(noise.rate))
    variances *= 1 + _VARIANCE_INFLATION_FRAMES / len(frames)
    variances[:, 0] += _LEVEL_VARIANCE * C0_PER_DB**2
    return Gmm(gmm.weights, gmm.means, variances)
