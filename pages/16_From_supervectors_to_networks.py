"""A voice as one vector: supervectors, i-vectors and neural embeddings, in noise."""

import streamlit as st

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.plots.detection import Curve, det_figure
from spkexplore.plots.embeddings import plot_eers_by_noise, plot_speaker_map
from spkexplore.systems.embedding.network import has_model
from spkexplore.teaching import embeddings, generations
from spkexplore.teaching.findings import embeddings as findings
from spkexplore.ui import controls, state
from spkexplore.ui.charts import chart
from spkexplore.ui.downloads import render_model_offer
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.tables import show_rows
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.tiles import render_eer_tiles

SNRS = (10, 5, 0, -5)
STEP_LABELS = {"quiet": "In quiet", "noise": "Add noise", "pmc": "Add PMC"}
ENCODER_DESCRIPTIONS = {
    "supervector": "Adapt the UBM to one recording, and stack the shifts of all its means. That "
    "long vector holds the voice, but also the words and the room.",
    "i-vector": "Learn from the background the few directions in which supervectors vary most, "
    "and keep only a recording's coordinates along them.",
    "network": "Train a network to name thousands of speakers, then cut off its last layer. What "
    "fed that layer describes any voice, even one that it never heard.",
}
STEP_DESCRIPTIONS = {
    "quiet": "A large mark is a speaker's enrolment, and the small ones are their tests.",
    "noise": "The tests now have the noise in them. The enrolments are still clean.",
    "pmc": "The enrolments get a sample of that noise too, and move from their outlines. Watch "
    "the cosine to *other* speakers: whatever it gains, CT-Norm must take out again.",
}


def render_speaker_map(corpus: Corpus, condition: Condition) -> None:
    heading = st.empty()
    left, right = st.columns([2, 3], gap="large")
    with left:
        encoder = state.render_choice(
            "encoder",
            "The vector",
            {name: embeddings.ENCODER_TITLES[name] for name in embeddings.list_encoders()},
            kind="buttons",
            help="Three ways to turn a recording into one point, from the oldest to the newest.",
        )
        st.markdown(ENCODER_DESCRIPTIONS[encoder])
        step = state.render_choice(
            "map-step", "The step", STEP_LABELS, kind="buttons", help="Take them in order."
        )
        st.markdown(STEP_DESCRIPTIONS[step])
    with right:
        arguments = corpus, condition, encoder
        steps = run_in_background(
            "Making the vectors", embeddings.compute_drift, *arguments, placeholder_height=440
        )
    heading.header(findings.describe_drift(steps, step) if steps else "Is a voice a point?")
    if steps:
        with left:
            show_rows(
                [
                    {
                        "Step": STEP_LABELS[name],
                        "Cosine to own": f"{vectors.target_cosine:z.2f}",
                        "To others": f"{vectors.nontarget_cosine:z.2f}",
                        "Nearest to own": f"{vectors.identified_count} of {len(vectors.truth)}",
                    }
                    for name, vectors in steps.items()
                ]
            )
        with right:
            plane = embeddings.project_to_plane(steps)
            alt = "Speakers' enrolments and tests as points in a plane"
            chart(plot_speaker_map(plane, step), "speaker-map", alt=alt)
            speaker_count, dimension = steps[step].models.shape
            st.caption(
                f"{len(plane[step].speakers)} speakers, on the plane in which their enrolments and "
                f"mean tests spread most over the three steps. The numbers are means over all "
                f"{speaker_count} speakers, in all {dimension:,} dimensions."
            )
    if has_model():
        render_suggestion(
            "Such networks are usually trained on noisy speech too. Do its tests still drift?",
            {"encoder": "network", "map-step": "noise"},
        )
    render_model_offer(
        "The third kind of vector comes from a pretrained network. With it, this page also shows "
        "today's systems, and where they lose."
    )


def render_generations(corpus: Corpus, condition: Condition) -> None:
    heading = st.empty()
    left, right = st.columns([2, 3], gap="large")
    left.markdown(
        "**2000:** a GMM-UBM, with T-Norm.\n\n**2010:** the i-vector, and the thesis's CT-Norm.\n\n"
        + (
            "**Today:** a network's cosine. *Neural CT-Norm* gives it the thesis's idea, and "
            "*Fusion* weighs that together with the GMM of *Robust*."
            if has_model()
            else "**Today,** without a network: *Robust*, this product's best GMM."
        )
    )
    results = None
    with left.container():  # The GMMs are drawn while the network runs.
        for label, systems in (
            ("Scoring 2000 and 2010", generations.GMM_SYSTEMS),
            ("Scoring today", generations.list_systems()),
        ):
            arguments = corpus, condition, systems
            if not (ready := run_in_background(label, generations.evaluate_subset, *arguments)):
                break
            results = ready
    is_complete = results and len(results) > len(generations.GMM_SYSTEMS)
    question = "What have the years bought?"
    heading.header(findings.describe_generations(results) if results and is_complete else question)
    if not results:
        right.container(height=480, border=False)
        return
    with left:
        if "neural" in results:
            st.markdown(f"**{findings.describe_neural_compensation(results)}.**")
        result = results["t-norm"]
        st.caption(
            f"{escape_markdown(result.condition.label)}; pooled estimate; "
            f"{len(result.detection.targets):,} true and {len(result.detection.nontargets):,} "
            "false claims. The percentages are EERs. With so few trials, and the best of each "
            "period picked afterwards, a small gap means little."
        )
    with right:
        curves = [
            Curve(name, f"{generations.PERIODS[name]}, {result.system.title}", result.detection)
            for name, result in results.items()
        ]
        alt = "DET curves of the systems of 2000, 2010 and today"
        chart(det_figure(curves, height=480), "generations", alt=alt)


def render_ivector(corpus: Corpus) -> None:
    heading, background = st.empty(), corpus.background
    st.markdown(
        "The i-vector displaced the GMM-UBM once it could learn its directions from hundreds of "
        f"hours and thousands of speakers. Here it has {background.seconds / 60:.0f} minutes of "
        f"{len(background.speakers)} people. What a new voice has outside *their* directions is "
        "thrown away. The GMM keeps every direction, and so needs little background. The network "
        "was trained elsewhere, and needs none."
    )
    arguments = corpus, Condition(), ("t-norm", "i-vector")
    results = run_in_background(
        "Scoring in quiet", generations.evaluate_subset, *arguments, placeholder_height=80
    )
    heading.header(findings.describe_ivector(results) if results else "Is newer always better?")
    if results:
        render_eer_tiles(results)


def render_costs(corpus: Corpus) -> None:
    heading, encoders = st.empty(), embeddings.list_encoders()
    costs = run_in_background(
        "Timing each", embeddings.measure_costs, corpus, encoders, placeholder_height=180
    )
    heading.header(findings.describe_costs(costs) if costs else "What does each cost?")
    if not costs:
        return
    show_rows(
        [
            {
                "Vector": embeddings.ENCODER_TITLES[name],
                "Numbers in it": f"{cost.dimension:,}",
                "Parameters": f"{cost.megabytes:.2g} MB",
                "Time for a test": f"{1000 * cost.cpu_seconds:.1f} ms",
            }
            for name, cost in costs.items()
        ]
    )
    st.caption(
        "Measured on this server: one core's time from a test's audio to its vector. PMC pays "
        "that again for all of the enrolment speech, whenever the noise changes. Training is not "
        "counted. As published by the 3D-Speaker project, its VoxCeleb recipe for CAM++, the "
        "default network's design, trains 7.18 million parameters on 5,994 speakers with four GPUs."
    )


def render_speech_noise(corpus: Corpus) -> None:
    heading = st.empty()
    left, right = st.columns([2, 3], gap="large")
    left.markdown(
        "A network learns to ignore whatever is not a voice. When the noise *is* a voice, nothing "
        "tells it whose to describe. The GMM of *Robust* is given a sample of the noise, and "
        "treats speech like any other. Systems that fail in different places are worth fusing."
    )
    if not has_model():
        heading.header("Where does a network lose?")
        right.info("This comparison needs the network, which is offered above.")
        return
    with right:
        results = run_in_background(
            "Trying three noises", generations.compare_noises, corpus, placeholder_height=340
        )
    heading.header(findings.describe_noises(results) if results else "Where does a network lose?")
    if results:
        left.caption(
            f"Each at {generations.NOISE_COMPARISON_SNR} dB, louder than the speaker, whatever the "
            "sidebar says. Babble is a restaurant. The other talker is one built-in voice, who is "
            "also in Robust's noise sample. The network is used plainly, with no sample."
        )
        with right:
            alt = "The EERs of a GMM and of the network in three noises"
            chart(plot_eers_by_noise(results), "speech-noise", alt=alt)


def main() -> None:
    with st.sidebar:
        corpus = controls.corpus()
        if corpus.synthetic:
            st.caption("These voices are synthetic.")
        noise = controls.noise("street")
        snr = state.render_choice(
            "vector-snr",
            "SNR (dB)",
            {snr: str(snr) for snr in SNRS},
            0,
            kind="buttons",
            help="Only a few, because the network must hear every recording again at each.",
        )
    condition, subset = Condition.of(noise, snr), embeddings.select_subset(corpus)
    st.caption(
        f"For speed, this page uses {len(subset.enrol.speakers)} speakers of the corpus, each with "
        f"up to {embeddings.ENROLMENT_DURATION:g} s of enrolment and "
        f"{embeddings.TESTS_PER_SPEAKER} tests of {embeddings.SEGMENT_DURATION:g} s. So its error "
        "rates are not those of the other pages."
    )
    # One container per section, so that a finished job does not move the later sections' widgets.
    with st.container():
        render_speaker_map(corpus, condition)
    with st.container():
        render_generations(corpus, condition)
    with st.container():
        render_ivector(corpus)
    with st.container():
        render_costs(corpus)
    with st.container():
        render_speech_noise(corpus)


with page(
    "From supervectors to networks",
    "Modern systems turn each recording into one point, and ask how close two points are.",
):
    main()
