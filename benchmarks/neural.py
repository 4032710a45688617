"""The neural systems: their error rates, their speed, and the constants of `fusion`.

python -m benchmarks.neural eers [--corpus librispeech|an4] [--seeds 0 1] [--step N]
python -m benchmarks.neural speed
python -m benchmarks.neural calibration [--cache DIRECTORY]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration import collect_development_trials, fit_and_print, print_rates
from benchmarks.development import get_test_audio_directory, load_librispeech_background
from benchmarks.verdicts import HELD_OUT_NOISES
from spkexplore import Condition, Settings, evaluate, load_corpus, load_noise
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Recordings
from spkexplore.experiment.batch import build_batch
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import Scores
from spkexplore.systems.embedding import fusion
from spkexplore.systems.embedding.network import SpeakerNetwork, run_extractor, split_windows

SYSTEMS = ("robust", "neural", "neural+as-norm", "neural-ct-norm", "fusion")
DEVELOPMENT_CONDITIONS = ((None, None), ("babble", 0), ("street", -5), ("babble", -5))
VERDICT_CONDITIONS = ("clean", "short", "noise", "room", "gsm")


def report_eers(args: argparse.Namespace) -> None:
    """With `--step N`, each seed takes another Nth of the tests."""
    directory, rows = get_test_audio_directory(), []
    corpus = load_corpus(directory / args.corpus)
    conditions = [Condition()] + [
        Condition.of(
            load_noise(directory / f"noise/{noise}.flac", name=noise), snr, estimate=args.estimate
        )
        for noise in HELD_OUT_NOISES
        for snr in (0, -5)
    ]
    for seed in args.seeds:
        subset = replace(corpus, test=Recordings(corpus.test[seed % args.step :: args.step]))
        for condition in conditions:
            results = evaluate(subset, condition, SYSTEMS, Settings(seed=seed))
            rows.append({"condition": condition.label} | {n: r.eer for n, r in results.items()})
            print(seed, rows[-1], flush=True)
    table = pd.DataFrame(rows).groupby("condition", sort=False).mean()
    table.loc["mean in noise"] = table.iloc[1:].mean()
    table.loc["ratio to neural"] = table.loc["mean in noise"] / table.neural["mean in noise"]
    print(table.round(2).to_string())


def report_speed(args: argparse.Namespace) -> None:
    """A condition of private audio, which no cache holds, against the bare extractor on it."""
    voices, scopes, condition = load_corpus(), create_private_scope(), Condition.of("street", 5)
    enrol, test = (
        Recordings(replace(each, scopes=scopes) for each in role[:: args.step])
        for role in (voices.enrol, voices.test)
    )
    corpus, extractor = replace(voices, enrol=enrol, test=test), SpeakerNetwork().load_extractor()
    batch = build_batch(corpus, condition, Settings())
    datasets: tuple[AudioDataset, ...] = (batch.enrolment, batch.tests)
    windows = [w for dataset in datasets for audio in dataset for w in split_windows(audio)]
    map_threads(lambda window: run_extractor(extractor, window), windows[:4])
    start = time.perf_counter()
    map_threads(lambda window: run_extractor(extractor, window), windows)
    middle = time.perf_counter()
    evaluate(corpus, condition, "neural")
    bare, ours = middle - start, time.perf_counter() - middle
    print(f"Bare extractor {bare:.1f} s; neural {ours:.1f} s; ratio {ours / bare:.2f}")


def fit_in_domain() -> None:
    corpus, sets = load_librispeech_background(), {}
    corpus = replace(corpus, enrol=corpus.enrol.truncate_per_speaker(6))
    for noise, snr in DEVELOPMENT_CONDITIONS:
        results = evaluate(corpus, Condition.of(noise, snr), ["neural-ct-norm", "robust"])
        neural, robust = results.values()
        measures = fusion.compute_quality_measures(neural.scores, robust.scores)
        sets[neural.condition.label] = measures, neural.is_target
    print_rates(fit_and_print("IN_DOMAIN_CALIBRATION", sets, fusion.IN_DOMAIN_CALIBRATION), 0)


def _get_scores(trials: pd.DataFrame, prefix: str) -> Scores:
    """Each trial as a test with one model."""
    raw, final, normalised = (
        trials[[prefix + k]].to_numpy() for k in ("raw", "final", "normalised")
    )
    seconds = trials["robust.test_seconds"].to_numpy()
    return Scores(raw, final, {"normalised": normalised, "test_seconds": seconds})


def fit_calibrations(args: argparse.Namespace) -> None:
    fit_in_domain()
    sets = {}
    for name, trials in collect_development_trials(
        "fusion", VERDICT_CONDITIONS, args.cache
    ).items():
        trials = trials.assign(final=trials.score)
        measures = fusion.compute_quality_measures(
            _get_scores(trials, ""), _get_scores(trials, "robust.")
        )
        sets[name] = measures, trials[["is_target"]].to_numpy()
    detections = fit_and_print("OUT_OF_DOMAIN_CALIBRATION", sets, fusion.OUT_OF_DOMAIN_CALIBRATION)
    candidates = np.arange(0, 8, 0.1)
    worst_far = np.max([each.rates_at(candidates)[0] for each in detections.values()], axis=0)
    threshold = float(candidates[np.argmax(worst_far <= 1)])
    print(f"THRESHOLD = {threshold:.1f}")
    print_rates(detections, threshold)


if __name__ == "__main__":
    parts = {"eers": report_eers, "speed": report_speed, "calibration": fit_calibrations}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=parts)
    parser.add_argument("--corpus", choices=("librispeech", "an4"), default="librispeech")
    parser.add_argument("--estimate", default="pooled")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--step", type=int, default=1)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
