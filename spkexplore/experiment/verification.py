"""Decisions on users' own voices.

A decision depends on one test and one person's enrolment, and on nothing else. Any system that has
a `threshold` can decide; docs/robust.md gives the method and the error rates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spkexplore.audio.channel_estimation import ChannelEstimate
from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.decision import (
    MIN_ENROLMENT_SECONDS,
    Decision,
    build_advice,
    classify_condition,
    has_enough_test_speech,
)
from spkexplore.experiment.reference import (
    choose_rate,
    find_cohort_speakers,
    measure_speech,
    score_enrolments,
)
from spkexplore.experiment.voices import (
    VoiceSource,
    load_voice,
    load_voices,
    require_one_voice,
    split_channels,
)
from spkexplore.features.front_end import FrontEnd
from spkexplore.systems.base import ComposedSystem, Pipeline, Scores, System
from spkexplore.systems.embedding.network import SpeakerNetwork, has_model, is_campplus
from spkexplore.systems.gmm.config import GmmConfig
from spkexplore.systems.gmm.system import GmmSystem
from spkexplore.systems.registry import get_system
from spkexplore.units import Hertz, Seconds

__all__ = ["Decision", "identify_speaker", "load_voice", "verify"]

MAX_ENROLMENT_SECONDS: Seconds = 60 * 60
REJECT_LLR = -1.0  # "Different speaker" needs odds of about three to one against the claim.
# Users' files come through all kinds of resampler and codec, so CT-Norm keeps to the safe band.
_SAFE_BAND_GMM = GmmSystem(GmmConfig(front_end=FrontEnd(safe_band=True)))
_CT_NORM = ComposedSystem("ct-norm", "CT-Norm", "", Pipeline(_SAFE_BAND_GMM, "pmc", norm="ct-norm"))
# Its (reject, accept) thresholds by rate, from benchmarks/calibration.py.
_CT_NORM_THRESHOLDS = {WIDE_RATE: (2.0, 3.4), NARROW_RATE: (2.5, 4.5)}


def get_default_system() -> System:
    """The best calibrated system that can run here."""
    return get_system("fusion" if has_model() and is_campplus(SpeakerNetwork()) else "robust")


def get_verification_system(system: str | System | None = None) -> System:
    """The system to decide with. Raises `InputError` if it has no threshold."""
    resolved = get_default_system() if system is None else get_system(system)
    if resolved is get_system("ct-norm") or resolved is _CT_NORM:
        return _CT_NORM
    if resolved is get_system("fusion") and not is_campplus(SpeakerNetwork()):
        raise InputError("fusion's threshold holds only for the campplus model. Use robust.")
    if resolved.needs_transcripts:
        raise InputError(f"system must be text-independent to verify, got {resolved.name!r}.")
    if resolved.threshold is None:
        raise InputError(
            f"system {resolved.name!r} has no threshold. Use fusion, robust or ct-norm, or "
            "set `threshold` on a system of your own."
        )
    return resolved


def get_thresholds(system: System, rate: Hertz) -> tuple[float, float]:
    """The score below which `system` rejects, and that from which it accepts. A user's
    uncalibrated score does not say how strong the evidence is, so it has no "not sure" band."""
    if system is _CT_NORM:
        return _CT_NORM_THRESHOLDS[rate]
    threshold = float(system.threshold or 0)
    return min(REJECT_LLR, threshold) if system.calibrated else threshold, threshold


def _get_test_detail(scores: Scores, name: str, default: float) -> float:
    """A measure of the test by the system, or by one that it fuses, which may track the noise."""
    values = (value for key, value in scores.details.items() if key.split(".")[-1] == name)
    return float(next(values, [default])[0])


def _make_decision(
    system: System, scores: Scores, column: int, enrolment: list[Recording], test: Recording
) -> Decision:
    enrolled, tested = measure_speech(enrolment), measure_speech([test])
    rate = choose_rate(system, enrolled.channel, tested.channel)
    reject_threshold, threshold = get_thresholds(system, rate)
    seconds = _get_test_detail(scores, "test_seconds", tested.seconds)
    snr = _get_test_detail(scores, "estimated_snr", tested.snr)
    is_test_enough = has_enough_test_speech(seconds, test.seconds)
    decision = Decision(
        test=test.name,
        speaker=enrolment[0].speaker,
        system=system.name,
        score=float(scores.final[0, column]),
        threshold=threshold,
        reject_threshold=reject_threshold,
        calibrated=system.calibrated,
        snr=snr,
        seconds=seconds,
        enrol_seconds=enrolled.seconds,
        rate=rate,
        enough_speech=is_test_enough and enrolled.seconds >= MIN_ENROLMENT_SECONDS,
        condition=classify_condition(tested.channel, snr, test.seconds),
    )
    advice = build_advice(decision, test.seconds, tested.channel, enrolled.channel)
    return replace(decision, advice=advice)


def _prepare_enrolment(name: str, recordings: Sequence[Recording]) -> list[Recording]:
    seconds = Recordings(recordings).seconds
    if not 0 < seconds <= MAX_ENROLMENT_SECONDS:
        raise InputError(
            f"Enrol {name} with at least one recording, and an hour at most; got {seconds:.0f} s."
        )
    enrolment = map(require_one_voice, recordings)
    return [each if each.speaker == name else replace(each, speaker=name) for each in enrolment]


def score_people(
    people: Mapping[str, Sequence[Recording]], test: Recording, system: System
) -> list[tuple[Decision, Scores, int]]:
    """For each of `people` and one channel of a test: the decision, and its scores and column."""
    # People who need the same cohort and channel are scored together.
    groups: dict[tuple[ChannelEstimate, tuple[str, ...]], list[list[Recording]]] = {}
    for name, recordings in people.items():
        enrolment = _prepare_enrolment(name, recordings)
        key = measure_speech(enrolment).channel, find_cohort_speakers(enrolment)
        groups.setdefault(key, []).append(enrolment)
    results = []
    for (channel, excluded_speakers), enrolments in groups.items():
        recordings = [recording for enrolment in enrolments for recording in enrolment]
        scores = score_enrolments(system, recordings, test, channel, excluded_speakers)
        results += [
            (_make_decision(system, scores, column, enrolment, test), scores, column)
            for column, enrolment in enumerate(enrolments)
        ]
    return results


def identify_speaker(
    people: Mapping[str, Sequence[Recording]],
    test: Recording,
    *,
    system: str | System | None = None,
) -> list[Decision]:
    """A decision for each of the enrolled `people`, best match first. If the first is not
    accepted, nobody is identified.

    If the channels of `test` hold different speech, each is judged. A person's decision is then
    that of their best channel, and carries the rest as `other_channels`.
    """
    resolved = get_verification_system(system)
    by_person: dict[str, list[Decision]] = {name: [] for name in people}
    for channel, recording in split_channels(test).items():
        for decision, _, _ in score_people(people, recording, resolved):
            by_person[decision.speaker].append(replace(decision, channel=channel))
    ranked = (sorted(decisions, key=lambda d: d.sort_key) for decisions in by_person.values())
    decisions = [replace(best, other_channels=tuple(others)) for best, *others in ranked]
    return sorted(decisions, key=lambda decision: decision.sort_key)


def verify(
    enrol: VoiceSource | Sequence[VoiceSource],
    tests: VoiceSource | Sequence[VoiceSource],
    *,
    system: str | System | None = None,
) -> list[Decision]:
    """One decision for each of `tests`: whether it is the speaker of `enrol`.

    Parameters
    ----------
    enrol, tests : Paths, files' bytes or `Audio`, singly or in a list.
    system : A system that has a `threshold`, or its name. By default, the best calibrated one.
    """
    resolved, people = get_verification_system(system), {"the speaker": load_voices(enrol)}
    return [identify_speaker(people, test, system=resolved)[0] for test in load_voices(tests)]
