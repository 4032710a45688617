"""A comparison laid out as text, for a terminal, a page or a Markdown file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spkexplore.experiment.sweep.claim_evaluation import ClaimResult, Finding
from spkexplore.experiment.sweep.comparison import Comparison, Row
from spkexplore.experiment.sweep.grids import AXES, MEASURES, Table
from spkexplore.scoring.metrics import DEFAULT_FAR

NO_CLAIMS_NOTE = (
    "No claim is tried here: the claims are the thesis's comparisons between systems or noises, "
    "and this table enters none of them."
)


@dataclass(frozen=True)
class TextTable:
    """A titled table of plain text, whose rows are keyed by its column headings."""

    title: str
    caption: str
    rows: list[dict[str, str]]

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))


def format_snr_heading(snr: float | str) -> str:
    return snr if isinstance(snr, str) else f"{snr:g} dB"


def format_measure(row: Row) -> str:
    """Return the name of the row's measure, such as "EER" or "FRR at 1% FAR"."""
    name, far = MEASURES[row["measure"]], row.get("chosen_far", DEFAULT_FAR)
    return f"{name} at {far:g}% FAR" if row["measure"] == "frr_at_far" else name


def format_table_title(table: Table) -> str:
    return f"Table {table.name}: {table.title}" if table.name[0].isdigit() else table.title


def _format_values(row: Row) -> str:
    value = "–" if row["value"] is None else f"{row['value']:.1f}"
    return value if row["published"] is None else f"{value} ({row['published']:.2f})"


def format_table_caption(table: Table, rows: list[Row]) -> str:
    """Return sentences that name the measures, the corpora and the kinds of noise estimate."""
    measures = ", ".join(dict.fromkeys(map(format_measure, rows)))
    sentences = [f"{measures} in percent on {rows[0]['corpus']}."]
    if any(row["source"] for row in rows):
        sentences.append(f"In brackets, the published figures, on {table.source}.")
    if kinds := sorted({row["estimate"] for row in rows if row["uses_estimate"]}):
        sentences.append(f"Ours use {' and '.join(kinds)} noise estimates.")
    if any(row["channel"] or row["enrol_channel"] for row in rows):
        sentences.append("The channels are simulated.")
    return " ".join([*sentences, table.note]).strip()


def build_text_table(table: Table, rows: list[Row]) -> TextTable:
    """Lay out a column for each SNR, and a line for each combination of everything else."""
    has_several_measures = len({row["measure"] for row in rows}) > 1
    lines: dict[tuple[object, ...], dict[str, str]] = {}
    for row in rows:
        labels = {"Noise": row["scene"]}
        labels |= {AXES[name]: label for name, label in row["axis_labels"].items()}
        labels |= {"System": row["system"]}
        labels |= {"Measure": format_measure(row)} if has_several_measures else {}
        line = lines.setdefault((*labels.values(), *(row[name] for name in AXES)), labels)
        line[format_snr_heading(row["snr"])] = _format_values(row)
    caption = format_table_caption(table, rows)
    return TextTable(format_table_title(table), caption, list(lines.values()))


def format_finding(finding: Finding, noise_labels: dict[str, str]) -> dict[str, str]:
    format_pair, format_range = "{:.1f} against {:.1f}".format, "{:+.2f} to {:+.2f}".format
    return {
        "Noise": noise_labels.get(finding.noise, finding.noise),
        "Ours %": format_pair(*finding.errors) if finding.errors else "–",
        "Gain, 95% interval": format_range(*finding.interval) if finding.interval else "–",
        "Published %": format_pair(*finding.published),
    }


def format_verdict_counts(results: Sequence[ClaimResult]) -> str:
    counts = Counter(result.verdict for result in results)
    return (
        f"Holds: {counts['holds']}. Fails: {counts['fails']}. Cannot tell: {counts['cannot tell']}."
    )


def build_claims_table(comparison: Comparison) -> TextTable:
    """Lay out a line for each claim in each noise."""
    lines = []
    for result in comparison.judgements:
        labels = {
            "Claim (section)": f"{result.claim.text} ({result.claim.section})",
            "Verdict": "FAILS" if result.verdict == "fails" else result.verdict,
        }
        for finding in result.findings:
            columns = format_finding(finding, comparison.noise_labels)
            if len(result.findings) > 1:
                columns["Noise"] += f": {finding.verdict}"
            lines.append(labels | columns)
            labels = dict.fromkeys(labels, "")
    caption = (
        f"{format_verdict_counts(comparison.judgements)} Each line sets the mean error of what the "
        "claim names first against that of what it names second. The gain is their difference in "
        "points, with its interval from a paired bootstrap over speakers. Published figures are on "
        "TIMIT, or NIST SRE 2003 for section 4.2.4."
    )
    return TextTable("The thesis's claims", caption, lines)


def build_text_tables(comparison: Comparison) -> list[TextTable]:
    """Lay out every table, and then the claims if there are any."""
    tables = [build_text_table(table, comparison.rows[table.name]) for table in comparison.tables]
    return [*tables, build_claims_table(comparison)] if comparison.judgements else tables


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def format_markdown(table: TextTable) -> str:
    """Return `table` as Markdown, in which a user's file name stays text."""
    headings = table.headings
    body = [[row.get(heading, "") for heading in headings] for row in table.rows]
    lines = [headings, ["---"] * len(headings), *body]
    grid = "\n".join(f"| {' | '.join(map(_escape_markdown, line))} |" for line in lines)
    return f"### {_escape_markdown(table.title)}\n\n{_escape_markdown(table.caption)}\n\n{grid}\n"
