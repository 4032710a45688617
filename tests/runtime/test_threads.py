import threading

import pytest

from spkexplore.runtime import threads
from spkexplore.runtime.threads import Cancelled, TaskContext, map_threads, use_task_context


@pytest.fixture(params=[1, 4], autouse=True)
def thread_count(request, monkeypatch):
    monkeypatch.setattr(threads, "THREAD_COUNT", request.param)


def test_results_keep_their_order_even_when_nested():
    table = map_threads(lambda i: map_threads(lambda j: i * j, range(i)), range(30))
    assert table == [[i * j for j in range(i)] for i in range(30)]


def test_exception_propagates_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda n: 1 / n, range(-50, 50))


def test_progress_counts_each_labelled_item_once():
    reports = []
    with use_task_context(TaskContext(lambda *report: reports.append(report))):
        map_threads(lambda n: map_threads(abs, range(n)), range(20), label="Outer")
    assert sorted(reports) == [("Outer", done, 20) for done in range(1, 21)]


def test_cancellation_starts_no_further_items():
    context, started = TaskContext(), []

    def process_item(n):
        started.append(n)
        context.cancel_event.set()

    with use_task_context(context), pytest.raises(Cancelled):
        map_threads(process_item, range(1000))
    assert len(started) <= threads.THREAD_COUNT
    assert map_threads(abs, [-1, -2]) == [1, 2]


def test_long_job_does_not_block_a_short_one():
    started, release = threading.Event(), threading.Event()

    def block(_):
        started.set()
        release.wait(30)

    long_job = threading.Thread(target=map_threads, args=(block, range(16)))
    long_job.start()
    started.wait(30)
    try:
        assert map_threads(abs, range(-3, 0)) == [3, 2, 1]
        assert long_job.is_alive()
    finally:
        release.set()
        long_job.join()
