"""Error rates by counting at every threshold, in exact fractions."""

from fractions import Fraction
from itertools import pairwise


def compute_det_curve(targets, nontargets):
    """(FAR, FRR) at each distinct score, and above them all."""
    return [
        (
            Fraction(sum(bool(score >= threshold) for score in nontargets), len(nontargets)),
            Fraction(sum(bool(score < threshold) for score in targets), len(targets)),
        )
        for threshold in [*sorted({*targets, *nontargets}), float("inf")]
    ]


def compute_eer(targets, nontargets):
    """Where the straight line between two neighbouring points meets FAR = FRR, in percent."""
    for (far, frr), (next_far, next_frr) in pairwise(compute_det_curve(targets, nontargets)):
        if next_frr >= next_far:
            fraction = (far - frr) / (far - frr + next_frr - next_far)
            return float(100 * (frr + fraction * (next_frr - frr)))
    raise AssertionError("the curve ends at FRR = 1")


def compute_min_dcf(targets, nontargets, prior, miss, false_accept):
    weights = false_accept * (1 - prior), miss * prior
    costs = [
        weights[0] * far + weights[1] * frr for far, frr in compute_det_curve(targets, nontargets)
    ]
    return min(costs) / min(weights)
