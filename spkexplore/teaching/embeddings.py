"""Supervectors, i-vectors and neural embeddings of the same recordings, in quiet and in noise.

The network costs far more than a GMM, so everything here runs on `select_subset(corpus)`.
"""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.compensation.ubms import train_ubm
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Corpus, Recordings, concatenate_recordings
from spkexplore.errors import InputError
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.features.front_end import LPCC, extract_dataset_features, extract_features
from spkexplore.models.adaptation import adapt_means
from spkexplore.models.gmm import Gmm, accumulate_statistics
from spkexplore.models.plda import normalise_length
from spkexplore.models.supervectors import build_supervector
from spkexplore.systems.embedding.ivector import train_ivector_extractor
from spkexplore.systems.embedding.network import (
    SpeakerNetwork,
    has_model,
    run_extractor,
    split_windows,
)
from spkexplore.systems.settings import DEFAULT_SETTINGS
from spkexplore.units import Array, Frames, Seconds

SPEAKER_COUNT = 20
MIN_SPEAKER_COUNT = 3
TESTS_PER_SPEAKER = 5
ENROLMENT_DURATION: Seconds = 8
SEGMENT_DURATION: Seconds = 2  # The network's shortest input that needs no looping.
ENCODER_TITLES = {"supervector": "Supervector", "i-vector": "i-vector", "network": "Network"}


def list_encoders() -> tuple[str, ...]:
    """The keys of `ENCODER_TITLES` that can run without a download."""
    return tuple(name for name in ENCODER_TITLES if name != "network" or has_model())


def _select_indices(length: int, max_count: int) -> list[int]:
    """Up to `max_count` evenly spaced indices below `length`."""
    return [round(index) for index in np.linspace(0, length - 1, min(max_count, length))]


def select_subset(corpus: Corpus) -> Corpus:
    """Return up to `SPEAKER_COUNT` evenly spaced speakers who are both enrolled and tested.

    Each has the first `ENROLMENT_DURATION` of their enrolment, in segments, and the start of
    their first `TESTS_PER_SPEAKER` tests. The background is whole, and any trial list is dropped.
    """
    speakers = [name for name in corpus.enrol.speakers if name in corpus.test.indices_by_speaker]
    speakers = [speakers[index] for index in _select_indices(len(speakers), SPEAKER_COUNT)]
    if len(speakers) < MIN_SPEAKER_COUNT:
        raise InputError(
            f"{corpus.name} has {len(speakers)} speakers with both an enrolment and a test, and "
            f"this comparison needs at least {MIN_SPEAKER_COUNT}."
        )
    joined = (concatenate_recordings(corpus.enrol.of(name)) for name in speakers)
    enrol = Recordings(replace(r.truncate(ENROLMENT_DURATION), model_id=None) for r in joined)
    tests = (test for name in speakers for test in corpus.test.of(name)[:TESTS_PER_SPEAKER])
    return Corpus(
        corpus.name,
        corpus.background,
        AudioDataset(enrol).split_recordings(SEGMENT_DURATION).recordings,
        Recordings(test.truncate(SEGMENT_DURATION) for test in tests),
        synthetic=corpus.synthetic,
    )


def compute_supervector(ubm: Gmm, frames: Frames) -> Array:
    """(mixture_count × feature_dim,): the scaled offsets of the means adapted to `frames`."""
    return build_supervector(ubm, adapt_means(ubm, accumulate_statistics(ubm, frames)).means)


def embed_dataset(encoder: str, background: AudioDataset, dataset: AudioDataset) -> Array:
    """(recording_count, dimension) unit vectors. `encoder` is a key of `ENCODER_TITLES`."""
    if encoder == "network":
        return SpeakerNetwork().embed_dataset(dataset)
    if encoder == "i-vector":
        extractor = train_ivector_extractor(background, DEFAULT_SETTINGS.small_mixtures)
        return extractor.embed_dataset(dataset)
    ubm = train_ubm(background, LPCC, DEFAULT_SETTINGS.mixtures)
    features = extract_dataset_features(dataset, LPCC)
    return normalise_length(np.array([compute_supervector(ubm, f.vectors) for f in features]))


@dataclass(frozen=True, eq=False)
class SpeakerVectors:
    """One condition's vectors.

    Attributes
    ----------
    models : (speaker_count, dimension), the mean of each speaker's unit enrolment vectors.
    tests : (test_count, dimension) unit vectors.
    truth : (test_count,) each test's row of `models`.
    """

    speakers: tuple[str, ...]
    models: Array
    tests: Array
    truth: Array

    @property
    def cosines(self) -> Array:
        """(test_count, speaker_count)."""
        return self.tests @ normalise_length(self.models).T

    @property
    def target_cosine(self) -> float:
        """The mean cosine of a test and its own speaker's model."""
        return float(self.cosines[np.arange(len(self.truth)), self.truth].mean())

    @property
    def nontarget_cosine(self) -> float:
        return float(self.cosines[self.truth[:, None] != np.arange(len(self.models))].mean())

    @property
    def identified_count(self) -> int:
        """The number of tests whose nearest model is their own speaker's."""
        return int((self.cosines.argmax(axis=1) == self.truth).sum())


def compute_drift(corpus: Corpus, condition: Condition, encoder: str) -> dict[str, SpeakerVectors]:
    """Return the subset's vectors in three steps.

    `quiet` is clean, `noise` has the noise of `condition` in the tests, and `pmc` also has the
    pooled estimate of that noise in the enrolments.
    """
    subset, settings = select_subset(corpus), DEFAULT_SETTINGS
    batch = add_noise_estimate(build_batch(subset, condition, settings), settings)
    pmc = AddEstimate(batch.estimate, settings.seed) if batch.estimate else None
    speakers, groups = subset.enrol.speakers, subset.enrol.indices_by_speaker.values()
    truth = np.array([speakers.index(test.speaker) for test in subset.test])

    def build_vectors(enrolment: AudioDataset, tests: AudioDataset) -> SpeakerVectors:
        segments = embed_dataset(encoder, batch.background, enrolment)
        models = np.array([segments[group].mean(axis=0) for group in groups])
        return SpeakerVectors(
            speakers, models, embed_dataset(encoder, batch.background, tests), truth
        )

    return {
        "quiet": build_vectors(batch.enrolment, AudioDataset(batch.tests.recordings)),
        "noise": build_vectors(batch.enrolment, batch.tests),
        "pmc": build_vectors(batch.enrolment.with_transforms(pmc), batch.tests),
    }


def project_to_plane(
    steps: dict[str, SpeakerVectors], speaker_count: int = 4
) -> dict[str, SpeakerVectors]:
    """Project up to `speaker_count` evenly spaced speakers onto one plane for all `steps`.

    Its axes are the first two principal components of those speakers' models and mean tests.
    """
    indices = _select_indices(len(next(iter(steps.values())).speakers), speaker_count)
    means = np.array(
        [
            mean
            for step in steps.values()
            for index in indices
            for mean in (step.models[index], step.tests[step.truth == index].mean(axis=0))
        ]
    )
    centre = means.mean(axis=0)
    axes = np.linalg.svd(means - centre, full_matrices=False).Vh[:2].T
    axes *= np.where((means[0] - centre) @ axes > 0, -1, 1)  # The SVD's signs are arbitrary.

    def project(step: SpeakerVectors) -> SpeakerVectors:
        rows, truth = np.nonzero(step.truth[:, None] == indices)
        models, tests = (
            (each - centre) @ axes for each in (step.models[indices], step.tests[rows])
        )
        return SpeakerVectors(tuple(step.speakers[i] for i in indices), models, tests, truth)

    return {name: project(step) for name, step in steps.items()}


@dataclass(frozen=True)
class EncoderCost:
    """The length of an encoder's vector, its parameters' size, and its CPU time for one test."""

    dimension: int
    megabytes: float
    cpu_seconds: Seconds


def measure_costs(corpus: Corpus, encoders: tuple[str, ...]) -> dict[str, EncoderCost]:
    """Time each encoder on the subset's first test, in this thread, as the best of three runs."""
    background, audio = AudioDataset(corpus.background), select_subset(corpus).test[0].audio
    costs = {}
    for encoder in encoders:
        embed, byte_count = _load_encoder(encoder, background)
        seconds = timeit.repeat(partial(embed, audio), timer=time.thread_time, number=1, repeat=3)
        costs[encoder] = EncoderCost(embed(audio).size, byte_count / 1e6, min(seconds))
    return costs


def _load_encoder(encoder: str, background: AudioDataset) -> tuple[Callable[[Audio], Array], int]:
    """Return an uncached function from audio to a vector, and its parameters' size in bytes."""

    def extract_frames(audio: Audio) -> Frames:
        return extract_features(audio.samples, audio.rate, LPCC).vectors

    def count_bytes(ubm: Gmm) -> int:
        return 4 * (ubm.weights.size + ubm.means.size + ubm.variances.size)

    if encoder == "network":
        network = SpeakerNetwork()
        session, byte_count = network.load_extractor(), Path(network).stat().st_size
        return lambda audio: run_extractor(session, split_windows(audio)[0]), byte_count
    if encoder == "i-vector":
        extractor = train_ivector_extractor(background, DEFAULT_SETTINGS.small_mixtures)
        byte_count = count_bytes(extractor.ubm) + extractor.total_variability.loadings.nbytes
        return lambda audio: extractor.embed_utterances([extract_frames(audio)]), byte_count
    ubm = train_ubm(background, LPCC, DEFAULT_SETTINGS.mixtures)
    return lambda audio: compute_supervector(ubm, extract_frames(audio)), count_bytes(ubm)
