"""The Explorer: one trial and the whole corpus, through all four stages, as the noise changes."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from spkexplore.audio.sound import NARROW_RATE
from spkexplore.audio.speech import is_narrowband
from spkexplore.plots.detection import det_figure, roc_figure
from spkexplore.ui import controls, pins, state
from spkexplore.ui.explorer.claim import render_claim_controls
from spkexplore.ui.explorer.frames import ExplorerFrames, format_panels, format_status, format_tiles
from spkexplore.ui.explorer.panels import HEADINGS, build_panels, describe_trial_scores
from spkexplore.ui.explorer.verdict import render_verdict
from spkexplore.ui.explorer.view import Experiment, View
from spkexplore.ui.frame import cancellable_fragment, page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.playback import LiveSlider, load_frame, render_slots
from spkexplore.ui.settings import select_costs, select_settings
from spkexplore.ui.takeaway import render_save_menu
from spkexplore.units import Decibels

THRESHOLD_LABELS = {None: "equal errors"} | {
    far: f"{far:g}% let in" for far in (50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1)
}


def select_experiment() -> Experiment:
    corpus, noise = controls.corpus(), controls.noise()
    systems, estimate = controls.systems(corpus=corpus), controls.select_estimate()
    claim_area = st.container()
    far = state.render_choice(
        "let-in",
        "Threshold",
        THRESHOLD_LABELS,
        kind="slider",
        help="Each system's threshold is set to let in this share of the impostors. The stricter "
        "it is, the more true speakers are turned away.",
    )
    holds_threshold = state.render_toggle(
        "hold-threshold",
        "Set it in quiet",
        help="Set each threshold without the noise and keep it, as a real service must. Otherwise "
        "it is set again at each SNR, knowing the answers.",
    )
    shows_roc = state.render_toggle(
        "roc", "ROC beside the DET", help="The same curves on linear axes."
    )
    condition, settings = controls.select_condition(noise, None, estimate), select_settings()
    corpus = corpus.fit_durations(condition.enrol_seconds, condition.test_seconds)
    with claim_area:
        claim = render_claim_controls(corpus)
    own_recordings = [claim.test] * claim.own_test + [*claim.enrolment] * claim.own_enrolment
    if any(is_narrowband(recording.audio) for recording in own_recordings):
        settings = replace(settings, rate=NARROW_RATE)  # The corpus is analysed as the trial is.
    costs = select_costs()
    return Experiment(
        corpus, noise, condition, systems, claim, settings, far, holds_threshold, shows_roc, costs
    )


def load_best_frame(frames: ExplorerFrames, snr: Decibels | None) -> tuple[ExplorerFrames, bytes]:
    """The frame and its source. Until slow parts are ready, it is the frame without them."""
    fast_frames, estimate = frames.without_slow_parts(), frames.experiment.condition.estimate
    fast_content = load_frame(fast_frames, snr)
    if fast_frames.cache_key != frames.cache_key:
        label = "Scoring the slower systems"
        if estimate != "pooled":
            label = f"Showing the pooled result until the {estimate} one is ready"
        if content := run_in_background(label, load_frame, frames, snr):
            return frames, content
    return fast_frames, fast_content


def render_buttons(source: ExplorerFrames, snr: Decibels | None, pin: pins.Pin | None) -> None:
    """Pin and Save. The report's contents are built only when it is downloaded."""
    experiment = source.experiment

    def build_figures() -> list[tuple[str, str, Any]]:
        panels = build_panels(View(experiment, snr), pin.curves if pin else [])
        return [(HEADINGS[key], panel.caption, panel.figure) for key, panel in panels.items()]

    def build_details() -> dict[str, str]:
        details = {"Followed trial": describe_trial_scores(View(experiment, snr))}
        return details | ({"Pinned curves": pin.label} if pin else {})

    results, build_sounds = experiment.evaluate_systems(snr), partial(source.build_sounds, snr)
    pins.render_pin_button(results)
    render_save_menu(results, build_figures, build_details, build_sounds, costs=experiment.costs)


@cancellable_fragment
def render_explorer(frames: ExplorerFrames, preview: ExplorerFrames) -> None:
    experiment, step, pin = frames.experiment, controls.read_snr_step(), pins.get_pin()
    slider = LiveSlider(
        "snr",
        controls.SNR_LABEL,
        controls.SNR_HELP,
        controls.SNR_STEPS,
        preview,
        preview.list_fetch_groups(),
        play_name="sweep",
    )
    slider_column, tiles_column = st.columns([2, 3], gap="medium", vertical_alignment="center")
    with slider_column:
        slider.render_control(step, sounds=frames, is_linear=frames.has_linear_sounds)
    with tiles_column:
        render_slots(format_tiles(experiment, pin), "tiles")
    with st.container(horizontal=True, vertical_alignment="center", key="line"):
        with st.container():
            render_slots(format_status(frames.describe_deferred_parts(), pin), "status")
        notices = st.container(key="notices", width="content")
        buttons = st.container(horizontal=True, width="content")
    claim = experiment.claim
    verdict = st.container(key="verdict") if claim and claim.is_own else None
    overlays = {"det": det_figure(pin.curves), "roc": roc_figure(pin.curves)} if pin else {}
    render_slots(format_panels(experiment), "panels", overlays=overlays)

    with notices, st.spinner("Training and scoring"):
        source, content = load_best_frame(frames, step.snr)
    slider.render_frame(step, content, is_preview=source.cache_key == preview.cache_key)
    with buttons:
        render_buttons(source, step.snr, pin)
    if claim and verdict:  # It is the slowest part, so the panels do not wait for it.
        with notices, st.spinner("Deciding"), verdict:
            render_verdict(claim, experiment.inspect_claim(step.snr))


def main() -> None:
    with st.sidebar:
        frames = ExplorerFrames(select_experiment())
    render_explorer(frames, frames.to_preview())
    if state.is_visible("noise") and state.is_visible("snr"):
        render_suggestion(
            "Babble is other people talking. Pin this result, then see whether compensation helps "
            "as much when the noise is itself speech.",
            {"noise": "babble", "snr": 5},
        )


with page("Explorer", heading=False):
    main()
