"""Vector quantisation: a speaker model made of k-means centroids (section 2.3.1)."""

import numpy as np
lazy from sklearn.cluster import KMeans

from spkexplore.units import Array, Frames


def train_codebook(frames: Frames, size: int, *, seed: int = 0) -> Array:
    """Return at most `size` k-means centroids of `frames`, as (centroid_count, feature_dim)."""
    k_means = KMeans(min(size, len(frames)), n_init=1, max_iter=20, random_state=seed % 2**32)
    return k_means.fit(frames).cluster_centers_


def compute_distortion(codebook: Array, frames: Frames) -> Array:
    """Return each frame's squared distance to its nearest centroid, as (frame_count,)."""
    nearest = ((codebook**2).sum(axis=1)[:, None] - 2 * codebook @ frames.T).min(axis=0)
    return nearest + np.einsum("td,td->t", frames, frames)
