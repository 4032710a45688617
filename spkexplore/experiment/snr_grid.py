"""Stage two of Wong and Russell: each SNR's model against every test SNR, and automatic choice."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spkexplore.audio.files import Source
from spkexplore.audio.profiles import SNR_LEVELS
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.sweep.slides import TEST_SNRS
from spkexplore.models.hmm.chain import find_nearest_levels
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import System
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.systems.slides import build_fixed_snr_system
from spkexplore.units import Array, Decibels


@dataclass(frozen=True, eq=False)
class SnrGrid:
    """Equal error rates in percent, with a column for each of the test `snrs`.

    Attributes
    ----------
    fixed : (levels, snrs), with the model for one of the `levels` used throughout.
    clean, selected : (snrs,), of `hmm` and of `selected-hmm`.
    chosen : (snrs,), the median level that `selected-hmm` chose, in decibels.
    """

    levels: tuple[Decibels, ...]
    snrs: tuple[Decibels, ...]
    fixed: Array
    clean: Array
    selected: Array
    chosen: Array

    @property
    def true_model(self) -> Array:
        """(snrs,), of the model nearest each true SNR."""
        rows = find_nearest_levels(np.array(self.snrs), self.levels)
        return self.fixed[rows, np.arange(len(self.snrs))]


@dataclass(frozen=True, eq=False)
class GridColumn:
    """An `SnrGrid`'s values at one test SNR, in the order of its fields."""

    values: Array


@memoize
@cache_on_disk
def compute_grid_column(corpus: Corpus, condition: Condition, settings: Settings) -> GridColumn:
    """Nine evaluations under one condition."""
    systems: list[str | System] = [*map(build_fixed_snr_system, SNR_LEVELS), "hmm", "selected-hmm"]
    results = evaluate(corpus, condition, systems, settings)
    chosen = np.median(results["selected-hmm"].scores.details["decoded_snr"])
    return GridColumn(np.array([*(result.eer for result in results.values()), chosen]))


def build_grid(snrs: Sequence[Decibels], columns: Sequence[GridColumn]) -> SnrGrid:
    """The grid that has these `columns` for its first test SNRs, and NaN for any others."""
    rows = np.full((len(SNR_LEVELS) + 3, len(snrs)), np.nan)
    rows[:, : len(columns)] = np.column_stack([column.values for column in columns])
    return SnrGrid(SNR_LEVELS, tuple(map(float, snrs)), rows[:-3], *rows[-3:])


def snr_grid(
    corpus: Corpus | str | os.PathLike[str],
    noise: Source,
    snrs: Sequence[Decibels] = TEST_SNRS,
    settings: Settings = DEFAULT_SETTINGS,
) -> SnrGrid:
    """Every model at each of the `snrs`, with a pooled estimate."""
    speech = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, seed=settings.seed)
    condition = Condition.of(noise, 0)
    columns = map_threads(
        lambda snr: compute_grid_column(speech, replace(condition, snr=snr), settings),
        snrs,
        label="Trying every model at each SNR",
    )
    return build_grid(snrs, columns)
