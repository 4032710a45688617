"""Buttons that download public speech, noise and the speaker-embedding network.

A download belongs to the server, not to a tab: it continues after its page is closed, and all
sessions share it and its progress.
"""

import threading
from dataclasses import dataclass

import streamlit as st

from spkexplore.corpus.downloads import DOWNLOADS, fetch_download, get_download_path
from spkexplore.errors import InputError
from spkexplore.ui import state
from spkexplore.ui.navigation import render_link
from spkexplore.ui.text import escape_markdown
lazy from spkexplore.systems.embedding.network import DEFAULT_MODEL, has_model

MAX_MEGABYTES = 1_000  # A larger download needs `spkexplore fetch` on the server.


@dataclass
class _Transfer:
    phase: str = "Connecting"
    progress: float = 0.0
    is_running: bool = True
    error_message: str | None = None

    def update_progress(self, phase: str, done: int, total: int) -> None:
        self.phase, self.progress = phase, done / total if total else 0.0

    def run(self, name: str) -> None:
        try:
            fetch_download(name, progress=self.update_progress)
        except InputError as error:
            self.error_message = str(error)
        finally:
            self.is_running = False


_TRANSFERS: dict[str, _Transfer] = {}
_TRANSFERS_LOCK = threading.Lock()


def _start_transfer(name: str) -> None:
    with _TRANSFERS_LOCK:
        if name not in _TRANSFERS or not _TRANSFERS[name].is_running:
            _TRANSFERS[name] = _Transfer()
            threading.Thread(None, _TRANSFERS[name].run, "download", (name,), daemon=True).start()


@st.fragment(run_every=0.5)
def _render_progress(name: str) -> None:
    transfer = _TRANSFERS[name]
    if not transfer.is_running:
        st.rerun()
    st.progress(transfer.progress, f"{transfer.phase}: {transfer.progress:.0%}")


def render_download_cards() -> None:
    """A card for each download, with its button, its progress, or a way to use it."""
    names = [name for name, download in DOWNLOADS.items() if download.kind != "model"]
    for start in range(0, len(names), 3):
        for column, name in zip(st.columns(3, border=True), names[start:], strict=False):
            with column:
                _render_card(name)


def _render_card(name: str) -> None:
    download = DOWNLOADS[name]
    st.markdown(f"**{download.title}**")
    st.caption(f"Up to {download.megabytes:,} MB. {download.credit}.")
    if get_download_path(name).exists() and download.kind == "corpus":
        st.button("Use it", key=f"use-{name}", on_click=state.set_values, args=({"corpus": name},))
    elif get_download_path(name).exists():
        render_link("Explorer", "Try it in the Explorer", {"noise": name})
    elif download.megabytes > MAX_MEGABYTES:
        st.markdown(f"`spkexplore fetch {name}`")
    else:
        _render_transfer(name, "Download", f"get-{name}")


def render_model_offer(reason: str, *, key: str = "") -> None:
    """Draw `reason` and a button that downloads the network, unless there is one already."""
    if has_model():
        return
    download = DOWNLOADS[DEFAULT_MODEL]
    with st.container(border=True):
        st.markdown(reason)
        label = f"Download the network ({download.megabytes} MB)"
        _render_transfer(DEFAULT_MODEL, label, f"get-{DEFAULT_MODEL}{key}")
        st.caption(
            f"{download.title}, from huggingface.co. {download.credit}. "
            "It runs here, so no recording is sent anywhere."
        )


def _render_transfer(name: str, label: str, key: str) -> None:
    transfer = _TRANSFERS.get(name)
    if transfer and transfer.is_running:
        _render_progress(name)
        return
    st.button(label, key, icon=":material/download:", on_click=_start_transfer, args=(name,))
    if transfer and transfer.error_message:
        st.error(escape_markdown(transfer.error_message), icon=":material/error:")
