"""The first five scenes: verification in quiet, its failure in noise, and compensation."""

import streamlit as st

from spkexplore.teaching.findings import demo as findings
from spkexplore.teaching.scenarios import TARGET_FAR, DemoResult
from spkexplore.ui.demo.frames import CALL_INDEX
from spkexplore.ui.demo.markup import format_verdict
from spkexplore.ui.demo.setup import render_attempt_input
from spkexplore.ui.playback import render_slots
from spkexplore.ui.sound import render_sound_cards


def _render_heading(name: str) -> None:
    render_slots(f'<h2 class="demo-heading" data-slot="heading:{name}"></h2>', "heading")


def _render_operating_point(demo: DemoResult, name: str) -> None:
    """The example caller's verdict beside the error rates."""
    person = demo.scenario.person
    render_slots(
        f'<div class="demo-columns"><div><h3>One {person}</h3>'
        f'<div data-slot="verdict:{name}"></div></div><div class="wide">'
        f'<h3>A hundred {person}s</h3><div data-slot="rates:{name}"></div></div></div>',
        "operating-point",
    )


def render_introduction(demo: DemoResult) -> None:
    scenario = demo.scenario
    st.header("A voice can be a password", anchor=False)
    st.markdown(
        f"A {scenario.person} signs up by talking for a few seconds, somewhere quiet. From then "
        f"on, the {scenario.service} checks *how* they sound, whatever they say. Press each "
        "picture to listen: can you tell which caller is genuine?"
    )
    labels = {"enrolment": "The sign-up", "impostor": "First caller", "call": "Second caller"}
    render_sound_cards(
        {label: demo.sounds[name] for name, label in labels.items()}, "idea", height=200
    )
    if st.toggle("Show what the system decides", help="Have a guess first."):
        _, first, second = st.columns(3)
        for column, test, label in (
            (first, demo.impostor_test, "The first caller was somebody else."),
            (second, demo.target_test, f"The second caller was the {scenario.person}."),
        ):
            column.html(format_verdict(demo.quiet.is_accepted(test, demo.speaker), label))


def render_quiet(demo: DemoResult) -> None:
    st.header(findings.describe_quiet(demo), anchor=False)
    st.markdown(
        f"The {demo.scenario.service} is strict: it sets the bar so that, in quiet, at most "
        f"{TARGET_FAR:g} impostor in 100 slips through. Then it leaves the bar where it is, as a "
        "real service must."
    )
    render_sound_cards({"What the system hears": demo.sounds["call"]}, "quiet", height=110)
    _render_operating_point(demo, "quiet")


def render_noisy(demo: DemoResult) -> None:
    _render_heading("noisy")
    st.markdown(
        "The same people say the same words, and the bar has not moved. But the system learned "
        "each voice in silence, and cannot tell the voice from what lies on top of it. Change the "
        "noise, and listen."
    )
    render_slots(f'<div data-slot="call" data-first-sound="{CALL_INDEX}"></div>', "sounds")
    _render_operating_point(demo, "noisy")


def render_compensated(demo: DemoResult) -> None:
    _render_heading("compensated")
    st.markdown(
        "Taking noise out of a call is hard. Putting it in is easy. The system samples the "
        "background just before people speak, mixes it into the stored recordings, and compares "
        "like with like. Nobody has to sign up again."
    )
    render_slots('<div data-slot="sounds"></div>', "sounds")
    _render_operating_point(demo, "compensated")


def render_gain(demo: DemoResult) -> None:
    _render_heading("gain")
    render_attempt_input(demo.scenario)
    titles = {"quiet": "In quiet", "noisy": "In noise", "compensated": "In noise, with the fix"}
    columns = "".join(
        f'<div><h3>{title}</h3><div data-slot="rates:{name}"></div></div>'
        for name, title in titles.items()
    )
    render_slots(f'<div class="demo-columns">{columns}</div>', "gain")
