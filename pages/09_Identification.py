"""Open-set identification, and fast adaptation (sections 5.4 and 6.4)."""

import re

import numpy as np
import streamlit as st

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.plots import open_set as plots
from spkexplore.plots.detection import Curve, det_figure
from spkexplore.plots.scores import compute_score_range
from spkexplore.teaching import open_set
from spkexplore.teaching.examples import EXAMPLE_SPEAKER
from spkexplore.teaching.fast_adaptation import (
    ADAPTATION_METHODS,
    AdaptationProfile,
    profile_adaptation,
)
from spkexplore.teaching.findings.identification import describe_open_set_errors
from spkexplore.ui import controls, resources, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_settings
from spkexplore.ui.sound import render_players
from spkexplore.ui.tables import format_percent, show_rows
from spkexplore.ui.text import escape_markdown

NO_OPEN_SET = "There is no open-set curve: it needs a stranger's test, and a client ranked first."


def select_test(corpus: Corpus) -> int:
    enrolled, tests = corpus.enrol.indices_by_speaker, corpus.test.indices_by_speaker
    labels = {
        name: f"{name} ({'enrolled' if name in enrolled else 'a stranger'})"
        for name in sorted(tests, key=lambda name: name not in enrolled)
    }
    speaker = state.render_choice(
        "caller",
        "Who speaks",
        labels,
        EXAMPLE_SPEAKER,
        serialize=resources.make_speaker_serializer(corpus),
        help="Strangers come last in the list.",
    )
    recording_numbers = range(1, len(tests[speaker]) + 1)
    recording_number = state.render_choice(
        "caller-take", "Recording", recording_numbers, help="Which of this speaker's tests."
    )
    return tests[speaker][recording_number - 1]


def select_threshold(result: Result) -> float:
    """Draw one slider per system, since their scales differ. Its range contains the stored value,
    so that a selected threshold does not move when the scores do."""
    name = "bar-" + re.sub(r"\W", "-", result.system.name)
    default = open_set.get_eer_threshold(result)
    selected = state.read_value(name, state.make_range_parser(-1e9, 1e9), default)
    values = np.append(result.scores.final.max(axis=1), default)
    decimals = open_set.count_decimals(float(np.ptp(values)))
    step = 10.0**-decimals
    return state.render_slider(
        name,
        "Threshold",
        min(float(values.min()) - step, selected),
        max(float(values.max()) + step, selected),
        default,
        step=step,
        format=f"%.{decimals}f",
        help='A best score below this gives "none of them". It starts at the OSI-EER.',
    )


def render_decision(result: Result, test: int, threshold: float) -> None:
    outcome = open_set.identify_test(result, test, threshold)
    answer = (
        f"**{escape_markdown(outcome.identified)}**" if outcome.identified else "**None of them**"
    )
    truth = escape_markdown(outcome.speaker) + (
        "" if outcome.true_rank else ", who is not enrolled"
    )
    if outcome.is_correct:
        st.success(f"{answer}. Right: it was {truth}.", icon=":material/check_circle:")
    else:
        st.error(f"{answer}. Wrong: it was {truth}.", icon=":material/cancel:")
    chart(plots.plot_ranking(outcome), "ranking", alt="The enrolled speakers, best score first")
    best = outcome.ranking[0][0]
    render_players(
        {
            "The test": open_set.get_test_audio(result, test),
            f"Ranked first: {best}": result.corpus.enrol.of(best)[0].audio,
        }
    )


def render_outcomes(result: Result, threshold: float) -> None:
    counts_by_outcome, outcome = (
        open_set.count_outcomes(result, threshold),
        result.identification.open_set,
    )
    st.info(f"The same threshold on all {len(result.truth):,} tests:", icon=":material/groups:")
    if outcome:
        figure = plots.plot_best_scores(outcome, threshold, span=compute_score_range(outcome))
        chart(figure, "best-scores", alt="The best scores of clients and of strangers")
    else:
        st.caption(NO_OPEN_SET)
    counts = {
        "Clients misnamed": (
            counts_by_outcome.misidentified_count,
            counts_by_outcome.enrolled_count,
        ),
        "Clients turned away": (
            counts_by_outcome.false_reject_count,
            counts_by_outcome.enrolled_count,
        ),
        "Strangers let in": (counts_by_outcome.false_accept_count, counts_by_outcome.unknown_count),
    }
    for column, (label, (count, total)) in zip(st.columns(3), counts.items(), strict=True):
        column.metric(label, f"{count:,}", delta_description=f"of {total:,}")


def render_error_rates(results: dict[str, Result]) -> None:
    st.header(describe_open_set_errors(results), anchor=False)
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(
            "An impostor who claims one name gets one try. A stranger here is tried against every "
            "name and keeps the luckiest score, so there are two stages, and two ways to fail.\n"
            "- **IER**: how often the wrong client is ranked first.\n"
            "- **OSI-EER**: the equal error rate between clients ranked first and strangers."
        )
        show_rows(
            [
                {
                    "System": result.system.title,
                    "IER": format_percent(result.identification.ier),
                    "OSI-EER": format_percent(result.identification.osi_eer),
                    "Verification EER": format_percent(result.eer),
                }
                for result in results.values()
            ]
        )
        st.caption("Where the IER is high, the OSI-EER rests on the few clients who are left.")
        render_suggestion(
            "Against all the other speakers, T-Norm cannot change who is ranked first, so it has "
            "GMM-UBM's IER. Compensation can.",
            {"systems": ["gmm-ubm", "t-norm", "pmc", "ct-norm"], "cohort-size": None},
        )
    curves = [
        Curve(name, result.system.title, result.identification.open_set)
        for name, result in results.items()
        if result.identification.open_set
    ]
    with right:
        if curves:
            figure = det_figure(curves, limits=(1, 95)).update_layout(
                xaxis_title_text="Strangers let in (%)",
                yaxis_title_text="Ranked first, yet refused (%)",
            )
            chart(figure, "open-set-det", alt="DET curves of the open-set decision")
        else:
            alt = "How often the true speaker is among the best few"
            chart(plots.plot_cumulative_match(results), "cumulative-match", alt=alt)
            st.caption(NO_OPEN_SET)


def render_alignments(profile: AdaptationProfile) -> None:
    alignments = profile.alignments
    (frames, size), top = alignments.fresh.shape, alignments.stored.shape[1]
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader(
            f"{top} of {size} mixtures hold {alignments.top_mass_percent:.0f}% of a frame",
            anchor=False,
        )
        st.markdown(
            f"Those are an average enrolment frame's best. Fast CT-Norm picks its {top} "
            "beforehand, in the bank's noise; in this test's noise, those hold "
            f"**{alignments.stored_mass_percent:.0f}%**. The table below gives its error rates."
        )
        figure_area = st.container()
        frame = state.render_slider(
            "aligned-frame", "Frame", 0, max(frames - 1, 1), frames // 2, help="One every 10 ms."
        )
        with figure_area:
            figure = plots.plot_alignment(alignments, min(frame, frames - 1))
            chart(figure, "alignment", alt="One frame's posteriors, largest first")
        st.caption("The plot of the thesis's Figure 6.8, for one enrolment recording.")
    with right:
        st.subheader("The shorter the test, the fewer means it needs", anchor=False)
        st.markdown(
            f"Each test frame is scored on only {top} mixtures, so the other means can wait until "
            f"a frame asks for them (section 6.2). By its end, this test has needed "
            f"**{profile.required_means_percent[-1]:.0f}%** of them."
        )
        chart(plots.plot_required_means(profile), "needed", alt="Means needed as the test goes on")
        st.caption("This spares sums only: every enrolment frame must still be aligned.")


def render_savings(profile: AdaptationProfile, method_results: dict[str, Result] | None) -> None:
    st.subheader("The thesis's 95% counts only the adaptation", anchor=False)
    operations, adaptation_time, overall = profile.compute_savings(profile.costs[-1])
    left, right = st.columns(2, gap="large")
    with left:
        chart(plots.plot_savings(profile), "saving", alt="Work saved by stored alignments")
    with right:
        st.markdown(
            "The thesis claims a saving of over 95%, from keeping 5 alignments of 128. Here Fast "
            f"CT-Norm saves **{operations:.0f}%** of the operations and **{adaptation_time:.0f}%** "
            "of the time that adapting takes. But each enrolment must still be given the noise and "
            f"analysed, and with that counted it saves **{overall:.0f}%**."
        )
        rows = []
        for cost in profile.costs:
            outcome = method_results[cost.system].identification if method_results else None
            rows.append(
                {
                    "Way": ADAPTATION_METHODS[cost.system],
                    "Operations": f"{cost.operations / 1e6:.2f} M",
                    "Time": f"{1000 * cost.seconds:.2f} ms",
                    "Stored": f"{cost.stored_bytes / 1000:,.0f} kB",
                    "IER": format_percent(outcome.ier if outcome else None),
                    "OSI-EER": format_percent(outcome.osi_eer if outcome else None),
                }
            )
        show_rows(rows)
        st.caption(
            "For one speaker and one UBM: multiply-adds, and this server's processor time. "
            f"Adding the noise and analysing takes {1000 * profile.front_end_seconds:.2f} ms "
            "more. A negative saving is a loss. The error rates are the whole corpus's."
        )
    render_suggestion(
        "Test in white noise, with which the bank is made. How much do the stored mixtures hold "
        "now?",
        {"noise": "white", "bank-noise": "white"},
    )


def main() -> None:
    with st.sidebar:
        corpus = controls.corpus()
        condition = Condition(controls.noise(), controls.snr(), controls.select_estimate())
        systems = controls.systems(corpus=corpus)
        settings = select_settings()
    st.header("Someone always comes first, even when a stranger speaks", anchor=False)
    results = run_in_background(
        "Scoring every test", evaluate, corpus, condition, systems, settings
    )
    if results:
        with st.container(horizontal=True):
            test = select_test(corpus)
            result = results[controls.select_system(options=list(results), name="judge").name]
            threshold = select_threshold(result)
        left, right = st.columns(2, gap="large")
        with left:
            render_decision(result, test, threshold)
        with right:
            render_outcomes(result, threshold)
        if unknown_speakers := [name for name in corpus.test.speakers if not corpus.enrol.of(name)]:
            render_suggestion(
                "Let a stranger speak, and lower the threshold until they are given a name.",
                {"caller": resources.make_speaker_serializer(corpus)(unknown_speakers[0])},
            )
        render_error_rates(results)

        st.header("Every model is rebuilt for every test, so shortcuts matter", anchor=False)
        st.markdown(
            "Multi-SNR CT-Norm adapts all the enrolled speakers to each test's noise. Most of the "
            "arithmetic goes on *aligning*: finding how much of each frame each mixture owns."
        )
        method_results = run_in_background(
            "Scoring the shortcuts", evaluate, corpus, condition, list(ADAPTATION_METHODS), settings
        )
        if profile := run_in_background(
            "Timing", profile_adaptation, corpus, condition, test, settings
        ):
            render_alignments(profile)
            render_savings(profile, method_results)


with page(
    "Identification",
    "Nobody claims a name here. The system must pick one from its list, or say *none of them*.",
):
    main()
