"""Scoring many MAP-adapted models at once on each frame's top mixtures (eq. 6.2 to 6.5).

With only the means adapted, a model's log-density for a mixture is the UBM's plus a term that is
linear in the frame. So a frame's likelihood ratio is Σ_k posterior_k × exp(term_k), and the terms
of all models, for all frames aligned to one mixture, are one small matrix product.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from spkexplore.errors import InputError
from spkexplore.models.gmm import Alignment, Gmm, as_frames, check_frames
from spkexplore.models.gmm_kernels import LANES, compute_block_llrs
from spkexplore.runtime.kernels import make_read_only_view
from spkexplore.units import Array, Frames

BLOCK_FRAMES = 2_048


def _allocate_aligned(shape: tuple[int, ...]) -> Array:
    """Return float32 zeros in which no vector of `LANES` values straddles two cache lines."""
    buffer = np.zeros(math.prod(shape) + LANES, np.float32)
    offset = -(buffer.ctypes.data // buffer.itemsize) % LANES
    return buffer[offset : offset - LANES].reshape(shape)


@dataclass(frozen=True, eq=False)
class MapAdaptedModels:
    """Speaker models that differ from one `ubm` only in their means.

    Attributes
    ----------
    terms : (mixture_count, panel_count, feature_dim + 1, LANES), the coefficients of [x, 1] in
        each log density ratio. Model i is in panel i // LANES, lane i % LANES.
    """

    ubm: Gmm
    model_count: int
    terms: Array

    @classmethod
    def from_means(cls, ubm: Gmm, means: Array) -> MapAdaptedModels:
        """Build from the adapted `means`, (model_count, mixture_count, feature_dim)."""
        means, ubm_means = np.asarray(means, np.float32), ubm.means.astype(np.float32)
        model_count, mixture_count, feature_dim = means.shape
        panel_count, precisions = -(-model_count // LANES), (1 / ubm.variances).astype(np.float32)
        terms = _allocate_aligned((mixture_count, panel_count, feature_dim + 1, LANES))
        for panel in range(panel_count):
            adapted = means[panel * LANES : (panel + 1) * LANES]
            slopes = (adapted - ubm_means) * precisions
            constants = -0.5 * np.einsum("smd,smd->ms", slopes, adapted + ubm_means)
            terms[:, panel, :-1, : len(adapted)] = slopes.transpose(1, 2, 0)
            terms[:, panel, -1, : len(adapted)] = constants
        terms.flags.writeable = False
        return cls(ubm, model_count, terms)

    def get_model(self, index: int) -> Gmm:
        """Return the model with this `index` as a `Gmm`."""
        panel, lane = divmod(range(self.model_count)[index], LANES)
        shifts = self.terms[:, panel, :-1, lane] * self.ubm.variances
        return replace(self.ubm, means=self.ubm.means + shifts)


def compute_frame_llrs(models: MapAdaptedModels, frames: Frames, alignment: Alignment) -> Array:
    """Compute each frame's log-likelihood ratio of each model against the UBM.

    Parameters
    ----------
    frames : (frame_count, feature_dim).
    alignment : The result of `align_frames(models.ubm, frames)`.

    Returns
    -------
    (frame_count, model_count) float32, in nats. A column's mean is the raw score (eq. 6.2).
    """
    frames, posteriors = check_frames(models.ubm, frames), as_frames(alignment.posteriors)
    mixtures = make_read_only_view(alignment.mixtures)
    if len(mixtures) != len(frames):
        raise InputError(f"alignment has {len(mixtures)} rows, but frames has {len(frames)}.")
    slices = (slice(start, start + BLOCK_FRAMES) for start in range(0, len(frames), BLOCK_FRAMES))
    blocks = [
        compute_block_llrs(frames[rows], mixtures[rows], posteriors[rows], models.terms)
        for rows in slices
    ]
    return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks))[:, : models.model_count]
