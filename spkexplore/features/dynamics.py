"""The last stage of feature extraction: VAD, deltas and CMN (sections 3.1.1, 3.2.4 and 3.2.5)."""

from dataclasses import dataclass

import numpy as np

from spkexplore.runtime.kernels import f32, kernel
from spkexplore.units import Array, Decibels, Frames

DELTA_HALF_WIDTH = 3
_MIN_PEAK_FRAMES = 3  # A click overlaps only two frames, so it cannot set the VAD's threshold.


@dataclass(frozen=True)
class Features:
    """The features of one recording.

    Attributes
    ----------
    vectors : (selected_frame_count, feature_dim), static coefficients followed by deltas.
    frame_indices : (selected_frame_count,), the frame that each row of `vectors` came from.
    energy : (frame_count,), the linear energy of every frame, selected or not.
    """

    vectors: Frames
    frame_indices: Array
    energy: Array


def finalise_features(
    static: Array,
    energy: Array,
    *,
    vad_range: Decibels,
    cmn: bool = True,
    delta_rows: Array | None = None,
    keep_all_frames: bool = False,
) -> Features:
    """Select the speech frames, subtract their cepstral mean and append deltas.

    Parameters
    ----------
    static : (coefficient_count, frame_count) float32 cepstra.
    energy : (frame_count,) float32 linear frame energies.
    vad_range : Frames more than this many decibels below the peak are not speech.
    cmn : Whether to subtract the mean of the speech frames (eq. 3.20).
    delta_rows : Indices of the coefficients that get deltas; all of them by default.
    keep_all_frames : Return the non-speech frames too. The mean is still that of the speech.
    """
    speech = detect_speech_frames(energy, vad_range)
    selected = np.arange(len(energy), dtype=np.int32) if keep_all_frames else speech
    deltas = compute_deltas(static if delta_rows is None else static[delta_rows], DELTA_HALF_WIDTH)
    vectors = _assemble_vectors(static, deltas, speech if cmn else speech[:0], selected)
    return Features(vectors, selected, energy)


@kernel
def detect_speech_frames(energy: Array, vad_range: Decibels) -> Array:
    """Return the indices of the frames within `vad_range` dB of the peak `energy`.

    The peak is the highest level that three consecutive frames all reach.
    """
    peak = f32(0)
    for t in range(len(energy) - _MIN_PEAK_FRAMES + 1):
        peak = max(peak, min(energy[t], energy[t + 1], energy[t + 2]))
    threshold = peak * 10 ** (-vad_range / 10)
    indices, speech_count = np.empty(len(energy), np.int32), 0
    for t in range(len(energy)):
        indices[speech_count] = t
        speech_count += energy[t] >= threshold
    return indices[:speech_count]


@kernel
def compute_deltas(static: Array, half_width: int) -> Array:
    """Return the regression slope over 2 × `half_width` + 1 frames (eq. 3.19), per frame.

    `static` and the result are (coefficient_count, frame_count). The edge frames are repeated.
    """
    coefficient_count, frame_count = static.shape
    deltas = np.zeros((coefficient_count, frame_count), np.float32)
    padded = np.empty(frame_count + 2 * half_width, np.float32)
    scale = 3 / (half_width * (half_width + 1) * (2 * half_width + 1))
    for d in range(coefficient_count if frame_count else 0):
        for t in range(frame_count):
            padded[half_width + t] = static[d, t]
        for t in range(half_width):
            padded[t] = static[d, 0]
            padded[half_width + frame_count + t] = static[d, frame_count - 1]
        for k in range(1, half_width + 1):
            weight, later, earlier = (
                f32(k * scale),
                padded[half_width + k :],
                padded[half_width - k :],
            )
            for t in range(frame_count):
                deltas[d, t] += weight * (later[t] - earlier[t])
    return deltas


@kernel
def _assemble_vectors(static: Array, deltas: Array, cmn_frames: Array, selected: Array) -> Frames:
    """Transpose the `selected` frames, subtracting the mean of `static` over `cmn_frames`."""
    static_count = len(static)
    means = np.zeros(static_count, np.float32)
    for t in cmn_frames:
        for d in range(static_count):
            means[d] += static[d, np.uint32(t)]
    for d in range(static_count):
        means[d] /= max(len(cmn_frames), 1)
    vectors = np.empty((len(selected), static_count + len(deltas)), np.float32)
    for row in range(len(selected)):
        t = np.uint32(selected[row])
        for d in range(static_count):
            vectors[row, d] = static[d, t] - means[d]
        for d in range(len(deltas)):
            vectors[row, static_count + d] = deltas[d, t]
    return vectors
