"""Named mono audio, and operations that slice, loop and measure samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spkexplore.runtime.cache_key import (
    CacheKey,
    PrivacyScopes,
    compute_cache_key,
    create_private_scope,
)
from spkexplore.units import Hertz, Samples, Seconds

WIDE_RATE: Hertz = 16_000
NARROW_RATE: Hertz = 8_000


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono float32 `samples` (sample_count,) at `rate` hertz, with full scale at ±1.

    Audio is private, so nothing derived from it is written to disk, unless `scopes` is `PUBLIC`.
    """

    samples: Samples = field(repr=False)
    rate: Hertz
    name: str = "audio"
    scopes: PrivacyScopes = field(default_factory=create_private_scope, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", np.ascontiguousarray(self.samples, np.float32))

    @property
    def seconds(self) -> Seconds:
        return len(self.samples) / self.rate

    @cached_property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(self.samples, self.rate, self.scopes)


def slice_circular(loop: Samples, start: int, length: int) -> Samples:
    """Return `length` samples of `loop` from `start`, wrapping around. May return a view."""
    start %= len(loop)
    if start + length <= len(loop):
        return loop[start : start + length]
    repeat_count, remainder = divmod(start + length - len(loop), len(loop))
    return np.concatenate([loop[start:], *[loop] * repeat_count, loop[:remainder]])


def crossfade_loop(segments: Sequence[Samples], rate: Hertz, *, fade: Seconds = 0.005) -> Samples:
    """Join noise `segments`, and the last to the first, with equal-power crossfades.

    A discontinuity is a click, which after pre-emphasis is far louder than low-frequency noise.
    """
    overlap = min(round(fade * rate), min(map(len, segments)) // 2)
    fade_in = np.sin(np.pi / 2 * (np.arange(overlap, dtype=np.float32) + 0.5) / max(overlap, 1))
    heads = [segment[: len(segment) - overlap] for segment in segments]
    loop = np.concatenate(heads, dtype=np.float32)
    starts = np.cumsum([0, *map(len, heads[:-1])])
    fade_indices = starts[:, None] + np.arange(overlap)
    tails = np.roll([segment[len(segment) - overlap :] for segment in segments], 1, axis=0)
    loop[fade_indices] = loop[fade_indices] * fade_in + tails * fade_in[::-1]
    return loop


def compute_power(samples: Samples) -> float:
    """Return the mean square of `samples`, or 0 if there are none."""
    return float(samples @ samples) / max(len(samples), 1)


def compute_block_powers(samples: Samples, block_size: int) -> Samples:
    """Return the variance of each complete block of `block_size` samples: (block_count,)."""
    return samples[: len(samples) // block_size * block_size].reshape(-1, block_size).var(axis=1)


def drop_digital_silence(samples: Samples, rate: Hertz) -> Samples:
    """Remove runs of constant samples of 20 ms or more. Returns `samples` itself if it has none.

    Such a run is padding or muting. It carries no information about the speaker or the noise.
    """
    steps = np.diff(samples)
    is_constant = np.abs(steps, out=steps) <= 1e-6 * steps.max(initial=0)
    del steps
    runs = np.flatnonzero(np.diff(is_constant, prepend=False, append=False)).reshape(-1, 2)
    gaps = runs[runs[:, 1] - runs[:, 0] >= 0.02 * rate]
    gaps[:, 1] += 1
    return np.concatenate(np.split(samples, gaps.ravel())[::2]) if len(gaps) else samples
