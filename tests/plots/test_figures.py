"""The shared figures, the report and the Python that reproduces a view."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore import SYSTEMS, Audio, Condition, Settings, evaluate
from spkexplore.corpus.loading import load_uploaded_corpus
from spkexplore.errors import InputError
from spkexplore.io.report import build_html_report
from spkexplore.io.script import build_python_script
from spkexplore.models.gmm import Gmm
from spkexplore.plots.detection import Curve, det_figure, roc_figure
from spkexplore.plots.gaussians import gaussians_figure
from spkexplore.plots.ridges import Ridge, ridge_figure
from spkexplore.plots.scores import compute_bin_percentages, distribution_figure
from spkexplore.plots.selection import selection_figure
from spkexplore.plots.sound import compute_spectrogram, spectrogram_figure, waveform_figure
from spkexplore.plots.theme import (
    assign_system_lines,
    get_system_colour,
    get_system_line,
    serialize_figure,
)
from spkexplore.scoring.metrics import build_detection
from spkexplore.systems.registry import MAIN_SYSTEMS
from tests.corpus_trees import build_tree, zip_tree

RNG = np.random.default_rng(0)
NORMAL = build_detection(RNG.normal(2, 1, 200_000), RNG.normal(0, 1, 200_000))
TONE = Audio(0.05 * np.sin(2 * np.pi * 2000 * np.arange(16_000) / 16_000), 16_000)
SCORES = st.lists(st.integers(-3, 3), min_size=1, max_size=30)


def test_unit_gaussians_give_a_straight_det_that_is_small_to_send():
    figure = det_figure({"t-norm": NORMAL})
    curve, eer = figure.data
    inside = (curve.x > -2.8) & (curve.y > -2.8)
    np.testing.assert_allclose((curve.x + curve.y)[inside], -2, atol=0.06)
    assert eer.x[0] == eer.y[0] == pytest.approx(-1, abs=0.02)
    for position, text in zip(
        figure.layout.xaxis.tickvals, figure.layout.xaxis.ticktext, strict=True
    ):
        assert 100 * NormalDist().cdf(position) == pytest.approx(float(text), rel=0.01)
    assert len(serialize_figure(figure)) < 12_000


def test_the_area_under_the_roc_is_the_closed_form():
    curve = roc_figure({"t-norm": NORMAL}).data[0]
    area = abs(np.trapezoid(curve.y, curve.x)) / 100**2
    assert area == pytest.approx(NormalDist().cdf(2 / 2**0.5), abs=0.003)


def test_the_solid_areas_of_a_ridge_are_its_error_rates():
    traces = ridge_figure([Ridge("t-norm", "T-Norm", NORMAL, threshold=0.5)]).data
    total_area, _, false_accepts, false_rejects = (
        np.trapezoid(each.y[:-1] - each.y[0], each.x[:-1]) for each in traces[:4]
    )
    assert false_accepts / total_area == pytest.approx(1 - NormalDist().cdf(0.5), abs=0.01)
    assert false_rejects / total_area == pytest.approx(NormalDist(2).cdf(0.5), abs=0.01)


@given(SCORES, SCORES)
def test_tied_separated_and_single_scores_can_all_be_drawn(targets, nontargets):
    detection = build_detection(targets, nontargets)
    assert compute_bin_percentages(detection.targets, np.linspace(-1, 1, 9)).sum() == pytest.approx(
        100
    )
    assert np.isfinite([det_figure({"x": detection}).data[0][axis] for axis in "xy"]).all()
    ridge = ridge_figure([Ridge("x", "x", detection, detection.eer_threshold, trial=targets[0])])
    assert 0 <= ridge.data[-1].x[0] <= 1


def test_spectrogram_peaks_at_the_tone_and_follows_its_level():
    levels = compute_spectrogram(TONE, rows=64).mean(axis=1)
    assert abs(levels.argmax() - 16) <= 1
    assert (
        compute_spectrogram(replace(TONE, samples=TONE.samples / 10), rows=64).mean(1).max()
        < levels.max()
    )


def test_figures_pass_plotly_validation():
    frames = RNG.normal(size=(50, 3)).astype(np.float32)
    model = Gmm(np.full(2, 0.5), frames[:2], np.ones((2, 3))), frames
    likelihoods = np.array([[1.0, 3.0], [2.0, 1.0], [0.0, 1.0], [0.0, 1.0]])
    selection = selection_figure([None, 5], trial=likelihoods[0], corpus=likelihoods)
    assert list(selection.data[0].y) == [25, 75] and "chosen" in selection.data[1].text[1]
    for figure in (
        det_figure([Curve("a", "a", NORMAL, threshold=1), Curve("b", "b", NORMAL, True)]),
        roc_figure({"a": NORMAL}, legend="right"),
        distribution_figure(NORMAL, threshold=1, trial=2),
        ridge_figure([Ridge("a", "a", NORMAL, 1, 2)]),
        gaussians_figure(frames, model, model),
        spectrogram_figure(TONE),
        waveform_figure(TONE),
        selection,
    ):
        go.Figure(figure.to_dict())


def test_system_lines_are_distinct():
    assert len({str(get_system_line(name)) for name in SYSTEMS}) == len(SYSTEMS)
    assert get_system_colour("pmc+z-norm") != get_system_colour("pmc")


def test_names_stay_text_in_figures_and_the_report(small_corpus):
    name = "</script><b>x</b>"
    noise = Audio(RNG.normal(0, 0.05, 16_000), 16_000, name)
    results = evaluate(replace(small_corpus, name=name), Condition(noise, 5), "t-norm", Settings(8))
    figure = det_figure({name: NORMAL})
    assert "<" not in figure.data[0].name + serialize_figure(figure)
    report = build_html_report(
        results, [(name, name, figure)], sounds={name: noise}, script=build_python_script(results)
    )
    assert "<b>x</b>" not in report and "&lt;b&gt;x&lt;/b&gt;" in report


def test_the_python_lines_give_the_same_scores(monkeypatch):
    monkeypatch.setattr(go.Figure, "show", lambda figure: None)
    condition = Condition.of("car", "varying", enrol_noise="pink", enrol_snr=20, test_seconds=0.5)
    results = evaluate("voices", condition, ["pmc+t-norm"], Settings(relevance=4))
    names = {}
    exec(build_python_script(results), names)
    again = names["results"]["pmc+t-norm"]
    np.testing.assert_array_equal(again.scores.final, results["pmc+t-norm"].scores.final)


def test_the_python_lines_split_an_upload_as_it_was_split(monkeypatch, tmp_path):
    monkeypatch.setattr(go.Figure, "show", lambda figure: None)
    data = zip_tree(build_tree(f"s{who}/{n}.wav" for who in range(10) for n in "123"))
    (tmp_path / "mine.zip").write_bytes(data)
    corpus = load_uploaded_corpus(data, "mine.zip", seed=1)
    results, names = evaluate(corpus, Condition(), "gmm-ubm", Settings(8, seed=2)), {}
    exec(build_python_script(results).replace("'mine'", repr(str(tmp_path / "mine.zip"))), names)
    np.testing.assert_array_equal(
        names["results"]["gmm-ubm"].scores.raw, results["gmm-ubm"].scores.raw
    )


def test_det_takes_plain_arrays():
    scores, is_target = [[3, 0], [2, 1]], [[True, False], [False, True]]
    expected = det_figure({"Scores": build_detection([3, 1], [0, 2])})
    assert expected.data[0].name == "Scores: 50.0%"
    for figure in (det_figure(scores, is_target), det_figure({"Scores": (scores, is_target)})):
        assert serialize_figure(figure) == serialize_figure(expected)
    for invalid in (scores, {"mine": np.array(scores)}):
        with pytest.raises(InputError, match="is_target"):
            det_figure(invalid)


@given(st.lists(st.text(min_size=1).map("user {}".format), max_size=5, unique=True))
def test_user_curves_differ_from_each_other_and_from_the_main_systems(names):
    lines = assign_system_lines(names).values()
    assert len({str(line) for line in lines}) == len(names)
    assert not {line["color"] for line in lines} & set(map(get_system_colour, MAIN_SYSTEMS))


def test_distribution_labels_point_away_from_each_other():
    for trial, anchor in ((0.9, "right"), (1.1, "left")):
        figure = distribution_figure(NORMAL, threshold=1, trial=trial)
        assert figure.layout.annotations[1].xanchor == anchor
