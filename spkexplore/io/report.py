"""A report in one HTML file, which needs no network and no server to be read."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

lazy from plotly.offline import get_plotlyjs

from spkexplore import __version__
from spkexplore.audio.files import encode_audio
from spkexplore.audio.mixing import compute_headroom_gain
from spkexplore.audio.sound import Audio
from spkexplore.experiment.result import Result
from spkexplore.scoring.metrics import DEFAULT_COSTS, DEFAULT_FAR, Costs
from spkexplore.systems.settings import convert_to_json

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 56rem; margin: 2rem auto;
  padding: 0 1rem; }
h2 { margin-top: 2.2rem; } section { break-inside: avoid; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
td, th { padding: 0.3rem 0.6rem; text-align: right; border-bottom: 1px solid #dde2e9; }
td:first-child, th:first-child { text-align: left; }
pre { background: #f3f5f8; padding: 1rem; overflow-x: auto; }
"""
_PLOT_SCRIPT = """
for (const data of document.querySelectorAll("script[type='application/json']")) {
  const figure = JSON.parse(data.textContent);
  figure.layout.font = { color: "#1c2430" };
  figure.layout.height = Math.max(figure.layout.height, 380);
  const config = { responsive: true, displayModeBar: false };
  Plotly.newPlot(data.previousElementSibling, { ...figure, config });
}
"""


def format_html_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """An HTML table whose every cell is escaped."""

    def format_row(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = format_row("th", headings) + "".join(format_row("td", row) for row in rows)
    return f'<div style="overflow-x:auto"><table class="numbers">{body}</table></div>'


def format_results_table(
    results: Iterable[Result], costs: Costs = DEFAULT_COSTS, far: float = DEFAULT_FAR
) -> str:
    """Each system's error rates, as HTML. `far` is the FAR, in percent, of the FRR column."""

    def format_cells(result: Result) -> list[str]:
        row = result.row(costs, far)
        rates = (row[key] for key in ("frr_at_far", "ier", "osi_eer"))
        return [
            result.system.title,
            row["estimate"] if result.system.uses_estimate else "not used",
            f"{row['eer']:.2f}%",
            f"{row['eer_low']:.1f} to {row['eer_high']:.1f}",
            f"{row['min_dcf']:.3f}",
            *("–" if rate is None else f"{rate:.1f}%" for rate in rates),
        ]

    measures = "EER", "95% interval", "minDCF", f"FRR at {far:g}% FAR", "IER", "OSI-EER"
    return format_html_table(("System", "Noise estimate", *measures), map(format_cells, results))


def format_trial_counts(result: Result) -> str:
    detection = result.detection
    return f"{len(detection.targets):,} true and {len(detection.nontargets):,} false claims"


def build_html_report(
    results: Mapping[str, Result],
    figures: Iterable[tuple[str, str, Any]],
    *,
    costs: Costs = DEFAULT_COSTS,
    sounds: Mapping[str, Audio] | None = None,
    script: str | None = None,
    details: Mapping[str, str] | None = None,
) -> str:
    """Build the report of `results`, which share one condition.

    Parameters
    ----------
    figures : (heading, caption, Plotly figure) for each section.
    sounds : Audio to embed, by label.
    script : Python that reproduces the results.
    details : Paragraphs by heading, on what else the figures show: pinned curves, a single trial.
    """
    first = next(iter(results.values()))
    title = escape(f"Speaker verification: {first.condition.label}")
    paragraphs = [(result.system.title, result.system.summary) for result in results.values()]
    parts = [
        f"<h1>{title}</h1><p>{escape(first.corpus.label)}: {format_trial_counts(first)}. The "
        "equal error rate (EER) is the share of errors when true speakers are turned away as "
        "often as impostors are let in.</p>",
        format_results_table(results.values(), costs),
        *(
            f"<p><b>{escape(heading)}.</b> {escape(text)}</p>"
            for heading, text in [*paragraphs, *(details or {}).items()]
        ),
    ]
    for heading, caption, figure in figures:
        parts.append(
            f"<section><h2>{escape(heading)}</h2><p>{escape(caption)}</p><div></div>"
            f'<script type="application/json">{figure.to_json()}</script></section>'
        )
    if sounds:
        gain = compute_headroom_gain(*(audio.samples for audio in sounds.values()))
        parts.append("<h2>Listen</h2>")
        for label, audio in sounds.items():
            source = b64encode(encode_audio(audio.samples * gain, audio.rate)).decode()
            parts.append(
                f'<p>{escape(label)}<br><audio controls src="data:audio/wav;base64,{source}">'
                "</audio></p>"
            )
    values = convert_to_json(first.settings) | {
        f"cost: {k}": v for k, v in convert_to_json(costs).items()
    }
    rows = [(name.replace("_", " "), "usual" if v is None else v) for name, v in values.items()]
    parts += ["<h2>Settings</h2>", format_html_table(("Setting", "Value"), rows)]
    if script:
        parts.append(f"<h2>To reproduce it</h2><pre>{escape(script)}</pre>")
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
        f"{''.join(parts)}<p>Made with spkexplore {__version__}.</p>"
        f"<script>{get_plotlyjs()}</script><script>{_PLOT_SCRIPT}</script></html>"
    )
