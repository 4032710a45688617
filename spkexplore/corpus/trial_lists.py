"""Reading trial lists and score tables, as Kaldi, VoxCeleb, NIST or a spreadsheet writes them.

No row is dropped or guessed at: one that cannot be parsed is an error that gives its line number
and value. Rows are parsed in blocks, into 9 bytes each and 4 more for each column of names.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from spkexplore.corpus.table_blocks import Block
from spkexplore.corpus.tables import Layout, TableInput, open_table, quote_cells
from spkexplore.corpus.trial_layouts import Label, find_layout, parse_label
from spkexplore.errors import InputError
from spkexplore.runtime.budget import reserve_memory
from spkexplore.runtime.threads import raise_if_cancelled
from spkexplore.units import Array

MAX_ROWS = 150_000_000
MAX_NAMES = 2_000_000
_MAX_SCORE = 1e100
_BYTES_PER_NAME = 200
_NAME_COLUMNS = ("enrol", "test", "system", "test_speaker", "condition", "score_type")
_REQUIRED_CELLS = ("enrol", "test", "system")
_GROUP_SEPARATOR = "[ \xa0\u202f'’]"
_GROUP_START = r"^[-+]?[1-9]\d{0,2}"
# Thousands separators are unambiguous if they are spaces, or if a decimal mark follows.
_GROUPED_NUMBERS = (
    (_GROUP_START + r"(,\d{3})+\.\d+$", ","),
    (_GROUP_START + r"(\.\d{3})+,\d+$", r"\."),
    (_GROUP_START + "(" + _GROUP_SEPARATOR + r"\d{3})+([.,]\d+)?$", _GROUP_SEPARATOR),
)


@dataclass(frozen=True, eq=False)
class TrialTable:
    """One entry for each row of a file.

    `labels` holds `Label.TARGET`, `NONTARGET` or `SPOOF`. `names` has those of the columns enrol,
    test, system, test_speaker, condition and score_type that the file has. `line_offsets` is
    (2, n): from each row on, the amount by which line numbers exceed row indices.
    """

    name: str
    names: Mapping[str, pd.Categorical]
    labels: Array | None
    scores: Array | None = None
    layout: Layout | None = None
    line_offsets: Array | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        columns = (self.scores, self.labels, *self.names.values())
        return next(len(column) for column in columns if column is not None)

    def locate_row(self, row: int) -> str:
        """The file and line of `row`, for an error message."""
        if self.line_offsets is None:
            return self.name
        starts, offsets = self.line_offsets
        return f"{self.name}, line {row + offsets[np.searchsorted(starts, row, 'right') - 1]}"

    def select(self, rows: Array) -> TrialTable:
        """The table of these `rows` alone, which keep their line numbers."""
        offsets = None
        if self.line_offsets is not None:
            starts, old_offsets = self.line_offsets
            lines = rows + old_offsets[np.searchsorted(starts, rows, "right") - 1]
            offsets = _compress_line_numbers(lines, 0).T
        return replace(
            self,
            names={key: _drop_unused(column[rows]) for key, column in self.names.items()},
            labels=None if self.labels is None else self.labels[rows],
            scores=None if self.scores is None else self.scores[rows],
            line_offsets=offsets,
        )

    def describe_trial(self, row: int) -> str:
        ids = [repr(self.names[key][row][:100]) for key in ("enrol", "test") if key in self.names]
        return " against ".join(ids) or "this trial"

    def compute_pair_keys(self, rows: Array | slice = slice(None)) -> Array:
        """An integer for each of `rows`, equal where enrol and test both are."""
        tests = self.names["test"]
        enrols = self.names["enrol"].codes[rows].astype(np.int64) if "enrol" in self.names else 0
        return enrols * len(tests.categories) + tests.codes[rows].astype(np.int64)


def _drop_unused(column: pd.Categorical) -> pd.Categorical:
    """Unlike `remove_unused_categories`, this does not sort the rows' codes."""
    is_used = np.zeros(len(column.categories), bool)
    is_used[column.codes] = True
    codes = (np.cumsum(is_used, dtype=np.int32) - 1)[column.codes]
    return pd.Categorical.from_codes(codes, column.categories[is_used])


def _compress_line_numbers(lines: Array, first_row: int) -> Array:
    """(n, 2): each row at which line number minus row index changes, and its new value."""
    offsets = lines - np.arange(first_row, first_row + len(lines))
    changes = np.flatnonzero(np.diff(offsets, prepend=-1))
    return np.column_stack([changes + first_row, offsets[changes]]).astype(np.int32)


def read_trial_list(source: TableInput, name: str | None = None) -> TrialTable:
    """Read lines of `enrol test [label]` (Kaldi), `label enrol test` (VoxCeleb), or a table with
    those headings. `names` has enrol and test; `labels` is None if the list has none."""
    trials = read_trial_table(source, name, has_scores=False)
    if not {"enrol", "test"} <= trials.names.keys():
        raise InputError(f"{trials.name}: a trial list needs the columns enrol and test.")
    if (row := find_duplicate(trials.compute_pair_keys())) is not None:
        raise InputError(
            f"{trials.locate_row(row)}: {trials.describe_trial(row)} is listed twice. Keep one."
        )
    return trials


def find_duplicate(keys: Array) -> int | None:
    """The index of a repeat of an earlier key, or None."""
    ordered = np.sort(keys)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(np.flatnonzero(keys == repeats[0])[1]) if len(repeats) else None


def read_trial_table(
    source: TableInput,
    name: str | None = None,
    *,
    has_scores: bool = True,
    chosen: Mapping[str, str] | None = None,
) -> TrialTable:
    """Read a table of scores, or of trials alone. `chosen` is as for `find_layout`."""
    with open_table(source, name) as table:
        layout = find_layout(table, has_scores=has_scores, chosen=chosen or {})
        parser = _Parser(table.name, layout)
        for block in table.iter_blocks(layout):
            raise_if_cancelled()
            parser.add_block(block)
        return parser.build_table()


class _NameEncoder:
    """Numbers the distinct cells of a column. Encoding hashes every known name again, so cells
    wait until they outnumber the names, which keeps the total time linear."""

    def __init__(self) -> None:
        self.names, self._codes = pa.array([], pa.string()), bytearray()
        self._pending: list[Any] = []

    def add_cells(self, cells: Any) -> None:
        reserve_memory(cells.nbytes + 4 * len(cells))
        self._pending.append(cells)
        if sum(map(len, self._pending)) >= 2 * len(self.names):
            self._encode_pending()

    def _encode_pending(self) -> None:
        known_count = len(self.names)
        encoded = pa.concat_arrays([self.names, *self._pending]).dictionary_encode()
        self.names = encoded.dictionary
        self._codes += encoded.indices.to_numpy()[known_count:].tobytes()
        released_bytes = sum(cells.nbytes for cells in self._pending)
        reserve_memory(_BYTES_PER_NAME * (len(self.names) - known_count) - released_bytes)
        self._pending = []

    def build_column(self) -> pd.Categorical:
        self._encode_pending()
        names = pd.Index(self.names.to_pylist(), object)
        return pd.Categorical.from_codes(np.frombuffer(self._codes, np.int32), names)


class _Parser:
    """Converts blocks of text to arrays. A bytearray grows in place, so nothing is held twice."""

    def __init__(self, name: str, layout: Layout) -> None:
        self.name, self.layout, self.row_count = name, layout, 0
        self.buffers: dict[str, bytearray] = defaultdict(bytearray)
        self.encoders = {key: _NameEncoder() for key in _NAME_COLUMNS if key in layout.columns}
        self.first_marks: dict[str, str] = {}
        self.first_labels: dict[Label, str] = {}

    def add_block(self, block: Block) -> None:
        if self.row_count + len(block) > MAX_ROWS:
            raise InputError(f"{self.name}: has over {MAX_ROWS:,} rows. Split it by system.")
        columns, arrays = self.layout.columns, {}
        if not self.layout.header and (is_short := block.widths < self.layout.width).any():
            line, cells = block.get_row(int(is_short.argmax()))
            raise InputError(
                f"{self.name}, line {line}: {quote_cells(cells)} has {len(cells)} of the "
                f"{self.layout.width} cells that other rows have. Complete it, or remove it."
            )
        if "score" in columns:
            arrays["score"] = self._parse_scores(block)
        if "label" in columns:
            arrays["label"] = self._parse_labels(block)
        for key, encoder in self.encoders.items():
            encoder.add_cells(self._parse_names(block, key))
        self._limit_names()
        arrays["lines"] = _compress_line_numbers(block.line_numbers, self.row_count)
        reserve_memory(sum(array.nbytes for array in arrays.values()))
        for key, array in arrays.items():
            self.buffers[key] += array.tobytes()
        self.row_count += len(block)

    def _describe_cell(self, block: Block, key: str, row: int) -> str:
        cell = block.get_column(self.layout.columns[key])[row].as_py()
        return f"line {block.line_numbers[row]}: {quote_cells([cell]) if cell else 'an empty cell'}"

    def _refuse_cell(self, block: Block, key: str, is_invalid: Array, problem: str) -> NoReturn:
        location = self._describe_cell(block, key, int(np.argmax(is_invalid)))
        raise InputError(f"{self.name}, {location} {problem}")

    def _parse_scores(self, block: Block) -> Array:
        cells = block.get_column(self.layout.columns["score"])
        try:
            scores = cells.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            cells = _remove_grouping(pc.replace_substring(cells, "−", "-"))
            numbers = pc.replace_substring(cells, ",", ".")
            is_number = pc.match_substring_regex(
                numbers, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
            )
            scores = pc.if_else(is_number, numbers, "nan").cast(pa.float64()).to_numpy()
        if (is_invalid := ~(np.abs(scores) < _MAX_SCORE)).any():
            problem = "is not a score. Each trial needs a finite number."
            self._refuse_cell(block, "score", is_invalid, problem)
        for mark in {".", ","} - self.first_marks.keys():
            if (row := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0:
                self.first_marks[mark] = self._describe_cell(block, "score", row)
        if len(self.first_marks) == 2:
            raise InputError(
                f"{self.name}, {self.first_marks['.']} is ambiguous beside "
                f"{self.first_marks[',']}. Write one decimal mark, and no thousands separators."
            )
        return scores

    def _parse_labels(self, block: Block) -> Array:
        encoded = block.get_column(self.layout.columns["label"]).dictionary_encode()
        indices, labels = encoded.indices.to_numpy(), []
        for index, cell in enumerate(encoded.dictionary):
            if (label := parse_label(cell.as_py())) is None:
                problem = "is not a label. Use target or nontarget, 1 or 0, or true or false."
                self._refuse_cell(block, "label", indices == index, problem)
            if label not in self.first_labels:
                row = int(np.argmax(indices == index))
                self.first_labels[label] = self._describe_cell(block, "label", row)
            labels.append(label)
        return np.array(labels, np.int8)[indices]

    def _parse_names(self, block: Block, key: str) -> Any:
        cells = block.get_column(self.layout.columns[key])
        if key in _REQUIRED_CELLS and (is_empty := pc.binary_length(cells).to_numpy() == 0).any():
            self._refuse_cell(block, key, is_empty, f"is under {key}. Fill in every row's.")
        if (
            key == "test" and "side" in self.layout.columns
        ):  # NIST's second channel is another test.
            sides = pc.utf8_lower(block.get_column(self.layout.columns["side"]))
            with_side = pc.binary_join_element_wise(cells, sides, ":")
            cells = pc.if_else(pc.equal(sides, "b"), with_side, cells)
        if pc.any(pc.starts_with(cells, "'")).as_py():  # Escaped for a spreadsheet.
            cells = pc.replace_substring_regex(cells, r"^'([-=+@])", r"\1")
        return cells

    def _limit_names(self) -> None:
        """Past `MAX_NAMES`, a labelled table does without its names, and so its speakers."""
        for key in [key for key, each in self.encoders.items() if len(each.names) > MAX_NAMES]:
            if key == "system" or not {"score", "label"} <= self.layout.columns.keys():
                raise InputError(f"{self.name}: has over {MAX_NAMES:,} names under {key}.")
            self.encoders = {k: each for k, each in self.encoders.items() if k == "system"}

    def _build_labels(self) -> tuple[Array, tuple[str, ...]]:
        labels, seen = np.frombuffer(self.buffers["label"], np.int8), self.first_labels
        conflicts = (Label.MINUS_ONE, Label.NONTARGET), (Label.BONAFIDE, Label.TARGET)
        for first, second in (*conflicts, (Label.BONAFIDE, Label.NONTARGET)):
            if first in seen and second in seen:
                raise InputError(
                    f"{self.name}, {seen[first]} is ambiguous beside {seen[second]}. Use one pair "
                    "of labels."
                )
        if Label.BONAFIDE in seen:
            note = "is labelled bonafide and spoof only, which count as target and non-target."
            return (labels == Label.BONAFIDE).view(np.int8), (f"{self.name} {note}",)
        if Label.MINUS_ONE in seen:
            labels[labels == Label.MINUS_ONE] = Label.NONTARGET
        return labels, ()

    def build_table(self) -> TrialTable:
        if not self.row_count:
            raise InputError(f"{self.name}: has a header but no rows.")
        columns = self.layout.columns
        labels, notes = self._build_labels() if "label" in columns else (None, ())
        names = {key: encoder.build_column() for key, encoder in self.encoders.items()}
        scores = np.frombuffer(self.buffers["score"], np.float64) if "score" in columns else None
        offsets = np.frombuffer(self.buffers["lines"], np.int32).reshape(-1, 2).T
        return TrialTable(self.name, names, labels, scores, self.layout, offsets, notes)


def _remove_grouping(cells: Any) -> Any:
    for pattern, separator in _GROUPED_NUMBERS:
        if pc.any(is_grouped := pc.match_substring_regex(cells, pattern)).as_py():
            cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, separator, ""), cells)
    return cells
