"""`neural`, with plain cosine scoring, and `neural-ct-norm`, which applies CT-Norm to embeddings.

docs/neural.md gives the method and the development data.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

import numpy as np

from spkexplore.audio.files import resample_audio
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import Audio
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.compensation.power_pmc import FramePowers
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.corpus.recordings import Recording, Recordings, assign_indices
from spkexplore.models.plda import normalise_length
from spkexplore.runtime.memo import memoize
from spkexplore.systems.base import ComposedSystem, EnrolmentData, Pipeline, System
from spkexplore.systems.embedding.network import SpeakerNetwork
from spkexplore.systems.embedding.system import CosineModels, average_by_model
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Decibels, Hertz, Seconds

BANK_NOISES = ("babble", "street")
BANK_SNRS: tuple[Decibels, ...] = (8.0, -2.0)
_MIN_CLEAN_SNR: Decibels = 15.0
_SEGMENT_DURATION: Seconds = 2
_SEGMENT_COUNT = 100
_SEGMENT_SEED_INDEX = 30_000_000  # Above any other recording's noise seed index.


@dataclass(frozen=True)
class NeuralSystem(System[CosineModels]):
    """The cosine between a test's embedding and the mean of the enrolment's."""

    network: SpeakerNetwork = field(default_factory=SpeakerNetwork)
    name = "neural"
    uses_estimate = False

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> CosineModels:
        embed = self.network.embed_dataset
        return CosineModels(embed, average_by_model(embed(data.enrolment), data.enrolment))


def select_segments(background: Recordings) -> Recordings:
    """Up to `_SEGMENT_COUNT` short segments, taken from each speaker in turn."""
    length = round(_SEGMENT_DURATION * background[0].rate)
    ranked: list[tuple[int, Recording]] = []
    for indices in background.indices_by_speaker.values():
        segments = (
            replace(recording, pcm=recording.pcm[start : start + length], text=None)
            for recording in (background[index] for index in indices)
            for start in range(0, max(len(recording.pcm) - length, 0) + 1, length)
        )
        ranked += enumerate(islice(segments, _SEGMENT_COUNT))
    ranked.sort(key=lambda pair: pair[0])
    selected = (segment for _, segment in ranked[:_SEGMENT_COUNT])
    return assign_indices(selected, start=_SEGMENT_SEED_INDEX)


@memoize
def compute_background_mean(
    network: SpeakerNetwork, background: AudioDataset, noise: AudioTransform | None
) -> Array:
    """(dimension,): the mean embedding of background speech in `noise`."""
    segments = replace(background, recordings=select_segments(background.recordings))
    return network.embed_rectified(segments.with_transforms(noise)).mean(axis=0)


def _compute_spectral_shape(noise: Audio) -> Array:
    samples = np.resize(noise.samples, max(len(noise.samples), noise.rate // 4))
    levels = np.log(FramePowers.from_samples(samples, noise.rate).spectrum + 1e-12)
    return levels - levels.mean()


@cache
def _load_bank_noise(name: str, rate: Hertz) -> tuple[Audio, Array]:
    noise = resample_audio(load_noise(name), rate)
    return noise, _compute_spectral_shape(noise)


def select_bank_noise(estimate: Audio, seed: int) -> AddNoise | None:
    """The bank's noise that is nearest to `estimate` in spectral shape and in SNR."""
    snr, shape = compute_implied_snr(estimate.samples), _compute_spectral_shape(estimate)
    if snr >= _MIN_CLEAN_SNR:
        return None
    noises = [_load_bank_noise(name, estimate.rate) for name in BANK_NOISES]
    noise, _ = min(noises, key=lambda pair: np.linalg.norm(pair[1] - shape))
    # Another seed than the tests', in case their noise is this very recording.
    return AddNoise(noise, min(BANK_SNRS, key=lambda level: abs(level - snr)), seed + 1)


@dataclass(frozen=True)
class CompensatedNeuralSystem(System[CosineModels]):
    """Each model is the mean of its clean and its compensated embeddings. The mean embedding of
    background speech, with the same compensation, is subtracted from models and tests.

    Running the network on every enrolment for every test is too slow, so one trial's estimate is
    replaced by the nearest noise of a bank, for the claimed speaker and the cohort alike.
    """

    network: SpeakerNetwork = field(default_factory=SpeakerNetwork)
    name = "compensated-neural"

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> CosineModels:
        noise, estimate, clean = (
            data.compensation,
            data.noise_estimate,
            data.uncompensated_enrolment,
        )
        if noise and estimate and (data.is_blind or estimate.seconds <= settings.estimate_seconds):
            noise = select_bank_noise(estimate, settings.seed)
        mean = compute_background_mean(self.network, data.background, noise)
        embed = self.network.embed_rectified
        embeddings = (embed(clean) + embed(clean.with_transforms(noise))) / 2 - mean
        vectors = average_by_model(embeddings, clean)
        return CosineModels(lambda tests: normalise_length(embed(tests) - mean), vectors)


NEURAL = ComposedSystem(
    "neural",
    "Neural",
    "A pretrained network turns each recording into one vector, and vectors are compared.",
    Pipeline(NeuralSystem()),
)
NEURAL_CT_NORM = ComposedSystem(
    "neural-ct-norm",
    "Neural CT-Norm",
    "The network also hears every enrolment in the test's noise, the cohort's too; then T-Norm.",
    Pipeline(CompensatedNeuralSystem(), "pmc", norm="ct-norm"),
)
