"""Speaker HMMs: MAP adaptation of the general model's means, and scoring N speakers in one pass.

Speakers share the general model's variances, weights and transitions. So P(X | speaker) over
P(X | general) is the expectation, over the general model's posterior paths, of the product of the
frames' density ratios, and each log ratio is linear in the frame.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import solve

from spkexplore.models.gmm import SufficientStatistics, as_frames
from spkexplore.models.hmm.lattice import Lattice
from spkexplore.models.hmm.model import SILENCE, Hmm
from spkexplore.runtime.kernels import kernel
from spkexplore.runtime.simd import fast_exp
from spkexplore.units import Array, Frames

_STATE_VARIANCE, _RBF_VARIANCE, _RBF_LENGTH_SCALE = 0.5, 4.0, 0.6


def compute_shift_covariance(hmm: Hmm) -> Array:
    """Return the prior covariance of a speaker's mean shifts across Gaussians, as (S × C, S × C).

    Twenty seconds of enrolment leave most Gaussians unobserved. So a shift is the sum of an
    independent term, as in ordinary MAP, a term shared by the state, and an RBF term shared by
    acoustically similar Gaussians. Silence is not adapted, so that the room affects no score.
    """
    state = np.arange(hmm.weights.size) // hmm.weights.shape[1]
    is_speech = hmm.phone_of_state[state] != SILENCE
    points = hmm.means.reshape(len(state), -1) / np.sqrt(hmm.variances.mean(axis=(0, 1)))
    squared_norms = (points**2).sum(axis=1)
    distances = (squared_norms[:, None] + squared_norms - 2 * points @ points.T) / points.shape[1]
    rbf = np.exp(-distances / (2 * _RBF_LENGTH_SCALE**2))
    covariance = (
        np.eye(len(state)) + _STATE_VARIANCE * (state[:, None] == state) + _RBF_VARIANCE * rbf
    )
    return covariance * np.outer(is_speech, is_speech)


def adapt_speaker(
    hmm: Hmm, statistics: SufficientStatistics, covariance: Array, *, relevance: float
) -> Array:
    """Return the speaker's MAP means, as (S, C, D).

    With the identity for `covariance`, this is eq. 6.6 of Pillay (2010).
    """
    means = hmm.means.reshape(statistics.first_order.shape)
    observed_indices = np.flatnonzero(statistics.zeroth_order > 1e-2)
    counts = statistics.zeroth_order[observed_indices].astype(np.float64)
    observed = statistics.first_order[observed_indices] / counts[:, None] - means[observed_indices]
    system_matrix = covariance[np.ix_(observed_indices, observed_indices)] + np.diag(
        relevance / counts
    )
    shifts = covariance[:, observed_indices] @ solve(system_matrix, observed, assume_a="pos")
    return (means + shifts).reshape(hmm.means.shape).astype(np.float32)


@dataclass(frozen=True, eq=False)
class LlrTerms:
    """The coefficients of [x, 1] in each model's log density ratio.

    Attributes
    ----------
    gaussians : (G,) ascending indices into the `Emissions`.
    terms : (G, 1 + N, D + 1). Model 0 is the general model.
    """

    gaussians: Array
    terms: Array


def fill_llr_terms(means: Array, variances: Array, out: Array) -> None:
    """Write the terms of `means` (G, 1 + N, D), which share `variances` (G, 1, D), into `out`."""
    slopes = (means - means[:, :1]) / variances
    out[..., :-1] = slopes
    out[..., -1] = -0.5 * np.einsum("gnd,gnd->gn", slopes, means + means[:, :1])


@kernel
def _accumulate_cell_ratios(
    frames: Frames, entries: tuple[Array, Array, Array, Array], terms: Array, ratios: Array
) -> None:
    """Add each Gaussian's term to its cells' density ratios, with one matrix product for each."""
    row, frame, cell, gaussian_posterior = entries
    feature_dim, model_count = frames.shape[1], terms.shape[1]
    gathered = np.ones((256, feature_dim + 1), np.float32)
    products = np.empty((256, model_count), np.float32)
    flat, start = products.reshape(256 * model_count), 0
    while start < len(row):
        row_count = 0
        while (
            row_count < 256
            and start + row_count < len(row)
            and row[start + row_count] == row[start]
        ):
            t = frame[start + row_count]
            for d in range(feature_dim):
                gathered[row_count, d] = frames[t, d]
            row_count += 1
        np.dot(gathered[:row_count], terms[row[start]].T, products[:row_count])
        for n in range(row_count * model_count):
            flat[n] = fast_exp(flat[n])
        for n in range(row_count):
            cell_index, weight = cell[start + n], gaussian_posterior[start + n]
            for m in range(model_count):
                ratios[cell_index, m] += weight * products[n, m]
        start += row_count


@kernel
def _propagate_ratios(
    first_cell: Array, occupancy: Array, edges: tuple[Array, Array, Array], ratios: Array
) -> Array:
    """Return the factor by which each frame scales each model's likelihood ratio, as (T, 1 + N)."""
    source, target, weight = edges
    frame_count, model_count, max_cell_count = len(first_cell) - 1, ratios.shape[1], 0
    for t in range(frame_count):
        max_cell_count = max(max_cell_count, first_cell[t + 1] - first_cell[t])
    factors = np.zeros((frame_count, model_count))
    previous, current, e = (
        np.zeros((max_cell_count, model_count)),
        np.zeros((max_cell_count, model_count)),
        0,
    )
    for t in range(frame_count):
        for cell in range(first_cell[t], first_cell[t + 1]):
            slot, posterior = cell - first_cell[t], occupancy[cell]
            for m in range(model_count):
                current[slot, m] = 0.0 if t else 1.0
            while e < len(target) and target[e] == cell:
                source_slot, probability = source[e] - first_cell[t - 1], weight[e]
                for m in range(model_count):
                    current[slot, m] += probability * previous[source_slot, m]
                e += 1
            for m in range(model_count):
                current[slot, m] *= ratios[cell, m]
                factors[t, m] += posterior * current[slot, m]
        for slot in range(first_cell[t + 1] - first_cell[t]):
            for m in range(model_count):
                previous[slot, m] = current[slot, m] / (factors[t, m] + 1e-300)
    return factors


def compute_lattice_llrs(lattice: Lattice, frames: Frames, speakers: LlrTerms) -> Array:
    """Return (T, N) frame scores in nats. A column sums to log P(X | speaker) − log P(X | general).

    The general model passes through the same recursion, so that the pruned mass cancels.
    """
    order = np.argsort(lattice.gaussian)
    cell, rows = lattice.cell[order], np.searchsorted(speakers.gaussians, lattice.gaussian[order])
    ratios = np.zeros((len(lattice.frame), speakers.terms.shape[1]), np.float32)
    entries = (rows, lattice.frame[cell], cell, lattice.gaussian_posterior[order])
    _accumulate_cell_ratios(as_frames(frames), entries, speakers.terms, ratios)
    first_cell = np.searchsorted(lattice.frame, np.arange(len(frames) + 1))
    edges = (lattice.source, lattice.target, lattice.weight)
    logs = np.log(_propagate_ratios(first_cell, lattice.occupancy, edges, ratios) + 1e-300)
    return logs[:, 1:] - logs[:, :1]
