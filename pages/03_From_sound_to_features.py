"""Lesson 1: the front end, one frame at a time."""

import streamlit as st

from spkexplore.audio.sound import Audio
from spkexplore.features.lpcc import get_default_order
from spkexplore.features.resynthesis import MAX_ORDER, compute_residual, resynthesise
from spkexplore.plots import frame_analysis as plots
from spkexplore.teaching import frame_analysis
from spkexplore.teaching.examples import add_noise, get_example_recording
from spkexplore.teaching.findings import features as findings
from spkexplore.teaching.frame_analysis import FrameAnalysis
from spkexplore.ui import lessons, state
from spkexplore.ui.charts import chart
from spkexplore.ui.frame import page, render_suggestion
from spkexplore.ui.sound import render_sound_cards

INTRODUCTION = (
    "A recogniser never hears sound. It sees a few numbers for each instant. Here is how."
)


def render_framing(clean: Audio, frame: FrameAnalysis) -> None:
    st.header("For a fiftieth of a second, speech stands still")
    st.markdown(
        "The mouth moves slowly, so the sound is cut into **frames** of 20 ms, one every 10 ms. "
        "Each has its high frequencies lifted and its ends faded by a window. In a vowel you can "
        "count the pulses of the vocal folds."
    )
    left, right = st.columns(2)
    with left:
        alt = "The waveform, with a line at the chosen frame"
        lessons.render_clickable_chart(plots.plot_frame_position(clean, frame), "frame", alt=alt)
    with right:
        chart(plots.plot_window(frame), "window", alt="The frame before and after its window")
    render_suggestion(
        "Click the waveform, or move **Frame**, to find a hiss or a pause. Are there pulses?"
    )


def render_envelope(clean: Audio, frame: FrameAnalysis) -> None:
    order = len(frame.predictor)
    st.header("The envelope is the throat; the ripple is the pitch")
    st.markdown(
        rf"**Linear prediction** guesses each sample from the last {order}: $\tilde s(n) = "
        rf"\sum_{{k=1}}^{{{order}}} a_k\,s(n-k)$. Here its error is {frame.prediction_gain:.0f} dB "
        "weaker than the frame. The weights make a filter whose peaks are the resonances of the "
        "throat and mouth. The **cepstrum** sorts the log spectrum by how fast it wiggles, so "
        "keeping its first few values keeps the envelope and drops the pitch."
    )
    left, right = st.columns([3, 2])
    with left:
        chart(plots.plot_spectrum(frame), "spectrum", alt="The spectrum and its LPC envelope")
    with right:
        chart(plots.plot_cepstrum(frame, height=340), "cepstrum", alt="The frame's cepstrum")
    st.markdown("Hear the two halves apart: the filters with a new source, and the source alone.")
    render_sound_cards(
        {
            "The filters, driven by hiss": resynthesise(clean, "whisper", order=order),
            "The filters, driven by a steady buzz": resynthesise(clean, "buzz", order=order),
            "What prediction leaves behind": compute_residual(clean, order=order),
        },
        "halves",
    )
    render_suggestion(
        "Lower the **LPC order** to 2 and listen: the words move from the filters into what is "
        "left behind. Then raise it. When does the envelope start to chase the ripple?",
        {"order": 2},
    )


def render_noisy_envelope(clean: FrameAnalysis, noisy: FrameAnalysis) -> None:
    st.header(findings.describe_envelope_change(clean, noisy))
    st.markdown(
        "These few numbers, the **LPCCs**, are all that a model will see of the frame. Noise "
        "shows wherever it is louder than the speech. Each coefficient describes the whole "
        "spectrum, so damage in one band reaches them all."
    )
    left, right = st.columns([3, 2])
    with left:
        figure = plots.plot_spectrum(noisy, clean=clean)
        chart(figure, "noisy-spectrum", alt="The envelope, clean and in noise")
    with right:
        figure = plots.plot_coefficients(noisy, clean=clean, height=340)
        chart(figure, "coefficients", alt="The LPCCs, clean and in noise")
    render_suggestion(
        "Add white noise as strong as the speech. Which of this frame's peaks still stand?",
        {"noise": "white", "snr": 0},
    )


def render_vad(clean: Audio, noisy: Audio) -> None:
    heading = st.empty()
    vad_range = state.render_slider(
        "vad-range",
        "Keep frames within (dB of the loudest)",
        3,
        60,
        30,
        help="The voice activity detector's one setting. The thesis's systems use 30 dB.",
        width=420,
    )
    before, after = (
        frame_analysis.detect_voice_activity(audio, vad_range=vad_range) for audio in (clean, noisy)
    )
    heading.header(findings.describe_vad_change(before, after))
    st.markdown(
        "Silence says nothing about a speaker, so **voice activity detection** drops the quiet "
        f"frames. It keeps **{before.speech_percent:.0f}%** of the clean recording and "
        f"**{after.speech_percent:.0f}%** of it as heard now. Any frame of pure noise that it "
        "keeps is scored as if it were the speaker."
    )
    chart(plots.plot_voice_activity(after, clean=before), "activity", alt="Each frame's energy")


def render_feature_maps(clean: Audio, noisy: Audio, order: int) -> None:
    maps = frame_analysis.compute_feature_maps(clean, noisy, order=order)
    st.header(findings.describe_feature_change(maps))
    st.markdown(
        "**MFCCs** smooth the spectrum with bands spaced like the ear's, in place of prediction. "
        "Each picture is a whole recording as a model sees it: a column for each frame and a row "
        "for each coefficient. A correlation of 1 would mean that the noise changed nothing."
    )
    for column, features in zip(st.columns(2), maps, strict=True):
        with column:
            st.metric(
                f"{features.kind} 1 to {len(features.clean)}: correlation with the clean",
                f"{features.mean_correlation:.2f}",
                help="The mean over the coefficients, in the frames that hold speech.",
            )
            alt = f"{features.kind} over time, clean and as heard"
            chart(plots.plot_feature_map(features), features.kind, alt=alt)


def main() -> None:
    corpus, noise, snr = lessons.render_sidebar()
    with st.sidebar:
        recording = get_example_recording(lessons.select_speaker(corpus), corpus)
        clean, noisy = recording.audio, add_noise(recording, noise, snr)
        time = state.render_slider(
            "frame",
            "Frame",
            0.01,
            round(float(frame_analysis.compute_frame_times(clean)[-1]), 2),
            frame_analysis.find_loudest_frame_time(clean),
            step=0.01,
            format="%.2f s",
            help="The moment to look at. It starts at the loudest vowel.",
        )
        order = state.render_slider(
            "order",
            "LPC order",
            1,
            MAX_ORDER,
            get_default_order(clean.rate),
            help="How many past samples predict the next. Two make one resonance.",
        )
    frame = frame_analysis.analyse_frame(clean, time, order=order)
    sounds = {"The recording": clean, lessons.format_noise_label(noise, snr): noisy}
    render_sound_cards(sounds, "recording")
    render_framing(clean, frame)
    render_envelope(clean, frame)
    render_noisy_envelope(frame, frame_analysis.analyse_frame(noisy, time, order=order))
    render_vad(clean, noisy)
    render_feature_maps(clean, noisy, order)


with page("From sound to features", INTRODUCTION):
    main()
