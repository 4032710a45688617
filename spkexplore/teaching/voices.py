"""Verification and identification of a visitor's voice, as recorded or in added noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spkexplore.audio.mixing import mix
from spkexplore.audio.sound import NARROW_RATE, Audio
from spkexplore.audio.speech import is_narrowband
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Recording
from spkexplore.experiment.decision import DIFFERENT, Decision
from spkexplore.experiment.verification import identify_speaker
from spkexplore.experiment.voices import split_channels
from spkexplore.units import Decibels

_EXAMPLE_SPEAKERS, _ENROLMENT_COUNT = ("dutch-pictures", "czech-actor-1", "british-letters"), 7
_MIN_LLR_MARGIN = 2.3  # Ten to one, between two people who are both accepted.


@dataclass(frozen=True)
class ClaimAnswer:
    """One answer to both "is it the claimed speaker?" and "who is it?".

    Attributes
    ----------
    candidates : Whom the test is taken to be: one person, several that cannot be told apart, or
        nobody.
    decision : The decision on which the answer rests.
    """

    outcome: Literal["yes", "no", "not sure", "not enough speech"]
    candidates: tuple[str, ...]
    decision: Decision


@dataclass(frozen=True, eq=False)
class VerificationResult:
    """One `channel` of a test as it was scored, and each person's decision, best match first."""

    test: Recording
    decisions: list[Decision]
    channel: str | None = None

    @property
    def candidates(self) -> tuple[str, ...]:
        """The accepted people whose scores are too close to the best to be ruled out."""
        min_score = self.decisions[0].score - _MIN_LLR_MARGIN
        return tuple(d.speaker for d in self.decisions if d.accept and d.score >= min_score)

    def answer_claim(self, speaker: str) -> ClaimAnswer:
        """The claim holds only if `speaker` is accepted and nobody else matches about as well."""
        claimed = next(decision for decision in self.decisions if decision.speaker == speaker)
        candidates = self.candidates
        if not claimed.enough_speech:
            return ClaimAnswer("not enough speech", (), claimed)
        if candidates == (speaker,):
            return ClaimAnswer("yes", candidates, claimed)
        if not candidates:
            return ClaimAnswer("no" if claimed.verdict == DIFFERENT else "not sure", (), claimed)
        best = self.decisions[0]
        if speaker in candidates or claimed.score >= best.score - _MIN_LLR_MARGIN:
            return ClaimAnswer("not sure", tuple(dict.fromkeys((*candidates, speaker))), best)
        return ClaimAnswer("no", candidates, best)


def verify_in_noise(
    enrolments: Sequence[tuple[str, Sequence[Recording]]],
    test: Recording,
    noise: Audio | None = None,
    snr: Decibels | None = None,
) -> list[VerificationResult]:
    """Score each channel of `test` against each (name, recordings). The system is not told of the
    `noise` that is added at `snr`."""
    results = []
    for channel, recording in split_channels(test).items():
        if noise is not None and snr is not None:
            if is_narrowband(recording.audio):  # Or the noise would fill the missing band.
                recording = recording.resample(NARROW_RATE)
            noisy = replace(mix(recording.audio, noise, snr), name=f"{test.name} at {snr:g} dB")
            recording = Recording.from_audio(noisy, recording.speaker)
        decisions = identify_speaker(dict(enrolments), recording)
        results.append(VerificationResult(recording, decisions, channel))
    return results


def load_example_speakers() -> tuple[dict[str, list[Recording]], Recording]:
    """Three built-in speakers who are in no cohort, and a further recording of the first."""
    tests = load_corpus().test
    people = {name: list(tests.of(name)[:_ENROLMENT_COUNT]) for name in _EXAMPLE_SPEAKERS}
    return people, tests.of(_EXAMPLE_SPEAKERS[0])[_ENROLMENT_COUNT]
