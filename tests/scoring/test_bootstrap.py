"""The bootstrap against an oracle that copies the speakers' trials, and against simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from spkexplore.errors import InputError
from spkexplore.scoring import bootstrap
from spkexplore.scoring.comparison import compare_detections
from spkexplore.scoring.metrics import build_detection, compute_detection, compute_identification


def generate_trials(seed, enrolled_count, unknown_count, decimals):
    rng, speaker_count = np.random.default_rng(seed), enrolled_count + unknown_count
    speakers = np.repeat(np.arange(speaker_count), rng.integers(1, 4, speaker_count))
    is_target = speakers[:, None] == np.arange(enrolled_count)
    scores = rng.normal(size=is_target.shape) + 1.5 * is_target
    return scores.round(decimals).astype(np.float32), speakers


def copy_trials(scores, speakers, copies):
    """The copied tests' rows and own columns, and their detection (None with no non-targets)."""
    enrolled_count = scores.shape[1]
    rows = np.repeat(np.arange(len(speakers)), copies[speakers])
    columns = np.repeat(np.arange(enrolled_count), copies[:enrolled_count])
    truth = np.where(speakers[rows] < enrolled_count, speakers[rows], -1)
    targets = scores[rows[truth >= 0], truth[truth >= 0]]
    nontargets = scores[np.ix_(rows, columns)][truth[:, None] != columns]
    return rows, truth, build_detection(targets, nontargets) if len(nontargets) else None


def detect(scores, speakers):
    models = np.arange(scores.shape[1])
    is_target = speakers[:, None] == models
    return compute_detection(scores, is_target, test_speakers=speakers, model_speakers=models)


SIZES = st.integers(0, 10**6), st.integers(2, 7), st.integers(0, 4), st.sampled_from([0, 1, 6])


@given(*SIZES)
def test_each_draw_equals_measuring_the_copied_trials(seed, enrolled, unknown, decimals):
    scores, speakers = generate_trials(seed, enrolled, unknown, decimals)
    counts = bootstrap.draw_speaker_counts(enrolled, unknown, draw_count=5, seed=seed)
    iers = bootstrap.resample_ier(scores, speakers, counts)
    osi_eers = bootstrap.resample_osi_eer(scores, speakers, counts)
    for copies, ier, osi_eer in zip(counts.astype(int), iers, osi_eers, strict=True):
        rows, truth, _ = copy_trials(scores, speakers, copies)
        identification = compute_identification(scores[rows], truth)
        assert ier == pytest.approx(identification.ier)
        expected = np.nan if identification.osi_eer is None else identification.osi_eer
        assert osi_eer == pytest.approx(expected, abs=1e-6, nan_ok=True)


@given(*SIZES, st.sampled_from([0, 1, 10, 25, 50]))
def test_resampled_operating_points_match_the_copied_trials(seed, enrolled, unknown, decimals, far):
    scores, speakers = generate_trials(seed, enrolled, unknown, decimals)
    trials = detect(scores, speakers).trials
    rates = np.array([trials.eer_draws, trials.resample_frr(far), *trials.resample_rates(1.0)])
    counts = bootstrap.draw_speaker_counts(enrolled, unknown).astype(int)
    for draw, copies in enumerate([np.ones(enrolled + unknown, int), *counts[:5]]):
        if detection := copy_trials(scores, speakers, copies)[2]:
            expected = detection.eer, detection.compute_frr(far), *detection.rates_at(1.0)
            assert rates[:, draw] == pytest.approx(expected, abs=1e-6)


def test_draws_keep_the_numbers_of_enrolled_and_unknown():
    counts = bootstrap.draw_speaker_counts(9, 4, draw_count=2000)
    assert (counts[:, :9].sum(axis=1) == 9).all() and (counts[:, 9:].sum(axis=1) == 4).all()
    assert (counts[:, :9] == 0).mean() == pytest.approx((8 / 9) ** 9, abs=0.01)


SPEAKERS = np.repeat(np.arange(20), 10)
IS_TARGET = SPEAKERS[:, None] == np.arange(20)


def simulate_scores(rng):
    """Each speaker's targets have their own mean: pooled, N(3, 1 + 1.5²) against N(0, 1)."""
    return rng.normal(size=IS_TARGET.shape) + IS_TARGET * rng.normal(3, 1.5, 20)


def test_interval_covers_the_true_eer_when_speakers_differ():
    rng, true_eer = np.random.default_rng(0), 100 * norm.cdf(-3 / (1 + np.hypot(1, 1.5)))
    covered = np.zeros(2)
    for _ in range(300):
        scores = simulate_scores(rng)
        detections = detect(scores, SPEAKERS), compute_detection(scores, IS_TARGET)
        covered += [d.eer_interval[0] <= true_eer <= d.eer_interval[1] for d in detections]
    with_speakers, without_speakers = covered / 300
    assert 0.92 <= with_speakers <= 0.98 and without_speakers < 0.85


def test_interval_does_not_collapse_without_errors():
    low, high = detect(1.0 * IS_TARGET, SPEAKERS).eer_interval
    assert low == 0 and high > 1


def test_subsampling_keeps_the_interval(monkeypatch):
    scores = simulate_scores(np.random.default_rng(0))
    expected = detect(scores, SPEAKERS).eer_interval
    monkeypatch.setattr(bootstrap, "MAX_RESAMPLED_TRIALS", 1_900)
    assert detect(scores, SPEAKERS).eer_interval == pytest.approx(expected, abs=1.5)


def test_paired_test_keeps_its_level_and_finds_a_gain_inside_the_intervals():
    rng, false_alarms, gains_found, overlaps = np.random.default_rng(1), 0, 0, 0
    for _ in range(100):
        shared = simulate_scores(rng)
        first, second, better = (
            detect(shared + 0.3 * rng.normal(size=shared.shape) + gain * IS_TARGET, SPEAKERS)
            for gain in (0, 0, 0.8)
        )
        false_alarms += compare_detections(first, second).verdict != "cannot tell"
        gains_found += compare_detections(better, first).verdict == "better"
        overlaps += better.eer_interval[1] > first.eer_interval[0]
    assert false_alarms <= 5 and gains_found >= 75 and overlaps == 100


def test_paired_test_of_a_system_with_itself_cannot_tell():
    detection = detect(simulate_scores(np.random.default_rng(0)), SPEAKERS)
    comparison = compare_detections(detection, detection, far=1)
    assert (comparison.difference, comparison.low, comparison.high) == (0, 0, 0)
    assert comparison.p_value == 1


def test_paired_test_refuses_other_trials():
    scores = simulate_scores(np.random.default_rng(0))
    with pytest.raises(InputError, match="same trials"):
        compare_detections(detect(scores, SPEAKERS), detect(scores, SPEAKERS[::-1]))
