"""Ablation of `robust`, the accuracy of its blind noise estimate, and its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spkexplore.audio.sound import Audio, slice_circular
from spkexplore.compensation.denoising import compute_noise_spectrum
from spkexplore.compensation.estimates import compute_implied_snr, estimate_blind_noise
from spkexplore.compensation.tracking import estimate_snr_track, track_noise
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.batch import build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.experiment.trial import inspect_trial
from spkexplore.features.front_end import HOP
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.scoring.metrics import Detection
from spkexplore.systems.base import System
from spkexplore.systems.robust.models import RobustConfig
from spkexplore.systems.robust.system import build_robust_system
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Decibels

COMPARED_SYSTEMS = ("t-norm", "ct-norm", "multi-snr-ct-norm", "robust")
DENOISING_SYSTEMS = (
    "t-norm",
    "score-pruning",
    "spectral-subtraction",
    "wiener",
    "ct-norm",
    "robust",
)

# (label, RobustConfig changes). Each step's changes are applied on top of the previous step's.
_MODEL_STEPS: tuple[tuple[str, dict[str, Any]], ...] = (
    (
        "PMC on LPCC",
        {"mfcc": False, "subtract": False, "matched_ubm": False, "project": False, "copies": 1},
    ),
    ("+ UBM matched to the noise", {"matched_ubm": True}),
    ("+ fine MFCC", {"mfcc": True}),
    ("+ noise subtracted on both sides", {"subtract": True}),
    ("+ speaker directions", {"project": True}),
    ("+ a second noisy copy", {"copies": 2}),
)
_BLIND_STEPS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("Quietest stretches, looped", {"surrogate": False, "tracking": False}),
    ("+ surrogate noise", {"surrogate": True}),
    ("+ tracking and segments", {"tracking": True}),
)


def build_ablation_systems(*, blind: bool = False) -> Sequence[System]:
    """Return one system per ablation step; the last is equivalent to `robust`."""
    systems, config = [], RobustConfig()
    for label, changes in _BLIND_STEPS if blind else _MODEL_STEPS:
        config = replace(config, **changes)
        systems.append(build_robust_system(config, label))
    return systems


def subsample_tests(corpus: Corpus, speaker_count: int = 30) -> Corpus:
    """Keep the first test of each of the first `speaker_count` enrolled speakers."""
    tested = [name for name in corpus.enrol.speakers if name in corpus.test.indices_by_speaker]
    return replace(
        corpus, test=Recordings(corpus.test.of(name)[0] for name in tested[:speaker_count])
    )


def run_ablation(
    corpus: Corpus, condition: Condition, settings: Settings = DEFAULT_SETTINGS
) -> list[Result]:
    """Evaluate each model step or, if `condition.estimate` is blind, each estimation step."""
    return [
        evaluate(corpus, condition, system, settings)[system.name]
        for system in build_ablation_systems(blind=condition.estimate == "blind")
    ]


def denoise_test(
    corpus: Corpus, condition: Condition, test: int, settings: Settings = DEFAULT_SETTINGS
) -> dict[str, Audio]:
    """Return `corpus.test[test]` under `condition`, untreated and after each denoiser, by label."""
    claim = corpus.test[test].speaker
    trial = inspect_trial(corpus, condition, (), test=test, claim=claim, settings=settings)
    return {
        "As recorded": trial.get_test_audio(),
        "Spectral subtraction": trial.get_test_audio("spectral-subtraction"),
        "Wiener filter": trial.get_test_audio("wiener"),
    }


@dataclass(frozen=True)
class NoiseComparison:
    """One noisy test, its true noise and the blind estimate, all at the same gain."""

    noisy: Audio
    true: Audio
    estimated: Audio

    @property
    def snrs(self) -> tuple[Decibels, Decibels]:
        """The true and the estimated SNR of the whole recording."""
        return compute_implied_snr(self.true.samples), compute_implied_snr(self.estimated.samples)

    def compute_snr_tracks(self) -> tuple[Array, Array, Array]:
        """Return frame times in seconds, and the true and estimated SNR in dB; each (frames,)."""
        true, estimated = (
            estimate_snr_track(a.samples, a.rate) for a in (self.true, self.estimated)
        )
        return (np.arange(len(true)) + 0.5) * HOP, true, estimated

    def compute_spectra(self) -> tuple[Array, Array, Array]:
        """Return frequencies in Hz, and the true and estimated noise level in dB; each (bins,)."""
        true, estimated = (
            10 * np.log10(compute_noise_spectrum(a)) for a in (self.true, self.estimated)
        )
        return np.linspace(0, self.true.rate / 2, len(true)), true, estimated


def estimate_test_noise(
    corpus: Corpus, condition: Condition, test: int, settings: Settings = DEFAULT_SETTINGS
) -> NoiseComparison:
    """Estimate the noise of one test from the noisy recording alone."""
    tests = build_batch(corpus, condition, settings).tests
    if condition.noise is None:
        raise InputError("condition.snr is None, so there is no noise to estimate. Give an SNR.")
    noisy = tests.load_samples(test)
    speech = build_batch(corpus, replace(condition, snr=None), settings).tests.load_samples(test)
    estimated = track_noise(noisy, tests.rate)
    if estimated is None:
        estimated = slice_circular(estimate_blind_noise(noisy, tests.rate), 0, len(noisy))
    sounds = {"noisy": noisy, "true": noisy - speech, "estimated": estimated}
    scopes = compute_cache_key(tests).scopes
    return NoiseComparison(
        *(Audio(samples, tests.rate, name, scopes) for name, samples in sounds.items())
    )


def compute_reliability(
    detection: Detection, *, bin_count: int = 12, min_count: int = 5
) -> tuple[Array, Array]:
    """Return the centres of score bins from -6 to 6, and the empirical LLR in each.

    Bins with fewer than `min_count` target or non-target trials are omitted.
    """
    edges = np.linspace(-6, 6, bin_count + 1)
    target_counts, nontarget_counts = (
        np.histogram(scores, edges)[0] for scores in (detection.targets, detection.nontargets)
    )
    is_populated = (target_counts >= min_count) & (nontarget_counts >= min_count)
    empirical_llrs = np.log(
        target_counts[is_populated]
        / len(detection.targets)
        / (nontarget_counts[is_populated] / len(detection.nontargets))
    )
    return ((edges[:-1] + edges[1:]) / 2)[is_populated], empirical_llrs
