"""Speakers as points in a plane, and two systems' EERs by noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spkexplore.experiment.result import Result
from spkexplore.plots.theme import (
    NEUTRAL,
    PALETTE,
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    get_system_colour,
    pack_array,
    round_values,
)
from spkexplore.teaching.embeddings import SpeakerVectors
from spkexplore.units import Array

_SYMBOLS = ("circle", "square", "diamond", "triangle-up")


def _build_trace(points: Array, mode: str, **options: Any) -> dict[str, Any]:
    coordinates = {"x": pack_array(points[:, 0]), "y": pack_array(points[:, 1])}
    defaults = {"type": "scatter", "mode": mode, "showlegend": False, "hoverinfo": "skip"}
    return defaults | coordinates | options


def _build_segments(starts: Array, ends: Array, **line: Any) -> dict[str, Any]:
    starts, ends, gaps = np.broadcast_arrays(starts, ends, np.nan)
    return _build_trace(np.stack([starts, ends, gaps], axis=1).reshape(-1, 2), "lines", line=line)


def plot_speaker_map(steps: Mapping[str, SpeakerVectors], step: str, *, height: int = 440) -> Any:
    """Plot each speaker's model at `step`, joined to their tests.

    `steps` is the result of `project_to_plane`, and all of it fixes the axes. A model that has
    moved since the first step has an outline at its first position.
    """
    current, first, traces = steps[step], next(iter(steps.values())), []
    for index, speaker in enumerate(current.speakers):
        colour, symbol = PALETTE[index % len(PALETTE)], _SYMBOLS[index % len(_SYMBOLS)]
        model, origin = current.models[[index]], first.models[[index]]
        tests, marker = current.tests[current.truth == index], {"color": colour, "symbol": symbol}
        group = [_build_segments(model, tests, color=apply_opacity(colour, 0.4), width=1)]
        if not np.allclose(model, origin):
            outline = marker | {"symbol": f"{symbol}-open", "size": 18}
            group += [
                _build_segments(origin, model, color=colour, width=2, dash="dot"),
                _build_trace(origin, "markers", marker=outline),
            ]
        legend = {"name": escape_text(speaker), "showlegend": True, "hoverinfo": "name"}
        group += [
            _build_trace(tests, "markers", marker=marker | {"size": 8}),
            _build_trace(model, "markers", marker=marker | {"size": 20}, **legend),
        ]
        traces += [trace | {"legendgroup": str(index)} for trace in group]
    points = np.vstack([part for each in steps.values() for part in (each.models, each.tests)])
    padding = 0.08 * np.ptp(points, axis=0)
    x, y = round_values(np.column_stack([points.min(0) - padding, points.max(0) + padding]))
    options = {"showticklabels": False, "showgrid": False, "showline": True, "mirror": True}
    return build_figure(
        traces,
        height=height,
        margin={"l": 28, "b": 32},
        legend={"tracegroupgap": 0},
        xaxis=build_axis("First principal component", range=x, **options),
        yaxis=build_axis("Second principal component", range=y, **options),
    )


def plot_eers_by_noise(results_by_noise: Mapping[str, Mapping[str, Result]]) -> Any:
    """Plot a group of bars for each noise, with one bar and its interval for each system."""
    traces = []
    for name in next(iter(results_by_noise.values())):
        results = [each[name] for each in results_by_noise.values()]
        rates = np.array([result.eer for result in results])
        lows, highs = np.array([result.detection.eer_interval for result in results]).T
        traces.append(
            {
                "type": "bar",
                "name": escape_text(results[0].system.title),
                "x": [escape_text(label) for label in results_by_noise],
                "y": round_values(rates, 1),
                "marker": {"color": get_system_colour(name)},
                "error_y": {
                    "array": round_values(highs - rates, 1),
                    "arrayminus": round_values(rates - lows, 1),
                    "color": NEUTRAL,
                    "thickness": 1,
                },
            }
        )
    y_axis = build_axis("EER (%), with 95% interval", rangemode="tozero")
    return build_figure(traces, height=340, showlegend=True, yaxis=y_axis)
