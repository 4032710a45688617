"""A paired bootstrap test between two systems that scored the same trials."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from spkexplore.errors import InputError
from spkexplore.scoring.bootstrap import compute_interval, compute_p_value
from spkexplore.scoring.metrics import Detection

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class PairedComparison:
    """The candidate's error rate minus the baseline's, in percentage points, with its 95%
    interval and two-sided p-value. A negative `difference` favours the candidate."""

    difference: float
    low: float
    high: float
    p_value: float

    @property
    def verdict(self) -> Literal["better", "worse", "cannot tell"]:
        if self.p_value >= SIGNIFICANCE_LEVEL:
            return "cannot tell"
        return "better" if self.difference < 0 else "worse"


def compare_detections(
    candidate: Detection, baseline: Detection, *, far: float | None = None
) -> PairedComparison:
    """Test whether two systems differ, by measuring both on each draw of speakers.

    Parameters
    ----------
    candidate, baseline : Detections with speakers, of the same trials in the same order.
    far : Compare the FRRs at this FAR, in percent. By default the EERs are compared.
    """
    first, second = candidate.trials, baseline.trials
    if first is None or second is None:
        raise InputError("A paired test needs test_speakers and model_speakers for both systems.")
    for field in ("is_target", "test_speakers", "model_speakers"):
        if not np.array_equal(getattr(first, field), getattr(second, field)):
            raise InputError(f"candidate and baseline must have the same trials; {field} differs.")
    if far is None:
        difference, draws = candidate.eer - baseline.eer, first.eer_draws - second.eer_draws
    else:
        difference = candidate.compute_frr(far) - baseline.compute_frr(far)
        draws = first.resample_frr(far) - second.resample_frr(far)
    low, high = compute_interval(difference, draws, first.target_speaker_count)
    p_value = compute_p_value(difference, draws, first.target_speaker_count)
    return PairedComparison(difference, max(low, -100.0), min(high, 100.0), p_value)
