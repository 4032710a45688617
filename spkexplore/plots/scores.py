"""Histograms of target and non-target scores, each normalised by its own trial count."""

from typing import Any

import numpy as np

from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    round_values,
)
from spkexplore.scoring.metrics import Detection
from spkexplore.units import Array

type Span = tuple[float, float]


def compute_score_range(*detections: Detection, include: float | None = None) -> Span:
    """The range of the scores less 0.2% of outliers at each end, widened to `include`."""
    score_sets = [scores for each in detections for scores in (each.targets, each.nontargets)]
    ends = [scores[[len(scores) // 500, -1 - len(scores) // 500]] for scores in score_sets]
    values = np.append(ends, [] if include is None else [include])
    margin = 0.05 * (np.ptp(values) or 1.0)
    return float(values.min() - margin), float(values.max() + margin)


def compute_bin_percentages(scores: Array, edges: Array) -> Array:
    """The percentage of the sorted `scores` in each bin; the end bins include outliers."""
    below = np.concatenate([[0], np.searchsorted(scores, edges[1:-1]), [len(scores)]])
    return 100 * np.diff(below) / len(scores)


def _build_vertical_marker(
    x: float, text: str, *, dash: str, top: float, anchor: str
) -> tuple[dict, dict]:
    """A line up to the fraction `top` of the plot's height, and its annotation."""
    position = {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": top}
    line = {"type": "line", "line": {"color": NEUTRAL, "width": 2, "dash": dash}} | position
    label = {"x": x, "yref": "paper", "y": top, "yanchor": "bottom", "showarrow": False}
    return line, label | {"text": text, "xanchor": anchor}


def distribution_figure(
    detection: Detection,
    *,
    threshold: float | None = None,
    trial: float | None = None,
    span: Span | None = None,
    bins: int = 48,
    title: str = "Score",
    height: int = 280,
) -> Any:
    """Plot both histograms.

    Parameters
    ----------
    threshold : The errors on each side of it are filled solid.
    trial : One score to mark.
    span : The range of the score axis; by default `compute_score_range`.
    """
    span = span or compute_score_range(detection, include=trial)
    edges = np.linspace(*span, bins + 1)
    traces, top = [], 0.0
    for name, scores, colour, clamp in (
        ("Impostors", detection.nontargets, IMPOSTOR, np.maximum),
        ("True speakers", detection.targets, TARGET, np.minimum),
    ):
        heights = np.append(compute_bin_percentages(scores, edges), 0)
        top = max(top, heights.max())
        step_trace = {
            "type": "scatter",
            "mode": "lines",
            "fill": "tozeroy",
            "y": round_values(heights, 2),
        }
        traces.append(
            step_trace
            | {
                "name": name,
                "x": round_values(edges, 4),
                "line": {"shape": "hv", "color": colour, "width": 1.5},
                "fillcolor": apply_opacity(colour, 0.25),
                "hovertemplate": "%{y:.1f}% near %{x:.2f}",
            }
        )
        if threshold is not None:
            traces.append(
                step_trace
                | {
                    "x": round_values(clamp(edges, threshold), 4),
                    "line": {"shape": "hv", "width": 0},
                    "fillcolor": apply_opacity(colour, 0.85),
                    "showlegend": False,
                    "hoverinfo": "skip",
                }
            )
    markers = []
    if threshold is not None:
        markers.append(
            _build_vertical_marker(threshold, "threshold", dash="dash", top=0.9, anchor="auto")
        )
    if trial is not None:
        # The label extends away from the threshold's line, if that is near enough to cross it.
        offset = np.inf if threshold is None else (trial - threshold) / (span[1] - span[0])
        anchor = "auto" if abs(offset) > 0.2 else "left" if offset >= 0 else "right"
        markers.append(
            _build_vertical_marker(trial, "this trial", dash="solid", top=0.7, anchor=anchor)
        )
    return build_figure(
        traces,
        height=height,
        xaxis=build_axis(title, range=list(span), showgrid=False),
        yaxis=build_axis("Share of trials (%)", range=[0, 1.15 * float(top)]),
        shapes=[line for line, _ in markers],
        annotations=[label for _, label in markers],
    )
