import threading
import time
from concurrent.futures import wait
from functools import partial

import pytest

from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.memo import MemoryCache
from spkexplore.runtime.threads import Cancelled, raise_if_cancelled
from spkexplore.ui import scheduler
from spkexplore.ui.scheduler import Priority, Scheduler, acquire_slot, submit_job
from spkexplore.ui.warm_up import warm_views


@pytest.fixture(autouse=True)
def one_slot(monkeypatch):
    instance = Scheduler(1)
    monkeypatch.setattr(scheduler, "SCHEDULER", instance)
    for name, seconds in {"TIME_SLICE": 0.01, "IDLE_DELAY": 0.01, "STALL_TIMEOUT": 60}.items():
        monkeypatch.setattr(scheduler, name, seconds)
    return instance


def wait_for(*jobs):
    assert not wait([job.future for job in jobs], 30).not_done


def run_until(finished, started=None):
    if started:
        started.set()
    while not finished.wait(0.002):
        raise_if_cancelled()


def test_jobs_run_by_priority_and_then_in_order_of_arrival(one_slot):
    order, priorities = [], [Priority(value) for value in (3, 2, 0, 1, 0, 2)]
    with acquire_slot(Priority.INTERACTIVE), acquire_slot(Priority.IDLE):  # Nesting does not wait.
        jobs = [
            submit_job(partial(order.append, index), priority, tab=object())
            for index, priority in enumerate(priorities)
        ]
        assert not order
    wait_for(*jobs)
    assert order == [2, 4, 3, 1, 5, 0]
    assert not one_slot.tasks


def test_tabs_alternate_however_many_jobs_one_has_queued():
    order = []
    with acquire_slot(Priority.INTERACTIVE):
        jobs = [submit_job(partial(order.append, t), Priority.PREFETCH, tab=t) for t in "aaaabbc"]
    wait_for(*jobs)
    assert "".join(order) == "abcabaa"


def test_cancelled_job_leaves_the_queue_without_running(one_slot):
    with acquire_slot(Priority.INTERACTIVE):
        job = submit_job(lambda: 1 / 0, Priority.INTERACTIVE)
        job.cancel()
        wait_for(job)
        assert job.future.cancelled() and len(one_slot.tasks) == 1


def test_cancelled_caller_does_not_enter_the_block():
    cancel_event = threading.Event()
    cancel_event.set()
    with pytest.raises(Cancelled), acquire_slot(Priority.INTERACTIVE, cancel_event=cancel_event):
        pytest.fail("The block ran.")


def test_running_job_yields_to_a_higher_priority_and_then_resumes():
    started, finished = threading.Event(), threading.Event()
    slow = submit_job(partial(run_until, finished, started), Priority.BACKGROUND)
    assert started.wait(30)
    wait_for(submit_job(finished.set, Priority.INTERACTIVE), slow)
    assert not slow.future.cancelled()


@pytest.mark.parametrize(
    ("very_long_seconds", "priority"), [(60, Priority.BACKGROUND), (0.1, Priority.PREFETCH)]
)
def test_long_job_shares_its_slot_with_lower_priorities(monkeypatch, very_long_seconds, priority):
    monkeypatch.setattr(scheduler, "LONG_TASK_SECONDS", 0.05)
    monkeypatch.setattr(scheduler, "VERY_LONG_TASK_SECONDS", very_long_seconds)
    finished = threading.Event()
    slow = submit_job(partial(run_until, finished), Priority.INTERACTIVE, tab="a")
    wait_for(submit_job(finished.set, priority, tab="b"), slow)


def test_job_without_cancellation_points_does_not_block_the_queue(monkeypatch):
    monkeypatch.setattr(scheduler, "STALL_TIMEOUT", 0.05)
    finished = threading.Event()
    stalled = submit_job(partial(finished.wait, 30), Priority.INTERACTIVE)
    wait_for(submit_job(finished.set, Priority.INTERACTIVE), stalled)
    assert stalled.future.result()


def test_waiting_for_a_paused_jobs_result_does_not_deadlock():
    cache, key, started = MemoryCache(1 << 20), compute_cache_key(1), threading.Event()

    def compute():
        started.set()
        for _ in range(50):
            time.sleep(0.002)
            raise_if_cancelled()
        return object()

    low = submit_job(partial(cache.get_or_compute, key, compute), Priority.PREFETCH)
    assert started.wait(30)
    high = submit_job(partial(cache.get_or_compute, key, compute), Priority.INTERACTIVE)
    wait_for(low, high)
    assert low.future.result() is high.future.result()


def test_prefetches_leave_one_slot_free(one_slot):
    one_slot.slot_count, finished = 2, threading.Event()
    jobs = [submit_job(partial(finished.wait, 30), Priority.PREFETCH) for _ in range(3)]
    assert [job.task.slot_granted.is_set() for job in jobs] == [True, False, False]
    wait_for(submit_job(finished.set, Priority.INTERACTIVE), *jobs)


def test_warm_up_stops_for_any_other_task_and_restarts_afterwards():
    started, finished, calls = threading.Event(), threading.Event(), []

    def compute_view():
        calls.append("view")
        run_until(finished, started)

    views = [compute_view, lambda: 1 / 0, partial(calls.append, "last")]
    thread = threading.Thread(target=warm_views, args=(views,))
    thread.start()
    assert started.wait(30)
    with acquire_slot(Priority.PREFETCH):
        finished.set()
        time.sleep(0.05)
        assert calls == ["view"]
    thread.join(30)
    assert calls == ["view", "view", "last"]
