"""The state of each browser tab, in the server's memory under a token that only the tab knows.

It outlives Streamlit's session, so a reload or a lost connection keeps the tab's recordings.
web/tab_token.js sends the token with each websocket, and `middleware` reports the connections.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from spkexplore.runtime.memo import CacheEntry
from spkexplore.ui.streamlit_internals import get_session_closer
from spkexplore.units import Seconds
lazy from spkexplore.audio.sound import Audio
lazy from spkexplore.corpus.recordings import Corpus

TOKEN_HEADER = "x-spkexplore-tab"


@dataclass(eq=False)
class TabState:
    """One browser tab's state.

    Attributes
    ----------
    values : The value of each control that has been set, serialized as in the URL.
    page, lesson_page : The title of the current page, and of the page of a teacher's link.
    controls : The label of each control that the current page has requested, by name.
    corpora, noises : The uploads, by the key that stands in the URL.
    objects : Recordings and anything else that a page stores by name.
    jobs, endpoints : The current page's background jobs and HTTP endpoints, by name.
    pinned_results : The cache entries that the last full run and fragment run requested.
    run_cancel_event : Cancels the current run of the page.
    confirmed_work : The digests of the long computations that the user has confirmed.
    has_lost_data : The browser reports data that the server no longer has.
    session_closers : One for each Streamlit session that has used this state, the latest last.
    expiry_time : When the state is dropped, on the `time.monotonic` clock.
    """

    values: dict[str, str] = field(default_factory=dict)
    page: str | None = None
    lesson_page: str | None = None
    controls: dict[str, str] = field(default_factory=dict)
    corpora: dict[str, Corpus] = field(default_factory=dict)
    noises: dict[str, Audio] = field(default_factory=dict)
    objects: dict[str, Any] = field(default_factory=dict)
    jobs: dict[str, Any] = field(default_factory=dict)
    endpoints: dict[str, Any] = field(default_factory=dict)
    pinned_results: dict[str, set[CacheEntry]] = field(default_factory=dict)
    run_cancel_event: threading.Event = field(default_factory=threading.Event)
    confirmed_work: set[str] = field(default_factory=set)
    has_lost_data: bool = False
    session_closers: list[Callable[[], None]] = field(default_factory=list)
    connection_count: int = 0
    expiry_time: float = math.inf

    def cancel_work(self) -> None:
        self.run_cancel_event.set()
        for job in list(self.jobs.values()):
            job.cancel()

    def close_sessions(self, *, keep_count: int = 0) -> None:
        while len(self.session_closers) > keep_count:
            self.session_closers.pop(0)()


class TabStore:
    """Every tab's state by its token. Only the server's event loop modifies it."""

    def __init__(self) -> None:
        self.tabs: dict[str, TabState] = {}

    def connect_tab(self, token: str, *, had_data: bool = False) -> None:
        """Count a websocket of the tab. `had_data` is whether the tab last saw data of its own."""
        if token not in self.tabs:
            self.tabs[token] = TabState(has_lost_data=had_data)
        self.tabs[token].connection_count += 1
        self.tabs[token].expiry_time = math.inf

    def disconnect_tab(self, token: str, timeout: Seconds) -> None:
        """Without another websocket, the tab's work stops, and it expires after `timeout`."""
        tab = self.tabs[token]
        tab.connection_count -= 1
        if not tab.connection_count:
            tab.expiry_time = time.monotonic() + timeout
            tab.cancel_work()

    def remove_expired_tabs(self) -> int:
        """Drop the expired tabs, and close the replaced sessions. Returns the expired count."""
        now = time.monotonic()
        expired_tokens = [token for token, tab in self.tabs.items() if tab.expiry_time <= now]
        for tab in map(self.tabs.pop, expired_tokens):
            tab.close_sessions()
            vars(tab).update(vars(TabState()))  # Another reference to it must keep no data alive.
        for tab in self.tabs.values():
            tab.close_sessions(keep_count=1)
        return len(expired_tokens)


TAB_STORE = TabStore()


def get_tab_state() -> TabState:
    """The state of the tab whose page is running."""
    if "tab" not in st.session_state:
        tab = TAB_STORE.tabs.get(st.context.headers.get(TOKEN_HEADER, ""))
        if tab:
            tab.session_closers.append(get_session_closer())
            tab.values, tab.page, tab.lesson_page = {}, None, None  # A new session follows its URL.
        st.session_state["tab"] = tab or TabState()
    return st.session_state["tab"]
