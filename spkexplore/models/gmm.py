"""Gaussian mixtures with diagonal covariances (Pillay 2010, section 3.3.1).

A log-density is linear in [1, x, x²], so all mixtures are evaluated on all frames by one matrix
product. Frames are processed in blocks that fit in the L2 cache.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkexplore.errors import InputError
from spkexplore.models.gmm_kernels import (
    LANES,
    add_aligned_frames,
    apply_softmax,
    expand_frames,
    select_top_mixtures,
)
from spkexplore.runtime.kernels import make_read_only_view
from spkexplore.units import Array, Frames

_BLOCK_VALUES = 1 << 16
_MAX_RETAINED_FRAMES = 10_000  # Longer input is evaluated again instead, to bound memory.

# A block's rows, their [1, x, x²] and their log(weight × density). The last two are padded.
type _Block = tuple[slice, Array, Array]


@dataclass(frozen=True, eq=False)
class Gmm:
    """A Gaussian mixture model (eq. 3.21).

    Attributes
    ----------
    weights : (mixture_count,), summing to one.
    means, variances : (mixture_count, feature_dim).
    """

    weights: Array
    means: Array
    variances: Array

    @cached_property
    def coefficients(self) -> Array:
        """(mixture_count, 1 + 2 × feature_dim), mapping [1, x, x²] to log(weight × density)."""
        precisions = 1 / self.variances
        offsets = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        constants = np.log(self.weights) - 0.5 * offsets.sum(axis=1)
        columns = [constants[:, None], self.means * precisions, -0.5 * precisions]
        return np.hstack(columns, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """Posterior-weighted sums over frames, for each mixture (eq. 3.24 to 3.26).

    Attributes
    ----------
    zeroth_order : (mixture_count,), Σ posterior: the soft frame count.
    first_order : (mixture_count, feature_dim), Σ posterior × x.
    second_order : (mixture_count, feature_dim), Σ posterior × x², or None if not accumulated.
    """

    zeroth_order: Array
    first_order: Array
    second_order: Array | None = None


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each frame's most likely mixtures.

    Attributes
    ----------
    mixtures : (frame_count, top_k) int32 indices.
    posteriors : (frame_count, top_k), normalised over those mixtures.
    """

    mixtures: Array
    posteriors: Array


def as_frames(frames: Array) -> Frames:
    """Return a read-only float32 view: the one array type that the kernels are compiled for."""
    return make_read_only_view(np.asarray(frames, np.float32))


def check_frames(gmm: Gmm, frames: Array) -> Frames:
    """Return `as_frames(frames)`, or raise `InputError` if their shape does not fit `gmm`."""
    frames, feature_dim = as_frames(frames), gmm.means.shape[1]
    if frames.shape[1:] != (feature_dim,):
        raise InputError(
            f"frames must have shape (frame_count, {feature_dim}), got {frames.shape}."
        )
    return frames


def _iterate_joint_blocks(gmm: Gmm, frames: Frames) -> Iterator[_Block]:
    frames = check_frames(gmm, frames)
    # An odd number of SIMD vectors: a power-of-two stride would cause cache conflicts.
    block_length = LANES * (max(_BLOCK_VALUES // len(gmm.weights), 128) // LANES | 1)
    for start in range(0, len(frames), block_length):
        rows = slice(start, start + block_length)
        expanded = expand_frames(frames[rows])
        yield rows, expanded, gmm.coefficients @ expanded.T


def compute_log_likelihood(gmm: Gmm, frames: Frames) -> Array:
    """Return log p(x) of each of `frames` (frame_count, feature_dim), as (frame_count,) nats."""
    blocks = [apply_softmax(joint, False) for _, _, joint in _iterate_joint_blocks(gmm, frames)]
    return np.concatenate(blocks)[: len(frames)]


def compute_posteriors(gmm: Gmm, frames: Frames) -> Array:
    """Return P(mixture | x) of each frame (eq. 3.23), as (frame_count, mixture_count)."""
    posteriors = np.empty((len(frames), len(gmm.weights)), np.float32)
    for rows, _, joint in _iterate_joint_blocks(gmm, frames):
        apply_softmax(joint, True)
        posteriors[rows] = joint.T[: len(frames) - rows.start]
    return posteriors


def align_frames(gmm: Gmm, frames: Frames, *, top_k: int = 5) -> Alignment:
    """Find the `top_k` most likely mixtures of each frame (eq. 6.5), most likely first.

    If `top_k` is at least the mixture count, all mixtures are returned, in index order.
    """
    mixture_count = len(gmm.weights)
    if top_k >= mixture_count:
        indices = np.arange(mixture_count, dtype=np.int32)
        mixtures = np.broadcast_to(indices, (len(frames), mixture_count))
        return Alignment(mixtures, compute_posteriors(gmm, frames))
    return _align_blocks(_iterate_joint_blocks(gmm, frames), (len(frames), top_k))


def _align_blocks(blocks: Iterable[_Block], shape: tuple[int, int]) -> Alignment:
    alignment = Alignment(np.empty(shape, np.int32), np.empty(shape, np.float32))
    for rows, _, joint in blocks:
        select_top_mixtures(joint, alignment.mixtures[rows], alignment.posteriors[rows])
    return alignment


def select_gmm(
    bank: Sequence[Gmm], frames: Frames, *, top_k: int | None = 5
) -> tuple[Array, Alignment | None]:
    """Find the GMM of `bank` under which `frames` are most likely (eq. 6.4), and align to it.

    Returns
    -------
    Each GMM's mean log-likelihood per frame, (len(bank),), and the result of `align_frames` for
    the largest, or None if `top_k` is None. The alignment reuses that GMM's densities.
    """
    likelihoods, retained = np.empty(len(bank), np.float32), []
    for index, gmm in enumerate(bank):
        blocks, total = [], 0.0
        for block in _iterate_joint_blocks(gmm, frames):
            rows, _, joint = block
            total += apply_softmax(joint, False)[: len(frames) - rows.start].sum()
            if len(frames) <= _MAX_RETAINED_FRAMES:
                blocks.append(block)
        likelihoods[index] = total / len(frames)
        if likelihoods[: index + 1].argmax() == index:
            selected, retained = gmm, blocks
    if top_k is None:
        return likelihoods, None
    if retained and top_k < len(selected.weights):
        return likelihoods, _align_blocks(retained, (len(frames), top_k))
    return likelihoods, align_frames(selected, frames, top_k=top_k)


def _unpack_statistics(moments: Array, feature_dim: int) -> SufficientStatistics:
    second_order = moments[:, 1 + feature_dim :] if moments.shape[1] > 1 + feature_dim else None
    return SufficientStatistics(moments[:, 0], moments[:, 1 : 1 + feature_dim], second_order)


def accumulate_statistics(
    gmm: Gmm, frames: Frames, *, second_order: bool = False, mixture_indices: Array | None = None
) -> SufficientStatistics:
    """Run the E step: accumulate the sufficient statistics of `frames` under `gmm`.

    Parameters
    ----------
    frames : (frame_count, feature_dim).
    second_order : Also accumulate x², which is needed to estimate variances.
    mixture_indices : Accumulate only these mixtures, and leave the others at zero.
    """
    feature_dim = gmm.means.shape[1]
    selected = slice(None) if mixture_indices is None else mixture_indices
    moments = np.zeros((len(gmm.weights), 1 + feature_dim * (1 + second_order)), np.float32)
    for _, expanded, joint in _iterate_joint_blocks(gmm, frames):
        apply_softmax(joint, True)
        moments[selected] += joint[selected] @ expanded[:, : moments.shape[1]]
    return _unpack_statistics(moments, feature_dim)


def accumulate_aligned_statistics(
    frames: Frames,
    mixtures: Array,
    posteriors: Array,
    mixture_count: int,
    *,
    second_order: bool = False,
) -> SufficientStatistics:
    """Accumulate statistics from a stored alignment, evaluating no Gaussian (section 6.4).

    `mixtures` and `posteriors` are those of an `Alignment`, with one row for each of `frames`.
    """
    frames, feature_dim = as_frames(frames), frames.shape[1]
    moments = np.zeros((mixture_count, 1 + feature_dim * (1 + second_order)), np.float32)
    if mixtures.shape[1] == mixture_count:  # All mixtures, in index order: one matrix product.
        moments += posteriors.T @ expand_frames(frames)[: len(frames), : moments.shape[1]]
    else:
        add_aligned_frames(frames, make_read_only_view(mixtures), as_frames(posteriors), moments)
    return _unpack_statistics(moments, feature_dim)


def sum_statistics(parts: list[SufficientStatistics]) -> SufficientStatistics:
    """Return the statistics of the concatenated frames of all `parts`."""
    second_orders = [part.second_order for part in parts if part.second_order is not None]
    return SufficientStatistics(
        np.sum([part.zeroth_order for part in parts], axis=0),
        np.sum([part.first_order for part in parts], axis=0),
        np.sum(second_orders, axis=0) if second_orders else None,
    )
