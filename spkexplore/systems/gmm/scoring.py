"""Raw scores of utterances against GMMs, codebooks or SVMs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, batched, pairwise

import numpy as np

from spkexplore.models.codebook import compute_distortion
from spkexplore.models.fast_scoring import BLOCK_FRAMES, MapAdaptedModels, compute_frame_llrs
from spkexplore.models.gmm import Alignment, Gmm, align_frames, compute_log_likelihood
from spkexplore.models.svm import SvmModels
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames

PRUNED_FRACTION = 0.3
_SVM_BATCH_SIZE = 256


@dataclass(frozen=True)
class IndependentModels:
    """Models that share no computation: codebooks, or GMMs scored against an optional `ubm`."""

    models: list[Gmm] | list[Array]
    ubm: Gmm | None = None


type TrainedModels = MapAdaptedModels | IndependentModels | SvmModels
# From one utterance's (frame_count, model_count) scores to (model_count,).
type Pooling = Callable[[Array], Array]


def pool_mean(scores: Array) -> Array:
    """Eq. 6.2."""
    return np.full(len(scores), 1 / len(scores), np.float32) @ scores


def pool_pruned(scores: Array) -> Array:
    """Score pruning (section 2.4): the mean without each model's lowest frame scores."""
    return np.sort(scores, axis=0)[int(PRUNED_FRACTION * len(scores)) :].mean(axis=0)


def score_frames(
    models: MapAdaptedModels | IndependentModels,
    frames: Frames,
    top_k: int,
    alignment: Alignment | None = None,
) -> Array:
    """(frame_count, model_count) scores. `alignment` saves aligning to the UBM again."""
    if isinstance(models, MapAdaptedModels):
        alignment = alignment or align_frames(models.ubm, frames, top_k=top_k)
        return compute_frame_llrs(models, frames, alignment)
    scores = [
        compute_log_likelihood(m, frames) if isinstance(m, Gmm) else -compute_distortion(m, frames)
        for m in models.models
    ]
    return (np.array(scores) - (compute_log_likelihood(models.ubm, frames) if models.ubm else 0)).T


def _group_utterances(utterances: list[Frames]) -> list[list[int]]:
    """Indices of consecutive utterances that together fill one block of frames."""
    groups: list[list[int]] = []
    capacity = 0
    for index, frames in enumerate(utterances):
        if len(frames) > capacity:
            groups.append([])
            capacity = BLOCK_FRAMES
        groups[-1].append(index)
        capacity -= len(frames)
    return groups


def score_utterances(
    models: TrainedModels,
    utterances: list[Frames],
    *,
    top_k: int,
    pooling: Pooling = pool_mean,
    alignments: list[Alignment] | None = None,
) -> Array:
    """(utterance_count, model_count) raw scores."""
    if isinstance(models, SvmModels):
        batches = batched(utterances, _SVM_BATCH_SIZE, strict=False)
        points = (models.space.embed_utterances(list(batch)) for batch in batches)
        return np.concatenate([models.compute_decision_values(each) for each in points])

    def score_group(group: list[int]) -> list[Array]:
        frames, alignment = np.concatenate([utterances[i] for i in group]), None
        if alignments:
            alignment = Alignment(
                np.concatenate([alignments[i].mixtures for i in group]),
                np.concatenate([alignments[i].posteriors for i in group]),
            )
        scores = score_frames(models, frames, top_k, alignment)
        boundaries = accumulate((len(utterances[i]) for i in group), initial=0)
        return [pooling(scores[start:stop]) for start, stop in pairwise(boundaries)]

    groups = _group_utterances(utterances)
    return np.array([row for rows in map_threads(score_group, groups) for row in rows])
