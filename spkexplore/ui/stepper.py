"""Play, step and reset for a figure that has frames. It runs in the browser."""

from typing import Any

from spkexplore.plots.theme import serialize_figure
from spkexplore.ui.browser import mount_component


def render_stepper(figure: Any, key: str, *, alt: str, at_end: bool = False) -> None:
    """Draw an animation built with `controls=False`, at its first frame or `at_end`.

    The current step persists when `figure` changes.
    """
    data = {"figure": serialize_figure(figure), "name": key, "alt": alt, "atEnd": at_end}
    mount_component("stepper", data, key=f"stepper-{key}")
