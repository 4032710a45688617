"""Small tables of text."""

from collections.abc import Mapping, Sequence

import streamlit as st

from spkexplore.ui.text import escape_markdown


def format_percent(value: float | None, decimals: int = 1) -> str:
    return "–" if value is None else f"{value:.{decimals}f}%"


def show_rows(rows: Sequence[Mapping[str, str]]) -> None:
    """Rows keyed by their column headings. A missing cell is left empty."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    columns = {
        escape_markdown(key): [escape_markdown(row.get(key, "")) for row in rows]
        for key in headings
    }
    st.table(columns, border="horizontal", hide_index=True)
