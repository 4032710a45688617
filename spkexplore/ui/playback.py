"""A slider that the page follows while it is dragged, with no rerun.

Python builds a *frame* for each step: the text, figures and spectrograms for the page's *slots*,
which are elements with a `data-slot` attribute. The browser fetches the frames over HTTP and only
draws them. Releasing the slider sets the control and reruns its fragment. A page has one slider.
"""

import gzip
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple, Protocol

import numpy as np
lazy import soundfile

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.plots.sound import LEVEL_COLOURS
from spkexplore.plots.theme import serialize_figure
from spkexplore.runtime import disk
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.runtime.memo import MEMORY_CACHE
from spkexplore.ui import state
from spkexplore.ui.browser import mount_component
from spkexplore.ui.endpoints import publish_endpoint
from spkexplore.ui.scheduler import is_prefetch_enabled
from spkexplore.ui.sound import build_sound_card
from spkexplore.ui.tab import get_tab_state
from spkexplore.units import Array, Decibels

type Frame = dict[str, Any]  # By slot: plain text, or what a `build_*_part` function returns.

_PLOTLY_VERSION = version("plotly")
_MAX_FINE_WORK, _MAX_COARSE_WORK = 8_000, 30_000  # Seconds of speech per SNR.


class Step(NamedTuple):
    """One position of the slider: its `value` in the URL, its `label`, and its `snr`."""

    value: str
    label: str
    snr: Decibels | None


class FrameSource(Protocol):
    """A frozen dataclass that is valid in a cache key. Its methods must not call Streamlit."""

    def build_frame(self, snr: Decibels | None, /) -> Frame: ...


class SoundSource(Protocol):
    def build_sounds(self, snr: Decibels | None, /) -> Mapping[str, Audio]:
        """The sounds, in the order of the frames' cards. Lengths must not depend on `snr`."""


def build_html_part(html: str) -> dict[str, Any]:
    """Markup for a slot. Users' text in `html` must be escaped."""
    return {"html": html}


def build_figure_part(figure: Any, *, alt: str) -> dict[str, Any]:
    """A figure for a slot. It is drawn fastest if its layout is the same in every frame."""
    return {"figure": serialize_figure(figure), "alt": alt}


def build_sounds_part(
    sounds: Mapping[str, Audio], *, column_count: int, height: int
) -> dict[str, Any]:
    """Spectrograms for a slot, each of which plays when pressed."""
    cards = [build_sound_card(label, audio) for label, audio in sounds.items()]
    return {"sounds": cards, "colours": LEVEL_COLOURS, "across": column_count, "height": height}


def _compute_frame_key(source: FrameSource, snr: Decibels | None) -> CacheKey:
    code_digest = disk.compute_code_digest("**/*.py")
    return compute_cache_key("frame", code_digest, _PLOTLY_VERSION, source, snr)


def _read_frame(key: CacheKey) -> Array | None:
    arrays = None if key.scopes else disk.load_arrays(key.digest)
    return arrays["content"] if arrays else None


def peek_frame(source: FrameSource, snr: Decibels | None) -> bytes | None:
    """The frame as gzipped JSON if it is cached, and otherwise None."""
    key = _compute_frame_key(source, snr)
    content = MEMORY_CACHE.peek(key)
    content = _read_frame(key) if content is None else content
    return None if content is None else content.tobytes()


def load_frame(source: FrameSource, snr: Decibels | None) -> bytes:
    """The frame as gzipped JSON, built once. Only frames of public audio are stored on disk."""
    key = _compute_frame_key(source, snr)

    def compute_content() -> Array:
        if (content := _read_frame(key)) is None:
            text = json.dumps(source.build_frame(snr), separators=(",", ":"))
            content = np.frombuffer(gzip.compress(text.encode(), 3), np.uint8)
            if not key.scopes:
                disk.store_arrays(key.digest, {"content": content})
        return content

    return MEMORY_CACHE.get_or_compute(key, compute_content).tobytes()


def encode_stems(source: SoundSource, anchor_snr: Decibels | None, index: str) -> bytes:
    """The sound at `index` as a WAV file of two channels: the speech, and its noise at 0 dB.

    Speech + 10^(−SNR/20) × noise is the sound at `anchor_snr`, and at every SNR if the sound is
    linear in the noise.
    """
    sounds = {snr: list(source.build_sounds(snr).values()) for snr in {None, 0.0, anchor_snr}}
    position = [str(number) for number in range(len(sounds[None]))].index(index)
    clean, noisy, anchor = (sounds[snr][position] for snr in (None, 0.0, anchor_snr))
    noise = noisy.samples - clean.samples
    speech = anchor.samples - _compute_noise_gain(anchor_snr) * noise
    file = io.BytesIO()
    soundfile.write(file, np.column_stack([speech, noise]), clean.rate, "FLOAT", format="WAV")
    return file.getvalue()


def _compute_noise_gain(snr: Decibels | None) -> float:
    return 0.0 if snr is None else 10 ** (-snr / 20)


def limit_fetch_groups(
    groups: list[list[str]], corpus: Corpus, cost_factor: float = 1
) -> list[list[str]]:
    """All `groups`, all but the last, or none, as the work of scoring `corpus` at one SNR grows.
    `cost_factor` is that work relative to the default settings'."""
    work = (corpus.test.seconds + corpus.enrol.seconds) * cost_factor
    work *= max(1, len(corpus.enrol.model_ids) / 100)
    return groups if work <= _MAX_FINE_WORK else groups[:-1] if work <= _MAX_COARSE_WORK else []


@dataclass(frozen=True)
class LiveSlider:
    """A control whose steps have frames.

    Attributes
    ----------
    name : The control's name in the URL.
    fetch_groups : The values that the page follows during a drag, in groups that are fetched in
        order, each nearest first. Any other value is drawn on release.
    play_name : The name in the URL of a play button, which moves through the SNRs from the highest
        to the lowest; `on` starts it. None omits the button.
    """

    name: str
    label: str
    help_text: str
    steps: Sequence[Step]
    source: FrameSource
    fetch_groups: Sequence[Sequence[str]]
    play_name: str | None = None

    def render_control(
        self, step: Step, *, sounds: SoundSource | None = None, is_linear: bool = True
    ) -> None:
        """Draw the slider at `step`. Unless `sounds` `is_linear` in the noise, it is exact only at
        `step`, and is fetched again on release."""
        get_tab_state().controls[self.name] = self.label
        data = {
            "label": self.label,
            "help": self.help_text,
            "steps": [[s.value, s.label, _compute_noise_gain(s.snr)] for s in self.steps],
            "value": step.value,
            "isVisible": state.is_visible(self.name),
            "framesUrl": self._publish_frames(),
            "fetchGroups": self.fetch_groups,
            "prefetch": self._get_prefetch_policy(),
        }
        if sounds:
            anchor_snr = None if is_linear else step.snr
            data["soundsUrl"] = publish_endpoint(
                "sounds",
                partial(encode_stems, sounds, anchor_snr),
                version=compute_cache_key(sounds, anchor_snr).digest,
                media_type="audio/wav",
            )
        if self.play_name:
            get_tab_state().controls[self.play_name] = "Play button"
            data["canPlay"] = state.is_visible(self.play_name)
            data["autoplay"] = state.read_value(self.play_name, "on".__eq__, False)
        mount_component("slider", data, key=f"live-{self.name}", on_message=self._commit_value)

    def render_frame(self, step: Step, content: bytes, *, is_preview: bool = True) -> None:
        """Draw `content`, from `load_frame`, at `step`. Prefetching starts when it arrives.
        A frame that is not from `source` (`is_preview` false) is not reused during a drag."""
        data = {
            "framesUrl": self._publish_frames(),
            "value": step.value,
            "frame": gzip.decompress(content).decode(),
            "isPreview": is_preview,
        }
        mount_component("slider", data, key="live-frame")

    def _get_prefetch_policy(self) -> str:
        """Nothing is computed from a user's own audio until that user touches the slider."""
        if not is_prefetch_enabled() or not state.is_visible(self.name, self.play_name or ""):
            return "never"
        return "on-touch" if compute_cache_key(self.source).scopes else "at-once"

    def _publish_frames(self) -> str:
        values = {value for group in self.fetch_groups for value in group}
        source, snrs = self.source, {s.value: s.snr for s in self.steps if s.value in values}

        def serve_frame(read: Callable[..., Any], value: str) -> Any:
            if value not in snrs:
                raise ValueError(f"value must be a step of the slider, got {value!r}.")
            return read(source, snrs[value])

        return publish_endpoint(
            "frames",
            partial(serve_frame, load_frame),
            peek=partial(serve_frame, peek_frame),
            version=compute_cache_key(source).digest,
            media_type="application/gzip",
        )

    def _commit_value(self, value: Any) -> None:
        if any(step.value == value for step in self.steps):
            if self.play_name:
                get_tab_state().values.pop(self.play_name, None)
            state.set_values({self.name: value})


def render_slots(html: str, key: str, *, overlays: Mapping[str, Any] | None = None) -> None:
    """Draw `html`, whose `data-slot` elements show the parts of the slider's current frame.

    Parameters
    ----------
    html : Users' text in it must be escaped. A slot that a frame lacks shows its
        `data-placeholder`, or else is dimmed.
    overlays : By slot, a figure whose traces are drawn behind those of every frame.
    """
    figures = {slot: serialize_figure(figure) for slot, figure in (overlays or {}).items()}
    mount_component("slots", {"html": html, "overlays": figures}, key=f"slots-{key}")
