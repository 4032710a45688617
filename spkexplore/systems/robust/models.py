"""The models that `robust` builds for one noise: a projection, a UBM and every speaker."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from spkexplore.audio.sound import NARROW_RATE, Audio, slice_circular
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.compensation.power_pmc import (
    FramePowers,
    compute_dataset_powers,
    compute_joint_features,
)
from spkexplore.compensation.surrogate import generate_surrogate_noise
from spkexplore.compensation.ubms import subsample_to_duration, train_ubm_from_frames
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.features.front_end import HOP, Features
from spkexplore.models.adaptation import compute_cross_llr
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
from spkexplore.models.projection import fit_speaker_projection
from spkexplore.models.training import compute_variance_floor, run_m_step
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import RawScores
from spkexplore.systems.gmm.enrolment import adapt_speakers
from spkexplore.systems.gmm.scoring import score_utterances
from spkexplore.systems.robust.powers import load_powers
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Decibels, Frames, Hertz, Seconds

_BACKGROUND_DURATION: Seconds = 1_100
_MIN_DURATION_PER_SPEAKER: Seconds = 4
_PROJECTED_FRACTION = 0.6
_SPEAKER_BATCH_SIZE = 64  # Bounds the memory for any number of speakers.
_CLEAN_SNR: Decibels = 100.0


@dataclass(frozen=True)
class RobustConfig:
    """The components of `robust`. Each can be turned off for an ablation.

    Attributes
    ----------
    mfcc, lpcc : The two halves of the feature vector.
    subtract : Subtract the noise's mean spectrum from the MFCC, on both sides of the trial.
    matched_ubm : Re-estimate the UBM in the noise, from alignments stored for clean speech.
    project : Keep only the directions in which speakers differ in that noise.
    copies : Copies of each enrolment, each with another segment of the noise.
    surrogate : Synthesise noise that resembles a short estimate, instead of looping it.
    channel : Match the enrolment, cohort and background to the tests' estimated channel.
    tracking : With a blind estimate, track the noise and compensate segment by segment.
    """

    mfcc: bool = True
    lpcc: bool = True
    subtract: bool = True
    matched_ubm: bool = True
    project: bool = True
    copies: int = 2
    surrogate: bool = True
    channel: bool = True
    tracking: bool = True


@dataclass(frozen=True)
class JointFeatureExtractor:
    """Turns frame powers into features for one `noise`. None is no noise."""

    config: RobustConfig
    rate: Hertz
    noise: FramePowers | None = None
    seed: int = 0

    def extract_features(self, powers: FramePowers, *, keep_all_frames: bool = False) -> Features:
        """The features of a recording that already holds the noise."""
        floor = self.noise.spectrum if self.noise and self.config.subtract else None
        mfcc, lpcc = self.config.mfcc, self.config.lpcc
        return compute_joint_features(
            powers, self.rate, floor, mfcc=mfcc, lpcc=lpcc, keep_all_frames=keep_all_frames
        )

    def extract_with_noise(self, powers: FramePowers, seed_index: int, copy: int = 0) -> Features:
        """The features of a clean recording with the noise added."""
        start = derive_seed(self.seed, "estimate", copy, seed_index)
        return self.extract_features(powers.add_noise(self.noise, start) if self.noise else powers)


@dataclass(frozen=True)
class FeatureSpace:
    """What all speakers share in one noise: features, their `projection` (feature_dim, output_dim),
    the UBM of the projected features, and the `snr` that the noise stands for. Speech counts
    as audible where it is above `floor`."""

    extractor: JointFeatureExtractor
    projection: Array
    ubm: Gmm
    snr: Decibels
    floor: FramePowers | None

    def project_test(self, test: FramePowers) -> tuple[Frames, Array, Seconds]:
        """A test's vectors, their frame indices, and the duration of speech above the noise."""
        features, noise = self.extractor.extract_features(test), self.floor
        indices = features.frame_indices
        count = (
            len(indices) if noise is None else test.detect_frames_above_noise(noise)[indices].sum()
        )
        return features.vectors @ self.projection, indices, count * HOP


@dataclass(frozen=True)
class RobustModels:
    """`speakers` in a `space`, with two quality measures of shape (model_count,): `consistency`,
    the LLR of one half of each enrolment against the other, and `speech_durations` in seconds."""

    space: FeatureSpace
    speakers: MapAdaptedModels
    consistency: Array
    speech_durations: Array
    top_k: int

    def score_tests(self, tests: AudioDataset) -> RawScores:
        rate = tests.rate
        projected = map_threads(
            lambda i: self.space.project_test(
                FramePowers.from_samples(tests.load_samples(i), rate)
            ),
            range(len(tests)),
        )
        utterances, _, durations = map(list, zip(*projected, strict=True))
        return RawScores(
            score_utterances(self.speakers, utterances, top_k=self.top_k),
            {
                "test_seconds": np.array(durations),
                "estimated_snr": np.full(len(tests), self.space.snr),
                "narrowband": np.full(len(tests), float(rate == NARROW_RATE)),
            },
            {"consistency": self.consistency, "enrol_seconds": self.speech_durations},
        )


def _subsample_background(background: AudioDataset) -> AudioDataset:
    """A few seconds from many speakers, which estimates between-speaker variation best."""
    speaker_count = len(background.recordings.speakers)
    duration = max(_BACKGROUND_DURATION / speaker_count, _MIN_DURATION_PER_SPEAKER)
    truncated = replace(background, recordings=background.recordings.truncate_per_speaker(duration))
    return subsample_to_duration(truncated, _BACKGROUND_DURATION)


@memoize
@cache_on_disk
def _align_clean(background: AudioDataset, mfcc: bool, lpcc: bool, mixture_count: int) -> Alignment:
    """The alignment of every frame of the clean `background`, recording after recording."""
    extract = JointFeatureExtractor(RobustConfig(mfcc, lpcc), background.rate).extract_features
    powers = compute_dataset_powers(background)
    ubm = train_ubm_from_frames([extract(each).vectors for each in powers], mixture_count)
    frames = np.concatenate([extract(each, keep_all_frames=True).vectors for each in powers])
    return align_frames(ubm, frames, top_k=2)


def _fit_projection_and_ubm(
    background: AudioDataset, extractor: JointFeatureExtractor, mixture_count: int
) -> tuple[Array, Gmm]:
    """Frames keep their clean alignments, so the mixtures still partition the speech. EM on noisy
    frames would assign mixtures to the noise."""
    background, config = _subsample_background(background), extractor.config
    stored = _align_clean(
        replace(background, transforms=()), config.mfcc, config.lpcc, mixture_count
    )
    powers, recordings = load_powers(background), background.recordings
    features = map_threads(
        lambda i: extractor.extract_with_noise(powers[i], recordings[i].noise_seed_index),
        range(len(powers)),
    )
    starts = np.cumsum([0, *(each.frame_count for each in powers[:-1])])
    rows = np.concatenate(
        [s + each.frame_indices for s, each in zip(starts, features, strict=True)]
    )
    frames, mixtures = np.concatenate([each.vectors for each in features]), stored.mixtures[rows]

    projection = np.eye(frames.shape[1], dtype=np.float32)
    if config.project:
        speakers = np.unique([r.speaker for r in recordings], return_inverse=True)[1]
        speakers = np.repeat(speakers, [len(each.frame_indices) for each in features])
        output_dim = round(_PROJECTED_FRACTION * frames.shape[1])
        projection = fit_speaker_projection(frames, mixtures[:, 0], speakers, output_dim)
    frames = frames @ projection
    statistics = accumulate_aligned_statistics(
        frames, mixtures, stored.posteriors[rows], mixture_count, second_order=True
    )
    shape = (mixture_count, frames.shape[1])
    prior = Gmm(np.ones(mixture_count), np.zeros(shape), np.ones(shape))
    return projection, run_m_step(prior, statistics, compute_variance_floor(frames))


@memoize
def fit_feature_space(
    config: RobustConfig, background: AudioDataset, estimate: Audio | None, settings: Settings
) -> FeatureSpace:
    rate, noise, snr = background.rate, None, _CLEAN_SNR
    if estimate is not None:
        samples, snr = estimate.samples, compute_implied_snr(estimate.samples)
        if config.surrogate:
            samples = generate_surrogate_noise(samples, rate, seed=settings.seed)
        noise = FramePowers.from_samples(slice_circular(samples, 0, max(len(samples), rate)), rate)
    extractor = JointFeatureExtractor(config, rate, noise, settings.seed)
    ubm_extractor = extractor if config.matched_ubm else JointFeatureExtractor(config, rate)
    projection, ubm = _fit_projection_and_ubm(background, ubm_extractor, settings.mixtures)
    return FeatureSpace(extractor, projection, ubm, snr, noise)


class _EnrolmentStatistics(NamedTuple):
    """The statistics of each half of one model's enrolment, and its speech duration."""

    halves: tuple[SufficientStatistics, SufficientStatistics]
    speech_duration: Seconds


@memoize
def build_models(
    config: RobustConfig,
    background: AudioDataset,
    enrolment: AudioDataset,
    estimate: Audio | None,
    settings: Settings,
) -> RobustModels:
    """Everything needed to score tests in the noise of `estimate`."""
    space = fit_feature_space(config, background, estimate, settings)
    copy_count, extract = config.copies if estimate else 1, space.extractor.extract_with_noise

    def gather_statistics(
        dataset: AudioDataset, powers: list[FramePowers], group: list[int]
    ) -> _EnrolmentStatistics:
        halves = []
        for copy in range(copy_count):
            features = [
                extract(powers[i], dataset.recordings[i].noise_seed_index, copy) for i in group
            ]
            frames = np.concatenate([each.vectors for each in features]) @ space.projection
            halves.append([accumulate_statistics(space.ubm, h) for h in np.array_split(frames, 2)])
        first, second = (sum_statistics(list(half)) for half in zip(*halves, strict=True))
        return _EnrolmentStatistics((first, second), sum(powers[i].speech_duration for i in group))

    statistics: list[_EnrolmentStatistics] = []
    groups = enrolment.recordings.indices_by_model.values()
    for batch in batched(groups, _SPEAKER_BATCH_SIZE, strict=False):
        dataset = enrolment.select(chain(*batch))
        gather = partial(gather_statistics, dataset, load_powers(dataset))
        statistics += map_threads(gather, dataset.recordings.indices_by_model.values())
    # Copies add no evidence of the speaker, so the prior is weighted by their count too.
    relevance, halves = settings.relevance * copy_count, [each.halves for each in statistics]
    return RobustModels(
        space,
        adapt_speakers(space.ubm, [sum_statistics(list(pair)) for pair in halves], relevance),
        np.array(
            [compute_cross_llr(space.ubm, *pair, relevance=relevance) for pair in halves],
            np.float32,
        ),
        np.array([each.speech_duration for each in statistics], np.float32),
        settings.top_k,
    )
