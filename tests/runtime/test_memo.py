import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.runtime import memo as memo_module
from spkexplore.runtime.cache_key import compute_cache_key, create_private_scope
from spkexplore.runtime.memo import MemoryCache, memoize, pin_results
from spkexplore.runtime.threads import Cancelled, TaskContext, use_task_context

MB = 1 << 20


def fail_if_called():
    raise AssertionError("expected a cache hit")


def test_memoize_computes_each_set_of_arguments_once(empty_caches):
    calls = []

    @memoize
    def scale_values(values, *, by=1):
        calls.append(by)
        return values * by

    results = [scale_values(np.ones(2), by=by)[0] for by in (2, 3, 2, 3)]
    assert (results, calls) == ([2, 3, 2, 3], [2, 3])


def test_cached_arrays_are_read_only():
    result = MemoryCache(MB).get_or_compute(compute_cache_key(1), lambda: {"rows": [np.zeros(3)]})
    with pytest.raises(ValueError, match="read-only"):
        result["rows"][0][0] = 1


def test_concurrent_requests_share_one_computation():
    cache, calls, barrier = MemoryCache(MB), [], threading.Barrier(6)

    def compute():
        calls.append(1)
        threading.Event().wait(0.05)
        return object()

    def request_value(_):
        barrier.wait(30)
        return cache.get_or_compute(compute_cache_key("same"), compute)

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(request_value, range(6)))) == len(calls) == 1


def test_waiter_can_be_cancelled_and_another_recomputes_cancelled_work():
    cache, key = MemoryCache(MB), compute_cache_key("same")
    started, release, cancelled_context = threading.Event(), threading.Event(), TaskContext()

    def compute_until_cancelled():
        started.set()
        release.wait(30)
        raise Cancelled

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(cache.get_or_compute, key, compute_until_cancelled)
        started.wait(30)
        second = pool.submit(cache.get_or_compute, key, lambda: 42)
        cancelled_context.cancel_event.set()
        with use_task_context(cancelled_context), pytest.raises(Cancelled):
            cache.get_or_compute(key, fail_if_called)
        release.set()
        assert isinstance(first.exception(), Cancelled)
        assert second.result() == 42


@given(st.lists(st.integers(0, 9 * MB), max_size=30))
def test_cache_size_never_exceeds_the_limit(sizes):
    cache = MemoryCache(8 * MB)
    references = [
        weakref.ref(
            cache.get_or_compute(compute_cache_key(n), lambda size=size: np.empty(size, np.uint8))
        )
        for n, size in enumerate(sizes)
    ]
    assert (
        sum(ref().nbytes for ref in references if ref() is not None) <= cache.used_bytes <= 8 * MB
    )


def test_eviction_is_lru_and_large_entries_do_not_evict_small_ones():
    cache = MemoryCache(8 * MB)
    cache.get_or_compute(compute_cache_key("model"), lambda: "kept")
    for n in (0, 1, 0, 2):
        cache.get_or_compute(compute_cache_key(n), lambda: np.empty(5 * MB // 2, np.uint8))
    assert cache.get_or_compute(compute_cache_key("model"), fail_if_called) == "kept"
    assert cache.get_or_compute(compute_cache_key(0), fail_if_called).size
    assert (cache.peek(compute_cache_key("model")), cache.peek(compute_cache_key(1))) == (
        "kept",
        None,
    )


def test_slow_entry_skips_a_bounded_number_of_evictions(monkeypatch):
    cache, clock = MemoryCache(4 * MB), SimpleNamespace(monotonic=iter([0, 5]).__next__)
    monkeypatch.setattr(memo_module, "time", clock)
    slow = weakref.ref(cache.get_or_compute(compute_cache_key("slow"), lambda: np.empty(1_000)))
    clock.monotonic = lambda: 0
    for n in range(100):
        cache.get_or_compute(compute_cache_key(n), lambda: np.empty(MB // 5, np.uint8))
        assert slow() is not None or n > 20
    assert slow() is None


def test_private_entry_is_removed_with_any_of_its_scopes():
    cache, first, second = MemoryCache(MB), create_private_scope(), create_private_scope()
    result = weakref.ref(
        cache.get_or_compute(compute_cache_key(first, second), lambda: np.zeros(9))
    )
    assert result() is not None
    del second
    assert result() is None
    assert cache.used_bytes == 0


def test_non_numeric_memory_limit_is_an_input_error():
    command = [sys.executable, "-m", "spkexplore", "evaluate"]
    environment = os.environ | {"SPKEXPLORE_MEMORY_MB": "2G"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert process.returncode == 2
    assert process.stderr.startswith("spkexplore: SPKEXPLORE_MEMORY_MB must be a whole number")


def test_pinned_results_outlast_eviction_but_their_intermediates_do_not():
    cache, entries = MemoryCache(8 * MB), set()

    def get_array(name, byte_count):
        return cache.get_or_compute(compute_cache_key(name), lambda: np.empty(byte_count, np.uint8))

    with pin_results(entries):
        cache.get_or_compute(compute_cache_key("small"), lambda: get_array("features", 100).size)
        get_array("larger than the cache", 20 * MB)
    for index in range(200):
        get_array(index, MB // 2)
    keys = [compute_cache_key(name) for name in ("small", "larger than the cache", "features")]
    assert [cache.peek(key) is not None for key in keys] == [True, True, False]
    entries.clear()
    assert all(cache.peek(key) is None for key in keys)
