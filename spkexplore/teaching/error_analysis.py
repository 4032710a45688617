"""The misclassified trials at a threshold, and the frame-level scores of one of them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.experiment.result import Result
from spkexplore.experiment.trial import TrialInspection, inspect_trial
from spkexplore.features.front_end import HOP, LPCC
from spkexplore.features.lpcc import compute_autocorrelation
from spkexplore.scoring.metrics import Detection
from spkexplore.teaching.frame_analysis import get_frame_shape
from spkexplore.units import Array

type ErrorKind = Literal["false reject", "false accept"]


@dataclass(frozen=True)
class Claim:
    """One trial: `corpus.test[test]`, file `name` by `speaker`, against the model `claimed`."""

    test: int
    column: int
    name: str
    speaker: str
    claimed: str
    score: float

    @property
    def is_target(self) -> bool:
        return self.speaker == self.claimed

    @property
    def key(self) -> str:
        """The trial's identifier in a URL."""
        return f"{self.test}v{self.column}"


def get_claim(result: Result, test: int, column: int) -> Claim:
    """Return the trial at row `test` and column `column` of the score matrix."""
    recording, claimed = result.corpus.test[test], result.corpus.enrol.speakers[column]
    score = float(result.scores.final[test, column])
    return Claim(int(test), int(column), recording.name, recording.speaker, claimed, score)


def compute_operating_points(detection: Detection) -> dict[str, float]:
    """Return thresholds along the DET, keyed by "eer" or by their FAR in percent."""
    rates = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40)
    return {"eer": detection.eer_threshold} | {
        f"{far:g}": detection.find_threshold(far=far) for far in rates
    }


def list_errors(
    result: Result, threshold: float, kind: ErrorKind, *, max_count: int = 100
) -> list[Claim]:
    """List the errors of one `kind`, farthest from `threshold` first.

    More than `max_count` errors are subsampled uniformly.
    """
    scores = result.scores.final.astype(np.float64)
    accepted, is_target = scores >= threshold, result.is_target
    is_error = is_target & ~accepted if kind == "false reject" else accepted & ~is_target
    order = np.argsort(-np.abs(scores[is_error] - threshold), kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(max_count, len(order))).round().astype(int)]
    return [get_claim(result, *cell) for cell in np.argwhere(is_error)[order]]


@dataclass(frozen=True, eq=False)
class FrameScores:
    """Frame centre `times` in seconds and frame log-likelihood ratios; each (frames,)."""

    times: Array
    llrs: Array

    @property
    def cumulative_score(self) -> Array:
        """The running sum of `llrs` over their count; it ends at the raw score (eq. 6.2)."""
        return np.cumsum(self.llrs) / len(self.llrs)


@dataclass(frozen=True, eq=False)
class ErrorAnalysis:
    """One trial's frame scores under its condition (`noisy`) and with no mismatch (`clean`).

    Attributes
    ----------
    cohort : The mean over the other models of the noisy frames' LLRs.
    is_noise_dominated : (frames,) whether the noise exceeds the speech after pre-emphasis.
    """

    claim: Claim
    system: str
    trial: TrialInspection
    clean_trial: TrialInspection
    noisy: FrameScores
    clean: FrameScores
    cohort: FrameScores
    is_noise_dominated: Array

    @property
    def noise_dominated_percent(self) -> float:
        return 100 * float(self.is_noise_dominated.mean())

    def compute_mean_llr(self, *, noise_dominated: bool) -> float | None:
        """Return the mean LLR of the noise-dominated frames or of the rest; None if empty."""
        llrs = self.noisy.llrs[self.is_noise_dominated == noise_dominated]
        return float(llrs.mean()) if len(llrs) else None

    @property
    def rank(self) -> int:
        """The 1-based rank of the claimed model for this test."""
        return [name for name, _ in self.trial.ranking(self.system)].index(self.claim.claimed) + 1


def analyse_error(result: Result, claim: Claim) -> ErrorAnalysis:
    """Inspect one trial of `result`, whose system must give frame scores."""
    system, condition = result.system, result.condition
    clean_condition = replace(
        condition,
        snr=None,
        enrol_snr=None,
        telephone=False,
        reverb=None,
        channel=(),
        enrol_channel=(),
    )
    trial, clean_trial, unmixed = (
        inspect_trial(
            result.corpus,
            each,
            system,
            test=claim.test,
            claim=claim.claimed,
            settings=result.settings,
        )
        for each in (condition, clean_condition, replace(condition, snr=None))
    )
    noisy_scores, clean = (
        FrameScores(each.get_test_frames(system)[0], each.get_frame_scores(system)[:, each.column])
        for each in (trial, clean_trial)
    )
    others = np.delete(trial.get_frame_scores(system), trial.column, axis=1)
    cohort_scores = FrameScores(noisy_scores.times, others.mean(axis=1))
    speech, noisy = unmixed.get_test_audio(), trial.get_test_audio()
    noise = replace(noisy, samples=noisy.samples - speech.samples)
    frames = np.round((noisy_scores.times - LPCC.frame / 2) / HOP).astype(int)
    is_noise_dominated = (_compute_frame_energy(noise) > _compute_frame_energy(speech)).take(
        frames, mode="clip"
    )
    return ErrorAnalysis(
        claim,
        system.name,
        trial,
        clean_trial,
        noisy_scores,
        clean,
        cohort_scores,
        is_noise_dominated,
    )


def _compute_frame_energy(audio: Audio) -> Array:
    return compute_autocorrelation(audio.samples, *get_frame_shape(audio), 0)[0]
