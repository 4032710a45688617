"""Plotly figures that, unlike `st.plotly_chart`, are redrawn in place and can be saved as SVG or
PNG."""

from typing import Any

from spkexplore.plots.theme import serialize_figure
from spkexplore.ui.browser import mount_component


def chart(figure: Any, key: str, *, alt: str) -> None:
    """Draw `figure`. `key` is unique on the page; `alt` describes it to a screen reader."""
    data = {"figure": serialize_figure(figure), "name": key, "alt": alt}
    mount_component("chart", data, key=f"chart-{key}", height=int(figure.layout.height or 360))
