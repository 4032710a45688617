"""Traces and shapes that several figures share, as dictionaries of plotly.js attributes."""

from typing import Any

import numpy as np

from spkexplore.plots.theme import NEUTRAL, apply_opacity, round_values
from spkexplore.units import Array


def build_line(
    name: str, x: Array, y: Array, colour: str, width: float = 2, **line_options: Any
) -> dict:
    """A line trace for `build_figure`; `line_options` are added to its `line`."""
    style = {"color": colour, "width": width} | line_options
    coordinates = {"x": round_values(x, 4), "y": round_values(y, 4)}
    return {"type": "scatter", "mode": "lines", "name": name, "line": style} | coordinates


def build_band(start: float, stop: float, colour: str, opacity: float = 0.15) -> dict:
    """A shape that shades the plot's full height from x = `start` to `stop`."""
    position = {"x0": float(start), "x1": float(stop), "yref": "paper", "y0": 0, "y1": 1}
    style = {"fillcolor": apply_opacity(colour, opacity), "line": {"width": 0}, "layer": "below"}
    return {"type": "rect"} | position | style


def build_bands(times: Array, mask: Array, colour: str, *, hop: float = 0.01) -> list[dict]:
    """One band for each run of consecutive frames in `mask`; `times` and `hop` are in seconds."""
    masked_times = times[mask]
    runs = np.split(masked_times, np.flatnonzero(np.diff(masked_times) > 1.5 * hop) + 1)
    return [build_band(run[0] - hop / 2, run[-1] + hop / 2, colour) for run in runs if len(run)]


def build_vertical_line(x: float, text: str, anchor: str = "center") -> dict[str, Any]:
    """The layout for a dashed line with its label above."""
    line = {"color": NEUTRAL, "width": 2, "dash": "dash"}
    label = {"text": text, "yanchor": "bottom", "xanchor": anchor, "showarrow": False}
    return {
        "shapes": [
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        ],
        "annotations": [{"x": x, "yref": "paper", "y": 1} | label],
    }
