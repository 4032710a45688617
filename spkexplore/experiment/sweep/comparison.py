"""Computed tables and claims: our values beside the published ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spkexplore.audio.noises import get_noise_label
from spkexplore.audio.profiles import serialize_snr
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.result import Result
from spkexplore.experiment.sweep.claim_evaluation import (
    Claim,
    ClaimResult,
    evaluate_claim,
    resample_measure,
)
from spkexplore.experiment.sweep.claims import select_claims
from spkexplore.experiment.sweep.execution import Progress, Runner, run_locally, run_sweep
from spkexplore.experiment.sweep.grids import AXES, Cell, Entry, Plan, Table
from spkexplore.experiment.sweep.store import FORMAT, Shelf
from spkexplore.units import Array

type Row = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """The result of a sweep. It holds no audio and no scores.

    Attributes
    ----------
    rows : By table name, a row for each entry: `Result.row`, and the keys in docs/sweeps.md.
    judgements : The result of each claim.
    noise_labels : By the name in the entries, the label of the noise that was used.
    """

    tables: tuple[Table, ...]
    rows: dict[str, list[Row]]
    judgements: tuple[ClaimResult, ...]
    noise_labels: dict[str, str]

    @property
    def all_rows(self) -> list[Row]:
        return [row for rows in self.rows.values() for row in rows]


def list_required_entries(
    tables: Sequence[Table], claims: Sequence[Claim] | None = None
) -> list[Entry]:
    """Return the entries of `tables` and of `claims`, which default to those about the tables."""
    claims = select_claims(tables) if claims is None else claims
    sources: list[Table | Claim] = [*tables, *claims]
    return [entry for source in sources for entry in source.entries]


def _label_axis(name: str, value: Any, corpus: Corpus) -> str:
    """Return a short label. That of a length gives the durations that `corpus` really supplies."""
    if name.endswith("channel"):
        return " + ".join(value) or "none"
    if value is None:
        return "all"
    return Condition(**{name: value}).for_corpus(corpus).other_mismatches[0].rpartition(" ")[0]


def describe_entry(table: Table, entry: Entry, cell: Cell, corpus: Corpus) -> Row:
    """Return the part of an entry's row that needs no scores. Its `value` is None."""
    condition = cell.condition
    scene = get_noise_label(condition.noise) if condition.noise else "clean"
    if entry.enrol_noise and condition.enrol_noise:
        is_matched = (entry.enrol_noise, entry.enrol_snr) == (entry.noise, entry.snr)
        label = f"{get_noise_label(condition.enrol_noise)} at {entry.enrol_snr} dB"
        scene += f", enrolled in {'it too' if is_matched else label.replace('.0 dB', ' dB')}"
    return {
        "system": cell.system.name,
        "corpus": corpus.label,
        "snr": serialize_snr(condition.snr),
        "estimate": condition.estimate,
        **{name: getattr(condition, name) for name in AXES},
        "axis_labels": {
            name: _label_axis(name, getattr(condition, name), corpus)
            for name in AXES
            if getattr(condition, name) or name in dict(entry.condition)
        },
        "format": FORMAT,
        "table": table.name,
        "title": cell.system.title,
        "scene": scene,
        "uses_estimate": cell.system.uses_estimate,
        "measure": entry.measure,
        "value": None,
        "value_low": None,
        "value_high": None,
        "published": entry.published,
        "source": table.source if entry.published is not None else None,
    }


def _measure_entry(entry: Entry, result: Result, result_row: Row, far: float) -> Row:
    low, high = None, None
    if entry.measure == "eer":
        low, high = result.detection.eer_interval
    elif entry.measure == "frr_at_far":
        low, high = result.detection.compute_frr_interval(far)
    return {"value": result_row[entry.measure], "value_low": low, "value_high": high}


def compare(
    tables: Sequence[Table],
    shelf: Shelf,
    plan: Plan | None = None,
    *,
    claims: Sequence[Claim] | None = None,
    runner: Runner = run_locally,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Comparison:
    """Compute the cells of `tables` that `shelf` lacks, and evaluate `claims`.

    `claims` defaults to every claim that uses one of the tables. Cells that a claim needs from
    other tables are computed too.
    """
    plan, claims = plan or Plan(), select_claims(tables) if claims is None else claims
    cells = plan.build_cells(list_required_entries(tables, claims))
    rows: dict[str, list[Row]] = {table.name: [{} for _ in table.entries] for table in tables}
    pending_rows: dict[Cell, list[tuple[Table, Entry, Row]]] = {}
    for table in tables:
        for entry, row in zip(table.entries, rows[table.name], strict=True):
            pending_rows.setdefault(cells[entry], []).append((table, entry, row))
    claim_entries: dict[Cell, set[Entry]] = {}
    for entry in list_required_entries((), claims):
        claim_entries.setdefault(cells[entry], set()).add(entry)
    draws: dict[Entry, Array] = {}
    for cell, result in run_sweep(shelf, cells.values(), runner=runner, on_progress=on_progress):
        result_row = result.row(far=plan.far) if cell in pending_rows else {}
        for table, entry, row in pending_rows.get(cell, ()):
            row |= result_row | describe_entry(table, entry, cell, result.corpus)
            row |= _measure_entry(entry, result, result_row, plan.far)
        draws |= {e: resample_measure(result, e.measure) for e in claim_entries.get(cell, ())}
    labels = {
        entry.noise: get_noise_label(cell.condition.noise)
        for entry, cell in cells.items()
        if entry.noise and cell.condition.noise
    }
    judgements = tuple(evaluate_claim(claim, draws) for claim in claims)
    return Comparison(tuple(tables), rows, judgements, labels)
