"""A five-minute presentation for lay visitors. Each scene is a function in `ui/demo/`."""

import streamlit as st

from spkexplore.audio.noises import get_noise_label
from spkexplore.teaching.scenarios import (
    BASELINE_SYSTEM,
    COMPENSATED_SYSTEM,
    TARGET_FAR,
    DemoResult,
    run_demo,
)
from spkexplore.ui import state
from spkexplore.ui.browser import WEB_DIRECTORY
from spkexplore.ui.demo import compensation, setup, spoofing, today
from spkexplore.ui.frame import page
from spkexplore.ui.lessons import run_interactive_job
from spkexplore.ui.navigation import find_page, render_link
from spkexplore.ui.playback import load_frame
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown

SCENES = {
    "The idea": compensation.render_introduction,
    "In quiet": compensation.render_quiet,
    "In noise": compensation.render_noisy,
    "The fix": compensation.render_compensated,
    "The gain": compensation.render_gain,
    "Today": today.render_today,
    "Not solved": spoofing.render_spoofing,
}
FIRST_SCENE_WITH_LINKS = 5
SCROLL_TO_SCENE = "<script>document.querySelector('.st-key-scene').scrollIntoView() // {}</script>"


def render_next_button(scene: int, key: str) -> bool:
    return st.button(
        "Next scene" if scene < len(SCENES) else "Start again",
        key=key,
        type="primary",
        width="content" if key == "next-scene" else "stretch",
        on_click=state.set_values,
        args=({"scene": scene % len(SCENES) + 1},),
    )


def render_links(demo: DemoResult, data_values: dict[str, str]) -> None:
    """The Explorer opens with all of its other controls reset, so that its numbers are these."""
    values: dict[str, object] = data_values | {
        "snr": demo.noisy.result.condition.snr,
        "systems": [BASELINE_SYSTEM, COMPENSATED_SYSTEM],
        "let-in": TARGET_FAR,
        "hold-threshold": True,
    }
    if demo.scenario.channel:
        values |= dict.fromkeys(("channel", "enrol-channel"), demo.scenario.channel)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_link("Your voice", "Try your own voice")
        explorer = find_page("Explorer")
        if st.button("See what is behind it", icon=explorer.icon, type="tertiary"):
            state.reset_values(get_tab_state().values.keys() - setup.CONTROL_NAMES)
            state.set_values(values)
            st.switch_page(explorer.file, query_params=state.get_query_params())


def render_method(demo: DemoResult) -> None:
    result, noise = demo.quiet.result, demo.noisy.result.condition.noise
    assert noise is not None
    voices = "synthetic" if result.corpus.synthetic else "recorded"
    st.caption(
        f"All was worked out here, mainly from {len(result.detection.targets):,} genuine and "
        f"{len(result.detection.nontargets):,} false attempts on "
        f"{len(result.corpus.enrol.speakers)} {voices} voices, with noise mixed in afterwards: "
        f"{escape_markdown(get_noise_label(noise))}. "
        + "Sign-ups and calls all pass through a simulated telephone line. "
        * bool(demo.scenario.channel)
        + "The bar is set on the quiet calls, knowing the answers, and the one caller is picked "
        "to show the effect. Impostors, the last scene apart, use their own voices"
        + ", and often speak another language" * (result.corpus.name == "voices")
        + ". The fix pools the noise samples of all the calls. A real service needs its own trial."
    )


def main() -> None:
    st.html(WEB_DIRECTORY / "demo.css")
    left, right = st.columns([5, 2], gap="large", vertical_alignment="center")
    with left:
        scenario = setup.select_scenario()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {number: f"{number} {title}" for number, title in enumerate(SCENES, 1)}
        scene = state.render_choice(
            "scene", "Scene", labels, kind="buttons", help="Five minutes in all.", wrap=True
        )
        render_next_button(scene, "next-scene")
    scene_area = st.container(key="scene")
    is_advanced_from_below = render_next_button(scene, "next-scene-below")
    footer = st.container()
    has_data_controls = state.is_visible("demo-noise", "corpus")
    with st.expander("Use your own noise and callers") if has_data_controls else st.container():
        corpus, scenario, data_values = setup.select_data(scenario)
    with right:
        slider, step = setup.render_noise_slider(corpus, scenario)
    with scene_area:
        demo = run_interactive_job(
            "Trying every caller", run_demo, corpus, scenario, step.snr, placeholder_height=320
        )
        if demo:
            list(SCENES.values())[scene - 1](demo)
    if demo:
        slider.render_frame(step, load_frame(slider.source, step.snr))
        with footer:
            if scene >= FIRST_SCENE_WITH_LINKS:
                render_links(demo, data_values)
            render_method(demo)
    if is_advanced_from_below:  # The scene number makes the script a new element, which runs.
        st.html(SCROLL_TO_SCENE.format(scene), unsafe_allow_javascript=True)


with page("Demo", heading=False, figures=False):
    main()
