"""i-vectors: a total-variability model of GMM supervectors (Dehak et al. 2011).

An utterance's means are the UBM's plus T w, where the latent w is standard normal and has far
fewer dimensions than the supervector. The i-vector is the posterior mean of w, given the
utterance's sufficient statistics. The UBM's alignments and variances stay fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched

import numpy as np

from spkexplore.errors import InputError
from spkexplore.models.gmm import Gmm, SufficientStatistics
from spkexplore.runtime.threads import THREAD_COUNT, map_threads
from spkexplore.units import Array

_BATCH_SIZE = 128  # Utterances. Fixed, so that the sums do not depend on the thread count.
_INITIAL_SCALE = 0.01
_RIDGE = 1e-6  # Keeps the M step solvable for a mixture with no frames.


@dataclass(frozen=True, eq=False)
class TotalVariability:
    """The matrix T.

    Attributes
    ----------
    loadings : (mixture_count, feature_dim, ivector_dim) float32, in units of the UBM's standard
        deviations.
    """

    loadings: Array

    @cached_property
    def gram_matrices(self) -> Array:
        """(mixture_count, ivector_dim²): each mixture's TᵀT, flattened."""
        return (self.loadings.mT @ self.loadings).reshape(len(self.loadings), -1)


def _stack_statistics(ubm: Gmm, statistics: Sequence[SufficientStatistics]) -> tuple[Array, Array]:
    """Return the counts (utterance_count, mixture_count), and the first-order statistics, centred
    and whitened by the UBM, as (utterance_count, mixture_count × feature_dim)."""
    counts = np.array([each.zeroth_order for each in statistics], np.float32)
    sums = np.array([each.first_order for each in statistics], np.float32)
    sums -= counts[:, :, None] * ubm.means.astype(np.float32)
    sums /= np.sqrt(ubm.variances, dtype=np.float32)
    return counts, sums.reshape(len(counts), -1)


def _compute_posterior_terms(
    model: TotalVariability, counts: Array, sums: Array
) -> tuple[Array, Array]:
    """Return each posterior's precision I + Σ N TᵀT, and its precision times its mean, TᵀF."""
    ivector_dim = model.loadings.shape[2]
    precisions = (counts @ model.gram_matrices).reshape(-1, ivector_dim, ivector_dim)
    precisions += np.eye(ivector_dim, dtype=np.float32)
    return precisions, (sums @ model.loadings.reshape(-1, ivector_dim))[:, :, None]


def extract_ivectors(
    ubm: Gmm, model: TotalVariability, statistics: Sequence[SufficientStatistics]
) -> Array:
    """Return the i-vector of each utterance, as (utterance_count, ivector_dim) float32.

    Parameters
    ----------
    statistics : For each utterance, the result of `accumulate_statistics(ubm, frames)`.
    """

    def extract_batch(batch: Sequence[SufficientStatistics]) -> Array:
        terms = _compute_posterior_terms(model, *_stack_statistics(ubm, batch))
        return np.linalg.solve(*terms)[:, :, 0]

    batches = batched(statistics, _BATCH_SIZE, strict=False)
    return np.concatenate(map_threads(extract_batch, batches))


def _run_e_step(model: TotalVariability, batch: tuple[Array, Array]) -> tuple[Array, Array, Array]:
    """Return Σ N E[wwᵀ] and Σ F E[w]ᵀ for each mixture, and Σ E[wwᵀ], over a batch."""
    counts, sums = batch
    precisions, projections = _compute_posterior_terms(model, counts, sums)
    covariances = np.linalg.inv(precisions)
    means = covariances @ projections
    moments = (covariances + means * means.mT).reshape(len(counts), -1)
    return counts.T @ moments, sums.T @ means[:, :, 0], moments.sum(axis=0)


def train_total_variability(
    ubm: Gmm,
    statistics: Sequence[SufficientStatistics],
    ivector_dim: int,
    *,
    iterations: int = 10,
) -> TotalVariability:
    """Train T by EM with minimum-divergence steps, from a fixed random initialisation.

    Parameters
    ----------
    statistics : For each background utterance, the result of `accumulate_statistics(ubm, frames)`.
        No speaker labels are needed.
    ivector_dim : The dimension of w. It should be well below the utterance count.
    iterations : EM iterations, none of which can lower the likelihood.
    """
    if ivector_dim < 1 or not statistics:
        raise InputError(
            "ivector_dim and the number of statistics must be at least 1, got "
            f"{ivector_dim} and {len(statistics)}."
        )
    batches = [_stack_statistics(ubm, b) for b in batched(statistics, _BATCH_SIZE, strict=False)]
    shape, square = (*ubm.means.shape, ivector_dim), (ivector_dim, ivector_dim)
    initial = np.random.default_rng(0).standard_normal(shape, np.float32)
    model = TotalVariability(_INITIAL_SCALE * initial)
    for _ in range(iterations):
        totals: list[Array] = [np.zeros(())] * 3
        for group in batched(batches, THREAD_COUNT, strict=False):  # Bounds the memory in use.
            for part in map_threads(partial(_run_e_step, model), group):
                totals = [total + term for total, term in zip(totals, part, strict=True)]
        weighted_moments = totals[0].reshape(-1, *square) + _RIDGE * np.eye(ivector_dim)
        loadings = np.linalg.solve(weighted_moments, totals[1].reshape(shape).mT).mT
        # Minimum divergence: absorb the latents' covariance into T, so that it is I again.
        loadings = loadings @ np.linalg.cholesky(totals[2].reshape(square) / len(statistics))
        model = TotalVariability(np.ascontiguousarray(loadings, np.float32))
    return model
