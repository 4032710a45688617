"""Detecting speech, reverberation and the GSM codec in a recording.

Each detector is a perceptron with one hidden layer on the `descriptors` of two-second windows.
`benchmarks/detectors.py` trains them and writes `detectors.npz`.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from spkexplore.audio.descriptors import compute_descriptors
from spkexplore.audio.sound import Audio
from spkexplore.errors import InputError
from spkexplore.units import Array, Hertz, Samples, Seconds

type Detector = Literal["speech", "room", "gsm"]
WEIGHTS_PATH = Path(__file__).with_name("detectors.npz")
WINDOW_SECONDS: Seconds = 2.0
MIN_DETECTION_SECONDS: Seconds = 1.0  # A shorter recording may be one held vowel, like a note.
_MAX_WINDOW_COUNT = 48
_MIN_SPEECH_LOGIT, _MIN_MEAN_SPEECH_LOGIT = 1.0, 2.0


@cache
def _load_weights() -> dict[str, Array]:
    with np.load(WEIGHTS_PATH) as arrays:
        return dict(arrays)


def compute_logits(detector: Detector, descriptors: Array) -> Array:
    """The log odds (window_count,) for `descriptors` (window_count, descriptor_count)."""
    hidden, output = (_load_weights()[f"{detector}_{layer}"] for layer in ("hidden", "output"))
    return np.maximum(descriptors @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]


def select_windows(samples: Samples, rate: Hertz, max_count: int) -> list[Samples]:
    """Overlapping windows that cover `samples`. If there are more than `max_count`, the loudest
    window of each of `max_count` equal parts of the recording."""
    size = round(WINDOW_SECONDS * rate)
    excess = max(len(samples) - size, 0)
    starts = np.linspace(0, excess, -(-2 * excess // size) + 1, dtype=int)
    windows = [samples[start : start + size] for start in starts]
    parts = np.array_split(np.arange(len(windows)), min(max_count, len(windows)))
    return [max((windows[index] for index in part), key=lambda w: w @ w) for part in parts]


def contains_speech(audio: Audio) -> bool:
    """Whether one voice stands out from its background, clearly in one window or faintly in all.

    The threshold for one window rises with their number, since each could be a false alarm.
    """
    windows, logits = select_windows(audio.samples, audio.rate, _MAX_WINDOW_COUNT), []
    for window in windows:
        logits.append(compute_logits("speech", compute_descriptors(window, audio.rate)))
        if logits[-1] > _MIN_SPEECH_LOGIT + 1.5 * np.log(len(windows)):
            return True
    return bool(np.mean(logits) > _MIN_MEAN_SPEECH_LOGIT)


def require_speech(audio: Audio) -> None:
    """Raise `InputError` for music, tones, a crowd or other noise with no voice in front of it."""
    if audio.seconds >= MIN_DETECTION_SECONDS and not contains_speech(audio):
        raise InputError(
            f"{audio.name}: holds no speech that can be heard, only music, a tone, a click, a "
            "crowd or steady noise. If someone is speaking, record closer to the microphone."
        )
