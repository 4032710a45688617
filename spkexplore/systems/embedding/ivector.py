"""The `i-vector` system, trained on the corpus's clean background, with cosine or PLDA scoring.

docs/methods.md gives the development data on which the sizes were chosen.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spkexplore.compensation.ubms import MAX_BACKGROUND_DURATION, subsample_to_duration, train_ubm
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.errors import InputError
from spkexplore.features.front_end import LPCC, extract_dataset_features
from spkexplore.models.gmm import Gmm, accumulate_statistics
from spkexplore.models.ivector import TotalVariability, extract_ivectors, train_total_variability
from spkexplore.models.plda import (
    Plda,
    Whitening,
    fit_whitening,
    normalise_length,
    score_plda,
    train_plda,
)
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import ComposedSystem, EnrolmentData, Pipeline, System
from spkexplore.systems.gmm.enrolment import split_background, split_frames
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Frames

MAX_IVECTOR_DIM = 100
_MAX_DIM_PER_SEGMENT = 2 / 3  # Whitening needs more background segments than dimensions.
_EM_ITERATIONS = 5
_PLDA_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class IvectorExtractor:
    """The mapping from speech to whitened i-vectors of unit length.

    Attributes
    ----------
    background_vectors : (segment_count, ivector_dim), of the segments that it was trained on.
    background_speakers : (segment_count,) speaker indices.
    """

    ubm: Gmm
    total_variability: TotalVariability
    whitening: Whitening
    background_vectors: Array
    background_speakers: Array

    def embed_utterances(self, utterances: list[Frames]) -> Array:
        """Return (utterance_count, ivector_dim) unit vectors from LPCC frames."""
        statistics = map_threads(lambda frames: accumulate_statistics(self.ubm, frames), utterances)
        ivectors = extract_ivectors(self.ubm, self.total_variability, statistics)
        return normalise_length(self.whitening.apply(ivectors))

    def embed_dataset(self, dataset: AudioDataset) -> Array:
        """Return (recording_count, ivector_dim) unit vectors."""
        return self.embed_utterances([f.vectors for f in extract_dataset_features(dataset, LPCC)])


@dataclass(frozen=True, eq=False)
class _TrainedArrays:
    loadings: Array
    ivectors: Array
    speakers: Array


@cache_on_disk
def _train_arrays(background: AudioDataset, ubm: Gmm) -> _TrainedArrays:
    subset = subsample_to_duration(background, MAX_BACKGROUND_DURATION)
    segments, speakers = split_background(subset, LPCC)
    statistics = map_threads(lambda frames: accumulate_statistics(ubm, frames), segments)
    ivector_dim = min(MAX_IVECTOR_DIM, int(_MAX_DIM_PER_SEGMENT * len(segments)), ubm.means.size)
    if ivector_dim < 2:
        raise InputError(
            f"i-vector: the background gives {len(segments)} segments of about 2.5 s of speech, "
            "and at least 3 are needed. Add background speech."
        )
    model = train_total_variability(ubm, statistics, ivector_dim, iterations=_EM_ITERATIONS)
    return _TrainedArrays(model.loadings, extract_ivectors(ubm, model, statistics), speakers)


@memoize
def train_ivector_extractor(background: AudioDataset, mixture_count: int) -> IvectorExtractor:
    """Train a UBM of `mixture_count` Gaussians, T and the whitening on `background`."""
    ubm = train_ubm(background, LPCC, mixture_count)
    arrays = _train_arrays(background, ubm)
    whitening = fit_whitening(arrays.ivectors)
    vectors = normalise_length(whitening.apply(arrays.ivectors))
    model = TotalVariability(arrays.loadings)
    return IvectorExtractor(ubm, model, whitening, vectors, arrays.speakers)


@memoize
def _train_background_plda(background: AudioDataset, mixture_count: int) -> Plda:
    extractor = train_ivector_extractor(background, mixture_count)
    vectors, speakers = extractor.background_vectors, extractor.background_speakers
    return train_plda(vectors, speakers, shrinkage=_PLDA_SHRINKAGE)


@memoize
def _embed_tests(background: AudioDataset, mixture_count: int, tests: AudioDataset) -> Array:
    return train_ivector_extractor(background, mixture_count).embed_dataset(tests)


@memoize
def _embed_enrolment(
    background: AudioDataset, mixture_count: int, enrolment: AudioDataset
) -> tuple[Array, Array]:
    """Return each model's mean i-vector over test-length segments, and its segment count."""
    features = extract_dataset_features(enrolment, LPCC)
    segments = [
        split_frames(np.concatenate([features[index].vectors for index in group]))
        for group in enrolment.recordings.indices_by_model.values()
    ]
    extractor = train_ivector_extractor(background, mixture_count)
    vectors = extractor.embed_utterances([frames for each in segments for frames in each])
    counts = np.array([len(each) for each in segments])
    return np.add.reduceat(vectors, np.cumsum(counts) - counts) / counts[:, None], counts


@dataclass(frozen=True, eq=False)
class IvectorModels:
    """Each model's mean i-vector, (model_count, ivector_dim), over `segment_counts` segments.

    Scores are cosines, or log-likelihood ratios if there is a `plda` model.
    """

    background: AudioDataset
    mixture_count: int
    vectors: Array
    segment_counts: Array
    plda: Plda | None

    def embed(self, tests: AudioDataset) -> Array:
        """Return (test_count, ivector_dim) unit vectors."""
        return _embed_tests(self.background, self.mixture_count, tests)

    def score_tests(self, tests: AudioDataset) -> Array:
        if self.plda is None:
            return self.embed(tests) @ normalise_length(self.vectors).T
        return score_plda(self.plda, self.embed(tests), self.vectors, self.segment_counts)


@dataclass(frozen=True)
class IvectorSystem(System[IvectorModels]):
    """The backend of `i-vector`. Its UBM has `Settings.small_mixtures` Gaussians."""

    scoring: Literal["cosine", "plda"] = "cosine"
    name = "i-vector"
    uses_estimate = False

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> IvectorModels:
        training = (data.background, settings.small_mixtures)
        plda = _train_background_plda(*training) if self.scoring == "plda" else None
        return IvectorModels(*training, *_embed_enrolment(*training, data.enrolment), plda)

    def list_parts(self) -> dict[str, str]:
        return {"plda": "PLDA"}

    def with_part(self, part: str) -> IvectorSystem:
        return replace(self, scoring="plda")


IVECTOR = ComposedSystem(
    "i-vector",
    "i-vector",
    "Each recording's stacked means are reduced to one short vector, and vectors are compared.",
    Pipeline(IvectorSystem()),
)
