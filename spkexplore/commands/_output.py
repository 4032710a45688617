"""Commands' output: rows on standard output, progress and warnings on standard error."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress, TaskID
lazy from rich.table import Table
lazy from rich.text import Text

lazy from spkexplore.runtime.threads import TaskContext, use_task_context

type Row = Mapping[str, Any]


def print_rows(
    rows: Sequence[Row], columns: Mapping[str, str], *, as_json: bool, title: str | None = None
) -> None:
    """Print every key as JSON, or a table of the `columns` (key -> heading) that any row has."""
    if as_json:
        print(json.dumps(rows, indent=2, allow_nan=False))
        return
    table = Table(title=Text(title) if title else None, title_justify="left")
    keys = [key for key in columns if any(key in row for row in rows)]
    for key in keys:
        is_text = all(isinstance(row.get(key), str) for row in rows)
        table.add_column(columns[key], justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(
            *(Text(_format_cell(key, row.get(key))) for key in keys)
        )  # Text is never markup.
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def _format_cell(key: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{round(value, 1):g}" if key == "snr" else f"{value:.{3 if 'dcf' in key else 2}f}"
    text = "–" if value is None else f"{value:,}" if type(value) is int else str(value)
    return "".join(character if character.isprintable() else "�" for character in text)


def print_warning(message: str) -> None:
    print(f"spkexplore: {message}", file=sys.stderr)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of long work, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def update_bar(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        with use_task_context(TaskContext(update_bar)):
            yield
