"""Several systems' score distributions, one row each.

Each row has its own score scale. All share one pair of axes, from 0 to 1 across and one unit per
row, which plotly.js redraws several times faster than subplots.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spkexplore.plots.scores import Span, compute_bin_percentages, compute_score_range
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    TARGET,
    apply_opacity,
    build_figure,
    escape_text,
    get_system_colour,
    pack_array,
    round_values,
)
from spkexplore.scoring.metrics import Detection
from spkexplore.units import Array

_BIN_COUNT = 44
# Fractions of a row's height: tick labels, the histograms' baseline and peak, and the label.
_TICK_Y, _BASELINE_Y, _PEAK_HEIGHT, _LABEL_Y = 0.13, 0.26, 0.49, 0.87
_ROW_PIXELS = 56
# A longer label would meet the error rates on a phone, so they move down a line.
_MAX_INLINE_LABEL_LENGTH, _MAX_LABEL_LENGTH = 17, 40


@dataclass(frozen=True)
class Ridge:
    """One row. `system` selects the label's colour, and `trial` is a score to mark."""

    system: str
    label: str
    detection: Detection
    threshold: float
    trial: float | None = None


def _compute_stable_range(ridge: Ridge) -> Span:
    """A range set by the non-targets, so that normalised scores keep it as the noise changes."""
    mean, std = float(ridge.detection.nontargets.mean()), float(ridge.detection.nontargets.std())
    low, high = compute_score_range(ridge.detection, include=ridge.trial)
    return min(low, mean - 3.5 * std), max(high, mean + 8 * std)


def _compute_ticks(span: Span) -> Array:
    min_step = (span[1] - span[0]) / 8
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(min_step))
    step = steps[steps >= min_step][0]
    return np.arange(np.ceil(span[0] / step + 0.3), span[1] / step - 0.3) * step + 0.0


def _join_segments(segments: list[Any]) -> Array:
    """Join separate lines into one trace's coordinates, with NaN between them."""
    return pack_array(np.pad(np.array(segments), ((0, 0), (0, 1)), constant_values=np.nan).ravel())


def _build_lines(outlines: list[tuple[Any, Any]], **attributes: Any) -> dict[str, Any]:
    x, y = (_join_segments(list(values)) for values in zip(*outlines, strict=True))
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "hoverinfo": "skip"} | attributes


def _build_areas(outlines: list[tuple[Any, Any]], colour: str, name: str = "") -> dict[str, Any]:
    """Translucent outlined areas with a legend entry, or with no `name` solid ones."""
    return _build_lines(
        outlines,
        fill="toself",
        fillcolor=apply_opacity(colour, 0.25 if name else 0.9),
        line={"color": colour, "width": 1.2 if name else 0, "simplify": False},
        name=name,
        showlegend=bool(name),
    )


def _build_labels(
    items: Sequence[tuple[float, float, str]], position: str, **font: Any
) -> dict[str, Any]:
    x, y, text = zip(*items, strict=True)
    trace = {"type": "scatter", "mode": "text", "x": round_values(x), "y": round_values(y)}
    style = {"textposition": position, "textfont": font, "cliponaxis": False}
    return trace | style | {"text": text, "showlegend": False, "hoverinfo": "skip"}


def _build_trial_markers(trials: Sequence[tuple[float, float, str]]) -> dict[str, Any]:
    x, y, hover_texts = zip(*trials, strict=True)
    outline = {"color": "white", "width": 1.5}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "this trial",
        "x": round_values(x),
        "y": round_values(y),
        "hovertext": hover_texts,
        "hoverinfo": "text",
        "marker": {"symbol": "diamond", "size": 12, "color": "#1c2430", "line": outline},
    }


def ridge_figure(ridges: Sequence[Ridge], *, height: int | None = None) -> Any:
    """Plot each row's non-target and target scores. The errors at its threshold are filled solid
    and given in percent."""
    x = np.repeat(np.linspace(0, 1, _BIN_COUNT + 1), 2)
    nontargets, targets, false_accepts, false_rejects = [], [], [], []
    thresholds, ticks, labels, rates, trials = [], [], [], [], []
    for row, ridge in enumerate(ridges):
        detection, baseline = ridge.detection, _BASELINE_Y - row
        span = _compute_stable_range(ridge)
        edges = np.linspace(*span, _BIN_COUNT + 1)
        heights = np.array(
            [compute_bin_percentages(s, edges) for s in (detection.nontargets, detection.targets)]
        )
        outlines = np.pad(heights.repeat(2, 1), ((0, 0), (1, 1))) / heights.max()
        nontarget_y, target_y = baseline + _PEAK_HEIGHT * outlines
        threshold_x = np.interp(ridge.threshold, span, (0, 1))
        nontargets.append((x, nontarget_y))
        targets.append((x, target_y))
        false_accepts.append((np.maximum(x, threshold_x), nontarget_y))
        false_rejects.append((np.minimum(x, threshold_x), target_y))
        thresholds.append(((threshold_x, threshold_x), (baseline, baseline + _PEAK_HEIGHT)))
        ticks += [
            (np.interp(tick, span, (0, 1)), _TICK_Y - row, f"{tick:g}")
            for tick in _compute_ticks(span)
        ]
        label = ridge.label
        if len(label) > _MAX_LABEL_LENGTH:
            label = f"{label[:15]}…{label[16 - _MAX_LABEL_LENGTH :]}"
        labels.append((0, _LABEL_Y - row, f"<b>{escape_text(label)}</b>"))
        far, frr = detection.rates_at(ridge.threshold)
        rates_y = _LABEL_Y - row - 0.25 * (len(label) > _MAX_INLINE_LABEL_LENGTH)
        rates.append((1, rates_y, f"{far:.1f}% let in, {frr:.1f}% turned away"))
        if ridge.trial is not None:
            hover_text = f"{ridge.trial:.2f} against {ridge.threshold:.2f}"
            trials.append((np.interp(ridge.trial, span, (0, 1)), baseline + 0.22, hover_text))
    colours = [get_system_colour(ridge.system) for ridge in ridges]
    traces = [
        _build_areas(nontargets, IMPOSTOR, "impostors"),
        _build_areas(targets, TARGET, "true speakers"),
        _build_areas(false_accepts, IMPOSTOR),
        _build_areas(false_rejects, TARGET),
        _build_lines(thresholds, name="threshold", line={"color": NEUTRAL, "width": 2}),
        _build_labels(ticks, "middle center", size=11, color=NEUTRAL),
        _build_labels(labels, "middle right", size=13, color=colours),
        _build_labels(rates, "middle left", size=12.5),
        *([_build_trial_markers(trials)] if trials else []),
    ]
    hidden = {"visible": False, "fixedrange": True}
    return build_figure(
        traces,
        height=height or 26 + _ROW_PIXELS * max(len(ridges), 4),
        xaxis=hidden | {"range": [-0.005, 1.005]},
        yaxis=hidden | {"range": [1 - len(ridges), 1]},
        margin={"l": 0, "r": 0, "t": 26, "b": 0},
        legend={"font": {"size": 12}, "itemclick": False, "itemdoubleclick": False},
    )
