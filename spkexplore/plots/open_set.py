"""Figures of open-set identification and of fast adaptation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spkexplore.experiment.result import Result
from spkexplore.plots.marks import build_vertical_line
from spkexplore.plots.scores import Span, distribution_figure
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
    get_system_line,
    round_values,
)
from spkexplore.scoring.metrics import Detection
from spkexplore.teaching.fast_adaptation import ADAPTATION_METHODS, AdaptationProfile, Alignments
from spkexplore.teaching.open_set import (
    IdentificationDecision,
    compute_cumulative_match,
    count_decimals,
)

_MAX_NAME_LENGTH = 20


def _shorten_name(name: str) -> str:
    """Elide the middle of a long name, since names often differ only at one end."""
    half = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"


def plot_ranking(decision: IdentificationDecision, *, max_count: int = 8) -> Any:
    """Plot the `max_count` best scores, replacing the last by the true speaker's if it is lower.

    Scores are labelled on a second axis, where the threshold's line cannot cross them.
    """
    indices = list(range(min(max_count, len(decision.ranking))))
    if decision.true_rank and decision.true_rank > max_count:
        indices[-1] = decision.true_rank - 1
    names, scores = zip(*(decision.ranking[index] for index in indices), strict=True)
    values = np.array([*scores, decision.threshold])
    margin = 0.06 * (float(np.ptp(values)) or 1)
    low, high = float(values.min() - margin), float(values.max() + margin)
    decimals, rows = count_decimals(high - low), list(range(len(indices)))
    labels = [
        f"{index + 1}. {escape_text(_shorten_name(name))}"
        + "<br>(speaking)" * (name == decision.speaker)
        for index, name in zip(indices, names, strict=True)
    ]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": rows,
        "base": low,
        "x": (np.array(scores) - low).tolist(),
        "marker": {"color": [TARGET if name == decision.speaker else IMPOSTOR for name in names]},
        "hovertext": [escape_text(name) for name in names],
        "hoverinfo": "text",
    }
    row_axis: dict[str, Any] = {
        "tickvals": rows,
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
    }
    score_labels = [f" {score:.{decimals}f}" for score in scores]
    return build_figure(
        [
            bars,
            {
                "type": "scatter",
                "yaxis": "y2",
                "x": [low],
                "y": [0],
                "mode": "none",
                "hoverinfo": "skip",
            },
        ],
        height=340,
        showlegend=False,
        xaxis=build_axis("Score", range=[low, high]),
        yaxis=build_axis(ticktext=labels, ticklabelstandoff=6, **row_axis),
        yaxis2=build_axis(ticktext=score_labels, overlaying="y", side="right", **row_axis),
        **build_vertical_line(decision.threshold, "threshold"),
    )


def plot_cumulative_match(results: Mapping[str, Result], *, max_rank: int = 10) -> Any:
    """Plot each system's cumulative match characteristic up to `max_rank`."""
    traces = [
        {"type": "scatter", "mode": "lines+markers", "name": escape_text(result.system.title)}
        | {"x0": 1, "y": round_values(compute_cumulative_match(result)[:max_rank], 1)}
        | {"line": get_system_line(name)}
        for name, result in results.items()
    ]
    return build_figure(
        traces,
        showlegend=True,
        xaxis=build_axis("Length of the shortlist", dtick=1),
        yaxis=build_axis("True speaker is on it (%)", range=[0, 104]),
    )


def plot_best_scores(open_set: Detection, threshold: float, *, span: Span | None = None) -> Any:
    """Plot the top score of each unknown speaker's test, and of each correctly ranked test."""
    figure = distribution_figure(
        open_set,
        threshold=threshold,
        span=span,
        bins=24,
        title="Best score in the list",
        height=340,
    )
    names = iter(("Strangers", "Clients ranked first"))
    return figure.for_each_trace(lambda trace: trace.name and trace.update(name=next(names)))


def plot_alignment(alignments: Alignments, frame: int, *, max_count: int = 20) -> Any:
    """Figure 6.8: one frame's largest posteriors, with the average frame's behind them."""
    order = np.argsort(-alignments.fresh[frame])[:max_count]
    ranks, is_stored = np.arange(1, len(order) + 1), np.isin(order, alignments.stored[frame])
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": ranks[mask].tolist(),
            "y": round_values(alignments.fresh[frame, order[mask]]),
            "customdata": order[mask].tolist(),
            "width": 0.8,
            "marker": {"color": colour},
            "hovertemplate": "mixture %{customdata}: %{y:.3f}",
        }
        for name, mask, colour in (
            ("Stored", is_stored, TARGET),
            ("Not stored", ~is_stored, IMPOSTOR),
        )
    ]
    average = {
        "type": "scatter",
        "name": "Average frame",
        "mode": "lines+markers",
        "x": ranks.tolist(),
        "y": round_values(alignments.ranked.mean(axis=0)[:max_count]),
        "line": {"color": NEUTRAL, "width": 2},
    }
    return build_figure(
        [*bars, average],
        height=320,
        barmode="overlay",
        xaxis=build_axis("Mixtures, best first", range=[0.4, len(order) + 0.6], showgrid=False),
        yaxis=build_axis("Share of the frame", range=[0, 1.02]),
    )


def plot_required_means(profile: AdaptationProfile) -> Any:
    """Plot the cumulative percentage of means that on-demand adaptation has computed."""
    curve = {
        "type": "scatter",
        "mode": "lines",
        "x": round_values(profile.frame_times),
        "y": round_values(profile.required_means_percent, 1),
        "fill": "tozeroy",
        "fillcolor": apply_opacity(PALETTE[0], 0.15),
        "line": {"color": PALETTE[0], "width": 3},
        "hovertemplate": "%{y:.0f}% after %{x:.2f} s<extra></extra>",
    }
    return build_figure(
        [curve],
        height=320,
        xaxis=build_axis("Seconds of the test scored"),
        yaxis=build_axis("Means needed so far (%)", range=[0, 102]),
    )


def plot_savings(profile: AdaptationProfile) -> Any:
    """What stored alignments save, counted and timed, beside the thesis's formula."""
    kinds = ["Operations to adapt", "Time to adapt", "Time to add noise,<br>analyse and adapt"]
    savings = {cost.system: profile.compute_savings(cost) for cost in profile.costs[1:]}
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": ADAPTATION_METHODS[system],
            "y": kinds,
            "x": round_values(saved, 1),
            "text": [f"{each:.0f}%" for each in saved],
            "insidetextfont": {"color": "black"},
            "marker": {"color": colour},
            "hoverinfo": "skip",
        }
        for (system, saved), colour in zip(
            savings.items(), (NEUTRAL, get_system_colour("fast-ct-norm")), strict=True
        )
    ]
    claimed = profile.claimed_saving
    return build_figure(
        bars,
        height=340,
        xaxis=build_axis(
            "Saved over fresh alignments (%)", range=[min(0, *map(min, savings.values())), 102]
        ),
        yaxis=build_axis(autorange="reversed", ticksuffix=" "),
        legend={"y": 1.08},
        **build_vertical_line(claimed, f"the thesis's formula: {claimed:.0f}%", "right"),
    )
