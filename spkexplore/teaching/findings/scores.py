"""Headings of "Speaker models" and "Scores and decisions"."""

from collections.abc import Mapping

from spkexplore.experiment.result import Result
from spkexplore.scoring.metrics import Detection
from spkexplore.teaching.findings.comparison import compare_eers, describe_comparison, select_best


def describe_model_comparison(results: Mapping[str, Result], seconds: float) -> str:
    """Compare "Adapted GMM" with the best other entry of `results`, enrolled on `seconds`."""
    adapted = results["Adapted GMM"]
    other = select_best(*(result for result in results.values() if result is not adapted))
    template = f"On {seconds:g} s, adapting {{}} starting from nothing"
    return describe_comparison(template, adapted, other)


def describe_overlap(detection: Detection) -> str:
    """Say whether any threshold makes no errors."""
    if detection.targets[0] > detection.nontargets[-1]:
        return "On these trials, a threshold can make no mistakes"
    return "No threshold is free"


def describe_norm_comparison(clean: Mapping[str, Result], noisy: Mapping[str, Result]) -> str:
    """Say whether the best norm over clean models regains its own EER on clean speech."""
    name = min((name for name in noisy if name != "ct-norm"), key=lambda name: noisy[name].eer)
    if noisy[name].condition.snr is None:
        return "With no noise, there is no mismatch to mend"
    if compare_eers(noisy[name], clean[name]) == "worse":
        return "Normalising alone cannot mend this mismatch"
    return "This noise costs the best normalisation no more than chance could"
