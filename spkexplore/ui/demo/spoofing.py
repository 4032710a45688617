"""The last scene: replay and resynthesis attacks at the Demo's threshold."""

import streamlit as st

from spkexplore.teaching.findings.demo import describe_attacks
from spkexplore.teaching.scenarios import DemoResult, run_attacks
from spkexplore.ui.demo.markup import format_dot_grid
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.sound import render_player

_DESCRIPTIONS = {
    "replay": ("A recording, played back", "Part of the sign-up, in a simulated room."),
    "resynthesis": ("A robot's copy", "A call, remade with a buzz in place of the vocal folds."),
}


def render_spoofing(demo: DemoResult) -> None:
    heading = st.empty()
    st.markdown(
        "So far, impostors spoke in their own voices. But the system only asks whose voice a call "
        "resembles, and never whether a living person is speaking. Here are two crude fakes, in "
        "quiet, against the same bar. Nothing in this product is made to stop them."
    )
    arguments = demo.quiet.result.corpus, demo.scenario, demo.speaker
    attacks = run_in_background("Trying the fakes", run_attacks, *arguments, placeholder_height=360)
    heading.header(describe_attacks(attacks) if attacks else "What is not solved?", anchor=False)
    if not attacks:
        return
    for column, (name, attack) in zip(st.columns(2, gap="large"), attacks.items(), strict=True):
        title, description = _DESCRIPTIONS[name]
        with column:
            st.subheader(title, anchor=False)
            render_player(attack.example, f"{description} One of {attack.trial_count} attempts.")
            st.html(format_dot_grid(attack.accept_rate, ("stopped", "get in")))
