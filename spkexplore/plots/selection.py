"""UBM selection from a bank (Pillay 2010, section 6.2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spkexplore.plots.theme import (
    NEUTRAL,
    apply_opacity,
    build_axis,
    build_figure,
    get_system_colour,
    round_values,
)
from spkexplore.units import Array, Decibels


def format_snr_level(level: Decibels | None) -> str:
    return "clean" if level is None else f"{level:g} dB"


def _build_histogram_trace(log_likelihoods: Array, colour: str) -> dict[str, Any]:
    test_count, ubm_count = log_likelihoods.shape
    percents = 100 * np.bincount(log_likelihoods.argmax(axis=1), minlength=ubm_count) / test_count
    return {
        "type": "bar",
        "x": list(range(ubm_count)),
        "y": round_values(percents, 1),
        "width": 0.6,
        "text": [f"{percent:.0f}%" for percent in percents],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": apply_opacity(colour, 0.55), "line": {"width": 0}},
        "hovertemplate": f"%{{y}}% of {test_count:,} tests<extra></extra>",
    }


def _build_likelihood_trace(log_likelihoods: Array, colour: str) -> dict[str, Any]:
    """Heights are scaled to [0, 1] and labelled with their values, so the axis never changes."""
    is_best = np.arange(len(log_likelihoods)) == log_likelihoods.argmax()
    heights = 1 - (log_likelihoods.max() - log_likelihoods) / (np.ptp(log_likelihoods) or 1.0)
    return {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": list(range(len(log_likelihoods))),
        "y": round_values(heights),
        "customdata": round_values(log_likelihoods),
        "text": [
            "<b>chosen</b>" if best else f"{value - log_likelihoods.max():.2f}".replace("-", "−")
            for value, best in zip(log_likelihoods, is_best, strict=True)
        ],
        "textposition": "top center",
        "textfont": {"size": 14 if len(log_likelihoods) <= 5 else 11},
        "cliponaxis": False,
        "line": {"color": apply_opacity(NEUTRAL, 0.5), "width": 2},
        "marker": {
            "size": [18 if best else 10 for best in is_best],
            "color": [colour if best else NEUTRAL for best in is_best],
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertemplate": "log-likelihood %{customdata:.2f} per frame<extra></extra>",
    }


def selection_figure(
    levels: Sequence[Decibels | None],
    *,
    trial: Array | None = None,
    corpus: Array | None = None,
    system: str = "multi-snr-ct-norm",
    height: int = 340,
) -> Any:
    """Plot one test's log-likelihoods, relative to the best, above the corpus's selections.

    Parameters
    ----------
    levels : The UBMs' training SNRs, `Settings.bank_levels`.
    trial : (ubm_count,) mean log-likelihoods per frame of one test.
    corpus : (test_count, ubm_count) the same for every test.
    system : The name that selects the colour.
    """
    colour, has_both = get_system_colour(system), trial is not None and corpus is not None
    unlabelled = {"showticklabels": False, "showgrid": False}
    traces, layout = [], {}
    if corpus is not None:
        traces.append(_build_histogram_trace(corpus, colour))
        domain = [0, 0.4 if has_both else 1]
        layout["yaxis"] = build_axis("All tests", range=[0, 130], domain=domain, **unlabelled)
    if trial is not None:
        traces.append(_build_likelihood_trace(trial, colour) | {"yaxis": "y2" if has_both else "y"})
        layout["yaxis2" if has_both else "yaxis"] = build_axis(
            "This test", range=[-0.15, 1.45], domain=[0.46 if has_both else 0, 1], **unlabelled
        )
    x_axis = build_axis(
        "The UBM's training SNR",
        range=[-0.5, len(levels) - 0.5],
        tickvals=list(range(len(levels))),
        ticktext=[format_snr_level(level) for level in levels],
    )
    margin = {"t": 8, "l": 24}
    return build_figure(
        traces, height=height, showlegend=False, margin=margin, xaxis=x_axis, **layout
    )
