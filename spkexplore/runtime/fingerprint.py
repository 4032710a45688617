"""A digest of an object's behaviour: its state, its code, and the files that it names.

A user's system is identified by this digest, so an edit to a field, a function, a helper, a global
or a weights file is a cache miss. Installed libraries are identified by name and installation
time. An object that cannot be inspected gets a random digest, which is never a cache hit.
"""

import dis
import hashlib
import os
import sys
import sysconfig
import threading
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from spkexplore.runtime.cache_key import PrivacyScope, PrivacyScopes

# Marks results of code outside the package, which keeps them out of the disk cache.
EXTERNAL_CODE = PrivacyScope()
_MAX_HASHED_BYTES = 4 << 20  # Larger files are identified by size and modification time.
_MAX_DIRECTORY_ENTRIES = 5_000
_IMMUTABLE_TYPE_FLAG = 1 << 8  # Set on types that are written in C.
_LOCK_TYPES = (type(threading.Lock()), type(threading.RLock()))


class Fingerprint(NamedTuple):
    """A `digest` that is stable between processes, the privacy `scopes` of the object, and the
    `paths` that it names."""

    digest: str
    scopes: PrivacyScopes
    paths: frozenset[Path]


_pinned: dict[int, tuple[object, Fingerprint]] = {}


def compute_fingerprint(value: object) -> Fingerprint:
    """Digest everything that `value` can reach."""
    visitor = _Visitor()
    try:
        digest = visitor.visit(value, is_external=False)
    except RecursionError:
        digest = os.urandom(32)
    return Fingerprint(digest.hex(), frozenset(visitor.scopes), frozenset(visitor.paths))


def pin_fingerprint(value: object) -> Fingerprint:
    """Compute the fingerprint of `value` once, for an object that only changes its own caches."""
    _pinned[id(value)] = (value, compute_fingerprint(value))
    return _pinned[id(value)][1]


def unpin_fingerprint(value: object) -> None:
    _pinned.pop(id(value), None)


def compute_path_digest(path: Path) -> bytes:
    """Digest a file or a directory tree. A missing path has an empty digest."""
    with suppress(OSError, ValueError):
        if path.is_dir():
            entries = sorted(islice(path.rglob("*"), _MAX_DIRECTORY_ENTRIES))
            if len(entries) == _MAX_DIRECTORY_ENTRIES:
                return os.urandom(32)
            return _hash(*(f"{entry}{_describe_file(entry)}".encode() for entry in entries))
        if path.is_file() and path.stat().st_size <= _MAX_HASHED_BYTES:
            return _hash(path.read_bytes())
        return _describe_file(path).encode()
    return b""


def _describe_file(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def _hash(*parts: Any) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@cache
def _is_installed(file: str) -> bool:
    in_stdlib = Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    return in_stdlib or not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _get_library_version(module_name: str | None) -> str | None:
    """A version string for a library's module, or None for the user's own code."""
    package = (module_name or "__main__").partition(".")[0]
    if package == "spkexplore" or package in sys.builtin_module_names:
        return package
    file = vars(sys.modules[package]).get("__file__") if package in sys.modules else None
    if package == "__main__" or not file or not _is_installed(file):
        return None
    return _describe_file(Path(file))


def is_user_module(module_name: str) -> bool:
    """Whether an imported module has a source file that is not this package's or a library's."""
    file = getattr(sys.modules[module_name], "__dict__", {}).get("__file__")
    return bool(file) and not _is_installed(file) and _get_library_version(module_name) is None


def _find_defining_module(value: ModuleType | type | FunctionType) -> str | None:
    """`__module__` is not enough: `functools.wraps`, `exec` and `type` set it to a library's."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__")
    module = sys.modules.get(value.__module__)
    is_exported = module is not None and value.__qualname__.partition(".")[0] in dir(module)
    return value.__module__ if is_exported or value.__flags__ & _IMMUTABLE_TYPE_FLAG else None


class _Visitor:
    """Depth-first traversal. Within external objects, a string may be a path or a variable name."""

    def __init__(self) -> None:
        self.scopes: set[PrivacyScope] = set()
        self.paths: set[Path] = set()
        self._visited: dict[int, tuple[object, bytes]] = {}

    def visit(self, value: Any, *, is_external: bool = True) -> bytes:
        if isinstance(value, str):
            return _hash(ascii(value).encode(), self._resolve_string(value) if is_external else b"")
        if value is None or isinstance(value, int | float | complex | np.generic):
            return _hash(repr(value).encode())
        if id(value) in _pinned:
            self.scopes |= _pinned[id(value)][1].scopes
            return bytes.fromhex(_pinned[id(value)][1].digest)
        if id(value) not in self._visited:
            self._visited[id(value)] = (value, b"cycle")
            self._visited[id(value)] = (value, self._visit_object(value, is_external))
        return self._visited[id(value)][1]

    def _visit_all(self, *values: Any, is_external: bool = True) -> bytes:
        return _hash(*(self.visit(value, is_external=is_external) for value in values))

    def _visit_object(self, value: Any, is_external: bool) -> bytes:
        match value:
            case bytes() | bytearray():
                return _hash(value)
            case np.ndarray() if not value.dtype.hasobject:
                return _hash(f"{value.dtype}{value.shape}".encode(), value.tobytes())
            case PrivacyScope():
                self.scopes.add(value)
                return b""
            case os.PathLike():
                self.paths.add(Path(value))
                return _hash(os.fsencode(value), compute_path_digest(Path(value)))
            case set() | frozenset():
                return _hash(b"".join(sorted(self.visit(item) for item in value)))
            case tuple() | list() if _get_library_version(type(value).__module__):
                return self._visit_all(*value, is_external=is_external)
            case dict() if type(value) is dict:
                return self._visit_all(*value.items())
            case ModuleType() | type() | FunctionType():
                return self._visit_definition(value)
            case CodeType():
                directory = Path(value.co_filename).parent
                names = [name for name in value.co_consts if isinstance(name, str)]
                files = [directory / name for name in names if (directory / name).is_file()]
                code = (value.co_code, value.co_exceptiontable, repr(value.co_names).encode())
                return self._visit_all(*code, value.co_consts, files)
            case MethodType():
                return self._visit_all(value.__self__, value.__func__)
            case property():
                return self.visit(value.fget)
            case cached_property():
                return self.visit(value.func)
        if isinstance(value, _LOCK_TYPES):
            return b"lock"
        if type(value).__module__.startswith("spkexplore.") and is_dataclass(value):
            state = (getattr(value, field.name) for field in fields(value))
            return self._visit_all(type(value), *state, is_external=False)
        self.scopes.add(EXTERNAL_CODE)
        try:
            if "__wrapped__" in dir(value):  # functools.cache, numba, staticmethod, classmethod
                return self.visit(value.__wrapped__)
            state = value.__reduce_ex__(4)
        except Exception:  # Any failure means that the object cannot be inspected.
            return os.urandom(32)
        if isinstance(state, str):
            return self.visit(state)
        return self._visit_all(
            type(value), *state[:3], *(list(items or ()) for items in state[3:5])
        )

    def _visit_definition(self, value: ModuleType | type | FunctionType) -> bytes:
        module_name = _find_defining_module(value)
        version = _get_library_version(module_name)
        if version != "spkexplore":
            self.scopes.add(EXTERNAL_CODE)
        if isinstance(value, FunctionType):
            return self._visit_function(value, version)
        if version:
            return _hash(f"{module_name}.{value.__name__} {version}".encode())
        members = {
            name: member
            for name, member in vars(value).items()
            if not name.startswith(("__", "_abc_"))
            or (isinstance(member, FunctionType) and "annotate" not in name)
        }
        return self._visit_all(members, value.__bases__ if isinstance(value, type) else ())

    def _visit_function(self, function: FunctionType, version: str | None) -> bytes:
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not bound yet.
                closure.append(cell.cell_contents)
        if version:  # A library's decorator may wrap the user's function.
            name = f"{function.__module__}.{function.__qualname__} {version}".encode()
            return self._visit_all(name, vars(function).get("__wrapped__", closure))
        references, pending = [], [function.__code__]
        for code in pending:
            pending += [const for const in code.co_consts if isinstance(const, CodeType)]
            for instruction in dis.get_instructions(code):
                if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    references.append(function.__globals__.get(instruction.argval))
                elif instruction.opname == "IMPORT_NAME":
                    references.append(_import_own_module(instruction.argval))
        defaults = (function.__defaults__, function.__kwdefaults__)
        return self._visit_all(function.__code__, defaults, vars(function), closure, references)

    def _resolve_string(self, text: str) -> bytes:
        """The digest of the file and of the environment variable that `text` names, if any."""
        if not text.strip("./\\ ") or len(text) > 1_024 or not text.isprintable():
            return b""
        if digest := compute_path_digest(Path(text)):
            self.paths.add(Path(text))
        return digest + os.fsencode(os.environ.get(text, ""))


def _import_own_module(name: str) -> ModuleType | None:
    """The module that a function imports when it runs, unless that is a library's."""
    with suppress(ImportError, ValueError):
        spec = find_spec(name.partition(".")[0])
        if spec and not (spec.origin and _is_installed(spec.origin)):
            return import_module(name)
    return None
