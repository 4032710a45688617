"""Build a layout from a manifest: a table of files and speakers, such as Common Voice's."""

import re
import unicodedata
from dataclasses import replace

from spkexplore.corpus.directories import parse_role
from spkexplore.corpus.layouts import (
    Layout,
    Utterance,
    find_role_root,
    get_directory_role,
    normalise_name,
)
from spkexplore.corpus.path_index import FileResolver
from spkexplore.corpus.tables import open_table, read_table
from spkexplore.corpus.transcripts import FILE_HEADINGS
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_HEADINGS = {
    "file": FILE_HEADINGS,
    "speaker": (
        *("speaker", "speakerid", "speakername", "spk", "spkid", "spkr", "clientid", "talker"),
        *("person", "caller", "subject", "participant"),
    ),
    "role": ("role",),
    "session": ("session", "sessionid"),
    "channel": ("channel",),
}
_CLONE_ROLE_NAMES = ("clone", "clones")
_REQUIRED_COLUMNS = ("file", "speaker")
# A failed lookup in a spreadsheet would otherwise make one speaker of many people.
_EMPTY_CELL_PATTERN = re.compile(r"|[-?]|#?N/A|#(REF|VALUE|NAME|NUM|DIV/0)[!?]", re.IGNORECASE)


def has_manifest_header(table: File) -> bool:
    """Whether `table` is readable, and has a file column and a speaker column."""
    try:
        with open_table(table.source(), table.name) as opened:
            return opened.find_header(_HEADINGS, _REQUIRED_COLUMNS) is not None
    except InputError:
        return False


def _is_clone_or_empty(role: str) -> bool:
    return normalise_name(role) in ("", *_CLONE_ROLE_NAMES)


def read_manifest(table: File, resolver: FileResolver, max_row_count: int) -> Layout:
    """Return the utterances that `table` lists, in order of path.

    Values that differ only in letter case or whitespace are the same. A row whose file is
    missing, or whose speaker or role is empty, becomes one of the layout's `problems`.
    """
    frame = read_table(table.source(), table.name, _HEADINGS, _REQUIRED_COLUMNS)
    if len(frame) > max_row_count:
        raise InputError(
            f"{table.name}: has {len(frame):,} rows, and the limit is {max_row_count:,}."
        )
    columns = [re.sub(r"\s+", " ", column).lower() for column in frame.columns]
    has_roles = "role" in columns and not all(map(_is_clone_or_empty, frame["role"]))
    spellings: dict[tuple[str, str], str] = {}
    utterances: dict[File, Utterance] = {}
    problems = {}
    for line, *cells in frame.itertuples(name=None):
        row = {}
        for column, cell in zip(columns, cells, strict=True):
            if column == "file":
                row[column] = cell
            elif not _EMPTY_CELL_PATTERN.fullmatch(cell):
                value = " ".join(unicodedata.normalize("NFC", cell).split())
                row[column] = spellings.setdefault((column, value.casefold()), value)
        location = f"{table.name}, line {line}"
        path, speaker, role = (row.pop(column, "") for column in ("file", "speaker", "role"))
        if not path:
            problems[location] = "has no file."
        elif (file := resolver.resolve_path(path, table, location)) is None:
            problems[path] = f"is not there ({location})."
        elif not speaker or (has_roles and not role):
            problems[file.name] = f"has no {'role' if speaker else 'speaker'} ({location})."
        else:
            is_clone = normalise_name(role) in _CLONE_ROLE_NAMES
            role = "clone" if is_clone else parse_role(role, location)
            utterance = Utterance(file, speaker, role, row)
            previous = utterances.setdefault(file, utterance)
            if (previous.speaker, previous.role) != (speaker, utterance.role):
                raise InputError(
                    f"{location}: {path} is already listed with speaker {previous.speaker!r}"
                    + f" and role {previous.role!r}" * has_roles
                    + ". Keep one of the rows."
                )
    ordered = [utterances[file] for file in sorted(utterances)]
    clones = tuple(u for u in ordered if u.role == "clone")
    layout = Layout([u for u in ordered if u.role != "clone"], problems, clones=clones)
    return layout if has_roles or "session" in columns else _add_directory_roles(layout, table)


def _add_directory_roles(layout: Layout, table: File) -> Layout:
    """Take the roles from the paths, if every file is under a role directory."""
    files = [utterance.file for utterance in layout.utterances]
    if (root := find_role_root(files, table.name)) is None:
        return layout
    utterances = [replace(u, role=get_directory_role(u.file, root)) for u in layout.utterances]
    roles = {utterance.role for utterance in utterances}
    is_complete = "" not in roles and roles >= {"enrol", "test"}
    return replace(layout, utterances=utterances) if is_complete else layout
