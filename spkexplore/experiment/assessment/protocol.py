"""The division of a corpus into development and evaluation speakers.

No speaker is in both halves, on either side of a trial. Each half is normalised by the other's
models, so that a caller is never in the cohort, as is true of a stranger in service.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spkexplore.audio.sound import NARROW_RATE
from spkexplore.corpus.recordings import Corpus, Recordings, TrialList
from spkexplore.errors import InputError
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.result import Result
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key, derive_seed
from spkexplore.scoring.requirement import Trials

MIN_SPEAKER_COUNT = 4
_MIN_COHORT_SIZE = 8  # A smaller cohort is completed with background speakers.
_MAX_COHORT_RECORDINGS = 5  # For each of those speakers.


class Halves(NamedTuple):
    development: Corpus
    evaluation: Corpus


@dataclass(frozen=True, eq=False)
class Protocol:
    """The speakers of `corpus`, divided by `seed` in the same way under every condition."""

    corpus: Corpus
    seed: int
    _halves: dict[tuple, Halves] = field(default_factory=dict, repr=False)

    @property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(self.corpus, self.seed)

    @cached_property
    def development_speakers(self) -> frozenset[str]:
        """Half of the enrolled speakers who have tests, and half of each other kind."""
        enrolled, tested = set(self.corpus.enrol.speakers), set(self.corpus.test.speakers)
        if len(enrolled & tested) < MIN_SPEAKER_COUNT:
            raise InputError(
                f"{self.corpus.name}: an assessment needs at least {MIN_SPEAKER_COUNT} enrolled "
                f"speakers with tests, half to set the threshold and half to test it, and it has "
                f"{len(enrolled & tested)}. Add speakers, or enrol more of them with a manifest's "
                "role column."
            )
        selected: list[str] = []
        for group in (enrolled & tested, enrolled - tested, tested - enrolled):
            order = sorted(group, key=lambda name: derive_seed(self.seed, "assessment", name))
            selected += order[: len(order) // 2]
        return frozenset(selected)

    def get_halves(self, condition: Condition) -> Halves:
        """The two halves, with the speech that the durations of `condition` need."""
        key = condition.is_narrowband, condition.enrol_seconds, condition.test_seconds
        if key not in self._halves:
            corpus = self.corpus.resample(NARROW_RATE) if condition.is_narrowband else self.corpus
            corpus = corpus.fit_durations(condition.enrol_seconds, condition.test_seconds)
            self._halves[key] = Halves(*(self._select_half(corpus, each) for each in (True, False)))
        return self._halves[key]

    def _select_half(self, corpus: Corpus, is_development: bool) -> Corpus:
        def is_member(speaker: str) -> bool:
            return (speaker in self.development_speakers) == is_development

        cohort = list(corpus.cohort or (r for r in corpus.enrol if not is_member(r.speaker)))
        missing_count = max(_MIN_COHORT_SIZE - len(Recordings(cohort).speakers), 0)
        for speaker in corpus.background.speakers[:missing_count]:
            if all(recording.speaker != speaker for recording in cohort):
                cohort += corpus.background.of(speaker)[:_MAX_COHORT_RECORDINGS]
        if trials := corpus.trials:
            rows = [is_member(test.speaker) for test in corpus.test]
            index = np.ix_(rows, list(map(is_member, corpus.enrol.model_speakers)))
            trials = TrialList(trials.mask[index], trials.is_target[index], trials.name)
        return replace(
            corpus,
            enrol=Recordings(r for r in corpus.enrol if is_member(r.speaker)),
            test=Recordings(r for r in corpus.test if is_member(r.speaker)),
            cohort=Recordings(cohort),
            trials=trials,
            extended_enrol=None,
            can_join_tests=False,
        )


def build_trial_mask(result: Result) -> np.ndarray:
    """The trials that count. Same-session target trials do so only if there are no others."""
    if (same_session := result.corpus.same_session) is None:
        return result.is_trial
    mask = result.is_trial & ~same_session
    return mask if (mask & result.is_target).any() else result.is_trial


def collect_trials(result: Result, mask: np.ndarray) -> Trials:
    """The trials of `result` in `mask`, (test_count, model_count), in row-major order."""
    corpus = result.corpus
    speakers = [*(test.speaker for test in corpus.test), *corpus.enrol.model_speakers]
    tests, models = np.split(np.unique(speakers, return_inverse=True)[1], [len(corpus.test)])
    rows, columns = np.nonzero(mask)
    return Trials(result.scores.final[mask], result.is_target[mask], tests[rows], models[columns])


def collect_counted_trials(result: Result) -> Trials:
    """The trials in `build_trial_mask`. Raises `InputError` unless both labels occur."""
    trials = collect_trials(result, build_trial_mask(result))
    if trials.is_target.all() or not trials.is_target.any():
        label = "non-target" if trials.is_target.any() else "target"
        raise InputError(
            f"{result.corpus.name}: one half of the speakers has no {label} trial among "
            "themselves. Add speakers or trials, or change the seed."
        )
    return trials
