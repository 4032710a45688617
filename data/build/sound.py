"""Reading, trimming, joining and writing audio. Signals are mono float arrays at 16 kHz."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

type Signal = NDArray[np.float64]

DATA = Path(__file__).resolve().parents[1]
RATE = 16_000
HOP = RATE // 100
SPEECH_LEVEL_DB = -26.0
FLOOR_DB = -78.0


def create_rng(name: str) -> np.random.Generator:
    """A generator that depends on the name alone."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def convert_db_to_gain(decibels: float) -> float:
    """The amplitude ratio of a level in decibels."""
    return float(10 ** (decibels / 20))


def scale_to_level(signal: Signal, decibels: float) -> Signal:
    """Scale to an RMS level, in dB relative to full scale."""
    return signal * (convert_db_to_gain(decibels) / float(np.sqrt(np.mean(signal**2))))


def read_audio(path: Path) -> tuple[Signal, int]:
    """Decode a file. Returns the signal at 16 kHz, and the rate at which it was stored."""
    with av.open(str(path)) as container:
        rate = container.streams.audio[0].rate
        to_mono = av.AudioResampler(format="dbl", layout="mono")
        blocks = [
            block.to_ndarray()[0]
            for frame in container.decode(audio=0)
            for block in to_mono.resample(frame)
        ]
    return soxr.resample(np.concatenate([np.zeros(1), *blocks]), rate, RATE), rate


def compute_frame_levels(signal: Signal) -> Signal:
    """The level of each 10 ms frame, in dB."""
    frames = signal[: len(signal) // HOP * HOP].reshape(-1, HOP)
    return 10 * np.log10(np.mean(frames**2, axis=1) + 1e-12)


def preprocess_clip(clip: Signal) -> Signal:
    """Remove rumble, cut silence to 60 ms at the ends and 240 ms inside, and set the level."""
    clip = sosfilt(butter(2, 50, "highpass", fs=RATE, output="sos"), clip - clip.mean())
    levels = compute_frame_levels(clip)
    peak = levels.max()
    threshold = np.clip(np.percentile(levels, 10) + 8, peak - 38, peak - 22)
    active = np.flatnonzero(levels > threshold)
    frames = np.arange(len(levels))
    keep = np.abs(frames[:, None] - active).min(axis=1) <= 12
    keep &= (frames >= active[0] - 6) & (frames <= active[-1] + 6)
    envelope = np.convolve(np.repeat(keep, HOP), np.ones(HOP) / HOP, mode="same")
    speech = (clip[: len(envelope)] * np.clip(2 * envelope - 1, 0, 1))[np.repeat(keep, HOP)]
    level = 10 * np.log10(np.mean(10 ** (levels[levels > peak - 20] / 10)))
    return np.asarray(speech * convert_db_to_gain(SPEECH_LEVEL_DB - level))


def concatenate_clips(clips: list[Signal], rng: np.random.Generator) -> Signal:
    """Put clips in a row with short gaps, over a faint hiss that stands in for digital silence."""
    parts = [np.zeros(RATE // 10)]
    for clip in clips:
        parts += [clip, np.zeros(int(RATE * rng.uniform(0.03, 0.09)))]
    joined = np.concatenate(parts)
    return joined + convert_db_to_gain(FLOOR_DB) * rng.standard_normal(len(joined))


def write_audio(relative: str, signal: Signal) -> None:
    """Write below data/, as Ogg Vorbis (quality 8) or 16-bit FLAC according to the suffix."""
    path = DATA / relative
    path.parent.mkdir(parents=True, exist_ok=True)
    signal = signal / max(1.0, np.abs(signal).max() / 0.9)
    soundfile.write(path, signal, RATE, compression_level=0.2 if path.suffix == ".ogg" else 1.0)


def write_table(relative: str, rows: Iterable[Sequence[str]]) -> None:
    """Write tab-separated rows below data/."""
    text = "".join("\t".join(row) + "\n" for row in rows)
    (DATA / relative).write_text(text, newline="\n")
