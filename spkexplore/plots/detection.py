"""DET and ROC curves. Rates are in percent; a DET's axes are their normal deviates."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import ndtri

from spkexplore.errors import InputError
from spkexplore.plots.theme import (
    GRID,
    assign_system_lines,
    build_axis,
    build_figure,
    escape_text,
    pack_array,
    round_values,
)
from spkexplore.scoring.metrics import Detection, compute_detection
from spkexplore.units import Array

DET_RANGE = (0.1, 70.0)
_TICKS = (0.001, 0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80, 95)
_MAX_POINTS = 240
_LEGEND_LAYOUTS: dict[str, dict[str, Any]] = {
    "above": {},
    "right": {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
}
_HOVER_TEMPLATE = "false accepts %{customdata[0]:.2f}%<br>false rejects %{customdata[1]:.2f}%"


@dataclass(frozen=True)
class Curve:
    """One system's error trade-off.

    Attributes
    ----------
    system : The name that selects the line style.
    reference : Draw a thin dotted line behind the other curves, with no EER marker.
    threshold : The operating point to mark with a ring.
    """

    system: str
    label: str
    detection: Detection
    reference: bool = False
    threshold: float | None = None


type Legend = Literal["above", "right"]
type Curves = Iterable[Curve] | Mapping[str, Any]


def build_curves(results: Curves, *, suffix: str = "", reference: bool = False) -> list[Curve]:
    """Convert `Result`s, `Detection`s or `(scores, is_target)` pairs, by name, to curves."""
    if not isinstance(results, Mapping):
        curves = list(results)
        if not all(isinstance(curve, Curve) for curve in curves):
            raise InputError("curves must be results by name, or scores followed by is_target.")
        return curves

    def build_curve(name: str, value: Any) -> Curve:
        match value:
            case Detection():
                return Curve(name, name + suffix, value, reference)
            case (scores, is_target):
                return Curve(name, name + suffix, compute_detection(scores, is_target), reference)
            case object(system=system, detection=detection):
                return Curve(name, system.title + suffix, detection, reference)
        raise InputError(
            f"curves[{name!r}] must be a Result, a Detection or a (scores, is_target) pair, got "
            f"{type(value).__name__}."
        )

    return [build_curve(name, value) for name, value in results.items()]


def to_normal_deviate(percent: ArrayLike) -> Array:
    """Convert rates to DET coordinates. 0 and 100 map to finite values outside the axes."""
    return ndtri(np.clip(np.asarray(percent, np.float64) / 100, 1e-7, 1 - 1e-7))


def select_point_indices(detection: Detection, max_points: int = _MAX_POINTS) -> Array:
    """Select at most `max_points` of the curve's vertices, evenly spaced along the DET."""
    if len(detection.far) <= max_points:
        return np.arange(len(detection.far))
    distance = to_normal_deviate(detection.frr) - to_normal_deviate(detection.far)
    upper = np.searchsorted(distance, np.linspace(distance[0], distance[-1], max_points // 2))
    return np.unique(np.clip([upper - 1, upper], 0, len(distance) - 1))


def _build_curve_traces(
    curve: Curve, line: dict[str, Any], transform: Callable[[Array, Array], Any]
) -> list[dict[str, Any]]:
    """The line, the EER marker and the threshold ring; `transform` maps (far, frr) to (x, y)."""
    detection = curve.detection
    name = f"{escape_text(curve.label)}: {detection.eer:.1f}%"

    def build_trace(far: Array, frr: Array, **attributes: Any) -> dict[str, Any]:
        x, y = transform(far, frr)
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "legendgroup": name,
            "showlegend": False,
            "x": pack_array(x),
            "y": pack_array(y),
            "customdata": pack_array(np.column_stack([far, frr])),
            "hovertemplate": _HOVER_TEMPLATE,
        } | attributes

    indices = select_point_indices(detection)
    traces = [
        build_trace(
            detection.far[indices],
            detection.frr[indices],
            mode="lines",
            showlegend=True,
            line=line | ({"width": 1.5, "dash": "dot"} if curve.reference else {}),
            legendrank=1001 if curve.reference else 1000,
        )
    ]
    if not curve.reference:
        eer, (low, high) = np.array([detection.eer]), detection.eer_interval
        hover_text = f"EER {detection.eer:.2f}% (95%: {low:.1f} to {high:.1f})"
        dot = {"color": line["color"], "size": 11}
        traces.append(build_trace(eer, eer, marker=dot, hovertemplate=hover_text))
    if curve.threshold is not None:
        ring = {"color": line["color"], "size": 13, "symbol": "circle-open", "line": {"width": 2}}
        traces.append(build_trace(*detection.rates_at([curve.threshold]), marker=ring))
    return traces


def _build_traces(
    curves: Any, is_target: ArrayLike | None, transform: Callable[[Array, Array], Any]
) -> list[dict[str, Any]]:
    curves = build_curves(curves if is_target is None else {"Scores": (curves, is_target)})
    lines = assign_system_lines(curve.system for curve in curves)
    return [
        trace
        for curve in sorted(curves, key=lambda curve: not curve.reference)
        for trace in _build_curve_traces(curve, lines[curve.system], transform)
    ]


def _build_layout(diagonal: tuple[float, float, float, float], legend: Legend) -> dict[str, Any]:
    ends = dict(zip(("x0", "y0", "x1", "y1"), diagonal, strict=True))
    return {
        "shapes": [{"type": "line", "layer": "below", "line": {"color": GRID, "width": 2}} | ends],
        "legend": {"tracegroupgap": 0, "font": {"size": 13}} | _LEGEND_LAYOUTS[legend],
        "margin": {"t": 32 if legend == "above" else 8},
    }


def det_figure(
    curves: Curves | ArrayLike,
    is_target: ArrayLike | None = None,
    *,
    limits: tuple[float, float] = DET_RANGE,
    height: int = 420,
    legend: Legend = "above",
) -> Any:
    """Plot false rejects against false accepts, with each EER marked and given in the legend.

    Parameters
    ----------
    curves : A dictionary whose values are `Result`s (as `evaluate` returns), `Detection`s or
        `(scores, is_target)` pairs; a list of `Curve`s; or one array of scores.
    is_target : With an array of scores, booleans of the same shape.
    limits : The range of both axes, in percent. A lower rate is drawn along the edge, so that a
        system with no errors is still visible.
    height : In pixels.
    """
    low, high = round_values(to_normal_deviate(limits))
    axis_options = {
        "tickvals": round_values(to_normal_deviate(_TICKS)),
        "ticktext": [f"{tick:g}" for tick in _TICKS],
        "range": [low - 0.08, high],
        "tickangle": 0,
    }
    return build_figure(
        _build_traces(curves, is_target, lambda *rates: np.maximum(to_normal_deviate(rates), low)),
        height=height,
        xaxis=build_axis("Impostors let in (%)", **axis_options),
        yaxis=build_axis("True speakers turned away (%)", **axis_options),
        **_build_layout((low, low, high, high), legend),
    )


def roc_figure(
    curves: Curves | ArrayLike,
    is_target: ArrayLike | None = None,
    *,
    height: int = 420,
    legend: Legend = "above",
) -> Any:
    """Plot true accepts against false accepts on linear axes. Parameters are as `det_figure`'s."""
    return build_figure(
        _build_traces(curves, is_target, lambda far, frr: (far, 100 - frr)),
        height=height,
        xaxis=build_axis("Impostors let in (%)", range=[-2, 100]),
        yaxis=build_axis("True speakers let in (%)", range=[0, 102]),
        **_build_layout((0, 100, 100, 0), legend),
    )
