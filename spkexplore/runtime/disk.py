"""The disk cache: checksummed arrays, written atomically, with least-recently-used eviction.

An entry that cannot be read or written is a cache miss.
"""

import hashlib
import io
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from spkexplore.runtime.paths import PACKAGE, get_cache_directory
from spkexplore.units import Array

MAX_CACHE_BYTES = 1 << 30
_SCORING_LAYERS = ("runtime", "audio", "corpus", "features", "models", "compensation", "scoring")
_SCORING_SOURCES = (
    *(f"{layer}/**/*.py" for layer in (*_SCORING_LAYERS, "systems")),
    "experiment/*.py",
)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write to a temporary file and rename it to `path`, so that no partial file is visible."""
    temporary = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as file:
            yield file
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@cache
def compute_code_digest(*patterns: str) -> str:
    """Hash the package's files that match `patterns`; by default, those that affect a score."""
    patterns = patterns or _SCORING_SOURCES
    sources = (path for pattern in patterns for path in sorted(PACKAGE.glob(pattern)))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def get_entry_directory() -> Path:
    """Return the directory whose files `evict_entries` bounds."""
    return get_cache_directory() / "models"


def _get_entry_path(key: str) -> Path:
    return get_entry_directory() / f"{compute_code_digest()[:12]}-{key}.arrays"


def load_arrays(key: str) -> dict[str, Array] | None:
    """Return the arrays stored under `key`, or None if they are absent or damaged."""
    try:
        with _get_entry_path(key).open("rb") as file:
            if file.read(32) != hashlib.file_digest(file, "sha256").digest():
                return None
            file.seek(32)
            arrays = dict(np.load(file, allow_pickle=False))
    except OSError:
        return None
    with suppress(OSError):
        os.utime(_get_entry_path(key))
    return arrays


def store_arrays(key: str, arrays: Mapping[str, Any]) -> None:
    """Store `arrays` if the disk is writable, and evict entries beyond `MAX_CACHE_BYTES`."""
    path, archive = _get_entry_path(key), io.BytesIO()
    np.savez(archive, **arrays)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(hashlib.sha256(archive.getbuffer()).digest())
            file.write(archive.getbuffer())
    evict_entries()


def evict_entries() -> None:
    """Delete the least recently used files beyond `MAX_CACHE_BYTES`."""
    with suppress(OSError):
        entries = [(entry.stat(), entry) for entry in get_entry_directory().iterdir()]
        total_bytes = 0
        for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
            total_bytes += status.st_size
            if total_bytes > MAX_CACHE_BYTES:
                entry.unlink()
