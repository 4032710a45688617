"""Controls that the lessons share."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from spkexplore.audio.noises import get_noise_label
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.plots.theme import serialize_figure
from spkexplore.teaching.examples import get_example_speaker
from spkexplore.ui import controls, resources, state
from spkexplore.ui.browser import mount_component
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.tab import get_tab_state
from spkexplore.units import Decibels

_INTERACTIVE_TIMEOUT = 2.0  # Seconds.


def render_sidebar(*, snr: int = 10) -> tuple[Corpus, Audio, Decibels | None]:
    """Draw the corpus, noise and SNR controls; `snr` is the default in dB."""
    with st.sidebar:
        corpus = controls.corpus()
        if corpus.synthetic:
            st.caption("These voices are synthetic.")
        return corpus, controls.noise(), controls.snr(snr)


def select_speaker(corpus: Corpus) -> str:
    """Draw a menu of the enrolled speakers, and return the selection."""
    help_text = "Whose speech this lesson looks at."
    names = corpus.enrol.speakers
    serialize = resources.make_speaker_serializer(corpus)
    return state.render_choice(
        "speaker",
        "Speaker",
        names,
        get_example_speaker(corpus),
        serialize=serialize,
        help=help_text,
    )


def format_noise_label(noise: Audio, snr: Decibels | None) -> str:
    """Return a player's label for speech in `noise` at `snr` dB."""
    return (
        "With no noise added" if snr is None else f"In {get_noise_label(noise)} noise at {snr:g} dB"
    )


def render_clickable_chart(figure: Any, name: str, *, alt: str) -> None:
    """Draw `figure`; a click sets the control `name` to the point's `customdata`."""
    data = {"figure": serialize_figure(figure), "name": name, "alt": alt}
    mount_component(
        "clickable",
        data,
        key=f"click-{name}",
        height=int(figure.layout.height),
        on_message=lambda value: state.set_values({name: value}),
    )


def run_interactive_job[Value](
    label: str, function: Callable[..., Value], *args: Any, **keywords: Any
) -> Value | None:
    """Call `run_in_background` for work that is slow only while its models are untrained.

    After the job's first result, later ones are awaited, so that its figure is redrawn in place.
    """
    completed = get_tab_state().objects.setdefault("completed-jobs", set())
    if label in completed:
        keywords["timeout"] = _INTERACTIVE_TIMEOUT
    result = run_in_background(label, function, *args, **keywords)
    if result is not None:
        completed.add(label)
    return result
