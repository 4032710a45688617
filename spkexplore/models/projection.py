"""Linear discriminant analysis of speakers within mixtures.

Noise masks some bands and correlates the cepstra, which diagonal Gaussians cannot model. The
projection decorrelates them, and drops the directions that no longer separate speakers.
"""

import numpy as np
lazy from scipy.linalg import eigh

from spkexplore.models.gmm import accumulate_aligned_statistics
from spkexplore.units import Array, Frames

_PRIOR_COUNT = 4  # Shrinks the offset of a speaker who has few frames in a mixture.
_RIDGE = 0.01  # Limits the gain on directions with almost no within-mixture variance.
_RUN_FRAMES = 50  # Long enough that the noise in two runs is independent.


def _accumulate_cells(frames: Frames, cells: Array, cell_count: int) -> tuple[Array, Array]:
    """Return each cell's frame count (cell_count, 1) and frame sum (cell_count, feature_dim)."""
    indices, ones = cells.astype(np.int32)[:, None], np.ones((len(frames), 1), np.float32)
    statistics = accumulate_aligned_statistics(frames, indices, ones, cell_count)
    return statistics.zeroth_order[:, None], statistics.first_order


def fit_speaker_projection(
    frames: Frames, mixtures: Array, speakers: Array, output_dim: int
) -> Array:
    """Find the directions with the largest ratio of between-speaker to within-mixture variance.

    A speaker's offset in a mixture is estimated twice, on alternate runs of frames. The
    between-speaker scatter is the cross-covariance of the two, which excludes estimation noise.

    Parameters
    ----------
    frames : (frame_count, feature_dim).
    mixtures, speakers : (frame_count,), each frame's mixture index and speaker index.

    Returns
    -------
    (feature_dim, output_dim) float32.
    """
    mixture_count = int(mixtures.max()) + 1
    counts, sums = _accumulate_cells(frames, mixtures, mixture_count)
    means = sums / (counts + np.float32(1e-6))
    within = (frames.T @ frames - means.T.astype(np.float64) @ sums) / len(frames)
    within += np.diag(_RIDGE * within.diagonal() + 1e-12)
    pairs, cells = np.unique(speakers * mixture_count + mixtures, return_inverse=True)
    halves = np.arange(len(frames)) // _RUN_FRAMES % 2
    counts, sums = _accumulate_cells(frames, cells + halves * len(pairs), 2 * len(pairs))
    centred_sums = sums - counts * means[np.tile(pairs % mixture_count, 2)]
    offsets = centred_sums / (counts + np.float32(_PRIOR_COUNT))
    between = (offsets[: len(pairs)].T @ offsets[len(pairs) :]).astype(np.float64)
    directions = eigh(between + between.T, within)[1]
    return np.ascontiguousarray(directions[:, ::-1][:, :output_dim], np.float32)
