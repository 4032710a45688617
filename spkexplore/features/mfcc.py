"""Mel-frequency cepstra: power spectrum, triangular mel filters, log, orthonormal DCT."""

from dataclasses import dataclass
from functools import cache

import numpy as np
lazy from librosa.filters import mel

from spkexplore.features.framing import count_frames, extract_windowed_frames
from spkexplore.runtime.kernels import f32, kernel
from spkexplore.runtime.memo import cache_on_disk
from spkexplore.units import Array, Band, Hertz, Samples

_BLOCK_FRAMES = 128  # The spectra of one block fit in the L2 cache.


@dataclass(frozen=True)
class _FilterBank:
    weights: Array


@cache
@cache_on_disk  # Importing librosa takes longer than a whole verification.
def _build_mel_filters(
    rate: Hertz, n_fft: int, band_count: int, low: float, high: float
) -> _FilterBank:
    weights = mel(sr=rate, n_fft=n_fft, n_mels=band_count, fmin=low, fmax=high, norm=None)
    return _FilterBank(np.ascontiguousarray(weights.T))


def get_mel_filters(rate: Hertz, n_fft: int, band_count: int, band: Band | None = None) -> Array:
    """Return the (n_fft // 2 + 1, band_count) filter bank over `band`, by default 0 to rate / 2."""
    return _build_mel_filters(rate, n_fft, band_count, *(band or (0, rate / 2))).weights


@cache
def get_dct_matrix(band_count: int) -> Array:
    """Return the orthonormal DCT-II, as (coefficient, band), with c0 in the first row."""
    indices = np.arange(band_count)
    matrix = np.cos(np.pi * np.outer(indices, indices + 0.5) / band_count)
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)


def get_fft_size(frame_length: int) -> int:
    """Return the smallest power of two that is at least `frame_length`."""
    return 1 << (frame_length - 1).bit_length()


@kernel
def _square_magnitudes(pairs: Array, scale: float, out: Array) -> None:
    for n in range(len(out)):
        out[n] = f32(scale) * (pairs[2 * n] * pairs[2 * n] + pairs[2 * n + 1] * pairs[2 * n + 1])


def compute_weighted_powers(
    samples: Samples, frame_length: int, hop_length: int, weights: Array
) -> Array:
    """Multiply each frame's power spectrum by `weights`.

    Parameters
    ----------
    samples : (sample_count,) float32.
    frame_length, hop_length : In samples.
    weights : (bin_count, output_count), for an FFT of `get_fft_size(frame_length)` points.

    Returns
    -------
    (output_count, frame_count) float32.
    """
    frames = range(count_frames(len(samples), frame_length, hop_length))
    n_fft, out = get_fft_size(frame_length), np.empty((weights.shape[1], len(frames)), np.float32)
    for start in frames[::_BLOCK_FRAMES]:
        block = frames[start : start + _BLOCK_FRAMES]
        windowed = extract_windowed_frames(
            samples, frame_length, hop_length, n_fft=n_fft, frame_range=block
        )
        spectra = np.fft.rfft(windowed, norm="forward")  # With no `norm`, NumPy uses float64.
        powers = np.empty(spectra.shape, np.float32)
        _square_magnitudes(spectra.view(np.float32).ravel(), float(n_fft**2), powers.ravel())
        out[:, start : block.stop] = (powers @ weights).T
    return out


def compute_mel_powers(
    samples: Samples, rate: Hertz, frame_length: int, hop_length: int, band_count: int
) -> Array:
    """Return the linear power in each mel band, as (band_count, frame_count)."""
    filters = get_mel_filters(rate, get_fft_size(frame_length), band_count)
    return compute_weighted_powers(samples, frame_length, hop_length, filters)


def compute_mel_cepstrum(powers: Array, coefficient_count: int) -> Array:
    """Convert mel `powers` (band_count, frame_count) to (coefficient_count, frame_count) cepstra.

    The first row is c_1. Powers are floored 60 dB below each frame's mean.
    """
    floor = 1e-6 * powers.mean(axis=0) + np.float32(1e-20)
    return get_dct_matrix(len(powers))[1 : coefficient_count + 1] @ np.log(powers + floor)
