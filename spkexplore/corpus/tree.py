"""List the files of a directory or a zip, behind one interface.

A zip is never unpacked: its members are read into memory one at a time. Hidden files, and the
metadata of macOS and Windows, are not listed.
"""

import io
import os
import stat
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spkexplore.errors import InputError

MB = 1 << 20
MAX_MEMBER_BYTES = 256 * MB
_IGNORED_NAMES = {"__macosx", "__pycache__", "$recycle.bin", "@eadir", "system volume information"}


@dataclass(frozen=True)
class Limits:
    """A corpus's maximum `entries`, `unpacked_bytes` inside a zip, and `hours` of speech in use.

    `split_hours` is the speech that a split shares among its speakers.
    """

    entries: int
    unpacked_bytes: int
    hours: float
    split_hours: float = 4


LOCAL_LIMITS = Limits(entries=500_000, unpacked_bytes=100_000 * MB, hours=36)
UPLOAD_LIMITS = Limits(entries=50_000, unpacked_bytes=2_000 * MB, hours=5)
MAX_UPLOAD_BYTES = 500 * MB


@dataclass(frozen=True, order=True)
class File:
    """`parts` is the path below the corpus's root. `source()` gives a path or the bytes."""

    parts: tuple[str, ...]
    size: int = field(compare=False)
    source: Callable[[], Path | bytes] = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def read_bytes(self) -> bytes:
        source = self.source()
        try:
            return source if isinstance(source, bytes) else source.read_bytes()
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read ({error.strerror}).") from error


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name.lower() in _IGNORED_NAMES


def _escape_name(name: str) -> str:
    """A file's name need not be valid Unicode, but a speaker's must be."""
    return os.fsencode(name).decode(errors="backslashreplace")


def list_directory(root: Path, limits: Limits) -> list[File]:
    """Every file below `root`, in order. Links are followed, except in a cycle."""
    files: list[File] = []

    def visit_directory(directory: str, parts: tuple[str, ...], ancestors: frozenset[str]) -> None:
        if (real_path := os.path.realpath(directory)) in ancestors:
            return
        for entry in list(os.scandir(directory)):
            if _is_ignored(entry.name):
                continue
            entry_parts = (*parts, _escape_name(entry.name))
            try:
                status = entry.stat()
            except OSError:  # A broken link, which is named when it fails to open.
                files.append(File(entry_parts, 0, partial(Path, entry.path)))
                continue
            if stat.S_ISDIR(status.st_mode):
                visit_directory(entry.path, entry_parts, ancestors | {real_path})
            elif stat.S_ISREG(status.st_mode):
                files.append(File(entry_parts, status.st_size, partial(Path, entry.path)))
            if len(files) > limits.entries:
                raise InputError(
                    f"{root}: holds over {limits.entries:,} files. Name a smaller directory."
                )

    try:
        visit_directory(os.fspath(root), (), frozenset())
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    return sorted(files)


@contextmanager
def open_zip(source: Path | bytes, name: str, limits: Limits) -> Iterator[list[File]]:
    """Every file in the zip, in order; they can be read until the block ends."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(
            f"{name}: not a zip file, or damaged. A corpus is a directory, a zip or a manifest."
        ) from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error
    with archive:
        _check_zip_limits(archive.infolist(), name, limits)
        files, lock = [], threading.Lock()
        for member in archive.infolist():
            parts = _parse_member_path(member, name)
            is_directory = member.filename.endswith(("/", "\\"))
            if parts and not is_directory and not any(map(_is_ignored, parts)):
                read_member = partial(_read_member, archive, member, "/".join(parts), lock)
                files.append(File(parts, member.file_size, read_member))
        yield sorted(files)


def _check_zip_limits(members: list[zipfile.ZipInfo], name: str, limits: Limits) -> None:
    if len(members) > limits.entries:
        raise InputError(
            f"{name}: has {len(members):,} entries, and the limit is {limits.entries:,}. "
            "Zip fewer files."
        )
    if (size := sum(member.file_size for member in members)) > limits.unpacked_bytes:
        raise InputError(
            f"{name}: unpacks to {size // MB:,} MB, and the limit is "
            f"{limits.unpacked_bytes // MB:,} MB. Zip fewer files."
        )
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{name}: needs a password. Zip it again without one.")
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{name}: uses an unusual compression. Zip it again with Deflate.")


def _parse_member_path(member: zipfile.ZipInfo, name: str) -> tuple[str, ...]:
    path = member.filename
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without setting this flag.
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    parts = tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
    if ".." in parts:
        raise InputError(f"{name}: its entry {path} points outside the zip. Zip it again.")
    return parts


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, lock: threading.Lock
) -> bytes:
    if member.file_size > MAX_MEMBER_BYTES:
        raise InputError(f"{name}: is over {MAX_MEMBER_BYTES // MB} MB. Save it as FLAC.")
    try:
        with lock, archive.open(member) as file:
            return file.read(member.file_size)  # No more than it declared, whatever it holds.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{name}: is damaged inside the zip. Zip it again.") from error
