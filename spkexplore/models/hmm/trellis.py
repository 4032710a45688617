"""The forward and backward passes over (frame, node, level), without pruning.

A transition's probability is the product of its arc's and its level change's. The two are applied
in turn, so a frame costs J × L² operations where the expanded matrix would cost (J × L)².

Nodes can differ by thousands of nats, so each has its own log scale. Within a node, the levels are
linear probabilities that sum to at most one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkexplore.models.hmm.chain import SnrChain
from spkexplore.models.hmm.graph import Graph
from spkexplore.models.hmm.model import Emissions, Hmm
from spkexplore.runtime.kernels import f32, kernel
from spkexplore.runtime.simd import fast_exp, fast_log
from spkexplore.units import Array, Frames

LOG_ZERO = -1e30  # The log of zero, in kernels that assume finite numbers.
_LOG_TWO = float(np.log(2))
_MIN_TRANSITION_PROBABILITY = 1e-30  # A smaller level transition needs per-level scaling.


@dataclass(frozen=True, eq=False)
class Densities:
    """The emission densities of each frame under the U states that a phrase uses.

    Attributes
    ----------
    rows : (U,) each state's row in the `Emissions`.
    columns : (J,) the index, among the U, of each node's state.
    joint : (T, C, U, L), log(weight × density) of each component.
    log_densities : (T, U, L), of each mixture.
    """

    rows: Array
    columns: Array
    joint: Array
    log_densities: Array

    @cached_property
    def scaled(self) -> tuple[Array, Array]:
        """The best level's log density (T, U), and each level's density relative to it."""
        peaks = np.maximum.reduce(np.moveaxis(self.log_densities, 2, 0).copy()).astype(np.float64)
        return peaks, np.exp(np.maximum(self.log_densities - peaks[:, :, None], -400))


@dataclass(frozen=True, eq=False)
class ForwardResult:
    """The forward or backward probability of each cell, excluding the cell's own emission.

    It is exp(`log_scales`) (T, J, 1 or L) × `scaled_probabilities` (T, J, L). `log_likelihood` is
    that of the whole recording.
    """

    log_scales: Array
    scaled_probabilities: Array
    log_likelihood: float


@kernel
def _sum_components(joint: Array) -> Array:
    """Log-sum-exp over the middle axis. The last axis is the longest, and is vectorised."""
    frame_count, component_count, column_count = joint.shape
    logs, total = (
        np.empty((frame_count, column_count), np.float32),
        np.empty(column_count, np.float32),
    )
    for t in range(frame_count):
        peak = logs[t]
        for n in range(column_count):
            peak[n], total[n] = joint[t, 0, n], f32(0)
        for c in range(1, component_count):
            for n in range(column_count):
                peak[n] = joint[t, c, n] if joint[t, c, n] > peak[n] else peak[n]
        for c in range(component_count):
            for n in range(column_count):
                total[n] += fast_exp(joint[t, c, n] - peak[n])
        for n in range(column_count):
            peak[n] += fast_log(total[n])
    return logs


def compute_densities(emissions: Emissions, states: Array, frames: Frames) -> Densities:
    """Evaluate every Gaussian of the nodes' `states` on every frame, in one matrix product."""
    unique_states, columns = np.unique(states, return_inverse=True)
    rows = np.searchsorted(emissions.states, unique_states)
    coefficients = np.moveaxis(emissions.coefficients[rows], 2, 0)
    expanded = np.hstack([np.ones((len(frames), 1)), frames, frames**2], dtype=np.float32)
    joint = expanded @ coefficients.reshape(-1, expanded.shape[1]).T
    logs = _sum_components(joint.reshape(len(frames), len(coefficients), -1))
    shape = (len(frames), *coefficients.shape[:3])
    return Densities(rows, columns, joint.reshape(shape), logs.reshape(len(frames), len(rows), -1))


@kernel
def _run_forward_recursion(
    times: Array,
    emitted: tuple[Array, Array, Array],
    arcs: tuple[Array, Array, Array],
    chain: tuple[Array, Array],
    start: Array,
    scales: Array,
    scaled: Array,
) -> Array:
    """Fill `scales` and `scaled` in the order of `times`; return each node's final log total."""
    (peaks, relative, columns), (sources, targets, log_arcs), (entry, transitions) = (
        emitted,
        arcs,
        chain,
    )
    node_count, level_count = len(columns), len(entry)
    min_log_gap = -400 if level_count > 1 else -40  # A level may have no other incoming path.
    log_totals, emitted_scaled, incoming = (
        np.empty(node_count),
        np.zeros((node_count, level_count)),
        np.zeros((node_count, level_count)),
    )
    for step in range(len(times)):
        t = times[step]
        for j in range(node_count):
            scales[t, j] = LOG_ZERO if step else start[j]
        for a in range(len(sources) if step else 0):
            scales[t, targets[a]] = max(scales[t, targets[a]], log_totals[sources[a]] + log_arcs[a])
        for a in range(len(sources) if step else 0):  # Apply the arcs...
            i, j = sources[a], targets[a]
            gap = log_totals[i] + log_arcs[a] - scales[t, j]
            if gap > min_log_gap and log_totals[i] > LOG_ZERO / 2:
                weight = np.exp(gap) if gap < 0 else 1.0
                for k in range(level_count):
                    incoming[j, k] += weight * emitted_scaled[i, k]
        for j in range(node_count):
            log_totals[j] = LOG_ZERO
            if scales[t, j] < LOG_ZERO / 2:
                continue
            total = 1e-300
            for level in range(level_count):  # ...then the level transitions, then the emission.
                probability = 0.0 if step else entry[level]
                for k in range(level_count):
                    probability += incoming[j, k] * transitions[level, k]
                scaled[t, j, level] = probability
                emitted_scaled[j, level] = probability * relative[t, columns[j], level]
                total += emitted_scaled[j, level]
            # Rescale by the next power of two, which is exact and needs no logarithm.
            exponent = (np.float64(total).view(np.int64) >> 52) - 1022
            rescale = np.int64((1023 - exponent) << 52).view(np.float64)
            for level in range(level_count):
                emitted_scaled[j, level], incoming[j, level] = (
                    emitted_scaled[j, level] * rescale,
                    0.0,
                )
            log_totals[j] = scales[t, j] + peaks[t, columns[j]] + exponent * _LOG_TWO
    for j in range(node_count):
        log_totals[j] += np.log(emitted_scaled[j].sum() + 1e-300)
    return log_totals


def compute_safe_log(probabilities: Array) -> Array:
    """Return log(`probabilities`), with `LOG_ZERO` for zeros."""
    return np.log(
        probabilities, out=np.full(probabilities.shape, LOG_ZERO), where=probabilities > 0
    )


def run_forward_pass(
    hmm: Hmm, graph: Graph, densities: Densities, chain: SnrChain, *, backward: bool = False
) -> ForwardResult:
    """Run the forward pass or, with time and every arc reversed, the `backward` pass.

    The backward pass's `log_likelihood` excludes the chain's entry probabilities.
    """
    arcs, last = graph.compute_transition_probabilities(hmm)
    times, ends = np.arange(len(densities.log_densities)), (graph.sources, graph.targets)
    first = graph.start_probabilities
    entry, transitions = np.array(chain.entry), np.array(chain.transitions).T
    if backward:
        times, ends, first, last = times[::-1].copy(), ends[::-1], last, first
        entry, transitions = np.ones_like(entry), transitions.T
    emitted, shape = (*densities.scaled, densities.columns), (len(times), len(first), -1)
    if transitions.min() < _MIN_TRANSITION_PROBABILITY:
        # A level that cannot be re-entered may underflow relative to the others, yet end up best.
        # So each (node, level) becomes a node with its own scale, joined by nonzero transitions.
        level_count, (to_level, from_level) = len(entry), np.nonzero(transitions)
        logs = densities.log_densities.reshape(len(times), -1).astype(np.float64)
        columns = np.add.outer(densities.columns * level_count, np.arange(level_count)).ravel()
        emitted = (logs, np.ones((*logs.shape, 1)), columns)
        ends = (
            np.add.outer(ends[0] * level_count, from_level),
            np.add.outer(ends[1] * level_count, to_level),
        )
        arcs, first, last = (
            np.kron(arcs, transitions[to_level, from_level]),
            np.kron(first, entry),
            last.repeat(level_count),
        )
        entry, transitions = np.ones(1), np.ones((1, 1))
    scales = np.empty((len(times), len(first)))
    scaled = np.zeros((*scales.shape, len(entry)))
    log_arcs = (ends[0].flatten(), ends[1].flatten(), compute_safe_log(arcs))
    log_totals = _run_forward_recursion(
        times,
        emitted,
        log_arcs,
        (entry, transitions.copy()),
        compute_safe_log(first),
        scales,
        scaled,
    )
    total = float(np.logaddexp.reduce(log_totals + compute_safe_log(last)))
    return ForwardResult(scales.reshape(shape), scaled.reshape(shape), total)
