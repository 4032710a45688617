"""Lesson 3: from a raw score, through a normalisation, to a yes or a no."""

import streamlit as st

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.trial import inspect_trial
from spkexplore.plots.score_analysis import plot_eer_bars, plot_norm_example
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import Settings
from spkexplore.teaching.decisions import CallCentre
from spkexplore.teaching.examples import get_example_speaker
from spkexplore.teaching.findings.scores import describe_norm_comparison, describe_overlap
from spkexplore.teaching.norms import COHORT_DESCRIPTIONS, compute_norm_example, evaluate_norms
from spkexplore.ui import lessons, resources, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_seed
from spkexplore.ui.sound import render_players
from spkexplore.ui.threshold import render_threshold_control


def select_call_centre() -> CallCentre:
    default = CallCentre()
    prices = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000, 5_000, 20_000)
    pounds = {price: f"£{price:,}" for price in prices}
    first, second, third = st.columns(3, gap="large")
    with first:
        impostors = state.render_choice(
            "impostors",
            "Impostors among the callers",
            (1, 10, 30, 100, 300, 1_000, 3_000, 5_000, 9_000),
            default.impostor_count,
            kind="slider",
            help="The prior: how many callers lie about who they are.",
        )
    with second:
        help_text = "What it costs to check a customer some other way."
        false_reject_cost = state.render_choice(
            "lockout",
            "Cost of turning one away",
            pounds,
            default.false_reject_cost,
            kind="slider",
            help=help_text,
        )
    with third:
        help_text = "What one successful impostor costs."
        false_accept_cost = state.render_choice(
            "fraud",
            "Cost of letting one in",
            pounds,
            default.false_accept_cost,
            kind="slider",
            help=help_text,
        )
    return CallCentre(default.caller_count, impostors, false_reject_cost, false_accept_cost)


def render_threshold(corpus: Corpus, condition: Condition, norm: str, settings: Settings) -> None:
    heading = st.empty()
    st.markdown(
        "Every test recording is scored against every speaker's model. A claim is accepted if its "
        "score reaches the **threshold**. Drag it, or use the arrow keys: turning fewer "
        "customers away can let more impostors in. The **DET curve** is all such bargains at once."
    )
    results = run_in_background("Scoring every trial", evaluate, corpus, condition, norm, settings)
    figure_area = st.container()
    centre = select_call_centre()
    heading.header(
        describe_overlap(results[norm].detection) if results else "What does a threshold cost?"
    )
    if results:
        detection = results[norm].detection
        with figure_area:
            render_threshold_control(detection, centre, f"{norm}-threshold")
        st.caption(
            f"The rates are measured on {len(detection.targets):,} true and "
            f"{len(detection.nontargets):,} false claims. The equal error rate is "
            f"{detection.eer:.1f}%. The prices are yours to set."
        )
    render_suggestion(
        "Make the speech clean and go to the lowest cost. Then bring the noise back, and leave "
        "the threshold alone: who pays?",
        {"snr": "clean"},
    )


def render_norm_example(
    corpus: Corpus, condition: Condition, norm: str, settings: Settings
) -> None:
    st.header("A score means little without a yardstick")
    st.markdown(
        "The raw score $s$ says how much better the claimed model fits than the UBM does. But "
        "some recordings score high against everyone, and some models flatter everyone. So each "
        "**normalisation** measures $s$ against scores that are known to be impostors'."
    )
    left, right = st.columns(2, gap="large")
    with left:
        test = state.render_choice(
            "worked-test",
            "Recording",
            dict(enumerate(each.name for each in corpus.test)),
            corpus.test.indices_by_speaker[get_example_speaker(corpus)][0],
            help="The test recording of this one trial.",
        )
    with right:
        claim = state.render_choice(
            "worked-claim",
            "Claims to be",
            corpus.enrol.speakers,
            corpus.test[test].speaker,
            serialize=resources.make_speaker_serializer(corpus),
            help="Choose another speaker to make it an impostor's trial.",
        )
    example = run_in_background(
        "Working the trial",
        compute_norm_example,
        corpus,
        condition,
        norm,
        test=test,
        claim=claim,
        settings=settings,
    )
    if example is None:
        return
    trial = inspect_trial(corpus, condition, norm, test=test, claim=claim, settings=settings)
    render_players(
        {"The test": trial.get_test_audio(), "The enrolment": trial.get_enrolment_audio(norm)}
    )
    truth = "true" if corpus.test[test].speaker == claim else "false"
    formula, figure_area = st.columns([2, 3], vertical_alignment="center")
    with formula:
        st.markdown(
            f"**{example.result.system.title}** takes {example.in_cohort.sum()} scores: "
            f"{example.cohort_description}."
        )
        st.latex(example.latex)
        st.markdown(
            f"This claim is **{truth}**. The threshold of equal errors is "
            f"{example.result.detection.eer_threshold:.2f}."
        )
    with figure_area:
        chart(plot_norm_example(example), "worked", alt="The claim's score among its cohort's")
    render_suggestion(
        "Go through the normalisations, and watch whose scores count.", {"norm": "ucn"}
    )


def render_norm_comparison(corpus: Corpus, condition: Condition, settings: Settings) -> None:
    heading = st.empty()
    st.markdown(
        "Strong noise does more than shift scores: clean models no longer describe what is heard, "
        "and no yardstick restores that. **CT-Norm** is the same formula as T-Norm, over models "
        "that were first rebuilt in the test's noise."
    )
    if results := run_in_background("Trying each one", evaluate_norms, corpus, condition, settings):
        clean, noisy = results
        heading.header(describe_norm_comparison(clean, noisy))
        eers = {
            result.system.title: {"clean": result.eer, condition.label: noisy[name].eer}
            for name, result in clean.items()
        }
        chart(plot_eer_bars(eers), "norms", alt="Each normalisation's equal error rate")
    else:
        heading.header("Can normalising alone mend a mismatch?")
    render_suggestion("Choose CT-Norm, and go back up to the threshold.", {"norm": "ct-norm"})


def main() -> None:
    corpus, noise, snr = lessons.render_sidebar()
    with st.sidebar:
        norm = state.render_choice(
            "norm",
            "Normalisation",
            {name: get_system(name).title for name in COHORT_DESCRIPTIONS},
            kind="radio",
            help="Whose scores the raw score is measured against.",
        )
    condition, settings = Condition(noise, snr), Settings(seed=select_seed())
    render_threshold(corpus, condition, norm, settings)
    render_norm_example(corpus, condition, norm, settings)
    render_norm_comparison(corpus, condition, settings)


with page("Scores and decisions", "A model gives a number. Someone must turn it into yes or no."):
    main()
