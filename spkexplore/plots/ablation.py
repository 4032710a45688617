"""Figures for `robust`: its ablation, its blind noise estimate and its calibration."""

from collections.abc import Mapping, Sequence
from typing import Any

from spkexplore.experiment.result import Result
from spkexplore.plots.theme import (
    NEUTRAL,
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    get_system_colour,
    get_system_line,
    round_values,
)
from spkexplore.teaching.ablation import NoiseComparison, compute_reliability
from spkexplore.units import Array


def plot_ablation(steps: Sequence[Result]) -> Any:
    """Plot each step's EER with its interval."""
    rates, colour = [step.detection.eer for step in steps], get_system_colour("robust")
    lows, highs = zip(*(step.detection.eer_interval for step in steps), strict=True)
    labels = {  # Above the bars, since beside them they would leave a phone no room.
        "type": "scatter",
        "mode": "text",
        "x": [0] * len(steps),
        "y": [row - 0.42 for row in range(len(steps))],
        "text": [f"{step.system.title}: <b>{step.eer:.1f}%</b>" for step in steps],
        "textposition": "middle right",
        "hoverinfo": "skip",
    }
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": round_values(rates, 2),
        "y": list(range(len(steps))),
        "width": 0.42,
        "marker": {"color": [NEUTRAL, *[apply_opacity(colour, 0.55)] * (len(steps) - 2), colour]},
        "error_x": {
            "array": round_values([high - rate for high, rate in zip(highs, rates, strict=True)]),
            "arrayminus": round_values([rate - low for low, rate in zip(lows, rates, strict=True)]),
            "color": NEUTRAL,
            "thickness": 1,
        },
        "hoverinfo": "x",
    }
    return build_figure(
        [bars, labels],
        height=60 + 48 * len(steps),
        showlegend=False,
        margin={"l": 12, "t": 8},
        xaxis=build_axis("EER (%), with 95% interval", range=[0, 1.05 * max(highs) + 0.1]),
        yaxis=build_axis(range=[len(steps) - 0.6, -0.7], visible=False),
    )


def _build_comparison_figure(x: Array, true: Array, estimated: Array, **layout: Any) -> Any:
    lines = (
        ("True", true, {"color": NEUTRAL, "width": 2}),
        ("Estimated", estimated, get_system_line("robust")),
    )
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": round_values(x),
            "y": round_values(y, 1),
            "line": line,
        }
        for name, y, line in lines
    ]
    return build_figure(traces, height=300, showlegend=True, **layout)


def plot_snr_estimate(comparison: NoiseComparison) -> Any:
    """The SNR over time."""
    return _build_comparison_figure(
        *comparison.compute_snr_tracks(),
        xaxis=build_axis("Time (s)"),
        yaxis=build_axis("SNR (dB)", range=[-26, 42]),
    )


def plot_noise_spectrum(comparison: NoiseComparison) -> Any:
    """The noise's mean spectrum."""
    return _build_comparison_figure(
        *comparison.compute_spectra(),
        xaxis=build_axis("Frequency (Hz)"),
        yaxis=build_axis("Noise (dB)", range=[-90, 10]),
    )


def plot_reliability(results: Mapping[str, Result], *, height: int = 320) -> Any:
    """Plot the empirical LLR against the score; calibrated scores lie on the diagonal."""
    limits = [-6, 6]
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": limits,
            "y": limits,
            "name": "Honest",
            "line": {"color": NEUTRAL, "dash": "dot"},
        }
    ]
    for name, result in results.items():
        bin_centres, empirical_llrs = compute_reliability(result.detection)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": escape_text(result.system.title),
                "x": round_values(bin_centres),
                "y": round_values(empirical_llrs),
                "line": get_system_line(name),
            }
        )
    return build_figure(
        traces,
        height=height,
        showlegend=True,
        xaxis=build_axis("The score, read as a log-likelihood ratio", range=limits),
        yaxis=build_axis("What the trials bear out", range=[-7, 7]),
    )
