"""The figure of a verification's decisions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spkexplore.experiment.decision import Decision
from spkexplore.plots.theme import (
    NEUTRAL,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    round_values,
)

_MAX_LABEL_LENGTH = 20


def _shorten_name(name: str) -> str:
    return name if len(name) <= _MAX_LABEL_LENGTH else f"{name[: _MAX_LABEL_LENGTH - 1]}…"


def plot_decisions(
    decisions: Sequence[Decision], highlighted: Sequence[str], axis_decisions: Sequence[Decision]
) -> Any:
    """Each person's score, over the "not sure" band between the two thresholds.

    The speakers in `highlighted` are coloured. The axis also covers `axis_decisions`.
    """
    decisions = [decision for decision in decisions if decision.enough_speech]
    low, high = decisions[0].reject_threshold, decisions[0].threshold
    values = [0, low, high, *(each.score for each in (*decisions, *axis_decisions))]
    margin, positions = 0.18 * float(np.ptp(values)) + 0.1, list(range(len(decisions)))
    colours = [
        TARGET if each.speaker in highlighted else apply_opacity(NEUTRAL, 0.6) for each in decisions
    ]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": round_values([each.score for each in decisions], 2),
        "y": positions,
        "texttemplate": "%{x:.1f}",
        "textposition": "outside",
        "hoverinfo": "skip",
        "marker": {"color": colours},
    }
    band = {"type": "rect", "x0": low, "x1": high, "yref": "paper", "y0": 0, "y1": 1}
    band |= {"fillcolor": apply_opacity(NEUTRAL, 0.18), "line": {"width": 0}, "layer": "below"}
    label = {"x": (low + high) / 2, "yref": "paper", "y": 1, "yanchor": "bottom"}
    return build_figure(
        [bars],
        height=110 + 34 * len(decisions),
        xaxis=build_axis(
            "Log-likelihood ratio" if decisions[0].calibrated else "Score",
            range=[min(values) - margin, max(values) + margin],
        ),
        yaxis=build_axis(
            tickvals=positions,
            ticktext=[escape_text(_shorten_name(each.speaker)) for each in decisions],
            autorange="reversed",
            showgrid=False,
        ),
        shapes=[band],
        annotations=[label | {"text": "not sure", "showarrow": False}],
    )
