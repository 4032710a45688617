"""Verdicts on a requirement, against closed forms and simulated scores with known rates."""

import numpy as np
import pytest

from spkexplore.scoring.metrics import build_detection
from spkexplore.scoring.requirement import Rate, Requirement, Trials
from tests.simulated_scores import Population, simulate_assessments


def test_intervals_cover_the_true_rates_and_a_pass_is_rarely_wrong():
    *coverages, far_passes, frr_passes = simulate_assessments(Population(20, 10, 0.5), 150)
    assert min(coverages) >= 93 and max(far_passes, frr_passes) <= 5


def test_threshold_is_midway_if_both_limits_can_be_met_and_otherwise_meets_the_far():
    nontargets = np.arange(100.0)
    separate, overlapping = (build_detection(nontargets + d, nontargets) for d in (200, 20))
    assert Requirement(1, 10).choose_threshold(separate) == pytest.approx((98 + 210) / 2)
    assert overlapping.rates_at(Requirement(1, 10).choose_threshold(overlapping))[0] == 1


@pytest.mark.parametrize(
    ("far", "frr", "expected"), [(0.2, 5, "pass"), (0.9, 5, "cannot tell"), (0.2, 15, "fail")]
)
def test_verdict_follows_the_intervals(far, frr, expected):
    assert Requirement().decide_verdict(Rate(far, 2000, 2000), Rate(frr, 500, 500)) == expected


def test_extra_speakers_match_the_binomial_sample_size():
    far, needed_count = Rate(0, 10**5, 10**5), 1.96**2 * 0.1 * 0.9 / 0.03**2
    extra_count = Requirement().estimate_extra_speakers(far, Rate(7, 100, 100), 50)
    assert extra_count == pytest.approx(50 * (needed_count / 100 - 1), rel=0.12)
    assert Requirement().estimate_extra_speakers(far, Rate(10, 100, 100), 50) is None


def test_many_correct_trials_of_few_speakers_prove_little():
    speakers = np.repeat(np.arange(4), 500)
    rate = Trials(np.ones(2000), np.ones(2000, bool), speakers, speakers).estimate_frr(0)
    assert rate.value == 0 and rate.interval[1] > 10
