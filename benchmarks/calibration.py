"""Fit `robust`'s calibrations and set the default thresholds, on development data alone.

python -m benchmarks.calibration [--cache DIRECTORY] [in_domain] [out_of_domain] [ct_norm]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.development import load_an4_background, load_librispeech_background
from benchmarks.verdicts import build_degradations, collect_trials
from spkexplore.audio.noises import load_noise
from spkexplore.corpus.loading import load_corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.decision import NOT_ENOUGH_SPEECH
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.verification import get_verification_system
from spkexplore.scoring.calibration import Calibration, QualityMeasures, fit_calibration
from spkexplore.scoring.metrics import Detection, build_detection
from spkexplore.systems.robust.calibration import (
    IN_DOMAIN_CALIBRATION,
    OUT_OF_DOMAIN_CALIBRATION,
    compute_quality_measures,
)
from spkexplore.units import Array

DEVELOPMENT_NOISES = ("street", "office", "babble", "car", "operations-room")
FALSE_ACCEPT_PERCENT, MAX_CLEAN_FALSE_ACCEPT_PERCENT = 2, 3
type LabelledMeasures = tuple[QualityMeasures, Array]


def collect_development_trials(
    system: str, conditions: Sequence[str] | None = None, cache: Path | None = None
) -> dict[str, pd.DataFrame]:
    """The trials of `verify` that got a verdict, for each development corpus and condition. Each
    condition takes another two thirds of the tests. A `cache` directory keeps them as CSV files."""
    degradations = build_degradations([load_noise(name) for name in DEVELOPMENT_NOISES])
    corpora, sets = (load_an4_background(), load_librispeech_background()), {}
    for offset, condition in enumerate(conditions or degradations):
        for corpus in corpora:
            name = f"{corpus.name}, {condition}"
            path = cache and cache / f"{system}, {name}.csv"
            if path and path.exists():
                trials = pd.read_csv(path)
            else:
                tests = [test for index, test in enumerate(corpus.test) if (index + offset) % 3]
                resolved = get_verification_system(system)
                trials = collect_trials(resolved, corpus, tests, degradations[condition])
                if path:
                    trials.to_csv(path, index=False)
            sets[name] = trials[~trials.verdict.isin(["refused", NOT_ENOUGH_SPEECH])]
    return sets


def get_measures(trials: pd.DataFrame) -> LabelledMeasures:
    """Each trial as a test with one model."""
    details = {key: trials[key].to_numpy(float) for key in trials.columns if key != "verdict"}
    return compute_quality_measures(details, (len(trials), 1)), trials[["is_target"]].to_numpy()


def fit_and_print(
    title: str, sets: dict[str, LabelledMeasures], current: Calibration
) -> dict[str, Detection]:
    """Refit the measures of `current`, print the result, and return each set's detection."""
    fitted = fit_calibration(list(sets.values()), [name for name, _ in current.weights])
    weights = tuple((name, round(weight, 2)) for name, weight in fitted.weights)
    rounded, detections = Calibration(round(fitted.offset, 2), weights), {}
    print(f"{title} = {rounded}")
    for name, (measures, is_target) in sets.items():
        scores = rounded(measures)
        detections[name] = build_detection(scores[is_target], scores[~is_target])
    return detections


def print_rates(detections: dict[str, Detection], threshold: float) -> None:
    for name, detection in detections.items():
        far, frr = detection.rates_at(threshold)
        print(
            f"  {name:50} EER {detection.eer:4.1f}  Cllr {detection.cllr:.2f}  "
            f"FA {far:4.1f}  FR {frr:4.1f}"
        )


def fit_in_domain(cache: Path | None) -> None:
    conditions = [
        Condition(),
        Condition.of("street", 10),
        Condition.of("office", 5, test_seconds=1.0),
        Condition.of("babble", 0),
        Condition.of("car", 0),
    ]
    sets = {}
    for corpus in (load_corpus("voices"), load_an4_background(), load_librispeech_background()):
        for condition in conditions:
            result = evaluate(corpus, condition, "robust")["robust"]
            measures = compute_quality_measures(result.scores.details, result.is_target.shape)
            sets[f"{corpus.name}, {condition.label}"] = measures, result.is_target
    print_rates(fit_and_print("IN_DOMAIN_CALIBRATION", sets, IN_DOMAIN_CALIBRATION), 0)


def fit_out_of_domain(cache: Path | None) -> None:
    trials = collect_development_trials("robust", cache=cache)
    sets = {name: get_measures(each) for name, each in trials.items()}
    detections = fit_and_print("OUT_OF_DOMAIN_CALIBRATION", sets, OUT_OF_DOMAIN_CALIBRATION)
    candidates = np.arange(0, 8, 0.1)
    fars = {name: each.rates_at(candidates)[0] for name, each in detections.items()}
    is_safe = np.mean(list(fars.values()), axis=0) <= FALSE_ACCEPT_PERCENT
    for name, far in fars.items():
        is_safe &= far <= (MAX_CLEAN_FALSE_ACCEPT_PERCENT if name.endswith("clean") else 100)
    threshold = float(candidates[np.argmax(is_safe)])
    print(f"THRESHOLD = {threshold:.1f}")
    print_rates(detections, threshold)


def fit_ct_norm(cache: Path | None) -> None:
    """The thresholds at which 2% of true speakers are rejected, and 2% of impostors accepted."""
    for condition in ("clean", "gsm"):
        trials = pd.concat(collect_development_trials("ct-norm", [condition], cache).values())
        reject = trials.score[trials.is_target].quantile(FALSE_ACCEPT_PERCENT / 100)
        accept = trials.score[~trials.is_target].quantile(1 - FALSE_ACCEPT_PERCENT / 100)
        print(f"ct-norm, {condition}: ({min(reject, accept):.1f}, {accept:.1f})")


if __name__ == "__main__":
    parts = {"in_domain": fit_in_domain, "out_of_domain": fit_out_of_domain, "ct_norm": fit_ct_norm}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    for part in args.parts:
        parts[part](args.cache)
