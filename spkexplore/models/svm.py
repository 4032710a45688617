"""One SVM for each speaker, trained against the background (sections 3.3.2 and 4.2.4)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
lazy from sklearn.svm import SVC

from spkexplore.models.adaptation import adapt_means
from spkexplore.models.gmm import Gmm, accumulate_statistics
from spkexplore.models.supervectors import (
    adapt_means_by_mllr,
    apply_m_norm,
    apply_nap,
    build_supervector,
    compute_monomial_means,
    fit_nuisance_directions,
)
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames

Kernel = Literal["bsl", "gsv", "non-linear", "mllr", "glds"]
_PENALTY = 100.0  # A hard margin: one positive in thousands of dimensions is always separable.


@dataclass(frozen=True)
class SvmOptions:
    """The default is background scaling (BSL), 40 NAP directions and M-Norm."""

    kernel: Kernel = "bsl"
    nap_rank: int = 40
    m_norm: bool = True


@dataclass(frozen=True, eq=False)
class SvmSpace:
    """The mapping from an utterance's frames to an SVM input vector."""

    options: SvmOptions
    ubm: Gmm
    relevance: float
    monomial_mean: Array | float = 0.0
    monomial_scale: Array | float = 1.0
    nuisance_directions: Array | None = None
    kernel_scale: Array | float = 1.0

    def extract_supervector(self, frames: Frames) -> Array:
        """Return one utterance's supervector, before NAP, M-Norm and scaling."""
        if self.options.kernel == "glds":
            return (compute_monomial_means(frames) - self.monomial_mean) * self.monomial_scale
        statistics = accumulate_statistics(self.ubm, frames)
        if self.options.kernel == "mllr":
            return build_supervector(self.ubm, adapt_means_by_mllr(self.ubm, statistics))
        adapted = adapt_means(self.ubm, statistics, relevance=self.relevance)
        return build_supervector(self.ubm, adapted.means)

    def transform_supervectors(self, vectors: Array) -> Array:
        """Apply NAP, then M-Norm, then the kernel's scaling (Figure 4.2)."""
        if self.nuisance_directions is not None:
            vectors = apply_nap(vectors, self.nuisance_directions)
        return (apply_m_norm(vectors) if self.options.m_norm else vectors) * self.kernel_scale

    def embed_utterances(self, utterances: list[Frames]) -> Array:
        """Return the SVM input vectors, as (utterance_count, supervector_dim)."""
        vectors = np.stack(map_threads(self.extract_supervector, utterances))
        return self.transform_supervectors(vectors)

    def compute_kernel(self, left: Array, right: Array) -> Array:
        """Return dot products, or exp(−squared distance) for the non-linear kernel (eq. 3.40)."""
        products = left @ right.T
        if self.options.kernel != "non-linear":
            return products
        return np.exp(2 * products - (left**2).sum(axis=1)[:, None] - (right**2).sum(axis=1))


def fit_svm_space(
    options: SvmOptions, ubm: Gmm, background: list[Frames], speakers: Array, *, relevance: float
) -> tuple[SvmSpace, Array]:
    """Fit NAP and the kernel's scaling to `background` utterances, labelled by `speakers`.

    Returns the space, and the utterances' vectors in it, (utterance_count, supervector_dim).
    """
    space = SvmSpace(options, ubm, relevance)
    if options.kernel == "glds":  # Scaled by the diagonal of the background's correlation matrix.
        frames = np.concatenate(background)
        frames = frames[:: max(len(frames) // 10_000, 1)]
        scale = 1 / np.sqrt(compute_monomial_means(frames**2) + np.float32(1e-30))
        space = replace(space, monomial_mean=compute_monomial_means(frames), monomial_scale=scale)
    vectors = np.stack(map_threads(space.extract_supervector, background))
    if options.nap_rank:
        rank = min(options.nap_rank, len(vectors) // 4)
        space = replace(space, nuisance_directions=fit_nuisance_directions(vectors, speakers, rank))
    if options.kernel in ("bsl", "mllr"):  # Eq. 3.37, over √dimension to keep products near 1.
        std = space.transform_supervectors(vectors).std(axis=0)
        std = np.maximum(std, 0.01 * std.mean() + np.float32(1e-12))
        space = replace(space, kernel_scale=1 / (std * np.float32(len(std) ** 0.5)))
    return space, space.transform_supervectors(vectors)


@dataclass(frozen=True, eq=False)
class SvmModels:
    """Each speaker's SVM in dual form. The weights are y × α.

    Attributes
    ----------
    positives, positive_weights : (model_count, supervector_dim) and (model_count,).
    background : (negative_count, supervector_dim), shared by all models.
    background_weights : (model_count, negative_count).
    offsets : (model_count,).
    """

    space: SvmSpace
    positives: Array
    positive_weights: Array
    background: Array
    background_weights: Array
    offsets: Array

    def compute_decision_values(self, points: Array) -> Array:
        """Evaluate eq. 4.2 on the rows of `points`, as (point_count, model_count)."""
        positive = self.space.compute_kernel(points, self.positives) * self.positive_weights
        negative = self.space.compute_kernel(points, self.background) @ self.background_weights.T
        return positive + negative + self.offsets


def train_svms(space: SvmSpace, positives: Array, background: Array) -> SvmModels:
    """Train one SVM for each row of `positives`, with all rows of `background` as negatives."""
    gram = np.empty((len(background) + 1,) * 2)
    gram[1:, 1:] = space.compute_kernel(background, background)
    labels = np.r_[1, -np.ones(len(background), int)]
    weights = np.zeros((len(positives), len(gram)), np.float32)
    offsets = np.empty(len(positives), np.float32)
    cross_kernel = space.compute_kernel(positives, background)
    for index, point in enumerate(positives[:, None]):  # Serial: libsvm is not thread-safe.
        gram[0, 0] = space.compute_kernel(point, point)[0, 0]
        gram[0, 1:] = gram[1:, 0] = cross_kernel[index]
        svm = SVC(kernel="precomputed", C=_PENALTY).fit(gram, labels)
        weights[index, svm.support_] = svm.dual_coef_[0]
        offsets[index] = svm.intercept_[0]
    return SvmModels(space, positives, weights[:, 0], background, weights[:, 1:], offsets)
