"""Memoization of pure functions, in memory and on disk.

`@memoize` stores a result under the cache key of its arguments, in one bounded cache. Concurrent
calls with one key compute once. Results are shared, so their arrays are made read-only. A result
must not reference a `PrivacyScope`, or it would outlive the private audio.
"""

import os
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, is_dataclass
from functools import wraps
from typing import Any, get_type_hints

import numpy as np

from spkexplore.errors import InputError
from spkexplore.runtime import disk
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.runtime.threads import raise_if_cancelled, suspend_task


def read_size_variable(name: str, default_megabytes: int) -> int:
    """The size in bytes that the environment variable `name` gives in megabytes."""
    text = os.environ.get(name, "").strip() or str(default_megabytes)
    if not text.isdecimal():
        raise InputError(f"{name} must be a whole number, such as {default_megabytes}, not {text}.")
    return int(text) << 20


LIMIT_BYTES = read_size_variable("SPKEXPLORE_MEMORY_MB", 400)
_ENTRY_OVERHEAD_BYTES = 2048  # Bounds the number of tiny entries.
_MAX_SMALL_ENTRY_BYTES = 1 << 20
_EVICTION_SKIPS_PER_SECOND_PER_MB, _MAX_EVICTION_SKIPS = 4, 8


@dataclass(eq=False)
class CacheEntry:
    """A cached value. Its eviction is skipped up to `max_eviction_skips` times between uses."""

    value: Any
    byte_count: int
    max_eviction_skips: int
    eviction_skip_count: int = 0
    finalizers: list[weakref.finalize] = field(default_factory=list)


_pinned_entries: ContextVar[set[CacheEntry] | None] = ContextVar("pinned_entries", default=None)


@contextmanager
def pin_results(entries: set[CacheEntry]) -> Iterator[None]:
    """Add to `entries` each result that the block requests, but not the results' intermediates.

    While `entries` is referenced those results stay retrievable, whatever their size.
    """
    with _pinned_entries.set(entries):
        yield


def _freeze_arrays(value: Any) -> int:
    """Make every array in `value` read-only, and return their total size in bytes."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
        return value.nbytes
    if isinstance(value, bytes | str):
        return len(value)
    if is_dataclass(value):
        return sum(_freeze_arrays(getattr(value, each.name)) for each in fields(value))
    if isinstance(value, dict):
        return sum(map(_freeze_arrays, value.values()))
    return sum(map(_freeze_arrays, value)) if isinstance(value, tuple | list) else 0


class MemoryCache:
    """A segmented LRU cache of at most `limit_bytes`, not counting pinned entries.

    Small entries (models, scores) have their own segment, so that large ones (features) cannot
    evict them. An entry that was slow to compute for its size skips some evictions.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._limits = (limit_bytes // 4, limit_bytes - limit_bytes // 4)
        self._segments: tuple[OrderedDict[str, CacheEntry], ...] = (OrderedDict(), OrderedDict())
        self._used_bytes = [0, 0]
        self._entries = weakref.WeakValueDictionary[str, CacheEntry]()  # In a segment, or pinned.
        self._lock = threading.RLock()  # A scope's finalizer may run while this thread holds it.
        self._key_locks = weakref.WeakValueDictionary[str, Any]()

    @property
    def used_bytes(self) -> int:
        return sum(self._used_bytes)

    def get_or_compute[Value](self, key: CacheKey, compute: Callable[[], Value]) -> Value:
        """The value cached under `key`. If it is missing, one thread calls `compute`."""
        while (entry := self._find_entry(key.digest)) is None:
            with self._lock:
                key_lock = self._key_locks.setdefault(key.digest, threading.Lock())
            if key_lock.acquire(blocking=False):
                try:
                    entry = self._find_entry(key.digest) or self._compute_entry(key, compute)
                    return entry.value
                finally:
                    key_lock.release()
            with suspend_task():
                while not key_lock.acquire(timeout=0.1):
                    raise_if_cancelled()
                key_lock.release()
        return entry.value

    def peek(self, key: CacheKey) -> Any:
        """The value cached under `key`, or None. It never waits for a computation."""
        entry = self._find_entry(key.digest)
        return None if entry is None else entry.value

    def clear(self) -> None:
        with self._lock:
            for digest in list(self._entries):
                self._remove_entry(digest)

    def _find_entry(self, digest: str) -> CacheEntry | None:
        with self._lock:
            if (entry := self._entries.get(digest)) is None:
                return None
            entry.eviction_skip_count = 0
            for segment in self._segments:
                if digest in segment:
                    segment.move_to_end(digest)
        if (pinned := _pinned_entries.get()) is not None:
            pinned.add(entry)
        return entry

    def _compute_entry(self, key: CacheKey, compute: Callable[[], Any]) -> CacheEntry:
        start_time = time.monotonic()
        with _pinned_entries.set(None):
            value = compute()
        byte_count = _freeze_arrays(value) + _ENTRY_OVERHEAD_BYTES
        seconds_per_mb = (time.monotonic() - start_time) * 1e6 / byte_count
        skips = min(int(_EVICTION_SKIPS_PER_SECOND_PER_MB * seconds_per_mb), _MAX_EVICTION_SKIPS)
        entry = CacheEntry(value, byte_count, skips)
        for scope in key.scopes:
            entry.finalizers.append(weakref.finalize(scope, self._remove_entry, key.digest))
        weakref.finalize(entry, _detach_finalizers, entry.finalizers)
        if (pinned := _pinned_entries.get()) is not None:
            pinned.add(entry)
        self._insert_entry(key.digest, entry)
        return entry

    def _insert_entry(self, digest: str, entry: CacheEntry) -> None:
        index = int(entry.byte_count > _MAX_SMALL_ENTRY_BYTES)
        segment, limit = self._segments[index], self._limits[index]
        with self._lock:
            self._entries[digest] = entry
            if entry.byte_count > limit // 2:  # It would evict the models that derive from it.
                return
            while self._used_bytes[index] + entry.byte_count > limit:
                oldest_digest, oldest = next(iter(segment.items()))
                segment.move_to_end(oldest_digest)
                oldest.eviction_skip_count += 1
                if oldest.eviction_skip_count > oldest.max_eviction_skips:
                    self._evict_entry(oldest_digest)
            segment[digest] = entry
            self._used_bytes[index] += entry.byte_count

    def _evict_entry(self, digest: str) -> None:
        for index, segment in enumerate(self._segments):
            if (entry := segment.pop(digest, None)) is not None:
                self._used_bytes[index] -= entry.byte_count

    def _remove_entry(self, digest: str) -> None:
        with self._lock:
            self._evict_entry(digest)
            self._entries.pop(digest, None)


def _detach_finalizers(finalizers: list[weakref.finalize]) -> None:
    for finalizer in finalizers:
        finalizer.detach()


MEMORY_CACHE = MemoryCache(LIMIT_BYTES)


def _compute_call_key(
    function: Callable[..., Any], args: Any, keywords: dict[str, Any]
) -> CacheKey:
    options = sorted(((function.__kwdefaults__ or {}) | keywords).items())
    return compute_cache_key(function.__module__, function.__qualname__, args, options)


def memoize[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Cache the results of `function` in `MEMORY_CACHE`."""

    @wraps(function)
    def call_cached(*args: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        key = _compute_call_key(function, args, keywords)
        return MEMORY_CACHE.get_or_compute(key, lambda: function(*args, **keywords))

    return call_cached


def cache_on_disk[**Arguments, Value](
    function: Callable[Arguments, Value],
) -> Callable[Arguments, Value]:
    """Cache results, which are dataclasses of arrays, on disk unless an argument is private."""

    @wraps(function)
    def call_cached(*args: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        digest, scopes = _compute_call_key(function, args, keywords)
        if scopes:
            return function(*args, **keywords)
        if (arrays := disk.load_arrays(digest)) is not None:
            return get_type_hints(function)["return"](**arrays)
        value: Any = function(*args, **keywords)
        disk.store_arrays(digest, {each.name: getattr(value, each.name) for each in fields(value)})
        return value

    return call_cached
