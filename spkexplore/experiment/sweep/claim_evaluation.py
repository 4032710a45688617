"""Whether a claim holds on a corpus, by a paired bootstrap over speakers.

A claim compares a candidate's mean error with a baseline's. The *gain* is the baseline's error less
the candidate's, in percentage points, and the claim gives a range for it. The claim holds if the
gain's 95% interval lies inside that range, and fails if the interval lies wholly outside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spkexplore.experiment.result import Result
from spkexplore.experiment.sweep.grids import Entry, Measure
from spkexplore.runtime.memo import memoize
from spkexplore.scoring import bootstrap
from spkexplore.units import Array

type Verdict = Literal["holds", "fails", "cannot tell"]
type EntryPair = tuple[Sequence[Entry], Sequence[Entry]]  # The candidate's and the baseline's.
# A gain is small if it is within either margin.
RELATIVE_MARGIN = 0.1  # Of the baseline's error.
ABSOLUTE_MARGIN = 1.0  # Percentage points.


def _compute_interval(gains: Array) -> tuple[float, float]:
    """Return the central 95%, rounded so that equal error rates differ by exactly zero."""
    low, high = (np.percentile(gains, [2.5, 97.5]).round(6) + 0.0).tolist()
    return low, high


@dataclass(frozen=True)
class Claim:
    """A comparison of the mean errors of the `candidate` and `baseline` entries.

    Attributes
    ----------
    tables : The names of the presets that the entries come from.
    kind : The candidate is `better`, has `no-gain` beyond a small one, or is `similar`, with a
        small gain or loss.
    min_relative_gain : The fraction of the baseline's error that a `better` candidate must remove.
    per_noise : The claim must hold in each noise, and not only on average.
    """

    text: str
    section: str
    tables: frozenset[str]
    candidate: tuple[Entry, ...]
    baseline: tuple[Entry, ...]
    kind: Literal["better", "no-gain", "similar"] = "better"
    min_relative_gain: float = 0.0
    per_noise: bool = True

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self.candidate + self.baseline

    def with_matched_estimates(self) -> Claim:
        """Return the claim with pooled estimates throughout, if any entry has them."""
        if all(entry.estimate != "pooled" for entry in self.entries):
            return self
        candidate, baseline = (
            tuple(replace(entry, estimate="pooled") for entry in entries)
            for entries in (self.candidate, self.baseline)
        )
        return replace(self, candidate=candidate, baseline=baseline)

    def group_by_noise(self) -> dict[str, EntryPair]:
        """Return the entries for each noise. A baseline that lacks that noise is used whole."""
        noises = dict.fromkeys(entry.noise for entry in self.candidate)
        if not self.per_noise and len(noises) > 1:
            return {"all noises": (self.candidate, self.baseline)}
        return {
            noise or "clean": (
                [entry for entry in self.candidate if entry.noise == noise],
                [entry for entry in self.baseline if entry.noise == noise] or self.baseline,
            )
            for noise in noises
        }

    def compute_verdict(self, errors: Array, baseline_errors: Array) -> Verdict:
        """Decide from the candidate's and the baseline's errors, each (draw_count,)."""
        low, high = _compute_interval((1 - self.min_relative_gain) * baseline_errors - errors)
        margin = max(RELATIVE_MARGIN * float(baseline_errors.mean()), ABSOLUTE_MARGIN)
        min_gain, max_gain = {
            "better": (0, np.inf),
            "no-gain": (-np.inf, margin),
            "similar": (-margin, margin),
        }[self.kind]
        if min_gain < low and high < max_gain:
            return "holds"
        return "fails" if high < min_gain or low > max_gain else "cannot tell"


@dataclass(frozen=True)
class Finding:
    """A claim's result in one `noise`, or in all.

    `errors` and `published` are the candidate's and the baseline's. `errors` and `interval` are
    None if the corpus cannot give the measure.
    """

    noise: str
    verdict: Verdict
    published: tuple[float, float]
    errors: tuple[float, float] | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        """A claim about every noise fails if it fails in one."""
        verdicts = {finding.verdict for finding in self.findings}
        if "fails" in verdicts:
            return "fails"
        return "holds" if verdicts == {"holds"} else "cannot tell"


@memoize
def _draw_speaker_counts(enrolled_count: int, unknown_count: int) -> Array:
    """Return a row of ones, for the corpus as it is, and then the draws."""
    draws = bootstrap.draw_speaker_counts(enrolled_count, unknown_count)
    return np.vstack([np.ones(enrolled_count + unknown_count), draws])


def resample_measure(result: Result, measure: Measure) -> Array:
    """Return (1 + draw_count,) errors in percent: that of the corpus as it is, then the draws.

    All results on one corpus get the same draws. A measure that is undefined gives NaN.
    """
    corpus, trials = result.corpus, result.detection.trials
    if measure == "eer" and trials:
        return trials.eer_draws
    speakers = corpus.enrol.speakers
    if measure not in ("ier", "osi_eer") or corpus.trials or corpus.enrol.model_ids != speakers:
        return np.full(1 + bootstrap.DRAW_COUNT, np.nan)
    indices = {s: i for i, s in enumerate(dict.fromkeys([*speakers, *corpus.test.speakers]))}
    test_speakers = np.array([indices[test.speaker] for test in corpus.test])
    counts = _draw_speaker_counts(len(speakers), len(indices) - len(speakers))
    resample = bootstrap.resample_ier if measure == "ier" else bootstrap.resample_osi_eer
    return resample(result.scores.final, test_speakers, counts)


def evaluate_claim(claim: Claim, draws: Mapping[Entry, Array]) -> ClaimResult:
    """Decide `claim` from the `resample_measure` of each of its entries."""
    findings = []
    for noise, pair in claim.group_by_noise().items():
        first, second = (float(np.mean([e.published or 0 for e in entries])) for entries in pair)
        errors = np.array([np.mean([draws[e] for e in entries], axis=0) for entries in pair])
        is_usable = np.isfinite(errors).all(axis=0)
        if not is_usable[0] or is_usable.mean() < 0.5:
            findings.append(Finding(noise, "cannot tell", (first, second)))
            continue
        candidate, baseline = errors[:, is_usable][:, 1:]
        verdict = claim.compute_verdict(candidate, baseline)
        observed = float(errors[0, 0]), float(errors[1, 0])
        interval = _compute_interval(baseline - candidate)
        findings.append(Finding(noise, verdict, (first, second), observed, interval))
    return ClaimResult(claim, tuple(findings))
