import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llreval.cllr import cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.stats import binomtest, norm

from spkexplore.errors import InputError
from spkexplore.scoring.metrics import (
    Costs,
    build_detection,
    compute_detection,
    compute_identification,
)
from tests.oracles import metrics as oracle

TIED_SCORES = st.lists(st.integers(-4, 8).map(float), min_size=1, max_size=25)


@settings(max_examples=100)
@given(TIED_SCORES, TIED_SCORES, st.sampled_from([(0.01, 1, 1), (0.01, 10, 1), (0.9, 1, 3)]))
def test_eer_and_min_dcf_match_counting_with_ties(targets, nontargets, costs):
    detection = build_detection(targets, nontargets)
    assert detection.eer == pytest.approx(oracle.compute_eer(targets, nontargets))
    assert detection.min_dcf(Costs(*costs)) == pytest.approx(
        oracle.compute_min_dcf(targets, nontargets, *costs)
    )
    assert (
        detection.min_dcf(Costs(*costs))
        <= min(1, detection.compute_actual_dcf(Costs(*costs))) + 1e-12
    )
    assert (
        0
        <= detection.eer_interval[0]
        <= detection.eer + 1e-9
        <= detection.eer_interval[1] + 2e-9
        < 100.001
    )


@settings(max_examples=100)
@given(TIED_SCORES, TIED_SCORES, st.floats(0, 99))
def test_thresholds_match_counting(targets, nontargets, far):
    detection = build_detection(targets, nontargets)
    closest = min(abs(a - r) for a, r in oracle.compute_det_curve(targets, nontargets))
    assert abs(np.subtract(*detection.rates_at(detection.eer_threshold))) == pytest.approx(
        100 * closest
    )
    threshold = detection.find_threshold(far=far)
    assert detection.rates_at(threshold)[0] <= far + 1e-6
    assert detection.rates_at(threshold - 0.5)[0] > far
    curve = oracle.compute_det_curve(targets, nontargets)
    lowest_frr = min(frr for accepted, frr in curve if 100 * accepted <= far + 1e-9)
    assert detection.compute_frr(far) == pytest.approx(100 * lowest_frr)


@pytest.mark.parametrize(
    "targets, nontargets, eer", [([2, 3], [0, 1], 0), ([1] * 3, [1] * 7, 50), ([0], [1, 2], 100)]
)
def test_separated_tied_and_reversed_scores(targets, nontargets, eer):
    assert build_detection(targets, nontargets).eer == eer


def test_gaussian_scores_match_the_closed_form_and_llreval():
    rng = np.random.default_rng(0)
    targets, nontargets = rng.normal(2, 2, 20_000), rng.normal(-2, 2, 30_000)  # True LLRs.
    detection = build_detection(targets, nontargets)
    hull = ROCCH(PAV(np.r_[targets, nontargets], np.repeat([1, 0], [20_000, 30_000])))
    assert detection.eer == pytest.approx(100 * norm.cdf(-1), abs=0.4)
    assert 0 <= detection.eer - 100 * hull.EER() < 0.1
    assert detection.cllr == pytest.approx(cllr(targets, nontargets))
    assert detection.min_dcf() == pytest.approx(hull.Bayes_error_rate(np.log(1 / 99)) / 0.01)
    bayes = np.log(4)
    expected = norm.cdf(bayes, 2, 2) + 4 * norm.sf(bayes, -2, 2)
    assert detection.compute_actual_dcf(Costs(0.2)) == pytest.approx(expected, abs=0.015)


def test_cllr_at_its_extremes():
    assert build_detection([0], [0]).cllr == pytest.approx(1)
    assert build_detection([1e4], [-1e4]).cllr == 0
    assert build_detection([-1e4], [1e4]).cllr == pytest.approx(1e4 / np.log(2))


@pytest.mark.parametrize("errors", [0, 10])
def test_interval_without_speakers_is_wilson(errors):
    targets = np.where(np.arange(500) < errors, -1, 1)
    detection, expected = build_detection(targets, -np.tile(targets, 9)), binomtest(errors, 500)
    assert detection.eer == pytest.approx(errors / 5)
    assert detection.eer_interval == pytest.approx(
        100 * np.array(expected.proportion_ci(method="wilson")), abs=1e-3
    )


@pytest.mark.parametrize("targets", [[], [np.nan, 1], [1, np.inf], [-np.inf, 1]])
def test_missing_and_infinite_scores_are_refused(targets):
    for pair in ((targets, [0]), ([0], targets)):
        with pytest.raises(InputError, match="Error rates need"):
            build_detection(*pair)


def test_open_set_rates_count_only_correctly_identified_speakers():
    enrolled = [[5, 0], [0, 2], [9, 1], [4, 3]]  # The third is mistaken for the first.
    unknown = [[1, 0], [0, 3], [0, 1]]
    identification = compute_identification(
        np.array(enrolled + unknown, float), np.array([0, 1, 1, 0, -1, -1, -1])
    )
    assert identification.ier == 25
    assert (
        identification.open_set.targets.tolist(),
        identification.open_set.nontargets.tolist(),
    ) == (
        [2, 4, 5],
        [1, 1, 3],
    )
    assert identification.osi_eer == pytest.approx(100 / 3)


def test_there_is_no_open_set_rate_without_unknown_speakers_or_a_correct_answer():
    assert compute_identification(np.eye(2), np.array([0, 1])).osi_eer is None
    identification = compute_identification(np.eye(2), np.array([1, -1]))
    assert (identification.ier, identification.osi_eer) == (100, None)


def test_compute_detection_takes_arrays_of_one_shape():
    scores = [[3, 1, 0], [2, 1, -1]]
    detection = compute_detection(scores, [[1, 0, 0], [0, 1, 0]])
    assert detection.targets.tolist() == [1, 3] and detection.nontargets.tolist() == [-1, 0, 1, 2]
    assert detection.eer == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("scores", "is_target", "speakers", "message"),
    [
        ([1, 2], [[1, 0]], {}, r"one shape, got \(2,\) and \(1, 2\)"),
        ([[1, np.nan]], [[1, 0]], {}, r"scores must be finite, got nan at \(0, 1\)"),
        ([1, 2], [1, 2], {}, "is_target must be True, False, 1 or 0, got 2"),
        ([1, 2], ["target", "nontarget"], {}, "is_target must hold real numbers"),
        ([[1], [2, 3]], [1, 0], {}, "unequal length"),
        ([1, 2], [1, 1], {}, "got 2 and 0"),
        ([1, 2], [1, 0], {"test_speakers": "ab"}, "together"),
        ([1, 2], [1, 0], {"test_speakers": [1], "model_speakers": [1, 2]}, r"got \(1,\) and"),
    ],
)
def test_compute_detection_names_the_invalid_argument(scores, is_target, speakers, message):
    with pytest.raises(InputError, match=message):
        compute_detection(scores, is_target, **speakers)
