"""Training the general speaker model: flat start, Baum-Welch, triphone tying, mixture splitting.

Training is deterministic, and needs each recording's words but no time labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spkexplore.models.gmm import (
    Gmm,
    SufficientStatistics,
    accumulate_aligned_statistics,
    sum_statistics,
)
from spkexplore.models.hmm.graph import Graph
from spkexplore.models.hmm.lattice import Lattice, align_phrase
from spkexplore.models.hmm.model import STATES_PER_PHONE, Hmm
from spkexplore.models.hmm.tying import build_monophone_tying, tie_triphones
from spkexplore.models.training import compute_variance_floor, run_m_step, split_mixtures
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames

COMPONENT_COUNT = 4
_BEAM = 7.0
_SHARD_PHRASES = 16  # Fixed, so that the sums do not depend on the number of threads.
_MONOPHONE_PHRASE_COUNT = 150  # Enough to estimate single Gaussians.
_PRIOR_FRAMES = 5.0  # Shrinks a Gaussian with few frames toward its previous value.


@dataclass(frozen=True, eq=False)
class Phrase:
    """A recording's `frames` (T, D), and the graph of its text."""

    frames: Frames
    graph: Graph


@dataclass(frozen=True, eq=False)
class HmmStatistics:
    """The result of the E step: each Gaussian's `statistics`, and `self_loop_counts` (S,)."""

    statistics: SufficientStatistics
    self_loop_counts: Array
    log_likelihood: float


def _accumulate_bins(
    frames: Frames, bins: Array, weights: Array, size: int
) -> SufficientStatistics:
    columns = (bins.astype(np.int32)[:, None], weights.astype(np.float32)[:, None])
    return accumulate_aligned_statistics(frames, *columns, size, second_order=True)


def _accumulate_lattice(hmm: Hmm, graph: Graph, lattice: Lattice, frames: Frames) -> HmmStatistics:
    weights = lattice.occupancy[lattice.cell] * lattice.gaussian_posterior
    cell_frames = frames[lattice.frame[lattice.cell]]
    node = lattice.node[lattice.target]
    self_loop_posteriors = lattice.edge_posteriors * (lattice.node[lattice.source] == node)
    return HmmStatistics(
        _accumulate_bins(cell_frames, lattice.gaussian, weights, hmm.weights.size),
        np.bincount(
            graph.get_states(hmm)[node], self_loop_posteriors, len(hmm.self_loop_probabilities)
        ),
        lattice.log_likelihood,
    )


def _sum_hmm_statistics(parts: list[HmmStatistics]) -> HmmStatistics:
    return HmmStatistics(
        sum_statistics([part.statistics for part in parts]),
        np.sum([part.self_loop_counts for part in parts], axis=0),
        sum(part.log_likelihood for part in parts),
    )


def run_e_step(
    hmm: Hmm, phrases: Sequence[Phrase], *, noisy_phrases: Sequence[Phrase] = ()
) -> HmmStatistics:
    """Align `phrases` and accumulate their frames, or those of the parallel `noisy_phrases`."""
    pairs = list(zip(phrases, noisy_phrases or phrases, strict=True))

    def accumulate_phrase(phrase: Phrase, noisy_phrase: Phrase) -> HmmStatistics:
        lattice = align_phrase(hmm, phrase.graph, phrase.frames, beam=_BEAM)
        return _accumulate_lattice(hmm, phrase.graph, lattice, noisy_phrase.frames)

    shards = [
        pairs[start : start + _SHARD_PHRASES] for start in range(0, len(pairs), _SHARD_PHRASES)
    ]
    return _sum_hmm_statistics(
        map_threads(
            lambda shard: _sum_hmm_statistics([accumulate_phrase(*pair) for pair in shard]), shards
        )
    )


def update_parameters(
    hmm: Hmm, counts: HmmStatistics, floor: Array, *, prior: float = _PRIOR_FRAMES
) -> Hmm:
    """Run the M step. The previous model has the weight of `prior` frames in each Gaussian."""
    shape, statistics = hmm.means.shape, counts.statistics
    old = Gmm(hmm.weights.ravel(), *(x.reshape(-1, shape[2]) for x in (hmm.means, hmm.variances)))
    squares = statistics.second_order + prior * (old.variances + old.means**2)
    new = run_m_step(
        old,
        SufficientStatistics(
            statistics.zeroth_order + prior, statistics.first_order + prior * old.means, squares
        ),
        floor,
    )
    weights = new.weights.reshape(shape[:2])
    frames = statistics.zeroth_order.reshape(shape[:2]).sum(axis=1)
    return replace(
        hmm,
        self_loop_probabilities=np.clip(
            (counts.self_loop_counts + hmm.self_loop_probabilities) / (frames + 1), 0.05, 0.98
        ),
        weights=weights / weights.sum(axis=1, keepdims=True),
        means=new.means.reshape(shape),
        variances=new.variances.reshape(shape),
    )


def run_baum_welch(hmm: Hmm, phrases: Sequence[Phrase], floor: Array, *, iterations: int) -> Hmm:
    """Run `iterations` of EM on `phrases`, with the variance `floor` (D,)."""
    for _ in range(iterations):
        hmm = update_parameters(hmm, run_e_step(hmm, phrases), floor)
    return hmm


def initialise_flat_start(phones: tuple[str, ...], frames: Frames) -> Hmm:
    """Give every state the global Gaussian. Silence's mean is that of the 20% lowest in c0."""
    size = len(phones) * STATES_PER_PHONE
    quiet_frames = frames[frames[:, 0] <= np.quantile(frames[:, 0], 0.2)]
    means = np.tile(frames.mean(axis=0, dtype=np.float64), (size, 1, 1))
    variances = np.tile(frames.var(axis=0, dtype=np.float64) + 1e-6, (size, 1, 1))
    means[:STATES_PER_PHONE] = quiet_frames.mean(axis=0)
    tying, stay = build_monophone_tying(len(phones)), np.full(size, 0.6)
    return Hmm(np.array(phones), tying, stay, np.ones((size, 1)), means, variances)


def convert_to_triphones(hmm: Hmm, phrases: Sequence[Phrase], floor: Array) -> Hmm:
    """Give contexts with enough frames their own states, initialised from the monophone's."""
    all_contexts = np.concatenate([phrase.graph.contexts for phrase in phrases])
    contexts, context_indices = np.unique(all_contexts, axis=0, return_inverse=True)
    by_phrase = np.split(
        context_indices.ravel(), np.cumsum([len(p.graph.start_probabilities) for p in phrases])
    )

    def accumulate_nodes(index: int) -> Array:
        phrase = phrases[index]
        lattice = align_phrase(hmm, phrase.graph, phrase.frames, beam=_BEAM)
        cell_frames, node_count = (
            phrase.frames[lattice.frame],
            len(phrase.graph.start_probabilities),
        )
        statistics = _accumulate_bins(cell_frames, lattice.node, lattice.occupancy, node_count)
        return np.column_stack(
            [statistics.zeroth_order, statistics.first_order, np.asarray(statistics.second_order)]
        )

    moments = np.zeros((len(contexts), 1 + 2 * len(floor)))
    for indices, part in zip(
        by_phrase, map_threads(accumulate_nodes, range(len(phrases))), strict=False
    ):
        np.add.at(moments, indices, part)
    tying = tie_triphones(len(hmm.phones), contexts, moments, floor)
    parent = np.empty(tying.max() + 1, np.int64)
    parent[tying] = hmm.tying
    parts = (hmm.self_loop_probabilities, hmm.weights, hmm.means, hmm.variances)
    return Hmm(hmm.phones, tying, *(part[parent] for part in parts))


def double_components(hmm: Hmm) -> Hmm:
    """Split every Gaussian of every state in two."""
    states = zip(hmm.weights, hmm.means, hmm.variances, strict=True)
    split_states = [split_mixtures(Gmm(*state), hmm.weights.shape[1]) for state in states]
    parts = zip(*((gmm.weights, gmm.means, gmm.variances) for gmm in split_states), strict=True)
    return Hmm(hmm.phones, hmm.tying, hmm.self_loop_probabilities, *map(np.array, parts))


def train_hmm(phones: tuple[str, ...], phrases: Sequence[Phrase]) -> Hmm:
    """Train monophones from a flat start, then tied triphones, then four components per state."""
    frames = np.concatenate([phrase.frames for phrase in phrases])
    floor = compute_variance_floor(frames)
    subset = phrases[:: max(len(phrases) // _MONOPHONE_PHRASE_COUNT, 1)]
    hmm = run_baum_welch(initialise_flat_start(phones, frames), subset, floor, iterations=6)
    hmm = run_baum_welch(convert_to_triphones(hmm, phrases, floor), phrases, floor, iterations=2)
    while hmm.weights.shape[1] < COMPONENT_COUNT:
        hmm = run_baum_welch(double_components(hmm), phrases, floor, iterations=3)
    return hmm


def retrain_in_noise(hmm: Hmm, clean: Sequence[Phrase], noisy: Sequence[Phrase]) -> Hmm:
    """Retrain `hmm` on `noisy` phrases.

    The first iteration aligns the parallel `clean` phrases, since alignment fails at low SNRs.
    """
    floor = compute_variance_floor(np.concatenate([phrase.frames for phrase in noisy]))
    hmm = update_parameters(hmm, run_e_step(hmm, clean, noisy_phrases=noisy), floor, prior=1e-3)
    return run_baum_welch(hmm, noisy, floor, iterations=2)
