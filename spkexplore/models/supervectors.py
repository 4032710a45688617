"""Supervectors, NAP and M-Norm (sections 3.3.2 and 4.1.2).

A supervector here is the offset from the UBM's means, each scaled by √(weight / variance). The dot
product of two is then the GSV kernel (eq. 3.39), and the UBM is at the origin.
"""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from spkexplore.models.gmm import Gmm, SufficientStatistics
from spkexplore.models.plda import normalise_length
from spkexplore.units import Array, Frames


def build_supervector(ubm: Gmm, means: Array) -> Array:
    """Scale and stack adapted `means` (eq. 3.36), as (mixture_count × feature_dim,)."""
    scale = np.sqrt(ubm.weights[:, None] / ubm.variances)
    return ((means - ubm.means) * scale).ravel().astype(np.float32)


def adapt_means_by_mllr(ubm: Gmm, statistics: SufficientStatistics, *, prior: float = 0.1) -> Array:
    """Return the UBM's means under the maximum-likelihood affine transform (eq. 3.41).

    With diagonal covariances, each row of the transform is a weighted least-squares fit. `prior`
    frames at each UBM mean keep the fit well-posed for a short utterance.
    """
    extended = np.column_stack([np.ones(len(ubm.means)), ubm.means])
    weights = (statistics.zeroth_order + prior)[:, None] / ubm.variances
    gram = (extended.T * weights.T[:, None, :]) @ extended + 1e-8 * np.eye(extended.shape[1])
    targets = ((statistics.first_order + prior * ubm.means) / ubm.variances).T @ extended
    return extended @ np.linalg.solve(gram, targets[:, :, None])[:, :, 0].T


@cache
def _get_monomial_indices(dimension: int) -> tuple[Array, Array, Array]:
    """Return i and j of each pair i ≤ j, and the (pair, k) mask of k ≥ j."""
    first, second = np.array(list(combinations_with_replacement(range(dimension), 2))).T
    return first, second, np.arange(dimension) >= second[:, None]


def compute_monomial_means(frames: Frames) -> Array:
    """Return the mean of every monomial of `frames` up to degree three: the GLDS expansion."""
    extended = np.vstack([np.ones(len(frames), np.float32), frames.T])
    first, second, is_unique = _get_monomial_indices(len(extended))
    return ((extended[first] * extended[second]) @ extended.T)[is_unique] / np.float32(len(frames))


def fit_nuisance_directions(vectors: Array, speakers: Array, rank: int) -> Array:
    """Find the orthonormal directions of largest within-speaker variance.

    Parameters
    ----------
    vectors : (utterance_count, supervector_dim).
    speakers : (utterance_count,) speaker indices.

    Returns
    -------
    (direction_count, supervector_dim), with at most `rank` directions.
    """
    deviations = vectors.copy()
    for speaker in np.unique(speakers):
        deviations[speakers == speaker] -= vectors[speakers == speaker].mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh((deviations @ deviations.T).astype(np.float64))
    top = np.flatnonzero(eigenvalues > max(1e-5 * eigenvalues[-1], 1e-12))[::-1][:rank]
    return (eigenvectors[:, top] / np.sqrt(eigenvalues[top])).T.astype(vectors.dtype) @ deviations


def apply_nap(vectors: Array, directions: Array) -> Array:
    """Remove `directions` from `vectors`: nuisance attribute projection (eq. 4.3)."""
    return vectors - (vectors @ directions.T) @ directions


def apply_m_norm(vectors: Array) -> Array:
    """Scale each supervector to unit distance from the UBM (eq. 4.4)."""
    return normalise_length(vectors)
