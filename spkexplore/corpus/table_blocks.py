"""Splitting delimited text and workbooks into blocks of cells, for `corpus.tables`."""

import csv
import io
import json
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, islice
from typing import IO, Any

import numpy as np
lazy import openpyxl
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from spkexplore.errors import InputError
from spkexplore.units import Array

WHITESPACE = " "
MAX_WORKBOOK_BYTES = 200_000_000
_BLOCK_CHARACTERS = 1 << 21
_MAX_LINE_CHARACTERS = 1 << 20
_MAX_LINES_PER_CELL = 100
_MAX_SHEETS = 20
_MAX_SHEET_COLUMNS = 1_000
_PREVIEW_ROWS = 300
_PADDING = " \t\n\0\xa0\u200b\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Block:
    """Non-empty rows. Row i is `cells[starts[i] : starts[i] + widths[i]]`, in an Arrow array."""

    line_numbers: Array
    cells: Any
    starts: Array
    widths: Array

    @classmethod
    def from_lists(cls, line_numbers: Array, rows: Any) -> Block:
        """Trim the cells of an Arrow list array, and drop trailing empty cells and empty rows."""
        cells, offsets = pc.utf8_trim(rows.values, _PADDING), rows.offsets.to_numpy()
        is_filled = pc.binary_length(cells).to_numpy() > 0
        filled_ends = np.arange(len(cells) + 1, dtype=np.int32)
        filled_ends[1:] *= is_filled
        widths = np.maximum.accumulate(filled_ends)[offsets[1:]] - offsets[:-1]
        return cls(line_numbers, cells, offsets[:-1], widths).select(widths > 0)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def select(self, index: Array | slice) -> Block:
        return Block(self.line_numbers[index], self.cells, self.starts[index], self.widths[index])

    def get_column(self, index: int) -> Any:
        """An Arrow string array, with "" for rows that end before `index`."""
        positions = pa.array(self.starts + index, mask=self.widths <= index)
        return self.cells.take(positions).fill_null("")

    def get_row(self, index: int) -> tuple[int, list[str]]:
        cells = self.cells.slice(self.starts[index], self.widths[index])
        return int(self.line_numbers[index]), cells.to_pylist()

    def to_rows(self) -> list[tuple[int, list[str]]]:
        return [self.get_row(index) for index in range(len(self))]

    def find_comments(self) -> Array:
        """A mask of `# comments` and Markdown code fences. `#N/A` is a value."""
        first = self.get_column(0)
        mask = pc.or_(pc.starts_with(first, "# "), pc.starts_with(first, "```"))
        return pc.or_(mask, pc.equal(first, "#")).to_numpy(zero_copy_only=False)

    def find_copies(self, header: Sequence[str]) -> Array:
        """A mask of the rows that equal `header`, in any letter case."""
        mask = self.widths == len(header)
        for index, heading in enumerate(header):
            if mask.any():
                cells = pc.utf8_lower(self.select(mask).get_column(index))
                mask[mask] = pc.equal(cells, heading.lower()).to_numpy(zero_copy_only=False)
        return mask


class TextSource:
    """Delimited text. Its dialects are the separators."""

    dialects: Sequence[str] = ("\t", ";", ",", "|", WHITESPACE)

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def _iter_texts(self, character_count: int) -> Iterator[str]:
        """Whole lines, about `character_count` at a time, not ending inside a quoted cell."""
        self._file.seek(0)
        encoding = json.detect_encoding(self._file.read(4))
        self._file.seek(0)
        stream = io.TextIOWrapper(self._file, encoding, "backslashreplace")
        try:
            while text := stream.read(character_count):
                lines, quote_count = [text], text.count('"')
                while len(lines) == 1 or (quote_count % 2 and len(lines) < _MAX_LINES_PER_CELL):
                    lines.append(stream.readline(_MAX_LINE_CHARACTERS))
                    quote_count += lines[-1].count('"')
                    if len(lines[-1]) == _MAX_LINE_CHARACTERS:
                        raise InputError(
                            f"{self._name}: has a line of over {_MAX_LINE_CHARACTERS:,} "
                            f"characters, at {lines[-1][:40]!r}. Write one row on each line."
                        )
                yield "".join(lines).removesuffix("\n")
        finally:
            if not self._file.closed:
                stream.detach()

    @cached_property
    def _head(self) -> str:
        with closing(self._iter_texts(1 << 17)) as texts:  # type: ignore[type-var]
            text = next(texts, "")
        if "\0\0\0" in text.rstrip("\0\n") or text.startswith(("%PDF", "\\x93NUMPY", "\\x80")):
            raise InputError(f"{self._name}: is not a table. Save it as CSV, text or xlsx.")
        return "\n".join(text.split("\n")[: 10 * _PREVIEW_ROWS])

    def read_head(self, dialect: str) -> Block:
        return _split_text(self._head, dialect, 1).select(slice(_PREVIEW_ROWS))

    def iter_blocks(self, dialect: str) -> Iterator[Block]:
        first_line = 1
        for text in self._iter_texts(_BLOCK_CHARACTERS):
            yield _split_text(text, dialect, first_line)
            first_line += text.count("\n") + 1


def _split_text(text: str, separator: str, first_line: int) -> Block:
    if '"' in text:
        text = text.replace("\t", " ") if separator == WHITESPACE else text
        indices, rows = zip(*_split_quoted_lines(text.split("\n"), separator), strict=True)
        lists = pa.array(rows, pa.list_(pa.string()))
        return Block.from_lists(np.array(indices) + first_line, lists)
    lines = pc.split_pattern(pa.array([text]), "\n").values
    if separator == WHITESPACE:
        lists = pc.utf8_split_whitespace(pc.utf8_ltrim(lines, _PADDING))
    else:
        lists = pc.split_pattern(lines, separator)
    return Block.from_lists(np.arange(len(lines)) + first_line, lists)


def _split_quoted_lines(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """(line index, cells). Quotation marks that do not enclose a cell, as in Common Voice's
    sentences, are ordinary characters, so that they never swallow the rows below them."""
    index = 0
    while index < len(lines):
        start = index
        remaining = (lines[i].strip(" \ufeff") + "\n" for i in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                is_multiline = start + reader.line_num > index + 1
                if is_multiline and any("\n" in cell and "\t" in cell for cell in cells):
                    break
                yield index, cells
                index = start + reader.line_num
        except csv.Error:
            pass
        if index < len(lines):
            yield index, lines[index].split(None if separator == WHITESPACE else separator)
            index += 1


class WorkbookSource:
    """An xlsx workbook. Its dialects are the names of its visible worksheets."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        with self._report_errors():
            if sum(e.file_size for e in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{name}: unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV."
                )
            self._workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = self._workbook.worksheets[:_MAX_SHEETS]
        self.dialects: Sequence[str] = [s.title for s in sheets if s.sheet_state == "visible"]

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        """openpyxl has no exception type of its own for a damaged file."""
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                yield
        except InputError, MemoryError:
            raise
        except Exception as error:
            message = f"{self._name}: is a zip, but not a readable xlsx workbook. Save it as CSV."
            raise InputError(message) from error

    def _iter_rows(self, dialect: str) -> Iterator[tuple[int, list[str]]]:
        sheet = self._workbook[dialect]
        sheet.reset_dimensions()  # Some writers store a wrong size.
        for line, values in enumerate(islice(sheet.values, 1 << 20), 1):
            if values:
                yield line, ["" if v is None else str(v) for v in values[:_MAX_SHEET_COLUMNS]]

    def read_head(self, dialect: str) -> Block:
        with self._report_errors():
            return _build_block(list(islice(self._iter_rows(dialect), _PREVIEW_ROWS)))

    def iter_blocks(self, dialect: str) -> Iterator[Block]:
        batches = batched(self._iter_rows(dialect), 5_000, strict=False)
        while True:
            with self._report_errors():
                rows = next(batches, None)
            if rows is None:
                return
            yield _build_block(rows)


def _build_block(rows: Sequence[tuple[int, list[str]]]) -> Block:
    lists = pa.array([cells for _, cells in rows], pa.list_(pa.string()))
    return Block.from_lists(np.array([line for line, _ in rows], np.int64), lists)
