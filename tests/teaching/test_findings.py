"""Each heading follows its result, on simulated scores whose ordering is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from spkexplore import Condition, evaluate
from spkexplore.experiment.snr_grid import SnrGrid
from spkexplore.scoring.metrics import Costs, build_detection
from spkexplore.teaching import frame_analysis
from spkexplore.teaching.examples import add_noise, get_example_recording
from spkexplore.teaching.findings import (
    changing_snr,
    demo,
    features,
    identification,
    robust,
    scores,
)
from spkexplore.teaching.scenarios import SCENARIOS, DemoResult

GOOD, FAIR, POOR = 6.0, 2.0, 0.0  # Separation of target scores, in standard deviations.


@pytest.fixture(scope="module")
def simulate(voices):
    """Return a function that gives a `Result` with Gaussian scores of a given separation."""
    template = evaluate(voices, Condition.of("street", 5), "t-norm")["t-norm"]

    def simulate_result(separation, seed=0):
        noise = np.random.default_rng(seed).standard_normal(template.is_target.shape)
        final = noise + separation * template.is_target
        return replace(template, scores=replace(template.scores, final=final))

    return simulate_result


@pytest.mark.parametrize(
    ("separation", "verb", "outcome"),
    [(GOOD, "beats", "lower"), (FAIR, "within chance", "within chance"), (POOR, "loses", "raise")],
)
def test_comparisons_follow_the_paired_test(simulate, separation, verb, outcome):
    candidate, baseline, worst = simulate(separation, seed=1), simulate(FAIR), simulate(-1)
    for heading in (
        robust.describe_robust_comparison(
            {"t-norm": worst, "ct-norm": baseline, "robust": candidate}
        ),
        scores.describe_model_comparison({"a": worst, "b": baseline, "Adapted GMM": candidate}, 1),
        changing_snr.describe_snr_compensation({"hmm": baseline, "composite-hmm": candidate}),
    ):
        assert verb in heading
        assert heading.endswith(f"{candidate.eer:.1f}% against {baseline.eer:.1f}%")
    assert outcome in robust.describe_ablation([baseline, candidate])


@pytest.mark.parametrize(
    ("untreated", "wiener", "pmc", "expected"),
    [
        (FAIR, POOR, GOOD, "does the models harm"),
        (FAIR, FAIR, GOOD, "no more than chance"),
        (POOR, FAIR, GOOD, "less than adding the noise"),
        (POOR, FAIR, FAIR, "within chance of adding the noise"),
        (POOR, GOOD, FAIR, "more than adding the noise"),
    ],
)
def test_denoising_heading(simulate, untreated, wiener, pmc, expected):
    separations = {
        "t-norm": untreated,
        "wiener": wiener,
        "spectral-subtraction": -1,
        "ct-norm": pmc,
    }
    results = {name: simulate(value) for name, value in separations.items()}
    assert expected in robust.describe_denoising(results)


def test_norm_heading_ignores_ct_norm_and_needs_a_mismatch(simulate):
    clean = {"t-norm": replace(simulate(GOOD), condition=Condition())}
    noisy = {"t-norm": simulate(FAIR), "ct-norm": simulate(GOOD)}
    assert "cannot mend" in scores.describe_norm_comparison(clean, noisy)
    assert "no more than chance" in scores.describe_norm_comparison(
        clean, {"t-norm": simulate(GOOD)}
    )
    assert "no mismatch" in scores.describe_norm_comparison(clean, clean)


def test_threshold_heading_depends_on_overlap():
    assert "no mistakes" in scores.describe_overlap(build_detection([2, 3], [0, 1]))
    assert "No threshold is free" in scores.describe_overlap(build_detection([1, 3], [0, 1]))


def test_calibration_heading_and_missing_reliability_note(simulate):
    rng = np.random.default_rng(0)
    targets, nontargets = rng.normal(8, 4, 20_000), rng.normal(-8, 4, 20_000)  # Exact LLRs.
    assert "nearly as well" in robust.describe_calibration(
        build_detection(targets, nontargets), Costs()
    )
    biased = build_detection(targets + 6, nontargets + 6)
    assert "own threshold costs" in robust.describe_calibration(biased, Costs())
    assert "No line for T-Norm" in robust.describe_missing_reliability({"x": simulate(20)})
    assert robust.describe_missing_reliability({"x": simulate(FAIR)}) is None


@pytest.mark.parametrize(("estimate", "expected"), [(4, "within 1.0 dB"), (12, "missed by 7.0 dB")])
def test_blind_estimate_heading(estimate, expected):
    assert expected in robust.describe_blind_estimate(SimpleNamespace(snrs=(5, estimate)))


@pytest.mark.parametrize(
    ("snr", "expected"),
    [
        (None, ("keeps its envelope", "about as many", "Both kinds")),
        (0, ("fills the valleys", "pauses pass for speech", "Neither")),
    ],
)
def test_feature_headings(voices, snr, expected):
    recording = get_example_recording(corpus=voices)
    pair = recording.audio, add_noise(recording, "white", snr)
    time = frame_analysis.find_loudest_frame_time(recording.audio)
    headings = (
        features.describe_envelope_change(*(frame_analysis.analyse_frame(a, time) for a in pair)),
        features.describe_vad_change(*map(frame_analysis.detect_voice_activity, pair)),
        features.describe_feature_change(frame_analysis.compute_feature_maps(*pair)),
    )
    assert all(text in heading for text, heading in zip(expected, headings, strict=True))


@pytest.mark.parametrize(
    ("track", "accuracy", "expected"),
    [
        (None, None, "no attempt"),
        ([6, 6], 90, "one SNR"),
        ([6, 0], 90, "follows"),
        ([6, 0], 40, "loses"),
    ],
)
def test_tracking_heading(track, accuracy, expected):
    trial = SimpleNamespace(decoded_snr=track, within_one_level=accuracy)
    assert expected in changing_snr.describe_tracking(trial)


def test_selection_heading_skips_columns_that_are_not_computed():
    fixed = np.array([[1, 9, np.nan], [7, 4, np.nan]])
    grid = SnrGrid((6, 0), (6, 0, -6), fixed, fixed[0], np.array([1.5, 6, np.nan]), fixed[0])
    assert "at most 2.0 points" in changing_snr.describe_selection(grid)


@pytest.mark.parametrize(
    ("osi_eers", "expected"),
    [
        ((9, 8), "Turning"),
        ((9, 2), "For some"),
        ((2, None), "no harder"),
        ((None,), "only the ranking"),
    ],
)
def test_open_set_heading(osi_eers, expected):
    results = {
        index: SimpleNamespace(eer=5, identification=SimpleNamespace(osi_eer=value))
        for index, value in enumerate(osi_eers)
    }
    assert expected in identification.describe_open_set_errors(results)


@pytest.mark.parametrize(
    ("frr", "far", "expected"),
    [
        (10, 1, "About 200 more get through each day, with fewer impostors"),
        (30, 3, "No more get through each day, with about as many impostors"),
        (35, 4, "About 50 fewer get through each day, with more impostors"),
    ],
)
def test_demo_gain_heading(frr, far, expected):
    noisy, compensated = SimpleNamespace(frr=30, far=3), SimpleNamespace(frr=frr, far=far)
    result = DemoResult(SCENARIOS["bank"], noisy, noisy, compensated, "x", 0, 1, {})
    assert demo.describe_gain(result, 1_000) == expected
