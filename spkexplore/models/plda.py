"""The back end for speaker embeddings: whitening, length normalisation and two-covariance PLDA.

PLDA models an embedding as mean + y + e. The speaker variable y ~ N(0, between) is shared by a
speaker's embeddings, and e ~ N(0, within) is drawn anew for each. Whitening and length
normalisation come first, to make embeddings more nearly Gaussian. Embeddings are rows.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import eigh

from spkexplore.errors import InputError
from spkexplore.units import Array

_RIDGE = 1e-6  # Relative to the mean variance.


def normalise_length(vectors: Array) -> Array:
    """Scale each row to unit length. A row of zeros stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def _shrink_covariance(covariance: Array, shrinkage: float) -> Array:
    """Interpolate toward the multiple of the identity that has the same trace."""
    isotropic = np.eye(len(covariance)) * (covariance.diagonal().mean() + 1e-12)
    return (1 - shrinkage) * covariance + (shrinkage + _RIDGE) * isotropic


@dataclass(frozen=True, eq=False)
class Whitening:
    """The affine map (x − `mean`) @ `transform`, with shapes (dim,) and (dim, dim)."""

    mean: Array
    transform: Array

    def apply(self, embeddings: Array) -> Array:
        """Whiten `embeddings` (..., dim)."""
        return (embeddings - self.mean) @ self.transform


def fit_whitening(embeddings: Array) -> Whitening:
    """Fit the map that gives `embeddings` (count, dim) zero mean and identity covariance."""
    mean = embeddings.mean(axis=0, dtype=np.float64)
    covariance = (embeddings - mean).T @ (embeddings - mean) / len(embeddings)
    variances, directions = np.linalg.eigh(_shrink_covariance(covariance, 0))
    return Whitening(mean, directions / np.sqrt(variances) @ directions.T)


@dataclass(frozen=True, eq=False)
class Plda:
    """A PLDA model, in the basis where `within` is the identity and `between` is diagonal.

    Attributes
    ----------
    mean, transform : (dim,) and (dim, dim). (x − mean) @ transform is x in that basis.
    between_variances : (dim,), the diagonal of `between` in that basis.
    """

    mean: Array
    transform: Array
    between_variances: Array

    @classmethod
    def from_covariances(cls, mean: Array, between: Array, within: Array) -> Plda:
        """Diagonalise `between` and `within`, both (dim, dim)."""
        variances, transform = eigh(between, within)
        return cls(mean, transform, np.maximum(variances, 0))

    def infer_speakers(self, means: Array, counts: Array) -> tuple[Array, Array]:
        """Return the posterior means and variances of y, in the model's basis.

        `means` (speaker_count, dim) are averages of `counts` (speaker_count,) embeddings.
        """
        variances = self.between_variances / (1 + counts[:, None] * self.between_variances)
        return counts[:, None] * variances * ((means - self.mean) @ self.transform), variances


def train_plda(
    embeddings: Array, speakers: Array, *, iterations: int = 10, shrinkage: float = 0.0
) -> Plda:
    """Estimate the between-speaker and within-speaker covariances by EM.

    Parameters
    ----------
    embeddings : (count, dim).
    speakers : (count,) labels. At least two speakers are needed, and one with two embeddings.
    shrinkage : From 0 (maximum likelihood) to 1 (isotropic): how far both final covariances move
        toward a multiple of the identity. With fewer speakers than dimensions, `between` is
        otherwise singular.
    """
    _, labels, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    if len(labels) != len(embeddings):
        raise InputError(f"speakers has {len(labels)} labels for {len(embeddings)} embeddings.")
    if len(counts) < 2 or counts.max() < 2:
        raise InputError(
            "PLDA needs at least 2 training speakers, one of them with at least 2 embeddings; got "
            f"{len(counts)} speakers and {len(labels)} embeddings."
        )
    speaker_means = np.zeros((len(counts), embeddings.shape[1]))
    np.add.at(speaker_means, labels, embeddings / counts[labels, None])
    residuals, mean = embeddings - speaker_means[labels], speaker_means.mean(axis=0)
    offsets, scatter = speaker_means - mean, residuals.T @ residuals
    between, within = offsets.T @ offsets / len(counts), scatter / (len(labels) - len(counts))
    for _ in range(iterations):
        plda = Plda.from_covariances(mean, between, _shrink_covariance(within, 0))
        means, variances = plda.infer_speakers(speaker_means, counts)
        inverse = np.linalg.inv(plda.transform)
        latents = means @ inverse
        errors = offsets - latents
        between = (latents.T @ latents + inverse.T * variances.sum(axis=0) @ inverse) / len(counts)
        within = scatter + errors.T * counts @ errors + inverse.T * (counts @ variances) @ inverse
        within /= len(labels)
    return Plda.from_covariances(
        mean, *(_shrink_covariance(c, shrinkage) for c in (between, within))
    )


def score_plda(
    plda: Plda, tests: Array, enrolments: Array, enrolment_counts: Array | None = None
) -> Array:
    """Return log p(test | same speaker) − log p(test), in nats, for every test and model.

    Parameters
    ----------
    tests : (test_count, dim).
    enrolments : (model_count, dim), the mean of each model's embeddings.
    enrolment_counts : (model_count,), the number of embeddings in each mean; 1 by default.

    Returns
    -------
    (test_count, model_count).
    """
    counts = np.ones(len(enrolments)) if enrolment_counts is None else enrolment_counts
    means, variances = plda.infer_speakers(enrolments, counts)
    same, different = 1 / (1 + variances), 1 / (1 + plda.between_variances)  # Precisions.
    constants = (np.log(same / different) - same * means**2).sum(axis=1)
    projected = (tests - plda.mean) @ plda.transform
    return projected @ (same * means).T + (projected**2 @ (different - same).T + constants) / 2
