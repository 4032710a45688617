"""Audio players, tables, sliders and figures for the Jupyter notebooks."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from IPython.display import HTML, display
from ipywidgets import SelectionSlider

from spkexplore.audio.files import encode_audio
from spkexplore.audio.mixing import compute_headroom_gain
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.result import Result
from spkexplore.experiment.sweep.comparison import compare
from spkexplore.experiment.sweep.grids import Plan, SnrValue, Table, build_grid
from spkexplore.experiment.sweep.report import build_text_tables
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.io.report import format_html_table, format_trial_counts
from spkexplore.plots.sweeps import plot_sweep_curves
from spkexplore.plots.theme import IMPOSTOR, NEUTRAL, TARGET, build_axis, build_figure, pack_array
from spkexplore.units import Array, Seconds


def show_audio(sounds: Mapping[str, Audio], *, seconds: Seconds = 6) -> None:
    """Display a labelled player for the first `seconds` of each of `sounds`.

    All share one gain. IPython's player normalises each signal's peak, which hides the SNR.
    """
    excerpts = [audio.samples[: round(seconds * audio.rate)] for audio in sounds.values()]
    gain, players = compute_headroom_gain(*excerpts), []
    for (label, audio), samples in zip(sounds.items(), excerpts, strict=True):
        wav, text = b64encode(encode_audio(samples * gain, audio.rate)).decode(), escape(label)
        players.append(
            f'<div>{text}<br><audio controls aria-label="{text}" style="width:240px" '
            f'src="data:audio/wav;base64,{wav}"></audio></div>'
        )
    display(HTML(f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(players)}</div>'))


def show_rows(rows: Sequence[Mapping[str, Any]], caption: str = "") -> None:
    """Display all `rows` as an escaped HTML table, with a column for each key."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[_format_cell(row.get(column)) for column in columns] for row in rows]
    table = format_html_table(columns, cells)
    display(HTML(f'<div class="mathjax_ignore"><p>{escape(caption)}</p>{table}</div>'))


def _format_cell(value: Any) -> str:
    return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def show_error_rates(*runs: Mapping[str, Result], open_set: bool = False) -> None:
    """Display a row for each result in `runs`, the return values of `evaluate` on one corpus."""
    results = [result for run in runs for result in run.values()]
    rows = []
    for result in results:
        low, high = result.detection.eer_interval
        row = {
            "Condition": result.condition.label,
            "System": result.system.title,
            "EER %": result.eer,
            "95% interval": f"{low:.1f} to {high:.1f}",
        }
        if open_set:
            row |= {"IER %": result.identification.ier, "OSI-EER %": result.identification.osi_eer}
        rows.append(row)
    show_rows(rows, f"{results[0].corpus.label}: {format_trial_counts(results[0])}.")


def show_curves(
    corpus: Corpus, noise: str, snrs: Sequence[SnrValue], systems: Sequence[str]
) -> None:
    """Display each system's EER against `snrs`, in decibels. An SNR of None is clean speech."""
    comparison = compare([build_grid([noise], snrs, systems)], Shelf(corpus, cached=True))
    display(plot_sweep_curves(comparison.all_rows))


def show_published_comparison(corpus: Corpus, tables: Sequence[Table]) -> None:
    """Evaluate `tables` with pooled estimates; display them with the published values."""
    for table in build_text_tables(
        compare(tables, Shelf(corpus, cached=True), Plan(estimate="pooled"))
    ):
        show_rows(table.rows, f"{table.title}. {table.caption}")


def build_slider(values: Iterable[Any], initial: Any) -> SelectionSlider:
    """Build a slider for `ipywidgets.interact` that updates only on release."""
    return SelectionSlider(options=list(values), value=initial, continuous_update=False)


def plot_scores_by_test(result: Result, order: Array, *, height: int = 300) -> Any:
    """Plot each test's final scores in one column, with the EER threshold.

    `order` is (test_count,): the indices of the tests, from left to right.
    """
    scores, is_target = result.scores.final[order], result.is_target[order]

    def build_trace(mask: Array, name: str, marker: dict[str, Any]) -> dict[str, Any]:
        points = {"x": pack_array(np.nonzero(mask)[0]), "y": pack_array(scores[mask])}
        return {"type": "scatter", "mode": "markers", "name": name, "marker": marker} | points

    threshold = {
        "type": "scatter",
        "mode": "lines",
        "name": "EER threshold",
        "x": [0, len(order) - 1],
        "y": [result.detection.eer_threshold] * 2,
        "line": {"color": NEUTRAL, "dash": "dash"},
    }
    traces = [
        build_trace(~is_target, "Impostor claims", {"color": IMPOSTOR, "size": 3, "opacity": 0.4}),
        build_trace(is_target, "True claims", {"color": TARGET, "size": 5}),
        threshold,
    ]
    axes = {"xaxis": build_axis("Test"), "yaxis": build_axis(f"{result.system.title} score")}
    return build_figure(traces, height=height, **axes)
