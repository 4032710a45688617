"""Thread-level parallelism, progress reports and cooperative cancellation.

A caller processes its own items and uses the pool's threads only while they are free. Nested loops
therefore cannot deadlock, and a short job never queues behind a long one.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any

lazy from threadpoolctl import threadpool_limits

CORE_COUNT = os.process_cpu_count() or 1
THREAD_COUNT = min(CORE_COUNT, 8)  # More threads mostly wait for the GIL.


class Cancelled(Exception):
    """Raised in a task whose `TaskContext.cancel_event` is set."""


@dataclass(eq=False)
class TaskContext:
    """The caller's hooks into a running computation.

    Attributes
    ----------
    on_progress : Called with (label, done_count, total_count), from any thread.
    cancel_event : Set it to stop the computation at its next `raise_if_cancelled`.
    """

    on_progress: Callable[[str, int, int], None] = lambda label, done_count, total_count: None
    cancel_event: threading.Event = field(default_factory=threading.Event)

    def yield_control(self) -> None:
        """Called at each cancellation point. A scheduler may pause the task here."""

    def suspend(self) -> AbstractContextManager[None]:
        """Wraps a wait for another thread. A scheduler may run other tasks meanwhile."""
        return nullcontext()


_task_context: ContextVar[TaskContext | None] = ContextVar("task_context", default=None)


@contextmanager
def use_task_context(context: TaskContext) -> Iterator[TaskContext]:
    """Apply `context` to everything that is computed in the block."""
    with _task_context.set(context):
        yield context


def get_task_context() -> TaskContext | None:
    return _task_context.get()


def raise_if_cancelled() -> None:
    """A cancellation point: raise `Cancelled` if the current task's `cancel_event` is set."""
    if (context := _task_context.get()) is not None:
        if context.cancel_event.is_set():
            raise Cancelled
        context.yield_control()


def suspend_task() -> AbstractContextManager[None]:
    """Declare that the block only waits for another thread."""
    context = _task_context.get()
    return nullcontext() if context is None else context.suspend()


@cache
def _get_pool() -> ThreadPoolExecutor:
    """Create the pool, and limit NumPy's and numba's BLAS to one thread to avoid contention."""
    import scipy.linalg.cython_blas  # noqa: F401

    threadpool_limits(1, user_api="blas")
    return ThreadPoolExecutor(max(THREAD_COUNT - 1, 1), thread_name_prefix="spkexplore")


def map_threads[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], *, label: str | None = None
) -> list[Value]:
    """Apply `function` to each of `items` in parallel, and return the results in order.

    With a `label`, each completed item is reported to the current `TaskContext.on_progress`.
    """
    indexed_items = list(enumerate(items))
    results: list[Any] = [None] * len(indexed_items)
    pending, done_counts = iter(indexed_items), iter(range(1, len(results) + 1))
    context = _task_context.get()

    def process_items() -> None:
        try:
            for index, item in pending:
                raise_if_cancelled()
                results[index] = function(item)
                if label and context:
                    context.on_progress(label, next(done_counts), len(results))
        finally:
            for _ in pending:  # After a failure, the other threads must start no more items.
                pass

    pool, worker_count = _get_pool(), min(THREAD_COUNT, len(results)) - 1
    futures = [pool.submit(copy_context().run, process_items) for _ in range(worker_count)]
    try:
        process_items()
        for future in futures:
            if not future.cancel():
                future.result()
        return list(results)
    finally:
        # A cancelled future stays in the pool's queue, and must not keep the data alive.
        results.clear()
        indexed_items.clear()
        function = None  # type: ignore[assignment]
