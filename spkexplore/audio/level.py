"""The active speech level of ITU-T P.56, method B: the mean power during speech activity.

Levels are in decibels relative to a full-scale square wave (dBov).
"""

from typing import NamedTuple

import numpy as np

from spkexplore.audio.sound import compute_power
from spkexplore.runtime.kernels import kernel
from spkexplore.units import Array, Decibels, Hertz, Samples

REFERENCE_LEVEL: Decibels = -26.0
REFERENCE_POWER = 10 ** (REFERENCE_LEVEL / 10)
_MARGIN: Decibels = 15.9
_TIME_CONSTANT, _HANGOVER = 0.03, 0.2
_STRIDE = 8  # The envelope is slow, so it is compared with the thresholds every few samples.


class ActiveLevel(NamedTuple):
    """The active `level` in dBov, and the `activity`: the fraction of the time that is active."""

    level: Decibels
    activity: float


@kernel
def _count_active_samples(
    samples: Samples, decay: float, hangover: int, thresholds: Array, counts: Array
) -> None:
    """Count the samples at which the envelope was above each threshold within `hangover`."""
    inactive_lengths = np.full(len(thresholds), hangover)
    smoothed = envelope = 0.0
    for n in range(len(samples)):
        smoothed = decay * smoothed + (1 - decay) * abs(samples[n])
        envelope = decay * envelope + (1 - decay) * smoothed
        if n % _STRIDE == 0:
            for j in range(len(thresholds)):
                inactive_lengths[j] = (
                    0 if envelope >= thresholds[j] else inactive_lengths[j] + _STRIDE
                )
                counts[j] += _STRIDE if inactive_lengths[j] <= hangover else 0


def compute_active_level(samples: Samples, rate: Hertz) -> ActiveLevel:
    """Measure `samples` (sample_count,) at the threshold 15.9 dB below the level that it yields.

    The thresholds are relative to the signal's power, so a gain shifts the level exactly.
    """
    mean_power = compute_power(samples)
    if mean_power == 0:
        return ActiveLevel(-np.inf, 0.0)
    mean_level = 10 * np.log10(mean_power)
    thresholds = mean_level - _MARGIN + 2.0 * np.arange(16)
    counts = np.zeros(len(thresholds), np.int64)
    decay = float(np.exp(-1 / (_TIME_CONSTANT * rate)))
    _count_active_samples(
        samples.view(), decay, round(_HANGOVER * rate), 10 ** (thresholds / 20), counts
    )
    levels = mean_level - 10 * np.log10(np.clip(counts / len(samples), 1e-9, 1))
    excess = levels - thresholds - _MARGIN
    # The first threshold with no excess left; isolated clicks have none, so take the closest.
    crossing = int(np.argmax(excess <= 1e-9) if (excess <= 1e-9).any() else np.argmin(excess))
    bracket = [crossing, max(crossing - 1, 0)]
    level = float(np.interp(0, excess[bracket], levels[bracket])) if counts[0] else mean_level
    return ActiveLevel(level, float(10 ** ((mean_level - level) / 10)))


def scale_to_reference_level(samples: Samples, rate: Hertz) -> Samples:
    """Scale speech so that its active level is −26 dBov."""
    gain_db = REFERENCE_LEVEL - compute_active_level(samples, rate).level
    return samples * np.float32(10 ** (gain_db / 20))
