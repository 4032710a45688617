"""A rough model of a sweep's processor time, for weighting its progress and warning of a long run.

The constants were fitted to the GMM systems on one core. They ignore the training of background
models, which happens once, and a network or a user's system may differ severalfold.
"""

from collections.abc import Iterable

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.sweep.grids import Cell
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.runtime.threads import THREAD_COUNT
from spkexplore.units import Seconds

# Processor seconds for each second of audio.
_ENROLMENT_COST = 2.5e-4
_TEST_COST = 3e-4
_SCORING_COST = 4e-6  # Against each model.
_CHANNEL_COST = 4e-3  # For each channel.


def estimate_cost(corpus: Corpus, cell: Cell) -> Seconds:
    """Return the approximate processor time of `cell`, which is always positive."""
    condition = cell.condition
    test_count, model_count = len(corpus.test), len(corpus.enrol.model_ids)
    enrol_seconds = min(corpus.enrol.seconds, (condition.enrol_seconds or 1e9) * model_count)
    test_seconds = min(corpus.test.seconds, (condition.test_seconds or 1e9) * test_count)
    enrolment_count = test_count if cell.needs_per_trial_models else 1
    modelling = _ENROLMENT_COST * enrol_seconds * enrolment_count + _TEST_COST * test_seconds
    channels = len(condition.channel) * test_seconds + len(condition.enrol_channel) * enrol_seconds
    return (
        modelling * (1 + cell.settings.mixtures / 128) / 2
        + _SCORING_COST * test_seconds * model_count
        + _CHANNEL_COST * channels
    )


def estimate_duration(shelf: Shelf, cells: Iterable[Cell]) -> Seconds:
    """Return the approximate wall time, on this machine, of the cells that `shelf` lacks."""
    distinct = {shelf.compute_key(cell): cell for cell in dict.fromkeys(cells)}.values()
    cost = sum(estimate_cost(shelf.corpus, cell) for cell in distinct if cell not in shelf)
    return cost / THREAD_COUNT
