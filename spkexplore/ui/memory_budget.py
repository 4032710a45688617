"""One memory budget for the uploads of all tabs: in transit, being decoded, and stored."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from spkexplore.runtime.budget import MemoryBudgetError, use_memory_budget
from spkexplore.runtime.memo import read_size_variable
from spkexplore.runtime.threads import raise_if_cancelled, suspend_task
from spkexplore.ui.streamlit_internals import get_pending_upload_bytes
from spkexplore.ui.tab import TAB_STORE, TabState

BUDGET_BYTES = read_size_variable("SPKEXPLORE_UPLOAD_MB", 1600)
_MAX_SMALL_UPLOAD_BYTES = 16 << 20
_LARGE_UPLOAD_SHARE = 0.9  # The rest is left for small uploads, so one tab cannot block a class.


def measure_bytes(value: Any, seen_ids: set[int]) -> int:
    """The size of the arrays, tables and bytes in `value`, less those in `seen_ids`."""
    while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    if value is None or isinstance(value, str | int | float) or id(value) in seen_ids:
        return 0
    seen_ids.add(id(value))
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, dict):
        children = list(value.values())
    elif isinstance(value, list | tuple):
        children = list(value)
    elif is_dataclass(value) and not isinstance(value, type):
        children = [getattr(value, each.name) for each in fields(value)]
        children += getattr(value, "__dict__", {}).values()  # Its cached properties.
    elif hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    else:
        return getattr(value, "nbytes", 0)
    return sum(measure_bytes(child, seen_ids) for child in children)


def holds_user_data(tab: TabState) -> bool:
    return bool(tab.corpora or tab.noises or measure_bytes(tab.objects, set()))


def _measure_stored_bytes() -> int:
    stored = [
        (
            tab.corpora,
            tab.noises,
            tab.objects,
            [job.decoded_result for job in list(tab.jobs.values())],
        )
        for tab in list(TAB_STORE.tabs.values())
    ]
    return measure_bytes(stored, set())


class MemoryBudget:
    """Admits reservations while they, the unread uploads and the tabs' data fit `limit_bytes`."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._reserved_bytes = self._stored_bytes = 0
        self._lock = threading.Lock()

    def resize_reservation(self, reservation: Reservation, byte_count: int) -> None:
        """Add `byte_count`, which may be negative, or raise `MemoryBudgetError`."""
        with self._lock:
            if not reservation.peak_bytes:
                self._stored_bytes = _measure_stored_bytes()
            new_size = reservation.byte_count + byte_count
            share = _LARGE_UPLOAD_SHARE if new_size > _MAX_SMALL_UPLOAD_BYTES else 1
            used_bytes = self._reserved_bytes + self._stored_bytes + get_pending_upload_bytes()
            free_bytes = int(share * self.limit_bytes) - used_bytes + reservation.byte_count
            if byte_count > 0 and new_size > free_bytes:
                raise MemoryBudgetError(
                    f"This upload needs at least {new_size / 2**20:,.0f} MB of the server's memory "
                    f"for uploads, and {max(free_bytes, 0) / 2**20:,.0f} MB of "
                    f"{self.limit_bytes >> 20:,} MB is free. Remove an upload, use a smaller "
                    "file, or try again later. SPKEXPLORE_UPLOAD_MB sets the server's limit."
                )
            self._reserved_bytes += byte_count
            reservation.byte_count = new_size
            reservation.peak_bytes = max(reservation.peak_bytes, new_size)

    def release_reservation(self, reservation: Reservation) -> None:
        """Call it after the decoded data is stored in its tab, where it is measured instead."""
        if reservation.peak_bytes:
            with self._lock:
                self._stored_bytes = _measure_stored_bytes()
                self._reserved_bytes -= reservation.byte_count
                reservation.byte_count = 0


@dataclass
class Reservation:
    byte_count: int = 0
    peak_bytes: int = 0


MEMORY_BUDGET = MemoryBudget(BUDGET_BYTES)
_LARGE_DECODE_LOCK = threading.Lock()


@contextmanager
def open_reservation() -> Iterator[Reservation]:
    """A reservation in `MEMORY_BUDGET` that is released when the block ends."""
    reservation = Reservation()
    try:
        yield reservation
    finally:
        MEMORY_BUDGET.release_reservation(reservation)


@contextmanager
def account_decoding() -> Iterator[Reservation]:
    """Charge the block's `reserve_memory` calls to `MEMORY_BUDGET`.

    Once they make it a large upload, it waits for any other large one to end. The temporary arrays
    of at most one, which no decoder declares, therefore exist at a time.
    """
    thread_lock, holds_lock = threading.Lock(), False

    def reserve(byte_count: int) -> None:
        nonlocal holds_lock
        with thread_lock:
            MEMORY_BUDGET.resize_reservation(reservation, byte_count)
            if reservation.byte_count > _MAX_SMALL_UPLOAD_BYTES and not holds_lock:
                with suspend_task():
                    while not (holds_lock := _LARGE_DECODE_LOCK.acquire(timeout=0.1)):
                        raise_if_cancelled()

    try:
        with open_reservation() as reservation, use_memory_budget(reserve):
            yield reservation
    finally:
        if holds_lock:
            _LARGE_DECODE_LOCK.release()
