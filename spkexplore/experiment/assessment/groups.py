"""Error rates by a metadata column, at one shared threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.errors import InputError
from spkexplore.experiment.assessment.protocol import build_trial_mask, collect_trials
from spkexplore.experiment.result import Result
from spkexplore.scoring.requirement import Rate

MAX_VALUE_COUNT = 200
_MAX_DEFAULT_VALUE_COUNT, _MAX_DEFAULT_COLUMN_COUNT = 6, 3
MISSING_VALUE = "(empty)"


@dataclass(frozen=True)
class GroupRates:
    """The rates of the callers whose `column` is `value`. A rate with no trials is None.

    `same_group_far` counts only claims on speakers who enrolled with the same value, and
    `other_group_far` only claims on those who enrolled with another.
    """

    column: str
    value: str
    speaker_count: int
    far: Rate | None
    frr: Rate | None
    same_group_far: Rate | None
    other_group_far: Rate | None


def _get_value(recording: Recording, column: str) -> str:
    is_speaker = column == "speaker"
    return recording.speaker if is_speaker else recording.metadata.get(column, MISSING_VALUE)


def count_values(corpus: Corpus) -> dict[str, int]:
    """The number of distinct values among the tests, for each column that can form groups."""
    columns = (*corpus.metadata_columns, "speaker")
    return {column: len({_get_value(test, column) for test in corpus.test}) for column in columns}


def resolve_columns(corpus: Corpus, by: str | Sequence[str] | None) -> tuple[str, ...]:
    """Validate the columns in `by`. None selects the first metadata columns with a few values."""
    counts = count_values(corpus)
    if by is None:
        columns = [c for c in corpus.metadata_columns if 2 <= counts[c] <= _MAX_DEFAULT_VALUE_COUNT]
        return tuple(columns[:_MAX_DEFAULT_COLUMN_COUNT])
    columns = [" ".join(name.lower().split()) for name in ([by] if isinstance(by, str) else by)]
    for column in columns:
        if column not in counts:
            raise InputError(
                f"by must name columns of {corpus.name} ({', '.join(counts)}), got {column!r}. "
                "Columns come from a manifest or a speaker pattern."
            )
        if counts[column] > MAX_VALUE_COUNT:
            raise InputError(
                f"by: column {column!r} has {counts[column]:,} values, and the limit is "
                f"{MAX_VALUE_COUNT}. Put them into fewer groups."
            )
    return tuple(dict.fromkeys(columns))


def compute_group_rates(result: Result, column: str, threshold: float) -> list[GroupRates]:
    """One entry for each value of `column` among the tests, in sorted order."""
    corpus, mask = result.corpus, build_trial_mask(result)
    test_values = np.array([_get_value(test, column) for test in corpus.test], object)
    model_values = [
        {_get_value(corpus.enrol[index], column) for index in indices} - {MISSING_VALUE}
        for indices in corpus.enrol.indices_by_model.values()
    ]
    has_value = np.array([bool(values) for values in model_values])
    trials, (rows, columns) = collect_trials(result, mask), np.nonzero(mask)
    groups = []
    for value in sorted(set(test_values)):
        is_member = (test_values == value)[rows]
        own, claims = trials.select(is_member), columns[is_member]
        is_same = np.array([value in values for values in model_values])
        is_other = has_value & ~is_same & (value != MISSING_VALUE)
        groups.append(
            GroupRates(
                column,
                value,
                len(np.unique(own.test_speakers)),
                own.estimate_far(threshold),
                own.estimate_frr(threshold),
                own.select(is_same[claims]).estimate_far(threshold),
                own.select(is_other[claims]).estimate_far(threshold),
            )
        )
    return groups
