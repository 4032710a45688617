"""An assessment as one printed page of HTML, with no script and no audio.

Every part has a bounded size, so that the page fits A4 and US Letter whatever was assessed.
"""

from html import escape
from textwrap import shorten

from spkexplore import __version__
from spkexplore.corpus.layouts import shorten_name
from spkexplore.experiment.assessment.results import Assessment, Outcome, SystemAssessment
from spkexplore.io import assessment_tables as tables
from spkexplore.io import assessment_text as text
from spkexplore.io.report import format_html_table
from spkexplore.scoring.requirement import Verdict

MAX_SYSTEM_COUNT, MAX_GROUP_COUNT, MAX_CAVEAT_COUNT = 3, 4, 6
_MAX_CELL_LENGTH, _MAX_PARAGRAPH_LENGTH = 32, 420
# Best first. A symbol accompanies each colour, for grey printers and colour-blind readers.
_SYMBOLS: dict[Verdict, str] = {"pass": "✓", "cannot tell": "?", "fail": "✗"}

# The page shares these rules. The colours are translucent, so they suit light and dark themes.
MAP_STYLE = """
.verdict-map { overflow-x: auto; }
.verdict-map table { width: 100%; border-collapse: separate; border-spacing: 2px; }
.verdict-map :is(td, th) { padding: 0.25em 0.4em; border: 0; text-align: center;
  white-space: nowrap; font-size: 0.92em; font-variant-numeric: tabular-nums; }
.verdict-map .operating { outline: 2px solid; outline-offset: -2px; }
.verdict { padding: 0.05em 0.45em; border-radius: 0.25em; white-space: nowrap;
  print-color-adjust: exact; }
.verdict.pass { background: #009e7360; } .verdict.fail { background: #d55e0048; }
.verdict.cannot-tell { background: #7d859030; }
"""
_PAGE_STYLE = """
@page { margin: 12mm 14mm; }
body { font: 15px/1.4 system-ui, sans-serif; color: #1c2430; background: white; max-width: 54rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
@media print { body { font-size: 8.8pt; line-height: 1.3; max-width: none; margin: 0;
  padding: 0; } }
h1 { font-size: 1.7em; line-height: 1.15; margin: 0 0 0.4em; }
h2 { font-size: 1.15em; margin: 0.9em 0 0.25em; }
p, ul { margin: 0.3em 0; } ul { padding-left: 1.2em; }
small, footer { color: #555e6b; font-size: 0.9em; } footer { margin-top: 0.8em; }
.numbers { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
.numbers :is(td, th) { padding: 0.1em 0.5em; text-align: right; white-space: nowrap;
  border-bottom: 1px solid #dde2e9; }
.numbers :is(td, th):first-child { text-align: left; padding-left: 0; }
@media print { .numbers { font-size: 0.9em; } .numbers :is(th, td:first-child) {
  white-space: normal; overflow-wrap: break-word; } }
"""


def _get_class(verdict: Verdict) -> str:
    return f"verdict {verdict.replace(' ', '-')}"


def format_badge(verdict: Verdict) -> str:
    return f'<b class="{_get_class(verdict)}">{_SYMBOLS[verdict]} {verdict}</b>'


def format_map(assessment: Assessment, entry: SystemAssessment) -> str:
    """The verdicts by call length and SNR, as an HTML table. The operating cell is outlined."""
    operating = assessment.variations.test_seconds, assessment.condition.snr

    def format_cell(outcome: Outcome, is_operating: bool) -> str:
        classes = _get_class(outcome.verdict) + " operating" * is_operating
        title = (
            f"{outcome.verdict}: {text.format_rate(outcome.far)}, {text.format_rate(outcome.frr)}"
        )
        content = f"<b>{_SYMBOLS[outcome.verdict]}</b> {tables.format_rate_pair(outcome)}"
        return f'<td class="{classes}" title="{title}">{content}</td>'

    snrs = next(iter(entry.snr_map.values()))
    rows = ["<th>Call</th>" + "".join(f"<th>{text.format_snr(snr)}</th>" for snr in snrs)]
    for seconds, row in reversed(entry.snr_map.items()):
        cells = (format_cell(each, (seconds, snr) == operating) for snr, each in row.items())
        rows.append(f"<th>{seconds:g} s</th>{''.join(cells)}")
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="verdict-map"><table>{body}</table></div>'


def format_map_legend(assessment: Assessment) -> str:
    return (
        f"<p><small>{_format_text(text.describe_map(assessment))} The outlined cell is the "
        f"condition tested.</small> {' '.join(map(format_badge, _SYMBOLS))}</p>"
    )


def _format_text(value: str, max_length: int = _MAX_PARAGRAPH_LENGTH) -> str:
    return escape(shorten(value, max_length, placeholder="…"))


def _format_table(rows: list[tables.Row]) -> str:
    cells = ([shorten_name(cell, _MAX_CELL_LENGTH) for cell in row.values()] for row in rows)
    return format_html_table(list(rows[0]), cells)


def _format_verdict(assessment: Assessment, entry: SystemAssessment) -> str:
    far, frr = map(text.format_rate, (entry.outcome.far, entry.outcome.frr))
    sentences = text.describe_verdict(assessment, entry), text.describe_limits(assessment, entry)
    return (
        f"<p>{format_badge(entry.verdict)} <b>{_format_text(entry.system.title, 60)}</b> lets in "
        f"<b>{far}</b> of impostors and turns away <b>{frr}</b> of genuine callers. "
        f"{_format_text(' '.join(sentences))}</p>"
    )


def _format_groups(assessment: Assessment, entry: SystemAssessment) -> str:
    """The groups of `entry` whose rates are furthest over the limits."""
    if not entry.groups:
        return ""
    requirement = assessment.requirement
    excesses = [
        max(
            group.far.value / requirement.far if group.far else 0,
            group.frr.value / requirement.frr if group.frr else 0,
        )
        for group in entry.groups
    ]
    indices = sorted(sorted(range(len(excesses)), key=lambda i: -excesses[i])[:MAX_GROUP_COUNT])
    rows = [tables.build_group_row(entry.groups[index]) for index in indices]
    note = f" (the worst {len(rows)} of {len(excesses)} groups)" * (len(rows) < len(excesses))
    title = _format_text(entry.system.title, 60)
    return f"<h2>Who bears the errors of {title}{note}</h2>{_format_table(rows)}"


def _format_channels(assessment: Assessment, entry: SystemAssessment) -> str:
    parts = [
        f"{tables.format_channel(condition)}: {tables.format_rate_pair(entry.channels[chain])}"
        for chain, condition in assessment.variations.channels.items()
    ]
    sentence = f"{entry.system.title} by channel, in the same form. {'; '.join(parts)}."
    return f"<p><small>{_format_text(sentence)}</small></p>"


def build_assessment_report(assessment: Assessment) -> str:
    """The requirement, the verdicts, the map and the caveats. The best systems come first."""
    order = list(_SYMBOLS)
    ranked = sorted(
        assessment.systems.values(), key=lambda e: (order.index(e.verdict), e.outcome.eer)
    )
    entries, omitted_count = ranked[:MAX_SYSTEM_COUNT], len(ranked[MAX_SYSTEM_COUNT:])
    title = _format_text(text.describe_conclusion(assessment), 110)
    parts = [
        f"<h1>{title}</h1><p>{_format_text(text.describe_requirement(assessment))}</p>",
        "<h2>The verdict</h2>",
        *(_format_verdict(assessment, entry) for entry in entries),
        f"<p>These are the best of {len(ranked)} systems.</p>" * bool(omitted_count),
        f"<p>{_format_text(' '.join(text.describe_comparisons(assessment)), 250)}</p>",
    ]
    if not assessment.is_quick:
        for entry in entries[: 1 if entries[2:] else 2]:
            heading = f"Where {_format_text(entry.system.title, 60)} meets the requirement"
            parts += [f"<h2>{heading}</h2>", format_map(assessment, entry)]
        parts += [format_map_legend(assessment), _format_channels(assessment, entries[0])]
    parts.append(_format_groups(assessment, entries[0]))
    if not assessment.is_quick:
        sentences = " ".join(map(text.describe_attacks, entries))
        parts.append(f"<h2>What it does not stop</h2><p>{_format_text(sentences, 560)}</p>")
    caveats = text.list_caveats(assessment)[:MAX_CAVEAT_COUNT]
    items = "".join(f"<li>{_format_text(caveat, 200)}</li>" for caveat in caveats)
    thresholds = ", ".join(f"{entry.system.title} {entry.threshold:.4g}" for entry in entries)
    method = (
        f"{text.describe_protocol(assessment)} Brackets give 95% intervals, and a pass needs both "
        f"within the limits. Thresholds: {thresholds}. Made with spkexplore {__version__}, seed "
        f"{assessment.settings.seed}."
    )
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<meta name="viewport" content="width=device-width">'
        f"<style>{_PAGE_STYLE}{MAP_STYLE}</style>{''.join(parts)}<h2>Caveats</h2><ul>{items}</ul>"
        f"<footer>{_format_text(method, 640)}</footer></html>"
    )
