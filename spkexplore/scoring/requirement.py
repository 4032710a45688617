"""Testing a requirement on the FAR and the FRR at one fixed threshold. Rates are in percent.

An interval is Wilson's at the effective number of independent trials, which comes from the
variance of the bootstrap over speakers. Unlike the bootstrap's percentiles, it stays valid when
errors are few, and it extrapolates to more speakers.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
lazy from scipy.special import ndtri, stdtrit

from spkexplore.errors import require_between
from spkexplore.scoring.bootstrap import SpeakerTrials
from spkexplore.scoring.metrics import Detection, compute_detection, compute_wilson_interval
from spkexplore.units import Array

type Verdict = Literal["pass", "fail", "cannot tell"]
MAX_SPEAKER_FACTOR = 100
# With errors from few speakers, the bootstrap cannot see how strongly errors cluster. This
# correlation within a cluster is then assumed, with the weight of this many clusters with errors.
_PRIOR_CORRELATION, _PRIOR_CLUSTER_COUNT = 0.2, 3
# Speakers' error rates are right-skewed, so a sample with too low a rate also understates their
# variance. This factor on the speakers' part of it was chosen by simulation.
_SKEW_ALLOWANCE = 1.3


@dataclass(frozen=True)
class Rate:
    """`value` percent of `trial_count` trials, worth `effective_count` independent ones."""

    value: float
    trial_count: int
    effective_count: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        if not self.effective_count:
            return 0.0, 100.0
        low, high = compute_wilson_interval(self.value, self.effective_count)
        return min(low, self.value), max(high, self.value)


@dataclass(frozen=True, eq=False)
class Trials:
    """Flat arrays of one length. Both sides' speakers are integers from one numbering."""

    scores: Array
    is_target: Array
    test_speakers: Array
    model_speakers: Array

    def select(self, mask: Array) -> Trials:
        arrays = self.scores, self.is_target, self.test_speakers, self.model_speakers
        return Trials(*(array[mask] for array in arrays))

    @cached_property
    def detection(self) -> Detection:
        return compute_detection(
            self.scores,
            self.is_target,
            test_speakers=self.test_speakers,
            model_speakers=self.model_speakers,
        )

    def estimate_far(self, threshold: float) -> Rate | None:
        """None if there is no non-target trial."""
        return self.select(~self.is_target)._estimate_rate(threshold)

    def estimate_frr(self, threshold: float) -> Rate | None:
        """None if there is no target trial."""
        return self.select(self.is_target)._estimate_rate(threshold)

    def _estimate_rate(self, threshold: float) -> Rate | None:
        """The error rate of trials of one label. A cluster is one pair of speakers."""
        if not (trial_count := len(self.scores)):
            return None
        tests, models, is_target = self.test_speakers, self.model_speakers, bool(self.is_target[0])
        is_error = (self.scores >= np.float64(threshold)) != is_target
        fraction = float(is_error.mean())
        speaker_count = min(len(np.unique(tests)), len(np.unique(models)))
        if speaker_count < 2:
            return Rate(100 * fraction, trial_count, 0.0)
        clusters = tests.astype(np.int64) * (int(models.max()) + 1) + models
        sizes = np.unique(clusters, return_counts=True)[1].astype(np.float64)
        prior_effect = 1 + (sizes @ sizes / trial_count - 1) * _PRIOR_CORRELATION
        informative_count = min(len(np.unique(clusters[mask])) for mask in (is_error, ~is_error))
        design_effect = 1.0
        if informative_count:
            trials = SpeakerTrials(self.scores, self.is_target, tests, models)
            variance = np.nanvar(trials.resample_rates(threshold)[is_target][1:] / 100)
            variance *= speaker_count / (speaker_count - 1)
            variance_ratio = variance * trial_count / (fraction * (1 - fraction))
            design_effect += _SKEW_ALLOWANCE * max(float(variance_ratio) - 1, 0.0)
        prior_weight = _PRIOR_CLUSTER_COUNT / (_PRIOR_CLUSTER_COUNT + informative_count)
        design_effect += prior_weight * max(float(prior_effect) - design_effect, 0.0)
        design_effect *= (stdtrit(speaker_count - 1, 0.975) / ndtri(0.975)) ** 2
        return Rate(100 * fraction, trial_count, float(trial_count / design_effect))


@dataclass(frozen=True)
class Requirement:
    """At most `far` percent of false accepts and `frr` percent of false rejects."""

    far: float = 1.0
    frr: float = 10.0

    def __post_init__(self) -> None:
        require_between("far, in percent,", self.far, 0.0001, 99)
        require_between("frr, in percent,", self.frr, 0.0001, 99)

    def choose_threshold(self, detection: Detection) -> float:
        """The middle of the thresholds that meet both limits on `detection`, which leaves each a
        margin for other speakers. If there is none, the lowest that meets `far`."""
        lowest = detection.find_threshold(far=self.far)
        highest = float(detection.targets[int(self.frr / 100 * len(detection.targets) + 1e-9)])
        return max(lowest, (lowest + highest) / 2)

    def decide_verdict(self, far: Rate, frr: Rate) -> Verdict:
        """Pass if both intervals are within their limits, and fail if either is wholly outside."""
        (far_low, far_high), (frr_low, frr_high) = far.interval, frr.interval
        if far_low > self.far or frr_low > self.frr:
            return "fail"
        return "pass" if far_high <= self.far and frr_high <= self.frr else "cannot tell"

    def estimate_extra_speakers(self, far: Rate, frr: Rate, speaker_count: int) -> int | None:
        """How many speakers beyond `speaker_count` would give a verdict if both rates stayed the
        same, rounded up to two figures. None past `MAX_SPEAKER_FACTOR` times as many."""
        for factor in np.geomspace(1, MAX_SPEAKER_FACTOR, 100):
            scaled = (replace(r, effective_count=r.effective_count * factor) for r in (far, frr))
            if self.decide_verdict(*scaled) != "cannot tell":
                count = math.ceil((factor - 1) * speaker_count)
                step = 10 ** max(len(str(count)) - 2, 0)
                return -(-count // step) * step
        return None
