"""`robust` against the thesis on LibriSpeech's enrolled and unknown speakers, and on noises that
played no part in its design. Nothing is fitted or part here.

python -m benchmarks.robust [pooled] [blind] [channels] [--seeds N]
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.development import get_test_audio_directory, halve_tests
from spkexplore.audio.noises import load_noise
from spkexplore.compensation.estimates import EstimateKind
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.systems.robust.models import RobustConfig
from spkexplore.systems.robust.system import build_robust_system
from spkexplore.systems.settings import Settings

BASELINE = "multi-snr-ct-norm"
NOISES = ("construction", "city", "cafe")


def build_conditions(snrs: tuple[float | str, ...]) -> list[Condition]:
    noises = [
        load_noise(get_test_audio_directory() / "noise" / f"{name}.flac", name=name)
        for name in NOISES
    ]
    return [Condition.of(noise, snr) for noise in noises for snr in snrs]


def compare_systems(
    corpus: Corpus,
    conditions: list[Condition],
    estimates: tuple[EstimateKind, EstimateKind],
    seeds: int,
) -> None:
    """Print both systems' EERs, averaged over the seeds, and then over the conditions."""
    means = []
    for condition in conditions:
        rows = [
            [
                evaluate(corpus, replace(condition, estimate=estimate), name, Settings(seed=seed))[
                    name
                ].row()
                for seed in range(seeds)
            ]
            for name, estimate in zip((BASELINE, "robust"), estimates, strict=True)
        ]
        means.append([np.mean([row["eer"] for row in each]) for each in rows])
        costs = ", ".join(
            f"{key} {np.mean([row[key] for row in rows[1]]):.2f}"
            for key in ("cllr", "actual_dcf", "min_dcf")
        )
        print(
            f"{condition.label:30} {means[-1][0]:5.2f} -> {means[-1][1]:5.2f}   {costs}", flush=True
        )
    baseline, candidate = np.mean(means, axis=0)
    print(
        f"{'mean':30} {baseline:5.2f} -> {candidate:5.2f}   ratio {candidate / baseline:.2f}",
        flush=True,
    )


def run_pooled(corpus: Corpus, seeds: int) -> None:
    for conditions in (
        build_conditions((5, 0)),
        [Condition()],
        [Condition.of("car", snr) for snr in (5, 0)],
    ):
        compare_systems(corpus, conditions, ("pooled", "pooled"), seeds)
    for condition in (Condition(), build_conditions((5,))[0]):
        runs = (evaluate(corpus, condition, "t-norm", Settings(seed=n)) for n in range(seeds))
        print(f"t-norm, {condition.label}: {np.mean([run['t-norm'].eer for run in runs]):.2f}")


def drop_unknown_speakers(corpus: Corpus) -> Corpus:
    """The unknown speakers' tests would double the time, and add no target trial."""
    return replace(
        corpus, test=Recordings(t for t in corpus.test if t.speaker in corpus.enrol.speakers)
    )


def run_blind(corpus: Corpus, seeds: int) -> None:
    for snrs in ((5, 0), ("varying",)):
        compare_systems(
            halve_tests(drop_unknown_speakers(corpus)),
            build_conditions(snrs),
            ("per-trial", "blind"),
            seeds,
        )


def run_channels(corpus: Corpus, seeds: int) -> None:
    """`t-norm`, and `robust` without and with channel matching. One seed."""
    unmatched = replace(build_robust_system(RobustConfig(channel=False)), name="unmatched")
    names = ("gsm", "mp3:24k", "room:0.5", "clip:20")
    for condition in (Condition(telephone=True), *(Condition(channel=(name,)) for name in names)):
        results = evaluate(corpus, condition, ["t-norm", unmatched, "robust"])
        eers = ", ".join(f"{name} {result.eer:.1f}" for name, result in results.items())
        print(f"{condition.label:45} {eers}", flush=True)


if __name__ == "__main__":
    parts = {"pooled": run_pooled, "blind": run_blind, "channels": run_channels}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for part in args.parts:
        parts[part](load_corpus(get_test_audio_directory() / "librispeech"), args.seeds)
