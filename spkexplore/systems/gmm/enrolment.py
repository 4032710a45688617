"""Speaker models under a `GmmConfig`."""

import numpy as np

from spkexplore.compensation.ubms import subsample_to_duration
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.features.front_end import (
    Features,
    FrontEnd,
    extract_dataset_features,
    extract_frames_by_speaker,
)
from spkexplore.models.adaptation import adapt_all_parameters, adapt_means
from spkexplore.models.codebook import train_codebook
from spkexplore.models.fast_scoring import MapAdaptedModels
from spkexplore.models.gmm import (
    Alignment,
    Gmm,
    SufficientStatistics,
    accumulate_aligned_statistics,
    accumulate_statistics,
    align_frames,
    sum_statistics,
)
from spkexplore.models.svm import fit_svm_space, train_svms
from spkexplore.models.training import train_gmm
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import EnrolmentData
from spkexplore.systems.gmm.config import GmmConfig, build_bank_noise, get_enrolment_noise, get_ubm
from spkexplore.systems.gmm.scoring import IndependentModels, TrainedModels
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Decibels, Frames, Seconds

_SEGMENT_FRAMES = 250  # About the speech frames of a three-second test.
_MAX_SVM_BACKGROUND: Seconds = 3_000


def split_frames(frames: Frames) -> list[Frames]:
    """Cut `frames` into equal segments, each about as long as a test."""
    return np.array_split(frames, max(round(len(frames) / _SEGMENT_FRAMES), 1))


def split_background(background: AudioDataset, front_end: FrontEnd) -> tuple[list[Frames], Array]:
    """Background features in test-length segments, and the speaker index of each segment."""
    segments, speakers = [], []
    for speaker, recordings in enumerate(extract_frames_by_speaker(background, front_end)):
        speaker_segments = split_frames(np.concatenate(recordings))
        segments += speaker_segments
        speakers += [speaker] * len(speaker_segments)
    return segments, np.array(speakers)


@memoize
def align_dataset(
    dataset: AudioDataset,
    front_end: FrontEnd,
    ubm: Gmm,
    top_k: int,
    *,
    keep_all_frames: bool = False,
) -> list[Alignment]:
    """Each recording's alignment. Algorithm 1's offline step needs `keep_all_frames`, because the
    VAD selects other frames in another noise."""
    features = extract_dataset_features(dataset, front_end, keep_all_frames=keep_all_frames)
    return map_threads(lambda each: align_frames(ubm, each.vectors, top_k=top_k), features)


def gather_statistics(
    ubm: Gmm,
    features: list[Features],
    indices: list[int],
    stored: list[Alignment] | None = None,
    mixture_indices: Array | None = None,
) -> SufficientStatistics:
    """The statistics of the recordings at `indices`, from fresh alignments or `stored` ones."""
    if stored is None:
        frames = np.concatenate([features[i].vectors for i in indices])
        return accumulate_statistics(ubm, frames, mixture_indices=mixture_indices)
    return sum_statistics(
        [
            accumulate_aligned_statistics(
                features[i].vectors,
                stored[i].mixtures[features[i].frame_indices],
                stored[i].posteriors[features[i].frame_indices],
                len(ubm.weights),
            )
            for i in indices
        ]
    )


def adapt_speakers(
    ubm: Gmm, statistics: list[SufficientStatistics], relevance: float
) -> MapAdaptedModels:
    means = [adapt_means(ubm, each, relevance=relevance).means for each in statistics]
    return MapAdaptedModels.from_means(ubm, np.array(means, np.float32))


@memoize
def train_models(
    config: GmmConfig,
    data: EnrolmentData,
    settings: Settings,
    bank_snr: Decibels | None,
    mixture_indices: Array | None,
) -> TrainedModels:
    """The models on the UBM for `bank_snr`. With `mixture_indices`, only those are adapted."""
    front_end, relevance, rate = config.front_end, settings.relevance, data.enrolment.rate
    noise = get_enrolment_noise(config, settings, bank_snr, rate)
    features = extract_dataset_features(data.enrolment.with_transforms(noise), front_end)
    groups = data.enrolment.recordings.indices_by_model.values()
    if config.model == "map":
        ubm, stored = get_ubm(config, data, settings, bank_snr), None
        if config.alignments in ("stored", "stored-top"):
            bank_noise = build_bank_noise(settings, bank_snr, rate)
            offline = data.uncompensated_enrolment.with_transforms(bank_noise)
            top_k = settings.top_k if config.alignments == "stored-top" else settings.mixtures
            stored = align_dataset(offline, front_end, ubm, top_k, keep_all_frames=True)
        statistics = map_threads(
            lambda group: gather_statistics(ubm, features, group, stored, mixture_indices), groups
        )
        return adapt_speakers(ubm, statistics, relevance)

    speech = [np.concatenate([features[i].vectors for i in group]) for group in groups]
    size = settings.small_mixtures
    if config.model == "vq":
        return IndependentModels([train_codebook(f, size, seed=settings.seed) for f in speech])
    if config.model == "decoupled":
        return IndependentModels(map_threads(lambda f: train_gmm(f, size, iterations=2), speech))
    ubm = get_ubm(config, data, settings, bank_snr)
    if config.model == "map-all":
        statistics = map_threads(lambda f: accumulate_statistics(ubm, f, second_order=True), speech)
        gmms = [adapt_all_parameters(ubm, each, relevance=relevance) for each in statistics]
        return IndependentModels(gmms, ubm)
    background = subsample_to_duration(data.background, _MAX_SVM_BACKGROUND)
    background = background.with_transforms(data.compensation, noise)
    segments, speakers = split_background(background, front_end)
    space, negatives = fit_svm_space(config.svm, ubm, segments, speakers, relevance=relevance)
    return train_svms(space, space.embed_utterances(speech), negatives)
