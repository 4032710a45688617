"""The paired comparison behind every heading that ranks two systems."""

from spkexplore.experiment.result import Result
from spkexplore.scoring.comparison import compare_detections

_VERBS = {"better": "beats", "cannot tell": "is within chance of", "worse": "loses to"}


def compare_eers(candidate: Result, baseline: Result) -> str:
    """Return "better", "worse" or "cannot tell" for `candidate`, on the trials of `baseline`."""
    return compare_detections(candidate.detection, baseline.detection).verdict


def describe_comparison(template: str, candidate: Result, baseline: Result) -> str:
    """Fill the `{}` of `template` with a verb such as "beats", and append both EERs."""
    claim = template.format(_VERBS[compare_eers(candidate, baseline)])
    return f"{claim}: {candidate.eer:.1f}% against {baseline.eer:.1f}%"


def select_best(*results: Result) -> Result:
    """The result with the lowest EER."""
    return min(results, key=lambda result: result.eer)
