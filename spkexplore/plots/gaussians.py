"""A speaker's Gaussians before and after compensation, over the frames of a test."""

from typing import Any

import numpy as np

from spkexplore.models.gmm import Gmm, accumulate_statistics
from spkexplore.plots.theme import (
    NEUTRAL,
    apply_opacity,
    build_axis,
    build_figure,
    get_system_colour,
    pack_array,
    round_values,
)
from spkexplore.units import Array, Frames

_MIXTURE_COUNT, _MAX_FRAMES = 8, 300
_ANGLES = np.append(np.linspace(0, 2 * np.pi, 33), np.nan)  # NaN lifts the pen.


def _subsample_frames(frames: Frames, max_count: int) -> Frames:
    return frames[:: -(-len(frames) // max_count)]


def select_top_mixtures(model: Gmm, frames: Frames, count: int = _MIXTURE_COUNT) -> Array:
    """The mixtures that account for the most of `frames`."""
    return np.argsort(-accumulate_statistics(model, _subsample_frames(frames, 3_000)).zeroth_order)[
        :count
    ]


def _build_ellipses(
    model: Gmm, frames: Frames, name: str, system: str, width: float
) -> dict[str, Any]:
    mixtures = select_top_mixtures(model, frames)
    centres, radii = model.means[mixtures, :2], np.sqrt(model.variances[mixtures, :2])
    x = pack_array(centres[:, :1] + radii[:, :1] * np.cos(_ANGLES)).ravel()
    y = pack_array(centres[:, 1:] + radii[:, 1:] * np.sin(_ANGLES)).ravel()
    colour = get_system_colour(system)
    style = {"line": {"color": colour, "width": width}, "fillcolor": apply_opacity(colour, 0.04)}
    trace = {"type": "scatter", "mode": "lines", "fill": "toself", "hoverinfo": "skip"}
    return trace | style | {"x": x, "y": y, "name": name}


def gaussians_figure(
    test: Frames,
    clean: tuple[Gmm, Frames],
    compensated: tuple[Gmm, Frames],
    *,
    height: int = 250,
) -> Any:
    """The first two cepstral coefficients. Each model comes with the enrolment frames that made
    it, and is shown by the eight Gaussians that they use most, out to one standard deviation. The
    axes depend only on the clean enrolment, so they hold still as the noise changes."""
    test_frames = _subsample_frames(test, _MAX_FRAMES)
    low, high = np.quantile(clean[1][:, :2], (0.06, 0.94), axis=0)
    ranges = round_values(np.column_stack([low, high]) + np.outer(high - low, (-0.2, 0.2)))
    axis_style = {"showticklabels": False, "showgrid": False, "showline": True}
    return build_figure(
        [
            {
                "type": "scatter",
                "mode": "markers",
                "name": "test frames",
                "x": pack_array(test_frames[:, 0]),
                "y": pack_array(test_frames[:, 1]),
                "marker": {"color": apply_opacity(NEUTRAL, 0.8), "size": 5},
                "hoverinfo": "skip",
            },
            _build_ellipses(*clean, "clean model", "t-norm", 1),
            _build_ellipses(*compensated, "after PMC", "ct-norm", 2),
        ],
        height=height,
        xaxis=build_axis("Cepstral coefficient 1", range=ranges[0], **axis_style),
        yaxis=build_axis("Coefficient 2", range=ranges[1], **axis_style),
        margin={"l": 24, "r": 0, "t": 26, "b": 24},
        legend={"font": {"size": 13}},
    )
