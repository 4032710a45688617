"""Finished cells on disk, one file each, written atomically.

A file is named by a digest of everything that determines its scores: the corpus, the noise, the
condition, the system, the settings and the code. So a stale cell is never found, and renaming a
corpus or a noise file changes nothing. A file holds no audio and no speaker's name.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spkexplore import __version__
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.evaluation import prepare_corpus
from spkexplore.experiment.result import Result
from spkexplore.experiment.sweep.grids import Cell
from spkexplore.runtime import disk
from spkexplore.runtime.cache_key import PUBLIC, compute_cache_key
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.paths import get_cache_directory
from spkexplore.systems.base import Scores

FORMAT = 1
# Computed on import, so that it describes the running code even if the files are then edited.
CODE_DIGEST = disk.compute_code_digest()


def get_default_output_directory() -> Path:
    return get_cache_directory() / "sweeps"


@memoize
def _compute_content_digest(value: Audio | Corpus) -> str:
    """Digest `value` without its privacy scopes, which are new each time that it is loaded."""
    if isinstance(value, Audio):
        return compute_cache_key(value.samples, value.rate).digest
    roles: dict[str, Any] = {
        name: Recordings(replace(r, scopes=PUBLIC) if r.scopes else r for r in role)
        for name, role in vars(value).items()
        if isinstance(role, Recordings)
    }
    return replace(value, **roles).cache_key.digest


def _get_key_parts(value: Any) -> Any:
    if isinstance(value, Audio | Corpus):
        return _compute_content_digest(value)
    if is_dataclass(value):
        return [_get_key_parts(getattr(value, each.name)) for each in fields(value)]
    return value


@dataclass(frozen=True, eq=False)
class Shelf:
    """The store of one corpus's finished cells.

    Attributes
    ----------
    directory : Where the cells are kept. Without one, only `evaluate`'s memory cache holds them.
    cached : Without a `directory`, keep the cells in the bounded disk cache, except for those of
        private audio or of a user's system.
    """

    corpus: Corpus
    directory: Path | str | None = None
    cached: bool = False

    def compute_key(self, cell: Cell) -> str:
        """Return a digest that is equal for cells with equal scores, in any process."""
        parts = map(_get_key_parts, (self.corpus, cell.to_canonical().condition, cell.settings))
        return compute_cache_key(FORMAT, CODE_DIGEST, cell.fingerprint, *parts).digest[:32]

    def _get_path(self, cell: Cell) -> Path | None:
        name = f"{self.compute_key(cell)}.npz"
        if self.directory:
            return Path(self.directory) / name
        if self.cached and not compute_cache_key(self.corpus, cell).scopes:
            return disk.get_entry_directory() / name
        return None

    def __contains__(self, cell: Cell) -> bool:
        """Whether the cell has a file, which may still turn out to be damaged."""
        return (path := self._get_path(cell)) is not None and path.is_file()

    def load(self, cell: Cell) -> Result | None:
        """Return the cell's result, or None if it is absent, damaged or in another format."""
        scores = (path := self._get_path(cell)) and read_cell_scores(path)
        return self.build_result(cell, scores) if scores else None

    def save(self, cell: Cell, result: Result) -> None:
        if (path := self._get_path(cell)) is None:
            return
        about = json.dumps({"format": FORMAT, "spkexplore": __version__} | result.row())
        scores = result.scores
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with disk.atomic_write(path) as file:
                np.savez(file, about=about, raw=scores.raw, final=scores.final, truth=result.truth)
        except OSError as error:
            if self.directory:
                raise InputError(
                    f"{path.parent}: cannot keep results there ({error.strerror}). "
                    "Name another output directory."
                ) from error
        if not self.directory:
            disk.evict_entries()

    def build_result(self, cell: Cell, scores: Scores) -> Result:
        corpus = prepare_corpus(self.corpus, cell.condition, cell.settings)
        return Result(corpus, cell.condition, cell.system, cell.settings, scores)


def read_cell_scores(path: Path) -> Scores | None:
    """Return the scores in a cell file of any release, or None if it cannot be read."""
    # A damaged archive can raise almost any exception.
    with suppress(Exception), path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
        is_intact = stored.zip is not None and stored.zip.testzip() is None
        if is_intact and json.loads(stored["about"].item())["format"] == FORMAT:
            return Scores(stored["raw"], stored["final"])
    return None
