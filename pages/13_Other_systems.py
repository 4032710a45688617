"""Export our noisy trials for another system, read any table of scores, and rank hand-ins."""

import io

import streamlit as st

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate, prepare_corpus
from spkexplore.io import marks
from spkexplore.io.export import export_zip
from spkexplore.io.score_tables import Measurement
from spkexplore.io.trial_keys import TrialKey
from spkexplore.plots.detection import Curve, det_figure
from spkexplore.plots.scores import distribution_figure
from spkexplore.scoring.metrics import DEFAULT_FAR, Costs
from spkexplore.systems.settings import Settings
from spkexplore.ui import controls, state, uploads
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page
from spkexplore.ui.imported_scores import ImportedScores, measure_result
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_costs, select_settings
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.tables import show_rows
from spkexplore.ui.text import escape_markdown

MAX_EXPORT_HOURS = 5
MAX_SUBMISSION_CURVES = 5
DOWNLOAD_ICON = ":material/download:"

type Entries = dict[str, Measurement | str]


def render_export(corpus: Corpus, condition: Condition, settings: Settings) -> None:
    def build_zip() -> io.BytesIO:
        export_zip(corpus, condition, file := io.BytesIO(), settings=settings)
        return file

    st.markdown("**1. Take the trials away**")
    st.markdown(
        f"The very audio that our systems hear ({escape_markdown(corpus.label)}; "
        f"{escape_markdown(condition.label)}), and `trials.txt`, which lists the trials."
    )
    seconds = corpus.background.seconds + corpus.enrol.seconds + corpus.test.seconds
    if seconds > 3_600 * MAX_EXPORT_HOURS:
        st.info(f"This corpus is over {MAX_EXPORT_HOURS} hours long. Use `spkexplore export`.")
        return
    label, name = "Audio and trial list", "spkexplore-trials.zip"
    st.download_button(
        label, build_zip, name, "application/zip", icon=DOWNLOAD_ICON, on_click="ignore"
    )


def render_instructions() -> None:
    st.markdown("**2. Score them with anything**")
    st.markdown("Write a line for each trial, with a higher score for the same speaker:")
    st.code("ann test-000001 0.82\nbob test-000001 0.07", None)
    st.caption("The names may also be whole, as in `trials.txt`.")


def render_score_upload(imported: ImportedScores, corpus: Corpus, condition: Condition) -> None:
    def add_file(data: bytes, name: str) -> None:
        imported.add_file(data, name, imported.get_key(corpus), condition.label)

    def remove_file(name: str) -> None:
        imported.files.pop(name, None)

    st.markdown("**3. Bring the scores back**")
    uploads.render_file_upload(
        "scores",
        "Those lines, a table with `score` and `label` columns, or a zip of hand-ins",
        add_file,
        help="As Kaldi or a spreadsheet writes it. Labels are target/nontarget, 1/0 or true/false. "
        "A `system` column gives a curve for each system. Head the scores `llr` if they are "
        "log-likelihood ratios, or `distance` if lower means the same speaker.",
        multiple=True,
    )
    for name in imported.files:
        st.button(
            escape_markdown(name),
            key=f"forget-{name}",
            icon=":material/close:",
            type="tertiary",
            help="Forget these scores.",
            on_click=remove_file,
            args=(name,),
        )


def render_key_upload(imported: ImportedScores) -> None:
    key = imported.uploaded_key
    with st.expander("Use a trial list of your own, or mark a class", expanded=key is not None):
        uploads.render_file_upload(
            "trial-key",
            "Lines of `enrol test label`, or the key that `spkexplore export --blind` wrote",
            imported.set_key,
            help="Scores are then matched to these trials, in place of the corpus's.",
        )
        if key:
            st.button(
                escape_markdown(f"{key.table.name} ({len(key.table):,} trials)"),
                key="forget-trial-key",
                icon=":material/close:",
                type="tertiary",
                help="Go back to the corpus's trials.",
                on_click=imported.set_key,
                args=(None,),
            )


def add_imported_entries(
    entries: Entries, imported: ImportedScores, key: TrialKey, condition: Condition
) -> set[str]:
    """Measure every file into `entries`, and return the names of the hand-ins that can be ranked.

    Curves on one plot invite comparison, so this shows a note wherever that would be unfair.
    """
    has_reference = bool(entries or imported.uploaded_key)
    ranked_names, notes = set(), []
    for file_name, file in imported.files.items():
        for name, system in file.systems.items():
            name = name if file.is_collection or imported.uploaded_key else f"{name} (yours)"
            name = f"{name} ({file_name})" if name in entries else name
            entries[name] = entry = system.measure(key)
            if isinstance(entry, str):
                continue
            notes += entry.notes
            if file.is_collection and entry.key is key:
                ranked_names.add(name)
            stated = entry.system.condition
            scored_condition = (
                stated.removeprefix(f"{key.corpus_label}; ") if stated else system.condition
            )
            if has_reference and entry.key is not key:
                has_names = entry.system.table.labels is None or "test" in entry.system.table.names
                reason = (
                    "is for other trials than these" if has_names else "does not name its trials"
                )
                notes.append(f"{file_name} {reason}, so the curves do not compete.")
            elif (
                has_reference and not imported.uploaded_key and scored_condition != condition.label
            ):
                verb = "is for" if stated else "came while the condition was"
                notes.append(
                    f"{file_name} {verb} {scored_condition}. Our curves are for {condition.label}."
                )
    if notes:
        st.info("  \n".join(map(escape_markdown, list(dict.fromkeys(notes))[:10])))
    return ranked_names


def render_figures(curves: list[Curve], measured: dict[str, Measurement]) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        chart(det_figure(curves, height=480), "det", alt="DET curves of your systems and ours")
    with right:
        help_text = "The overlap of the two humps is where errors come from."
        detection = measured[st.selectbox("Scores of", measured, help=help_text)].detection
        figure = distribution_figure(detection, threshold=detection.eer_threshold, height=380)
        chart(figure, "scores", alt="Target and impostor scores of the chosen system")


def render_results(
    entries: Entries, colours: dict[str, str], ranked_names: set[str], costs: Costs, far: float
) -> None:
    """`colours` gives the system name of each entry that is ours."""
    measured = {name: entry for name, entry in entries.items() if not isinstance(entry, str)}
    by_eer = sorted(ranked_names, key=lambda name: (measured[name].detection.eer, name))
    hidden = set(by_eer[MAX_SUBMISSION_CURVES:])
    if measured:
        names = [name for name in measured if name not in hidden]
        render_figures(
            [Curve(colours.get(n, f"yours {n}"), n, measured[n].detection) for n in names], measured
        )
    if hidden:
        st.caption(f"The DET shows the best {MAX_SUBMISSION_CURVES} of {len(by_eer)} hand-ins.")
    baseline = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(measured) > 1:
            baseline = st.selectbox(
                "Baseline",
                sorted(measured, key=lambda name: name in ranked_names),
                index=0 if measured.keys() - ranked_names else None,
                help="Each EER is tested against this system's, on the same draws of speakers.",
                width=320,
            )
        rows = marks.build_rows(entries, baseline=baseline, costs=costs, far=far)
        rows = marks.rank_rows(rows, ranked_names) if ranked_names else rows
        label, name = (
            ("Marks as CSV", "marks.csv") if ranked_names else ("Table as CSV", "measures.csv")
        )
        data = marks.encode_marks_csv(rows)
        st.download_button(
            label, lambda: data, name, "text/csv", icon=DOWNLOAD_ICON, on_click="ignore"
        )
    if usable := [row for row in rows if row["eer"] is not None]:
        cells = [marks.format_row(row) for row in usable]
        # With no-break spaces a phone scrolls the table, rather than wrapping at every word.
        show_rows([{k: v.replace(" ", "\xa0") for k, v in row.items()} for row in cells])
        st.caption(
            "Lower is better. Intervals and tests come from a bootstrap over speakers, and "
            "differences are in points of EER. Only likelihood ratios have a Cllr."
        )
    if any(row["interval_method"] == "trials" for row in usable):
        st.caption(escape_markdown(marks.INDEPENDENT_TRIALS_NOTE))
    if problems := [row for row in rows if row["eer"] is None]:
        show_rows([marks.format_row(row) for row in problems])


def main() -> None:
    imported: ImportedScores = get_tab_state().objects.setdefault("score-files", ImportedScores())
    with st.sidebar:
        corpus = controls.corpus()
        noise, snr = controls.noise(), controls.snr()
        compare = imported.uploaded_key is None and state.render_toggle(
            "compare", "Draw our systems too", True, help="Turn it off to see only your scores."
        )
        systems = controls.systems(("t-norm", "ct-norm"), corpus=corpus) if compare else ()
        condition = controls.select_condition(noise, snr, controls.select_estimate())
        far = state.render_number_input(
            "far",
            "False accepts allowed (%)",
            0.0,
            99.0,
            DEFAULT_FAR,
            step=0.5,
            format="%g",
            help="The table gives the false reject rate (FRR) at this false accept rate (FAR).",
        )
        settings, costs = select_settings(), select_costs()
    corpus = prepare_corpus(corpus, condition, settings)
    labelled_condition = condition.for_corpus(corpus)

    first, second, third = st.columns(3, border=True)
    with first:
        render_export(corpus, labelled_condition, settings)
    with second:
        render_instructions()
    with third:
        render_score_upload(imported, corpus, labelled_condition)
    render_key_upload(imported)

    results = run_in_background("Scoring", evaluate, corpus, condition, systems, settings) or {}
    key = imported.get_key(corpus)
    entries: Entries = {r.system.title: measure_result(r, key) for r in results.values()}
    colours = {result.system.title: name for name, result in results.items()}
    ranked_names = add_imported_entries(entries, imported, key, labelled_condition)
    if entries:
        render_results(entries, colours, ranked_names, costs, far)
    elif not compare:
        st.info("Bring a table of scores to see its DET curve.")


with page("Other systems", "Would a neural system, or your own, do better on the same trials?"):
    main()
