"""Checks on what a system returns, with errors that name the system."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from spkexplore.corpus.recordings import Recordings
from spkexplore.errors import InputError
from spkexplore.runtime.threads import Cancelled
from spkexplore.systems.base import RawScores, System
from spkexplore.units import Array
lazy from spkexplore.systems.plugins import describe_exception


@contextmanager
def report_user_errors(system: System, is_user_defined: bool) -> Iterator[None]:
    """Turn an exception in a user's code into an `InputError`, with the original as its cause."""
    try:
        yield
    except InputError, Cancelled:
        raise
    except Exception as error:
        if not is_user_defined:
            raise
        raise InputError(f"{system.name} raised {describe_exception(error)}") from error


def validate_scores(
    scores: RawScores | Array,
    system: System,
    model_ids: tuple[str, ...],
    tests: Recordings | None = None,
    row_count: int | None = None,
) -> RawScores:
    """A copy of `scores` as finite floats, with a column for each of `model_ids` and a row for each
    of `tests`. Without `tests`, the rows are impostors, and there are `row_count` or any number."""
    scores = scores if isinstance(scores, RawScores) else RawScores(scores)
    try:
        values = np.asarray(scores.values)
    except ValueError as error:
        raise InputError(f"{system.name} returned rows of different lengths.") from error
    if values.dtype.kind not in "fiub":
        description = values.dtype if values.ndim else type(scores.values).__name__
        raise InputError(f"{system.name} returned {description}; expected an array of real scores.")
    row_count = len(tests) if tests else row_count or len(np.atleast_1d(values))
    if values.shape != (expected_shape := (row_count, len(model_ids))):
        raise InputError(
            f"{system.name} returned scores of shape {values.shape}; expected {expected_shape}, "
            "which is (test_count, model_count)."
        )
    if not (is_finite := np.isfinite(values)).all():
        row, column = np.argwhere(~is_finite)[0]
        test = f"test {row} ({tests[row].name})" if tests else f"impostor {row}"
        value = "NaN" if np.isnan(values[row, column]) else "inf"
        raise InputError(
            f"{system.name} returned {value} for {test} "
            f"against model {column} ({model_ids[column]}); every score must be finite."
        )
    return replace(scores, values=values.astype(np.result_type(values, np.float32)))
