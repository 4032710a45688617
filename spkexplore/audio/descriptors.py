"""Descriptors of a second or two of audio, from which `detection` classifies it.

They use only 100 to 3,700 Hz, so they are the same at both sample rates, and they do not depend on
the gain. Speech changes its level and spectral envelope at the syllable rate and glides in pitch.
Music holds its partials, a crowd has no single pitch, and a room slows every decay.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkexplore.units import Array, Hertz, Samples, Seconds

_FRAME_SECONDS: Seconds = 0.04  # Bins of 25 Hz, which resolve the harmonics of a low voice.
_HOP_SECONDS: Seconds = 0.016
_BINS = slice(4, 148)
_BAND_STARTS = (0, 8, 18, 30, 46, 66, 88, 114)
_REGION_STARTS = (0, 32, 76)
_FLOOR = 1e-5  # Of the window's mean power.
_SMOOTHING_BIN_COUNT = 11
_PITCH_RATE: Hertz = 16_000
_PITCH_LAGS = np.arange(26, 246)  # 65 to 615 Hz.
_PITCH_STEP_EDGES = (0, 0.002, 0.006, 0.015, 0.04, 0.12, np.inf)  # Of |Δ log F0| in two hops.


def _compute_powers(samples: Samples, rate: Hertz) -> Array:
    """Power spectra (frame_count, bin_count) with a mean of 1, above a floor."""
    frame_size = round(_FRAME_SECONDS * rate)
    frames = sliding_window_view(samples, frame_size)[:: round(_HOP_SECONDS * rate)]
    spectra = np.fft.rfft(frames * np.hanning(frame_size).astype(np.float32))[:, _BINS]
    powers = spectra.real**2 + spectra.imag**2
    return powers / (powers.mean() + np.float32(1e-30)) + np.float32(_FLOOR)


def _get_quantiles(values: Array, fractions: tuple[float, ...]) -> Array:
    """Order statistics along the first axis; several times faster than `np.quantile`."""
    return np.sort(values, axis=0)[[round(each * (len(values) - 1)) for each in fractions]]


def _describe_envelopes(levels: Array) -> list[Array]:
    """The range, rate of change and asymmetry of the log band powers (frame_count, band_count)."""
    low, median, high = _get_quantiles(levels, (0.1, 0.5, 0.97))
    centred = levels - levels.mean(axis=0)
    shape = centred - centred.mean(axis=1, keepdims=True)
    standardised = centred / (centred.std(axis=0) + 1e-3)
    correlations = standardised.T @ standardised / len(levels)
    parts = [np.log(high - median + 0.1), np.log(median - low + 0.1), high - high.mean()]
    parts += [correlations.diagonal(1), correlations.diagonal(4)]
    paired = (levels[:, ::2] + levels[:, 1::2]) / 2
    for lag in (1, 2, 4, 8, 16):
        steps = paired[lag:] - paired[:-lag]
        parts.append(np.log(np.abs(steps).mean(axis=0) + 0.01))
        parts.append(np.log(np.abs(shape[lag:] - shape[:-lag]).mean() + 0.01))
        if lag in (2, 4, 8):
            parts.append(np.arcsinh(_get_quantiles(steps, (0.02, 0.15, 0.98))))
    return parts


def _describe_harmonics(ripple: Array, weights: Array) -> list[Array]:
    """The depth and persistence of the spectral fine structure (frame_count, bin_count), in
    three regions, over frames with these `weights`."""

    def sum_regions(products: Array, frame_weights: Array) -> Array:
        return np.add.reduceat(frame_weights @ products, _REGION_STARTS) / frame_weights.sum()

    parts = []
    for values in (ripple, ripple - ripple.mean(axis=0)):
        energy = sum_regions(values * values, weights) + 1e-3
        parts.append(np.log(energy))
        for lag in (1, 2, 4, 8, 16):
            products = sum_regions(values[lag:] * values[:-lag], weights[lag:] + weights[:-lag])
            parts.append(np.arcsinh(3 * products / energy))
    return parts


def _describe_pitch(excess: Array, weights: Array) -> list[Array]:
    """The salience and movement of the strongest periodicity in `excess` (frame_count, bin_count),
    the compressed power above the stationary background."""
    frequencies = np.arange(_BINS.start, _BINS.stop)[:, None] / _FRAME_SECONDS
    basis = np.cos((2 * np.pi / _PITCH_RATE * frequencies * _PITCH_LAGS).astype(np.float32))
    salience = (excess - excess.mean(axis=1, keepdims=True)) @ basis
    salience /= excess.sum(axis=1, keepdims=True) + 1
    best = salience[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (salience[np.arange(len(best)), best + step] for step in (-1, 0, 1))
    offset = np.clip((before - after) / (2 * (before - 2 * peak + after) - 1e-9), -0.5, 0.5)
    log_period = np.log(_PITCH_LAGS[best] + offset)
    steps = log_period[2:] - log_period[:-2]
    voicing = np.maximum(np.minimum(peak[2:], peak[:-2]), 0) ** 2 * weights[1:-1] + 1e-9
    voicing /= voicing.sum()
    is_glide = (np.abs(steps) > 0.006) & (np.abs(steps) < 0.12)
    direction = np.sign(steps) * is_glide
    return [
        _get_quantiles(peak, (0.25, 0.5, 0.8, 0.97)),
        np.sqrt(np.histogram(np.abs(steps), _PITCH_STEP_EDGES, weights=voicing)[0].clip(0)),
        voicing[2:] @ (direction[2:] * direction[:-2]),
        voicing @ log_period[1:-1],
        voicing @ peak[1:-1],
        np.asarray(np.mean(is_glide[2:] & is_glide[1:-1] & is_glide[:-2])),
    ]


def compute_descriptors(samples: Samples, rate: Hertz) -> Array:
    """The descriptor vector of one window of 0.4 s or more, as float32."""
    powers = _compute_powers(samples, rate)
    bins = np.arange(powers.shape[1])
    smoother = (np.abs(bins[:, None] - bins) <= _SMOOTHING_BIN_COUNT // 2).astype(np.float32)
    smoother /= smoother.sum(axis=0)
    smoothed = powers @ smoother
    background = _get_quantiles(smoothed, (0.25,))[0]
    excess = np.log1p(powers / np.maximum(background, 0.003 * smoothed.max(axis=1, keepdims=True)))
    weights = excess.mean(axis=1) ** 2 + np.float32(1e-6)
    weights *= np.sqrt(powers.mean(axis=1))
    parts = [
        *_describe_envelopes(np.log(np.add.reduceat(powers, _BAND_STARTS, axis=1))),
        *_describe_harmonics(np.sqrt(powers / smoothed) - 0.85, weights),
        *_describe_pitch(excess**2, weights),
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)
