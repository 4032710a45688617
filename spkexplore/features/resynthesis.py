"""LPC resynthesis with a replaced excitation (Pillay 2010, eq. 3.3 and Figure 3.2).

The filters are the front end's own, one for each 10 ms. Only the excitation is changed.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
lazy from scipy.signal import lfilter

from spkexplore.audio.sound import Audio, compute_power
from spkexplore.errors import require_between
from spkexplore.features.framing import PRE_EMPHASIS, get_hamming_window
from spkexplore.features.front_end import HOP, LPCC
from spkexplore.features.lpcc import (
    compute_autocorrelation,
    get_default_order,
    solve_levinson_durbin,
)
from spkexplore.units import Array, Samples

type Excitation = Literal["whisper", "buzz", "residual"]
MAX_ORDER = 64


def _compute_filters(audio: Audio, order: int | None) -> tuple[Array, Array, list[slice]]:
    """Return each frame's A(z) as (frames, order + 1), its gain G, and its sample range."""
    order = get_default_order(audio.rate) if order is None else order
    require_between("order (the LPC order)", order, 1, MAX_ORDER)
    size, hop = round(LPCC.frame * audio.rate), round(HOP * audio.rate)
    predictors, errors = solve_levinson_durbin(
        compute_autocorrelation(audio.samples, size, hop, order)
    )
    edges = [0, *(np.arange(1, len(errors)) * hop + (size - hop) // 2), len(audio.samples)]
    polynomials = np.column_stack([np.ones(len(errors)), -predictors.T])
    gains = np.sqrt(errors / (get_hamming_window(size) ** 2).sum())
    return polynomials, gains, list(map(slice, edges[:-1], edges[1:], strict=True))


def _match_level(audio: Audio, samples: Samples, name: str) -> Audio:
    gain = np.sqrt(compute_power(audio.samples) / max(compute_power(samples), 1e-20))
    return replace(audio, samples=samples * gain, name=name)


def _compute_prediction_error(audio: Audio, polynomials: Array, spans: list[slice]) -> Samples:
    order = polynomials.shape[1] - 1
    emphasised = np.pad(np.convolve(audio.samples, [1, -PRE_EMPHASIS]), (order, 0))
    return np.concatenate(
        [
            np.convolve(emphasised[span.start : span.stop + order], polynomial, "valid")
            for polynomial, span in zip(polynomials, spans, strict=True)
        ]
    )


def compute_residual(audio: Audio, *, order: int | None = None) -> Audio:
    """Return the prediction error (eq. 3.6), scaled to the power of `audio`."""
    polynomials, _, spans = _compute_filters(audio, order)
    return _match_level(audio, _compute_prediction_error(audio, polynomials, spans), "residual")


def resynthesise(
    audio: Audio, excitation: Excitation = "whisper", *, order: int | None = None, pitch: int = 120
) -> Audio:
    """Excite the LPC filters with noise, with pulses at `pitch` Hz, or with the residual.

    The residual reconstructs `audio`.
    """
    polynomials, gains, spans = _compute_filters(audio, order)
    length, order = len(audio.samples), polynomials.shape[1] - 1
    if excitation == "residual":
        source, gains = _compute_prediction_error(audio, polynomials, spans), np.ones_like(gains)
    elif excitation == "buzz":
        period = round(audio.rate / pitch)
        source = ((np.arange(length) % period == 0) - 1 / period) * period**0.5
    else:
        source = np.random.default_rng(0).standard_normal(length)
    output = np.zeros(order + length)
    for polynomial, gain, span in zip(polynomials, gains, spans, strict=True):
        # Initialise the filter state from the previous output, so that the signal is continuous.
        state = -np.convolve(polynomial[1:], output[span.start : span.start + order])[order - 1 :]
        output[order:][span] = lfilter([1], polynomial, gain * source[span], zi=state)[0]
    return _match_level(audio, lfilter([1], [1, -PRE_EMPHASIS], output[order:]), excitation)
