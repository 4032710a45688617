"""Reading a directory or zip of hand-ins. Each file is parsed as a table, and is never run."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path, PurePosixPath

from spkexplore.corpus.tree import UPLOAD_LIMITS, File, list_directory, open_zip
from spkexplore.errors import InputError
from spkexplore.io.score_tables import (
    DEFAULT_OPTIONS,
    Measurement,
    ScoreOptions,
    SystemScores,
    measure_system,
    read_systems,
)
from spkexplore.io.trial_keys import TrialKey
from spkexplore.runtime.budget import MemoryBudgetError, reserve_memory

MAX_SUBMISSIONS = 1_000
_CODE_SUFFIXES = {".py", ".ipynb", ".m", ".r", ".sh", ".pkl", ".pickle", ".pt", ".exe"}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


def is_collection(path: str) -> bool:
    """Whether `path` names hand-ins rather than one table."""
    return path.lower().endswith(".zip") or Path(path).is_dir()


def read_submissions(
    source: Path | bytes, name: str, options: ScoreOptions = DEFAULT_OPTIONS
) -> dict[str, SystemScores | str]:
    """Each hand-in's scores by its name, or the reason that it cannot be read."""
    listing: AbstractContextManager[list[File]]
    if isinstance(source, Path) and source.is_dir():
        listing = nullcontext(list_directory(source, UPLOAD_LIMITS))
    else:
        listing = open_zip(source, name, UPLOAD_LIMITS)
    with listing as files:
        files = [file for file in files if file.parts[-1].lower() not in _SYSTEM_FILES]
        if not 0 < len(files) <= MAX_SUBMISSIONS:
            raise InputError(
                f"{name}: holds {len(files):,} files, and must hold 1 to {MAX_SUBMISSIONS:,} "
                "tables of scores."
            )
        submissions: dict[str, SystemScores | str] = {}
        for file, submitter in zip(files, _name_submissions(files), strict=True):
            try:
                submissions[submitter] = replace(_read_submission(file, options), name=submitter)
            except MemoryBudgetError:
                raise
            except InputError as error:
                submissions[submitter] = str(error)
        return submissions


def _name_submissions(files: list[File]) -> list[str]:
    """Paths less any wrapping directories: the directory alone for one that holds a single file,
    as a course site gives each student, and otherwise without the extension."""
    paths = [PurePosixPath(file.name) for file in files]
    while len({path.parts[0] for path in paths}) == 1 and all(len(p.parts) > 1 for p in paths):
        paths = [PurePosixPath(*path.parts[1:]) for path in paths]
    file_counts = Counter(path.parent for path in paths)
    names = [
        str(
            path.parent
            if path.parent.parts and file_counts[path.parent] == 1
            else path.parent / path.stem
        )
        for path in paths
    ]
    name_counts = Counter(names)
    return [n if name_counts[n] == 1 else str(p) for n, p in zip(names, paths, strict=True)]


def _read_submission(file: File, options: ScoreOptions) -> SystemScores:
    name = file.parts[-1]
    if PurePosixPath(name).suffix.lower() in _CODE_SUFFIXES:
        raise InputError(f"{name}: is code or a model, which is never run. Hand in its scores.")
    reserve_memory(file.size)
    try:
        first, *others = read_systems(file.source(), name, options)
    finally:
        reserve_memory(-file.size)
    if others:
        raise InputError(f"{name}: has {len(others) + 1} systems. Hand in one system's scores.")
    return replace(first, table=replace(first.table, labels=None))  # Only the key's labels count.


def measure_submission(submission: SystemScores | str, key: TrialKey) -> Measurement | str:
    """The hand-in's error rates on `key`, or the reason that it has none."""
    if isinstance(submission, str):
        return submission
    try:
        return measure_system(submission, key)
    except MemoryBudgetError:
        raise
    except InputError as error:
        return str(error)
