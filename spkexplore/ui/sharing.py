"""The Share menu: a link to the current view, optionally limited to some controls."""

from urllib.parse import urlencode

import streamlit as st

from spkexplore.ui import state
from spkexplore.ui.tab import get_tab_state


@st.fragment
def render_share_button() -> None:
    """Draw the menu. The link is built when it opens, so it is never stale."""
    menu = st.popover(
        "Share", icon=":material/link:", type="tertiary", key="share", on_change="rerun"
    )
    if menu.open:
        with menu:
            _render_link_options()


def _render_link_options() -> None:
    tab = get_tab_state()
    query, labels = state.get_query_params(), dict(tab.controls)
    if "show" in query:
        st.caption("This is a teacher's link, which shows only some of the controls.")
        if st.button("Show every control"):
            state.reset_values(["show"])
            st.rerun()
    elif labels:
        shown_names = st.multiselect(
            "For a class, show only these controls",
            list(labels),
            format_func=lambda name: labels[name],
            placeholder="All of them",
            select_all=False,
            key=f"share-{tab.page}",
            help="The rest keep the values that they have now, out of sight.",
        )
        query |= {"show": ",".join(shown_names)} if shown_names else {}
    link = f"{st.context.url or ''}?{urlencode(query, safe=',')}".removesuffix("?")
    st.code(link, language=None, wrap_lines=True, width=420)
    st.caption("The link holds the settings. Anything uploaded or recorded stays in this tab.")
