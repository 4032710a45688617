"""Figures of two-dimensional speaker models. An ellipse is one standard deviation."""

import json
from typing import Any

import numpy as np
import plotly.graph_objects as go

from spkexplore.models.gmm import Gmm
from spkexplore.plots.marks import build_line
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
from spkexplore.teaching.models_2d import EmRun, MapRun, ModelComparison
from spkexplore.teaching.svm_2d import ToySvm
from spkexplore.units import Array

type Trace = dict[str, Any]
_ANGLES = np.linspace(0, 2 * np.pi, 33)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MODEL = PALETTE[1]


def _build_points(name: str, points: Array, colour: Any, size: Any = 5, **marker: Any) -> Trace:
    coordinates = {
        "x": round_values(points[:, 0], 2),
        "y": round_values(points[:, 1], 2),
        "hoverinfo": "skip",
    }
    style_options = {"marker": {"color": colour, "size": size} | marker}
    return {"type": "scatter", "mode": "markers", "name": name} | coordinates | style_options


def _build_paths(
    name: str, paths: Any, colour: str, width: float = 2.5, **style_options: Any
) -> Trace:
    """Several (points, 2) paths as one trace with gaps."""
    x, y = ([v for path in paths for v in (*round_values(path[:, d]), None)] for d in (0, 1))
    style = {"line": {"color": colour, "width": width} | style_options, "hoverinfo": "skip"}
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y} | style


def _compute_ellipses(gmm: Gmm) -> Array:
    return gmm.means[:, None] + np.sqrt(gmm.variances)[:, None] * _UNIT_CIRCLE


def _build_feature_axes(frames: Array, *, width_fraction: float = 1.0) -> dict[str, Any]:
    low, high = np.quantile(frames, [0.002, 0.998], axis=0)
    x, y = round_values(np.column_stack([low - 0.08 * (high - low), high + 0.08 * (high - low)]))
    return {
        "xaxis": build_axis(
            "c₁: the spectrum's tilt", range=x, domain=[0, width_fraction], showgrid=False
        ),
        "yaxis": build_axis("c₂: its bend", range=y, showgrid=False),
    }


def _build_side_axes(x_axis: dict[str, Any], y_axis: dict[str, Any]) -> dict[str, Any]:
    return {
        "xaxis2": x_axis | {"domain": [0.7, 1], "anchor": "y2"},
        "yaxis2": y_axis | {"anchor": "x2", "side": "right"},
    }


_SIDE_PANEL = {"xaxis": "x2", "yaxis": "y2", "showlegend": False}


def _build_animation(
    steps: list[list[Trace]], captions: list[str], controls: bool, **layout: Any
) -> go.Figure:
    """A figure whose frames are the `steps`, each named by its caption. Without `controls`,
    something else will play them, and they go in `layout.meta`, which Plotly does not check."""
    frames = [{"name": name, "data": step} for name, step in zip(captions, steps, strict=True)]
    if not controls:
        return build_figure(steps[0], meta=json.dumps(frames, separators=(",", ":")), **layout)
    immediate = {"mode": "immediate", "frame": {"duration": 0}, "transition": {"duration": 0}}
    play = immediate | {"frame": {"duration": 250}, "fromcurrent": True}
    actions = {
        "Play": [None, play],
        "Pause": [[None], immediate],
        "Reset": [captions[:1], immediate],
    }
    buttons = [{"label": k, "method": "animate", "args": v} for k, v in actions.items()]
    slider_steps = [{"label": c, "method": "animate", "args": [[c], immediate]} for c in captions]
    below = {"y": -0.2, "yanchor": "top", "xanchor": "left"}
    hidden = {"font": {"color": "rgba(0,0,0,0)"}, "currentvalue": {"font": {"color": NEUTRAL}}}
    layout["updatemenus"] = [
        {"type": "buttons", "direction": "right", "x": 0, "buttons": buttons} | below
    ]
    layout["sliders"] = [{"x": 0.3, "len": 0.7, "steps": slider_steps} | below | hidden]
    layout["height"] += 90
    return go.Figure(
        build_figure(steps[0], **layout).to_dict() | {"frames": frames}, _validate=False
    )


def _drop_coordinates(trace: Trace) -> Trace:
    """Omit x and y from an animation frame in which they do not change."""
    return {key: value for key, value in trace.items() if key not in ("x", "y")}


def plot_em_run(run: EmRun, *, controls: bool = True, height: int = 420) -> go.Figure:
    """Animate the EM iterations beside their log-likelihood."""
    size, log_likelihoods = len(run.models[0].weights), run.log_likelihoods
    colours = [PALETTE[m % len(PALETTE)] for m in range(size)]
    scale = [[(m + end) / size, colour] for m, colour in enumerate(colours) for end in (0, 1)]
    shading = {"colorscale": scale, "cmin": -0.5, "cmax": size - 0.5, "opacity": 0.5}
    steps = []
    for step, model in enumerate(run.models):
        frame_trace = _build_points("Frames", run.frames, run.assignments[step].tolist(), **shading)
        ellipses = [
            _build_paths("", [ellipse], colour)
            | {"fill": "toself", "fillcolor": apply_opacity(colour, weight / 2)}
            for ellipse, colour, weight in zip(
                _compute_ellipses(model), colours, round_values(model.weights), strict=True
            )
        ]
        likelihood_trace = build_line(
            "", np.arange(step + 1), log_likelihoods[: step + 1], TARGET
        ) | {"mode": "lines+markers"}
        steps.append(
            [
                _drop_coordinates(frame_trace) if step else frame_trace,
                *ellipses,
                likelihood_trace | _SIDE_PANEL,
            ]
        )
    lowest = log_likelihoods.min()
    margin = 0.06 * float(log_likelihoods.max() - lowest) + 1e-3
    return _build_animation(
        steps,
        [f"Iteration {step}: log-likelihood {fit:.3f}" for step, fit in enumerate(log_likelihoods)],
        controls,
        height=height,
        showlegend=False,
        margin={"t": 8},
        **_build_feature_axes(run.frames, width_fraction=0.66),
        **_build_side_axes(
            build_axis("Iteration", range=[-1, len(log_likelihoods)]),
            build_axis(
                "Log-likelihood per frame",
                range=round_values([lowest - margin, log_likelihoods.max() + margin]),
            ),
        ),
    )


def plot_map_run(run: MapRun, *, controls: bool = True, height: int = 420) -> go.Figure:
    """Animate MAP adaptation of the means beside each mixture's adaptation coefficient."""
    numbers, steps = [str(m + 1) for m in range(len(run.ubm.weights))], []
    for frame_count, model, alphas in zip(run.frame_counts, run.models, run.alphas, strict=True):
        frames = run.frames[: frame_count : max(frame_count // 250, 1)]
        mean_shifts = np.stack([run.ubm.means, model.means], axis=1)
        numbered = {"mode": "markers+text", "text": numbers, "textfont": {"color": "white"}}
        bars = {"type": "bar", "x": numbers, "y": round_values(alphas), "marker": {"color": _MODEL}}
        steps.append(
            [
                _build_points("The speaker's frames", frames, apply_opacity(TARGET, 0.55)),
                _build_paths("UBM", _compute_ellipses(run.ubm), NEUTRAL, 1.5, dash="dot"),
                _build_paths("The speaker's model", _compute_ellipses(model), _MODEL, 2),
                _build_paths("", mean_shifts, _MODEL, 4) | {"showlegend": False},
                _build_points("", model.means, _MODEL, 19) | numbered | {"showlegend": False},
                bars | _SIDE_PANEL | {"hovertemplate": "α = %{y}<extra></extra>"},
            ]
        )
    return _build_animation(
        steps,
        [
            f"{frame_count:,} frames heard ({frame_count / 100:.2f} s)"
            for frame_count in run.frame_counts
        ],
        controls,
        height=height,
        **_build_feature_axes(
            np.vstack([run.frames, *_compute_ellipses(run.ubm).repeat(8, axis=0)]),
            width_fraction=0.66,
        ),
        **_build_side_axes(
            build_axis("Mixture", type="category"),
            build_axis("α: trust in the frames", range=[0, 1]),
        ),
    )


def plot_model_comparison(models: ModelComparison, *, height: int = 300) -> dict[str, go.Figure]:
    """The codebook, the decoupled GMM and the adapted one, each over the same speech."""
    speech = [
        _build_points("Later speech", models.held_out, apply_opacity(NEUTRAL, 0.3), 4),
        _build_points("Enrolment", models.frames[:: max(len(models.frames) // 250, 1)], TARGET, 4),
    ]
    model_traces = {
        "VQ codebook": _build_points("Model", models.codebook, _MODEL, 14, symbol="x"),
        "Decoupled GMM": _build_paths("Model", _compute_ellipses(models.decoupled), _MODEL),
        "Adapted GMM": _build_paths("Model", _compute_ellipses(models.adapted), _MODEL),
    }
    axes = _build_feature_axes(np.vstack([models.held_out, models.frames]))
    return {
        name: build_figure([*speech, model | {"showlegend": False}], height=height, **axes)
        for name, model in model_traces.items()
    }


def plot_svm(toy: ToySvm, *, height: int = 400) -> go.Figure:
    """The boundary and its margin, the points that trained it, and new utterances as crosses."""
    length = max(float(np.linalg.norm(toy.weights)), 1e-9)
    normal = toy.weights / length
    along = 30 * np.array([[-normal[1], normal[0]], [normal[1], -normal[0]]])
    near, boundary, far = (normal * (level - toy.offset) / length + along for level in (-1, 0, 1))
    margin_band = _build_paths("Margin", [np.vstack([near, far[::-1]])], NEUTRAL, 0)
    support = toy.background[toy.support]
    all_points = np.vstack([toy.enrolment, toy.background, toy.targets, toy.impostors])
    axis_limit = 0.5 * float(np.ceil(2.4 * np.abs(all_points).max()))
    return build_figure(
        [
            margin_band
            | {"fill": "toself", "fillcolor": apply_opacity(NEUTRAL, 0.18), "showlegend": False},
            _build_paths("Boundary", [boundary], NEUTRAL) | {"showlegend": False},
            _build_points("Background", toy.background, IMPOSTOR, 8),
            _build_points("Support vectors", support, IMPOSTOR, 17, symbol="circle-open"),
            _build_points("Impostor tests", toy.impostors, IMPOSTOR, 7, symbol="x-thin-open"),
            _build_points("Client's tests", toy.targets, TARGET, 7, symbol="x-thin-open"),
            _build_points("Enrolment", toy.enrolment[None], TARGET, 18, symbol="star"),
        ],
        height=height,
        legend={"font": {"size": 12}},
        xaxis=build_axis(
            range=[-axis_limit, axis_limit],
            zeroline=True,
            zerolinecolor=apply_opacity(NEUTRAL, 0.5),
        ),
        yaxis=build_axis(
            range=[-0.85 * axis_limit, 0.85 * axis_limit],
            zeroline=True,
            zerolinecolor=apply_opacity(NEUTRAL, 0.5),
            scaleanchor="x",
        ),
    )
