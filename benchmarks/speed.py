"""Time the package against the NumPy and scikit-learn baselines, and compare their scores.

python -m benchmarks.speed [commands] [pooled] [per-trial] [ubm] [svm] [snr]      (default: all)
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import baseline
from benchmarks.workloads import build_thesis_sized_corpus
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.compensation.ubms import train_ubm
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.features.front_end import LPCC, extract_dataset_features
from spkexplore.models.gmm import compute_log_likelihood
from spkexplore.models.svm import SvmOptions, fit_svm_space, train_svms
from spkexplore.models.training import train_gmm
from spkexplore.runtime.paths import DATA
from spkexplore.runtime.threads import CORE_COUNT
from spkexplore.systems.gmm.enrolment import split_background
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Frames

SCORE_TOLERANCE = 0.02
ALL_MIXTURES = Settings(top_k=DEFAULT_SETTINGS.mixtures)
get_thesis_sized_corpus = cache(build_thesis_sized_corpus)

type Case = tuple[Corpus, Condition]


class Timing(NamedTuple):
    """Median seconds over some calls, and the last call's result."""

    wall: float
    cpu: float
    value: Any


def time_calls(function: Callable[[Any], Any], arguments: Iterable[Any] = (None,)) -> Timing:
    durations = []
    for argument in arguments:
        wall, cpu = time.perf_counter(), time.process_time()
        value = function(argument)
        durations.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = np.median(durations, axis=0)
    return Timing(wall, cpu, value)


def print_comparison(label: str, package: Timing, reference: Timing) -> None:
    print(
        f"  {label}: {package.wall:.3f} s against {reference.wall:.3f} s, "
        f"{reference.wall / package.wall:.1f} times; in CPU time {package.cpu:.3f} s against "
        f"{reference.cpu:.3f} s, {reference.cpu / package.cpu:.1f} times",
        flush=True,
    )


def check_agreement(actual: Array, expected: Array) -> None:
    difference = float(np.abs(actual - expected).max())
    if not difference <= SCORE_TOLERANCE:
        raise SystemExit(f"The scores differ from the baseline's by up to {difference:.3g}.")
    print(f"    Scores agree within {difference:.1g}.", flush=True)


def run_baseline(make_scorer: baseline.ScorerFactory, thread_count: int, case: Case) -> Array:
    """Mixing is timed on both sides; the clean UBM, which is trained once, on neither."""
    batch = add_noise_estimate(build_batch(*case, DEFAULT_SETTINGS), DEFAULT_SETTINGS)
    enrolment = batch.enrolment.with_transforms(
        AddEstimate(batch.estimate) if batch.estimate else None
    )
    groups = enrolment.recordings.indices_by_speaker.values()
    with threadpool_limits(thread_count):
        return baseline.score_ct_norm(
            train_ubm(batch.background, LPCC, DEFAULT_SETTINGS.mixtures),
            [[enrolment.load_samples(index) for index in group] for group in groups],
            [batch.tests.load_samples(index) for index in range(len(batch.tests))],
            make_scorer,
        )


def time_baseline(make_scorer: baseline.ScorerFactory, cases: list[Case]) -> Timing:
    """Time with one BLAS thread or one for each core, whichever is faster on ten tests."""
    corpus, condition = cases[0]
    pilot = [(replace(corpus, test=Recordings(corpus.test[:10])), condition)]
    runs = [partial(run_baseline, make_scorer, count) for count in (CORE_COUNT, 1)]
    return time_calls(min(runs, key=lambda run: time_calls(run, pilot).wall), cases)


def run_package(settings: Settings, case: Case) -> Result:
    return evaluate(*case, "ct-norm", settings)["ct-norm"]


def compare_ct_norm(cases: list[Case], repeat_count: int) -> tuple[Result, ...]:
    """Time both sides with the top five mixtures, and with all. The first case is a warm-up.

    Each setting has cases of its own, so that neither finds the other's features in the cache.
    """
    for settings in (DEFAULT_SETTINGS, ALL_MIXTURES):
        evaluate(*cases[0], "ct-norm", settings)
    slow_cases, fast_cases = cases[1 : 1 + repeat_count], cases[1 + repeat_count :]
    top_five = time_calls(partial(run_package, DEFAULT_SETTINGS), fast_cases)
    full = time_calls(partial(run_package, ALL_MIXTURES), slow_cases)
    reference = time_baseline(baseline.make_full_scorer, slow_cases)
    print_comparison("As shipped, against scikit-learn", top_five, reference)
    print_comparison("All mixtures on both sides", full, reference)
    check_agreement(full.value.scores.final, reference.value)
    print(f"    So top-five scoring is a factor of {full.wall / top_five.wall:.1f}.")
    reference = time_baseline(baseline.make_top_five_scorer, fast_cases[-repeat_count:])
    print_comparison("The top five on both sides, against NumPy", top_five, reference)
    check_agreement(top_five.value.scores.final, reference.value)
    return full.value, run_package(DEFAULT_SETTINGS, slow_cases[-1])


def measure_pooled() -> None:
    print("One pooled ct-norm condition, 130,000 scores")
    noises = ("white", "street", "factory", "office", "pink", "car", "babble")
    cases = [(get_thesis_sized_corpus(), Condition.of(noise, 5)) for noise in noises]
    full, top_five = compare_ct_norm(cases, 1)
    print(f"  EER {full.eer:.2f} with all mixtures, and {top_five.eer:.2f} with the top five")


def measure_per_trial() -> None:
    print("One per-trial test, 100 speakers")
    corpus, condition = get_thesis_sized_corpus(), Condition.of("street", 5, estimate="per-trial")
    compare_ct_norm(
        [(replace(corpus, test=Recordings([t])), condition) for t in corpus.test[:15]], 3
    )


def measure_unseen_snr() -> None:
    corpus, systems = load_corpus("voices"), ("t-norm", "ct-norm", "multi-snr-ct-norm")
    evaluate(corpus, Condition.of("babble", 20), systems)
    snrs = np.arange(9) + 0.37  # No other run has these, so no score is cached.
    timing = time_calls(lambda snr: evaluate(corpus, Condition.of("babble", snr), systems), snrs)
    print(f"One unseen SNR, {', '.join(systems)}: {timing.wall:.3f} s, {timing.cpu:.3f} s of CPU")


def extract_vectors(recordings: Recordings) -> list[Frames]:
    return [each.vectors for each in extract_dataset_features(AudioDataset(recordings), LPCC)]


def measure_ubm_training() -> None:
    """scikit-learn runs until it reaches the package's held-out likelihood, or 100 iterations."""
    voices = load_corpus("voices")
    train, held_out = (np.vstack(extract_vectors(r)) for r in (voices.background, voices.enrol))
    package = time_calls(lambda _: train_gmm(train, 128), range(3))
    target = compute_log_likelihood(package.value, held_out).mean()
    mixture = GaussianMixture(
        128, covariance_type="diag", max_iter=1, warm_start=True, random_state=0
    )
    with (
        threadpool_limits(CORE_COUNT),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        iterations = next(
            (n for n in range(1, 100) if mixture.fit(train).score(held_out) >= target), 100
        )
        # Timed again in one call, since each call to `fit` ends with an extra E step.
        mixture.set_params(max_iter=iterations, warm_start=False, tol=0)
        reference = time_calls(lambda _: mixture.fit(train))
    print(f"UBM training, {len(train):,} frames")
    print_comparison(f"Against {iterations} iterations of scikit-learn", package, reference)
    print(f"    Held-out log-likelihood {target:.2f} against {mixture.score(held_out):.2f}.")


def measure_svms() -> None:
    voices = load_corpus("voices")
    background = AudioDataset(voices.background)
    ubm = train_ubm(background, LPCC, DEFAULT_SETTINGS.mixtures)
    segments, speakers = split_background(background, LPCC)
    space, negatives = fit_svm_space(SvmOptions(), ubm, segments, speakers, relevance=16)
    positives = space.embed_utterances(extract_vectors(voices.enrol)[:25])
    tests = space.embed_utterances(extract_vectors(voices.test))
    labels = np.r_[1, -np.ones(len(negatives))]

    def score_with_linear_svc(_: None) -> Array:
        svms = (
            SVC(kernel="linear", C=100).fit(np.vstack([p, negatives]), labels) for p in positives
        )
        return np.column_stack([tests @ svm.coef_[0] + svm.intercept_[0] for svm in svms])

    reference = time_calls(score_with_linear_svc)
    package = time_calls(
        lambda _: train_svms(space, positives, negatives).compute_decision_values(tests)
    )
    print("25 SVMs, trained and scored")
    print_comparison("Against scikit-learn's linear kernel", package, reference)
    check_agreement(package.value, reference.value)


def measure_commands() -> None:
    voice = "english-prompts"
    enrol, test = (min((DATA / "voices" / role / voice).iterdir()) for role in ("enrol", "test"))
    for arguments in (["--help"], ["verify", "--enrol", str(enrol), "--test", str(test)]):
        command = [sys.executable, "-m", "spkexplore", *arguments]
        subprocess.check_output(command)  # Warms the caches.
        seconds = time_calls(subprocess.check_output, [command] * 5).wall
        print(f"spkexplore {arguments[0]}: {seconds:.2f} s")


BENCHMARKS = {
    "commands": measure_commands,
    "pooled": measure_pooled,
    "per-trial": measure_per_trial,
    "ubm": measure_ubm_training,
    "svm": measure_svms,
    "snr": measure_unseen_snr,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
