"""Resolve the paths that a table gives to the files of a corpus."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

from spkexplore.corpus.layouts import normalise_name, strip_audio_extension
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError


def _split_path(path: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", strip_audio_extension(normalise_name(path)))
    return tuple(part for part in parts if part not in ("", "."))


class PathIndex:
    """Finds the `names` that a path means, though it be longer or shorter than theirs, in another
    letter case, or with another extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_path: dict[tuple[str, ...], list[str]] = {}
        self._by_suffix: dict[tuple[str, ...], list[str]] = {}
        for name in names:
            parts = _split_path(name)
            self._by_path.setdefault(parts, []).append(name)
            for start in range(1, len(parts)):
                self._by_suffix.setdefault(parts[start:], []).append(name)

    def find_names(self, path: str) -> list[str]:
        """Return the names that share the longest suffix with `path`: more than one if `path` is
        ambiguous. If several differ only in extension, the one with that of `path` is chosen."""
        parts = _split_path(path)
        for start in range(len(parts)):
            names = self._by_path.get(parts[start:], [])
            # A bare file name is enough only if the path gives no directory to contradict it.
            if not names and (start == 0 or len(parts) - start > 1):
                names = self._by_suffix.get(parts[start:], [])
                if start and len(names) > 1:
                    return []
            if names:
                base_name = normalise_name(re.split(r"[/\\]", path)[-1])
                exact = [n for n in names if normalise_name(posixpath.basename(n)) == base_name]
                is_one_stem = len({_split_path(name) for name in names}) == 1
                return exact if exact and is_one_stem else names
        return []


class FileResolver:
    """Resolves the paths in a table to files.

    Parameters
    ----------
    list_files : Lists the corpus's files. It is called only if a path is not found on disk.
    root : The corpus's directory on this machine, or None for a zip, outside which nothing is
        ever opened.
    """

    def __init__(self, list_files: Callable[[], list[File]], root: Path | None) -> None:
        self._list_files, self._root = list_files, root

    @cached_property
    def _files(self) -> dict[str, File]:
        return {file.name: file for file in self._list_files()}

    @cached_property
    def _index(self) -> PathIndex:
        return PathIndex(self._files)

    def resolve_path(self, path: str, table: File, location: str) -> File | None:
        """Return the file that `path` means in `table`, or None. `location` starts an error."""
        path, directory = path.replace("\\", "/"), "/".join(table.parts[:-1])
        # Beside the table; in Common Voice's clips/; or above a Kaldi recipe's data/NAME/.
        bases = (directory, posixpath.join(directory, "clips"), posixpath.join(directory, "../.."))
        candidates = [posixpath.normpath(posixpath.join(base, path)) for base in bases]
        if table.parts[-1] != "wav.scp":
            candidates.pop()
        elif self._root is not None:  # Kaldi's own rule: relative to the working directory.
            candidates.append(os.path.abspath(path))  # noqa: PTH100
        for candidate in candidates:
            if file := self._find_exact(candidate):
                return file
        names = self._index.find_names(path)
        if len(names) > 1:
            raise InputError(
                f"{location}: {path} could be {names[0]} or {names[1]}. Write its whole path."
            )
        return self._files[names[0]] if names else None

    def _find_exact(self, name: str) -> File | None:
        if self._root is None:
            return self._files.get(name)
        path = os.path.normpath(self._root / name)
        if not os.path.isfile(path):  # noqa: PTH113  # Unlike Path's, never raises.
            return None
        parts = Path(os.path.relpath(path, self._root)).parts
        return File(parts, Path(path).stat().st_size, partial(Path, path))
