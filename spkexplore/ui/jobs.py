"""Slow work as a background job with a progress bar, so that the page draws at once.

A job is cancelled when its page requests other arguments or no longer requests it, and when its
tab disconnects.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import streamlit as st

from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.memo import CacheEntry, pin_results
from spkexplore.runtime.threads import get_task_context, suspend_task
from spkexplore.ui.memory_budget import account_decoding
from spkexplore.ui.scheduler import Priority, submit_job
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.time_estimate import (
    MAX_UNCONFIRMED_SECONDS,
    ProgressTracker,
    format_duration,
    render_confirmation,
)
from spkexplore.units import Seconds

_POLL_INTERVAL: Seconds = 0.3


class _PageJob:
    """`decoded_result` is the result of a job that decoded an upload, for the memory budget."""

    def __init__(self, digest: str, function: Callable[[], Any]) -> None:
        tab = get_tab_state()
        self.digest, self.is_used = digest, True
        self.tracker = ProgressTracker(is_confirmed=digest in tab.confirmed_work)
        self.pinned_results = set[CacheEntry]()
        self.decoded_result: Any = None
        job = submit_job(partial(self._run_function, function), Priority.BACKGROUND, tab=tab)
        self.future, self.cancel_event = job.future, job.task.cancel_event

    def cancel(self) -> None:
        if not self.future.done():
            self.cancel_event.set()

    @property
    def is_abandoned(self) -> bool:
        """Whether the job was cancelled for another reason than to ask for confirmation."""
        return self.cancel_event.is_set() and not self.tracker.needs_confirmation

    def _run_function(self, function: Callable[[], Any]) -> Any:
        if context := get_task_context():
            context.on_progress = self.tracker.record_progress
        with pin_results(self.pinned_results), account_decoding() as reservation:
            result = function()
            self.decoded_result = result if reservation.peak_bytes else None
        return result


def run_in_background[Value](
    label: str,
    function: Callable[..., Value],
    *args: Any,
    timeout: Seconds = 0.15,
    placeholder_height: int | None = None,
    estimated_seconds: Seconds | None = None,
    **keywords: Any,
) -> Value | None:
    """Return `function(*args, **keywords)` if it is ready; else draw its progress and return None.

    The page reruns when the job ends, and the job's exception is raised here. A job of over a
    minute asks for confirmation. The arguments must be valid in a cache key, and `function` must
    not call Streamlit.

    Parameters
    ----------
    label : Names the job, of which a page has one for each label, in the progress bar.
    timeout : How long a new job is awaited before the progress bar is drawn.
    placeholder_height : The height in pixels to keep free for the result.
    estimated_seconds : The job's duration if known; else it is extrapolated from its progress.
    """
    tab = get_tab_state()
    digest = compute_cache_key(function.__qualname__, args, sorted(keywords.items())).digest
    job, is_confirmed = tab.jobs.get(label), digest in tab.confirmed_work
    if (
        job is None
        or job.digest != digest
        or job.is_abandoned
        or (job.tracker.needs_confirmation and is_confirmed)
    ):
        if job:
            tab.jobs.pop(label, job).cancel()
        if estimated_seconds and estimated_seconds > MAX_UNCONFIRMED_SECONDS and not is_confirmed:
            render_confirmation(label, estimated_seconds, digest)
            return None
        job = tab.jobs[label] = _PageJob(digest, partial(function, *args, **keywords))
        with suspend_task():
            wait([job.future], timeout)
    job.is_used = True
    if job.future.done() and not job.future.cancelled():
        return job.future.result()
    if job.tracker.needs_confirmation:
        render_confirmation(label, job.tracker.remaining_seconds, digest)
    elif placeholder_height:
        with st.container(height=placeholder_height, border=True, vertical_alignment="center"):
            _render_progress(label)
    else:
        _render_progress(label)
    return None


@st.fragment(run_every=_POLL_INTERVAL)
def _render_progress(label: str) -> None:
    job = get_tab_state().jobs.get(label)
    if job is None:
        return
    if job.future.done():
        st.rerun()
    _, done_count, total_count = job.tracker.get_main_loop()
    text = f"{label}: {done_count:,} of {total_count:,}" if total_count else label
    if job.tracker.remaining_seconds >= 10:
        text += f", about {format_duration(job.tracker.remaining_seconds)} left"
    st.progress(done_count / (total_count or 1), escape_markdown(text))


def cancel_all_jobs() -> None:
    """Cancel this tab's jobs, and drop their results."""
    jobs = get_tab_state().jobs
    while jobs:
        jobs.popitem()[1].cancel()


@contextmanager
def cancel_unused_jobs() -> Iterator[None]:
    """Cancel and drop each job that the block, if it runs to its end, does not request."""
    jobs = get_tab_state().jobs
    for job in list(jobs.values()):
        job.is_used = False
    yield
    for label, job in list(jobs.items()):
        if not job.is_used:
            jobs.pop(label, job).cancel()
