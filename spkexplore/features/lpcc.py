"""Linear prediction and its cepstrum (Pillay 2010, sections 3.2.2 and 3.2.3).

The predictor is s[n] ≈ Σ a_k s[n − k]. Arrays are (coefficient_count, frame_count): the
recursions are serial in the order but independent across frames, so they vectorise over frames.
"""

import numpy as np

from spkexplore.features.framing import PRE_EMPHASIS, count_frames, fill_frame, get_hamming_window
from spkexplore.runtime.kernels import f32, kernel, make_read_only_view
from spkexplore.runtime.simd import load_vector, store_vector, take_maximum, take_minimum
from spkexplore.units import Array, Band, Hertz, Samples

# White noise 50 dB below each frame's energy keeps the recursion stable where a band is empty.
NOISE_FLOOR = 1e-5
_MAX_REFLECTION = 0.9999
_LAGS_PER_PASS = 11
_LANES = 16  # Frames in one SIMD vector.


def get_default_order(rate: Hertz) -> int:
    """Return the prediction order for a sample rate: the rate in kHz, plus four."""
    return round(rate / 1000) + 4


def compute_autocorrelation(
    samples: Samples,
    frame_length: int,
    hop_length: int,
    order: int,
    *,
    emphasis: float = PRE_EMPHASIS,
) -> Array:
    """Compute lags 0 to `order` of each pre-emphasised, windowed frame (eq. 3.10).

    Parameters
    ----------
    samples : (sample_count,) float32.
    frame_length, hop_length : In samples.

    Returns
    -------
    (order + 1, frame_count) float32.
    """
    lag_count = (order // _LAGS_PER_PASS + 1) * _LAGS_PER_PASS
    lags = np.empty((lag_count, count_frames(len(samples), frame_length, hop_length)), np.float32)
    _autocorrelate(samples, hop_length, get_hamming_window(frame_length), emphasis, lags)
    return lags[: order + 1]


@kernel
def _autocorrelate(
    samples: Samples, hop_length: int, window: Array, emphasis: float, out: Array
) -> None:
    padded = np.zeros(8 + len(window) + 8 + len(out), np.float32)
    frame = padded[8:]
    for t in range(out.shape[1]):
        fill_frame(samples, t * hop_length, window, emphasis, frame)
        for lag in range(0, len(out), _LAGS_PER_PASS):
            later = frame[lag:]
            r0 = r1 = r2 = r3 = r4 = r5 = r6 = r7 = r8 = r9 = r10 = f32(0)
            for n in range(len(window) + 8):
                # r[4i + j] sums frame[n − 4i] × later[n + j], so 7 loads feed 11 sums.
                x0, x4, x8 = padded[n + 8], padded[n + 4], padded[n]
                y0, y1, y2, y3 = later[n], later[n + 1], later[n + 2], later[n + 3]
                r0, r1, r2, r3 = r0 + x0 * y0, r1 + x0 * y1, r2 + x0 * y2, r3 + x0 * y3
                r4, r5, r6, r7 = r4 + x4 * y0, r5 + x4 * y1, r6 + x4 * y2, r7 + x4 * y3
                r8, r9, r10 = r8 + x8 * y0, r9 + x8 * y1, r10 + x8 * y2
            for k, total in enumerate((r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10)):
                out[lag + k, t] = total


def compute_lag_weights(rate: Hertz, n_fft: int, order: int, band: Band) -> Array:
    """Return the (bin_count, order + 1) matrix from a power spectrum to an autocorrelation.

    Only `band`, in hertz, is used, mapped onto the whole frequency axis. This is selective
    linear prediction.
    """
    frequencies, (low, high) = np.fft.rfftfreq(n_fft, 1 / rate)[:, None], band
    cosines = np.cos(np.pi * (frequencies - low) / (high - low) * np.arange(order + 1))
    return (cosines * ((frequencies >= low) & (frequencies <= high))).astype(np.float32)


def solve_levinson_durbin(lags: Array) -> tuple[Array, Array]:
    """Solve the normal equations (eq. 3.13) of every frame.

    Parameters
    ----------
    lags : (order + 1, frame_count) float32 autocorrelations.

    Returns
    -------
    The predictors (order, frame_count), and the residual energies (frame_count,).
    """
    frame_count = lags.shape[1]
    if frame_count >= _LANES:
        return _run_levinson_durbin(make_read_only_view(lags))
    predictors, errors = solve_levinson_durbin(np.pad(lags, ((0, 0), (0, _LANES - frame_count))))
    return predictors[:, :frame_count].copy(), errors[:frame_count]


@kernel
def _run_levinson_durbin(r: Array) -> tuple[Array, Array]:
    order, stride = r.shape[0] - 1, r.shape[1]
    a, errors = np.empty((order, stride), np.float32), np.empty(stride, np.float32)
    for start in range(0, stride, _LANES):
        t = min(start, stride - _LANES)  # The last vector overlaps the one before it.
        error = load_vector(r, t, _LANES) * (1 + NOISE_FLOOR) + 1e-20
        for i in range(order):
            residual = load_vector(r, (i + 1) * stride + t, _LANES)
            for j in range(i):
                lag = load_vector(r, (i - j) * stride + t, _LANES)
                residual -= load_vector(a, j * stride + t, _LANES) * lag
            k = take_minimum(take_maximum(residual / error, -_MAX_REFLECTION), _MAX_REFLECTION)
            error *= 1 - k * k
            store_vector(a, i * stride + t, k)
            for j in range((i + 1) // 2):
                low_index, high_index = j * stride + t, (i - 1 - j) * stride + t
                low, high = load_vector(a, low_index, _LANES), load_vector(a, high_index, _LANES)
                store_vector(a, low_index, low - k * high)
                store_vector(a, high_index, high - k * low)
        store_vector(errors, t, error)
    return a, errors


@kernel
def compute_lpc_cepstrum(a: Array, coefficient_count: int) -> Array:
    """Convert predictors `a` (order, frame_count) to cepstra (coefficient_count, frame_count).

    The first row is c_1. This is eq. 3.15 to 3.17 with the signs that eq. 3.4 implies:
    c_1 = +a_1, and every term is added.
    """
    order, frame_count = a.shape
    c = np.zeros((coefficient_count, frame_count), np.float32)
    for n in range(1, coefficient_count + 1):
        total = c[n - 1]
        if n <= order:
            for t in range(frame_count):
                total[t] = a[n - 1, t]
        for i in range(1, min(n, order + 1)):
            weight, predictor, earlier = f32(1 - i / n), a[i - 1], c[n - i - 1]
            for t in range(frame_count):
                total[t] += weight * predictor[t] * earlier[t]
    return c
