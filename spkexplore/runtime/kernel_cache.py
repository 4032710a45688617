"""The disk cache of compiled kernels. Every use of numba's private API is in this module.

numba's own cache checks only the file that defines a kernel, although the kernels and constants
that it uses from other files are compiled into it, and it raises on a damaged cache file. Here
an entry is valid only if its checksum matches both its content and everything compiled into it.
Anything else is a cache miss.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import is_jitted

from spkexplore.runtime.disk import atomic_write

_LIBRARY_MODULES = ("math", "numpy", "numba")  # Their versions stand for their contents.


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


@cache
def _hash_defining_file(value: Any) -> bytes | None:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    path = getattr(module, "__file__", None)
    if module is None or not path or module.__name__.partition(".")[0] in _LIBRARY_MODULES:
        return None
    return hashlib.sha256(Path(path).read_bytes()).digest()


def _describe_value(value: Any, names: list[str], visited: set[Any]) -> Any:
    """Return nested tuples whose `repr` changes whenever the code compiled from `value` would.

    `names` are those that the enclosing kernel uses, which select a module's attributes.
    """
    if is_jitted(value):
        if value in visited:
            return value.py_func.__name__
        visited.add(value)
        function = value.py_func
        names = list(_list_names(function.__code__))
        dependencies = (
            function.__code__,
            function.__defaults__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            [function.__globals__.get(name) for name in names],
        )
        return sorted(value.targetoptions.items()), _describe_value(dependencies, names, visited)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _describe_value(value.co_consts, names, visited)
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] in _LIBRARY_MODULES:
            return value.__name__
        members = [vars(value).get(name) for name in names]
        return _describe_value([each for each in members if each is not value], names, visited)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        items = [_describe_value(item, names, visited) for item in value]
        return getattr(value, "_fields", None), items
    if isinstance(value, numba.types.BaseTuple):  # Field order is compiled in, but not in the name.
        return getattr(value, "fields", None), _describe_value(
            tuple(cast(Any, value)), names, visited
        )
    if callable(value) and hasattr(value, "__qualname__"):  # An intrinsic, overload or class.
        return value.__qualname__, _hash_defining_file(value)
    return value


class KernelCache(FunctionCache):
    """One checksummed file for each kernel, signature and processor type."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher
        with suppress(ValueError):  # A closure's cell may still be empty.
            _describe_value(dispatcher, [], set())  # Hash the files now, as they were imported.

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()
        function = self._dispatcher.py_func
        name = f"{function.__module__}.{function.__qualname__}".replace("<locals>.", "")
        return Path(self.cache_path) / f"{name}.{variant[:16]}.nbc"

    def _compute_checksum(self, signature: Any, payload: bytes) -> bytes:
        description = _describe_value((self._dispatcher, signature), [], set())
        versions = (sys.version, numba.__version__, np.__version__)
        return hashlib.sha256(repr((versions, description)).encode() + payload).digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            content = self._get_path(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if checksum != self._compute_checksum(sig, payload):
            return None
        rtsys.initialize(target_context)  # `target_context.refresh()` would import the compiler.
        try:
            return self._impl.rebuild(target_context, pickle.loads(payload))
        except ImportError, AttributeError:  # The class of an argument has been moved.
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            payload = dumps(self._impl.reduce(data))
            with suppress(OSError), atomic_write(self._get_path(sig, data.codegen)) as file:
                file.write(self._compute_checksum(sig, payload) + payload)


def enable_disk_cache(dispatcher: Any) -> None:
    """Cache the machine code of a `numba.njit` function, unless no directory is writable."""
    with suppress(RuntimeError):
        dispatcher._cache = KernelCache(dispatcher)
