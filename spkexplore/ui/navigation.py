"""The pages in course order, and the navigation bar.

Streamlit finds the pages in `pages/` by itself, so a direct link to any of them works. The bar is
drawn by each page; `st.navigation` would need `app.py` to have run first.
"""

from typing import Any, NamedTuple

import streamlit as st

from spkexplore.ui.state import serialize_value


class Page(NamedTuple):
    file: str
    title: str
    icon: str
    group: str | None = None


def _create_page(stem: str, icon: str, group: str | None = None, suffix: str = "") -> Page:
    return Page(
        f"pages/{stem}.py", stem[3:].replace("_", " ") + suffix, f":material/{icon}:", group
    )


PAGES = (
    Page("app.py", "Home", ":material/graphic_eq:"),
    _create_page("01_Explorer", "explore"),
    _create_page("02_Demo", "play_circle"),
    _create_page("03_From_sound_to_features", "equalizer", "Lessons"),
    _create_page("04_Speaker_models", "bubble_chart", "Lessons"),
    _create_page("05_Scores_and_decisions", "balance", "Lessons"),
    _create_page("06_Why_was_this_one_wrong", "troubleshoot", "Lessons", "?"),
    _create_page("08_Changing_SNR", "ssid_chart", "Lessons"),
    _create_page("09_Identification", "groups", "Lessons"),
    _create_page("16_From_supervectors_to_networks", "scatter_plot", "Lessons"),
    _create_page("10_Results", "table_chart", "Results"),
    _create_page("11_Beating_the_thesis", "trophy", "Results"),
    _create_page("07_Your_voice", "mic", "Your own"),
    _create_page("12_Your_corpus", "folder_open", "Your own"),
    _create_page("13_Other_systems", "compare_arrows", "Your own"),
    _create_page("15_Your_requirement", "fact_check", "Your own"),
    _create_page("14_Glossary", "dictionary"),
)


def find_page(title: str) -> Page:
    """A page by its title, with or without a closing question mark."""
    return {page.title.rstrip("?"): page for page in PAGES}[title.rstrip("?")]


def render_link(title: str, label: str | None = None, values: dict[str, Any] | None = None) -> None:
    """Draw a link to the page `title` that also sets the controls in `values`."""
    page = find_page(title)
    query = {name: serialize_value(value) for name, value in (values or {}).items()}
    st.page_link(page.file, label=label or page.title, icon=page.icon, query_params=query)


def render_navigation_bar(current: Page) -> Any:
    """Draw the bar, and return it so that the caller can add elements."""
    bar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="bar")
    with bar:
        for entry in dict.fromkeys(page.group or page for page in PAGES):
            if isinstance(entry, Page):
                render_link(entry.title, "**spkexplore**" if entry is PAGES[0] else None)
                continue
            label = f"**{entry}**" if entry == current.group else entry
            with st.popover(label, type="tertiary", key=f"menu-{entry}-{current.title}"):
                for page in PAGES:
                    if page.group == entry:
                        render_link(page.title)
    return bar


def render_next_link(current: Page) -> None:
    """Draw a link to the page after `current`."""
    following = PAGES[PAGES.index(current) + 1 :]
    if following:
        with st.container(horizontal=True, horizontal_alignment="right"):
            render_link(following[0].title, f"Next: {following[0].title}")
