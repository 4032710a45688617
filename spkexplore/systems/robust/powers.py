"""The frame powers of a dataset. A codec or a room takes seconds on a whole background, so the
result for public audio is kept on disk."""

from dataclasses import dataclass
from inspect import unwrap

import numpy as np

from spkexplore.audio.mixing import AddNoise
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.compensation.power_pmc import FramePowers, compute_dataset_powers
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.units import Array


@dataclass(frozen=True)
class _StackedPowers:
    """Several recordings' `FramePowers`, end to end, and the frame at which each ends."""

    mel: Array
    lags: Array
    ends: Array


@cache_on_disk
def _compute_stacked_powers(dataset: AudioDataset) -> _StackedPowers:
    powers = unwrap(compute_dataset_powers)(dataset)
    mel, lags = np.hstack([each.mel for each in powers]), np.hstack([each.lags for each in powers])
    return _StackedPowers(mel, lags, np.cumsum([each.frame_count for each in powers]))


@memoize
def _load_stored_powers(dataset: AudioDataset) -> list[FramePowers]:
    stacked = _compute_stacked_powers(dataset)
    mel, lags = (np.split(each, stacked.ends[:-1], axis=1) for each in (stacked.mel, stacked.lags))
    return [FramePowers(a.copy(), b.copy()) for a, b in zip(mel, lags, strict=True)]


def load_powers(dataset: AudioDataset) -> list[FramePowers]:
    """The powers of each recording. Those with added noise are too various to store."""
    is_noisy = any(isinstance(each, AddNoise | AddEstimate) for each in dataset.transforms)
    is_stored = dataset.transforms and not is_noisy and not dataset.scopes
    return (_load_stored_powers if is_stored else compute_dataset_powers)(dataset)
