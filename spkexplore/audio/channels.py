"""Simulated rooms, clipping, microphones and telephone lines, and the parser of channel names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
lazy from scipy.signal import butter, firwin2, oaconvolve, sosfilt

from spkexplore.audio.channel_base import Channel
from spkexplore.audio.codecs import G711, Gsm, Mp3, Opus
from spkexplore.audio.level import scale_to_reference_level
from spkexplore.audio.sound import WIDE_RATE, compute_power
from spkexplore.errors import InputError, require_between
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.units import Decibels, Hertz, Samples, Seconds

CHANNEL_NAMES = ("g711", "gsm", "opus:8k", "mp3:24k", "room:0.5", "clip:12", "microphone")
MAX_CHANNEL_COUNT = 8
_MU = 255
# Hertz -> gain in decibels: a small capsule with no bass, a presence peak and dull highs.
_MICROPHONE_RESPONSE = {
    **{0: -30, 100: -18, 200: -8, 400: -2, 1_000: 0, 1_600: -3},
    **{2_400: 3, 3_200: 8, 4_200: 1, 5_500: -4, 8_000: -12},
}


@dataclass(frozen=True)
class Reverberate(Channel):
    """A room whose response decays by 60 dB in `rt60`, with a direct-to-reverberant ratio of 0 dB.

    Each recording has its own response. The output is at the reference level.
    """

    rt60: Seconds
    rate: Hertz = WIDE_RATE
    seed: int = 0
    is_acoustic = True
    filters_noise = False

    def __post_init__(self) -> None:
        require_between("The reverberation time in seconds", self.rt60, 0.05, 5)

    @property
    def name(self) -> str:
        return f"room:{self.rt60:g}"

    @property
    def label(self) -> str:
        return f"simulated {self.rt60:g} s reverberation"

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        times = np.arange(round(self.rt60 * self.rate)) / self.rate
        rng = np.random.default_rng(derive_seed(self.seed, "room", noise_seed_index))
        response = rng.standard_normal(len(times)) * 10 ** (-3 * times / self.rt60)
        response[times < 0.003] = 0
        response /= np.linalg.norm(response)
        response[0] = 1
        reverberant = oaconvolve(samples, response.astype(np.float32))[: len(samples)]
        return scale_to_reference_level(reverberant, self.rate) if samples.any() else reverberant


def _match_power(samples: Samples, reference: Samples) -> Samples:
    return samples * np.float32(
        np.sqrt(compute_power(reference) / max(compute_power(samples), 1e-30))
    )


@dataclass(frozen=True)
class Clip(Channel):
    """Hard clipping `overdrive_db` below the recording's peak. The mean power is preserved."""

    overdrive_db: Decibels
    filters_noise = False

    def __post_init__(self) -> None:
        require_between("The clipping overdrive in dB", self.overdrive_db, 1, 60)

    @property
    def name(self) -> str:
        return f"clip:{self.overdrive_db:g}"

    @property
    def label(self) -> str:
        return f"simulated clipping by {self.overdrive_db:g} dB"

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        limit = np.abs(samples).max(initial=0) * np.float32(10 ** (-self.overdrive_db / 20))
        return _match_power(np.clip(samples, -limit, limit), samples)


@dataclass(frozen=True)
class Microphone(Channel):
    """One fixed zero-phase frequency response, with a gain of 0 dB at 1 kHz."""

    rate: Hertz = WIDE_RATE
    name = "microphone"
    label = "simulated cheap microphone"

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        frequencies = np.linspace(0, self.rate / 2, 513)
        gains_db = np.interp(frequencies, [*_MICROPHONE_RESPONSE], [*_MICROPHONE_RESPONSE.values()])
        taps = firwin2(self.rate // 32 | 1, frequencies, 10 ** (gains_db / 20), fs=self.rate)
        return oaconvolve(samples, taps.astype(np.float32), mode="same")


def parse_channel(name: str, *, rate: Hertz = WIDE_RATE, seed: int = 0) -> Channel:
    """Build the channel for a name like those in `CHANNEL_NAMES`, for samples at `rate`.

    The parameter after the colon is a bit rate (`8k` or `8000`), a reverberation time in seconds
    or an overdrive in decibels. Without one, that in `CHANNEL_NAMES` applies.
    """
    kind, _, text = "".join(str(name).lower().split()).partition(":")
    kind = kind.replace(".", "")
    defaults = dict(example.partition(":")[::2] for example in CHANNEL_NAMES)
    if kind not in defaults:
        raise InputError(f"channel must be like {', '.join(CHANNEL_NAMES)}, got {name!r}.")
    units = {"room": "s", "clip": "db"}.get(kind, "k|kbps|kbit/s")
    parameter = re.fullmatch(rf"(\d*\.?\d+)({units})?", text or defaults[kind] or "0")
    if not parameter or (text and not defaults[kind]):
        example = f"{kind}:{defaults[kind]}".rstrip(":")
        raise InputError(f"channel must be like {example}, got {name!r}.")
    value = float(parameter[1])
    match kind:
        case "room":
            return Reverberate(value, rate, seed)
        case "clip":
            return Clip(value)
        case "opus" | "mp3":
            bit_rate = round(min(value * 1_000 if parameter[2] or value < 1_000 else value, 1e9))
            return Opus(bit_rate, rate) if kind == "opus" else Mp3(bit_rate, rate)
    return G711(rate) if kind == "g711" else Gsm(rate) if kind == "gsm" else Microphone(rate)


def parse_channels(
    names: str | Iterable[str] | None, *, rate: Hertz = WIDE_RATE, seed: int = 0
) -> tuple[Channel, ...]:
    """Build a chain of channels, in order. Commas, spaces or `+` separate names within a string,
    and "none" stands for no channel."""
    text = names if isinstance(names, str) else ",".join(map(str, names or ()))
    text = re.sub(r"\s*(:)\s*|(?<=\d)\s+(?=(?:k|kbps|kbit/s|s|db)\b)", r"\1", text.lower())
    parts = [part for part in re.split(r"[\s,+]+", text) if part not in ("", "none")]
    if len(parts) > MAX_CHANNEL_COUNT:
        raise InputError(
            f"A chain may have at most {MAX_CHANNEL_COUNT} channels, got {len(parts)}."
        )
    return tuple(parse_channel(part, rate=rate, seed=seed) for part in parts)


def filter_telephone_band(samples: Samples, rate: Hertz) -> Samples:
    """Band-pass filter to 300–3,400 Hz."""
    low_pass = butter(12, 3_400, fs=rate, output="sos")
    high_pass = butter(4, 300, "highpass", fs=rate, output="sos")
    return sosfilt(np.vstack([low_pass, high_pass]), samples).astype(np.float32)


@dataclass(frozen=True)
class Telephone:
    """`Condition.telephone`: the telephone band, with the distortion of eight-bit mu-law coding."""

    rate: Hertz

    def __call__(self, speech: Samples, noise_seed_index: int) -> Samples:
        band = filter_telephone_band(speech, self.rate)
        full_scale = max(np.abs(band).max(), np.float32(1))
        band /= full_scale
        codes = np.round(127 * np.log1p(_MU * np.abs(band)) / np.log1p(_MU)) / 127
        decoded = np.sign(band) * np.expm1(codes * np.log1p(_MU)) / _MU
        return filter_telephone_band(decoded, self.rate) * full_scale
