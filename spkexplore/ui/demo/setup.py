"""The Demo's controls: the scenario, its noise level, and the presenter's own noise and callers."""

from dataclasses import replace

import streamlit as st

from spkexplore.audio.noises import load_noise
from spkexplore.corpus.recordings import Corpus
from spkexplore.teaching.scenarios import SCENARIOS, Scenario
from spkexplore.ui import resources, state, uploads
from spkexplore.ui.demo.frames import DemoFrames, DemoSounds
from spkexplore.ui.navigation import render_link
from spkexplore.ui.playback import LiveSlider, Step, limit_fetch_groups

# Label to the noise level in dB, relative to the scenario's default.
NOISE_LEVELS = {
    **{"faint": -15, "soft": -11, "mild": -7, "moderate": -3, "usual": 0},
    **{"raised": 3, "loud": 5, "harsh": 8, "deafening": 12},
}
_ATTEMPT_RANGE, _DEFAULT_ATTEMPT_COUNT = (100, 10_000_000), 10_000
_NOISE_CONTROL, _SCENARIO_NOISE = "demo-noise", "story"
CONTROL_NAMES = {"scenario", "loudness", "scene", "callers", _NOISE_CONTROL}


def select_scenario() -> Scenario:
    titles = {name: scenario.title for name, scenario in SCENARIOS.items()}
    help_text = "Each is worked out afresh, with its own noise."
    name = state.render_choice(
        "scenario", "Story", titles, kind="buttons", help=help_text, wrap=True
    )
    return SCENARIOS[name]


def render_noise_slider(corpus: Corpus, scenario: Scenario) -> tuple[LiveSlider, Step]:
    """Draw the live noise slider, and return it with its current step."""
    steps = {name: Step(name, name, scenario.snr - level) for name, level in NOISE_LEVELS.items()}
    parse_count = state.make_range_parser(*_ATTEMPT_RANGE)
    attempt_count = state.read_value("callers", parse_count, _DEFAULT_ATTEMPT_COUNT)
    slider = LiveSlider(
        "loudness",
        "The noise is",
        "How loud the background is, from the third scene on.",
        list(steps.values()),
        DemoFrames(corpus, scenario, attempt_count),
        limit_fetch_groups([list(steps)[::4], [*list(steps)[2::4], *list(steps)[1::2]]], corpus),
    )
    step = state.read_value("loudness", steps.__getitem__, steps["usual"])
    slider.render_control(step, sounds=DemoSounds(corpus, scenario), is_linear=not scenario.channel)
    return slider, step


def render_attempt_input(scenario: Scenario) -> None:
    state.render_number_input(
        "callers",
        f"Genuine attempts {scenario.location}, each day",
        *_ATTEMPT_RANGE,
        _DEFAULT_ATTEMPT_COUNT,
        step=1_000,
        help="Put in your own figure.",
        width=320,
    )


def _add_uploaded_noise(data: bytes, name: str) -> None:
    state.set_values({_NOISE_CONTROL: resources.add_noise(load_noise(data, name=name))})


def select_data(scenario: Scenario) -> tuple[Corpus, Scenario, dict[str, str]]:
    """Draw the corpus and noise controls.

    Returns the corpus, `scenario` with the selected noise, and the Explorer's values for both.
    """
    left, right = st.columns(2, gap="large")
    with left:
        noise_key = state.render_choice(
            _NOISE_CONTROL,
            "Noise",
            {_SCENARIO_NOISE: "The story's own"} | resources.get_noise_labels(),
            help="The background of every call, from the third scene on.",
        )
        if state.is_visible(_NOISE_CONTROL):
            help_text = "A minute of the place itself, with nobody talking into the microphone."
            uploads.render_file_upload(
                "noise", "A recording of your noise", _add_uploaded_noise, help=help_text
            )
            uploads.render_recorder("noise", "Or record it", _add_uploaded_noise, help=help_text)
    with right:
        help_text = "The people who sign up, and then call as themselves and as each other."
        corpus_key = state.render_choice(
            "corpus", "Callers", resources.get_corpus_labels(), help=help_text
        )
        if state.is_visible("corpus"):
            render_link("Your corpus", "Add recordings of your own callers")
    if noise_key == _SCENARIO_NOISE:
        noise_key = str(scenario.noise)
    else:
        scenario = replace(scenario, noise=resources.get_noise(noise_key), location="in this noise")
    return resources.get_corpus(corpus_key), scenario, {"corpus": corpus_key, "noise": noise_key}
