"""Open-set decisions, and the measured shortcuts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore import Condition, Settings, evaluate, inspect_trial
from spkexplore.experiment.sweep.comparison import compare
from spkexplore.experiment.sweep.grids import Plan, Table, build_curve
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.models.gmm import Gmm, compute_posteriors
from spkexplore.plots import open_set as plots
from spkexplore.plots.sweeps import plot_sweep_curves
from spkexplore.teaching import open_set
from spkexplore.teaching.fast_adaptation import (
    compute_required_means,
    count_adaptation_operations,
    profile_adaptation,
)

SETTINGS, NOISY = Settings(mixtures=16, bank_snrs=(5,)), Condition.of("white", 5)


@pytest.fixture(scope="module")
def result(small_corpus):
    return evaluate(small_corpus, NOISY, "ct-norm", SETTINGS)["ct-norm"]


@given(st.floats(-1, 8))
def test_outcome_counts_match_the_decisions_and_error_rates(result, threshold):
    counts = open_set.count_outcomes(result, threshold)
    decisions = [open_set.identify_test(result, test, threshold) for test in range(20)]
    assert (counts.enrolled_count, counts.unknown_count) == (16, 4)
    assert sum(a.is_correct for a in decisions) == counts.correct_count + counts.true_reject_count
    assert sum(a.identified is None for a in decisions[:16]) == counts.false_reject_count
    far, _ = result.identification.open_set.rates_at(threshold)
    assert far == 100 * counts.false_accept_count / 4
    assert result.identification.ier == 100 * sum(a.true_rank > 1 for a in decisions[:16]) / 16


def test_ranking_and_audio_match_inspect_trial(small_corpus, result):
    claim = small_corpus.enrol.speakers[0]
    trial = inspect_trial(small_corpus, NOISY, "ct-norm", test=3, claim=claim, settings=SETTINGS)
    ranking = open_set.identify_test(result, 3, 0).ranking
    assert dict(ranking) == pytest.approx(dict(trial.ranking("ct-norm")), abs=1e-3)
    np.testing.assert_array_equal(
        open_set.get_test_audio(result, 3).samples, trial.get_test_audio().samples
    )


def test_ranking_figure_includes_the_true_speaker_and_shortens_long_names():
    ranking = (("x" * 57 + "1", 10.0), *((f"<{n}>", 9.0 - n) for n in range(11)))
    decision = open_set.IdentificationDecision(ranking, 5, "<10>")
    first, _, last = plots.plot_ranking(decision, max_count=3).layout.yaxis.ticktext
    assert last == "12. &lt;10&gt;<br>(speaking)"
    assert len(first) < 25 and first.endswith("x1")


def test_cumulative_match_counts_true_ranks(result):
    ranks = np.array([open_set.identify_test(result, test, 0).true_rank for test in range(16)])
    expected = [100 * np.mean(ranks <= rank) for rank in range(1, 9)]
    assert open_set.compute_cumulative_match(result) == pytest.approx(expected)


def test_required_means_count_each_mixture_once():
    assert compute_required_means(np.array([[0, 1], [1, 0], [3, 1]]), 4).tolist() == [50, 50, 75]


def test_operation_counts_match_the_thesis_formula():
    ubm = Gmm(np.ones(128), np.zeros((128, 40)), np.ones((128, 40)))
    fresh, whole, five = (count_adaptation_operations(1e9, ubm, top_k) for top_k in (None, 128, 5))
    assert 1 - five / whole == pytest.approx((128 - 5) / 128)
    assert (fresh - whole) / 1e9 == pytest.approx(128 * 81)


def test_adaptation_profile_matches_inspect_trial(small_corpus):
    condition, system = replace(NOISY, estimate="per-trial"), "multi-snr-ct-norm"
    measured = profile_adaptation(small_corpus, condition, 2, SETTINGS)
    claim = small_corpus.enrol.speakers[0]
    trial = inspect_trial(small_corpus, condition, system, test=2, claim=claim, settings=SETTINGS)
    ubm, fresh = trial.get_gmms(system)[0], measured.alignments.fresh
    top_mixtures = np.argsort(-compute_posteriors(ubm, trial.get_test_frames(system)[1][:4]))[:, :5]
    assert measured.required_means_percent[3] == 100 * len(np.unique(top_mixtures)) / 16
    expected = compute_posteriors(ubm, trial.get_enrolment_frames(system)[: len(fresh)])
    np.testing.assert_allclose(fresh, expected, atol=1e-4)
    assert (
        100 * 5 / 16
        < measured.alignments.stored_mass_percent
        < measured.alignments.top_mass_percent
    )
    assert measured.costs[2].stored_bytes / measured.costs[1].stored_bytes == pytest.approx(5 / 16)
    assert measured.claimed_saving == 100 * 11 / 16


def test_the_snr_figure_sets_our_curve_beside_the_published_one(small_corpus):
    entries = build_curve("t-norm", "white", [5, None, "varying"], [9.0, 1.0, 20.0])
    table = Table("t", "T", entries, "TIMIT")
    rows = compare([table], Shelf(small_corpus), Plan(SETTINGS)).all_rows
    figure = plot_sweep_curves(rows)
    published_figure = plot_sweep_curves(rows, "published")
    (ours,), (published,) = figure.data, published_figure.data
    assert figure.layout.yaxis.range == published_figure.layout.yaxis.range
    assert list(figure.layout.xaxis.ticktext) == ["clean", "5", "varying"]
    assert list(published.y) == [1.0, 9.0, None, 20.0]
    assert ours.y[1] == round(rows[0]["eer"], 2)
    assert "Published, on TIMIT" in published_figure.layout.annotations[0].text
