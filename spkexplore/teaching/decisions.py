"""Expected error counts and cost as functions of the threshold (Pillay 2010, section 2.5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spkexplore.errors import require_between
from spkexplore.scoring.metrics import Costs, Detection
from spkexplore.units import Array


@dataclass(frozen=True)
class CallCentre:
    """A day's `caller_count`, including `impostor_count` impostors, and each error's cost."""

    caller_count: int = 10_000
    impostor_count: int = 100
    false_reject_cost: float = 5.0
    false_accept_cost: float = 1_000.0

    def __post_init__(self) -> None:
        require_between("impostor_count", self.impostor_count, 1, self.caller_count - 1)

    @property
    def customer_count(self) -> int:
        return self.caller_count - self.impostor_count

    @property
    def costs(self) -> Costs:
        """The same as the parameters of a detection cost function."""
        return Costs(
            self.customer_count / self.caller_count, self.false_reject_cost, self.false_accept_cost
        )


@dataclass(frozen=True, eq=False)
class ExpectedErrors:
    """Error rates in percent, expected error counts and total cost; each (thresholds,)."""

    thresholds: Array
    far: Array
    frr: Array
    false_reject_count: Array
    false_accept_count: Array
    cost: Array


def compute_expected_errors(
    detection: Detection, thresholds: ArrayLike, centre: CallCentre
) -> ExpectedErrors:
    """Scale the error rates at `thresholds` to the callers of `centre`."""
    far, frr = detection.rates_at(thresholds)
    false_rejects, false_accepts = (
        centre.customer_count * frr / 100,
        centre.impostor_count * far / 100,
    )
    cost = false_rejects * centre.false_reject_cost + false_accepts * centre.false_accept_cost
    return ExpectedErrors(np.asarray(thresholds), far, frr, false_rejects, false_accepts, cost)


def find_min_cost_threshold(detection: Detection, centre: CallCentre) -> float:
    """Return the threshold of the minimum DCF on these trials."""
    corners = np.append(detection.thresholds[1:-1], np.nextafter(detection.nontargets[-1], np.inf))
    return float(corners[compute_expected_errors(detection, corners, centre).cost.argmin()])


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """The `errors` at every threshold of a grid, and both score histograms.

    Attributes
    ----------
    edges, targets, nontargets : Bin edges, and the percentage of each kind of trial per bin.
    eer_index, min_cost_index, selected_index : Indices into `errors.thresholds`.
    """

    centre: CallCentre
    errors: ExpectedErrors
    edges: Array
    targets: Array
    nontargets: Array
    eer_index: int
    min_cost_index: int
    selected_index: int


def sweep_threshold(
    detection: Detection,
    centre: CallCentre,
    *,
    selected: float | None = None,
    bin_count: int = 60,
    steps_per_bin: int = 5,
) -> ThresholdSweep:
    """Evaluate a grid that spans all scores and contains `selected` (default: the EER's)."""
    low = min(detection.targets[0], detection.nontargets[0])
    high = max(detection.targets[-1], detection.nontargets[-1])
    margin = max(0.02 * (high - low), 1e-3)
    grid = np.linspace(low - margin, high + margin, bin_count * steps_per_bin + 1)
    exact_thresholds = [detection.eer_threshold, find_min_cost_threshold(detection, centre)]
    exact_thresholds.append(exact_thresholds[0] if selected is None else selected)
    thresholds, edges = np.union1d(grid, exact_thresholds), grid[::steps_per_bin]
    eer, min_cost, current = np.searchsorted(thresholds, exact_thresholds).tolist()
    targets, nontargets = (
        100 * np.histogram(scores, edges)[0] / len(scores)
        for scores in (detection.targets, detection.nontargets)
    )
    errors = compute_expected_errors(detection, thresholds, centre)
    return ThresholdSweep(centre, errors, edges, targets, nontargets, eer, min_cost, current)
