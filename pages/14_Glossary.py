"""The searchable glossary."""

from html import escape

import streamlit as st

from spkexplore.teaching.glossary import group_by_topic, search_terms
from spkexplore.ui import state
from spkexplore.ui.frame import page
from spkexplore.ui.navigation import render_link
from spkexplore.ui.text import escape_markdown

COLUMNS = "columns: 22rem; column-gap: 3rem; margin: 0; padding: 0"
ENTRY = (
    '<div style="break-inside: avoid; padding-bottom: 0.9rem">'
    '<dt style="font-weight: 650">{}</dt><dd style="margin: 0">{}</dd></div>'
)


def main() -> None:
    query = state.render_control(
        st.text_input,
        "term",
        "Find a word",
        str,
        "",
        help="Searches the names and their meanings.",
        placeholder="such as EER, cohort or noise",
        icon=":material/search:",
        width=420,
    )
    terms = search_terms(query)
    if not terms:
        st.info(f"Nothing mentions “{escape_markdown(query)}”. Try a shorter word.")
    for topic, group in group_by_topic(terms).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.header(topic, width="content", anchor=False)
            render_link(group[0].page, "See it")
        entries = "".join(ENTRY.format(escape(term.name), escape(term.meaning)) for term in group)
        st.html(f'<dl style="{COLUMNS}">{entries}</dl>')


with page("Glossary", figures=False):
    main()
