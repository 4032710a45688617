"""Decisions on users' voices at an assessed threshold.

A threshold holds only for the scores that it was set on. So the user is enrolled as one more
evaluation speaker, with the assessment's background, cohort, analysis rate and noise estimate. The
user's recordings are real, so no noise or channel is simulated on them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.assessment.protocol import Protocol
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.decision import MIN_ENROLMENT_SECONDS, Decision, has_enough_test_speech
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.reference import measure_speech
from spkexplore.experiment.voices import (
    VoiceSource,
    load_voices,
    require_one_voice,
    split_channels,
)
from spkexplore.systems.base import System
from spkexplore.systems.settings import Settings

_SPEAKER = "the speaker"


def verify_at_threshold(
    enrol: VoiceSource | Sequence[VoiceSource],
    tests: VoiceSource | Sequence[VoiceSource],
    protocol: Protocol,
    condition: Condition,
    system: System,
    settings: Settings,
    threshold: float,
) -> list[Decision]:
    """One decision for each of `tests`. There is one threshold, so none is "not sure"."""
    if not math.isfinite(threshold):
        raise InputError(f"threshold must be finite, got {threshold}.")
    if system.needs_transcripts:
        raise InputError(f"system must be text-independent to verify, got {system.name!r}.")
    own = [require_one_voice(recording) for recording in load_voices(enrol)]
    if not own:
        raise InputError("enrol must hold at least one recording, got none.")
    batch = build_batch(protocol.get_halves(condition).evaluation, condition, settings)
    is_blind, rate = condition.estimate == "blind", batch.tests.rate
    if not is_blind:
        batch = add_noise_estimate(batch, settings)
    # The other models stay, for systems that compare a test's scores with each other.
    others = [
        replace(recording, pcm=Recording.from_audio(audio, recording.speaker).pcm)
        for recording, audio in zip(batch.enrolment.recordings, batch.enrolment, strict=True)
    ]
    user = Recordings(replace(r, speaker=f"user/{_SPEAKER}", model_id=None) for r in own)
    user = user.resample(rate).truncate_per_speaker(condition.enrol_seconds or user.seconds + 1)
    batch = replace(batch, enrolment=AudioDataset(Recordings([*others, *user])))
    engine, enrol_seconds = Engine(system, settings), measure_speech(own).seconds

    def make_decision(channel: str | None, test: Recording) -> Decision:
        test = test.truncate(condition.test_seconds or test.seconds + 1)
        trial = replace(batch, tests=AudioDataset(Recordings([test.resample(rate)])))
        if is_blind:
            trial = add_noise_estimate(trial, settings, blind=True)
        scores = engine.score_batch(trial)
        scores = engine.finish_scores(scores, trial.tests.recordings, trial.model_ids)
        speech = measure_speech([test])
        is_test_enough = has_enough_test_speech(speech.seconds, test.seconds)
        return Decision(
            test=test.name,
            speaker=_SPEAKER,
            system=system.name,
            score=float(scores.final[0, -1]),
            threshold=threshold,
            reject_threshold=threshold,
            calibrated=system.calibrated,
            snr=speech.snr,
            seconds=speech.seconds,
            enrol_seconds=enrol_seconds,
            rate=rate,
            enough_speech=is_test_enough and enrol_seconds >= MIN_ENROLMENT_SECONDS,
            channel=channel,
        )

    decisions = []
    for test in load_voices(tests):
        by_channel = (make_decision(*item) for item in split_channels(test).items())
        best, *rest = sorted(by_channel, key=lambda decision: decision.sort_key)
        decisions.append(replace(best, other_channels=tuple(rest)))
    return decisions
