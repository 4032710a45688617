"""The result of one verification trial: its verdict, and what would make it more reliable."""

from dataclasses import dataclass, fields
from typing import Any

from spkexplore.audio.channel_estimation import ChannelEstimate
from spkexplore.audio.detection import MIN_DETECTION_SECONDS
from spkexplore.units import Decibels, Hertz, Seconds

SAME, NOT_SURE, DIFFERENT = "same speaker", "not sure", "different speaker"
NOT_ENOUGH_SPEECH = "not enough speech to tell"
VERDICTS = (SAME, NOT_SURE, DIFFERENT, NOT_ENOUGH_SPEECH)  # In order of precedence among channels.
MIN_TEST_SECONDS: Seconds = 0.5
MIN_ENROLMENT_SECONDS: Seconds = 1.0
RECOMMENDED_TEST_SECONDS: Seconds = 5
RECOMMENDED_ENROLMENT_SECONDS: Seconds = 20
NOISY_SNR: Decibels = 15.0


@dataclass(frozen=True)
class Decision:
    """The verdict on one test recording for one enrolled speaker.

    Attributes
    ----------
    score : A natural-log likelihood ratio if `calibrated`.
    threshold, reject_threshold : The verdict is "same speaker" from `threshold` up, "different
        speaker" below `reject_threshold`, and "not sure" between them.
    snr : The test's blind SNR estimate, in dB.
    seconds, enrol_seconds : The speech above the noise in the test, and in the enrolment.
    enough_speech : If false, nothing is accepted or rejected.
    advice : What would make the verdict more reliable, as sentences.
    condition : The test's main degradation: a key of `CONDITION_LABELS`.
    channel : The channel judged, such as "left", if the file's channels hold different signals.
    other_channels : The decisions on the file's other channels that hold speech.
    """

    test: str
    speaker: str
    system: str
    score: float
    threshold: float
    reject_threshold: float
    calibrated: bool
    snr: Decibels
    seconds: Seconds
    enrol_seconds: Seconds
    rate: Hertz
    enough_speech: bool
    advice: tuple[str, ...] = ()
    condition: str = "clean"
    channel: str | None = None
    other_channels: tuple[Decision, ...] = ()

    @property
    def accept(self) -> bool:
        return self.enough_speech and self.score >= self.threshold

    @property
    def verdict(self) -> str:
        if not self.enough_speech:
            return NOT_ENOUGH_SPEECH
        if self.accept:
            return SAME
        return DIFFERENT if self.score < self.reject_threshold else NOT_SURE

    @property
    def sort_key(self) -> tuple[int, float]:
        """Orders the best match first."""
        return VERDICTS.index(self.verdict), -self.score

    def to_dict(self) -> dict[str, Any]:
        """The JSON row of `spkexplore verify`."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "other_channels": [other.to_dict() for other in self.other_channels],
            "accept": self.accept,
            "verdict": self.verdict,
        }


CONDITION_LABELS = {
    "clean": "on clean speech",
    "short": "on tests of 1.2 s",
    "noise": "in noise at 10 dB",
    "room": "in a simulated room",
    "gsm": "on simulated GSM calls",
    "mp3": "on small MP3 files",
    "clipped": "on clipped speech",
}


def has_enough_test_speech(speech_seconds: Seconds, duration: Seconds) -> bool:
    """A test that is too short for the speech detector might be a tone, so it gets no verdict."""
    return speech_seconds >= MIN_TEST_SECONDS and duration >= MIN_DETECTION_SECONDS


def classify_condition(channel: ChannelEstimate, snr: Decibels, duration: Seconds) -> str:
    """The benchmark condition that is most like a trial."""
    applies = {
        "gsm": channel.is_narrowband,
        "clipped": channel.clipped_fraction > 0,
        "room": channel.is_reverberant,
        "mp3": channel.is_band_limited,
        "short": duration < 2,
        "noise": snr < NOISY_SNR,
    }
    return next((name for name, is_true in applies.items() if is_true), "clean")


def _describe_channel(side: str, channel: ChannelEstimate) -> list[str]:
    advice = []
    if channel.clipped_fraction:
        advice.append(f"The {side} is clipped: record it at a lower level.")
    if channel.is_reverberant:
        advice.append(f"The {side} is reverberant: record closer to the microphone.")
    if channel.is_narrowband or channel.is_band_limited:
        advice.append(
            f"The {side} lacks the high frequencies, as after a telephone line or strong "
            "compression: use the original recording if there is one."
        )
    return advice


def build_advice(
    decision: Decision,
    test_duration: Seconds,
    test_channel: ChannelEstimate,
    enrol_channel: ChannelEstimate,
) -> tuple[str, ...]:
    """What limits `decision`, naming the side. A recording's channel is always named; its duration
    and noise only if the speaker was not accepted."""
    advice = []
    if not decision.accept:
        is_test_short = decision.seconds < RECOMMENDED_TEST_SECONDS / 2
        is_enrolment_short = decision.enrol_seconds < RECOMMENDED_ENROLMENT_SECONDS / 2
        if not decision.enough_speech:  # Name only the side that prevents a verdict.
            is_test_short = not has_enough_test_speech(decision.seconds, test_duration)
            is_enrolment_short = decision.enrol_seconds < MIN_ENROLMENT_SECONDS
        template = "The {} has only {:.1f} s of clear speech: give it {:g} s or more."
        if is_test_short:
            advice.append(template.format("test", decision.seconds, RECOMMENDED_TEST_SECONDS))
        if is_enrolment_short:
            seconds = decision.enrol_seconds
            advice.append(template.format("enrolment", seconds, RECOMMENDED_ENROLMENT_SECONDS))
        # The estimate mistakes weak speech for noise if there is no pause, and reverberation too.
        if decision.snr < NOISY_SNR and test_duration >= 2 and not test_channel.is_reverberant:
            advice.append(f"The test is noisy (SNR {decision.snr:.0f} dB): find a quieter place.")
    advice += _describe_channel("test", test_channel)
    advice += _describe_channel("enrolment", enrol_channel)
    if decision.verdict == NOT_SURE and not advice:
        advice.append("A longer test and a longer enrolment, on one microphone, would help.")
    return tuple(advice)
