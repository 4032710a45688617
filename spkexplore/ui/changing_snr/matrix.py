"""An editor for the composite HMM's entry and transition probabilities, kept in the address."""

from dataclasses import dataclass

import numpy as np
import streamlit as st
lazy import pandas as pd

from spkexplore.audio.profiles import SNR_LEVELS
from spkexplore.models.hmm.chain import (
    SLIDES_CHAIN,
    SnrChain,
    estimate_chain_from_tracks,
    sticky_chain,
)
from spkexplore.ui import state
from spkexplore.ui.tab import get_tab_state
from spkexplore.units import Array

NAME = "transitions"
_COLUMNS = [f"{level:+g}" for level in SNR_LEVELS]


@dataclass
class _EditorState:
    """`generation` keys the widget. It changes, which discards the widget's edits and keyboard
    focus, only when `rows` are replaced from outside the widget."""

    rows: Array
    generation: int = 0


def _to_matrix(chain: SnrChain) -> Array:
    return np.array([chain.entry, *chain.transitions]).round(3)


def serialize_chain(chain: SnrChain) -> dict[str, object]:
    """Return the `state.set_values` argument that selects `chain`."""
    return {NAME: _to_matrix(chain).ravel().tolist()}


def is_published(chain: SnrChain) -> bool:
    return np.array_equal(_to_matrix(chain), _to_matrix(SLIDES_CHAIN))


def _parse_matrix(text: str) -> Array:
    rows = np.array(text.split(","), float).reshape(len(SNR_LEVELS) + 1, len(SNR_LEVELS))
    if not ((rows >= 0) & (rows <= 1)).all():
        raise ValueError(text)
    return rows


def edit_chain(true_snr: Array | None) -> SnrChain:
    """Draw the matrix editor and its presets. Raises `InputError` if a row is all zeros."""
    rows = state.read_value(NAME, _parse_matrix, _to_matrix(SLIDES_CHAIN))
    tab = get_tab_state()
    tab.controls[NAME] = "Transition matrix"
    editor = tab.objects.setdefault("transition-editor", _EditorState(rows))
    if not np.array_equal(rows, editor.rows):
        editor.rows, editor.generation = rows, editor.generation + 1
    key = f"matrix-{editor.generation}"

    def store_edits() -> None:
        changed = rows.copy()
        for row, cells in st.session_state[key]["edited_rows"].items():
            for column, value in cells.items():
                changed[int(row), _COLUMNS.index(column)] = round(value or 0.0, 3)
        editor.rows = changed
        state.set_values({NAME: changed.ravel().tolist()})

    if state.is_visible(NAME):
        presets = {
            "The slides'": SLIDES_CHAIN,
            "Never change": sticky_chain(1.0),
            "No memory": sticky_chain(1 / len(SNR_LEVELS)),
            "Counted from the true SNR": estimate_chain_from_tracks(
                [] if true_snr is None else [true_snr]
            ),
        }
        with st.container(horizontal=True, gap="xsmall"):
            for label, chain in presets.items():
                st.button(label, on_click=state.set_values, args=(serialize_chain(chain),))
        cell = st.column_config.NumberColumn(
            min_value=0, max_value=1, step=0.001, format="%.3f", width=54
        )
        st.data_editor(
            pd.DataFrame(rows, ["Entry", *(f"From {name}" for name in _COLUMNS)], _COLUMNS),
            column_config={"_index": st.column_config.Column("dB", disabled=True)}
            | dict.fromkeys(_COLUMNS, cell),
            key=key,
            on_change=store_edits,
        )
    return SnrChain.from_arrays(SNR_LEVELS, rows[0], rows[1:])
