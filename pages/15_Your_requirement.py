"""Whether systems meet a requirement on the user's data, at a threshold that is set once."""

from functools import partial
from html import escape

import streamlit as st

from spkexplore.corpus.recordings import Corpus, Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.assessment.groups import MAX_VALUE_COUNT, count_values, resolve_columns
from spkexplore.experiment.assessment.results import Assessment
from spkexplore.experiment.assessment.runner import assess
from spkexplore.experiment.assessment.verification import verify_at_threshold
from spkexplore.experiment.voices import load_voice
from spkexplore.io import assessment_report as report
from spkexplore.io import assessment_tables as tables
from spkexplore.io import assessment_text as text
from spkexplore.ui import controls, state, uploads
from spkexplore.ui.frame import page, show_input_errors
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.navigation import render_link
from spkexplore.ui.settings import select_settings
from spkexplore.ui.tables import show_rows
from spkexplore.ui.text import escape_markdown

DEFAULT_SNR = 15


def select_limit(name: str, label: str, default: float, help_text: str) -> float:
    return state.render_number_input(
        name, label, 0.01, 99.0, default, step=default / 2, format="%g", help=help_text, width=220
    )


def select_columns(corpus: Corpus) -> list[str]:
    columns = [c for c, count in count_values(corpus).items() if 2 <= count <= MAX_VALUE_COUNT]
    return state.render_multiselect(
        "by",
        "Errors by",
        columns,
        resolve_columns(corpus, None),
        help="Columns of the corpus's manifest, such as sex or handset.",
        placeholder="no groups",
        width=280,
    )


def show_table(rows: list[tables.Row]) -> None:
    """With no-break spaces a phone scrolls the table, rather than wrapping at every word."""
    show_rows([{key: cell.replace(" ", "\xa0") for key, cell in row.items()} for row in rows])


def render_verdicts(assessment: Assessment) -> None:
    st.header(escape_markdown(text.describe_conclusion(assessment)), anchor=False)
    st.markdown(escape_markdown(text.describe_requirement(assessment)))
    entries = list(assessment.systems.values())
    for start in range(0, len(entries), 2):
        for column, entry in zip(st.columns(2), entries[start:], strict=False):
            with column, st.container(border=True, height="stretch"):
                far, frr = map(text.format_rate, (entry.outcome.far, entry.outcome.frr))
                st.html(
                    f'<p style="font-size:1.35rem">{report.format_badge(entry.verdict)} '
                    f"<b>{escape(entry.system.title)}</b></p>"
                    f"Lets in <b>{far}</b> of impostors.<br>"
                    f"Turns away <b>{frr}</b> of genuine callers."
                )
                reason = text.describe_verdict(assessment, entry)
                st.markdown(escape_markdown(f"{reason} {text.describe_limits(assessment, entry)}"))
    for sentence in text.describe_comparisons(assessment):
        st.markdown(escape_markdown(sentence))
    st.caption(escape_markdown(f"{text.describe_protocol(assessment)} Brackets are 95% intervals."))


def render_maps(assessment: Assessment) -> None:
    st.download_button(
        "Report of one page",
        partial(report.build_assessment_report, assessment),
        "spkexplore-assessment.html",
        "text/html",
        icon=":material/download:",
        type="primary",
        help="An HTML file to print or send. It holds no audio.",
        on_click="ignore",
    )
    for entry in assessment.systems.values():
        title = escape_markdown(entry.system.title)
        st.subheader(f"Where {title} meets the requirement", anchor=False)
        st.html(report.format_map(assessment, entry))
    st.html(report.format_map_legend(assessment))
    with st.expander("What each channel costs"):
        show_table(tables.build_channel_rows(assessment))
    with st.expander("How much enrolment is needed"):
        show_table(tables.build_enrolment_rows(assessment))


def get_clone_list(corpus: Corpus) -> list[Recording]:
    return uploads.get_recordings(f"clones-{corpus.cache_key.digest}")


def render_clone_upload(corpus: Corpus) -> None:
    clones = get_clone_list(corpus)
    with st.expander("Try cloned voices of your own"):
        help_text = "The enrolled speaker whom the next files imitate."
        victim = st.selectbox("A clone of", corpus.enrol.speakers, help=help_text)

        def add_clone(data: bytes, name: str) -> None:
            clone = load_voice(data, name=name, speaker=victim)
            if Recordings([*clones, clone]).seconds > 60 * uploads.MAX_LIST_MINUTES:
                raise InputError(
                    f"{name}: makes over {uploads.MAX_LIST_MINUTES} minutes of clones."
                )
            clones.append(clone)

        help_text = "Each file is one attempt. A manifest can list many, with the role `clone`."
        uploads.render_file_upload("clones", "Recordings", add_clone, help=help_text, multiple=True)
        if clones:
            st.button(f"Forget the clones ({len(clones)})", on_click=clones.clear)


def render_own_trial(assessment: Assessment) -> None:
    with st.expander("Try a caller at these thresholds"):
        left, right = st.columns(2)
        with left:
            help_text = "Recorded as your users would enrol."
            enrol = uploads.render_recording_list(
                "assessed-enrolment", "The known speaker", help=help_text, multiple=True
            )
        with right:
            help_text = "A real call: no noise or channel is added to it."
            tests = uploads.render_recording_list("assessed-test", "The caller", help=help_text)
        for entry in assessment.systems.values() if enrol and tests else ():
            arguments = assessment.condition, entry.system, assessment.settings, entry.threshold
            label = f"Verifying with {entry.system.title}"
            with show_input_errors():
                for decision in (
                    run_in_background(
                        label, verify_at_threshold, enrol, tests, assessment.protocol, *arguments
                    )
                    or ()
                ):
                    st.markdown(
                        f"{escape_markdown(entry.system.title)}: **{decision.verdict}** (score "
                        f"{decision.score:.2f}, threshold {decision.threshold:.2f})"
                    )


def main() -> None:
    st.html(f"<style>{report.MAP_STYLE}</style>")
    with st.sidebar:
        corpus = controls.corpus()
        render_link("Your corpus", "Bring your recordings")
        noise, snr = controls.noise(), controls.snr(DEFAULT_SNR)
        systems = controls.systems(("t-norm", "ct-norm"), corpus=corpus)
        is_set_in_quiet = state.render_toggle(
            "quiet-threshold",
            "Set the threshold in quiet",
            help="By default it is set in the noise above. Either way it is then held fixed.",
        )
        condition = controls.select_condition(noise, snr, controls.select_estimate())
        settings = select_settings()
    with st.container(horizontal=True):
        far = select_limit("far", "Impostors let in, at most (%)", 1.0, "The false accept rate.")
        frr = select_limit(
            "frr", "Genuine turned away, at most (%)", 10.0, "The false reject rate."
        )
        columns = select_columns(corpus)

    def run_assessment(label: str, *, quick: bool) -> Assessment | None:
        return run_in_background(
            label,
            assess,
            *(corpus, condition, systems, settings),
            far=far,
            frr=frr,
            by=columns,
            noise=noise,
            threshold_snr="clean" if is_set_in_quiet else None,
            clones=() if quick else list(get_clone_list(corpus)),
            quick=quick,
        )

    verdict_container = st.container()
    if not (assessment := run_assessment("Testing the requirement", quick=True)):
        return
    if full := run_assessment("Trying other conditions", quick=False):
        render_maps(assessment := full)
    with verdict_container:
        render_verdicts(assessment)
    if rows := tables.build_group_rows(assessment):
        st.subheader("Who bears the errors", anchor=False)
        show_table(rows)
    st.subheader("What it does not stop", anchor=False)
    if full:
        show_table(tables.build_attack_rows(full))
    render_clone_upload(corpus)
    st.subheader("Caveats", anchor=False)
    st.markdown("\n".join(f"- {escape_markdown(each)}" for each in text.list_caveats(assessment)))
    render_own_trial(assessment)


with page("Your requirement", figures=False):
    main()
