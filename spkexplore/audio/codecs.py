"""Channels that encode and decode with a real codec, through libsndfile or PyAV."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
lazy import soundfile

from spkexplore.audio.channel_base import Channel
from spkexplore.audio.decoding import decode_blocks, split_into_frames
from spkexplore.audio.files import resample_samples
from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE
from spkexplore.errors import InputError, require_between
from spkexplore.units import Hertz, Samples, Seconds

_CODEC_TAIL: Seconds = 0.1  # Appended silence, so that a codec also flushes a very short input.
_MP3_KILOBIT_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)  # At 16 kHz.


def _transcode_with_libsndfile(samples: Samples, rate: Hertz, subtype: str) -> Samples:
    """Encode as the raw `subtype`, such as "ULAW" or "GSM610", and decode. Neither has a delay."""
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format="RAW")
    buffer.seek(0)
    with soundfile.SoundFile(buffer, "r", rate, 1, subtype, format="RAW") as file:
        return file.read(len(samples), "float32")


def _transcode_opus(samples: Samples, rate: Hertz, bit_rate: int) -> Samples:
    """The Ogg header records the encoder's delay, which the decoder removes."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="ogg") as file:
        stream: Any = file.add_stream("libopus", rate, {"application": "voip"}, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        for frame in (*split_into_frames(samples, rate), None):
            file.mux(stream.encode(frame))
    buffer.seek(0)
    return np.concatenate([block[:, 0] for block, _ in decode_blocks(buffer, "opus", rate)])


def _transcode_mp3(samples: Samples, rate: Hertz, bit_rate: int) -> Samples:
    """The packets' side data records the encoder's delay, which the decoder removes."""
    encoder: Any = av.CodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.bit_rate = rate, bit_rate
    encoder.layout, encoder.format = "mono", "fltp"
    decoder: Any = av.CodecContext.create("mp3float", "r")
    packets = [p for f in (*split_into_frames(samples, rate), None) for p in encoder.encode(f)]
    frames = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def _apply_codec(
    samples: Samples, rate: Hertz, codec_rate: Hertz, transcode: Callable[[Samples], Samples]
) -> Samples:
    """Run `transcode` at `codec_rate`, attenuated if it would clip, and restore rate and level."""
    padded = np.pad(samples, (0, round(_CODEC_TAIL * rate)))
    resampled = resample_samples(padded, rate, codec_rate)
    scale = max(np.abs(resampled).max() / np.float32(0.9), np.float32(1))
    return resample_samples(transcode(resampled / scale), codec_rate, rate)[: len(samples)] * scale


@dataclass(frozen=True)
class G711(Channel):
    """The landline codec: 8 kHz, eight-bit mu-law."""

    rate: Hertz = WIDE_RATE
    name = "g711"
    label = "simulated G.711 call"
    is_narrowband = True

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        return _apply_codec(
            samples,
            self.rate,
            NARROW_RATE,
            lambda signal: _transcode_with_libsndfile(signal, NARROW_RATE, "ULAW"),
        )


@dataclass(frozen=True)
class Gsm(Channel):
    """The GSM 06.10 full-rate mobile codec: 8 kHz, 13 kbit/s, with no transmission errors."""

    rate: Hertz = WIDE_RATE
    name = "gsm"
    label = "simulated GSM call"
    is_narrowband = True

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        return _apply_codec(
            samples,
            self.rate,
            NARROW_RATE,
            lambda signal: _transcode_with_libsndfile(signal, NARROW_RATE, "GSM610"),
        )


@dataclass(frozen=True)
class Opus(Channel):
    """libopus in its VoIP mode at `bit_rate` bits a second, with no packet loss."""

    bit_rate: int
    rate: Hertz = WIDE_RATE

    def __post_init__(self) -> None:
        require_between("The Opus bit rate in kbit/s", self.bit_rate / 1_000, 6, 256)

    @property
    def name(self) -> str:
        return f"opus:{self.bit_rate / 1_000:g}k"

    @property
    def label(self) -> str:
        return f"simulated Opus call at {self.bit_rate / 1_000:g} kbit/s"

    @property
    def is_narrowband(self) -> bool:
        return self.bit_rate < 9_000  # The rate at which libopus itself switches to wideband.

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        codec_rate = NARROW_RATE if self.is_narrowband else WIDE_RATE
        return _apply_codec(
            samples,
            self.rate,
            codec_rate,
            lambda signal: _transcode_opus(signal, codec_rate, self.bit_rate),
        )


@dataclass(frozen=True)
class Mp3(Channel):
    """LAME at 16 kHz and a constant `bit_rate`, in bits a second."""

    bit_rate: int
    rate: Hertz = WIDE_RATE

    def __post_init__(self) -> None:
        if self.bit_rate / 1_000 not in _MP3_KILOBIT_RATES:
            raise InputError(
                f"The MP3 bit rate must be one of {', '.join(map(str, _MP3_KILOBIT_RATES))} "
                f"kbit/s, got {self.bit_rate / 1_000:g}."
            )

    @property
    def name(self) -> str:
        return f"mp3:{self.bit_rate // 1_000}k"

    @property
    def label(self) -> str:
        return f"re-encoded as MP3 at {self.bit_rate // 1_000} kbit/s"

    @property
    def is_narrowband(self) -> bool:
        return self.bit_rate == 8_000  # LAME's low-pass is then at 3 kHz.

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        return _apply_codec(
            samples,
            self.rate,
            WIDE_RATE,
            lambda signal: _transcode_mp3(signal, WIDE_RATE, self.bit_rate),
        )
