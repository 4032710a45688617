"""The one reader of users' tables: manifests, transcripts, trial lists and scores.

A table is delimited text (UTF-8 or UTF-16) or an xlsx workbook. Every cell is read as text, less
its surrounding whitespace. Line numbers start at 1, and are row numbers in a workbook. Rows are
parsed in blocks, so memory does not grow with the size of the file.
"""

import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

lazy import pandas as pd

from spkexplore.corpus.table_blocks import WHITESPACE, Block, TextSource, WorkbookSource
from spkexplore.errors import InputError

MAX_BYTES = 1 << 30

type TableInput = bytes | str | Path | IO[bytes]
type Headings = Mapping[str, Sequence[str]]
type Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Preview:
    """The first non-empty `rows`, as (line number, cells), under one `dialect`: a separator, or
    the name of a worksheet. Trailing empty cells are removed."""

    dialect: str
    rows: list[Row]


@dataclass(frozen=True)
class Layout:
    """The data starts at `first_line`, in `width` columns. `columns` maps a name to its index."""

    dialect: str
    first_line: int
    width: int
    columns: dict[str, int]
    header: tuple[str, ...] = ()


class Table:
    """An open table. `name` starts every error message."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        if file.seek(0, io.SEEK_END) > MAX_BYTES:
            raise InputError(f"{name}: is over {MAX_BYTES >> 30} GB. Split it into several files.")
        file.seek(0)
        source_type = WorkbookSource if file.read(4) == b"PK\x03\x04" else TextSource
        self.name, self._source = name, source_type(file, name)

    @cached_property
    def previews(self) -> list[Preview]:
        """One preview for each dialect, the most specific separator first."""
        previews = [
            Preview(dialect, self._source.read_head(dialect).to_rows())
            for dialect in self._source.dialects
        ]
        if not any(preview.rows for preview in previews):
            raise InputError(f"{self.name}: is empty.")
        return [preview for preview in previews if preview.rows]

    def iter_headers(self, headings: Headings) -> Iterator[tuple[Preview, Layout]]:
        """Every previewed row that holds any of `headings`, as the layout that it would give."""
        for preview in self.previews:
            for line, cells in preview.rows:
                is_comment = cells[0] == "#" and preview.dialect == WHITESPACE
                header = tuple(cells[is_comment:])
                if columns := match_headings(header, headings):
                    yield preview, Layout(preview.dialect, line + 1, len(header), columns, header)

    def find_header(self, headings: Headings, required: Sequence[str]) -> Layout | None:
        """The layout whose header has all `required` keys of `headings`, or None.

        A title may use a header's words, so the header that names most columns is chosen, then
        one as wide as the row below it, then the first.
        """

        def rank_header(candidate: tuple[Preview, Layout]) -> tuple[int, bool, int]:
            preview, layout = candidate
            below = next((cells for line, cells in preview.rows if line >= layout.first_line), [])
            has_data = max(layout.columns[key] for key in required) < len(below) <= layout.width
            return -len(layout.columns), not has_data, layout.first_line

        candidates = [c for c in self.iter_headers(headings) if c[1].columns.keys() >= {*required}]
        return min(candidates, key=rank_header)[1] if candidates else None

    def require_unique_headings(self, layout: Layout) -> None:
        """Refuse a header in which a column of `layout.columns` is named twice."""
        headings = [normalise_heading(cell) for cell in layout.header]
        for index in layout.columns.values():
            if headings and headings[index] and (count := headings.count(headings[index])) > 1:
                raise InputError(
                    f"{self.name}, line {layout.first_line - 1}: {count} columns are called "
                    f"{layout.header[index]!r}. Keep one, or rename the others."
                )

    def iter_blocks(self, layout: Layout, *, allow_extra_cells: bool = False) -> Iterator[Block]:
        """The data rows, without empty rows, `# comments` and repeats of the header.

        A row wider than `layout.width` is an error unless `allow_extra_cells`, since its cells
        may have shifted.
        """
        for block in self._source.iter_blocks(layout.dialect):
            is_data = (block.line_numbers >= layout.first_line) & ~block.find_comments()
            block = block.select(is_data & ~block.find_copies(layout.header))
            if not allow_extra_cells and (is_wide := block.widths > layout.width).any():
                line, cells = block.get_row(int(is_wide.argmax()))
                raise InputError(
                    f"{self.name}, line {line}: {quote_cells(cells)} has more than {layout.width} "
                    "cells. Put quotation marks around a cell that holds the separator, such as "
                    "a decimal comma."
                )
            if len(block):
                yield block

    def iter_rows(self, dialect: str = WHITESPACE) -> Iterator[Row]:
        """Every non-empty row but comments, for a table with no header and rows of any width."""
        for block in self.iter_blocks(Layout(dialect, 1, 0, {}), allow_extra_cells=True):
            yield from block.to_rows()

    def read_frame(self, layout: Layout) -> pd.DataFrame:
        """Every cell as text ("" if empty), indexed by line number. The columns of
        `layout.columns` take its keys as names; the others keep their heading, if they have one."""
        self.require_unique_headings(layout)
        indices = dict(layout.columns)
        for index, heading in enumerate(layout.header):
            if heading and index not in layout.columns.values():
                indices[f"{heading} ({index + 1})" if heading in indices else heading] = index
        frames = [
            pd.DataFrame(
                {name: block.get_column(index).to_pylist() for name, index in indices.items()},
                index=block.line_numbers,
            )
            for block in self.iter_blocks(layout)
        ]
        if not frames:
            raise InputError(f"{self.name}: has a header but no rows.")
        return pd.concat(frames)


@contextmanager
def open_table(source: TableInput, name: str | None = None) -> Iterator[Table]:
    """Open a path, bytes or a seekable binary file. `name` defaults to the path."""
    name = name or (str(source) if isinstance(source, str | Path) else "table")
    try:
        if isinstance(source, str | Path):
            with Path(source).open("rb") as file:
                yield Table(file if file.seekable() else io.BytesIO(file.read(MAX_BYTES + 1)), name)
        else:
            yield Table(io.BytesIO(source) if isinstance(source, bytes) else source, name)
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}).") from error
    except MemoryError as error:
        raise InputError(f"{name}: does not fit in the memory that is free.") from error


def read_table(
    source: TableInput, name: str, headings: Headings, required: Sequence[str]
) -> pd.DataFrame:
    """Read a table that has a header; see `Table.read_frame` for the result.

    Parameters
    ----------
    headings : For each known column, its accepted headings as `normalise_heading` gives them,
        the preferred one first.
    required : The keys of `headings` that the header must have.
    """
    with open_table(source, name) as table:
        if layout := table.find_header(headings, required):
            return table.read_frame(layout)
        line, cells = max((p.rows[0] for p in table.previews), key=lambda row: len(row[1]))
        raise InputError(
            f"{name}, line {line}: expected a header with the columns {' and '.join(required)}, "
            f"got {quote_cells(cells)}."
        )


def normalise_heading(cell: str) -> str:
    """A heading or a label in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell).casefold())


def match_headings(header: Sequence[str], headings: Headings) -> dict[str, int]:
    """The index in `header` of each key of `headings` that it names."""
    cells = [normalise_heading(cell) for cell in header]
    columns: dict[str, int] = {}
    for key, names in headings.items():
        indices = (cells.index(name) for name in names if name in cells)
        if (index := next((i for i in indices if i not in columns.values()), None)) is not None:
            columns[key] = index
    return columns


def quote_cells(cells: Sequence[str]) -> str:
    """A row for an error message, cut to 100 characters."""
    text = " ".join(cells)
    return repr(text if len(text) <= 100 else text[:99] + "…")
