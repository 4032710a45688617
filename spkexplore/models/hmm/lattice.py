"""The posterior lattice of a recording: the cells of the trellis that survive beam pruning.

A cell is a (frame, node, level). Training, adaptation, the Viterbi path and every speaker's score
are computed from the lattice, so the whole trellis's Gaussians are evaluated only once.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.models.hmm.chain import SnrChain, build_single_level_chain
from spkexplore.models.hmm.graph import Graph
from spkexplore.models.hmm.model import Hmm
from spkexplore.models.hmm.trellis import (
    LOG_ZERO,
    Densities,
    compute_densities,
    compute_safe_log,
    run_forward_pass,
)
from spkexplore.runtime.kernels import kernel
from spkexplore.units import Array, Frames

BEAM = 20.0  # Cells and components whose posterior is under exp(−BEAM) are pruned.
SINGLE_LEVEL_CHAIN = build_single_level_chain(100.0)


@dataclass(frozen=True, eq=False)
class Lattice:
    """Cells in time order, the edges between them, and the Gaussians within them.

    Attributes
    ----------
    log_likelihood : Of the whole recording, summed over every path, without pruning.
    frame, node, level, occupancy : For each cell; `occupancy` is its posterior probability.
    source, target, weight : For each edge, sorted by target: its cells, and P(source | target).
    cell, gaussian, gaussian_posterior : For each retained Gaussian: its cell, its index in the
        `Emissions`, and its posterior within the cell.
    """

    log_likelihood: float
    frame: Array
    node: Array
    level: Array
    occupancy: Array
    source: Array
    target: Array
    weight: Array
    cell: Array
    gaussian: Array
    gaussian_posterior: Array

    @property
    def edge_posteriors(self) -> Array:
        """The posterior probability of each edge."""
        return self.weight * self.occupancy[self.target]

    def compute_level_posteriors(self, level_count: int) -> Array:
        """Return the posterior of each level at each frame, as (T, L)."""
        size = (self.frame[-1] + 1) * level_count
        totals = np.bincount(self.frame * level_count + self.level, self.occupancy, size)
        return totals.reshape(-1, level_count)

    def count_level_transitions(self, level_count: int) -> Array:
        """Return the expected count of transitions between each pair of levels, as (L, L)."""
        pairs = self.level[self.source] * level_count + self.level[self.target]
        return np.bincount(pairs, self.edge_posteriors, level_count**2).reshape(
            level_count, level_count
        )

    def find_best_path(self) -> Array:
        """Return the cell indices of the Viterbi path, as (T,)."""
        scores = np.where(self.frame == 0, 0.0, LOG_ZERO)
        backpointers = _compute_backpointers(
            self.source, self.target, compute_safe_log(self.weight), scores
        )
        final = np.flatnonzero(self.frame == self.frame[-1])
        path = [final[np.argmax(scores[final] + np.log(self.occupancy[final]))]]
        for _ in range(self.frame[-1]):
            path.append(backpointers[path[-1]])
        return np.array(path[::-1])


@kernel
def _compute_backpointers(source: Array, target: Array, log_weight: Array, scores: Array) -> Array:
    backpointers = np.zeros(len(scores), np.int64)
    for e in range(len(source)):
        if scores[source[e]] + log_weight[e] > scores[target[e]]:
            scores[target[e]], backpointers[target[e]] = (
                scores[source[e]] + log_weight[e],
                source[e],
            )
    return backpointers


@kernel
def _fill_edges(
    cells: tuple[Array, Array, Array],
    arcs: tuple[Array, Array, Array],
    transitions: Array,
    cell_indices: Array,
    before: Array,
    after: Array,
    edges: tuple[Array, Array, Array],
) -> int:
    """Fill `edges` from each cell's log forward probability `before` and `after` its emission."""
    (frame, node, level), (first_arc, sources, log_arcs) = cells, arcs
    source, target, weight = edges
    count = 0
    for cell in range(len(frame)):
        if frame[cell] == 0:
            continue
        for a in range(first_arc[node[cell]], first_arc[node[cell] + 1]):
            for k in range(len(transitions)):
                source_cell, transition = (
                    cell_indices[frame[cell] - 1, sources[a], k],
                    transitions[k, level[cell]],
                )
                if source_cell >= 0 and transition > 0:
                    source[count], target[count] = source_cell, cell
                    weight[count] = transition * np.exp(
                        after[source_cell] + log_arcs[a] - before[cell]
                    )
                    count += 1
    return count


def decode_lattice(
    hmm: Hmm,
    graph: Graph,
    densities: Densities,
    chain: SnrChain = SINGLE_LEVEL_CHAIN,
    *,
    beam: float = BEAM,
) -> Lattice:
    """Run the forward-backward algorithm, and retain posteriors above exp(−`beam`)."""
    forward, backward = (
        run_forward_pass(hmm, graph, densities, chain, backward=is_backward)
        for is_backward in (False, True)
    )
    scales = forward.log_scales + backward.log_scales - forward.log_likelihood
    t, j = np.nonzero(scales.max(axis=2) + densities.scaled[0][:, densities.columns] > -beam - 3)
    posteriors = scales[t, j] + compute_safe_log(
        forward.scaled_probabilities[t, j] * backward.scaled_probabilities[t, j]
    )
    posteriors += densities.log_densities[t, densities.columns[j]]
    pair_index, level = np.nonzero(posteriors > -beam)
    frame, node, level = t[pair_index], j[pair_index], level.copy()
    occupancy, column = np.exp(posteriors[pair_index, level]), densities.columns[node]

    cell_indices = np.full(forward.scaled_probabilities.shape, -1, np.int32)
    cell_indices[frame, node, level] = np.arange(len(frame))
    emitted = densities.log_densities[frame, column, level]
    before = np.broadcast_to(forward.log_scales, cell_indices.shape)[frame, node, level]
    before += np.log(forward.scaled_probabilities[frame, node, level])
    first_arc = np.searchsorted(graph.targets, np.arange(len(graph.start_probabilities) + 1))
    max_edge_count = np.diff(first_arc)[node].sum() * len(chain.levels)
    edges = (
        np.empty(max_edge_count, np.int32),
        np.empty(max_edge_count, np.int32),
        np.empty(max_edge_count),
    )
    log_arcs = compute_safe_log(graph.compute_transition_probabilities(hmm)[0])
    arcs = (first_arc, graph.sources.copy(), log_arcs)
    transitions = np.array(chain.transitions)
    count = _fill_edges(
        (frame, node, level), arcs, transitions, cell_indices, before, before + emitted, edges
    )
    source, target, weight = (part[:count].copy() for part in edges)

    component_posteriors = np.exp(
        np.maximum(densities.joint[frame, :, column, level] - emitted[:, None], -80)
    )
    component_count = component_posteriors.shape[1]
    min_posterior = np.minimum(np.exp(-beam) / occupancy, 0.5 / component_count)
    cell, component = np.nonzero(component_posteriors > min_posterior[:, None])
    gaussian_posterior = component_posteriors[cell, component]
    gaussian_posterior /= np.bincount(cell, gaussian_posterior)[cell]
    gaussian = (densities.rows[column] * len(transitions) + level)[
        cell
    ] * component_count + component
    return Lattice(
        *(forward.log_likelihood, frame, node, level, occupancy),
        *(source, target, weight),
        *(cell.astype(np.int32), gaussian.astype(np.int32), gaussian_posterior),
    )


def align_phrase(hmm: Hmm, graph: Graph, frames: Frames, *, beam: float = BEAM) -> Lattice:
    """Decode `frames` (T, D) with the uncompensated model."""
    return decode_lattice(
        hmm, graph, compute_densities(hmm.emissions, graph.get_states(hmm), frames), beam=beam
    )


def reestimate_chain(
    hmm: Hmm,
    graph: Graph,
    densities: Densities,
    chain: SnrChain,
    *,
    iterations: int,
    prior_count: float = 20.0,
) -> SnrChain:
    """Re-estimate only the level transitions by Baum-Welch, on one unlabelled recording.

    `chain` is the prior, with the weight of `prior_count` frames at each level.
    """
    prior = prior_count * np.array(chain.transitions)
    for _ in range(iterations):
        lattice = decode_lattice(hmm, graph, densities, chain, beam=7.0)
        transitions = lattice.count_level_transitions(len(chain.levels))
        chain = SnrChain.from_arrays(chain.levels, np.array(chain.entry), transitions + prior)
    return chain
