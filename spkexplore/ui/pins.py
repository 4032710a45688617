"""Pinned results, which stay on the DET for comparison with later ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from spkexplore.experiment.result import Result
from spkexplore.plots.detection import Curve, build_curves
from spkexplore.systems.settings import DEFAULT_SETTINGS, convert_to_json
from spkexplore.ui.tab import get_tab_state


@dataclass(frozen=True)
class Pin:
    """Holds scores only, so that it keeps no recording in memory."""

    label: str
    curves: list[Curve]

    @property
    def eers(self) -> dict[str, float]:
        return {curve.system: curve.detection.eer for curve in self.curves}


def get_pin() -> Pin | None:
    return get_tab_state().objects.get("pin")


def describe_condition(result: Result) -> str:
    """The corpus, the condition, the kind of estimate, and any settings that were changed."""
    defaults = convert_to_json(DEFAULT_SETTINGS)
    changed = [
        f"{name.replace('_', ' ')} {value}"
        for name, value in convert_to_json(result.settings).items()
        if value != defaults[name]
    ]
    condition = result.condition
    parts = [result.corpus.label, condition.label, f"{condition.estimate} estimate", *changed]
    return " · ".join(parts)


def render_pin_button(results: Mapping[str, Result]) -> None:
    objects = get_tab_state().objects

    def toggle_pin() -> None:
        if objects.pop("pin", None) is None:
            curves = build_curves(results, suffix=", pinned", reference=True)
            objects["pin"] = Pin(describe_condition(next(iter(results.values()))), curves)

    st.button(
        "Unpin" if get_pin() else "Pin",
        key="pin",
        icon=":material/keep_off:" if get_pin() else ":material/keep:",
        on_click=toggle_pin,
        help="Keep these curves on the DET, then change something and compare.",
    )
