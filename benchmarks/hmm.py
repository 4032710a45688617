"""Speed, memory and accuracy of the text-dependent systems.

    python -m benchmarks.hmm [--corpus DIR] [--noise NAME|FILE ...] [--accuracy] [--selection]

Models are trained afresh, in a cache of their own. Times leave out numba's one compilation.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.phrase import compute_tracking_accuracy, inspect_phrase
from spkexplore.experiment.snr_grid import snr_grid
from spkexplore.models.hmm.model import Hmm
from spkexplore.plots.phrase import phrase_figure
from spkexplore.plots.theme import serialize_figure
from spkexplore.systems.base import EnrolmentData
from spkexplore.systems.hmm.system import HmmSystem
from spkexplore.systems.settings import DEFAULT_SETTINGS
from spkexplore.systems.slides import SLIDES_SYSTEMS
from tests.oracles.hmm import compute_noisy_means, expand_hmm

BASELINE_PHRASES, BASELINE_SPEAKERS = 4, 3
EXACT_AGREEMENT, PRUNED_AGREEMENT = 1e-4, 5e-3  # Nats per frame: at worst, and at the median.
UNPRUNED_BEAM = 300.0  # Wide enough that pruning changes no score.


def time_call(label: str, function: Callable[[], Any]) -> tuple[Any, float]:
    """Print the time that `function` takes; return its result and its CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:58}{wall:7.2f} s wall {cpu:7.2f} s of processor", flush=True)
    return result, cpu


def warm_up(corpus: Corpus, condition: Condition) -> None:
    """Compile the kernels and import the libraries, on a few recordings."""
    subsets = [Recordings(part[:4]) for part in (corpus.background, corpus.enrol, corpus.test)]
    small = Corpus("few", subsets[0], subsets[1], subsets[2], corpus.lexicon)
    serialize_figure(
        phrase_figure(inspect_phrase(small, condition, test=0, claim=subsets[1][0].speaker))
    )


def train_models(corpus: Corpus) -> tuple[Hmm, np.ndarray]:
    data = EnrolmentData(
        AudioDataset(corpus.background), AudioDataset(corpus.enrol), None, corpus.lexicon
    )
    return HmmSystem().enrol_speakers(data, DEFAULT_SETTINGS).train_models()


def compare_with_hmmlearn(
    corpus: Corpus, condition: Condition, scores: np.ndarray, seconds: float
) -> None:
    """Score some trials with hmmlearn. Its features and compensated models are not timed."""
    system, (hmm, speakers) = HmmSystem("tracked", beam=UNPRUNED_BEAM), train_models(corpus)
    by_length = np.argsort([test.seconds for test in corpus.test])
    reference_times, errors, unpruned_times, unpruned_errors = [], [], [], []
    for part in np.array_split(by_length, BASELINE_PHRASES):
        test, claim = int(part[len(part) // 2]), corpus.enrol.speakers[0]
        start = time.process_time()
        unpruned = inspect_phrase(corpus, condition, system, test=test, claim=claim)
        unpruned_times.append((time.process_time() - start) / len(speakers))
        decoded = unpruned.decoded
        build = partial(
            expand_hmm,
            hmm,
            decoded.graph,
            decoded.chain,
            decoded.model.emissions,
            implementation="scaling",
        )
        general = build().compute_log_likelihood(decoded.frames)
        order = np.argsort(scores[test])  # From the worst fit to the best.
        for speaker in order[np.linspace(0, len(order) - 1, BASELINE_SPEAKERS).astype(int)]:
            model = build(compute_noisy_means(decoded.model, decoded.graph, speakers[speaker]))
            start = time.process_time()
            expected = (
                model.compute_log_likelihood(decoded.frames) - general
            ) / decoded.speech_frames
            reference_times.append(time.process_time() - start)
            errors.append(abs(expected - scores[test, speaker]))
            unpruned_errors.append(abs(expected - unpruned.scores.raw[0, speaker]))
    reference_time = np.mean(reference_times)
    print(f"hmmlearn: {1e3 * reference_time:.0f} ms a trial, over {len(errors)} trials")
    for name, duration, differences in (
        ("As shipped", seconds / scores.size, errors),
        ("Unpruned", float(np.mean(unpruned_times)), unpruned_errors),
    ):
        print(
            f"{name}: {1e3 * duration:.2f} ms, {reference_time / duration:.0f} times as fast; "
            f"scores differ by a median of {np.median(differences):.0e} "
            f"and at most {max(differences):.0e}"
        )
    print(f"The scores' own standard deviation is {scores.std():.2f}")
    if np.median(errors) > PRUNED_AGREEMENT or max(unpruned_errors) > EXACT_AGREEMENT:
        raise SystemExit("The scores do not agree with hmmlearn's.")


def measure_speed(corpus: Corpus, noise: str) -> None:
    condition = Condition.of(noise, "varying")
    warm_up(corpus, condition)
    time_call("Training and enrolment", lambda: train_models(corpus))
    trials = len(corpus.test) * len(corpus.enrol.speakers)
    runs = {
        name: time_call(f"{name}, {trials:,} trials", partial(evaluate, corpus, condition, name))
        for name in ("hmm", "composite-hmm", "tracking-hmm")
    }
    typical = int(np.argsort([test.seconds for test in corpus.test])[len(corpus.test) // 2])
    unseen, claim = Condition.of(noise, "18:-6:12"), corpus.enrol.speakers[0]
    time_call(
        "One phrase in an unseen condition, decoded and drawn",
        lambda: serialize_figure(
            phrase_figure(inspect_phrase(corpus, unseen, test=typical, claim=claim))
        ),
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    results, seconds = runs["composite-hmm"]
    compare_with_hmmlearn(corpus, condition, results["composite-hmm"].scores.raw, seconds)


def measure_accuracy(corpus: Corpus, noises: list[str]) -> None:
    print(f"Clean EER of hmm: {evaluate(corpus, Condition(), 'hmm')['hmm'].eer:.2f}%")
    for noise in noises:
        condition = Condition.of(noise, "varying")
        print(condition.label)
        for system in SLIDES_SYSTEMS:
            eers = [result.eer for result in evaluate(corpus, condition, ["hmm", system]).values()]
            ratio = eers[-1] / eers[0] if eers[0] else np.nan
            print(f"  {system.name:18}{eers[-1]:6.2f}% EER, {ratio:.2f} of hmm's", flush=True)
        for name in ("composite-hmm", "learned-hmm"):
            accuracy = compute_tracking_accuracy(corpus, condition, name)
            print(f"  {name} is within one level on {accuracy:.1f}% of frames", flush=True)


def measure_snr_selection(corpus: Corpus, noises: list[str]) -> None:
    for noise in noises:
        grid = snr_grid(corpus, noise)
        print(f"{noise}: test SNR, then the EER of the clean, true and selected models")
        print(np.column_stack([grid.snrs, grid.clean, grid.true_model, grid.selected]).round(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="digits")
    parser.add_argument("--noise", nargs="+", default=["babble"])
    parser.add_argument("--accuracy", action="store_true", help="every system under varying SNR")
    parser.add_argument("--selection", action="store_true", help="stage two's whole grid")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["SPKEXPLORE_CACHE"]:
        corpus = load_corpus(options.corpus)
        print(f"{corpus.label}, {os.cpu_count()} cores")
        if not (options.accuracy or options.selection):
            measure_speed(corpus, options.noise[0])
        if options.accuracy:
            measure_accuracy(corpus, options.noise)
        if options.selection:
            measure_snr_selection(corpus, options.noise)


if __name__ == "__main__":
    main()
