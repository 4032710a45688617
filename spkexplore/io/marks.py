"""The rows that `spkexplore metrics` prints and saves: measures, ranks and paired tests."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from spkexplore.errors import InputError
from spkexplore.io.score_tables import Measurement, measure_system
from spkexplore.io.scores_csv import format_csv_cells
from spkexplore.scoring.comparison import PairedComparison, compare_detections
from spkexplore.scoring.metrics import DEFAULT_COSTS, DEFAULT_FAR, Costs

_COMPARISON_KEYS = ("eer_difference", "difference_low", "difference_high", "p_value", "verdict")
MARKS_COLUMNS = (
    *("rank", "system", "eer", "eer_low", "eer_high", "min_dcf", "frr_at_far", "chosen_far"),
    *("baseline", *_COMPARISON_KEYS, "problem"),
)

type Row = dict[str, Any]


def summarise_measurement(
    measurement: Measurement, costs: Costs = DEFAULT_COSTS, far: float = DEFAULT_FAR
) -> Row:
    """`cllr` and `actual_dcf` are None unless the scores are likelihood ratios."""
    detection, is_llr = measurement.detection, measurement.system.is_llr
    row = {
        "eer": detection.eer,
        "eer_low": detection.eer_interval[0],
        "eer_high": detection.eer_interval[1],
        "interval_method": "speakers" if detection.trials else "trials",
        "min_dcf": detection.min_dcf(costs),
        "frr_at_far": detection.compute_frr(far),
        "chosen_far": far,
        "actual_dcf": detection.compute_actual_dcf(costs) if is_llr else None,
        "cllr": detection.cllr if is_llr else None,
        "targets": len(detection.targets),
        "nontargets": len(detection.nontargets),
    }
    if spoof_count := len(measurement.spoof_scores):
        row |= {"spoofs": spoof_count, "spoof_accept_rate": measurement.spoof_accept_rate}
    return row


def compare_measurements(candidate: Measurement, baseline: Measurement) -> PairedComparison | str:
    """The paired test of two EERs, or the reason that there is none."""
    if baseline.detection.trials is None:
        return "speakers unknown"
    if candidate.key is not baseline.key:
        table = candidate.system.table
        if table.labels is None or not {"enrol", "test"} <= table.names.keys():
            return "other trials"
        try:
            aligned = measure_system(candidate.system, baseline.key)
        except InputError:
            return "other trials"
        if len(aligned.key.table) != len(candidate.key.table):
            return "other trials"
        candidate = aligned
    return compare_detections(candidate.detection, baseline.detection)


def build_rows(
    entries: Mapping[str, Measurement | str],
    *,
    baseline: str | None = None,
    costs: Costs = DEFAULT_COSTS,
    far: float = DEFAULT_FAR,
) -> list[Row]:
    """A row for each entry, in order. An entry that is text is a `problem`, with an `eer` of None.

    With the name of a `baseline` entry, the others get a paired test against it.
    """
    reference = None if baseline is None else entries[baseline]
    if isinstance(reference, str):
        raise InputError(f"The baseline cannot be used: {reference}")
    rows = []
    for name, entry in entries.items():
        row: Row = {"system": name}
        if isinstance(entry, str):
            rows.append(row | {"eer": None, "problem": entry})
            continue
        row |= summarise_measurement(entry, costs, far)
        if reference is not None:
            test = "baseline" if name == baseline else compare_measurements(entry, reference)
            values = (
                (None, None, None, None, test)
                if isinstance(test, str)
                else (test.difference, test.low, test.high, test.p_value, test.verdict)
            )
            row |= {"baseline": baseline} | dict(zip(_COMPARISON_KEYS, values, strict=True))
        rows.append(row)
    return rows


def rank_rows(rows: Sequence[Row], ranked_names: set[str]) -> list[Row]:
    """Sort by EER, problems last. Rows in `ranked_names` get a `rank`; equal EERs share one."""
    usable = [row for row in rows if row["eer"] is not None]
    eers = sorted(round(row["eer"], 9) for row in usable if row["system"] in ranked_names)
    ranked = [
        {"rank": bisect_left(eers, round(r["eer"], 9)) + 1 if r["system"] in ranked_names else None}
        | r
        for r in sorted(usable, key=lambda row: row["eer"])
    ]
    return ranked + [{"rank": None} | row for row in rows if row["eer"] is None]


def encode_marks_csv(rows: Sequence[Row]) -> bytes:
    """`MARKS_COLUMNS` of each row, for a spreadsheet."""

    def format_cell(value: Any) -> str:
        if isinstance(value, str):
            return format_csv_cells(value)
        return "" if value is None else str(round(value, 4))

    lines = [",".join(format_cell(row.get(key)) for key in MARKS_COLUMNS) for row in rows]
    return "\n".join([",".join(MARKS_COLUMNS), *lines, ""]).encode("utf-8-sig", "backslashreplace")


def format_row(row: Row) -> dict[str, str]:
    """A row as display text, by column heading. Measures that it lacks are left out."""
    if row["eer"] is None:
        return {"Not marked": row["system"], "Why": row["problem"]}
    cells = {"Rank": str(row["rank"] or "")} if "rank" in row else {}
    cells |= {
        "System": row["system"],
        "EER %": f"{row['eer']:.2f}",
        "95% interval": f"{row['eer_low']:.1f} to {row['eer_high']:.1f}"
        + "*" * (row["interval_method"] == "trials"),
        "minDCF": f"{row['min_dcf']:.3f}",
        f"FRR % at {row['chosen_far']:g}% FAR": f"{row['frr_at_far']:.1f}",
    }
    if row["cllr"] is not None:
        cells["Cllr"] = f"{row['cllr']:.3f}"
    if "rank" not in row:  # Hand-ins all have the key's trials.
        cells |= {"Targets": f"{row['targets']:,}", "Non-targets": f"{row['nontargets']:,}"}
    if "verdict" in row:
        cells["Against the baseline"] = row["verdict"]
    if (p_value := row.get("p_value")) is not None:
        cells["Against the baseline"] += (
            f": {row['eer_difference']:+.1f} ({row['difference_low']:+.1f} to "
            f"{row['difference_high']:+.1f}), p = {p_value:.3f}"
        )
    return cells


INDEPENDENT_TRIALS_NOTE = (
    "* The speakers are unknown, so this interval takes trials as independent, and is too narrow."
)
