"""Figures of a decoded phrase: word boundaries, SNR tracks and cumulative LLRs."""

from typing import Any

import numpy as np

from spkexplore.experiment.phrase import PhraseTrial
from spkexplore.plots.sound import spectrogram_figure
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    get_system_colour,
    pack_array,
    round_values,
)

_DECODED = get_system_colour("composite-hmm")
_TRUE = "#d55e00"
_MAX_OTHER_SPEAKERS = 60


def _build_snr_traces(trial: PhraseTrial) -> list[dict[str, Any]]:
    """The posterior over the levels as shading, under the true and decoded tracks."""
    times, traces = round_values(trial.times), []
    if trial.decoded_snr is not None and len(levels := trial.decoded.chain.levels) > 1:
        traces.append(
            {
                "type": "heatmap",
                "x": times,
                "y": sorted(levels),
                "z": round_values(trial.decoded.snr_posteriors.T[np.argsort(levels)], 2),
                "zmin": 0,
                "zmax": 1,
                "colorscale": [[0, apply_opacity(_DECODED, 0)], [1, apply_opacity(_DECODED, 0.3)]],
                "showscale": False,
                "hovertemplate": "%{y} dB at %{x:.2f} s: probability %{z}<extra></extra>",
            }
        )
    for name, track, line in (
        ("True SNR", trial.true_snr, {"color": _TRUE, "width": 4}),
        ("Decoded SNR", trial.decoded_snr, {"color": _DECODED, "width": 2, "shape": "hvh"}),
    ):
        if track is not None:
            style = {"type": "scatter", "mode": "lines", "name": name, "line": line}
            hover = {"hovertemplate": "%{y:.0f} dB at %{x:.2f} s", "showlegend": True}
            traces.append(style | hover | {"x": times, "y": round_values(track, 1)})
    return traces


def _build_snr_axis(trial: PhraseTrial, **options: Any) -> dict[str, Any]:
    tracks = [track for track in (trial.true_snr, trial.decoded_snr) if track is not None]
    values = np.concatenate([[-18, 18], *tracks])
    span = [float(values.min() - 3), float(values.max() + 3)]
    return build_axis(
        "SNR (dB)", range=span, tick0=0, dtick=6 if np.ptp(values) < 50 else 12, **options
    )


def _build_llr_traces(trial: PhraseTrial) -> list[dict[str, Any]]:
    totals, times = trial.frame_llrs.cumsum(axis=0), trial.times
    best_first = np.argsort(-totals[-1])
    other_totals = totals[::-4, best_first[best_first != trial.column][:_MAX_OTHER_SPEAKERS]].T
    is_true = trial.claim == trial.recording.speaker
    common = {"type": "scatter", "mode": "lines", "yaxis": "y3"}
    others = {
        "name": "Other speakers",
        "x": pack_array(np.tile(np.append(times[::-4], np.nan), len(other_totals))),
        "y": pack_array(np.pad(other_totals, ((0, 0), (0, 1)), constant_values=np.nan).ravel()),
        "line": {"color": apply_opacity(NEUTRAL, 0.45), "width": 1},
        "hoverinfo": "skip",
    }
    claimed = {
        "name": f"Claimed: {escape_text(trial.claim)}",
        "x": round_values(times),
        "y": round_values(totals[:, trial.column], 1),
        "line": {"color": TARGET if is_true else IMPOSTOR, "width": 3},
        "hovertemplate": "%{y:.0f} nats by %{x:.2f} s<extra></extra>",
    }
    return [common | others, common | claimed]


def phrase_figure(trial: PhraseTrial, *, height: int = 580) -> Any:
    """Three panels on one time axis: sound and words, SNR, and log-likelihood ratios so far."""
    spectrogram = spectrogram_figure(trial.noisy).data[0].to_plotly_json() | {"yaxis": "y2"}
    outline = {"type": "rect", "yref": "y2 domain", "y0": 0, "y1": 1}
    outline |= {"line": {"color": "rgba(255,255,255,0.85)", "width": 1.5}}
    label = {"yref": "y2 domain", "y": 1, "yanchor": "bottom", "showarrow": False}
    label |= {"font": {"size": 12}}
    return build_figure(
        [spectrogram, *_build_snr_traces(trial), *_build_llr_traces(trial)],
        height=height,
        xaxis=build_axis("Time (s)", range=[0, trial.noisy.seconds], anchor="y3", showgrid=False),
        yaxis2=build_axis(
            "kHz", domain=[0.66, 0.95], range=[0, trial.noisy.rate / 2000], showgrid=False
        ),
        yaxis=_build_snr_axis(trial, domain=[0.31, 0.63]),
        yaxis3=build_axis("Evidence (nats)", domain=[0, 0.28]),
        shapes=[outline | {"x0": word.start, "x1": word.end} for word in trial.words],
        annotations=[
            label | {"x": (word.start + word.end) / 2, "text": escape_text(word.text.lower())}
            for word in trial.words
        ],
    )


def plot_snr_track(trial: PhraseTrial, *, height: int = 300) -> Any:
    """The middle panel of `phrase_figure` alone."""
    return build_figure(
        _build_snr_traces(trial),
        height=height,
        xaxis=build_axis("Time (s)", range=[0, trial.noisy.seconds], showgrid=False),
        yaxis=_build_snr_axis(trial),
    )
