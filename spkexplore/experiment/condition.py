"""The noise, channel and durations of an experiment, and what a system knows of the noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from spkexplore.audio.channels import parse_channels
from spkexplore.audio.files import Source
from spkexplore.audio.noises import get_noise_label, load_noise
from spkexplore.audio.profiles import Snr, parse_snr, serialize_snr
from spkexplore.audio.sound import Audio
from spkexplore.audio.speech import MIN_SECONDS
from spkexplore.compensation.estimates import ESTIMATES, EstimateKind
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError, require_between
from spkexplore.units import Seconds


@dataclass(frozen=True)
class Condition:
    """`Condition()` is clean speech; `Condition.of("car", 5)` takes names, files and text.

    Attributes
    ----------
    noise, snr : What is added to the tests, in decibels. An `snr` of None is clean.
    estimate : `pooled`, `per-trial` or `blind`.
    enrol_noise, enrol_snr : What is added to the enrolments.
    telephone : The noisy tests pass through a simulated line, and both sides are analysed at 8 kHz.
    reverb : The tests are spoken in a simulated room with this reverberation time, in seconds.
    test_seconds, enrol_seconds : The maximum duration of each test, and of each model's enrolment.
    channel, enrol_channel : Names such as `room:0.5` and `gsm`, applied in order to the tests and
        to the enrolments. With a narrowband codec, both sides are analysed at 8 kHz.
    """

    noise: Audio | None = None
    snr: Snr | None = None
    estimate: EstimateKind = "pooled"
    enrol_noise: Audio | None = None
    enrol_snr: Snr | None = None
    telephone: bool = False
    reverb: Seconds | None = None
    test_seconds: Seconds | None = None
    enrol_seconds: Seconds | None = None
    channel: tuple[str, ...] = ()
    enrol_channel: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.estimate not in ESTIMATES:
            raise InputError(
                f"estimate must be one of {', '.join(ESTIMATES)}, got {self.estimate}."
            )
        values = vars(self)
        for noise, snr in (("noise", "snr"), ("enrol_noise", "enrol_snr")):
            values[noise] = None if values[noise] is None else load_noise(values[noise])
            values[snr] = parse_snr(values[snr])
            if values[snr] is None:  # All clean conditions then have one cache key.
                values[noise] = None
            elif values[noise] is None:
                raise InputError(f"{snr} is {serialize_snr(values[snr])}, but no {noise} is given.")
        for name in ("channel", "enrol_channel"):
            values[name] = tuple(channel.name for channel in parse_channels(values[name]))
        if self.reverb is not None:
            require_between("reverb, the reverberation time in seconds,", self.reverb, 0.05, 5)
        for name in ("test_seconds", "enrol_seconds"):
            if values[name] is not None:
                require_between(name, values[name], MIN_SECONDS, 3_600)

    @classmethod
    def of(
        cls, noise: Source | None = None, snr: str | Snr | None = None, **options: Any
    ) -> Condition:
        """The same as the constructor, annotated with the looser types that it accepts."""
        arguments: Any = (noise, snr)
        return cls(*arguments, **options)

    def for_corpus(self, corpus: Corpus) -> Condition:
        """An equal condition, whose labels give the durations that `corpus` really supplies."""
        if not (self.test_seconds or self.enrol_seconds):
            return self
        labelled, enrol = replace(self), corpus.enrol
        vars(labelled)["available_seconds"] = {
            "tests": [test.seconds for test in corpus.test],
            "enrolments": [
                sum(enrol[i].seconds for i in group) for group in enrol.indices_by_model.values()
            ],
        }
        return labelled

    @property
    def is_narrowband(self) -> bool:
        channels = parse_channels((*self.channel, *self.enrol_channel))
        return self.telephone or any(channel.is_narrowband for channel in channels)

    @property
    def label(self) -> str:
        """Such as "car (simulated) at 5 dB"."""
        return ", ".join([format_noise(self.noise, self.snr), *self.other_mismatches])

    @property
    def other_mismatches(self) -> list[str]:
        """A label for everything but the tests' noise."""
        labels = []
        if self.enrol_noise:
            labels.append(f"enrolled in {format_noise(self.enrol_noise, self.enrol_snr)}")
        labels += ["simulated telephone line"] * self.telephone
        labels += [f"simulated {self.reverb:g} s reverberation"] if self.reverb else []
        sides = {"tests": self.channel, "enrolments": self.enrol_channel}
        if self.channel == self.enrol_channel:
            sides = {"both sides": self.channel}
        for side, names in sides.items():
            if names:
                chain = " then ".join(channel.label for channel in parse_channels(names))
                labels.append(f"{side} through {chain}")
        for side, limit in (("tests", self.test_seconds), ("enrolments", self.enrol_seconds)):
            if limit:
                available = vars(self).get("available_seconds", {}).get(side)
                labels.append(f"{_format_duration(limit, available)} {side}")
        return labels


def _format_duration(limit: Seconds, available: Sequence[Seconds] | None) -> str:
    if not available:
        return f"up to {limit:g} s"
    shortest, longest = (min(round(bound(available), 1), limit) for bound in (min, max))
    return f"{longest:g} s" if shortest == longest else f"{shortest:g} to {longest:g} s"


def format_noise(noise: Audio | None, snr: Snr | None) -> str:
    if noise is None:
        return "clean"
    value = serialize_snr(snr)
    level = f"{value} SNR" if isinstance(value, str) else f"{value:g} dB"
    return f"{get_noise_label(noise)} at {level}"
