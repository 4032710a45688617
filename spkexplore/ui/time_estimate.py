"""Estimating a task's duration from its progress, and asking before work of over a minute."""

from dataclasses import dataclass, field

import streamlit as st

from spkexplore.runtime.threads import get_task_context
from spkexplore.ui.scheduler import Task
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown
from spkexplore.units import Seconds

MAX_UNCONFIRMED_SECONDS: Seconds = 60
MIN_SAMPLE_SECONDS: Seconds = 2  # A shorter sample of the progress gives no estimate.


@dataclass
class ProgressTracker:
    """The `on_progress` of a task. Unless `is_confirmed`, it cancels the task once the remaining
    time is estimated at over `MAX_UNCONFIRMED_SECONDS`, and sets `needs_confirmation`.

    Attributes
    ----------
    counts : The (done_count, total_count) of each loop, by label.
    baselines : The (done_count, run_seconds) of each loop's first report, which excludes set-up.
    """

    is_confirmed: bool = False
    needs_confirmation: bool = False
    remaining_seconds: Seconds = 0
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    baselines: dict[str, tuple[int, Seconds]] = field(default_factory=dict)

    def record_progress(self, label: str, done_count: int, total_count: int) -> None:
        if not isinstance(task := get_task_context(), Task) or self.needs_confirmation:
            return
        if done_count <= 1 or label not in self.baselines:
            self.baselines[label] = done_count, task.run_seconds
        self.counts[label] = done_count, total_count
        first_count, first_seconds = self.baselines[label]
        sample_seconds = task.run_seconds - first_seconds
        if sample_seconds < MIN_SAMPLE_SECONDS or done_count <= first_count:
            return
        if label == self.get_main_loop()[0]:
            seconds_per_item = sample_seconds / (done_count - first_count)
            self.remaining_seconds = seconds_per_item * (total_count - done_count)
        if self.remaining_seconds > MAX_UNCONFIRMED_SECONDS and not self.is_confirmed:
            self.needs_confirmation = True
            task.cancel_event.set()

    def get_main_loop(self) -> tuple[str, int, int]:
        """The (label, done_count, total_count) of the unfinished loop that began first."""
        loops = [(label, *counts) for label, counts in list(self.counts.items())]
        unfinished = [loop for loop in loops if loop[1] < loop[2]]
        return min(unfinished, key=lambda loop: self.baselines[loop[0]][1], default=("", 0, 0))


def format_duration(seconds: Seconds) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{seconds:.0f} seconds"


def render_confirmation(label: str, seconds: Seconds, digest: str) -> None:
    """State the estimate, with a button that adds `digest` to the tab's `confirmed_work`."""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":material/schedule: **{escape_markdown(label)}:** this would take about "
            f"{format_duration(seconds)}. Start it, or choose lighter settings.",
            width="stretch",
        )
        confirm = get_tab_state().confirmed_work.add
        st.button("Start", f"start-{label}", type="primary", on_click=confirm, args=(digest,))
