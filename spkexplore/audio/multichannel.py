"""Deciding whether a file's channels hold one signal or several, as a two-sided call does."""

from collections.abc import Sequence

import numpy as np

from spkexplore.audio.files import mix_down
from spkexplore.audio.sound import Audio, compute_block_powers
from spkexplore.units import Array, Seconds

_BLOCK_SECONDS: Seconds = 0.05  # Longer than the delay between two microphones in one room.
_MIN_ENVELOPE_CORRELATION = 0.7


def _compute_envelope(audio: Audio) -> Array:
    """The amplitude of each block, centred and scaled to unit norm."""
    envelope = np.sqrt(compute_block_powers(audio.samples, round(_BLOCK_SECONDS * audio.rate)))
    envelope = envelope - envelope.sum() / max(len(envelope), 1)
    return envelope / (np.linalg.norm(envelope) + 1e-30)


def separate_sources(channels: Sequence[Audio]) -> dict[str, Audio]:
    """Mix the channels whose amplitude envelopes agree, and keep the others apart.

    Waveforms are not compared, because one voice differs between two microphones in its delay,
    polarity and reverberation. The keys are "left" and "right", or numbers from 1 such as "1+2".
    """
    envelopes = [_compute_envelope(channel) for channel in channels]
    groups: list[list[int]] = []
    for index, envelope in enumerate(envelopes):
        for group in groups:
            if envelope @ envelopes[group[0]] >= _MIN_ENVELOPE_CORRELATION:
                group.append(index)
                break
        else:
            groups.append([index])
    names = ["left", "right"] if len(channels) == 2 else range(1, len(channels) + 1)
    return {
        "+".join(str(names[index]) for index in group): mix_down([channels[i] for i in group])
        for group in groups
    }


def format_channel(name: str) -> str:
    """Such as "the left channel" or "channel 3"."""
    return f"channel {name}" if name[0].isdigit() else f"the {name} channel"
