"""Spectrograms and waveforms. Levels are on one fixed scale, so that figures can be compared."""

from typing import Any

import numpy as np

from spkexplore.audio.level import REFERENCE_LEVEL
from spkexplore.audio.sound import Audio
from spkexplore.features.spectra import compute_power_spectra
from spkexplore.plots.theme import NEUTRAL, apply_opacity, build_axis, build_figure, round_values
from spkexplore.runtime.memo import memoize
from spkexplore.units import Array

LEVEL_RANGE = (REFERENCE_LEVEL - 42, REFERENCE_LEVEL + 20)
LEVEL_COLOURS = ("#07071c", "#3b0f70", "#8c2981", "#de4968", "#fe9f6d", "#fcfdbf")


def _pool_rows(values: Array, max_count: int) -> Array:
    """Average adjacent rows of `values`, so that at most `max_count` remain."""
    starts = np.linspace(0, len(values), min(max_count, len(values)) + 1).astype(int)
    return np.add.reduceat(values, starts[:-1]) / np.diff(starts).astype(np.float32)[:, None]


@memoize
def compute_spectrogram(audio: Audio, *, columns: int = 300, rows: int = 128) -> Array:
    """At most (`rows`, `columns`) uint8 levels, frequency by time, spanning `LEVEL_RANGE`."""
    powers = _pool_rows(
        _pool_rows(compute_power_spectra(audio.samples, audio.rate), columns).T, rows
    )
    low, high = LEVEL_RANGE
    levels = (10 * np.log10(powers + 1e-20) - low) / (high - low)
    return np.ascontiguousarray(255 * np.clip(levels, 0, 1), np.uint8)


def spectrogram_figure(audio: Audio, *, height: int = 220) -> Any:
    """Plot the spectrogram, with time in seconds and frequency in kHz."""
    levels = compute_spectrogram(audio)
    dy, dx = audio.rate / 2000 / levels.shape[0], audio.seconds / levels.shape[1]
    stops = np.linspace(0, 1, len(LEVEL_COLOURS)).tolist()
    heatmap = {"type": "heatmap", "z": levels, "zmin": 0, "zmax": 255, "zsmooth": "fast"}
    position = {"x0": dx / 2, "dx": dx, "y0": dy / 2, "dy": dy}
    style = {
        "colorscale": [list(stop) for stop in zip(stops, LEVEL_COLOURS, strict=True)],
        "showscale": False,
        "hovertemplate": "%{x:.2f} s, %{y:.1f} kHz<extra></extra>",
    }
    return build_figure(
        [heatmap | position | style],
        height=height,
        xaxis=build_axis("Time (s)", range=[0, audio.seconds], showgrid=False),
        yaxis=build_axis("kHz", range=[0, audio.rate / 2000], showgrid=False),
        margin={"t": 8},
    )


def waveform_figure(audio: Audio, *, height: int = 160) -> Any:
    """Plot the waveform's envelope."""
    samples = audio.samples
    starts = np.linspace(0, len(samples), min(600, len(samples)), endpoint=False).astype(int)
    upper, lower = np.maximum.reduceat(samples, starts), np.minimum.reduceat(samples, starts)
    peak = float(np.abs(samples).max()) or 1.0
    outline = {
        "type": "scatter",
        "mode": "lines",
        "x": round_values(np.append(starts, starts[::-1]) / audio.rate, 4),
        "y": round_values(np.append(upper, lower[::-1]), 4),
        "fill": "toself",
        "fillcolor": apply_opacity(NEUTRAL, 0.7),
        "line": {"color": NEUTRAL, "width": 1},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return build_figure(
        [outline],
        height=height,
        xaxis=build_axis("Time (s)", range=[0, audio.seconds], showgrid=False),
        yaxis=build_axis(range=[-1.05 * peak, 1.05 * peak], showticklabels=False, showgrid=False),
        margin={"t": 8},
    )
