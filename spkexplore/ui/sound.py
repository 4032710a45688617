"""Audio players. Sounds that are compared share one gain, to keep their relative levels."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from spkexplore.audio.files import encode_audio
from spkexplore.audio.mixing import compute_headroom_gain
from spkexplore.audio.sound import Audio
from spkexplore.plots.sound import LEVEL_COLOURS, compute_spectrogram
from spkexplore.ui.browser import mount_component, publish_media
from spkexplore.ui.text import escape_markdown
from spkexplore.units import Seconds

MAX_PLAYBACK_SECONDS: Seconds = 60


def truncate_audio(audio: Audio, seconds: Seconds = MAX_PLAYBACK_SECONDS) -> Audio:
    return replace(audio, samples=audio.samples[: round(seconds * audio.rate)])


def render_player(audio: Audio, label: str | None = None, *, gain: float | None = None) -> None:
    """Draw a player of the first minute, at `gain` or else attenuated only to avoid clipping."""
    samples = truncate_audio(audio).samples
    if label:
        st.caption(escape_markdown(label))
    wav = encode_audio(samples * (gain or compute_headroom_gain(samples)), audio.rate)
    st.audio(wav, alt=label or audio.name)


def render_players(sounds: Mapping[str, Audio]) -> None:
    """Draw labelled players side by side, at one gain."""
    gain = compute_headroom_gain(*(audio.samples for audio in sounds.values()))
    for column, (label, audio) in zip(st.columns(len(sounds)), sounds.items(), strict=True):
        with column:
            render_player(audio, label, gain=gain)


def publish_audio(audio: Audio, slot: str, *, gain: float) -> str:
    """The URL of `audio` as a WAV file, valid until `slot` is reused or not drawn."""
    return publish_media(encode_audio(audio.samples * gain, audio.rate), "audio/wav", slot)


def build_sound_card(label: str, audio: Audio) -> dict[str, Any]:
    """The label and spectrogram of one card of web/sounds.js."""
    levels = compute_spectrogram(audio, columns=200, rows=80)[::-1] & 0xFC  # 1 dB steps compress.
    return {
        "label": label,
        "about": f"Press to listen. {audio.seconds:.1f} s across, "
        f"0 to {audio.rate / 2000:g} kHz up; brighter is louder.",
        "picture": b64encode(levels.tobytes()).decode(),
        "columns": levels.shape[1],
    }


def render_sound_cards(
    sounds: Mapping[str, Audio],
    key: str,
    *,
    column_count: int | None = None,
    height: int = 140,
    gain: float | None = None,
) -> None:
    """Draw labelled spectrograms on one scale, each of which plays when it is pressed.
    `gain` is lowered if it would clip."""
    excerpts = {label: truncate_audio(audio) for label, audio in sounds.items()}
    gain = min(gain or 1, compute_headroom_gain(*(audio.samples for audio in excerpts.values())))
    cards = [
        build_sound_card(label, audio) | {"url": publish_audio(audio, f"{key}-{index}", gain=gain)}
        for index, (label, audio) in enumerate(excerpts.items())
    ]
    layout = {"colours": LEVEL_COLOURS, "across": column_count or len(cards), "height": height}
    mount_component("sounds", {"sounds": cards} | layout, key=f"sounds-{key}")
