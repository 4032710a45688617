"""Build data/voices: join each speaker's short clips into files of a few seconds.

No clip is used twice, even where a package stores one recording under two names.
"""

import os.path
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import correlate

from .sound import (
    DATA,
    RATE,
    Signal,
    concatenate_clips,
    create_rng,
    preprocess_clip,
    read_audio,
    write_audio,
    write_table,
)
from .speakers import SPEAKERS, Speaker

# Role: (directory, maximum file count, seconds per file).
LAYOUT = {
    "background": [("background", 8, 5.0)],
    "enrolled": [("enrol", 5, 3.0), ("test", 10, 3.0)],
    "unknown": [("test", 10, 3.0)],
}
# Tones and animal noises among the prompts, and Tux Paint's many copies of each letter.
EXCLUDED_PATTERN = re.compile(r"beep|2tone|confbridge-(join|leave)\.|/tt-|/alphabets/")
POOL_SECONDS = 70.0


@dataclass(frozen=True, eq=False)
class Clip:
    """A trimmed source clip."""

    name: str
    signal: Signal

    @property
    def seconds(self) -> float:
        """Its length, with the gap that will follow it."""
        return len(self.signal) / RATE + 0.06


def is_same_recording(first: Signal, second: Signal) -> bool:
    """Whether two clips are one waveform, apart from coding, level and a shift."""
    if abs(len(first) - len(second)) > RATE // 20:
        return False
    peak = np.abs(correlate(first, second, method="fft")).max()
    return bool(peak > 0.9 * np.linalg.norm(first) * np.linalg.norm(second))


def select_clips(speaker: Speaker, sources: Path) -> list[Clip]:
    """Distinct clips in a seeded order, enough to fill the speaker's files."""
    paths = sorted((sources / speaker.package).glob(speaker.pattern))
    root = os.path.commonpath(paths)
    whole_sentences = speaker.speaks == "sentences" and len(paths) > 300
    min_seconds = 1.4 if whole_sentences else 0.25
    max_seconds = LAYOUT[speaker.role][0][2] * (1.2 if whole_sentences else 1.45)
    clips: list[Clip] = []
    for index in create_rng(speaker.name).permutation(len(paths)):
        name = paths[index].relative_to(root).as_posix()
        if EXCLUDED_PATTERN.search(f"/{name}"):
            continue
        signal, stored_rate = read_audio(paths[index])
        if stored_rate < RATE or len(signal) > 12 * RATE:
            continue
        clip = Clip(name, preprocess_clip(signal))
        if min_seconds <= clip.seconds <= max_seconds and not any(
            is_same_recording(clip.signal, other.signal) for other in clips
        ):
            clips.append(clip)
        if sum(clip.seconds for clip in clips) > POOL_SECONDS:
            break
    return clips


def pack_clips(clips: list[Clip], seconds: float) -> Iterator[list[Clip]]:
    """Group clips, first fit, into files of about the given length."""
    remaining = list(clips)
    while remaining:
        group: list[Clip] = []
        total = 0.1
        for clip in list(remaining):
            if total < 0.9 * seconds and (not group or total + clip.seconds < 1.25 * seconds):
                group.append(clip)
                remaining.remove(clip)
                total += clip.seconds
        if total > 0.8 * seconds:
            yield group


def main(sources: Path) -> None:
    """Write the audio, speakers.tsv, and clips.tsv, which names each file's source clips."""
    shutil.rmtree(DATA / "voices", ignore_errors=True)
    used = []
    for speaker in SPEAKERS:
        rng = create_rng(f"gaps of {speaker.name}")
        layout = LAYOUT[speaker.role]
        groups = pack_clips(select_clips(speaker, sources), layout[0][2])
        for directory, count, _ in layout:
            for index, group in zip(range(1, count + 1), groups, strict=False):
                path = f"{directory}/{speaker.name}/{index:02d}.ogg"
                write_audio(
                    f"voices/{path}", concatenate_clips([clip.signal for clip in group], rng)
                )
                used += [(path, clip.name) for clip in group]
    offered = [(speaker.name, speaker.language, speaker.speaks) for speaker in SPEAKERS]
    write_table("voices/speakers.tsv", [("speaker", "language", "speaks"), *offered])
    write_table("voices/clips.tsv", [("path", "clip"), *used])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
