"""Enrol people, then verify and identify them, as recorded and in added noise."""

from functools import partial

import streamlit as st

from spkexplore.audio.multichannel import format_channel
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Recording
from spkexplore.experiment import enrolments
from spkexplore.experiment.decision import RECOMMENDED_ENROLMENT_SECONDS, Decision
from spkexplore.experiment.verdict_rates import describe_error_rate
from spkexplore.experiment.voices import load_voice
from spkexplore.plots.decisions import plot_decisions
from spkexplore.teaching.voices import (
    ClaimAnswer,
    VerificationResult,
    load_example_speakers,
    verify_in_noise,
)
from spkexplore.ui import controls, lessons, uploads
from spkexplore.ui.charts import chart
from spkexplore.ui.downloads import render_model_offer
from spkexplore.ui.frame import page, render_suggestion, show_input_errors
from spkexplore.ui.jobs import cancel_all_jobs, run_in_background
from spkexplore.ui.sound import render_player
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.verdicts import format_evidence, render_outcome
from spkexplore.units import Decibels

PEOPLE_KEY, TEST_KEY, DEFAULT_NAME = "voices:people", "your-voice-test", "Me"


def get_people() -> dict[str, list[Recording]]:
    return get_tab_state().objects.setdefault(PEOPLE_KEY, {})


def add_people(additions: enrolments.People) -> None:
    get_people().update(enrolments.merge_enrolments(get_people(), additions))


def enrol_upload(data: bytes, file_name: str) -> None:
    name = st.session_state["person"].strip() or DEFAULT_NAME
    add_people({name: [load_voice(data, name=file_name)]})


def load_enrolment_file(data: bytes, file_name: str) -> None:
    add_people(enrolments.load_enrolments(data, name=file_name))


def add_examples() -> None:
    examples, test = load_example_speakers()
    add_people(examples)
    if not (tests := uploads.get_recordings(TEST_KEY)):
        tests.append(test)


def remove_recording(name: str, index: int) -> None:
    recordings = get_people().get(name, [])
    del recordings[index : index + 1]
    if not recordings:
        get_people().pop(name, None)


def forget_voices() -> None:
    """Results derived from a voice leave the cache with the last reference to it."""
    for key, container in get_tab_state().objects.items():
        if key.startswith("voices:"):
            container.clear()
    cancel_all_jobs()
    st.session_state["person"] = ""
    st.session_state.pop("claimed-person", None)
    st.toast("Every voice in this tab is forgotten.", icon=":material/delete:")


def render_enrolment() -> None:
    st.header("1. Enrol", anchor=False)
    st.markdown(f"For each person: a name, then about {RECOMMENDED_ENROLMENT_SECONDS} s of talk.")
    raw_name = st.text_input(
        "Name",
        key="person",
        placeholder=DEFAULT_NAME,
        max_chars=enrolments.MAX_NAME_LENGTH,
        persist_state="session",
        help="A name that is already enrolled adds to that person's speech.",
    )
    name = escape_markdown(raw_name.strip() or DEFAULT_NAME)
    help_text = "Any words will do, in any language."
    uploads.render_recorder("enrol", f"Record **{name}**", enrol_upload, help=help_text)
    uploads.render_file_upload(
        "enrol", f"Or add files of **{name}**", enrol_upload, help=help_text, multiple=True
    )
    for person_index, (person, recordings) in enumerate(get_people().items()):
        seconds = sum(recording.seconds for recording in recordings)
        advice = " :orange[More would help.]" * (seconds < RECOMMENDED_ENROLMENT_SECONDS / 2)
        with st.expander(
            f"**{escape_markdown(person)}**: {seconds:.0f} s.{advice}", icon=":material/person:"
        ):
            render_player(recordings[-1].audio, "The latest recording")
            for index, recording in enumerate(recordings):
                remove = partial(remove_recording, person, index)
                uploads.render_remove_button(recording, f"unenrol-{person_index}-{index}", remove)
    if not get_people():
        help_text = "Three of the built-in speakers, and a test recording of the first."
        st.button("Borrow three example voices", on_click=add_examples, help=help_text)


def render_file_controls() -> None:
    st.subheader("For another day", anchor=False)
    st.download_button(
        "Save the enrolments",
        partial(enrolments.save_enrolments, get_people()),
        f"enrolments{enrolments.SUFFIX}",
        "application/octet-stream",
        disabled=not get_people(),
        on_click="ignore",
        icon=":material/download:",
        help="The file holds the names and the speech itself, unencrypted. Keep it private.",
        width="stretch",
    )
    help_text = f"A {enrolments.SUFFIX} file from the button above. Its people join those here."
    uploads.render_file_upload(
        "saved", "Load saved enrolments", load_enrolment_file, help=help_text
    )


def render_privacy_notice() -> None:
    text, button = st.columns([7, 2], vertical_alignment="center")
    text.markdown(
        "Voices stay in this tab's memory on the server. They are never written to disk or shown "
        "to another tab, and they go two minutes after you close this one."
    )
    button.button(
        "Forget every voice",
        on_click=forget_voices,
        icon=":material/delete:",
        help="Drops every voice recorded or loaded in this tab, and all that was worked out from "
        "them. A corpus is removed on its own page.",
        width="stretch",
    )


def format_answer(answer: ClaimAnswer) -> str:
    names = " or ".join(f"**{escape_markdown(name)}**" for name in answer.candidates)
    if answer.outcome == "not enough speech":
        return "There is not enough speech to tell."
    if answer.outcome == "yes":
        return "Yes: same speaker."
    if answer.outcome == "not sure":
        return f"Not sure: it could be {names}." if names else "Not sure."
    return f"No: it is {names}." if names else "No: different speaker."


def render_result(
    result: VerificationResult, claim: str, axis_decisions: list[Decision], key: str
) -> None:
    render_player(result.test.audio)
    answer = result.answer_claim(claim)
    channel = f" on {format_channel(result.channel)}" if result.channel else ""
    render_outcome(
        f"Is it **{escape_markdown(claim)}**{channel}? {format_answer(answer)} "
        + escape_markdown(" ".join(answer.decision.advice)),
        {"yes": True, "no": False}.get(answer.outcome),
    )
    if result.decisions[0].enough_speech:
        figure = plot_decisions(result.decisions, result.candidates, axis_decisions)
        chart(figure, f"ranking-{key}", alt="Each person's score against the thresholds")
    error_rate = escape_markdown(describe_error_rate(answer.decision) or "")
    st.caption(f"{format_evidence(answer.decision)} {error_rate}")


def select_claim() -> str:
    """The widget's identity is its key, so the choice survives a change of the options."""
    return st.selectbox(
        "The speaker claims to be",
        list(get_people()),
        key="claimed-person",
        help="The claim holds if this person is accepted, and nobody else matches as well.",
        width=420,
    )


def render_verdicts(test: Recording, noise: Audio, snr: Decibels | None) -> None:
    claim = select_claim()
    people = [(name, tuple(recordings)) for name, recordings in get_people().items()]
    left, right = st.columns(2, gap="large")
    clean = noisy = None
    with left, show_input_errors():
        st.subheader("As recorded", anchor=False)
        clean = run_in_background("Listening", verify_in_noise, people, test)
    with right, show_input_errors():
        st.subheader(escape_markdown(lessons.format_noise_label(noise, snr)), anchor=False)
        noisy = run_in_background("Listening in noise", verify_in_noise, people, test, noise, snr)
    decisions = [d for result in (*(clean or ()), *(noisy or ())) for d in result.decisions]
    for column, results, key in ((left, clean, "clean"), (right, noisy, "noisy")):
        for index, result in enumerate(results or ()):
            with column:
                render_result(result, claim, decisions, f"{key}-{index}")
    render_suggestion(
        "Lower the SNR until it loses you. Then try a whisper, another language, or a friend's "
        "best imitation.",
        {"noise": "babble", "snr": 0},
    )


def main() -> None:
    render_privacy_notice()
    with st.sidebar:
        noise, snr = controls.noise(), controls.snr(10)
        render_file_controls()
    enrolment_column, test_column = st.columns(2, gap="large")
    with enrolment_column:
        render_enrolment()
    with test_column:
        st.header("2. Test", anchor=False)
        st.markdown("Anyone, enrolled or not, says something new for five seconds.")
        tests = uploads.render_recording_list(
            TEST_KEY, "A test recording", help="A new one replaces the last."
        )
        st.info(
            "Browsers apply noise suppression and gain control to the microphone, so a noisy room "
            "will sound quieter than it is. To test real noise, upload a file from a recorder.",
            icon=":material/mic:",
        )
    st.header("3. The verdict", anchor=False)
    if get_people() and tests:
        render_verdicts(tests[0], noise, snr)
        render_model_offer("A neural network makes far fewer errors, above all through a phone.")
    else:
        st.caption("It appears here once someone is enrolled and there is a test recording.")


with page("Your voice", figures=False):
    main()
