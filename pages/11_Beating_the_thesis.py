"""The thesis's open problems, and what `robust` does about them."""

from dataclasses import replace

import streamlit as st

from spkexplore.audio.profiles import PROFILES
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.plots import ablation as plots
from spkexplore.plots.detection import det_figure
from spkexplore.plots.scores import distribution_figure
from spkexplore.systems.settings import Settings
from spkexplore.teaching import ablation
from spkexplore.teaching.examples import TWO_BURSTS, get_example_speaker
from spkexplore.teaching.findings import robust as findings
from spkexplore.ui import controls, lessons, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.lesson_defaults import BEATING_THE_THESIS_SNR
from spkexplore.ui.settings import select_costs, select_seed
from spkexplore.ui.sound import render_sound_cards
from spkexplore.ui.tables import show_rows
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.tiles import render_eer_tiles

PROFILE_LABELS = {
    "steady": "steady",
    "varying": "jumping about",
    "ramp-down": "growing",
    "bursts": "in bursts",
}


def render_comparison(corpus: Corpus, condition: Condition, settings: Settings) -> None:
    heading = st.empty()
    left, right = st.columns([2, 3], gap="large")
    left.markdown(
        "The thesis remakes the speakers' models for the noise. **Robust** remakes the features "
        "and the background model as well, and keeps only the directions in which speakers still "
        "differ in that noise. It is Gaussians and T-Norm all the same, and every part can be "
        "looked at below."
    )
    results = None
    with left.container():  # The two quickest systems are drawn while the others are scored.
        for label, count in (("Scoring the thesis", 2), ("Scoring Robust", None)):
            systems = ablation.COMPARED_SYSTEMS[:count]
            if not (
                ready := run_in_background(label, evaluate, corpus, condition, systems, settings)
            ):
                break
            results = ready
    if results and "robust" in results:
        heading.header(findings.describe_robust_comparison(results))
    else:
        heading.header("Can the same parts do better?")
    if results:
        with left, st.container(key="contenders"):
            render_eer_tiles(results)
            detection = results["t-norm"].detection
            st.caption(
                f"{escape_markdown(results['t-norm'].condition.label)}; pooled estimate; "
                f"{len(detection.targets):,} true and {len(detection.nontargets):,} false claims."
            )
        with right:
            chart(det_figure(results), "comparison", alt="DET curves of the thesis and of Robust")
    else:
        right.container(height=420, border=False)
    render_suggestion("Let the noise be stronger than the speech.", {"noise": "office", "snr": -5})


def render_denoising(corpus: Corpus, condition: Condition, test: int, settings: Settings) -> None:
    heading = st.empty()
    st.markdown(
        "Why not just clean the test? Listen for what goes with the noise: whatever is lost of the "
        "voice, the clean models still expect. These rivals get the same noise estimate as PMC."
    )
    arguments = corpus, condition, test, settings
    if sounds := lessons.run_interactive_job(
        "Denoising", ablation.denoise_test, *arguments, placeholder_height=140
    ):
        render_sound_cards(sounds, "denoised")
    systems = ablation.DENOISING_SYSTEMS
    results = run_in_background(
        "Trying the rivals", evaluate, corpus, condition, systems, settings, placeholder_height=80
    )
    heading.header(findings.describe_denoising(results) if results else "Does denoising help?")
    if results:
        render_eer_tiles(results)
    render_suggestion(
        "Babble is itself speech. Listen to what the denoisers leave of it.",
        {"noise": "babble", "snr": 5},
    )


def render_blind_estimate(
    corpus: Corpus, condition: Condition, noise: Audio, test: int, settings: Settings
) -> Condition:
    """Return `condition` with the SNR profile that is selected in this section."""
    heading = st.empty()
    st.markdown(
        "The thesis is given 200 ms of pure noise, and trusts it to stay put. Here there is only "
        "the recording. Speech never fills every band at every moment, and the gaps give the "
        "noise away. If its level swings, the clearest parts are compensated and scored apart."
    )
    profile = state.render_choice(
        "noise-motion",
        "The noise is",
        PROFILE_LABELS,
        kind="buttons",
        help="Steady noise is at the SNR chosen in the sidebar. The others span up to 36 dB.",
    )
    if profile != "steady":
        snr = TWO_BURSTS if profile == "bursts" else PROFILES[profile]
        condition = replace(condition, noise=noise, snr=snr)
    comparison = None
    if condition.noise is None:
        st.info("Choose an SNR, or let the noise move, to have some noise to find.")
    else:
        arguments = corpus, condition, test, settings
        comparison = lessons.run_interactive_job(
            "Finding the noise", ablation.estimate_test_noise, *arguments, placeholder_height=500
        )
    question = "Can noise be found without being handed over?"
    heading.header(findings.describe_blind_estimate(comparison) if comparison else question)
    if comparison:
        sounds = {
            "All that it hears": comparison.noisy,
            "The true noise": comparison.true,
            "Its estimate": comparison.estimated,
        }
        render_sound_cards(sounds, "estimate")
        left, right = st.columns(2, gap="large")
        with left:
            chart(
                plots.plot_snr_estimate(comparison), "track", alt="True and estimated SNR over time"
            )
        with right:
            alt = "True and estimated spectrum"
            chart(plots.plot_noise_spectrum(comparison), "noise-spectrum", alt=alt)
        true, estimated = comparison.snrs
        st.caption(
            f"Over the whole recording the SNR is {true:z.1f} dB, and is estimated at "
            f"{estimated:z.1f} dB."
        )
    render_suggestion("Make the noise jump. Does the estimate follow?", {"noise-motion": "varying"})
    return condition


def render_ablation(
    corpus: Corpus, condition: Condition, varying: Condition, settings: Settings
) -> None:
    heading = st.empty()
    st.markdown(
        "Each bar adds one ingredient to the bar above it. With a few hundred true claims, one "
        "step is often within chance."
    )
    part = state.render_choice(
        "ladder",
        "The ingredients of",
        {"models": "the models", "blind": "the blind estimate (slow)"},
        kind="buttons",
        help="The blind estimate makes new models for every test, so it runs on a sample.",
    )
    if part == "blind":
        corpus, condition = ablation.subsample_tests(corpus), replace(varying, estimate="blind")
    steps = run_in_background(
        "Adding each", ablation.run_ablation, corpus, condition, settings, placeholder_height=350
    )
    heading.header(findings.describe_ablation(steps) if steps else "What does each ingredient buy?")
    if steps:
        chart(plots.plot_ablation(steps), "ablation", alt="The EER after each ingredient")
        baseline_note = (
            " The first bar is not quite the thesis's CT-Norm: like those below it, it has longer "
            "frames and a narrower band, and adds the noise's power in place of its waveform."
        )
        label = escape_markdown(steps[0].condition.label)
        st.caption(
            f"{label}; {len(steps[0].detection.targets):,} true claims."
            + baseline_note * (part == "models")
        )
    render_suggestion(
        "Car noise is low-pitched, and spares most of the voice. What is left to gain?",
        {"noise": "car", "snr": 5},
    )


def render_calibration(corpus: Corpus, condition: Condition, settings: Settings) -> None:
    heading = st.empty()
    st.markdown(
        "An equal error rate picks its threshold with hindsight. Robust's score is meant as a "
        "**calibrated log-likelihood ratio**: 4.6 means 100 times likelier from this voice than "
        "from another, so the threshold follows from the costs alone. **Cllr** is the price of "
        "believing the scores (0 is perfect, 1 is no better than silence), and the **actual DCF** "
        "is the cost at that threshold. CT-Norm's score is no likelihood ratio, and has neither."
    )
    costs, systems = select_costs(), ("ct-norm", "robust")
    results = run_in_background(
        "Calibrating", evaluate, corpus, condition, systems, settings, placeholder_height=460
    )
    if not results:
        heading.header("Can a score set its own threshold?")
        return
    detection = results["robust"].detection
    heading.header(findings.describe_calibration(detection, costs))
    left, right = st.columns(2, gap="large")
    with left:
        figure = distribution_figure(
            detection, threshold=costs.bayes_threshold, title="Log-likelihood ratio", height=320
        )
        chart(figure, "ratios", alt="Robust's scores and the threshold that the costs imply")
    with right:
        chart(plots.plot_reliability(results), "reliability", alt="Claimed against earned ratios")
        if note := findings.describe_missing_reliability(results):
            st.caption(note)
    show_rows(
        [
            {
                "System": result.system.title,
                "Cllr": f"{detection.cllr:.2f}" if name == "robust" else "–",
                "Actual DCF": f"{detection.compute_actual_dcf(costs):.2f}"
                if name == "robust"
                else "–",
                "Best DCF, with hindsight": f"{result.detection.min_dcf(costs):.2f}",
            }
            for name, result in results.items()
        ]
    )
    st.caption("The built-in voices are among the data on which the calibration was fitted.")


def main() -> None:
    corpus, noise, snr = lessons.render_sidebar(snr=BEATING_THE_THESIS_SNR)
    with st.sidebar:
        condition = controls.select_condition(noise, snr, "pooled")
    settings = Settings(seed=select_seed())
    test = corpus.test.indices_by_speaker[get_example_speaker(corpus)][0]
    # One container per section, so that a finished job does not move the later sections' widgets.
    with st.container():
        render_comparison(corpus, condition, settings)
    with st.container():
        render_denoising(corpus, condition, test, settings)
    with st.container():
        varying = render_blind_estimate(corpus, condition, noise, test, settings)
    with st.container():
        render_ablation(corpus, condition, varying, settings)
    with st.container():
        render_calibration(corpus, condition, settings)


with page(
    "Beating the thesis", "A real recording comes with no sample of its noise, and no threshold."
):
    main()
