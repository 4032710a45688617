"""Verification as two embeddings and a cosine, for any function from audio to a vector."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.errors import InputError
from spkexplore.models.plda import normalise_length
from spkexplore.runtime import memo
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import EnrolmentData, System
from spkexplore.systems.settings import Settings
from spkexplore.units import Array


def average_by_model(embeddings: Array, enrolment: AudioDataset) -> Array:
    """(model_count, dimension): the mean direction of each model's `embeddings`."""
    groups = enrolment.recordings.indices_by_model.values()
    return normalise_length(np.array([embeddings[group].mean(axis=0) for group in groups]))


@dataclass(frozen=True, eq=False)
class CosineModels:
    """One unit vector for each model, (model_count, dimension), and the `embed` that made them."""

    embed: Callable[[AudioDataset], Array]
    vectors: Array

    def score_tests(self, tests: AudioDataset) -> Array:
        return self.embed(tests) @ self.vectors.T


@dataclass(frozen=True)
class EmbeddingSystem(System[CosineModels]):
    """Cosine scoring against the mean of each speaker's length-normalised embeddings.

    Attributes
    ----------
    compute_embedding : From `Audio` to a (dimension,) array. Several threads call it at once.
    threshold : The cosine at or above which `verify` accepts.
    """

    name: str
    compute_embedding: Callable[[Audio], Array]
    _: KW_ONLY
    threshold: float | None = None
    uses_estimate = False

    def __post_init__(self) -> None:
        if not callable(self.compute_embedding):
            raise InputError(
                f"{self.name}: compute_embedding must be callable, got {self.compute_embedding!r}."
            )

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> CosineModels:
        vectors = average_by_model(self.embed_dataset(data.enrolment), data.enrolment)
        return CosineModels(self.embed_dataset, vectors)

    def embed_dataset(self, dataset: AudioDataset) -> Array:
        """(recording_count, dimension) unit vectors, computed once for each dataset."""
        key = compute_cache_key("embeddings", self, dataset)
        return memo.MEMORY_CACHE.get_or_compute(key, lambda: self._compute_embeddings(dataset))

    def _compute_embeddings(self, dataset: AudioDataset) -> Array:
        embeddings = map_threads(
            lambda index: np.array(self.compute_embedding(dataset.load_audio(index)), np.float64),
            range(len(dataset)),
            label=f"Computing embeddings with {self.name}",
        )
        expected_shape = (max(embeddings[0].shape, default=1) or 1,)
        for recording, embedding in zip(dataset.recordings, embeddings, strict=True):
            if embedding.shape != expected_shape:
                raise InputError(
                    f"{self.name}: the embedding of {recording.name} has shape {embedding.shape}; "
                    f"expected one shape (dimension,) for all recordings, such as {expected_shape}."
                )
            if not np.isfinite(embedding).all():
                raise InputError(f"{self.name}: the embedding of {recording.name} has NaN or inf.")
        return normalise_length(np.array(embeddings))
