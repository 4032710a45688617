"""The hook through which decoders and parsers declare their allocations to a memory budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from spkexplore.errors import InputError


class MemoryBudgetError(InputError):
    """An allocation would exceed the memory budget."""


_on_reserve: ContextVar[Callable[[int], None] | None] = ContextVar("on_reserve", default=None)


@contextmanager
def use_memory_budget(on_reserve: Callable[[int], None]) -> Iterator[None]:
    """Pass the `byte_count` of each `reserve_memory` call in the block to `on_reserve`."""
    with _on_reserve.set(on_reserve):
        yield


def reserve_memory(byte_count: int) -> None:
    """Declare an allocation before making it; a negative `byte_count` declares a release.

    Raises `MemoryBudgetError` if the budget in use has no room. Without a budget it does nothing.
    """
    if (on_reserve := _on_reserve.get()) is not None:
        on_reserve(byte_count)
