"""Additive noise at a given SNR: the active speech level over the mean power of the noise."""

from dataclasses import dataclass, replace

import numpy as np

from spkexplore.audio.files import Source, load_audio, resample_audio
from spkexplore.audio.level import REFERENCE_LEVEL, REFERENCE_POWER, compute_active_level
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import Snr, SnrProfile, parse_snr
from spkexplore.audio.sound import Audio, compute_power, slice_circular
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.units import Array, Samples

_GAIN_RAMP_SECONDS = 0.005  # An instant change of gain would click.


@dataclass(frozen=True)
class AddNoise:
    """Adds a seeded segment of `noise` to speech that is at the reference level."""

    noise: Audio
    snr: Snr
    seed: int = 0

    def __call__(self, speech: Samples, noise_seed_index: int) -> Samples:
        noise = self.generate_noise(len(speech), noise_seed_index)
        noise += speech
        return noise

    def generate_noise(
        self, length: int, noise_seed_index: int, *, max_length: int | None = None
    ) -> Samples:
        """Return the noise added to a recording of `length` samples, cut to `max_length`."""
        start = derive_seed(self.seed, "noise", noise_seed_index)
        noise = slice_circular(self.noise.samples, start, length)
        zero_db_gain = np.sqrt(REFERENCE_POWER / max(compute_power(noise), 1e-20))
        noise = noise[:max_length]
        if not isinstance(self.snr, SnrProfile):
            return noise * np.float32(zero_db_gain * 10 ** (-self.snr / 20))
        knots = np.arange(0, len(noise) / self.noise.rate + _GAIN_RAMP_SECONDS, _GAIN_RAMP_SECONDS)
        gains = zero_db_gain * 10 ** (-self.compute_snr_track(knots, length, noise_seed_index) / 20)
        return noise * np.interp(np.arange(len(noise)), knots * self.noise.rate, gains).astype("f4")

    def compute_snr_track(self, times: Array, length: int, noise_seed_index: int) -> Array:
        """Return the true SNR in dB at `times` (seconds) in a recording of `length` samples."""
        if not isinstance(self.snr, SnrProfile):
            return np.full(len(times), float(self.snr))
        seed = derive_seed(self.seed, "snr", noise_seed_index)
        return self.snr.compute_track(times, length / self.noise.rate, seed)


def compute_headroom_gain(*signals: Samples) -> float:
    """Return the largest common gain, at most 1, at which none of `signals` clips."""
    return min(1.0, 0.98 / max(float(np.abs(signal).max(initial=1e-9)) for signal in signals))


def mix(speech: Source, noise: Source, snr: str | Snr | None, *, seed: int = 0) -> Audio:
    """Add noise to speech, at the speech's own rate and level, attenuated only if it would clip.

    Parameters
    ----------
    speech : Anything that `load_audio` takes.
    noise : Anything that `load_noise` takes.
    snr : Decibels, or anything else that `parse_snr` takes.
    seed : Selects the segment of the noise.
    """
    clean, target_snr = load_audio(speech, rate=None), parse_snr(snr)
    noise_loop = load_noise(noise, rate=clean.rate)
    mixed = clean.samples
    level = compute_active_level(mixed - mixed.mean(dtype=np.float32), clean.rate).level
    if level < -200 or np.ptp(mixed) == 0:
        raise InputError(f"{clean.name}: is silent, so no SNR can be set.")
    if target_snr is not None:
        add_noise = AddNoise(resample_audio(noise_loop, clean.rate), target_snr, seed)
        noise_gain = 10 ** ((level - REFERENCE_LEVEL) / 20)
        mixed = mixed + add_noise.generate_noise(len(mixed), 0) * noise_gain
    scopes = clean.scopes | noise_loop.scopes
    return replace(clean, samples=mixed * compute_headroom_gain(mixed), scopes=scopes)
