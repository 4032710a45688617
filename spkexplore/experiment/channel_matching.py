"""PMC's idea for the channel: pass the enrolment, cohort and background through the tests' channel.

Every channel is estimated from the audio. A dataset gets only the degradations that it lacks.
Of the enrolment's own channel, only the band is applied to the tests.
"""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.signal import fftconvolve, firwin, oaconvolve

from spkexplore.audio.channel_estimation import ChannelEstimate, estimate_channel, sample_indices
from spkexplore.audio.channels import Gsm, Mp3, Telephone
from spkexplore.audio.level import scale_to_reference_level
from spkexplore.audio.sound import WIDE_RATE
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.experiment.batch import EvaluationBatch
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.runtime.memo import memoize
from spkexplore.units import Hertz, Samples, Seconds

_RT60: Seconds = 0.5
_TAIL_GAIN = 0.6  # A direct-to-reverberant ratio of 4.4 dB.
_MP3_BIT_RATE = 24_000
_LOW_PASS_CUTOFF: Hertz = 5_300


@dataclass(frozen=True)
class VaryingRoom:
    """Reverberation with a new impulse response for each block of `_RT60` seconds.

    One response would colour the spectrum in a way that a model mistakes for part of the voice.
    """

    rate: Hertz

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        size = round(_RT60 * self.rate)
        blocks = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
        decay = np.logspace(0, -3, size, dtype=np.float32) * (np.arange(size) > 0.003 * self.rate)
        rng = np.random.default_rng(derive_seed("matched room", noise_seed_index))
        responses = rng.standard_normal(blocks.shape, np.float32) * decay
        tails = fftconvolve(blocks, responses * (_TAIL_GAIN / np.linalg.norm(decay)), axes=1)
        blocks += tails[:, :size]
        blocks[1:, :-1] += tails[:-1, size:]
        return scale_to_reference_level(blocks.ravel()[: len(samples)], self.rate)


@dataclass(frozen=True)
class ClipFraction:
    """Hard clipping of the loudest `fraction` of the samples, at the reference level."""

    fraction: float
    rate: Hertz

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        limit = np.quantile(np.abs(samples), 1 - self.fraction)
        return scale_to_reference_level(samples.clip(-limit, limit), self.rate)


@dataclass(frozen=True)
class LowPass:
    """A steep zero-phase filter below the cutoff of any band-limited recording."""

    rate: Hertz

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        taps = firwin(129, _LOW_PASS_CUTOFF, fs=self.rate, window=("kaiser", 8))
        return oaconvolve(samples, taps.astype(np.float32), mode="same")


@memoize
def estimate_dataset_channel(dataset: AudioDataset) -> ChannelEstimate:
    """The channel that the recordings of `dataset` have in common, after its transforms."""
    return estimate_channel(list(dataset.select(sample_indices(len(dataset)))))


def build_transforms(
    source: ChannelEstimate, target: ChannelEstimate, rate: Hertz
) -> list[AudioTransform]:
    """The transforms that add to speech from `source` what only `target` has, in signal order."""
    is_needed: dict[AudioTransform, bool] = {
        VaryingRoom(rate): target.is_reverberant > source.is_reverberant,
        ClipFraction(target.clipped_fraction, rate): (
            target.clipped_fraction > 2 * source.clipped_fraction
        ),
        Telephone(rate): target.is_telephone_band > source.is_telephone_band,
        Gsm(rate): target.is_gsm > source.is_gsm,
        Mp3(_MP3_BIT_RATE, rate): target.is_band_limited > source.is_band_limited,
        LowPass(rate): target.is_band_limited and rate == WIDE_RATE,
    }
    return [transform for transform, applies in is_needed.items() if applies]


def match_channels(batch: EvaluationBatch) -> tuple[EvaluationBatch, ChannelEstimate]:
    """`batch` with all of its speech in one channel, and the estimate of that channel."""
    rate = batch.tests.rate
    test_channel = batch.test_channel or estimate_dataset_channel(
        batch.channel_tests or batch.tests
    )
    enrol_channel = batch.extra_channel or estimate_dataset_channel(batch.enrolments[-1])
    target = replace(
        test_channel,
        is_telephone_band=test_channel.is_telephone_band or enrol_channel.is_telephone_band,
        is_band_limited=test_channel.is_band_limited or enrol_channel.is_band_limited,
    )
    if target == ChannelEstimate():
        return batch, target

    def match(dataset: AudioDataset, source: ChannelEstimate | None = None) -> AudioDataset:
        source = source or estimate_dataset_channel(dataset)
        return dataset.with_transforms(*build_transforms(source, target, rate))

    enrolment, extra, estimate = match(batch.enrolment), batch.extra_enrolment, batch.estimate
    for transform in build_transforms(test_channel, target, rate):
        estimate = estimate and replace(estimate, samples=transform(estimate.samples, 0))
    matched = replace(
        batch,
        background=match(batch.background),
        enrolment=enrolment,
        cohort=enrolment if batch.cohort is batch.enrolment else match(batch.cohort),
        extra_enrolment=extra and match(extra, enrol_channel),
        tests=match(batch.tests, test_channel),
        estimate=estimate,
    )
    return matched, target
