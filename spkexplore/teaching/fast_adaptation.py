"""The measured savings of the thesis's two fast adaptations (Pillay 2010, sections 6.2 and 6.4).

Both speed up the adaptation that Multi-SNR CT-Norm repeats for every trial: one adapts only the
means that the test needs, and the other stores each enrolment frame's alignment beforehand. Each
function here studies one test, with its own noise estimate and the UBM that it picks from the bank.
M counts mixtures, D dimensions and N the stored alignments of a frame, which is `top_k`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.features.front_end import HOP, LPCC, extract_dataset_features, extract_features
from spkexplore.models.adaptation import adapt_means
from spkexplore.models.gmm import Alignment, Gmm, align_frames, compute_posteriors
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import raise_if_cancelled
from spkexplore.systems.gmm.config import build_bank_noise, get_ubm
from spkexplore.systems.gmm.enrolment import align_dataset, gather_statistics
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Decibels, Seconds

_TIMED_SPEAKER_COUNT = 12
ADAPTATION_METHODS = {
    "multi-snr-ct-norm": "Fresh alignments",
    "fast-ct-norm+all-alignments": "All alignments stored",
    "fast-ct-norm": "Only the best stored",
}


@dataclass(frozen=True, eq=False)
class Alignments:
    """The voiced frames of one enrolment recording. `fresh` (T, M) holds their posteriors in the
    test's noise, and `stored` (T, N) the mixtures that were best in the bank's noise."""

    fresh: Array
    stored: Array

    @property
    def ranked(self) -> Array:
        """(T, M): each frame's posteriors, largest first, as in Figure 6.8."""
        return np.sort(self.fresh, axis=1)[:, ::-1]

    @property
    def top_mass_percent(self) -> float:
        """The percentage of a frame that its best N mixtures hold, on average."""
        return float(100 * self.ranked[:, : self.stored.shape[1]].sum(axis=1).mean())

    @property
    def stored_mass_percent(self) -> float:
        """The same for the N that were stored, which Algorithm 1 assumes to be the same ones."""
        return float(100 * np.take_along_axis(self.fresh, self.stored, axis=1).sum(axis=1).mean())


@dataclass(frozen=True)
class AdaptationCost:
    """One method's multiply-adds, CPU time and stored alignment bytes, per speaker and UBM."""

    system: str
    operations: float
    seconds: Seconds
    stored_bytes: float


@dataclass(frozen=True, eq=False)
class AdaptationProfile:
    """The alignments and costs of adapting the models for one test.

    Attributes
    ----------
    level : The SNR of the selected UBM.
    required_means_percent : (test frames,) the percentage of means used up to each speech frame.
    costs : One for each of `ADAPTATION_METHODS`, in order.
    front_end_seconds : CPU time per speaker to add noise and extract features, with any method.
    """

    level: Decibels | None
    alignments: Alignments
    required_means_percent: Array
    costs: tuple[AdaptationCost, ...]
    front_end_seconds: Seconds

    @property
    def frame_times(self) -> Array:
        """The seconds of voiced speech heard at each point of `required_means_percent`."""
        return HOP * np.arange(1, len(self.required_means_percent) + 1)

    @property
    def claimed_saving(self) -> float:
        """The thesis's (M − N) / M in percent, from which it claims over 95% (section 6.5.2)."""
        return 100 * (1 - self.alignments.stored.shape[1] / self.alignments.fresh.shape[1])

    def compute_savings(self, cost: AdaptationCost) -> tuple[float, float, float]:
        """Percent saved over fresh alignments: operations, time, and time with the front end."""
        fresh = self.costs[0]
        saved = fresh.seconds - cost.seconds
        return (
            100 * (1 - cost.operations / fresh.operations),
            100 * saved / fresh.seconds,
            100 * saved / (fresh.seconds + self.front_end_seconds),
        )


def compute_required_means(mixtures: Array, size: int) -> Array:
    """From each frame's top `mixtures` (T, K): the percentage of all `size` seen up to each."""
    _, first = np.unique(mixtures, return_index=True)
    return 100 * np.bincount(first // mixtures.shape[1], minlength=len(mixtures)).cumsum() / size


def count_adaptation_operations(frames: float, ubm: Gmm, stored: int | None) -> float:
    """Multiply-adds to adapt one model, with `stored` alignments a frame or None for fresh ones.

    A Gaussian costs 1 + 2D (eq. 6.9), adding a frame to a mixture's sums 1 + D, and each final
    mean D (eq. 6.8).
    """
    size, feature_dim = ubm.means.shape
    alignment_operations = size * (1 + 2 * feature_dim) if stored is None else 0
    return (
        frames * (alignment_operations + (stored or size) * (1 + feature_dim)) + size * feature_dim
    )


def _measure_cpu_time(function: Callable[[], object]) -> Seconds:
    """Return the thread's CPU time per call of `function`, the minimum of three runs."""
    times = []
    for _ in range(3):
        raise_if_cancelled()
        start, call_count = time.thread_time(), 0
        while (elapsed := time.thread_time() - start) < 0.02:  # Some clocks tick every 16 ms.
            function()
            call_count += 1
        times.append(elapsed / call_count)
    return min(times)


def _measure_cost(
    system: str, noisy: AudioDataset, ubm: Gmm, stored: list[Alignment] | None, relevance: float
) -> AdaptationCost:
    features, groups = (
        extract_dataset_features(noisy, LPCC),
        noisy.recordings.indices_by_speaker.values(),
    )

    def adapt_speakers() -> None:
        for group in groups:
            adapt_means(ubm, gather_statistics(ubm, features, group, stored), relevance=relevance)

    frames = sum(len(each.vectors) for each in features) / len(groups)
    operations = count_adaptation_operations(
        frames, ubm, stored[0].mixtures.shape[1] if stored else None
    )
    size = sum(each.mixtures.nbytes + each.posteriors.nbytes for each in stored or ())
    return AdaptationCost(
        system, operations, _measure_cpu_time(adapt_speakers) / len(groups), size / len(groups)
    )


@memoize
def profile_adaptation(
    corpus: Corpus, condition: Condition, test: int = 0, settings: Settings = DEFAULT_SETTINGS
) -> AdaptationProfile:
    """Profile each of `ADAPTATION_METHODS` for `corpus.test[test]`, on up to 12 speakers."""
    batch = build_batch(corpus, condition, settings).select_tests([test])
    batch = add_noise_estimate(batch, settings, blind=condition.estimate == "blind")
    (segment,) = Engine(get_system("multi-snr-ct-norm"), settings).build_segments(batch)
    models, front_end = segment.cohort.models, LPCC
    level = models.get_bank_snr(models.select_variant(batch.tests))
    ubm = get_ubm(models.config, models.data, settings, level)
    groups = list(batch.enrolment.recordings.indices_by_model.values())[:_TIMED_SPEAKER_COUNT]
    enrolment = batch.enrolment.select([index for group in groups for index in group])
    noisy = enrolment.with_transforms(models.data.compensation)
    offline = enrolment.with_transforms(build_bank_noise(settings, level, enrolment.rate))
    all_alignments, top_alignments = (
        align_dataset(offline, front_end, ubm, top_k, keep_all_frames=True)
        for top_k in (settings.mixtures, settings.top_k)
    )
    costs = tuple(
        _measure_cost(system, noisy, ubm, stored, settings.relevance)
        for system, stored in zip(
            ADAPTATION_METHODS, (None, all_alignments, top_alignments), strict=True
        )
    )
    front_end_seconds = _measure_cpu_time(
        lambda: [
            extract_features(noisy.load_samples(i), noisy.rate, front_end)
            for i in range(len(noisy))
        ]
    )
    enrolment_features, test_features = (
        extract_dataset_features(noisy, front_end)[0],
        extract_dataset_features(batch.tests, front_end)[0],
    )
    return AdaptationProfile(
        level,
        Alignments(
            compute_posteriors(ubm, enrolment_features.vectors),
            top_alignments[0].mixtures[enrolment_features.frame_indices],
        ),
        compute_required_means(
            align_frames(ubm, test_features.vectors, top_k=settings.top_k).mixtures,
            len(ubm.weights),
        ),
        costs,
        front_end_seconds / len(groups),
    )
