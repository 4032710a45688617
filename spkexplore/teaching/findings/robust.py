"""Headings of "Beating the thesis"."""

from collections.abc import Mapping, Sequence

from spkexplore.experiment.result import Result
from spkexplore.scoring.metrics import Costs, Detection
from spkexplore.teaching.ablation import NoiseComparison, compute_reliability
from spkexplore.teaching.findings.comparison import compare_eers, describe_comparison, select_best

_MAX_SNR_ERROR = 3.0  # dB
_MAX_DCF_EXCESS = 0.1


def describe_robust_comparison(results: Mapping[str, Result]) -> str:
    """Compare `robust` with the best other system in `results`."""
    pair = results["robust"], select_best(*(r for name, r in results.items() if name != "robust"))
    return describe_comparison("Robust {} the thesis's best here", *pair)


def describe_denoising(results: Mapping[str, Result]) -> str:
    """Compare the better denoiser with no treatment (`t-norm`) and with PMC (`ct-norm`)."""
    if results["t-norm"].condition.snr is None:
        return "With no noise added, there is nothing to remove"
    denoised = select_best(results["spectral-subtraction"], results["wiener"])
    match compare_eers(denoised, results["t-norm"]), compare_eers(denoised, results["ct-norm"]):
        case "worse", _:
            return "Here denoising does the models harm"
        case "cannot tell", _:
            return "Here denoising helps the models no more than chance could"
        case _, "worse":
            return "Denoising helps the models, but less than adding the noise does"
        case _, "cannot tell":
            return "Here denoising helps, and is within chance of adding the noise"
        case _:
            return "Here denoising helps more than adding the noise does"


def describe_blind_estimate(comparison: NoiseComparison) -> str:
    """Give the error of the estimated SNR of the whole recording."""
    error = abs(comparison.snrs[1] - comparison.snrs[0])
    if error <= _MAX_SNR_ERROR:
        return f"From the recording alone, the noise's level is found to within {error:.1f} dB"
    return f"From the recording alone, the noise's level is missed by {error:.1f} dB"


def describe_ablation(steps: Sequence[Result]) -> str:
    """Compare the last step with the first."""
    first, last = steps[0], steps[-1]
    outcome = {
        "better": "Together the ingredients lower the errors",
        "cannot tell": "Here all the ingredients together are within chance",
        "worse": "Here the ingredients together raise the errors",
    }
    return f"{outcome[compare_eers(last, first)]}: from {first.eer:.1f}% to {last.eer:.1f}%"


def describe_calibration(detection: Detection, costs: Costs) -> str:
    """Compare the DCF at the Bayes threshold of `costs` with the minimum DCF."""
    actual, minimum = detection.compute_actual_dcf(costs), detection.min_dcf(costs)
    if actual - minimum <= _MAX_DCF_EXCESS:
        return "A likelihood ratio sets its own threshold, nearly as well as hindsight"
    return (
        f"Here the ratio's own threshold costs {actual:.2f}, where hindsight's costs {minimum:.2f}"
    )


def describe_missing_reliability(results: Mapping[str, Result]) -> str | None:
    """Name the systems that have no point in the reliability diagram; None if all have one."""
    titles = [
        r.system.title for r in results.values() if not len(compute_reliability(r.detection)[0])
    ]
    if not titles:
        return None
    return (
        f"No line for {' or '.join(titles)}: too few true and false claims have like scores to "
        "check them against each other. That takes more trials, or more noise."
    )
