"""Wong and Russell: verifying a prompted phrase while the SNR keeps changing."""

from collections.abc import Callable

import streamlit as st

from spkexplore.audio.profiles import SNR_LEVELS
from spkexplore.audio.sound import Audio
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.phrase import PhraseTrial, inspect_phrase
from spkexplore.experiment.pmc_steps import PmcSteps, list_phones, pmc_steps
from spkexplore.experiment.snr_grid import build_grid, compute_grid_column
from spkexplore.experiment.sweep.slides import PUBLISHED_CLEAN, PUBLISHED_VARYING, TEST_SNRS
from spkexplore.models.hmm.chain import SLIDES_CHAIN, SnrChain, sticky_chain
from spkexplore.plots.detection import det_figure
from spkexplore.plots.model_pmc import STEPS, plot_pmc_step, plot_selection_curves, plot_snr_grid
from spkexplore.plots.phrase import phrase_figure, plot_snr_track
from spkexplore.plots.sound import spectrogram_figure
from spkexplore.systems.base import System
from spkexplore.systems.settings import Settings
from spkexplore.systems.slides import SLIDES_SYSTEMS, with_chain
from spkexplore.teaching.examples import add_noise
from spkexplore.teaching.findings import changing_snr as findings
from spkexplore.ui import controls, lessons, state
from spkexplore.ui.changing_snr import matrix, phrase
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion, show_input_errors
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.lesson_defaults import CHANGING_SNR_NOISE, CHANGING_SNR_SYSTEMS
from spkexplore.ui.settings import select_seed
from spkexplore.ui.sound import render_players
from spkexplore.ui.tables import format_percent, show_rows
from spkexplore.ui.text import escape_markdown

# Takes a job label and a system; returns None until the job has finished.
type Decoder = Callable[[str, System], PhraseTrial | None]


def render_phrase(
    decode_phrase: Decoder, system: System, sounds: dict[str, Audio]
) -> PhraseTrial | None:
    """Draw the decoded phrase or, until it is ready, the spectrogram of the last of `sounds`."""
    left, right = st.columns([3, 1], gap="medium")
    with right:
        trial = decode_phrase("Decoding the phrase", system)
    with left:
        noisy = list(sounds.values())[-1]
        figure = phrase_figure(trial) if trial else spectrogram_figure(noisy, height=580)
        alt = "The spectrogram with its words, the true and decoded SNR, and the evidence"
        chart(figure, "phrase", alt=alt)
    if trial:
        with right:
            render_phrase_metrics(trial)
    render_players(sounds)
    render_suggestion(
        "Use the clean HMM, which knows of no noise. What becomes of the words and the evidence "
        "in the loud stretches?",
        {"prompted-system": "hmm"},
    )
    render_suggestion(
        "The tracking HMM compensates the derivatives too. How much evidence does it take from "
        "the stretches where noise hides the voice?",
        {"prompted-system": "tracking-hmm"},
    )
    return trial


def render_phrase_metrics(trial: PhraseTrial) -> None:
    st.metric(
        "SNR within one level",
        format_percent(trial.within_one_level, 0),
        delta_description="of frames",
        help="How often the decoded SNR is the true 6 dB level, or the one next to it.",
    )
    st.metric(
        "Rank of the claim",
        trial.rank,
        delta_description=f"of {len(trial.speakers)} speakers, scoring {trial.score:.2f}",
        help="A true claim should come first.",
    )
    st.markdown(escape_markdown(trial.system.summary))
    if trial.selected_noise:
        st.markdown(f"It took this noise for **{escape_markdown(trial.selected_noise)}**.")
    st.caption(
        "The boxes are where the model puts each word. Evidence is the log-likelihood ratio "
        "so far, against a general speaker: the true speaker's line should end on top."
    )


def render_pmc(corpus: Corpus, noise: Audio, test: Recording, settings: Settings) -> None:
    st.header("Noise adds to power, so a Gaussian must leave the cepstrum to meet it", anchor=False)
    st.markdown(
        "Parallel model combination (PMC) needs no noisy speech. It takes each Gaussian of the "
        "clean model, and each of a noise model, through these steps. Bands span one standard "
        "deviation."
    )
    phones = {p: f"{p}, in {word.lower()}" for p, word in list_phones(corpus, test).items()}
    left, middle, right = st.columns(3, gap="medium")
    with left:
        vowel = next((name for name in phones if name[0] in "AEIOU"), None)
        phone = state.render_choice("phone", "Sound", phones, vowel, help="A phone of this phrase.")
    with middle:
        help_text = "The noise model is scaled to this SNR before it is added."
        snr = state.render_slider("pmc-snr", "SNR", -18, 18, -3, format="%d dB", help=help_text)
    with right:
        render_players({f"The phrase at {snr} dB": add_noise(test, noise, snr, seed=settings.seed)})
    if steps := lessons.run_interactive_job(
        "Combining the Gaussians", pmc_steps, corpus, noise, snr, phone, placeholder_height=640
    ):
        render_pmc_steps(steps)
    render_suggestion(
        "At −18 dB, log-add still keeps the speech's width, however much of the sum is noise. "
        "Which method is nearer to Monte Carlo?",
        {"pmc-snr": -18},
    )


def render_pmc_steps(steps: PmcSteps) -> None:
    cells = [*st.columns(3, gap="medium"), *st.columns(3, gap="medium")]
    for step, title in enumerate(STEPS):
        with cells[step]:
            st.markdown(f"**{title}**")
            chart(plot_pmc_step(steps, step), f"pmc-step-{step + 1}", alt=title)
    with cells[-1]:
        st.markdown("**How close is each to Monte Carlo?**")
        show_rows(
            [
                {
                    "Method": name,
                    "Mean is off by": f"{steps.compute_mean_error(each):.1f} dB",
                    "Width": f"{steps.compute_std_ratio(each):.2f} times",
                }
                for name, each in [("none", steps.speech), *steps.combined.items()]
            ]
        )
        st.caption("Monte Carlo adds random draws from the two Gaussians, and measures the result.")


def render_grid(corpus: Corpus, noise: Audio, test: Recording, settings: Settings) -> None:
    heading = st.empty()
    heading.header("Can likelihood pick among seven models, one for each SNR?", anchor=False)
    st.markdown(
        "A model made for one SNR still works a few decibels away. So the SNR need not be known: "
        "try the models for −18 to +18 dB, and keep the one that finds the phrase likeliest."
    )
    step = state.render_choice(
        "grid-step",
        "Try every model at test SNRs",
        {None: "Not yet", 6: "6 dB apart", 2: "2 dB apart, as in the slides"},
        kind="buttons",
        help="Each test SNR takes nine runs over the corpus, so the map fills in by columns.",
    )
    snrs, columns = {6: SNR_LEVELS, 2: TEST_SNRS}.get(step or 0, ()), []
    with st.container():
        for count, snr in enumerate(snrs, 1):  # One at a time, so that the map fills in.
            label = f"Trying every model at {snr:g} dB ({count} of {len(snrs)})"
            column = run_in_background(
                label, compute_grid_column, corpus, Condition(noise, snr), settings
            )
            if column is None:
                break
            columns.append(column)
    if columns:
        grid = build_grid(snrs, columns)
        heading.header(findings.describe_selection(grid), anchor=False)
        left, right = st.columns([3, 2], gap="medium")
        with left:
            chart(plot_snr_grid(grid), "model-by-snr", alt="The EER of each model at each test SNR")
        with right:
            chart(plot_selection_curves(grid), "selection", alt="The EER of automatic selection")
    render_players(
        {f"At {snr} dB": add_noise(test, noise, snr, seed=settings.seed) for snr in (18, 0, -18)}
    )
    render_suggestion(
        "Fill in the map, and read down a column: is it worse to expect too much noise, or too "
        "little?",
        {"grid-step": 6},
    )


def render_chain(trial: PhraseTrial | None, decode_phrase: Decoder) -> SnrChain:
    st.header("The transition matrix says how fast the SNR may move", anchor=False)
    st.markdown(
        "The composite HMM joins the seven models. Every 10 ms it may move on through the words "
        "and, by this table, from a row's SNR to a column's. Double-click a cell to change it; "
        "each row is scaled to sum to one."
    )
    left, right = st.columns(2, gap="medium")
    chain = None
    with left, show_input_errors():
        chain = matrix.edit_chain(trial.true_snr if trial else None)
    with right:
        if chain and (edited := decode_phrase("Decoding with this matrix", with_chain(chain))):
            st.markdown(
                f"Within one level on **{format_percent(edited.within_one_level, 0)}** of frames."
            )
            chart(plot_snr_track(edited), "your-track", alt="The SNR decoded with this matrix")
            render_players({"What the system hears": edited.noisy})
    render_suggestion(
        "Forbid every change. The composite falls back to one model for the whole phrase.",
        matrix.serialize_chain(sticky_chain(1.0)),
    )
    return chain or SLIDES_CHAIN


def render_error_rates(
    corpus: Corpus, condition: Condition, chain: SnrChain, settings: Settings
) -> None:
    heading = st.empty()
    left, right = st.columns([3, 2], gap="large")
    results = None
    with right:
        systems = controls.systems(CHANGING_SNR_SYSTEMS, corpus=corpus, name="prompted-systems")
        systems += () if matrix.is_published(chain) else (with_chain(chain),)
    with left, show_input_errors():
        results = run_in_background(
            "Scoring every phrase",
            evaluate,
            corpus,
            condition,
            systems,
            settings,
            placeholder_height=480,
        )
        if results:
            chart(det_figure(results, height=480), "det", alt="DET curves under the changing SNR")
            st.caption(escape_markdown(f"Every test of {corpus.label}, in {condition.label}."))
    finding = findings.describe_snr_compensation(results or {})
    heading.header(finding or "How many errors does following the SNR save?", anchor=False)
    with right:
        rows = {
            "Published: speech noise": PUBLISHED_VARYING["babble"],
            "Published: operations room": PUBLISHED_VARYING["operations-room"],
        }
        if results and {"hmm", "composite-hmm"} <= set(results):
            rows["Computed here"] = {name: result.eer for name, result in results.items()}
        show_rows(
            [
                {
                    "EER": label,
                    "Clean HMM": format_percent(eer["hmm"], 2),
                    "Composite": format_percent(eer["composite-hmm"], 2),
                    "Ratio": f"{eer['composite-hmm'] / eer['hmm']:.2f}" if eer["hmm"] else "–",
                }
                for label, eer in rows.items()
            ]
        )
        st.caption(
            f"Published by Wong and Russell, on YOHO with NOISEX-92 noise; their EER without noise "
            f"is {PUBLISHED_CLEAN}%. The speech and the noise differ here, so compare the ratios."
        )
    render_suggestion(
        "The slides compensate only the static features. See what the derivatives add.",
        {"prompted-systems": ["hmm", "composite-hmm", "learned-hmm", "derivatives-hmm"]},
    )


def main() -> None:
    with st.sidebar:
        corpus = controls.corpus("digits")
        if not corpus.lexicon:
            corpus = load_corpus("digits")
            st.info(escape_markdown(f"This page needs transcripts, so it is using {corpus.label}."))
        noise = controls.noise(CHANGING_SNR_NOISE)
        names = [each.name for each in SLIDES_SYSTEMS]
        system = controls.select_system("composite-hmm", options=names, name="prompted-system")
        estimate = controls.select_estimate()
        selection = phrase.select_phrase(corpus)
    settings = Settings(seed=select_seed())
    heading = st.empty()
    with st.container():
        condition = Condition(noise, phrase.select_snr_profile(), estimate)

    def decode_phrase(label: str, system: System) -> PhraseTrial | None:
        keywords = {"test": selection.test, "claim": selection.claim, "guests": selection.guests}
        return lessons.run_interactive_job(
            label, inspect_phrase, corpus, condition, system, settings=settings, **keywords
        )

    test = corpus.test[selection.test] if isinstance(selection.test, int) else selection.test
    is_synthetic = corpus.synthetic and isinstance(selection.test, int)
    noisy = add_noise(test.resample(corpus.rate), noise, condition.snr, seed=settings.seed)
    sounds = {
        "The phrase" + " (synthetic speech)" * is_synthetic: test.audio,
        "In the noise": noisy,
    }
    # One container per section, so that a finished job does not move the later sections' widgets.
    with st.container():
        trial = render_phrase(decode_phrase, system, sounds)
    question = "Can a model follow the noise as it swells and fades?"
    heading.header(findings.describe_tracking(trial) if trial else question, anchor=False)
    with st.container():
        render_pmc(corpus, noise, test, settings)
    with st.container():
        render_grid(corpus, noise, test, settings)
    with st.container():
        chain = render_chain(trial, decode_phrase)
    with st.container():
        render_error_rates(corpus, condition, chain, settings)


with page(
    "Changing SNR",
    "Real noise swells and fades within a phrase. Wong and Russell's model knows the words, and "
    "works out the SNR as it goes.",
):
    main()
