"""Writing a command's output files, whole or not at all."""

from pathlib import Path

from spkexplore.errors import InputError
from spkexplore.runtime.disk import atomic_write


def write_file(path: Path, data: bytes) -> None:
    """Write `data` atomically. On failure, such as a full disk, any earlier file is unchanged."""
    try:
        with atomic_write(path.resolve()) as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from error


def require_unused_path(path: Path) -> None:
    """Refuse a `path` that exists, unless it is an empty directory."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: already exists. Give a new name, or move it away.")
