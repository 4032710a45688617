"""SNRs that change within a recording (Wong and Russell, stage three).

The SNR at a time is the recording's active speech level over the mean power that its whole noise
segment would have at that time's gain.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.errors import InputError, require_between
from spkexplore.units import Array, Decibels, Seconds

SNR_LEVELS = (18.0, 12.0, 6.0, 0.0, -6.0, -12.0, -18.0)
SNR_RANGE = (-40, 100)


@dataclass(frozen=True)
class SnrProfile:
    """The SNR as a function of time.

    With a `dwell`, it steps every `dwell` seconds to one of `levels`, drawn at random. Without
    one, it is interpolated linearly through `levels`, spaced evenly over the recording.
    """

    name: str
    levels: tuple[Decibels, ...]
    dwell: Seconds | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.levels) <= 1000:
            raise InputError(f"An SNR profile needs 1 to 1,000 levels, got {len(self.levels):,}.")
        for level in self.levels:
            require_between("An SNR in dB", level, *SNR_RANGE)
        if self.dwell is not None:
            require_between("dwell, the seconds at each SNR,", self.dwell, 0.01, 60)

    def compute_track(self, times: Array, duration: Seconds, seed: int) -> Array:
        """Return the SNR in dB at `times` (seconds) in a recording of `duration` seconds."""
        if self.dwell is None:
            return np.interp(times, np.linspace(0, duration, len(self.levels)), self.levels)
        draws = np.random.default_rng(seed).choice(self.levels, int(duration / self.dwell) + 1)
        return draws[np.minimum((times / self.dwell).astype(int), len(draws) - 1)]


PROFILES = {
    profile.name: profile
    for profile in (
        SnrProfile("varying", SNR_LEVELS, dwell=0.5),
        SnrProfile("ramp-down", (18.0, -18.0)),
        SnrProfile("ramp-up", (-18.0, 18.0)),
        SnrProfile("bursts", (18.0, 18.0, 18.0, -12.0), dwell=0.25),
    )
}

type Snr = Decibels | SnrProfile


def parse_snr(value: str | Snr | None) -> Snr | None:
    """Read `5`, `5 dB`, `clean` (None), a profile's name, or levels such as `18:-6:12`."""
    if value is None or isinstance(value, SnrProfile):
        return value
    text = str(value).strip().lower().replace("−", "-")
    if text == "clean":
        return None
    if text in PROFILES:
        return PROFILES[text]
    try:
        levels = tuple(float(part.strip().removesuffix("db")) + 0.0 for part in text.split(":"))
    except ValueError:
        raise InputError(
            f"{value!r} is not an SNR. Give decibels such as 7.5, clean, {', '.join(PROFILES)}, "
            "or levels to interpolate, such as 18:-6:12."
        ) from None
    profile = SnrProfile(":".join(f"{level:g}" for level in levels), levels)
    return profile if len(levels) > 1 else levels[0]


def serialize_snr(snr: Snr | None) -> float | str:
    """Return the value for tables and JSON, which `parse_snr` reads back."""
    return "clean" if snr is None else snr.name if isinstance(snr, SnrProfile) else float(snr)
