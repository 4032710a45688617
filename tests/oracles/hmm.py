"""The composite HMM written out in full, as one dense hmmlearn model with a state for each
(node, level)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spkexplore.compensation.model_pmc import Gaussians, combine_means

_END_FRAME_VALUE = (
    1e3  # hmmlearn has no exit probabilities, so an end state emits a frame of this value.
)


@dataclass
class ExpandedHmm:
    model: Any
    levels: int

    def _append_end_frame(self, frames):
        return np.vstack([frames, np.full(frames.shape[1], _END_FRAME_VALUE)])

    def compute_log_likelihood(self, frames):
        return (
            self.model.score(self._append_end_frame(frames))
            + frames.shape[1] * np.log(2 * np.pi) / 2
        )

    def compute_posteriors(self, frames):
        """(T, J, L)."""
        table = self.model.predict_proba(self._append_end_frame(frames))[:-1, :-1]
        return table.reshape(len(frames), -1, self.levels)

    def find_best_path(self, frames):
        """Each frame's node and level."""
        return np.divmod(self.model.decode(self._append_end_frame(frames))[1][:-1], self.levels)


def expand_hmm(hmm, graph, chain, emissions, means=None, *, implementation="log"):
    """The general model, or a speaker's if `means` (J, L, C, D) are given."""
    from hmmlearn.hmm import GMMHMM

    rows = np.searchsorted(emissions.states, graph.get_states(hmm))
    arcs, last = graph.compute_transition_probabilities(hmm)
    between_nodes = np.zeros((len(rows), len(rows)))
    np.add.at(between_nodes, (graph.sources, graph.targets), arcs)
    levels, components, feature_dim = emissions.means.shape[1:]
    size = len(rows) * levels
    model = GMMHMM(size + 1, components, covariance_type="diag", implementation=implementation)
    model.startprob_ = np.append(np.kron(graph.start_probabilities, chain.entry), 0)
    model.transmat_ = np.zeros((size + 1, size + 1))
    model.transmat_[:-1, :-1] = np.kron(between_nodes, chain.transitions)
    model.transmat_[:, -1] = np.append(np.repeat(last, levels), 1)

    def append_end_state(values, end_value):
        values = np.reshape(values, (size, *np.shape(values)[2:])).astype(np.float64)
        return np.concatenate([values, np.full((1, *values.shape[1:]), end_value)])

    model.weights_ = append_end_state(emissions.weights[rows], 1 / components)
    model.means_ = append_end_state(
        emissions.means[rows] if means is None else means, _END_FRAME_VALUE
    )
    model.covars_ = append_end_state(emissions.variances[rows], 1.0)
    model.n_features = feature_dim
    return ExpandedHmm(model, levels)


def compute_noisy_means(compensated, graph, speaker_means):
    """(J, L, C × K, D): one speaker's means (S, C, D) in the noise, every one of them."""
    hmm = compensated.hmm
    states = graph.get_states(hmm)
    if compensated.noise is None:
        return speaker_means[states, None]
    speech = Gaussians(speaker_means[states, None, :, None], hmm.variances[states, None, :, None])
    noise = Gaussians(*(part[:, None] for part in compensated.noise))
    means = combine_means(speech, noise, compensated.pmc)
    return means.reshape(*means.shape[:2], -1, means.shape[-1])
