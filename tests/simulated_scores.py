"""Gaussian scores with speaker effects, whose population error rates have a closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from spkexplore.scoring.requirement import Requirement, Trials

TARGET_MEAN = 4.2


@dataclass(frozen=True)
class Population:
    """Scores have unit variance, of which `speaker_share` is due to the speakers: for non-targets,
    a quarter to the caller, a quarter to the claimed speaker and half to the pair."""

    speaker_count: int
    tests_per_speaker: int
    speaker_share: float

    def draw_trials(self, rng):
        count, share = self.speaker_count, self.speaker_share
        effects = (rng.normal(size=(count, 1)) + rng.normal(size=count)) / 2
        effects += rng.normal(size=(count, count)) / np.sqrt(2)
        np.fill_diagonal(effects, rng.normal(size=count))
        tests = np.repeat(np.arange(count), self.tests_per_speaker * count)
        models = np.tile(np.arange(count), self.tests_per_speaker * count)
        scores = np.sqrt(share) * effects[tests, models] + TARGET_MEAN * (tests == models)
        scores += np.sqrt(1 - share) * rng.normal(size=len(scores))
        return Trials(scores, tests == models, tests, models)


def compute_true_rates(threshold):
    return 100 * ndtr(-threshold), 100 * ndtr(threshold - TARGET_MEAN)


def simulate_assessments(population, run_count, seed=0):
    """Percentages of runs: the FAR's and the FRR's intervals cover the truth, and a requirement
    passes although its FAR limit, or its FRR limit, is just under the truth (the other is lax)."""
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(run_count):
        threshold = Requirement(1, 10).choose_threshold(population.draw_trials(rng).detection)
        trials = population.draw_trials(rng)
        far, frr = trials.estimate_far(threshold), trials.estimate_frr(threshold)
        true_far, true_frr = compute_true_rates(threshold)
        unmet = Requirement(max(0.999 * true_far, 1e-4), 99), Requirement(99, 0.999 * true_frr)
        outcomes.append(
            [
                far.interval[0] <= true_far <= far.interval[1],
                frr.interval[0] <= true_frr <= frr.interval[1],
                *(requirement.decide_verdict(far, frr) == "pass" for requirement in unmet),
            ]
        )
    return 100 * np.mean(outcomes, axis=0)
