"""The thesis's tables and claims, run again on the chosen corpus."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import streamlit as st

from spkexplore.experiment.sweep.claim_evaluation import Claim, ClaimResult
from spkexplore.experiment.sweep.claims import select_claims
from spkexplore.experiment.sweep.comparison import Comparison, Row, list_required_entries
from spkexplore.experiment.sweep.grids import AXES, Table
from spkexplore.experiment.sweep.report import (
    NO_CLAIMS_NOTE,
    build_text_table,
    build_text_tables,
    format_finding,
    format_markdown,
    format_measure,
    format_snr_heading,
    format_table_caption,
    format_table_title,
)
from spkexplore.plots.sweeps import ValueKey, format_curves_title, plot_sweep_curves
from spkexplore.scoring.bootstrap import DRAW_COUNT
from spkexplore.ui import state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.sweeps import (
    GRID,
    SweepRequest,
    describe_rows,
    get_comparison,
    render_sweep_controls,
)
from spkexplore.ui.tables import show_rows
from spkexplore.ui.text import escape_markdown

MAIN_VIEW = "main"
MAIN_TABLES = ("4.5", "5.4", "6.3", "6.4")
MAIN_SYSTEMS = ("t-norm", "pmc", "ct-norm", "multi-snr-ct-norm")
CHART_HEIGHT = 420
BADGES = {
    "fails": ":red-badge[:material/close: Fails]",
    "holds": ":green-badge[:material/check: Holds]",
    "cannot tell": ":gray-badge[:material/question_mark: Cannot tell]",
}
HEADINGS = {
    "snr": "Error rates as the noise grows",
    **{axis: f"Error rates by {label.lower()}" for axis, label in AXES.items()},
}


def select_table(tables: tuple[Table, ...], rows: list[Row]) -> tuple[str, dict[int, Row]]:
    """Return the name of the table to draw, and its rows by their indices in `rows`."""
    views = {t.name: {i: r for i, r in enumerate(rows) if r["table"] == t.name} for t in tables}
    titles = {table.name: format_table_title(table) for table in tables}
    name = max(views, key=lambda name: sum(r["measure"] == "eer" for r in views[name].values()))
    main_rows = {
        index: row
        for index, row in enumerate(rows)
        if row["table"] in MAIN_TABLES and row["system"] in MAIN_SYSTEMS
    }
    if len({row["table"] for row in main_rows.values()}) > 1:
        name, titles = MAIN_VIEW, {MAIN_VIEW: "The main systems"} | titles
        views[MAIN_VIEW] = main_rows
    if len(titles) > 1:
        name = state.render_choice("table", "Table", titles, name, help="What to draw.", width=420)
    return name, views[name]


def filter_rows(
    rows: dict[int, Row], key: str, label: str, format_value: Callable[[Row], str]
) -> dict[int, Row]:
    """Return the rows with one value of `key`, which the visitor chooses if there are several."""
    values = [value for value, _ in Counter(row[key] for row in rows.values()).most_common()]
    if len(values) == 1:
        return rows
    # The URL holds an index, since a scene may be named after the visitor's own file.
    examples = {row[key]: row for row in rows.values()}
    options = {index: format_value(examples[value]) for index, value in enumerate(values)}
    is_short = sum(map(len, options.values())) < 60
    chosen = state.render_choice(
        f"curve-{key.replace('_', '-')}",
        label,
        options,
        kind="buttons" if is_short else "menu",
        help="Which of these the curves show.",
    )
    return {index: row for index, row in rows.items() if row[key] == values[chosen]}


def select_curves(rows: dict[int, Row]) -> tuple[str, dict[int, Row]]:
    """Return the horizontal axis, and the rows that have one value of everything else."""
    labels = {
        axis: label
        for axis, label in (AXES | {"snr": "SNR"}).items()
        if len({row[axis] for row in rows.values()}) > 1
    }
    axis = next(iter(labels), "snr")
    if len(labels) > 1:
        help_text = "The horizontal axis."
        axis = state.render_choice("curve-axis", "Against", labels, help=help_text, width=220)
    rows = filter_rows(rows, "scene", "Noise", lambda row: row["scene"])
    for other in labels:
        if other != axis:

            def format_value(row: Row, key: str = other) -> str:
                return row["axis_labels"].get(key) or format_snr_heading(row["snr"])

            rows = filter_rows(rows, other, labels[other], format_value)
    return axis, filter_rows(rows, "measure", "Measure", format_measure)


def render_chart(rows: list[Row], key: ValueKey, axis: str) -> None:
    figure = plot_sweep_curves(rows, key, axis=axis, show_title=False, height=CHART_HEIGHT)
    chart(figure, f"curves-{key}", alt=f"{HEADINGS[axis]}. {format_curves_title(rows, key)}")


def render_curves(rows: list[Row], axis: str, columns: list[Any], is_computed: bool) -> None:
    """Draw ours in the first of `columns` if they are computed, and any published in the second."""
    if is_computed:
        with columns[0].container():
            if any(row["value"] is not None for row in rows):
                render_chart(rows, "value", axis)
            else:
                st.info(f"This corpus lacks the speakers or trials for {format_measure(rows[0])}.")
    sentences = []
    if len(columns) > 1:
        with columns[1]:
            render_chart(rows, "published", axis)
        sentences.append(
            "The speakers and the noises differ from the published ones, so compare the order and "
            "the shape of the curves, not their heights."
        )
    if any(row["value_high"] is not None for row in rows):
        sentences.append("Thin lines are 95% intervals, from a bootstrap over speakers.")
    st.caption(" ".join(sentences))


def compute_visible_rows(request: SweepRequest, visible_rows: dict[int, Row]) -> list[Row] | None:
    """Compute the rows of the curves before the rest, drawing the progress meanwhile."""
    entries = list_required_entries(request.tables, ())
    selection = request.select_entries([entries[index] for index in visible_rows])
    computed = get_comparison("Computing the curves", selection, placeholder_height=CHART_HEIGHT)
    if computed is None:
        return None
    pairs = zip(computed.all_rows, visible_rows.values(), strict=True)
    return [ours | {"source": row["source"]} for ours, row in pairs]


def render_table(table: Table, rows: list[Row], measure: str) -> None:
    if table.name == GRID:  # It has every measure.
        rows = [row for row in rows if row["measure"] == measure]
    text_table = build_text_table(table, rows)
    show_rows(text_table.rows)
    st.caption(escape_markdown(text_table.caption))


def render_claim(result: ClaimResult, noise_labels: dict[str, str]) -> None:
    claim = result.claim
    with st.expander(f"{BADGES[result.verdict]} {claim.text}", result.verdict == "fails"):
        show_rows(
            [
                format_finding(finding, noise_labels) | {"Verdict": finding.verdict}
                for finding in result.findings
            ]
        )
        source = "NIST SRE 2003" if "4.2" in claim.tables else "TIMIT"
        tables = " and ".join(sorted(claim.tables))
        st.caption(f"Section {claim.section}; table {tables}. Published figures are on {source}.")


def render_claims(claims: list[Claim], comparison: Comparison | None) -> None:
    st.header("Each claim is tried again on this corpus", anchor=False)
    st.markdown(
        f"The speakers are redrawn {DRAW_COUNT:,} times, and both systems are measured on each "
        "draw. A claim **holds** if the 95% interval of the gain (the points of error saved) "
        "agrees with it throughout, and **fails** if none of it does, in any one noise. *Little* "
        "and *alike* mean within a tenth of the error, or one point."
    )
    if comparison is None:
        st.markdown("\n".join(f"- {claim.text}." for claim in claims))
        return
    for result in sorted(comparison.judgements, key=lambda each: [*BADGES].index(each.verdict)):
        render_claim(result, comparison.noise_labels)


def render_verdict_counts(comparison: Comparison | None) -> None:
    labels = {
        "holds": "Claims that hold",
        "fails": "Claims that fail",
        "cannot tell": "Too close to tell",
    }
    verdicts: list[str] = [result.verdict for result in comparison.judgements] if comparison else []
    for verdict, label in labels.items():
        st.metric(label, verdicts.count(verdict) if comparison else "…", border=True)


def render_downloads(comparison: Comparison) -> None:
    markdown = "\n".join(map(format_markdown, build_text_tables(comparison)))
    files = {
        "Tables and claims (Markdown)": ("md", markdown),
        "Every figure, with its settings (JSON)": ("json", json.dumps(comparison.all_rows)),
    }
    with st.container(horizontal=True):
        for label, (suffix, text) in files.items():
            name = f"spkexplore-results.{suffix}"
            st.download_button(label, text, name, on_click="ignore", icon=":material/download:")


def render_suggestions(request: SweepRequest, rows: list[Row], has_claims: bool) -> None:
    if request.estimate == "pooled" and any(
        r["uses_estimate"] and r["snr"] != "clean" for r in rows
    ):
        render_suggestion(
            "These tests share one pooled noise estimate. Give each its own, as the thesis does; "
            "that is much slower.",
            {"estimate": "per-trial"},
        )
    if has_claims and (car := dict(request.noises).get("car")) and car.name == "car":
        render_suggestion(
            "Our car is a simulated rumble. Put street noise in its place: which verdicts change?",
            {"as-car": "street"},
        )


def main() -> None:
    with st.sidebar:
        request = render_sweep_controls()
    claims, rows = select_claims(request.tables), describe_rows(request)
    summary, heading = st.container(), st.empty()
    with st.container(horizontal=True):
        table_name, table_rows = select_table(request.tables, rows)
        axis, visible_rows = select_curves(table_rows)
    heading.header(HEADINGS[axis], anchor=False)
    visible = list(visible_rows.values())
    keys: list[ValueKey] = (
        ["value", "published"] if any(r["source"] for r in visible) else ["value"]
    )
    columns = st.columns(len(keys))
    for column, key in zip(columns, keys, strict=True):
        column.markdown(f"**{escape_markdown(format_curves_title(visible, key))}**")
    ours = columns[0].empty()  # The chart replaces the progress of whichever job ends first.
    with ours.container():
        computed = compute_visible_rows(request, visible_rows)
    with summary:
        counts = st.container(horizontal=True)
        comparison = get_comparison("Running every experiment", request)
    if comparison:
        rows = comparison.all_rows
        computed = [rows[index] for index in visible_rows]
    if claims:
        with counts:
            render_verdict_counts(comparison)
    render_curves(computed or visible, axis, [ours, *columns[1:]], computed is not None)
    tables = {table.name: table for table in request.tables}
    if table_name == MAIN_VIEW:
        st.caption(escape_markdown(format_table_caption(tables[visible[0]["table"]], visible)))
    else:
        render_table(tables[table_name], [rows[i] for i in table_rows], visible[0]["measure"])
    if claims:
        render_claims(claims, comparison)
    elif table_name != GRID:
        st.caption(NO_CLAIMS_NOTE)
    render_suggestions(request, rows, bool(claims))
    if comparison:
        render_downloads(comparison)


with page(
    "Results",
    "Do the findings of Pillay's thesis (2010), and of Wong and Russell, hold on other voices and "
    "other noises? Their experiments are run again here, and set beside the published figures.",
):
    main()
