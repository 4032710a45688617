"""Any system's scores, from a table to error rates.

A higher score means the same speaker, unless the heading or the user says that it is a distance.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from spkexplore.corpus.tables import TableInput, normalise_heading
from spkexplore.corpus.trial_layouts import Label
from spkexplore.corpus.trial_lists import TrialTable, find_duplicate, read_trial_table
from spkexplore.errors import InputError
from spkexplore.io.trial_keys import TrialKey, TrialMismatchError, align_scores
from spkexplore.runtime.budget import reserve_memory
from spkexplore.scoring.bootstrap import MAX_RESAMPLED_TRIALS, SpeakerTrials
from spkexplore.scoring.metrics import Detection, build_detection, compute_detection
from spkexplore.units import Array

MAX_SYSTEMS = 200
_BYTES_PER_TRIAL = 16  # The sorted scores, and each trial's two speakers.
_BYTES_PER_RESAMPLED_TRIAL = 80


class MissingLabelsError(InputError):
    """The table has scores, but needs a trial list to say which are target trials."""


@dataclass(frozen=True)
class ScoreOptions:
    """What the user says of a table. `columns` maps "score" or "label" to a heading or number."""

    is_llr: bool = False
    is_distance: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)


DEFAULT_OPTIONS = ScoreOptions()


@dataclass(frozen=True, eq=False)
class SystemScores:
    """One system's rows of a file. Distances are already negated in `table.scores`."""

    name: str
    table: TrialTable
    is_llr: bool = False

    @property
    def condition(self) -> str | None:
        """The corpus and condition that our own CSV states, as `corpus; condition`."""
        column, layout = self.table.names.get("condition"), self.table.layout
        return (
            column[0]
            if column is not None and layout and "format_version" in layout.header
            else None
        )


@dataclass(frozen=True, eq=False)
class Measurement:
    """A system's `detection` on the trials of `key`, in their order. Spoofed trials are in
    `spoof_scores` alone, and `unused_count` scores were for trials outside `key`."""

    system: SystemScores
    key: TrialKey
    detection: Detection
    spoof_scores: Array
    unused_count: int = 0

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the file was read."""
        notes, name = [*self.system.table.notes, *self.key.table.notes], self.system.name
        if self.unused_count:
            notes.append(
                f"{name}: {self.unused_count:,} scores were not used, since their trials are not "
                f"in {self.key.table.name}."
            )
        if len(self.spoof_scores):
            notes.append(
                f"{name}: spoof trials ({len(self.spoof_scores):,}) are counted apart from the "
                f"error rates. At the EER's threshold, {self.spoof_accept_rate:.1f}% are accepted."
            )
        if self.detection.eer_interval[0] > 50:
            notes.append(f"{name} is worse than chance. Are its scores distances?")
        return list(dict.fromkeys(notes))

    @property
    def spoof_accept_rate(self) -> float:
        """The percentage of `spoof_scores` at or above the EER's threshold."""
        return float(100 * np.mean(self.spoof_scores >= self.detection.eer_threshold))


def read_systems(
    source: TableInput, name: str, options: ScoreOptions = DEFAULT_OPTIONS
) -> Iterator[SystemScores]:
    """Each system in a table. With no `system` column there is one, named after the file."""
    table = read_trial_table(source, name, chosen=options.columns)
    assert table.layout is not None and table.scores is not None
    heading = "".join(table.layout.header[table.layout.columns["score"] :][:1])
    if options.is_distance or re.search(r"distance|^dist$", normalise_heading(heading)):
        np.negative(table.scores, out=table.scores)
        note = f"{name}: its scores are distances, so lower means the same speaker."
        table = replace(table, notes=(*table.notes, note))
    is_llr = options.is_llr or normalise_heading(heading) in ("llr", "llrs", "loglikelihoodratio")
    column = table.names.get("system")
    if column is not None and len(column.categories) > MAX_SYSTEMS:
        raise InputError(
            f"{name}: names {len(column.categories):,} systems, such as {column[-1][:40]!r}; the "
            f"limit is {MAX_SYSTEMS}. Check its system column."
        )
    names = [PurePath(name).stem] if column is None else list(column.categories)
    for code, system in enumerate(names):
        rows = table
        if column is not None and len(names) > 1:
            rows = table.select(np.flatnonzero(column.codes == code))
        score_types = rows.names.get("score_type")
        says_llr = score_types is not None and list(score_types.categories) == ["llr"]
        yield SystemScores(system, rows, is_llr or says_llr)


def measure_system(system: SystemScores, key: TrialKey | None = None) -> Measurement:
    """Compute the error trade-off on the trials of `key`, or with the table's own labels."""
    table = system.table
    assert table.scores is not None
    if key is None:
        _require_own_labels(table)
        key, scores, unused_count = TrialKey(table), table.scores, 0
    elif (
        key.corpus_label
        and system.condition
        and not system.condition.startswith(f"{key.corpus_label};")
    ):
        raise TrialMismatchError(
            f"{table.name}: is for {system.condition}, not {key.corpus_label}."
        )
    else:
        scores, unused_count = align_scores(table, key)
    labels = key.table.labels
    assert labels is not None
    resampled_count = min(len(labels), 2 * MAX_RESAMPLED_TRIALS)
    reserve_memory(_BYTES_PER_TRIAL * len(labels) + _BYTES_PER_RESAMPLED_TRIAL * resampled_count)
    spoof_scores = scores[labels == Label.SPOOF]
    rows = labels != Label.SPOOF if len(spoof_scores) else slice(None)
    scores, is_target = scores[rows], labels[rows].view(bool)
    if is_target.all() or not is_target.any():
        subject = f"{system.name} has" if "system" in key.table.names else "has"
        missing = "non-target" if is_target.any() else "target"
        raise InputError(
            f"{key.table.name}: {subject} no {missing} trials among its {len(labels):,}. Error "
            "rates need both kinds."
        )
    detection = compute_detection(scores, is_target)
    if key.speakers is not None:
        trials = SpeakerTrials(scores, is_target, *(speakers[rows] for speakers in key.speakers))
        detection = replace(detection, trials=trials)
    return Measurement(system, key, detection, spoof_scores, unused_count)


def _require_own_labels(table: TrialTable) -> None:
    layout = table.layout
    if table.labels is None:
        header = ", ".join(cell[:40] for cell in layout.header[:20]) if layout else ""
        columns = f" Its columns are {header}; a system's own decisions are not labels." * bool(
            header
        )
        raise MissingLabelsError(
            f"{table.name}: has scores but no label column.{columns} Add `label` (target or "
            "nontarget), or give the trial list with --trials."
        )
    has_unnamed_columns = layout and not layout.header and layout.width > len(layout.columns)
    may_pool_systems = has_unnamed_columns and "enrol" in table.names
    if may_pool_systems and (row := find_duplicate(table.compute_pair_keys())) is not None:
        raise InputError(
            f"{table.locate_row(row)}: {table.describe_trial(row)} is scored twice. Add a header "
            "that names the columns enrol, test, score and label, and system if there are several."
        )


def read_scores(
    source: TableInput,
    name: str,
    *,
    key: TrialKey | None = None,
    options: ScoreOptions = DEFAULT_OPTIONS,
) -> dict[str, Measurement]:
    """Read a table, and measure each of its systems; see `measure_system`."""
    return {s.name: measure_system(s, key) for s in read_systems(source, name, options)}


def read_score_pair(
    target_path: str, nontarget_path: str, options: ScoreOptions = DEFAULT_OPTIONS
) -> Measurement:
    """Measure one system whose target and non-target scores are in two files."""
    parts = []
    for path, label in ((target_path, Label.TARGET), (nontarget_path, Label.NONTARGET)):
        first, *others = read_systems(path, path, options)
        if others:
            raise InputError(f"{path}: has {len(others) + 1} systems. Give one system's scores.")
        if first.table.labels is not None and (is_other := first.table.labels != label).any():
            location = first.table.locate_row(int(is_other.argmax()))
            raise InputError(f"{location}: is not labelled {label.name.lower()}, as its file is.")
        parts.append(first)
    same, other = parts
    assert same.table.scores is not None and other.table.scores is not None
    system = replace(same, name=f"{same.name} and {other.name}")
    detection = build_detection(same.table.scores, other.table.scores)
    return Measurement(system, TrialKey(TrialTable(target_path, {}, None)), detection, np.empty(0))
