"""The key of an evaluation, a trial list with labels, and joining a table of scores to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from spkexplore.corpus.names import match_names
from spkexplore.corpus.tables import TableInput, read_table
from spkexplore.corpus.trial_layouts import Label
from spkexplore.corpus.trial_lists import TrialTable, find_duplicate, read_trial_table
from spkexplore.corpus.trial_speakers import infer_speakers
from spkexplore.errors import InputError
from spkexplore.runtime.budget import reserve_memory
from spkexplore.units import Array

_BLOCK_SIZE = 1 << 20


class TrialMismatchError(InputError):
    """The scores are not for the key's trials."""


@dataclass(frozen=True, eq=False)
class TrialKey:
    """`aliases` maps a name in `table` to another that scores may use: an export's paths to the
    corpus's own names. `corpus_label` is set if the key was built from a corpus."""

    table: TrialTable
    aliases: Mapping[str, str] = field(default_factory=dict)
    corpus_label: str | None = None

    @cached_property
    def speakers(self) -> tuple[Array, Array] | None:
        """Each trial's test speaker and model speaker as numbers, or None if they are unknown."""
        if (speakers := infer_speakers(self.table)) is None:
            return None
        names = self.table.names
        return speakers[0][names["test"].codes], speakers[1][names["enrol"].codes]

    @cached_property
    def pair_index(self) -> tuple[Array, Array]:
        """The sorted keys of `TrialTable.compute_pair_keys`, and the row of each."""
        reserve_memory(20 * len(self.table))
        keys = self.table.compute_pair_keys()
        rows = np.argsort(keys).astype(np.int32)
        keys.sort()
        if (is_repeat := keys[1:] == keys[:-1]).any():
            row = int(rows[is_repeat.argmax() :][:2].max())
            trial = self.table.describe_trial(row)
            raise InputError(f"{self.table.locate_row(row)}: {trial} is listed twice. Keep one.")
        return keys, rows

    def match_column(self, table: TrialTable, column: str) -> Array:
        """For each name of `table` under `column`, its code in this key, or −1."""
        listed, given = (list(each.names[column].categories) for each in (self.table, table))
        candidates = [match_names(listed, given)]
        if self.aliases:
            candidates.append(match_names([self.aliases.get(name, name) for name in listed], given))
        return max(candidates, key=lambda codes: np.count_nonzero(codes >= 0))


def read_key(source: TableInput, name: str) -> TrialKey:
    """Read a trial list with labels. An export's `files.csv` beside it supplies the aliases."""
    table = read_trial_table(source, name, has_scores=False)
    if table.labels is None:
        raise InputError(
            f"{name}: has no labels, as in {table.describe_trial(0)}. Give the list that says "
            "target or nontarget; for a blind export, that is its key file."
        )
    if not ((table.labels == Label.TARGET).any() and (table.labels == Label.NONTARGET).any()):
        raise InputError(
            f"{name}: needs both target and non-target trials among its {len(table):,}."
        )
    aliases: dict[str, str] = {}
    if isinstance(source, str | Path):
        index = Path(source).with_name("files.csv")
        if index.is_file() and index.with_name("export.json").is_file():
            headings = {key: [key] for key in ("path", "speaker", "source")}
            files = read_table(index, str(index), headings, list(headings))
            files = files.replace(r"^'([-=+@])", r"\1", regex=True)
            aliases |= zip(files["path"], files["source"], strict=True)
            aliases |= zip(files["path"].str.rpartition("/")[0], files["speaker"], strict=True)
    key = TrialKey(table, aliases)
    if "test" in table.names:
        _ = key.pair_index  # Reports a repeated trial once, rather than against each hand-in.
    return key


def align_scores(table: TrialTable, key: TrialKey) -> tuple[Array, int]:
    """The score of each of the key's trials, in its order, and the number of scores left over.

    Rows are matched by their names, or by position if the two tables do not both have names.
    """
    assert table.scores is not None and key.table.labels is not None
    reserve_memory(16 * len(key.table))
    rows = _find_rows(table, key)
    if table.labels is not None and (differs := table.labels[rows] != key.table.labels).any():
        trial = int(differs.argmax())
        given, listed = Label(table.labels[rows[trial]]), Label(key.table.labels[trial])
        raise TrialMismatchError(
            f"{table.locate_row(rows[trial])}: {key.table.describe_trial(trial)} is labelled "
            f"{given.name.lower()}, but {listed.name.lower()} in {key.table.name}."
        )
    return table.scores[rows], len(table) - len(rows)


def _find_rows(table: TrialTable, key: TrialKey) -> Array:
    """The row of `table` for each of the key's trials."""
    trials = key.table
    columns = [column for column in ("enrol", "test") if column in trials.names]
    if "test" in columns and all(column in table.names for column in columns):
        return _join_by_name(table, key)
    is_in_order = len(table) == len(trials)
    if "test" in columns and "test" in table.names:
        codes = key.match_column(table, "test")[table.names["test"].codes]
        if (codes >= 0).any() and len(trials.names["test"].categories) == len(trials):
            by_test = TrialTable(trials.name, {"test": trials.names["test"]}, trials.labels)
            return _join_by_name(table, TrialKey(by_test, key.aliases))
        if (
            is_in_order
            and (codes >= 0).any()
            and (differs := codes != trials.names["test"].codes).any()
        ):
            row = int(differs.argmax())
            raise TrialMismatchError(
                f"{table.locate_row(row)}: has {table.describe_trial(row)} where {trials.name} has "
                f"{trials.describe_trial(row)}. Keep the list's order, or add a column enrol."
            )
    if not is_in_order:
        raise TrialMismatchError(
            f"{table.name}: has {len(table):,} scores for {len(trials):,} trials. Give one for "
            "each trial in the list's order, or add the columns enrol and test."
        )
    return np.arange(len(table))


def _join_by_name(table: TrialTable, key: TrialKey) -> Array:
    trials, (sorted_keys, sorted_rows) = key.table, key.pair_index
    test_codes = key.match_column(table, "test")
    enrol_codes = key.match_column(table, "enrol") if "enrol" in trials.names else None
    rows, first_unused = np.full(len(trials), -1, np.int32), None
    for start in range(0, len(table), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        tests = test_codes[table.names["test"].codes[block]]
        enrols = 0 if enrol_codes is None else enrol_codes[table.names["enrol"].codes[block]]
        keys = enrols * len(trials.names["test"].categories) + tests
        positions = np.searchsorted(sorted_keys, keys).clip(max=len(trials) - 1)
        is_listed = (sorted_keys[positions] == keys) & (tests >= 0) & (enrols >= 0)
        if first_unused is None and not is_listed.all():
            first_unused = start + int(is_listed.argmin())
        matched, given = sorted_rows[positions[is_listed]], start + np.flatnonzero(is_listed)
        is_repeat = rows[matched] >= 0
        repeat = int(is_repeat.argmax()) if is_repeat.any() else find_duplicate(matched)
        if repeat is not None:
            raise InputError(
                f"{table.locate_row(given[repeat])}: {table.describe_trial(given[repeat])} was "
                "already scored. Keep one of its rows."
            )
        rows[matched] = given
    if (is_missing := rows < 0).any():
        advice = "Score them all."
        if first_unused is not None:
            advice = (
                f"It has {table.describe_trial(first_unused)}, which is not in {trials.name}. "
                "Check that both are for the same corpus and seed."
            )
        raise TrialMismatchError(
            f"{table.name}: has no score for {np.count_nonzero(is_missing):,} of the "
            f"{len(trials):,} trials, such as {trials.describe_trial(int(is_missing.argmax()))}. "
            f"{advice}"
        )
    return rows
