"""Lesson 2: speaker models, in two dimensions, step by step."""

import streamlit as st

from spkexplore.corpus.recordings import Corpus
from spkexplore.plots import models_2d as planes
from spkexplore.plots.score_analysis import plot_eer_bars
from spkexplore.teaching import models_2d
from spkexplore.teaching.findings.scores import describe_model_comparison
from spkexplore.teaching.svm_2d import COMPENSATIONS, Nuisance, train_toy_svm
from spkexplore.ui import controls, lessons, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.sound import render_players
from spkexplore.ui.stepper import render_stepper

NUISANCES: dict[Nuisance, str] = {"channel": "Different handsets", "length": "Different lengths"}
EXPLANATIONS = {
    "channel": "A handset slides every utterance along one line, and the machine takes the "
    "enrolment's handset for a part of the voice. **NAP** finds the direction in which each "
    "background speaker varies most, and squashes it flat.",
    "length": "A short utterance hardly moves the means, so it lands near the UBM at the origin, "
    "on the wrong side. **M-Norm** pushes every point out to one distance, so that only its "
    "direction counts.",
}


def render_em(corpus: Corpus) -> None:
    st.header("EM finds the clusters by taking turns")
    st.markdown(
        "Each dot is one frame of the background speakers, placed by its first two LPCCs. A "
        "**Gaussian mixture** covers them with a few ellipses. Share the dots among the ellipses; "
        "refit each ellipse to its share; repeat. The fit can only improve. Done on many voices, "
        "this gives the **universal background model** (UBM)."
    )
    left, right = st.columns(2, gap="large")
    with left:
        size = state.render_slider("gaussians", "Gaussians", 1, 8, 4, help="The real UBM has 128.")
    with right:
        help_text = "Each number picks other frames as the starting means."
        start = state.render_slider("em-start", "First guess", 1, 9, 1, help=help_text)
    run = models_2d.run_em(models_2d.extract_background_features(corpus), size, seed=start)
    render_stepper(planes.plot_em_run(run, controls=False), "em", alt="EM, iteration by iteration")
    render_suggestion(
        "Play to the end, then change the **first guess**. EM climbs the nearest hill, which "
        "need not be the highest."
    )


def render_adaptation(corpus: Corpus, speaker: str) -> None:
    st.header("A speaker's model is the UBM, nudged")
    st.markdown(
        r"**MAP adaptation** moves each mean toward the speaker's frames: $\hat\mu = \alpha\,\bar "
        r"x + (1-\alpha)\,\mu$, where $\alpha = n/(n+r)$. A mixture that has seen $n$ frames "
        "trusts them once $n$ outgrows the **relevance factor** $r$. One that has seen nothing "
        "stays where it was. Press play to let the frames arrive."
    )
    relevance = state.render_choice(
        "map-relevance",
        "Relevance factor r",
        (0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1024, 4096),
        16,
        kind="slider",
        help="The frames that a mixture must see to move halfway. The systems use 16.",
        width=420,
    )
    frames = models_2d.extract_2d_features(corpus.enrol.of(speaker).truncate_per_speaker(20))
    run = models_2d.run_map_adaptation(models_2d.train_2d_ubm(corpus), frames, relevance=relevance)
    figure = planes.plot_map_run(run, controls=False)
    render_stepper(figure, "map", alt="MAP adaptation as frames arrive", at_end=True)
    render_suggestion(
        "With r at 0.5, reset and step: the means leap at every stray frame. At 4096 they "
        "hardly leave the UBM's, and everyone's model is much the same.",
        {"map-relevance": 0.5},
    )


def render_model_comparison(corpus: Corpus, speaker: str) -> None:
    heading = st.empty()
    st.markdown(
        "Older systems built each model alone: a **codebook** of typical frames, or a "
        "**decoupled GMM**. They cling to the enrolment's accidents, and know nothing of the "
        "sounds that it lacked. Compare each GMM's fit to the enrolment with its fit to later "
        "speech, as log-likelihood per frame: higher is better."
    )
    seconds = state.render_choice(
        "model-seconds",
        "Enrolment speech",
        {each: f"{each:g} s" for each in (0.5, 1, 2, 4, 8, 15)},
        1,
        kind="slider",
        help="How much of the speaker the models may hear.",
        width=420,
    )
    models = models_2d.compare_models(corpus, speaker, seconds)
    notes = ["It has distances, and no likelihood."] + [
        "Fit to the enrolment {:.2f}; to later speech **{:.2f}**".format(
            *models.compute_log_likelihoods(model)
        )
        for model in (models.decoupled, models.adapted)
    ]
    figures = planes.plot_model_comparison(models).items()
    for column, (name, figure), note in zip(st.columns(3), figures, notes, strict=True):
        with column:
            st.markdown(f"**{name}**  \n{note}")
            chart(figure, name, alt=f"{name} over the speaker's frames")
    st.markdown(
        f"The same contest at full size: every speaker enrolled on up to {seconds:g} s, tried on "
        "clean speech. Only the adapted model's raw score is a ratio against the UBM; T-Norm, in "
        "the next lesson, lends the other two a yardstick."
    )
    results = run_in_background(
        "Training every speaker", models_2d.evaluate_model_kinds, corpus, seconds
    )
    if results:
        heading.header(describe_model_comparison(results, seconds))
        eers = {
            title: {"raw": result.raw_detection.eer, "T-Norm": result.eer}
            for title, result in results.items()
        }
        chart(plot_eer_bars(eers, height=280), "model-eers", alt="Each model's error rate")
    else:
        heading.header("Is it better to adapt, or to start from nothing?")
    render_suggestion(
        "Give them 15 s. How much of the gap is left after T-Norm?", {"model-seconds": 15}
    )


def render_svm() -> None:
    st.header("An SVM takes the widest margin, whatever made the gap")
    st.markdown(
        "Stack an utterance's adapted means, and it becomes one point: a **supervector**. A "
        "**support vector machine** parts the client's one point from the background by the "
        "widest margin. These points are simulated, so that they fit in a plane."
    )
    left, right = st.columns(2, gap="large")
    with left:
        help_text = "What makes one speaker's utterances differ."
        nuisance = state.render_choice(
            "nuisance", "Nuisance", NUISANCES, kind="buttons", help=help_text
        )
    with right:
        help_text = "At 0, all of a speaker's utterances are nearly alike."
        strength = state.render_slider(
            "strength", "Its strength", 0.0, 1.0, 0.9, step=0.1, help=help_text
        )
    st.markdown(EXPLANATIONS[nuisance])
    titles = ("As it is", f"After {COMPENSATIONS[nuisance]}")
    for column, title, compensate in zip(st.columns(2), titles, (False, True), strict=True):
        toy = train_toy_svm(nuisance, strength, compensate=compensate)
        with column:
            st.markdown(f"**{title}:** equal error rate {toy.eer:.0f}%")
            chart(planes.plot_svm(toy), f"svm-{compensate}", alt=f"The SVM's margin. {title}")
    render_suggestion(
        "Take the handsets away. NAP still removes a direction, and now it can only lose "
        "something of the voice.",
        {"nuisance": "channel", "strength": 0},
    )


INTRODUCTION = (
    "A model says where a speaker's frames tend to fall. Real ones have forty dimensions; these "
    "have two, so that you can watch."
)


def main() -> None:
    with st.sidebar:
        corpus = controls.corpus()
        speaker = lessons.select_speaker(corpus)
    label_suffix = " (synthetic)" if corpus.synthetic else ""
    render_players(
        {
            f"The speaker to be modelled{label_suffix}": corpus.enrol.of(speaker)[0].audio,
            f"One of the background speakers{label_suffix}": corpus.background[0].audio,
        }
    )
    render_em(corpus)
    render_adaptation(corpus, speaker)
    render_model_comparison(corpus, speaker)
    render_svm()


with page("Speaker models", INTRODUCTION):
    main()
