"""Read speakers and metadata from paths, with a pattern such as `{digit}_{speaker}_{take}`.

`{name}` and `*` match within one path component, and `**` matches across components.
"""

import re
import unicodedata
from pathlib import PurePosixPath

from spkexplore.corpus.layouts import AUDIO_EXTENSION_PATTERN, strip_audio_extension
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError

_TOKEN_PATTERN = re.compile(r"(\{[^{}]*\}|\*\*/|\*\*|\*)")
_WILDCARDS = {"**/": "(?:[^/]+/)*?", "**": ".*", "*": "[^/]*?"}
# Backtracking grows as the path's length to the power of the number of fields.
MAX_FIELD_COUNT, _MAX_UNBOUNDED_COUNT = 16, 3


def _compile_pattern(pattern: str, *, strict: bool) -> tuple[re.Pattern[str], list[str]]:
    """Return a regular expression and the column of each of its groups.

    A field ends at the first separator that follows it in `pattern`. If `strict`, a last field
    may not contain the separator before it either.
    """
    text = strip_audio_extension(unicodedata.normalize("NFC", pattern.strip()).replace("\\", "/"))
    tokens = _TOKEN_PATTERN.split(text.removeprefix("./").removesuffix(".*"))
    literals, fields = tokens[::2], tokens[1::2]
    columns = [field[1:-1].strip().lower() for field in fields if field not in _WILDCARDS]
    if "speaker" not in columns or any("{" in part or "}" in part for part in literals):
        raise InputError(
            "speaker_pattern must hold {speaker} and only paired braces, as in "
            f"'{{digit}}_{{speaker}}_{{take}}', got {pattern!r}."
        )
    if len(fields) > MAX_FIELD_COUNT or sum("**" in f for f in fields) > _MAX_UNBOUNDED_COUNT:
        raise InputError(
            f"speaker_pattern may hold at most {MAX_FIELD_COUNT} fields and "
            f"{_MAX_UNBOUNDED_COUNT} of **, got {pattern!r}."
        )
    expression = re.escape(literals[0])
    for index, field in enumerate(fields):
        before, after = literals[index], literals[index + 1]
        is_last = index == len(fields) - 1
        if not after and not is_last and field != "**/":
            raise InputError(
                f"speaker_pattern needs a separator between {field} and {fields[index + 1]}, "
                f"got {pattern!r}."
            )
        excluded = before[-1:] if strict and not after and not before[-1:].isalnum() else ""
        body = _WILDCARDS.get(field, f"([^/{re.escape(excluded)}]+?)") + re.escape(after)
        expression += body if is_last or "**" in field else f"(?>{body})"
    return re.compile(expression, re.IGNORECASE), columns


def match_speaker_pattern(
    files: list[File], pattern: str, corpus_name: str
) -> dict[File, dict[str, str]]:
    """Return the fields of each of `files` whose path, less its extension, matches `pattern`.

    The pattern starts at the corpus's root, or below any wrapping directories. One without a
    slash is matched against file names. A name with more separators than the pattern is ambiguous
    (`0_mary_ann_1`), so it matches only if most names have more.
    """
    paths = {file: _split_path(file) for file in files}
    has_directories = bool(re.search(r"[/\\]", pattern))
    best: dict[File, dict[str, str]] = {}
    for start in range(max(map(len, paths.values()))) if has_directories else [-1]:
        strict, lenient = (
            _match_paths(paths, start, *_compile_pattern(pattern, strict=is_strict))
            for is_strict in (True, False)
        )
        matches = strict if len(strict) > len(lenient) / 2 else lenient
        if len({fields["speaker"] for fields in matches.values()}) > 1:
            if len(matches) > len(files) / 2:
                return matches
            best = max(best, matches, key=len)
    if not best:
        raise InputError(
            f"{corpus_name}: speaker_pattern {pattern!r} does not find two speakers in paths such "
            f"as {'/'.join(paths[files[0]])!r}. It must match a whole path, less its extension."
        )
    return best


def _split_path(file: File) -> list[str]:
    path = unicodedata.normalize("NFC", file.name)
    if AUDIO_EXTENSION_PATTERN.search(path):
        return strip_audio_extension(path).split("/")
    return path.removesuffix(PurePosixPath(path).suffix).split("/")


def _match_paths(
    paths: dict[File, list[str]], start: int, expression: re.Pattern[str], columns: list[str]
) -> dict[File, dict[str, str]]:
    matches = {}
    for file, parts in paths.items():
        if match := expression.fullmatch("/".join(parts[start:])):
            values: dict[str, dict[str, None]] = {}
            for column, value in zip(columns, match.groups(), strict=True):
                values.setdefault(column, {})[value] = None
            # A repeated field joins its distinct values: {speaker}/{speaker} gives north/01.
            matches[file] = {column: "/".join(each) for column, each in values.items() if column}
    return matches
