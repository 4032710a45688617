"""Open-set identification (Pillay 2010, section 5.4).

The best-scoring enrolled speaker is identified if that score is at or above the threshold.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.experiment.batch import build_batch
from spkexplore.experiment.result import Result
from spkexplore.units import Array


@dataclass(frozen=True)
class IdentificationDecision:
    """One test's (speaker, score) `ranking`, best first, and its true `speaker`."""

    ranking: tuple[tuple[str, float], ...]
    threshold: float
    speaker: str

    @property
    def identified(self) -> str | None:
        best, score = self.ranking[0]
        return best if score >= self.threshold else None

    @property
    def true_rank(self) -> int | None:
        """The true speaker's 1-based rank; None if that speaker is not enrolled."""
        names = [name for name, _ in self.ranking]
        return names.index(self.speaker) + 1 if self.speaker in names else None

    @property
    def is_correct(self) -> bool:
        return self.identified == (self.speaker if self.true_rank else None)


@dataclass(frozen=True)
class OutcomeCounts:
    """The number of tests with each of the five outcomes, at one threshold."""

    correct_count: int
    misidentified_count: int
    false_reject_count: int
    false_accept_count: int
    true_reject_count: int

    @property
    def enrolled_count(self) -> int:
        return self.correct_count + self.misidentified_count + self.false_reject_count

    @property
    def unknown_count(self) -> int:
        return self.false_accept_count + self.true_reject_count


def identify_test(result: Result, test: int, threshold: float) -> IdentificationDecision:
    """Rank the enrolled speakers for `corpus.test[test]`, and apply `threshold`."""
    row, speakers = result.scores.final[test], result.corpus.enrol.speakers
    ranking = tuple((speakers[i], float(row[i])) for i in np.argsort(-row, kind="stable"))
    return IdentificationDecision(ranking, threshold, result.corpus.test[test].speaker)


def count_outcomes(result: Result, threshold: float) -> OutcomeCounts:
    """Count the outcomes of all tests at `threshold`."""
    scores, is_enrolled = result.scores.final, result.truth >= 0
    is_accepted = scores.max(axis=1).astype(np.float64) >= threshold
    is_top_ranked = scores.argmax(axis=1) == result.truth
    outcome_masks = (
        is_accepted & is_top_ranked,
        is_accepted & is_enrolled & ~is_top_ranked,
        is_enrolled & ~is_accepted,
        is_accepted & ~is_enrolled,
    )
    return OutcomeCounts(
        *(int(mask.sum()) for mask in (*outcome_masks, ~is_accepted & ~is_enrolled))
    )


def get_eer_threshold(result: Result) -> float:
    """Return the OSI-EER threshold, or the EER threshold if the former is undefined."""
    return (result.identification.open_set or result.detection).eer_threshold


def get_test_audio(result: Result, test: int) -> Audio:
    """Return `corpus.test[test]` after the transforms of the result's condition."""
    tests = build_batch(result.corpus, result.condition, result.settings).tests.select([test])
    return tests.concatenate_audio("test")


def compute_cumulative_match(result: Result) -> Array:
    """Return (models,): the percentage of enrolled speakers' tests with true rank at most k."""
    is_enrolled = result.truth >= 0
    order = np.argsort(-result.scores.final[is_enrolled], axis=1, kind="stable")
    return 100 * (order == result.truth[is_enrolled, None]).mean(axis=0).cumsum()


def count_decimals(score_range: float) -> int:
    """Return the decimal places, at least 2, that resolve a hundredth of `score_range`."""
    return int(np.clip(np.ceil(2 - np.log10(score_range or 1)), 2, 8))
