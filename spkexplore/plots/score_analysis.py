"""Figures of one score's components, and of the trials behind an error rate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spkexplore.experiment.result import Result
from spkexplore.plots.detection import DET_RANGE, to_normal_deviate
from spkexplore.plots.marks import build_band, build_bands, build_line
from spkexplore.plots.scores import compute_score_range, distribution_figure
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    PALETTE,
    TARGET,
    apply_opacity,
    build_axis,
    build_figure,
    escape_text,
    get_system_colour,
    round_values,
)
from spkexplore.teaching.error_analysis import Claim, ErrorAnalysis
from spkexplore.teaching.norms import NormExample

_POSITIVE, _NEGATIVE = PALETTE[2], PALETTE[1]
_DET_TICKS = (0.1, 1, 5, 20, 50, 80, 95, 99)


def plot_norm_example(example: NormExample, *, height: int = 240) -> Any:
    """The claim's raw score among the scores that it is measured against."""
    rows = 1.2 * (np.arange(len(example.candidate_scores)) * 0.618 % 1 - 0.5)  # Vertical jitter.
    groups = (("Give μ and σ" if example.uses_std else "Give μ", example.in_cohort, IMPOSTOR),)
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": round_values(example.candidate_scores[chosen]),
            "y": round_values(rows[chosen]),
            "text": [escape_text(example.names[index]) for index in np.flatnonzero(chosen)],
            "marker": {"color": colour, "size": 9 if len(rows) < 60 else 6},
            "hovertemplate": "%{text}: %{x}<extra></extra>",
        }
        for name, chosen, colour in (
            *groups,
            ("Left out", ~example.in_cohort, apply_opacity(NEUTRAL, 0.45)),
        )
    ]
    claim = {"type": "scatter", "mode": "markers", "name": "The claim, s", "y": [0]}
    star = {"color": TARGET, "size": 22, "symbol": "star"}
    traces.append(claim | {"x": round_values([example.raw]), "marker": star})
    traces.append(
        build_line("μ", np.full(2, example.mean), np.array([-1, 1]), IMPOSTOR, dash="dash")
    )
    std_band = [build_band(example.mean - example.std, example.mean + example.std, IMPOSTOR)]
    return build_figure(
        traces,
        height=height,
        xaxis=build_axis("Raw score" + (" (the band is μ ± σ)" if example.uses_std else "")),
        yaxis=build_axis(range=[-1, 1], visible=False),
        shapes=std_band if example.uses_std else [],
        margin={"l": 12},
    )


def plot_eer_bars(rates: Mapping[str, Mapping[str, float]], *, height: int = 320) -> Any:
    """EERs side by side: a group for each outer key, and a colour for each inner one."""
    series = list(next(iter(rates.values())))
    highest = max(max(each.values()) for each in rates.values())
    return build_figure(
        [
            {
                "type": "bar",
                "name": escape_text(name),
                "x": [escape_text(group) for group in rates],
                "y": round_values([each[name] for each in rates.values()], 2),
                "texttemplate": "%{y:.1f}",
                "textposition": "outside",
                "marker": {"color": colour},
            }
            for name, colour in zip(series, (NEUTRAL, *PALETTE), strict=False)
        ],
        height=height,
        showlegend=True,
        yaxis=build_axis("Equal error rate (%)", range=[0, 1.15 * highest + 1]),
    )


def _build_det_ticks(labels: Mapping[float, str]) -> dict[str, Any]:
    positions = round_values(to_normal_deviate(list(labels)))
    return {"tickvals": positions, "ticktext": list(labels.values()), "tickangle": 0}


def plot_operating_points(
    result: Result, thresholds: Mapping[str, float], chosen: str, *, height: int = 360
) -> Any:
    """Plot the DET with a clickable point per threshold; its `customdata` is the threshold's key.

    The axes contain every point. Rates of 0% and 100% are drawn just outside all other rates.
    """
    detection = result.detection
    rates = np.array(detection.rates_at(list(thresholds.values())))
    is_interior = (rates > 0) & (rates < 100)
    low = 0.2 * rates.min(initial=DET_RANGE[0], where=is_interior)
    high = 80 + 0.2 * rates.max(initial=DET_RANGE[1], where=is_interior)
    x, y = round_values(to_normal_deviate(rates.clip(low, high)))
    curve = to_normal_deviate(np.clip([detection.far, detection.frr], low, high))
    # The padding keeps each marker's centre inside the area that receives clicks.
    limits = round_values(to_normal_deviate([low, high]) + np.array([-0.25, 0.25]))
    labels = {tick: f"{tick:g}" for tick in _DET_TICKS if 2 * low < tick < 2 * high - 100}
    y_labels = labels | {low: "0", high: "100"}
    line = build_line("DET", curve[0], curve[1], get_system_colour(result.system.name), 3)
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "customdata": list(thresholds),
        "text": [f"{far:.1f}% let in, {frr:.1f}% turned away" for far, frr in rates.T],
        "hovertemplate": "%{text}<extra></extra>",
        "marker": {
            "size": [22 if name == chosen else 12 for name in thresholds],
            "color": [TARGET if name == chosen else NEUTRAL for name in thresholds],
            "opacity": 1,
        },
    }
    return build_figure(
        [line | {"hoverinfo": "skip"}, points],
        height=height,
        showlegend=False,
        xaxis=build_axis("Impostors let in (%)", range=limits, **_build_det_ticks(labels)),
        yaxis=build_axis(
            "True speakers turned away (%)", range=limits, **_build_det_ticks(y_labels)
        ),
    )


def plot_errors(
    result: Result,
    threshold: float,
    errors: Sequence[Claim],
    chosen: Claim | None = None,
    *,
    height: int = 360,
) -> Any:
    """Plot both histograms over a clickable dot per error; `customdata` is `Claim.key`."""
    low, high = compute_score_range(result.detection, include=threshold)
    scores = np.array([claim.score for claim in errors])
    margin = 0.02 * (high - low)
    span = (float((scores - margin).min(initial=low)), float((scores + margin).max(initial=high)))
    figure = distribution_figure(result.detection, threshold=threshold, span=span, height=height)
    top = figure.layout.yaxis.range[1]
    figure.update_traces(hoverinfo="skip", hovertemplate=None)
    figure.update_yaxes(range=[-0.36 * top, top], tickvals=list(range(0, 100, 5)))
    return figure.add_scatter(
        x=round_values(scores),
        y=round_values(-top * (0.05 + 0.26 * (np.arange(len(errors)) * 0.618 % 1))),
        mode="markers",
        customdata=[claim.key for claim in errors],
        text=[f"{escape_text(claim.name)} as {escape_text(claim.claimed)}" for claim in errors],
        hovertemplate="%{text}<extra></extra>",
        marker={
            "color": [TARGET if claim.is_target else IMPOSTOR for claim in errors],
            "size": [22 if claim == chosen else 9 for claim in errors],
            "symbol": ["star" if claim == chosen else "circle" for claim in errors],
            "line": {"width": 0},
            "opacity": 0.9,
        },
        showlegend=False,
    )


def plot_frame_scores(analysis: ErrorAnalysis, *, height: int = 420) -> Any:
    """Plot the frame LLRs, shaded where noise dominates, above the cumulative raw score.

    The lower panel adds the mean of the other models, and the same trial with no noise.
    """
    noisy, clean = analysis.noisy, analysis.clean
    llr_bars = [
        {"type": "bar", "name": name, "yaxis": "y2", "width": 0.01}
        | {"x": round_values(noisy.times[mask]), "y": round_values(noisy.llrs[mask])}
        | {"marker": {"color": colour, "line": {"width": 0}}}
        for name, mask, colour in (
            ("For the claim", noisy.llrs >= 0, _POSITIVE),
            ("Against", noisy.llrs < 0, _NEGATIVE),
        )
    ]
    cumulative_lines = [
        build_line("As heard", noisy.times, noisy.cumulative_score, IMPOSTOR, 3),
        build_line(
            "The other models", noisy.times, analysis.cohort.cumulative_score, NEUTRAL, dash="dash"
        ),
        build_line("Clean recording", clean.times, clean.cumulative_score, TARGET),
        build_line(
            "Noise louder than speech", np.zeros(1), np.zeros(1), apply_opacity(NEUTRAL, 0.25), 12
        ),
    ]
    zero = {"zeroline": True, "zerolinecolor": NEUTRAL}
    return build_figure(
        [*llr_bars, *cumulative_lines],
        height=height,
        barmode="overlay",
        xaxis=build_axis(
            "Time (s)", range=[0, analysis.trial.get_test_audio().seconds], showgrid=False
        ),
        yaxis=build_axis("Raw score so far", domain=[0, 0.4], **zero),
        yaxis2=build_axis("Log-likelihood ratio", domain=[0.46, 1], **zero),
        shapes=build_bands(noisy.times, analysis.is_noise_dominated, NEUTRAL),
    )
