"""Score normalisation (Pillay, 2010, section 3.4.2). Every method is (score − mean) / std.

Scores are (test_count, model_count). A cohort is a set of models of its own; by default it is the
enrolled models. A claim's cohort never holds the claimed speaker. CT-Norm is T-Norm over a
compensated cohort, so the two differ only in the cohort scores that the caller supplies.

Eq. 3.45 to 3.48 are misprinted: the means are of log-likelihoods, and μ lies outside the log.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
lazy from scipy.spatial.distance import cdist

from spkexplore.errors import InputError
from spkexplore.units import Array

Norm = Literal[
    "none", "t-norm", "ct-norm", "z-norm", "s-norm", "as-norm", "cohort-norm", "ucn", "at-norm"
]
IMPOSTOR_NORMS = ("z-norm", "s-norm", "as-norm", "cohort-norm", "at-norm")
_MIN_COHORT_SIZE = 5
_MIN_STD = 1e-6


@dataclass(frozen=True, eq=False)
class NormInputs:
    """The scores from which a normalisation takes its statistics.

    Attributes
    ----------
    cohort_scores : (test_count, cohort_count), of the tests against the cohort's models.
    cohort_mask : (model_count, cohort_count) booleans: which of them may serve for each claim.
    impostor_scores : (impostor_count, model_count), of background speech against the models.
    cohort_impostor_scores : (impostor_count, cohort_count), the same against the cohort's models.
    """

    cohort_scores: Array
    cohort_mask: Array
    impostor_scores: Array | None = None
    cohort_impostor_scores: Array | None = None


def build_cohort_mask(model_speakers: Sequence[str], cohort_speakers: Sequence[str]) -> Array:
    """(model_count, cohort_count) booleans: True where the two models' speakers differ."""
    indices = {speaker: index for index, speaker in enumerate(cohort_speakers)}
    models = np.array([indices.get(speaker, -1) for speaker in model_speakers])
    return models[:, None] != np.array([indices[speaker] for speaker in cohort_speakers])


def get_cohort_size(norm: Norm, cohort_count: int, cohort_size: int | None) -> int:
    """`cohort_size` if it is given, or else the default of `norm` for `cohort_count` models."""
    adaptive_size = max(cohort_count // 2, _MIN_COHORT_SIZE)
    defaults = {"at-norm": adaptive_size, "as-norm": adaptive_size}
    defaults |= {"cohort-norm": _MIN_COHORT_SIZE, "ucn": _MIN_COHORT_SIZE}
    return cohort_size or defaults.get(norm, cohort_count)


def select_cohort(norm: Norm, inputs: NormInputs, size: int) -> Array:
    """(model_count, cohort_count) booleans: the `size` cohort models used for each claim.

    Cohort normalisation and AT-Norm take the models whose impostor scores are nearest to the
    claimed model's (city-block distance). T-Norm takes the first ones.
    """
    mask = inputs.cohort_mask
    if norm in ("cohort-norm", "at-norm"):
        models, cohort = (
            np.asarray(inputs.impostor_scores),
            np.asarray(inputs.cohort_impostor_scores),
        )
        distances = cdist(models.T, cohort.T, "cityblock")
        ranks = np.where(mask, distances, np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
        return mask & (ranks < size)
    return mask if size >= mask.shape[1] else mask & (mask.cumsum(axis=1) <= size)


def compute_cohort_statistics(cohort_scores: Array, mask: Array) -> tuple[Array, Array]:
    """The mean and standard deviation, (test_count, model_count), of each claim's cohort."""
    weights = (mask / mask.sum(axis=1, keepdims=True)).T
    offset = cohort_scores.mean(axis=1, keepdims=True, dtype=np.float64)
    centred = cohort_scores - offset
    mean = centred @ weights
    return offset + mean, np.sqrt(np.maximum(centred**2 @ weights - mean**2, _MIN_STD**2))


def compute_top_statistics(cohort_scores: Array, mask: Array, size: int) -> tuple[Array, Array]:
    """The same of the `size` highest scores of each test among each claim's cohort."""
    offset = cohort_scores.mean(axis=1, keepdims=True, dtype=np.float64)
    order = np.argsort(-cohort_scores, axis=1)
    ranks, centred = order.argsort(axis=1), cohort_scores - offset
    powers = np.stack([centred, centred**2])
    totals = np.take_along_axis(powers, order[None], axis=2).cumsum(axis=2)
    moments, rows = np.empty((2, len(order), len(mask))), np.arange(len(order))
    for model, allowed in enumerate(mask):
        # Each excluded model among the top scores moves the boundary one rank down.
        count, excluded = min(size, allowed.sum()), np.flatnonzero(~allowed)
        stop = np.full(len(order), count)
        for excluded_ranks in np.sort(ranks[:, excluded], axis=1).T:
            stop += excluded_ranks < stop
        surplus = (powers[:, :, excluded] * (ranks[:, excluded] < stop[:, None])).sum(axis=2)
        moments[:, :, model] = (totals[:, rows, stop - 1] - surplus) / count
    return offset + moments[0], np.sqrt(np.maximum(moments[1] - moments[0] ** 2, _MIN_STD**2))


def compute_norm_statistics(
    norm: Norm, inputs: NormInputs, cohort_size: int | None = None
) -> tuple[Array, Array]:
    """The mean and std of `norm`, each of which broadcasts to (test_count, model_count)."""
    one = np.ones((1, 1))
    if norm == "none":
        return 0 * one, one
    impostors, mask = inputs.impostor_scores, inputs.cohort_mask
    size = get_cohort_size(norm, mask.shape[1], cohort_size)
    if norm in IMPOSTOR_NORMS and impostors is None:
        raise InputError(f"{norm} needs impostor_scores, of shape (impostor_count, model_count).")
    if norm != "z-norm" and not mask.any(axis=1).all():
        raise InputError(f"{norm} needs a cohort: enrol at least one speaker besides the claimed.")
    if norm == "z-norm":
        return _compute_impostor_statistics(np.asarray(impostors))
    if norm in ("ucn", "as-norm"):
        mean, std = compute_top_statistics(inputs.cohort_scores, mask, size)
    else:
        mean, std = compute_cohort_statistics(
            inputs.cohort_scores, select_cohort(norm, inputs, size)
        )
    if norm not in ("s-norm", "as-norm"):
        return mean, one if norm in ("ucn", "cohort-norm") else std
    # The mean of the T-normed and the Z-normed score. AS-Norm keeps the top scores on both sides.
    impostors = np.asarray(impostors)
    if norm == "as-norm":
        top_count = get_cohort_size(norm, len(impostors), cohort_size)
        impostors = np.sort(impostors, axis=0)[-top_count:]
    z_mean, z_std = _compute_impostor_statistics(impostors)
    joint_std = 2 / (1 / z_std + 1 / std)
    return (z_mean / z_std + mean / std) * joint_std / 2, joint_std


def _compute_impostor_statistics(impostor_scores: Array) -> tuple[Array, Array]:
    std = np.maximum(impostor_scores.std(axis=0), _MIN_STD)
    return impostor_scores.mean(axis=0)[None], std[None]


def normalise_scores(
    scores: Array,
    norm: Norm = "t-norm",
    *,
    impostor_scores: Array | None = None,
    cohort_size: int | None = None,
) -> Array:
    """Normalise a score matrix, with its other models as each claim's cohort.

    Parameters
    ----------
    scores : (test_count, model_count) raw scores, with one model for each speaker.
    norm : `t-norm`, `z-norm`, `s-norm`, `as-norm`, `cohort-norm`, `ucn` or `at-norm`.
    impostor_scores : (impostor_count, model_count), needed by all but `t-norm` and `ucn`.
    cohort_size : Models in each claim's cohort. None is the normalisation's default.

    Returns
    -------
    (test_count, model_count) normalised scores.
    """
    scores = np.asarray(scores)
    if norm not in get_args(Norm):
        raise InputError(f"norm must be one of {', '.join(get_args(Norm))}, got {norm!r}.")
    if scores.ndim != 2:
        raise InputError(f"scores must be (test_count, model_count), got shape {scores.shape}.")
    if impostor_scores is not None and np.shape(impostor_scores)[1:] != scores.shape[1:]:
        raise InputError(
            f"impostor_scores must be (impostor_count, {scores.shape[1]}), "
            f"got shape {np.shape(impostor_scores)}."
        )
    mask = ~np.eye(scores.shape[1], dtype=bool)
    inputs = NormInputs(scores, mask, impostor_scores, impostor_scores)
    mean, std = compute_norm_statistics(norm, inputs, cohort_size)
    return (scores - mean) / std
