"""Headline error rates in large type."""

from collections.abc import Mapping
from html import escape

import streamlit as st

from spkexplore.experiment.result import Result
from spkexplore.plots.theme import get_system_colour


def render_eer_tiles(
    results: Mapping[str, Result], pinned_eers: Mapping[str, float] | None = None
) -> None:
    """Draw each system's EER, with its 95% interval or its value in `pinned_eers`."""
    tiles = []
    for name, result in results.items():
        note = "95%: {:.1f} to {:.1f}".format(*result.detection.eer_interval)
        if pinned_eers and name in pinned_eers:
            note = f"{pinned_eers[name]:.1f}% when pinned"
        tiles.append(
            f'<div class="tile" style="border-color:{get_system_colour(name)}" '
            f'title="{escape(result.system.summary)}">{escape(result.system.title)}<br>'
            f"<b>{result.eer:.1f}%</b> <abbr title='Equal error rate'>EER</abbr>"
            f"<small>{note}</small></div>"
        )
    st.html(f'<div class="tiles" role="status">{"".join(tiles)}</div>')


def render_dot_grid(percent: float, colour: str) -> None:
    """Draw 100 dots, of which `percent` have `colour`."""
    error_count = round(percent)
    dots = f'<i style="background:{colour}"></i>' * error_count + "<i></i>" * (100 - error_count)
    st.html(f'<div class="crowd" role="img" aria-label="{error_count} in 100">{dots}</div>')
