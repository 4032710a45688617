"""Training a GMM by EM and binary splitting (Pillay 2010, Appendix A).

Training is deterministic. docs/methods.md lists its departures from the thesis.
"""

import numpy as np

from spkexplore.errors import InputError
from spkexplore.models.gmm import Gmm, SufficientStatistics, accumulate_statistics, sum_statistics
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames

VARIANCE_FLOOR = 0.01  # Relative to the global variance.
_SHARD_FRAMES = 8_192  # Fixed, so that the sums do not depend on the thread count.
_FRAMES_PER_MIXTURE = 300  # The subsample used while splitting.
_ITERATIONS_PER_SPLIT = 5


def train_gmm(frames: Frames, mixture_count: int, *, iterations: int = 6) -> Gmm:
    """Train a diagonal GMM, such as a UBM, by splitting one Gaussian repeatedly.

    Parameters
    ----------
    frames : (frame_count, feature_dim). For a UBM, concatenate the background speakers' vectors.
    mixture_count : The number of Gaussians. It need not be a power of two.
    iterations : EM iterations on all frames after the last split. Each split is followed by five
        iterations on a subsample of about 300 frames per mixture.
    """
    if np.ndim(frames) != 2 or not len(frames):
        raise InputError(
            f"frames must be a non-empty (frame_count, feature_dim) array, got {np.shape(frames)}."
        )
    if mixture_count < 1:
        raise InputError(f"mixture_count must be at least 1, got {mixture_count}.")

    def subsample_frames(size: int) -> Frames:
        return np.ascontiguousarray(frames[:: max(len(frames) // (_FRAMES_PER_MIXTURE * size), 1)])

    floor, subset = compute_variance_floor(frames), subsample_frames(8).astype(np.float64)
    gmm = Gmm(np.ones(1), subset.mean(axis=0)[None], np.maximum(subset.var(axis=0), floor)[None])
    while (size := len(gmm.weights)) < mixture_count:
        gmm = split_mixtures(gmm, min(size, mixture_count - size))
        subset = subsample_frames(max(2 * size, 8))
        for _ in range(_ITERATIONS_PER_SPLIT):
            gmm = run_em_iteration(gmm, subset, floor)
    for _ in range(iterations):
        gmm = run_em_iteration(gmm, frames, floor)
    return gmm


def compute_variance_floor(frames: Frames) -> Array:
    """Return the lower bound on each dimension's variance, as (feature_dim,)."""
    return VARIANCE_FLOOR * frames[:: max(len(frames) // 20_000, 1)].var(axis=0, dtype="f8") + 1e-10


def run_em_iteration(gmm: Gmm, frames: Frames, floor: Array) -> Gmm:
    """Run one E step and one M step, which cannot lower the likelihood of `frames`.

    Parameters
    ----------
    frames : (frame_count, feature_dim).
    floor : (feature_dim,), from `compute_variance_floor`.
    """
    shards = [frames[i : i + _SHARD_FRAMES] for i in range(0, len(frames), _SHARD_FRAMES)]
    parts = map_threads(lambda shard: accumulate_statistics(gmm, shard, second_order=True), shards)
    return run_m_step(gmm, sum_statistics(parts), floor)


def run_m_step(gmm: Gmm, statistics: SufficientStatistics, floor: Array) -> Gmm:
    """Re-estimate `gmm` from second-order `statistics` (eq. A.4 to A.6).

    A mixture with a soft count of at most one frame keeps its mean and variance.
    """
    if statistics.second_order is None:
        raise ValueError("statistics.second_order is None; accumulate with second_order=True")
    counts = statistics.zeroth_order.astype(np.float64)[:, None] + 1e-10
    means = statistics.first_order / counts
    variances = np.maximum(statistics.second_order / counts - means**2, floor)
    is_occupied = counts > 1
    return Gmm(
        counts[:, 0] / counts.sum(),
        np.where(is_occupied, means, gmm.means),
        np.where(is_occupied, variances, gmm.variances),
    )


def split_mixtures(gmm: Gmm, split_count: int) -> Gmm:
    """Split the `split_count` mixtures of largest weight, each along its largest variance."""
    selected = np.argsort(-gmm.weights, kind="stable")[:split_count]
    dimensions = gmm.variances[selected].argmax(axis=1)
    shifts = np.zeros_like(gmm.means)
    shifts[selected, dimensions] = 0.8 * np.sqrt(gmm.variances[selected, dimensions])
    weights = gmm.weights.copy()
    weights[selected] /= 2
    return Gmm(
        np.concatenate([weights, weights[selected]]),
        np.vstack([gmm.means - shifts, (gmm.means + shifts)[selected]]),
        np.vstack([gmm.variances, gmm.variances[selected]]),
    )
