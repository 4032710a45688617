"""Pre-emphasis and Hamming-windowed frames (Pillay 2010, section 3.1.1).

Lengths are in samples. Frame t covers [t × hop_length, t × hop_length + frame_length). An
incomplete last frame is dropped.
"""

from functools import cache

import numpy as np

from spkexplore.runtime.kernels import f32, kernel
from spkexplore.units import Array, Frames, Samples

PRE_EMPHASIS = 0.95


@cache
def get_hamming_window(frame_length: int) -> Array:
    """Return the symmetric Hamming window of eq. 3.2."""
    return np.hamming(frame_length).astype(np.float32)


def count_frames(sample_count: int, frame_length: int, hop_length: int) -> int:
    """Return the number of complete frames in `sample_count` samples."""
    return max((sample_count - frame_length) // hop_length + 1, 0)


@kernel
def fill_frame(samples: Samples, start: int, window: Array, emphasis: float, out: Array) -> None:
    """Write the frame at `start`, pre-emphasised (eq. 3.1) and windowed, to `out[:len(window)]`."""
    first, one, alpha = np.uint64(start), np.uint64(1), f32(emphasis)  # Unsigned: no wrap checks.
    out[0] = window[0] * (samples[start] - alpha * samples[max(start - 1, 0)])
    for n in range(one, np.uint64(len(window))):
        out[n] = window[n] * (samples[first + n] - alpha * samples[first + n - one])


@kernel
def _fill_frames(
    samples: Samples, first_frame: int, hop_length: int, window: Array, emphasis: float, out: Frames
) -> None:
    for t in range(len(out)):
        fill_frame(samples, (first_frame + t) * hop_length, window, emphasis, out[t])


def extract_windowed_frames(
    samples: Samples,
    frame_length: int,
    hop_length: int,
    *,
    emphasis: float = PRE_EMPHASIS,
    n_fft: int | None = None,
    frame_range: range | None = None,
) -> Frames:
    """Cut `samples` into pre-emphasised, Hamming-windowed frames.

    Parameters
    ----------
    samples : (sample_count,) float32.
    emphasis : The coefficient α of the filter 1 − α/z.
    n_fft : The length to which each frame is zero-padded; `frame_length` by default.
    frame_range : The consecutive frames to return; all of them by default.

    Returns
    -------
    (len(frame_range), n_fft) float32.
    """
    if frame_range is None:
        frame_range = range(count_frames(len(samples), frame_length, hop_length))
    frames = np.zeros((len(frame_range), n_fft or frame_length), np.float32)
    window = get_hamming_window(frame_length)
    _fill_frames(samples, frame_range.start, hop_length, window, emphasis, frames)
    return frames
