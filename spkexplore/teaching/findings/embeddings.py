"""Headings of "From supervectors to networks", and of the Demo's scene on today's systems."""

from collections.abc import Mapping

from spkexplore.experiment.result import Result
from spkexplore.teaching.embeddings import EncoderCost, SpeakerVectors
from spkexplore.teaching.findings.comparison import compare_eers, describe_comparison, select_best
from spkexplore.teaching.generations import PERIODS
from spkexplore.teaching.scenarios import OperatingPoint

_MIN_RELATIVE_CHANGE = 0.05  # Of the mean target cosine in quiet.


def describe_drift(steps: Mapping[str, SpeakerVectors], step: str) -> str:
    """Compare the mean target cosine at `step` with that of the step before it."""
    quiet, noisy, compensated = (steps[name].target_cosine for name in ("quiet", "noise", "pmc"))
    tolerance = _MIN_RELATIVE_CHANGE * abs(quiet)
    if step == "quiet":
        count, total = steps[step].identified_count, len(steps[step].truth)
        return f"In quiet, {count} of {total} tests are nearest to their own speaker"
    if step == "noise":
        has_drifted = noisy < quiet - tolerance
        claim = "The tests drift from" if has_drifted else "Here the tests stay near"
        return f"{claim} their enrolments: the cosine goes from {quiet:z.2f} to {noisy:z.2f}"
    has_followed = compensated > noisy + tolerance
    claim = (
        "The enrolments follow" if has_followed else "Here the enrolments come little or no closer"
    )
    return f"{claim}: the cosine goes from {noisy:z.2f} to {compensated:z.2f}"


def describe_generations(results: Mapping[str, Result]) -> str:
    """Compare the best of today's systems in `results` with the best of 2010's."""
    today, earlier = (
        select_best(*(result for name, result in results.items() if PERIODS[name] == period))
        for period in ("Today", "2010")
    )
    return describe_comparison("Today's best {} 2010's here", today, earlier)


def describe_neural_compensation(results: Mapping[str, Result]) -> str:
    pair = results["neural-ct-norm"], results["neural"]
    return describe_comparison("With CT-Norm, the network {} itself without", *pair)


def describe_ivector(clean_results: Mapping[str, Result]) -> str:
    pair = clean_results["i-vector"], clean_results["t-norm"]
    return describe_comparison("In quiet, the i-vector {} the older GMM", *pair)


def describe_costs(costs: Mapping[str, EncoderCost]) -> str:
    """Compare the network's CPU time, if present, or else the i-vector's length, with the GMM's."""
    gmm = costs["supervector"]
    if "network" not in costs:
        dimension = costs["i-vector"].dimension
        return f"The i-vector keeps {dimension} numbers, where a supervector has {gmm.dimension:,}"
    ratio = float(f"{costs['network'].cpu_seconds / gmm.cpu_seconds:.1g}")
    return f"The network takes about {ratio:g} times the GMM's processor time"


def describe_noises(results_by_noise: Mapping[str, Mapping[str, Result]]) -> str:
    """Name the noises in which `neural` loses to `robust`, or else those in which it wins."""
    verdicts = {
        label: compare_eers(results["neural"], results["robust"])
        for label, results in results_by_noise.items()
    }
    for verdict, verb in (("worse", "loses to"), ("better", "beats")):
        if labels := [label for label, value in verdicts.items() if value == verdict]:
            return f"The network {verb} a GMM when the noise is {' or '.join(labels)}"
    return "In these noises the network is within chance of a GMM"


def describe_demo_systems(subject: str, plain: OperatingPoint, compensated: OperatingPoint) -> str:
    """Give both FRRs of the system that `subject` names, in lay words."""
    return (
        f"{subject} turns away {round(plain.frr)} in 100, and {round(compensated.frr)} with the fix"
    )
