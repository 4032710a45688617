"""A sweep's error rates against the SNR, a length or a channel."""

from collections.abc import Sequence
from typing import Any, Literal

from spkexplore.experiment.sweep.comparison import Row
from spkexplore.experiment.sweep.grids import AXES
from spkexplore.experiment.sweep.report import format_measure
from spkexplore.plots.theme import (
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    get_system_line,
)

type ValueKey = Literal["value", "published"]


def _compute_positions(rows: Sequence[Row], axis: str) -> dict[Any, float]:
    """Return the x coordinate of each value of `axis`.

    SNRs fall to the right, with clean first and profiles last. Other axes are evenly spaced.
    """
    values = list(dict.fromkeys(row[axis] for row in rows))
    if axis.endswith("seconds"):
        values.sort(key=lambda seconds: seconds or float("inf"))
    if axis != "snr":
        return {value: 2 * index for index, value in enumerate(values)}
    fixed = sorted((snr for snr in values if not isinstance(snr, str)), reverse=True)
    first, last = (-fixed[0], -fixed[-1]) if fixed else (0, 0)
    step = max((last - first) / 4, 3)
    positions: dict[Any, float] = {"clean": first - step} if "clean" in values else {}
    positions |= {snr: -snr for snr in fixed}
    profiles = [snr for snr in values if snr not in positions]
    return positions | {snr: last + step * count for count, snr in enumerate(profiles, 1)}


def _format_tick(row: Row, axis: str) -> str:
    if axis != "snr":
        return escape_text(row["axis_labels"][axis])
    return row["snr"] if isinstance(row["snr"], str) else f"{row['snr']:g}"


def _build_trace(
    rows: list[Row], key: ValueKey, axis: str, positions: dict[Any, float]
) -> dict[str, Any]:
    rows_by_value = {row[axis]: row for row in rows if row[key] is not None}
    points: list[Row | None] = []
    for value in filter(rows_by_value.__contains__, positions):
        is_profile = isinstance(value, str) and value != "clean"  # No line leads to a profile.
        points += [None] * is_profile + [rows_by_value[value]]
    line = get_system_line(rows[0]["system"])
    trace: dict[str, Any] = {
        "name": escape_text(rows[0]["title"]),
        "x": [row and positions[row[axis]] for row in points],
        "y": [row and round(row[key], 2) for row in points],
        "hovertemplate": "%{y:.2f}%",
    }
    if len(positions) == 1 or axis.endswith("channel"):
        trace |= {"type": "bar", "marker": {"color": apply_opacity(line["color"], 0.7)}}
    else:
        trace |= {"type": "scatter", "mode": "lines+markers", "line": line, "marker": {"size": 9}}
    if key == "value" and any(row["value_high"] is not None for row in rows):
        above, below = (
            [abs(row[end] - row["value"]) if row else 0 for row in points]
            for end in ("value_high", "value_low")
        )
        bars = {"color": apply_opacity(line["color"], 0.6), "width": 0, "thickness": 2}
        trace["error_y"] = bars | {"array": above, "arrayminus": below, "symmetric": False}
    return trace


def format_curves_title(rows: Sequence[Row], key: ValueKey = "value") -> str:
    """Return the title of `plot_sweep_curves`, which names the corpus and the noise."""
    if key == "value":
        return f"Ours, on {rows[0]['corpus']}: {rows[0]['scene']}"
    return f"Published, on {' and '.join(dict.fromkeys(r['source'] for r in rows if r['source']))}"


def plot_sweep_curves(
    rows: Sequence[Row],
    key: ValueKey = "value",
    *,
    axis: str = "snr",
    show_title: bool = True,
    height: int = 420,
) -> Any:
    """Plot a curve for each system in `rows`, which otherwise differ only in `axis`.

    Parameters
    ----------
    key : Our values, with any 95% intervals, or the published ones. Both get the same scale.
    axis : "snr", or one of `AXES`.
    """
    positions, rows_by_system = _compute_positions(rows, axis), dict[str, list[Row]]()
    for row in rows:
        rows_by_system.setdefault(row["system"], []).append(row)
    ticks = {positions[row[axis]]: _format_tick(row, axis) for row in rows}
    y_max = 1.08 * max(r[name] or 1 for r in rows for name in ("value", "value_high", "published"))
    layout: dict[str, Any] = {
        "xaxis": build_axis(
            AXES.get(axis, "SNR (dB)"),
            tickvals=sorted(ticks),
            ticktext=[ticks[position] for position in sorted(ticks)],
            range=[min(ticks) - 1, max(ticks) + 1],
        ),
        "yaxis": build_axis(f"{format_measure(rows[0])} (%)", range=[0, y_max]),
    }
    if show_title:
        title = f"<b>{escape_text(format_curves_title(rows, key))}</b>"
        anchor = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"] = [anchor | {"x": 0, "y": 1, "text": title, "showarrow": False}]
        layout["legend"] = {"y": 1.1}
    traces = [_build_trace(each, key, axis, positions) for each in rows_by_system.values()]
    return build_figure(traces, height=height, showlegend=True, **layout)
