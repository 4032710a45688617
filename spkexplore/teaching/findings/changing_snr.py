"""Headings of "Changing SNR"."""

from collections.abc import Mapping

import numpy as np

from spkexplore.experiment.phrase import PhraseTrial
from spkexplore.experiment.result import Result
from spkexplore.experiment.snr_grid import SnrGrid
from spkexplore.teaching.findings.comparison import describe_comparison

_MIN_TRACKED_PERCENT = 80.0


def describe_tracking(trial: PhraseTrial) -> str:
    """Say whether the decoded SNR follows the true one."""
    if trial.decoded_snr is None or trial.within_one_level is None:
        return "This model makes no attempt to follow the noise"
    if np.ptp(trial.decoded_snr) == 0:
        return "This model assumes one SNR for the whole phrase"
    if trial.within_one_level >= _MIN_TRACKED_PERCENT:
        return "The model follows the noise through the phrase"
    return "The model often loses track of this noise"


def describe_selection(grid: SnrGrid) -> str:
    """Give the largest EER excess of selection by likelihood, over the computed columns."""
    excess = float(np.nanmax(grid.selected - grid.true_model))
    if excess < 0.05:
        return "Picking among seven models by likelihood is as good as knowing the SNR"
    return f"Picking among seven models by likelihood costs at most {excess:.1f} points of EER"


def describe_snr_compensation(results: Mapping[str, Result]) -> str | None:
    """Compare `composite-hmm` with `hmm`; None unless `results` has both."""
    if not {"hmm", "composite-hmm"} <= results.keys():
        return None
    pair = results["composite-hmm"], results["hmm"]
    return describe_comparison("Following the SNR {} the clean model", *pair)
