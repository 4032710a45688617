"""Build a layout from Kaldi data directories. A command in `wav.scp` is never run."""

import math

from spkexplore.corpus.layouts import ROLE_NAMES, Layout, Utterance, normalise_name
from spkexplore.corpus.path_index import FileResolver
from spkexplore.corpus.tables import open_table
from spkexplore.corpus.transcripts import normalise_transcript
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError
from spkexplore.units import Seconds

_COMMAND_REASON = (
    "is a command in wav.scp, and commands are never run. Give the path of an audio file; "
    "most formats need no conversion."
)

type _Entries = dict[str, tuple[str, list[str]]]  # Key -> (location, other cells).


def read_kaldi_layout(files: list[File], resolver: FileResolver) -> Layout | None:
    """Return the utterances of the outermost data directories in `files`, or None without any.

    Directories called enrol and test give their roles, and any others beside them are the
    background.
    """
    directories = [file.parts[:-1] for file in files if file.parts[-1] == "wav.scp"]
    directories = [d for d in directories if len(d) == min(map(len, directories))]
    if not directories:
        return None
    roles = [ROLE_NAMES.get(normalise_name("".join(d[-1:])), "background") for d in directories]
    if not {"enrol", "test"} <= set(roles):
        roles = [""] * len(roles)
    utterances: dict[tuple[str, str], Utterance] = {}
    problems: dict[str, str] = {}
    for directory, role in zip(directories, roles, strict=True):
        tables = {file.parts[-1]: file for file in files if file.parts[:-1] == directory}
        layout = _read_data_directory(tables, role, resolver)
        utterances |= {(role, utterance.id): utterance for utterance in layout.utterances}
        problems |= layout.problems
    return Layout([utterances[key] for key in sorted(utterances)], problems)


def _read_entries(table: File | None, *, min_width: int = 2) -> _Entries:
    if table is None or not table.size:
        return {}
    entries: _Entries = {}
    with open_table(table.source(), table.name) as opened:
        for line, (key, *cells) in opened.iter_rows():
            location = f"{table.name}, line {line}"
            if len(cells) + 1 < min_width:
                raise InputError(f"{location}: expected {min_width} fields after {key!r}.")
            if entries.setdefault(key, (location, cells))[1] != cells:
                raise InputError(f"{location}: {key!r} is already listed with another value.")
    return entries


def _parse_span(location: str, start: str, end: str) -> tuple[Seconds, Seconds | None]:
    """An `end` of -1 is the end of the recording."""
    try:
        start_seconds, end_seconds = float(start), float(end)
    except ValueError:
        start_seconds = end_seconds = math.nan
    if end_seconds == -1 and 0 <= start_seconds < math.inf:
        return start_seconds, None
    if not 0 <= start_seconds <= end_seconds < math.inf:
        raise InputError(f"{location}: expected a start and an end in seconds, got {start} {end}.")
    return start_seconds, end_seconds


def _read_data_directory(tables: dict[str, File], role: str, resolver: FileResolver) -> Layout:
    scp = tables["wav.scp"]
    speakers = {key: cells[0] for key, (_, cells) in _read_entries(tables.get("utt2spk")).items()}
    speakers = speakers or {
        key: speaker
        for speaker, (_, keys) in _read_entries(tables.get("spk2utt")).items()
        for key in keys
    }
    if not speakers:
        raise InputError(f"{scp.name}: has no utt2spk beside it, so its speakers are unknown.")
    paths, texts = _read_entries(scp), _read_entries(tables.get("text"), min_width=1)
    segments = _read_entries(tables.get("segments"), min_width=4)
    columns = {
        name: _read_entries(tables.get(name))
        for name in ("spk2gender", "spk2age", "utt2lang", "utt2session", "utt2channel")
    }
    utterances, problems = [], {}
    for key in segments or paths:
        recording_id, span, metadata = key, None, {}
        if segments:
            location, (recording_id, start, end, *_) = segments[key]
            span, metadata["session"] = _parse_span(location, start, end), recording_id
        location, cells = paths.get(recording_id, ("", []))
        path = " ".join(cells)
        if key not in speakers or not path:
            problems[key] = f"is not in {'utt2spk' if path else 'wav.scp'}."
        elif path.endswith("|"):
            problems[key] = _COMMAND_REASON
        elif (file := resolver.resolve_path(path, scp, location)) is None:
            problems[key] = f"{path} is not there ({location})."
        else:
            for name, entries in columns.items():
                if entry := entries.get(speakers[key] if name.startswith("spk") else key):
                    metadata[name.partition("2")[2]] = entry[1][0]
            text = normalise_transcript(" ".join(texts[key][1])) if key in texts else None
            utterances.append(Utterance(file, speakers[key], role, metadata, text, key, span))
    return Layout(utterances, problems)
