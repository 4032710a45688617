"""The dashboard's ASGI application, and its home page: three sounds and three error rates."""

import streamlit as st

from spkexplore.audio.noises import get_noise_label
from spkexplore.corpus.loading import load_corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.trial import inspect_trial
from spkexplore.io.report import format_trial_counts
from spkexplore.plots.theme import NEUTRAL, get_system_colour
from spkexplore.ui.controls import DEFAULT_NOISE, DEFAULT_SNR
from spkexplore.ui.explorer.claim import sort_test_speakers
from spkexplore.ui.frame import page
from spkexplore.ui.navigation import PAGES, render_link
from spkexplore.ui.server import prepare_server
from spkexplore.ui.sound import render_sound_cards, truncate_audio
from spkexplore.ui.tiles import render_dot_grid


def _render_error_rate(eer: float | None, colour: str) -> None:
    """Draw `eer` in percent, or for None a placeholder of the same size."""
    text = "…" if eer is None else f"{eer:.1f}%"
    st.html(
        f'<div class="headline"><b style="color:{colour}">{text}</b> of decisions are wrong</div>'
    )
    render_dot_grid(eer or 0, colour)


def _render_story() -> None:
    """Draw the three sounds first, and then each error rate as it is computed."""
    corpus, condition = load_corpus(), Condition.of(DEFAULT_NOISE, DEFAULT_SNR)
    speaker = sort_test_speakers(corpus)[0]
    test = corpus.test.of(speaker)[0]
    trial = inspect_trial(corpus, condition, (), test=test, claim=speaker)  # No model is needed.
    assert condition.noise is not None
    steps = (
        (
            "In a quiet room, it works",
            "The machine learns each voice from a little speech, then checks that callers are "
            "who they say they are.",
            {"A caller": test.audio},
            (Condition(), "t-norm"),
            NEUTRAL,
        ),
        (
            "In noise, it fails",
            "You still hear the same person. The machine does not, because it only ever heard "
            "that voice in quiet.",
            {f"The same caller, {get_noise_label(condition.noise)} noise": trial.get_test_audio()},
            (condition, "t-norm"),
            get_system_colour("t-norm"),
        ),
        (
            "More noise mends it",
            "Instead of cleaning the call, add its noise to the speech that every voice was "
            "learnt from, and learn them again.",
            {
                "What it learns from now": truncate_audio(
                    trial.get_enrolment_audio("pmc"), test.seconds
                )
            },
            (condition, "ct-norm"),
            get_system_colour("ct-norm"),
        ),
    )
    placeholders = []
    for index, (column, step) in enumerate(zip(st.columns(3, gap="large"), steps, strict=True)):
        heading, text, sound, _, colour = step
        with column:
            st.subheader(f":gray[{index + 1}]&ensp;{heading}", anchor=False)
            render_sound_cards(sound, f"story-{index}", height=130, gain=0.8)
            placeholders.append(st.empty())
            with placeholders[-1].container():
                _render_error_rate(None, colour)
            st.markdown(text)
    with st.spinner("Enrolling the speakers and testing them. The first start takes longest."):
        for placeholder, (*_, (step_condition, system), colour) in zip(
            placeholders, steps, strict=True
        ):
            result = evaluate(corpus, step_condition, system)[system]
            with placeholder.container():
                _render_error_rate(result.eer, colour)
    st.caption(
        f"Equal error rates, computed here from {format_trial_counts(result)} on "
        f"{len(corpus.enrol.speakers)} real voices; {condition.label}, pooled noise estimate. "
        "The first two are T-Norm, and the third is CT-Norm (Pillay, 2010)."
    )


def main() -> None:
    st.title("See why speaker recognition fails in noise, and how it is mended", anchor=False)
    story_container = st.container()
    with st.container(horizontal=True, key="ways-in"):
        render_link("Explorer", "Move the noise yourself")
        render_link("Demo", "Take the five-minute tour")
        render_link("Your voice", "Try your own voice")
    st.divider()
    groups = list(dict.fromkeys(each.group for each in PAGES if each.group))
    for column, group in zip(st.columns(3, gap="large"), groups, strict=False):
        with column, st.container(gap="xxsmall"):
            st.subheader(group, anchor=False)
            for each in PAGES:
                if each.group == group:
                    render_link(each.title)
    with story_container:
        _render_story()


if __name__ == "__main__":  # A run of the home page.
    with page("Home", heading=False, figures=False), st.container(key="home"):
        main()
else:  # `streamlit run` imports this file once, to get the ASGI application.
    app = st.App(__file__, **prepare_server())
