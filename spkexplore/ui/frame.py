"""The frame that every page runs in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps

import streamlit as st

from spkexplore.errors import InputError, MissingModelError
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.runtime.memo import CacheEntry, pin_results
from spkexplore.runtime.threads import Cancelled
from spkexplore.systems.plugins import load_plugins
from spkexplore.ui import jobs, navigation, state
from spkexplore.ui.browser import WEB_DIRECTORY, mount_component, preload_module
from spkexplore.ui.downloads import render_model_offer
from spkexplore.ui.endpoints import remove_unused_endpoints
from spkexplore.ui.memory_budget import holds_user_data
from spkexplore.ui.missing import MissingResourceError
from spkexplore.ui.scheduler import Priority, acquire_slot
from spkexplore.ui.sharing import render_share_button
from spkexplore.ui.streamlit_internals import RerunCancellationEvent, get_running_fragment_ids
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.time_estimate import ProgressTracker, render_confirmation

_STYLESHEET = WEB_DIRECTORY / "frame.css"


@contextmanager
def show_input_errors(key: str = "") -> Iterator[None]:
    """Show an `InputError` from the block as a message, and continue after the block.

    `key` tells apart the download buttons of a page's blocks that may each need the model.
    """
    try:
        yield
    except MissingModelError:
        reason = "The neural systems need a pretrained network, which is not downloaded yet."
        render_model_offer(reason, key=key)
    except InputError as error:
        st.error(escape_markdown(error), icon=":material/error:")


@contextmanager
def _schedule_run(kind: str, cancel_event: threading.Event) -> Iterator[None]:
    """Run the block as the tab's one interactive task, cancelling the previous one. Its results
    stay pinned until the next run of this `kind`, "page" or "fragment", completes."""
    tab, pinned_results = get_tab_state(), set[CacheEntry]()
    tab.run_cancel_event.set()
    tab.run_cancel_event = cancel_event
    tracker, has_started = ProgressTracker(_get_view_id() in tab.confirmed_work), False
    try:
        with (
            acquire_slot(Priority.INTERACTIVE, tab=tab, cancel_event=cancel_event) as task,
            pin_results(pinned_results),
            jobs.cancel_unused_jobs(),
            remove_unused_endpoints() if kind == "page" else nullcontext(),
            show_input_errors(kind),
        ):
            task.on_progress, has_started = tracker.record_progress, True
            try:
                yield
            except MissingResourceError as error:
                _render_missing_resource(error)
    except Cancelled:
        if not has_started:
            _abandon_run(cancel_event)
        if tracker.needs_confirmation:
            render_confirmation("This view", tracker.remaining_seconds, _get_view_id())
    else:
        if kind == "page":
            tab.pinned_results.clear()
        tab.pinned_results[kind] = pinned_results


def _abandon_run(cancel_event: threading.Event) -> None:
    """End a run that was cancelled in the queue. The previous run's figures stay on show."""
    if isinstance(cancel_event, RerunCancellationEvent) and cancel_event.is_rerun_queued():
        st.rerun(scope="fragment")
    st.stop()


def _get_view_id() -> str:
    return f"{get_tab_state().page}?{sorted(state.get_query_params().items())}"


def _render_missing_resource(error: MissingResourceError) -> None:
    st.warning(escape_markdown(error), icon=":material/link_off:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(f"Use the default {error.kind}", type="primary"):
            state.reset_values([error.control_name])
            st.rerun()
        if error.kind == "corpus":
            navigation.render_link("Your corpus", "Add a corpus", {"corpus": ""})


def _render_data_loss_warning() -> None:
    tab = get_tab_state()
    if tab.has_lost_data and not holds_user_data(tab):
        st.warning(
            "This tab's recordings and uploads are gone: the server restarted, or the tab was "
            "away for too long. Add them again, or load your saved enrolments.",
            icon=":material/history:",
        )
    else:
        tab.has_lost_data = False


@contextmanager
def page(
    title: str, introduction: str | None = None, *, heading: bool = True, figures: bool = True
) -> Iterator[None]:
    """Run a page's body in the frame.

    Parameters
    ----------
    title : One of the titles in `navigation.PAGES`, drawn as a heading if `heading` is true.
    introduction : Markdown to draw under the heading.
    figures : False delays the loading of plotly.js, for a page that opens without a figure.
    """
    current_page, tab = navigation.find_page(title), get_tab_state()
    st.set_page_config(f"{current_page.title} · spkexplore", "🎙️", layout="wide")
    st.html(_STYLESHEET)
    if tab.page not in (None, current_page.title):
        tab.has_lost_data = False
    state.load_query_params(current_page.title)
    with navigation.render_navigation_bar(current_page):
        preload_module("plotly", delay=0 if figures else 2)
        mount_component("tab", {"hasData": holds_user_data(tab)}, key="tab-status")
        render_share_button()
    if heading:
        st.title(current_page.title, anchor=False)
    if introduction:
        st.markdown(introduction)
    _render_data_loss_warning()
    with show_input_errors():
        load_plugins()
    with _schedule_run("page", threading.Event()):
        yield
    navigation.render_next_link(current_page)


def cancellable_fragment[**Arguments](
    function: Callable[Arguments, None],
) -> Callable[Arguments, None]:
    """Make the controls in `function` rerun only it, cancelling its run in progress.
    It must request all of the page's jobs."""

    @st.fragment
    @wraps(function)
    def run_fragment(*args: Arguments.args, **keywords: Arguments.kwargs) -> None:
        cancel_event = RerunCancellationEvent() if get_running_fragment_ids() else None
        with _schedule_run("fragment", cancel_event) if cancel_event else show_input_errors():
            function(*args, **keywords)
        if cancel_event and cancel_event.is_rerun_queued():  # Keeps the last figures on show.
            st.rerun(scope="fragment")

    return run_fragment


def render_suggestion(text: str, values: dict[str, object] | None = None) -> None:
    """Draw a suggestion, with a button that sets the controls to `values` if they are given."""
    key = f"tip-{derive_seed(text)}"
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=key):
        st.markdown(f":primary[:material/lightbulb: **Try this.**] {text}", width="stretch")
        if values:
            st.button("Set it up", key=f"try-{text}", on_click=state.set_values, args=(values,))
