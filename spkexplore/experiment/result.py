"""One system's scores under one condition, and every figure that follows from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spkexplore.audio.profiles import serialize_snr
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.experiment.condition import Condition
from spkexplore.scoring.metrics import (
    DEFAULT_COSTS,
    DEFAULT_FAR,
    Costs,
    Detection,
    Identification,
    compute_detection,
    compute_identification,
)
from spkexplore.scoring.normalisation import build_cohort_mask
from spkexplore.systems.base import Scores, System
from spkexplore.systems.settings import Settings, convert_to_json
from spkexplore.units import Array


@dataclass(frozen=True, eq=False)
class Result:
    """Rows of `scores` follow `corpus.test`, and columns follow `corpus.enrol.model_ids`."""

    corpus: Corpus
    condition: Condition
    system: System
    settings: Settings
    scores: Scores = field(repr=False)

    def __post_init__(self) -> None:
        vars(self)["condition"] = self.condition.for_corpus(self.corpus)

    @cached_property
    def is_target(self) -> Array:
        """(test_count, model_count): whether each claim is true."""
        if self.corpus.trials:
            return self.corpus.trials.is_target
        speakers = [test.speaker for test in self.corpus.test]
        return ~build_cohort_mask(speakers, self.corpus.enrol.model_speakers)

    @cached_property
    def truth(self) -> Array:
        """(test_count,) the column of each test's speaker, or −1 for one who is not enrolled."""
        return np.where(self.is_target.any(axis=1), self.is_target.argmax(axis=1), -1)

    @cached_property
    def is_trial(self) -> Array:
        """(test_count, model_count): the trials that count. They are those of any trial list, less
        those of the tests that the system cannot score."""
        trials = self.corpus.trials
        mask = trials.mask.copy() if trials else np.ones(self.scores.final.shape, bool)
        mask[list(self._find_unusable(self.corpus.test))] = False
        return mask

    @cached_property
    def problem(self) -> str | None:
        """A count, with examples, of the recordings that the system passed over."""
        roles = (self.corpus.test, self.corpus.enrol, self.corpus.background)
        reasons = [reason for role in roles for reason in self._find_unusable(role).values()]
        if not reasons:
            return None
        return f"left out {len(reasons):,} of the recordings. {' '.join(reasons[:3])}"

    def _find_unusable(self, recordings: Recordings) -> dict[int, str]:
        backend = self.system.pipeline.backend
        return backend.find_unusable_recordings(recordings, self.corpus.lexicon)

    def _compute_detection(self, scores: Array) -> Detection:
        speakers = [*(test.speaker for test in self.corpus.test), *self.corpus.enrol.model_speakers]
        tests, models = np.split(np.unique(speakers, return_inverse=True)[1], [len(scores)])
        is_target = self.is_target
        if not self.is_trial.all():
            rows, columns = trials = np.nonzero(self.is_trial)
            scores, is_target = scores[trials], is_target[trials]
            tests, models = tests[rows], models[columns]
        return compute_detection(scores, is_target, test_speakers=tests, model_speakers=models)

    @cached_property
    def detection(self) -> Detection:
        return self._compute_detection(self.scores.final)

    @cached_property
    def raw_detection(self) -> Detection:
        """The same before normalisation."""
        return self._compute_detection(self.scores.raw)

    @cached_property
    def identification(self) -> Identification:
        is_scored = self.is_trial.any(axis=1)
        return compute_identification(self.scores.final[is_scored], self.truth[is_scored])

    @cached_property
    def session_measures(self) -> dict[str, float | None]:
        """The EERs of the same-session target trials and of the other target trials, each against
        every non-target trial. Empty unless there is a same-session trial."""
        same_session = self.corpus.same_session
        if same_session is None or not (same_session := same_session & self.is_trial).any():
            return {}

        def compute_eer(targets: Array) -> float | None:
            trials = self.is_trial & (targets | ~self.is_target)
            if not (is_target := self.is_target[trials]).any():
                return None
            return compute_detection(self.scores.final[trials], is_target).eer

        return {
            "same_session_targets": int(same_session.sum()),
            "same_session_eer": compute_eer(same_session),
            "cross_session_eer": compute_eer(~same_session),
        }

    @property
    def eer(self) -> float:
        """The equal error rate, in percent."""
        return self.detection.eer

    def row(self, costs: Costs = DEFAULT_COSTS, far: float = DEFAULT_FAR) -> dict[str, Any]:
        """The summary that `spkexplore evaluate --json` prints."""
        condition, found = self.condition, self.detection
        row = {
            "system": self.system.name,
            "corpus": self.corpus.label,
            "condition": condition.label,
            "noise": condition.noise.name if condition.noise else None,
            "snr": serialize_snr(condition.snr),
            "estimate": condition.estimate,
            "eer": found.eer,
            "eer_low": found.eer_interval[0],
            "eer_high": found.eer_interval[1],
            "min_dcf": found.min_dcf(costs),
            "frr_at_far": found.compute_frr(far),
            "chosen_far": far,
            "ier": None if self.corpus.trials else self.identification.ier,
            "osi_eer": None if self.corpus.trials else self.identification.osi_eer,
            "targets": len(found.targets),
            "nontargets": len(found.nontargets),
            "seed": self.settings.seed,
            "settings": convert_to_json(self.settings),
        }
        if self.system.calibrated:
            row |= {"cllr": found.cllr, "actual_dcf": found.compute_actual_dcf(costs)}
        return row | self.session_measures
