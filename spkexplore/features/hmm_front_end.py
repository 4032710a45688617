"""Wong and Russell's front end: c0 to c12 of 25 ms frames, with deltas and delta-deltas.

Model-domain PMC must map a model back to a power spectrum. So c0 is kept, the filter bank sums
power, and there is no CMN or VAD. A vector is 13 statics, 13 deltas and 13 delta-deltas.
"""

import numpy as np

from spkexplore.features.dynamics import compute_deltas
from spkexplore.features.front_end import HOP
from spkexplore.features.mfcc import compute_mel_powers, get_dct_matrix
from spkexplore.units import Array, Decibels, Frames, Hertz, Samples, Seconds

FRAME_DURATION: Seconds = 0.025
BAND_COUNT = 24
STATIC_COUNT = 13
DCT = get_dct_matrix(BAND_COUNT)[:STATIC_COUNT]  # Orthonormal rows: DCT.T is the pseudo-inverse.
C0_PER_DB = float(np.log(10) / 10 * np.sqrt(BAND_COUNT))  # The change in c0 for a gain of 1 dB.
_DELTA_HALF_WIDTH = 2
_POWER_FLOOR = np.float32(1e-7)  # About the quantisation noise of 16-bit audio.


def compute_log_mel(samples: Samples, rate: Hertz) -> Array:
    """Return the natural log of the mel powers, as (BAND_COUNT, frame_count)."""
    samples = np.require(samples, np.float32, ["C", "W"])
    frame_length, hop_length = round(FRAME_DURATION * rate), round(HOP * rate)
    powers = compute_mel_powers(samples, rate, frame_length, hop_length, BAND_COUNT)
    return np.log(powers + _POWER_FLOOR)


def append_deltas(static: Array) -> Frames:
    """Convert (13, frame_count) cepstra to (frame_count, 39) vectors."""
    deltas = compute_deltas(static, _DELTA_HALF_WIDTH)
    delta_deltas = compute_deltas(deltas, _DELTA_HALF_WIDTH)
    return np.ascontiguousarray(np.vstack([static, deltas, delta_deltas]).T)


def extract_hmm_features(samples: Samples, rate: Hertz) -> Frames:
    """Return one recording's vectors, as (frame_count, 39)."""
    return append_deltas(DCT @ compute_log_mel(samples, rate))


def apply_gain(vectors: Array, gain: Decibels | Array) -> Array:
    """Return `vectors` (..., 39) as if the audio had `gain` dB applied. Only c0 changes."""
    shifted = vectors.copy()
    shifted[..., 0] += C0_PER_DB * gain
    return shifted


def compute_frame_times(frame_count: int) -> Array:
    """Return the centre of each frame, in seconds."""
    return np.arange(frame_count) * HOP + FRAME_DURATION / 2
