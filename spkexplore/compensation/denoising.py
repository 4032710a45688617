"""Speech enhancement of the test, as an alternative to PMC (Pillay 2010, section 2.4.1).

`ratio` is the a posteriori SNR: noisy power over noise power, as (frame_count, bin_count).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.features.spectra import compute_power_spectra, compute_stft, invert_stft
from spkexplore.units import Array, Samples

type Denoiser = Literal["subtraction", "wiener"]
_OVER_SUBTRACTION = 2.0
_GAIN_FLOOR = 0.1
_SNR_SMOOTHING = 0.96


def compute_subtraction_gains(ratio: Array) -> Array:
    """Return the amplitude gains of power spectral subtraction, floored at −20 dB."""
    return np.sqrt(np.maximum(1 - _OVER_SUBTRACTION / np.maximum(ratio, 1e-10), _GAIN_FLOOR**2))


def compute_wiener_gains(ratio: Array) -> Array:
    """Return the gains ξ / (1 + ξ), with a decision-directed estimate of the a priori SNR ξ."""
    instantaneous = (1 - _SNR_SMOOTHING) * np.maximum(ratio - 1, 0)
    gains, previous = np.empty_like(ratio), np.maximum(ratio[0] - 1, 0)
    for t in range(len(ratio)):
        snr = _SNR_SMOOTHING * previous + instantaneous[t]
        gains[t] = np.maximum(snr / (1 + snr), _GAIN_FLOOR)
        previous = gains[t] ** 2 * ratio[t]
    return gains


def compute_noise_spectrum(estimate: Audio) -> Array:
    """Return the mean power in each STFT bin, as (bin_count,)."""
    return compute_power_spectra(estimate.samples, estimate.rate).mean(axis=0) + np.float32(1e-20)


@dataclass(frozen=True)
class Denoise:
    """An audio transform that attenuates each STFT bin by its SNR against the noise `spectrum`."""

    method: Denoiser
    spectrum: Array
    rate: int

    def __call__(self, noisy: Samples, noise_seed_index: int = 0) -> Samples:
        spectra = compute_stft(noisy, self.rate)
        compute_gains = (
            compute_subtraction_gains if self.method == "subtraction" else compute_wiener_gains
        )
        return invert_stft(
            spectra * compute_gains(np.abs(spectra) ** 2 / self.spectrum), len(noisy)
        )
