"""A corpus under a condition, in the form that the engine scores."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from spkexplore.audio.channel_estimation import ChannelEstimate
from spkexplore.audio.channels import (
    Reverberate,
    Telephone,
    filter_telephone_band,
    parse_channels,
)
from spkexplore.audio.files import resample_audio
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.profiles import Snr
from spkexplore.audio.sound import NARROW_RATE, Audio, crossfade_loop
from spkexplore.compensation.estimates import estimate_blind_noise, estimate_leading_noise
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.corpus.recordings import Corpus, Lexicon, Recordings
from spkexplore.experiment.condition import Condition
from spkexplore.runtime.cache_key import compute_cache_key, create_private_scope
from spkexplore.systems.settings import Settings
from spkexplore.units import Hertz, Samples


@dataclass(frozen=True)
class EvaluationBatch:
    """Tests that share one noise estimate, and the speakers to score them against.

    Attributes
    ----------
    cohort : The speech of the normalisation cohort. By default it is `enrolment` itself.
    extra_enrolment : Further speakers, from outside the corpus. Their columns come last.
    estimate : The tests' noise, as far as it is known. None if there is none.
    is_blind : `estimate` came from the one test recording itself.
    enrol_estimate : The enrolment's own noise, for bilateral PMC.
    true_noise : The transform that added the tests' noise. Only `matched` systems receive it.
    noise_filters : The transforms that the noise passed through after it was added.
    channel_tests : The tests from which their channel is estimated: all of the corpus's, or with a
        blind estimate only the one.
    test_channel, extra_channel : Estimates for `tests` and `extra_enrolment`, if already made.
    """

    background: AudioDataset
    enrolment: AudioDataset
    tests: AudioDataset
    cohort: AudioDataset
    extra_enrolment: AudioDataset | None = None
    estimate: Audio | None = None
    is_blind: bool = False
    enrol_estimate: Audio | None = None
    true_noise: AddNoise | None = None
    noise_filters: tuple[AudioTransform, ...] = ()
    lexicon: Lexicon = ()
    channel_tests: AudioDataset | None = None
    test_channel: ChannelEstimate | None = None
    extra_channel: ChannelEstimate | None = None

    @property
    def enrolments(self) -> list[AudioDataset]:
        return [self.enrolment, self.extra_enrolment] if self.extra_enrolment else [self.enrolment]

    @property
    def model_ids(self) -> tuple[str, ...]:
        """The model of each score column."""
        return tuple(name for each in self.enrolments for name in each.recordings.model_ids)

    def select_tests(self, indices: Iterable[int]) -> EvaluationBatch:
        return replace(self, tests=self.tests.select(indices))


@dataclass(frozen=True)
class _TelephoneBand:
    rate: Hertz

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        return filter_telephone_band(samples, self.rate)


def _build_noise(noise: Audio | None, snr: Snr | None, rate: Hertz, seed: int) -> AddNoise | None:
    if noise is None or snr is None:
        return None
    return AddNoise(resample_audio(noise, rate), snr, seed)


def _build_transforms(
    channel_names: tuple[str, ...], noise: AddNoise | None, rate: Hertz, seed: int
) -> tuple[list[AudioTransform | None], tuple[AudioTransform, ...]]:
    """One side's transforms, and those of them that filter its noise. The noise joins the speech
    after any leading room, and before the first microphone, clipping or codec."""
    channels = parse_channels(channel_names, rate=rate, seed=seed)
    split = next((i for i, each in enumerate(channels) if not each.is_acoustic), len(channels))
    noise_filters = tuple(each for each in channels[split:] if each.filters_noise)
    return [*channels[:split], noise, *channels[split:]], noise_filters


def build_batch(corpus: Corpus, condition: Condition, settings: Settings) -> EvaluationBatch:
    """All of the corpus's tests under `condition`, with no estimate of their noise yet."""
    max_rate = NARROW_RATE if condition.is_narrowband else settings.rate or corpus.rate
    corpus = corpus.resample(min(max_rate, corpus.rate))
    rate, seed, tests = corpus.rate, settings.seed, corpus.test
    if condition.test_seconds:
        tests = Recordings(test.truncate(condition.test_seconds) for test in tests)
    test_noise = _build_noise(condition.noise, condition.snr, rate, seed)
    test_transforms, noise_filters = _build_transforms(condition.channel, test_noise, rate, seed)
    if condition.reverb:
        test_transforms.insert(0, Reverberate(condition.reverb, rate, seed))
    if condition.telephone:
        test_transforms.append(Telephone(rate))
        noise_filters += (_TelephoneBand(rate),)
    enrol_noise = _build_noise(condition.enrol_noise, condition.enrol_snr, rate, seed)
    transforms, enrol_filters = _build_transforms(condition.enrol_channel, enrol_noise, rate, seed)

    def build_enrolment(recordings: Recordings) -> AudioDataset:
        if condition.enrol_seconds:
            recordings = recordings.truncate_per_speaker(condition.enrol_seconds)
        return AudioDataset(recordings).with_transforms(*transforms)

    enrolment, enrol_estimate = build_enrolment(corpus.enrol), None
    if enrol_noise and condition.estimate == "blind":
        enrol_estimate = _estimate_blind(enrolment)
    elif enrol_noise:
        enrol_estimate = _estimate_leading(enrol_noise, enrolment, enrol_filters, settings)
    test_dataset = AudioDataset(tests).with_transforms(*test_transforms)
    return EvaluationBatch(
        background=AudioDataset(corpus.background),
        enrolment=enrolment,
        tests=test_dataset,
        channel_tests=test_dataset,
        cohort=build_enrolment(corpus.cohort) if corpus.cohort else enrolment,
        enrol_estimate=enrol_estimate,
        true_noise=test_noise,
        noise_filters=noise_filters,
        lexicon=corpus.lexicon,
    )


def _estimate_blind(noisy: AudioDataset) -> Audio:
    parts = [estimate_blind_noise(noisy.load_samples(i), noisy.rate) for i in range(len(noisy))]
    samples = parts[0] if len(parts) == 1 else crossfade_loop(parts, noisy.rate)
    return Audio(samples, noisy.rate, "estimate", noisy.scopes)


def _estimate_leading(
    noise: AddNoise, noisy: AudioDataset, filters: tuple[AudioTransform, ...], settings: Settings
) -> Audio:
    estimate = estimate_leading_noise(noise, noisy.recordings, settings.estimate_seconds)
    if not filters:
        return estimate
    samples = estimate.samples
    for noise_filter in filters:
        samples = noise_filter(samples, 0)
    return Audio(samples, estimate.rate, estimate.name, compute_cache_key(estimate).scopes)


def add_noise_estimate(
    batch: EvaluationBatch, settings: Settings, *, blind: bool = False
) -> EvaluationBatch:
    """`batch` with the estimate that its tests yield."""
    if blind:
        estimate = _estimate_blind(batch.tests)
        return replace(batch, estimate=estimate, is_blind=True, channel_tests=batch.tests)
    if batch.true_noise is None:
        return batch
    estimate = _estimate_leading(batch.true_noise, batch.tests, batch.noise_filters, settings)
    return replace(batch, estimate=estimate)


def mark_transient(batch: EvaluationBatch) -> EvaluationBatch:
    """`batch` for a single use: what depends on its estimate leaves the cache with it."""
    if batch.estimate is None:
        return batch
    scopes = batch.estimate.scopes | create_private_scope()
    return replace(batch, estimate=replace(batch.estimate, scopes=scopes))
