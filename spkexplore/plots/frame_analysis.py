"""Figures of the front end's stages. Clean speech is blue and noisy speech orange."""

from typing import Any

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.plots.marks import build_band, build_bands, build_line
from spkexplore.plots.sound import waveform_figure
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    PALETTE,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    round_values,
)
from spkexplore.teaching.frame_analysis import (
    PITCH_RANGE,
    FeatureMap,
    FrameAnalysis,
    VoiceActivity,
    compute_frame_times,
)

CLEAN, NOISY, RETAINED = TARGET, IMPOSTOR, PALETTE[2]
_DIVERGING = [[0, "#2166ac"], [0.5, apply_opacity(NEUTRAL, 0.08)], [1, "#d6402d"]]


def plot_frame_position(audio: Audio, frame: FrameAnalysis, *, height: int = 300) -> Any:
    """The waveform with the frame marked. Each frame can be clicked: `customdata` is its time."""
    times = round_values(compute_frame_times(audio), 2)
    figure = waveform_figure(audio, height=height).add_scatter(
        x=times,
        y=[0] * len(times),
        customdata=times,
        mode="none",
        hovertemplate="Click for the frame at %{x} s<extra></extra>",
        showlegend=False,
    )
    mark = build_band(frame.time - 0.01, frame.time + 0.01, CLEAN, 1) | {"layer": "above"}
    return figure.update_layout(shapes=[mark], hovermode="x")


def plot_window(frame: FrameAnalysis, *, height: int = 300) -> Any:
    """The frame's samples, the window, and what is left for analysis. Each fills the height."""
    samples, windowed = (x / (np.abs(x).max() + 1e-12) for x in (frame.samples, frame.windowed))
    return build_figure(
        [
            build_line("Samples", frame.milliseconds, samples, apply_opacity(NEUTRAL, 0.7), 1.5),
            build_line("Hamming window", frame.milliseconds, frame.window, RETAINED, dash="dash"),
            build_line("Pre-emphasised and windowed", frame.milliseconds, windowed, CLEAN),
        ],
        height=height,
        xaxis=build_axis("Time in the frame (ms)"),
        yaxis=build_axis("Scaled amplitude", range=[-1.1, 1.1]),
    )


def plot_spectrum(
    frame: FrameAnalysis, *, clean: FrameAnalysis | None = None, height: int = 340
) -> Any:
    """The spectrum under its LPC envelope. With `clean`, the frame is a noisy one to compare."""
    kilohertz, colour = frame.hertz / 1000, NOISY if clean else CLEAN
    name = f"LPC envelope, order {len(frame.predictor)}" + (", in noise" if clean else "")
    traces = [
        build_line("Spectrum", kilohertz, frame.spectrum, apply_opacity(NEUTRAL, 0.6), 1),
        build_line(name, kilohertz, frame.envelope, colour, 3),
    ]
    if clean:
        traces.append(build_line("The same, clean", kilohertz, clean.envelope, CLEAN, 2.5))
    else:
        traces.append(build_line("From the LPCCs", kilohertz, frame.smoothed, RETAINED, dash="dot"))
    curves = np.array([frame.envelope, clean.envelope if clean else frame.smoothed])
    top = 10 * np.ceil(max(frame.spectrum.max(), curves.max()) / 10 + 0.3)
    bottom = min(top - 80, 10 * np.floor(curves.min() / 10 - 0.3))
    return build_figure(
        traces,
        height=height,
        xaxis=build_axis("Frequency (kHz)"),
        yaxis=build_axis("Level (dB)", range=[bottom, top]),
    )


def plot_cepstrum(frame: FrameAnalysis, *, height: int = 300) -> Any:
    """The real cepstrum, with the part that is kept and the part in which a pitch shows."""
    kept, end = frame.quefrency[len(frame.lpcc) - 1], frame.quefrency[-1]
    pitch = max(1000 / PITCH_RANGE[1], kept)
    labels = ((0, "kept", RETAINED), (pitch, "dropped: the pitch period shows here", NEUTRAL))
    return build_figure(
        [build_line("Cepstrum", frame.quefrency, frame.cepstrum, CLEAN, 1.5)],
        height=height,
        showlegend=False,
        xaxis=build_axis("Quefrency (ms)", range=[0, end]),
        yaxis=build_axis("Real cepstrum", range=[-0.8, 0.8]),
        shapes=[build_band(0, kept, RETAINED, 0.2), build_band(pitch, end, NEUTRAL, 0.08)],
        annotations=[
            {"x": x, "y": 1, "yref": "paper", "text": text, "font": {"color": colour}}
            | {"showarrow": False, "xanchor": "left", "yanchor": "bottom"}
            for x, text, colour in labels
        ],
    )


def plot_coefficients(
    frame: FrameAnalysis, *, clean: FrameAnalysis | None = None, height: int = 300
) -> Any:
    """The frame's LPCCs: all that the models will know of it."""
    series = [("Clean", clean or frame, CLEAN), *([("In noise", frame, NOISY)] if clean else [])]
    return build_figure(
        [
            {"type": "bar", "name": name, "x0": 1, "y": round_values(each.lpcc)}
            | {"marker": {"color": colour}, "hovertemplate": "c%{x} = %{y}"}
            for name, each, colour in series
        ],
        height=height,
        showlegend=True,
        xaxis=build_axis("Coefficient"),
        yaxis=build_axis("LPCC"),
    )


def plot_voice_activity(
    activity: VoiceActivity, *, clean: VoiceActivity | None = None, height: int = 280
) -> Any:
    """Each frame's energy, over a ribbon that marks the frames kept as speech."""
    series = [
        ("Clean", clean or activity, CLEAN),
        *([("As heard", activity, NOISY)] if clean else []),
    ]
    traces, ribbons = [], []
    for row, (name, each, colour) in enumerate(series):
        label = f"{name}: {each.speech_percent:.0f}% kept"
        traces.append(build_line(label, each.times, each.energy.clip(-60), colour))
        position = {"y0": 0.1 - 0.08 * row, "y1": 0.16 - 0.08 * row, "fillcolor": colour}
        ribbons += [shape | position for shape in build_bands(each.times, each.is_speech, colour)]
    ticks = {"tickvals": [0, -20, -40, -60, -70], "ticktext": ["0", "−20", "−40", "−60", "kept"]}
    return build_figure(
        traces,
        height=height,
        showlegend=True,
        xaxis=build_axis("Time (s)", range=[0, float(activity.times[-1])], showgrid=False),
        yaxis=build_axis("Energy (dB)", range=[-77, 3], **ticks),
        shapes=ribbons,
    )


def plot_feature_map(features: FeatureMap, *, height: int = 340) -> Any:
    """The coefficients over time, clean above and noisy below. Red is high and blue is low."""
    x_grid = {"x0": float(features.times[0]), "dx": float(np.diff(features.times[:2])[0]), "y0": 1}
    style = {"zmin": -30, "zmax": 30, "colorscale": _DIVERGING, "showscale": False}
    return build_figure(
        [
            {"type": "heatmap", "z": np.clip(10 * values, -30, 30).astype(np.int8), "yaxis": y_axis}
            | {"hovertemplate": "c%{y} at %{x:.2f} s<extra></extra>"}
            | x_grid
            | style
            for values, y_axis in ((features.clean, "y2"), (features.noisy, "y"))
        ],
        height=height,
        margin={"t": 8},
        xaxis=build_axis("Time (s)", showgrid=False),
        yaxis=build_axis(f"{features.kind}, as heard", domain=[0, 0.48], showgrid=False),
        yaxis2=build_axis(f"{features.kind}, clean", domain=[0.52, 1], showgrid=False),
    )
