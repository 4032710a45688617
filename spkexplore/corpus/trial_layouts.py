"""Identifying the columns of a table of scores or trials, from its first rows.

A header names the columns, and may have a title above it. Without one, as Kaldi writes, columns
are identified by their values, and only if that is unambiguous.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum

from spkexplore.corpus.table_blocks import WHITESPACE
from spkexplore.corpus.tables import (
    Layout,
    Preview,
    Row,
    Table,
    match_headings,
    normalise_heading,
    quote_cells,
)
from spkexplore.errors import InputError


class Label(IntEnum):
    NONTARGET = 0
    TARGET = 1
    SPOOF = 2
    BONAFIDE = 3
    MINUS_ONE = 4


def _list_id_headings(sides: str, number: int) -> list[str]:
    nouns = ("", "id", "file", "path", "utt", "wav", "audio", "utterance", "segment")
    named = [side + noun for side in sides.split() for noun in nouns]
    return named + [
        f"{noun}{suffix}" for noun in nouns[1:] for suffix in (number, "ab"[number - 1])
    ]


_HEADING_NAMES = {  # The preferred heading comes first.
    "score": "score scores llr llrs loglikelihoodratio asvscore similarity distance",
    "label": "label labels targettype asvlabel istarget truth groundtruth truelabel ytrue",
    "system": "system systems systemname",
    "enrol": " ".join(_list_id_headings("enrol enroll enrolment enrollment", 1)) + " modelid",
    "test": " ".join(_list_id_headings("test probe", 2)) + " segment segmentid",
    "test_speaker": "testspeaker",
    "side": "side",
    "condition": "condition",
    "score_type": "scoretype",
}
_HEADINGS = {key: names.split() for key, names in _HEADING_NAMES.items()}
# These name a column of labels only if its values are labels.
_WEAK_LABEL_HEADINGS = "key target trialtype samespeaker issame same gt lab class type cmlabel y"
_SCORE_HEADING = re.compile(r"score|llr|similarity|distance|^(cos|cosine|sim|dist)$")
_DECISION_HEADING = re.compile(r"deci|pred|accept|verdict|result|output|hyp|guess")
_LABEL_SPELLINGS = (
    (Label.TARGET, "target tgt tar genuine client mated", "true yes same match positive wahr vrai"),
    (
        Label.NONTARGET,
        "nontarget nontgt nontar non imp impostor imposter nonmated",
        "false no different diff nonmatch mismatch negative falsch faux",
    ),
    (Label.SPOOF, "", "spoof"),
    (Label.BONAFIDE, "", "bonafide"),
)
_TRUTH_WORDS = {word for _, words, _ in _LABEL_SPELLINGS for word in words.split()}
_LABELS = {word: label for label, *lists in _LABEL_SPELLINGS for word in " ".join(lists).split()}
_LETTER_LABELS = {"t": Label.TARGET, "y": Label.TARGET, "f": Label.NONTARGET, "n": Label.NONTARGET}
_NUMERIC_LABELS = {1.0: Label.TARGET, 0.0: Label.NONTARGET, -1.0: Label.MINUS_ONE}
_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)

type _Columns = dict[int, Sequence[str]]


def parse_label(cell: str) -> Label | None:
    """The label that `cell` spells, or None."""
    if _is_number(cell):
        return _NUMERIC_LABELS.get(float(cell.replace(",", ".").replace("−", "-")))
    word = normalise_heading(cell)
    return _LABELS.get(word, _LETTER_LABELS.get(word))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_word_label(cell: str) -> bool:
    return normalise_heading(cell) in _LABELS


def _is_truth_word(cell: str) -> bool:
    return normalise_heading(cell) in _TRUTH_WORDS


def _is_label(cell: str) -> bool:
    """Single letters are left out: with no header they are more often a sex or a name."""
    return parse_label(cell) is not None and (_is_number(cell) or _is_word_label(cell))


def _is_fraction(cell: str) -> bool:
    return _is_number(cell) and not cell.lstrip("-+−").isdigit() and not _is_label(cell)


def _find_columns(columns: _Columns, predicate: Callable[[str], bool]) -> list[int]:
    """The columns in which most cells satisfy `predicate`. The rest are reported when parsed."""
    return [i for i, cells in columns.items() if sum(map(predicate, cells)) > 0.6 * len(cells)]


def _transpose(rows: Sequence[Row], width: int) -> _Columns:
    padded = [(cells + [""] * width)[:width] for _, cells in rows]
    return dict(enumerate(zip(*padded, strict=True)))


def find_layout(table: Table, *, has_scores: bool, chosen: Mapping[str, str]) -> Layout:
    """The layout of a table of scores if `has_scores`, and of a trial list otherwise.

    `chosen` maps "score" or "label" to the heading or 1-based number that the user gave for it.
    """
    headings = _HEADINGS | {key: [normalise_heading(value)] for key, value in chosen.items()}
    fixed = {key: int(value) - 1 for key, value in chosen.items() if value.isdecimal()}
    if not has_scores:
        del headings["score"]
    layout = _find_header_layout(table, headings, fixed, has_scores)
    if layout is None:
        layouts = filter(None, (_infer_layout(p, fixed, has_scores) for p in table.previews))
        layout = max(layouts, key=lambda c: ("label" in c.columns, len(c.columns)), default=None)
    if layout is None:
        line, cells = table.previews[-1].rows[0]
        expected = "score and label" if has_scores else "enrol, test and label"
        raise InputError(
            f"{table.name}, line {line}: cannot tell the columns from {quote_cells(cells)}. Add a "
            f"header that names the columns {expected}{', or give --score-column' * has_scores}."
        )
    for key, value in chosen.items():
        index = layout.columns.get(key, -1)
        is_named = [normalise_heading(h) for h in layout.header[index:][:1]] == headings[key]
        if not (0 <= index < layout.width and (key in fixed or is_named)):
            columns = quote_cells(layout.header) if layout.header else f"1 to {layout.width}"
            raise InputError(f"{table.name}: has no column {value!r}. Its columns are {columns}.")
    table.require_unique_headings(layout)
    return layout


def _find_header_layout(
    table: Table, headings: Mapping[str, Sequence[str]], fixed: dict[str, int], has_scores: bool
) -> Layout | None:
    """A title may use a header's words, so the best header is one with data directly below."""
    candidates = []
    for preview in table.previews:
        for position, (line, cells) in enumerate(preview.rows):
            header = tuple(cells[cells[0] == "#" and preview.dialect == WHITESPACE :])
            columns = match_headings(header, headings)
            similar = [i for i, h in enumerate(header) if _SCORE_HEADING.search(h.lower())]
            if (
                has_scores
                and similar
                and "score" not in columns
                and not any(map(_is_number, header))
            ):
                columns["score"] = similar[0]
            if not columns:
                continue
            columns = {k: i for k, i in columns.items() if i not in fixed.values()} | fixed
            if "score" not in columns if has_scores else len(columns) < 2:
                continue
            body = preview.rows[position + 1 :]
            below = body[0][1] if body else []
            has_data = 0 < len(below) <= len(header) and _is_data(below, columns, all)
            if has_data or len(columns) > 1:
                layout = Layout(preview.dialect, line + 1, len(header), columns, header)
                candidates.append(((not has_data, -len(columns), line), layout, preview, similar))
    if not candidates:
        return None
    _, layout, preview, similar = min(candidates, key=lambda candidate: candidate[0])
    is_exact = "score" in fixed or "score" in match_headings(layout.header, headings)
    if has_scores and not is_exact and len(similar) > 1:
        names = ", ".join(repr(layout.header[index]) for index in similar)
        raise InputError(
            f"{table.name}, line {layout.first_line - 1}: the scores could be any of {names}. "
            "Call one `score`, or give --score-column."
        )
    # An earlier copy of the header, or data above it, must not be skipped as a title.
    for line, cells in reversed(preview.rows):
        is_row = has_scores and len(cells) == layout.width and _is_data(cells, layout.columns, all)
        if line < layout.first_line - 1 and (tuple(cells) == layout.header or is_row):
            layout = replace(layout, first_line=line + (not is_row))
    return _add_unnamed_columns(layout, preview)


def _is_data(cells: list[str], columns: Mapping[str, int], combine: Callable[..., bool]) -> bool:
    """Whether `all` or `any` of the score and label cells hold a score and a label."""
    checks = {"score": _is_number, "label": lambda cell: parse_label(cell) is not None}
    keys = checks.keys() & columns.keys()
    return not keys or combine(checks[key]("".join(cells[columns[key] :][:1])) for key in keys)


def _add_unnamed_columns(layout: Layout, preview: Preview) -> Layout:
    """Find labels and ids under other headings. A column of decisions looks like one of labels,
    so an unknown heading needs values that only ground truth has, such as `nontarget`."""
    body = _transpose([row for row in preview.rows if row[0] >= layout.first_line], layout.width)
    headings = [normalise_heading(heading) for heading in layout.header]
    free = {i: cells for i, cells in body.items() if i not in layout.columns.values()}
    columns, labels = (
        dict(layout.columns),
        _find_columns(free, lambda c: parse_label(c) is not None),
    )
    if "label" not in columns:
        by_heading = [
            i for name in _WEAK_LABEL_HEADINGS.split() for i in labels if headings[i] == name
        ]
        by_value = [i for i in labels if any(map(_is_truth_word, free[i]))]
        by_value = [i for i in by_value if not _DECISION_HEADING.search(headings[i])]
        if by_heading or len(by_value) == 1:
            preferred = [i for i in by_heading if i in by_value] or by_heading or by_value
            columns["label"] = preferred[0]
    if not {"score", "label"} <= columns.keys():
        excluded = {columns.get("label"), *_find_columns(free, _is_fraction)}
        excluded |= {i for i in labels if _DECISION_HEADING.search(headings[i])}
        ids = [i for i in free if headings[i] and i not in excluded]
        missing = [key for key in ("enrol", "test") if key not in columns]
        columns |= dict(zip(missing[::-1], ids[: len(missing)][::-1], strict=False))
    return replace(layout, columns=columns)


def _infer_layout(preview: Preview, fixed: dict[str, int], has_scores: bool) -> Layout | None:
    rows = [row for row in preview.rows if not re.match(r"#$|# |```", row[1][0])]
    if not rows:
        return None
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    body = [row for row in rows if len(row[1]) == width]
    if width == 1 and preview.dialect in "\t;,|":
        return None
    if preview.dialect == "," and _has_decimal_commas(body):
        return None
    # The first row may be an unknown header, which would outvote a short table's values.
    for sample in (body, body[1:]):
        if sample and (columns := _infer_columns(_transpose(sample, width), fixed, has_scores)):
            break
    else:
        return None
    first_line = next((line for line, cells in body if _is_data(cells, columns, any)), body[0][0])
    shapes = {_get_shape(cell) for _, cells in body for cell in cells if re.search(r"[\d/]", cell)}
    layout = Layout(preview.dialect, first_line, width, columns)
    for line, cells in reversed([row for row in rows if row[0] < first_line]):
        is_adjacent = line == layout.first_line - 1
        if _is_damaged_row(cells, shapes, is_adjacent):
            layout = replace(layout, first_line=line)
        elif line == first_line - 1 and len(cells) == width > 1:
            named = {key: columns[key] for key in ("score", *fixed) if key in columns}
            layout = _add_unnamed_columns(replace(layout, columns=named, header=(*cells,)), preview)
    return layout


def _has_decimal_commas(rows: list[Row]) -> bool:
    """Whether rows such as `-2,75` are single numbers, since neither side is all 0 and 1."""
    if not all(re.fullmatch(r"[-−]?\d+,\d+", ",".join(cells)) for _, cells in rows):
        return False
    return not any({*cells} == {"0", "1"} for cells in _transpose(rows, 2).values())


def _get_shape(cell: str) -> str:
    """`cell` with each run of letters as `a` and each run of digits as `9`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))


def _is_damaged_row(cells: list[str], shapes: set[str], is_adjacent: bool) -> bool:
    """Whether a row above the data is data that lost or gained a cell, rather than a title."""
    tokens = re.split(r"[\s;|,]+", " ".join(cells))
    is_value = [_is_fraction(token) or _is_label(token) for token in tokens]
    similar_count = sum(v or _get_shape(t) in shapes for t, v in zip(tokens, is_value, strict=True))
    has_value = any(map(_is_fraction, tokens)) or is_value[0] or is_value[-1]
    return similar_count > len(tokens) / 2 or (is_adjacent and has_value)


def _infer_columns(free: _Columns, fixed: dict[str, int], has_scores: bool) -> dict[str, int]:
    """The columns of `score label`, `enrol test score label` and their like; {} if ambiguous."""
    columns = dict(fixed)
    free = {i: cells for i, cells in free.items() if i not in fixed.values()}
    words = _find_columns(free, _is_word_label)
    words = [i for i in words if any(map(_is_truth_word, free[i]))] or words
    if "label" not in columns and words:
        if len(words) > 1:
            return {}
        columns["label"] = words[0]
        del free[words[0]]
    numbers = _find_columns(free, _is_number)
    fractions = [i for i in numbers if any(map(_is_fraction, free[i]))]
    if has_scores and "score" not in columns:
        scores = fractions or [i for i in numbers if not all(map(_is_label, free[i]))] or numbers
        if len(scores) > 1 and fractions:  # WeSpeaker appends its statistics after the label.
            scores = [i for i in scores if i < columns.get("label", 0)]
        if len(scores) != 1:
            return {}
        columns["score"] = scores[0]
    free = {i: cells for i, cells in free.items() if i not in (*fractions, *columns.values())}
    if "label" not in columns and len(free) != 2 and (labels := _find_columns(free, _is_label)):
        if len(labels) > 1:
            return {}
        columns["label"] = labels[0]
        del free[labels[0]]
    # ASVspoof's files have a column of attack names, `bonafide` or `-`.
    ids = [i for i, cells in free.items() if not {"-", "bonafide"} & {*cells}]
    if len(ids) >= 2:
        return columns | {"enrol": ids[0], "test": ids[1]}
    if not ids:
        return columns if has_scores else {}
    # A lone column that repeats beside labels could name systems, which must not be pooled.
    if "label" in columns:
        is_unique = len({*free[ids[0]]}) == len(free[ids[0]])
        return columns | {"test": ids[0]} if is_unique else {}
    return columns | {"test": ids[0]} if has_scores else {}
