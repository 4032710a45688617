"""Scoring users' voices, with the built-in voices as background and cohort and a blind estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from spkexplore.audio.channel_estimation import ChannelEstimate, estimate_channel
from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE, slice_circular
from spkexplore.compensation.estimates import compute_implied_snr, estimate_blind_noise
from spkexplore.compensation.power_pmc import FramePowers
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.trial import build_trial_batch
from spkexplore.features.front_end import HOP
from spkexplore.runtime.memo import memoize
from spkexplore.systems.base import Scores, System
from spkexplore.systems.settings import Settings
from spkexplore.units import Decibels, Hertz, Seconds

# These systems use only the cohort's mean score, for which a short enrolment is enough.
COHORT_SECONDS: dict[str, Seconds] = {"robust": 6, "fusion": 6}
_MAX_MEASURED_SECONDS: Seconds = 60
_PREFIX_LENGTH = 8_000  # Samples that identify a built-in recording.


@cache
def load_reference_corpus(cohort_seconds: Seconds | None = None) -> Corpus:
    """The enrolled built-in voices, on at most `cohort_seconds` each, with every other built-in
    speaker as background. Those of the digit phrases are synthetic, but in English."""
    if cohort_seconds:
        corpus = load_reference_corpus(None)
        return replace(corpus, enrol=corpus.enrol.truncate_per_speaker(cohort_seconds))
    voices = load_corpus("voices")
    enrolled = voices.enrol.indices_by_speaker
    unknown = [test for test in voices.test if test.speaker not in enrolled]
    background = [*voices.background, *unknown, *load_corpus("digits").background]
    tests = Recordings(test for test in voices.test if test.speaker in enrolled)
    return replace(voices, background=assign_indices(background), test=tests)


def find_cohort_speakers(enrolment: Sequence[Recording]) -> tuple[str, ...]:
    """The built-in speakers whose own recordings are in `enrolment`."""
    prefixes = {recording.pcm[:_PREFIX_LENGTH].tobytes() for recording in enrolment}
    cohort = load_reference_corpus(None).enrol
    return Recordings(r for r in cohort if r.pcm[:_PREFIX_LENGTH].tobytes() in prefixes).speakers


@dataclass(frozen=True)
class SpeechMeasures:
    """Of some recordings: their `channel`, lowest blind `snr`, and speech above the noise."""

    channel: ChannelEstimate
    snr: Decibels
    seconds: Seconds


@memoize
def measure_speech(recordings: Sequence[Recording]) -> SpeechMeasures:
    """The speech in a recording of over a minute is extrapolated from its loudest minute."""
    snrs, seconds = [], 0.0
    for recording in recordings:
        rate, part_count = recording.rate, -(-recording.seconds // _MAX_MEASURED_SECONDS)
        samples = max(np.array_split(recording.samples, int(part_count)), key=lambda x: x @ x)
        noise = estimate_blind_noise(samples, rate)
        floor = FramePowers.from_samples(slice_circular(noise, 0, rate // 2), rate)
        is_speech = FramePowers.from_samples(samples, rate).detect_frames_above_noise(floor)
        snrs.append(compute_implied_snr(noise))
        seconds += float(part_count * is_speech.sum() * HOP)
    # The order of the files must not change the sample that the channel is estimated from.
    ordered = sorted(recordings, key=lambda r: (len(r.pcm), r.pcm[:_PREFIX_LENGTH].tobytes()))
    return SpeechMeasures(estimate_channel([r.audio for r in ordered]), min(snrs), seconds)


def choose_rate(system: System, *channels: ChannelEstimate) -> Hertz:
    """8 kHz if a side lacks a band that `system` cannot remove from the other side."""
    can_match = any(s.pipeline.match_channel for s in (system, *system.pipeline.fused_with))
    is_narrow = any(c.is_narrowband or (c.is_band_limited and not can_match) for c in channels)
    return NARROW_RATE if is_narrow else WIDE_RATE


@memoize
def score_enrolments(
    system: System,
    enrolments: Sequence[Recording],
    test: Recording,
    enrol_channel: ChannelEstimate,
    excluded_speakers: tuple[str, ...] = (),
) -> Scores:
    """One row of scores, with a column for each speaker of `enrolments` and none for the cohort.

    Parameters
    ----------
    enrol_channel : The channel of every one of those speakers.
    excluded_speakers : Built-in speakers to leave out of the cohort.
    """
    corpus = load_reference_corpus(COHORT_SECONDS.get(system.name))
    if excluded_speakers:
        cohort = Recordings(r for r in corpus.enrol if r.speaker not in excluded_speakers)
        corpus = replace(corpus, enrol=cohort)
    channel = measure_speech([test]).channel
    settings = Settings(rate=choose_rate(system, enrol_channel, channel))
    # The prefix keeps a user's name apart from the built-in speakers' names.
    extra = [replace(r, speaker=f"user/{r.speaker}", model_id=None) for r in enrolments]
    batch = build_trial_batch(corpus, Condition(estimate="blind"), settings, test, extra)
    batch = replace(batch, test_channel=channel, extra_channel=enrol_channel)
    engine = Engine(system, settings)
    scores = engine.finish_scores(
        engine.score_batch(batch), batch.tests.recordings, batch.model_ids
    )
    columns = np.s_[:, len(corpus.enrol.model_ids) :]
    details = {
        key: value[columns] if value.shape == scores.raw.shape else value
        for key, value in scores.details.items()
    }
    return Scores(scores.raw[columns], scores.final[columns], details)
