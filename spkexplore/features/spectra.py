"""A short-time Fourier transform with perfect reconstruction.

Frames last 32 ms and overlap by half, with a sine window for both analysis and synthesis. Frame t
is centred on sample t × hop_length. A frame's mean power over the bins is the signal's power.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkexplore.units import Array, Hertz, Samples, Seconds

STFT_HOP: Seconds = 0.016


def _make_sine_window(hop_length: int) -> Array:
    return np.sin(np.pi * (np.arange(2 * hop_length, dtype=np.float32) + 0.5) / (2 * hop_length))


def compute_stft(samples: Samples, rate: Hertz) -> Array:
    """Return complex spectra, as (frame_count, bin_count)."""
    hop_length = round(STFT_HOP * rate)
    padded = np.pad(samples, (hop_length, hop_length + -len(samples) % hop_length), mode="reflect")
    frames = sliding_window_view(padded, 2 * hop_length)[::hop_length]
    return np.fft.rfft(frames * (_make_sine_window(hop_length) * 2**0.5), norm="ortho")


def invert_stft(spectra: Array, length: int) -> Samples:
    """Return the first `length` samples of the signal whose `compute_stft` is `spectra`."""
    hop_length = spectra.shape[1] - 1
    frames = np.fft.irfft(spectra) * (_make_sine_window(hop_length) * hop_length**0.5)
    return (frames[:-1, hop_length:] + frames[1:, :hop_length]).ravel()[:length].astype(np.float32)


def compute_power_spectra(samples: Samples, rate: Hertz) -> Array:
    """Return |STFT|², as (frame_count, bin_count)."""
    return np.abs(compute_stft(samples, rate)) ** 2
