"""The dashboard's one priority queue. Page runs, uploads, jobs and prefetches all pass through it.

A task computes only while it holds one of `slot_count` slots. At each cancellation point it yields
its slot to a task of higher priority, and it releases the slot while it waits for another thread.
Tasks of equal priority run in order of arrival, round-robin between tabs.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from enum import IntEnum

from spkexplore.runtime.threads import (
    CORE_COUNT,
    Cancelled,
    TaskContext,
    get_task_context,
    use_task_context,
)
from spkexplore.units import Seconds

TIME_SLICE: Seconds = 0.1
LONG_TASK_SECONDS: Seconds = 2.0  # After this run time a task shares slices with background jobs,
VERY_LONG_TASK_SECONDS: Seconds = 20.0  # and after this with prefetches.
STALL_TIMEOUT: Seconds = 2.0  # A task with no cancellation point for so long loses its slot.
IDLE_DELAY: Seconds = 3.0  # Left to the browser, which may share the cores, to draw a result.


class Priority(IntEnum):
    """Lower values run first."""

    INTERACTIVE = 0  # A page run, an upload, or the data under the pointer.
    BACKGROUND = 1  # A job whose progress the user sees.
    PREFETCH = 2  # Data that the user may need next. It leaves one slot free.
    IDLE = 3  # Runs only on an idle server, and is cancelled by any other task's arrival.


@dataclass(eq=False, kw_only=True)
class Task(TaskContext):
    """One entry in the queue. Only the thread that runs it pauses; pool threads do not.

    Attributes
    ----------
    tab : The unit of fairness, compared by identity.
    queue_time : Orders tasks of equal priority.
    slice_start_time : When the current time slice began, or None without a slot.
    completed_seconds : The total length of the completed time slices.
    """

    scheduler: Scheduler
    priority: Priority
    tab: object = None
    thread_id: int | None = None
    queue_time: float = field(default_factory=time.monotonic)
    slice_start_time: float | None = None
    completed_seconds: Seconds = 0.0
    is_suspended: bool = False
    slot_granted: threading.Event = field(default_factory=threading.Event)

    @property
    def run_seconds(self) -> Seconds:
        """The time for which the task has held a slot."""
        start_time = self.slice_start_time
        return self.completed_seconds + (time.monotonic() - start_time if start_time else 0)

    @property
    def is_long(self) -> bool:
        return self.completed_seconds > LONG_TASK_SECONDS

    @property
    def effective_priority(self) -> Priority:
        if self.completed_seconds > VERY_LONG_TASK_SECONDS:
            return max(self.priority, Priority.PREFETCH)
        return max(self.priority, Priority.BACKGROUND) if self.is_long else self.priority

    def yield_control(self) -> None:
        if self._holds_slot() and self.run_seconds - self.completed_seconds > TIME_SLICE:
            self.scheduler.requeue_task(self)
            self.scheduler.wait_for_slot(self)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        if not self._holds_slot():
            yield
            return
        self.scheduler.requeue_task(self, is_suspended=True)
        try:
            yield
        finally:
            self.scheduler.requeue_task(self)
            self.scheduler.wait_for_slot(self)

    def _holds_slot(self) -> bool:
        return self.thread_id == threading.get_ident() and self.slice_start_time is not None


class Scheduler:
    """Grants `slot_count` slots to tasks."""

    def __init__(self, slot_count: int) -> None:
        self.slot_count = slot_count
        self.tasks: list[Task] = []
        self._lock = threading.Lock()
        self._last_dispatch_time = self._last_busy_time = 0.0

    def add_task(self, task: Task) -> None:
        with self._lock:
            for other in self.tasks:
                if task.priority < other.priority == Priority.IDLE and other.run_seconds:
                    other.cancel_event.set()
            self.tasks.append(task)
            self._dispatch_tasks()

    @contextmanager
    def run_task(self, task: Task) -> Iterator[Task]:
        """Run the block as `task`, which `add_task` has queued, and then remove the task."""
        task.thread_id = threading.get_ident()
        try:
            with use_task_context(task):
                self.wait_for_slot(task)
                yield task
        finally:
            with self._lock:
                if task.priority != Priority.IDLE:
                    self._last_busy_time = time.monotonic()
                self.tasks.remove(task)
                task.tab = None
                self._dispatch_tasks()

    def requeue_task(self, task: Task, *, is_suspended: bool = False) -> None:
        """End the task's time slice. A suspended task is granted no other until it is requeued."""
        with self._lock:
            task.completed_seconds, task.slice_start_time = task.run_seconds, None
            task.is_suspended = is_suspended
            task.slot_granted.clear()
            if task.is_long and task.priority != Priority.PREFETCH:
                task.queue_time = time.monotonic()
            self._dispatch_tasks()

    def wait_for_slot(self, task: Task) -> None:
        """Block until `task` holds a slot, or raise `Cancelled`."""
        while not (task.slot_granted.wait(TIME_SLICE) or task.cancel_event.is_set()):
            with self._lock:  # `STALL_TIMEOUT` and `IDLE_DELAY` expire without any event.
                if time.monotonic() - self._last_dispatch_time > TIME_SLICE:
                    self._dispatch_tasks()
        if task.cancel_event.is_set():
            raise Cancelled

    def _dispatch_tasks(self) -> None:
        now = self._last_dispatch_time = time.monotonic()
        running = [t for t in self.tasks if now - (t.slice_start_time or -1e9) < STALL_TIMEOUT]
        queued = [t for t in self.tasks if t.slice_start_time is None and not t.is_suspended]
        is_idle = now - self._last_busy_time > IDLE_DELAY and all(
            task.priority == Priority.IDLE for task in self.tasks
        )
        while len(running) < self.slot_count:
            prefetch_count = sum(task.priority == Priority.PREFETCH for task in running)
            is_blocked = {
                Priority.PREFETCH: prefetch_count >= max(self.slot_count - 1, 1),
                Priority.IDLE: not is_idle,
            }
            eligible = [task for task in queued if not is_blocked.get(task.priority)]
            if not eligible:
                return
            task = min(eligible, key=lambda each: (each.effective_priority, each.queue_time))
            queued.remove(task)
            running.append(task)
            task.slice_start_time = now
            task.slot_granted.set()
            for other in queued:  # The tab's other tasks go behind those of the other tabs.
                if other.tab is task.tab and other.effective_priority == task.effective_priority:
                    other.queue_time = now


SCHEDULER = Scheduler(max(CORE_COUNT, 2))


@contextmanager
def acquire_slot(
    priority: Priority, *, tab: object = None, cancel_event: threading.Event | None = None
) -> Iterator[Task]:
    """Run the block as a task of `tab`, in this thread. Within a task, it is part of that task.

    Raises `Cancelled` once `cancel_event` is set.
    """
    if isinstance(current := get_task_context(), Task):
        yield current
        return
    cancel_event = cancel_event or threading.Event()
    task = Task(scheduler=SCHEDULER, priority=priority, tab=tab, cancel_event=cancel_event)
    SCHEDULER.add_task(task)
    with SCHEDULER.run_task(task):
        yield task


@contextmanager
def use_priority(priority: Priority) -> Iterator[None]:
    """Run the block at `priority`. Outside a task it has no effect."""
    if not isinstance(task := get_task_context(), Task):
        yield
        return
    previous, task.priority = task.priority, priority
    try:
        task.yield_control()
        yield
    finally:
        task.priority = previous


@dataclass(frozen=True, eq=False)
class Job[Value]:
    """A task with its own thread. `future` is cancelled when the task stops on `Cancelled`."""

    task: Task
    future: Future[Value]

    def cancel(self) -> None:
        self.task.cancel_event.set()


def submit_job[Value](
    function: Callable[[], Value], priority: Priority, *, tab: object = None
) -> Job[Value]:
    """Queue a call of `function`, which must not call Streamlit, as a task of `tab`."""
    job = Job(Task(scheduler=SCHEDULER, priority=priority, tab=tab), Future[Value]())

    def run_job() -> None:
        try:
            with job.task.scheduler.run_task(job.task):
                value = function()
        except Cancelled:
            job.future.cancel()
            job.future.set_running_or_notify_cancel()  # Wakes `concurrent.futures.wait`.
        except BaseException as error:
            job.future.set_exception(error)
        else:
            job.future.set_result(value)

    SCHEDULER.add_task(job.task)
    threading.Thread(target=run_job, name="job", daemon=True, context=Context()).start()
    return job


def is_prefetch_enabled() -> bool:
    """Whether to compute results that no user has requested yet."""
    return os.environ.get("SPKEXPLORE_LOOK_AHEAD") != "0"
