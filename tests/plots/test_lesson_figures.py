"""The lessons' figures contain their data, at the true coordinates."""

import json

import numpy as np
import pytest
from scipy.stats import norm

from spkexplore import Condition, evaluate
from spkexplore.plots.frame_analysis import plot_spectrum
from spkexplore.plots.models_2d import plot_em_run
from spkexplore.plots.score_analysis import plot_operating_points
from spkexplore.teaching.error_analysis import compute_operating_points
from spkexplore.teaching.examples import add_noise, get_example_recording
from spkexplore.teaching.frame_analysis import analyse_frame
from spkexplore.teaching.models_2d import extract_background_features, run_em


def is_inside(values, axis):
    return axis.range[0] < np.min(values) and np.max(values) < axis.range[1]


@pytest.mark.parametrize("order", [1, 20, 64])
def test_envelopes_stay_within_the_axes_in_every_frame(voices, order):
    recording = get_example_recording(corpus=voices)
    noisy = add_noise(recording, "white", -10)
    for time in np.arange(0.01, recording.seconds, 0.1):
        clean = analyse_frame(recording.audio, time, order=order)
        comparison = plot_spectrum(analyse_frame(noisy, time, order=order), clean=clean)
        for figure in (plot_spectrum(clean), comparison):
            assert all(is_inside(trace.y, figure.layout.yaxis) for trace in figure.data[1:])


@pytest.mark.parametrize("mixture_count", [1, 4, 8])
def test_em_likelihood_is_visible_from_iteration_zero(small_corpus, mixture_count):
    run = run_em(extract_background_features(small_corpus), mixture_count, steps=5)
    figure = plot_em_run(run, controls=False)
    for frame in json.loads(figure.layout.meta):
        assert is_inside(frame["data"][-1]["y"], figure.layout.yaxis2)


@pytest.mark.parametrize("snr", [None, 5, -10])
def test_operating_points_are_drawn_at_their_rates(small_corpus, snr):
    result = evaluate(small_corpus, Condition.of("white", snr), "t-norm")["t-norm"]
    thresholds = compute_operating_points(result.detection)
    figure = plot_operating_points(result, thresholds, "eer")
    points = figure.data[-1]
    rates = np.array(result.detection.rates_at(list(thresholds.values())))
    is_interior = (rates > 0) & (rates < 100)
    drawn = 100 * norm.cdf([points.x, points.y])
    assert drawn[is_interior] == pytest.approx(rates[is_interior], abs=0.05)
    assert is_inside(points.x, figure.layout.xaxis) and is_inside(points.y, figure.layout.yaxis)
