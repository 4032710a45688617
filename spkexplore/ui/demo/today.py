"""The scene on today's systems: an embedding without and with compensation, beside the GMM."""

import streamlit as st

from spkexplore.teaching.embeddings import ENROLMENT_DURATION, SEGMENT_DURATION
from spkexplore.teaching.findings.embeddings import describe_demo_systems
from spkexplore.teaching.generations import list_demo_systems, run_demo_systems
from spkexplore.teaching.scenarios import DemoResult
from spkexplore.ui.demo.markup import format_error_rates
from spkexplore.ui.downloads import render_model_offer
from spkexplore.ui.jobs import run_in_background

# System name to its heading's subject, its column's title and its introduction.
_DESCRIPTIONS = {
    "neural": (
        "Today's neural network",
        "A network",
        "The fix dates from 2010. Services now use a neural network, which has heard thousands of "
        "voices and sums up any call as one short voiceprint. Does it still need the fix?",
    ),
    "i-vector": (
        "A simple voiceprint",
        "A voiceprint",
        "Services now sum up any call as one short voiceprint, made by a neural network. This "
        "voiceprint is that network's forerunner. It has only the few voices here to learn from, "
        "which is far too few. Does the fix carry over to it?",
    ),
}


def render_today(demo: DemoResult) -> None:
    heading, systems, noisy = st.empty(), list_demo_systems(), demo.noisy.result
    subject, title, introduction = _DESCRIPTIONS[systems[1]]
    st.markdown(introduction)
    arguments = noisy.corpus, demo.scenario, noisy.condition.snr, systems
    points = run_in_background(
        "Making voiceprints", run_demo_systems, *arguments, placeholder_height=280
    )
    question = "What do services use today?"
    heading.header(
        describe_demo_systems(subject, *points[1:]) if points else question, anchor=False
    )
    if points:
        titles = ("The fix of 2010", title, f"{title}, with the fix")
        for column, text, point in zip(st.columns(3, gap="large"), titles, points, strict=True):
            column.subheader(text, anchor=False)
            column.html(format_error_rates(point))
        result = points[0].result
        st.caption(
            f"All {demo.scenario.location}, each with its own bar set in quiet. For speed, this "
            f"scene alone uses {len(result.detection.targets)} genuine calls by "
            f"{len(result.corpus.enrol.speakers)} people, with sign-ups cut to "
            f"{ENROLMENT_DURATION:g} seconds and calls to {SEGMENT_DURATION:g}. That is a harder "
            "task, and a difference of a few in 100 may be chance."
        )
    render_model_offer("To see a real network in this scene, download one.")
