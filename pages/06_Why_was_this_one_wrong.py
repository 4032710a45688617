"""Lesson 4: from an error rate to one trial, and from the trial to its frames."""

import streamlit as st

from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.plots.score_analysis import plot_errors, plot_frame_scores, plot_operating_points
from spkexplore.systems.settings import Settings
from spkexplore.teaching.error_analysis import (
    Claim,
    ErrorAnalysis,
    analyse_error,
    compute_operating_points,
    list_errors,
)
from spkexplore.ui import controls, lessons, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_seed
from spkexplore.ui.sound import render_players
from spkexplore.ui.text import escape_markdown

SYSTEMS = ("gmm-ubm", "t-norm", "pmc", "ct-norm", "multi-snr-ct-norm", "wiener")


def format_error(claim: Claim) -> str:
    outcome = "turned away" if claim.is_target else f"let in as {claim.claimed}"
    return f"{claim.name}, {outcome} (score {claim.score:.2f})"


def select_error(result: Result) -> tuple[Claim | None, float]:
    st.header("Every error rate is a list of recordings")
    st.markdown(
        "Click a point on the DET curve to set the threshold. The dots under the histograms are "
        "the trials that it gets wrong: click one to open it."
    )
    thresholds = compute_operating_points(result.detection)
    left, right = st.columns([2, 3], gap="large")
    with left:
        figure_area = st.container()
        point = state.render_choice(
            "operating-point",
            "Threshold",
            {name: "equal errors" if name == "eer" else f"lets in {name}%" for name in thresholds},
            "eer",
            help="The same choice as a click on the curve.",
        )
        with figure_area:
            figure = plot_operating_points(result, thresholds, point)
            lessons.render_clickable_chart(figure, "operating-point", alt="The DET curve")
    threshold, chosen = thresholds[point], None
    errors = [
        *list_errors(result, threshold, "false reject"),
        *list_errors(result, threshold, "false accept"),
    ]
    with right:
        figure_area = st.container()
        if claims := {claim.key: claim for claim in errors}:
            help_text = "The same choice as a click on a dot: up to 100 of each kind, worst first."
            labels = {key: format_error(claim) for key, claim in claims.items()}
            chosen = claims[state.render_choice("mistake", "Mistake", labels, help=help_text)]
        with figure_area:
            figure = plot_errors(result, threshold, errors, chosen)
            lessons.render_clickable_chart(
                figure, "mistake", alt="The scores, with a dot for each mistake"
            )
    return chosen, threshold


def render_trial(analysis: ErrorAnalysis, threshold: float) -> None:
    claim, trial, system = analysis.claim, analysis.trial, analysis.system
    st.header("The true speaker was turned away" if claim.is_target else "An impostor was let in")
    st.markdown(
        f"**{escape_markdown(claim.speaker)}** spoke, and claimed to be "
        f"**{escape_markdown(claim.claimed)}**. The "
        f"final score was **{claim.score:.2f}**, against a threshold of {threshold:.2f}; with no "
        f"noise it is {analysis.clean_trial.score(system):.2f}. Among the {len(trial.speakers)} "
        f"models, the claimed one came in place {analysis.rank}, and the best fit was "
        f"{escape_markdown(trial.ranking(system)[0][0])}. Would you have known?"
    )
    render_players(
        {
            "The test, as the system heard it": trial.get_test_audio(system),
            "The test, with no noise": analysis.clean_trial.get_test_audio(),
            "The enrolment, as the system used it": trial.get_enrolment_audio(system),
        }
    )


def render_frame_scores(analysis: ErrorAnalysis) -> None:
    st.header(
        "Every frame votes"
        + ", even where noise is louder" * bool(analysis.is_noise_dominated.any())
    )
    st.markdown(
        "Each bar is one frame's **log-likelihood ratio**: how much better the claimed model "
        "explains it than the background model does. The **raw score** is their mean. T-Norm turns "
        "its lead over the other models, which noise may favour too, into the final score."
    )
    chart(plot_frame_scores(analysis), "evidence", alt="The likelihood ratio, frame by frame")
    dominated, clear = (analysis.compute_mean_llr(noise_dominated=each) for each in (True, False))
    metrics = (
        ("Raw score", analysis.noisy.cumulative_score[-1], "The mean vote of all frames."),
        (
            "Raw, with no noise",
            analysis.clean.cumulative_score[-1],
            "The same for the clean recording.",
        ),
        (
            "Raw, other models",
            analysis.cohort.cumulative_score[-1],
            "The mean of their raw scores.",
        ),
        (
            f"Drowned frames ({analysis.noise_dominated_percent:.0f}%)",
            dominated,
            "The mean vote where the noise outweighs the speech. Above zero favours the claim.",
        ),
        ("Clear frames", clear, "The mean vote where the speech is the louder."),
    )
    for column, (label, value, help_text) in zip(st.columns(5), metrics, strict=True):
        column.metric(label, "none" if value is None else f"{value:+.2f}", help=help_text)


def main() -> None:
    corpus, noise, snr = lessons.render_sidebar()
    with st.sidebar:
        system = controls.select_system("t-norm", options=SYSTEMS)
    condition, settings = Condition(noise, snr), Settings(seed=select_seed())
    if results := run_in_background(
        "Scoring every trial", evaluate, corpus, condition, system, settings
    ):
        chosen, threshold = select_error(results[system.name])
        if chosen is None:
            st.success("This threshold makes no mistakes. Move it, or add noise.")
        else:
            analysis = analyse_error(results[system.name], chosen)
            render_trial(analysis, threshold)
            render_frame_scores(analysis)
        render_suggestion(
            "Switch to CT-Norm, whose models have met the noise. Which mistakes are left, and how "
            "do the drowned frames vote now?",
            {"system": "ct-norm"},
        )


with page("Why was this one wrong?", "An average hides its stories. Pick a mistake, and hear it."):
    main()
