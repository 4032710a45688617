"""Tracking non-stationary noise through a recording that also holds speech (Pillay 2010, 7.2).

The noise is assumed to keep its spectral shape while its level changes. Speech never fills every
band or every block, so the level is read from the least excited group of mel bands, and a
morphological opening removes peaks as short as a syllable. No leading silence is assumed.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkexplore.audio.level import REFERENCE_POWER
from spkexplore.audio.sound import (
    compute_block_powers,
    compute_power,
    crossfade_loop,
    slice_circular,
)
from spkexplore.compensation.estimates import compute_reference_gain
from spkexplore.features.front_end import FINE_MFCC, HOP, compute_frame_powers
from spkexplore.units import Array, Decibels, Hertz, Samples

_BAND_GROUP_COUNT = 8
_OPENING_RADIUS = 4  # Blocks.
_BLOCK_FRAMES = 4
_QUIET_FRACTION = 0.2
_MIN_LEVEL_RISE: Decibels = 10.0
_MAX_LEVEL_RANGE: Decibels = 45.0  # A wider range is that of speech against gated pauses.
_MAX_SHAPE_ERROR: Decibels = 3.5
_MIN_RISE_FRACTION, _MIN_RISE_BLOCK_COUNT = 0.08, 7
_MAX_PERIODICITY = 0.55
_SEGMENT_FRACTIONS = (0.4, 0.7)


def _get_windows(values: Array, radius: int) -> Array:
    """Each value with its neighbours, as (value_count, 2 × radius + 1)."""
    return sliding_window_view(np.pad(values, radius, mode="symmetric"), 2 * radius + 1)


def _average_band_groups(ratios: Array) -> Array:
    return np.array([group.mean(axis=0) for group in np.array_split(ratios, _BAND_GROUP_COUNT)])


def _estimate_noise_level(blocks: Array, spectrum: Array) -> Array:
    """The gain (block_count,) that takes `spectrum` (band_count,) to the noise in `blocks`
    (band_count, block_count)."""
    lowest = _average_band_groups(blocks / spectrum[:, None]).min(axis=0)
    # A running minimum and then maximum removes peaks, but leaves steps where they are.
    eroded = _get_windows(lowest, _OPENING_RADIUS).min(axis=1)
    return _get_windows(eroded, _OPENING_RADIUS).max(axis=1)


def _compute_periodicity(waveforms: Array, rate: Hertz) -> Array:
    """Each row's largest normalised autocorrelation at a pitch of 70 to 500 Hz, once it has
    crossed zero: low-frequency noise starts high too, but does not recover."""
    spectra = np.fft.rfft(np.diff(waveforms), 2 * waveforms.shape[1])
    lags = np.fft.irfft(np.abs(spectra) ** 2)[:, : rate // 70]
    peaks = (lags * np.logical_or.accumulate(lags < 0, axis=1))[:, rate // 500 :].max(axis=1)
    return peaks / (lags[:, 0] + 1e-30)


def _is_nonstationary(ratios: Array, level: Array, waveforms: Array, rate: Hertz) -> bool:
    """Whether the rises of `level` belong to the noise. Continuous speech lifts it too, but only
    noise gives loud, aperiodic blocks whose `ratios` to the tracked noise are near 1 in every
    group of bands. `waveforms` is (block_count, block_size)."""
    low, high = np.quantile(level, (0.1, 0.9))
    if high > 10 ** (_MAX_LEVEL_RANGE / 10) * low:
        return False
    shape_error = np.sqrt(np.mean((10 * np.log10(_average_band_groups(ratios))) ** 2, axis=0))
    is_loud = level > 10 ** (_MIN_LEVEL_RISE / 10) * low
    periodicity = _compute_periodicity(waveforms[is_loud & (shape_error < _MAX_SHAPE_ERROR)], rate)
    block_count = np.count_nonzero(periodicity < _MAX_PERIODICITY)
    return bool(block_count >= max(_MIN_RISE_FRACTION * len(level), _MIN_RISE_BLOCK_COUNT))


def track_noise(noisy: Samples, rate: Hertz) -> Samples | None:
    """A blind estimate as long as `noisy`, whose level follows that of its noise; or None if the
    noise is stationary, for which `estimate_blind_noise` is more accurate.

    Its texture comes from the blocks that rise least above the tracked noise. It does not depend
    on the scale of `noisy`.
    """
    if len(noisy) < rate:
        return None
    noisy = noisy / np.float32(compute_power(noisy) ** 0.5)
    powers = compute_frame_powers(noisy, rate, FINE_MFCC)
    block_size, block_count = round(_BLOCK_FRAMES * HOP * rate), powers.shape[1] // _BLOCK_FRAMES
    grouped = powers[:, : block_count * _BLOCK_FRAMES].reshape(len(powers), block_count, -1)
    blocks = grouped[:, :, :2].mean(axis=2) + 1e-9 * powers.mean()  # The frames within a block.
    spectrum = np.quantile(blocks, _QUIET_FRACTION, axis=1)
    quiet_count = max(round(_QUIET_FRACTION * block_count), 1)
    for _ in range(2):
        level = _estimate_noise_level(blocks, spectrum)
        excess = np.log1p(blocks / np.outer(spectrum, level)).mean(axis=0)
        quiet = np.sort(np.argsort(excess, kind="stable")[:quiet_count])
        spectrum = (blocks / level)[:, quiet].mean(axis=1)
    waveforms = noisy[: block_count * block_size].reshape(block_count, block_size)
    if not _is_nonstationary(blocks / np.outer(spectrum, level), level, waveforms, rate):
        return None
    texture = crossfade_loop(list(waveforms[quiet] / np.sqrt(level[quiet, None])), rate)
    positions = np.arange(len(noisy)) / block_size - 0.5
    gains = np.interp(positions, np.arange(block_count), np.sqrt(level))
    noise = slice_circular(texture, 0, len(noisy)) * gains.astype(np.float32)
    # The speech level is best measured where the noise is weakest.
    is_clear = level <= max(np.median(level), 10 * level.min())
    noise_power = float(compute_block_powers(noise, block_size)[:block_count][is_clear].mean())
    gain = compute_reference_gain(waveforms[is_clear].ravel(), noise_power, rate)
    return noise * np.float32(gain)


def estimate_snr_track(noise: Samples, rate: Hertz) -> Array:
    """The SNR in dB every 10 ms, averaged over 0.11 s, of `noise` beside reference-level speech."""
    powers = _get_windows(compute_block_powers(noise, round(HOP * rate)), 5).mean(axis=1)
    return 10 * np.log10(REFERENCE_POWER / (powers + 1e-13))


def select_clearest_segments(
    noisy: Samples, estimate: Samples, rate: Hertz
) -> list[tuple[Samples, Samples]]:
    """The parts of `noisy` to compensate separately, each with its part of the tracked `estimate`.

    They are the 40% and the 70% with the highest SNR. The second includes the first, because a
    short segment alone is unreliable. The remaining 30% is dominated by noise and is discarded.
    """
    snr, hop = estimate_snr_track(estimate, rate), round(HOP * rate)

    def select_segment(fraction: float) -> tuple[Samples, Samples]:
        mask = snr >= np.quantile(snr, 1 - fraction)
        runs = hop * np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        speech, noise = ([signal[a:b] for a, b in runs] for signal in (noisy, estimate))
        return crossfade_loop(speech, rate), crossfade_loop(noise, rate)

    return [select_segment(fraction) for fraction in _SEGMENT_FRACTIONS]
