"""The parts of a verdict that Your voice and the Explorer share."""

import streamlit as st

from spkexplore.experiment.decision import Decision
from spkexplore.systems.registry import get_system
from spkexplore.ui.text import escape_markdown


def render_outcome(text: str, is_accepted: bool | None) -> None:
    """Draw Markdown `text` in green, red or, if `is_accepted` is None, amber."""
    render, icon = {
        True: (st.success, "check_circle"),
        False: (st.error, "cancel"),
        None: (st.warning, "help"),
    }[is_accepted]
    render(text, icon=f":material/{icon}:")


def format_evidence(decision: Decision) -> str:
    """Markdown that names the system and what it had to decide from."""
    return escape_markdown(
        f"Decided by {get_system(decision.system).title}, from {decision.seconds:.1f} s of speech "
        f"at {decision.rate // 1_000} kHz with an estimated SNR of {decision.snr:.0f} dB."
    )
