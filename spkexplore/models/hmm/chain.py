"""The Markov chain over SNR levels, which is the third dimension of the composite HMM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkexplore.audio.profiles import SNR_LEVELS, SNR_RANGE
from spkexplore.errors import InputError, require_between
from spkexplore.units import Array, Decibels

MAX_LEVELS = 24


@dataclass(frozen=True)
class SnrChain:
    """A Markov chain over SNRs. Each row of weights is normalised to sum to one.

    Attributes
    ----------
    levels : (L,) SNRs in dB.
    entry : (L,) initial probabilities.
    transitions : (L, L) per-frame probabilities, from the row's level to the column's.
    """

    levels: tuple[Decibels, ...]
    entry: tuple[float, ...]
    transitions: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        level_count = len(self.levels)
        require_between("The number of SNR levels", level_count, 1, MAX_LEVELS)
        for level in self.levels:
            require_between("An SNR level in dB", level, *SNR_RANGE)
        weight_rows = [self.entry, *self.transitions]
        if len(weight_rows) != level_count + 1 or any(
            len(row) != level_count for row in weight_rows
        ):
            raise InputError(
                f"{level_count} levels need {level_count} entry weights and "
                f"{level_count} rows of {level_count} transitions."
            )
        rows = np.array(weight_rows, np.float64)
        for name, row in zip(["entry", *(f"{x:+g} dB" for x in self.levels)], rows, strict=True):
            if not (np.isfinite(row.sum()) and row.min() >= 0 and row.sum() > 0):
                raise InputError(
                    f"The {name} row needs a number in every cell, none negative and not all zero."
                )
        entry, *transitions = map(tuple, (rows / rows.sum(axis=1, keepdims=True)).tolist())
        object.__setattr__(self, "levels", tuple(map(float, self.levels)))
        object.__setattr__(self, "entry", entry)
        object.__setattr__(self, "transitions", tuple(transitions))

    @classmethod
    def from_arrays(cls, levels: Sequence[Decibels], entry: Array, transitions: Array) -> SnrChain:
        """Build a chain from `entry` (L,) and `transitions` (L, L)."""
        return cls(tuple(levels), tuple(entry), tuple(map(tuple, transitions)))


def sticky_chain(stay: float, levels: Sequence[Decibels] = SNR_LEVELS) -> SnrChain:
    """Build a chain with self-loop probability `stay`, and uniform transitions otherwise."""
    level_count = len(levels)
    rows = np.where(np.eye(level_count, dtype=bool), stay, (1 - stay) / max(level_count - 1, 1))
    return SnrChain.from_arrays(levels, np.ones(level_count), rows)


def build_single_level_chain(level: Decibels) -> SnrChain:
    """Build a chain with a constant SNR, which makes the composite an ordinary HMM."""
    return SnrChain((level,), (1.0,), ((1.0,),))


def find_nearest_levels(track: Array, levels: Sequence[Decibels]) -> Array:
    """Return, for each SNR in `track`, the index of the nearest of `levels`."""
    return np.abs(np.asarray(track)[..., None] - np.array(levels)).argmin(axis=-1)


def estimate_chain_from_tracks(
    tracks: Sequence[Array], levels: Sequence[Decibels] = SNR_LEVELS
) -> SnrChain:
    """Estimate a chain by counting the transitions in `tracks`, each a per-frame SNR in dB.

    One pseudo-count for each row, spread uniformly, keeps unobserved transitions possible.
    """
    level_count = len(levels)
    entry, transition_counts = (
        np.full(level_count, 1 / level_count),
        np.full((level_count, level_count), 1 / level_count),
    )
    for track in tracks:
        path = find_nearest_levels(track, levels)
        entry[path[0]] += 1
        np.add.at(transition_counts, (path[:-1], path[1:]), 1)
    return SnrChain.from_arrays(levels, entry, transition_counts)


def prepend_level(chain: SnrChain, level: Decibels) -> SnrChain:
    """Insert `level` at index 0, with the entry and self-loop weights of the old first level."""
    order = [0, *range(len(chain.levels))]
    rows = np.array(chain.transitions)[np.ix_(order, order)]
    rows[0, 1] = rows[1, 0] = max(1 - rows[0, 0], 0) / len(chain.levels)
    return SnrChain.from_arrays((level, *chain.levels), np.array(chain.entry)[order], rows)


SLIDES_CHAIN = SnrChain(
    SNR_LEVELS, (0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1), sticky_chain(0.4).transitions
)
