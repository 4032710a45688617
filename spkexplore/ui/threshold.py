"""A draggable threshold. Python computes every position; the browser only looks them up."""

from pathlib import Path

import numpy as np
import streamlit as st

from spkexplore.plots.detection import to_normal_deviate
from spkexplore.plots.theme import IMPOSTOR, TARGET, round_values
from spkexplore.scoring.metrics import Detection
from spkexplore.teaching.decisions import CallCentre, sweep_threshold
from spkexplore.ui import state

_WEB = Path(__file__).parent / "web"
_SOURCE = {kind: (_WEB / f"threshold.{kind}").read_text() for kind in ("html", "css", "js")}
_DET_LIMITS, _DET_TICKS = (0.05, 99.5), (0.1, 1, 5, 20, 50, 80, 99)


def render_threshold_control(detection: Detection, centre: CallCentre, name: str) -> None:
    """Draw histograms, a DET and costs that follow a draggable threshold.

    The threshold starts at the EER. Once moved, it is the control `name`, and keeps its exact
    value when `detection` changes.
    """
    selected = state.read_value(name, state.make_range_parser(-1e9, 1e9), None)
    sweep = sweep_threshold(detection, centre, selected=selected)
    errors, key = sweep.errors, f"dragger-{name}"
    far, frr = (to_normal_deviate(np.clip(rate, *_DET_LIMITS)) for rate in (errors.far, errors.frr))
    data = {
        "selectedIndex": sweep.selected_index,
        "eerIndex": sweep.eer_index,
        "minCostIndex": sweep.min_cost_index,
        "thresholds": errors.thresholds.tolist(),
        "far": round_values(errors.far),
        "frr": round_values(errors.frr),
        "falseRejects": round_values(errors.false_reject_count),
        "falseAccepts": round_values(errors.false_accept_count),
        "cost": round_values(errors.cost),
        "callers": centre.caller_count,
        "customers": centre.customer_count,
        "impostors": centre.impostor_count,
        "edges": sweep.edges.tolist(),
        "targets": round_values(sweep.targets),
        "nontargets": round_values(sweep.nontargets),
        "det": {
            "x": round_values(far),
            "y": round_values(frr),
            "limits": round_values(to_normal_deviate(_DET_LIMITS)),
        },
        "ticks": list(zip(round_values(to_normal_deviate(_DET_TICKS)), _DET_TICKS, strict=True)),
        "colours": {"target": TARGET, "impostor": IMPOSTOR},
    }

    def store_threshold() -> None:
        state.set_values({name: repr(st.session_state[key]["moved"])})  # Full precision.

    component = st.components.v2.component(
        "threshold", html=_SOURCE["html"], css=_SOURCE["css"], js=_SOURCE["js"]
    )
    component(key=key, data=data, on_moved_change=store_threshold)
