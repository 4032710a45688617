"""Reading and writing audio files. The format is detected from the content, not the name."""

import io
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
lazy import soundfile

from spkexplore.audio.decoding import (
    BLOCK_SECONDS,
    decode_blocks,
    require_supported_rate,
    resample_frames,
    split_into_frames,
)
from spkexplore.audio.sound import WIDE_RATE, Audio, compute_power
from spkexplore.errors import InputError
from spkexplore.runtime.budget import reserve_memory
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.disk import atomic_write
from spkexplore.runtime.threads import raise_if_cancelled
from spkexplore.units import Array, Hertz, Samples, Seconds

MAX_SECONDS: Seconds = 30 * 60
MAX_CHANNEL_SECONDS: Seconds = 4 * MAX_SECONDS  # The sum over separately loaded channels.
_CODEC_PADDING: Seconds = 0.5
type FileSource = str | os.PathLike[str] | bytes | IO[bytes]
type Source = FileSource | Audio


def load_audio(
    source: Source,
    *,
    name: str | None = None,
    rate: Hertz | None = WIDE_RATE,
    duration: Seconds | None = None,
) -> Audio:
    """Decode the default audio track to mono. Peak memory is that of the output, which is
    declared to `reserve_memory`.

    Parameters
    ----------
    source : A path, a file's bytes, a seekable binary file, or `Audio`.
    name : The name of the result and of the file in error messages. The default is the path.
    rate : The output rate in hertz. None keeps the source's rate.
    duration : Decode only this many seconds from the start.
    """
    if isinstance(source, Audio):
        _require_finite(source.samples, source.name)
        require_supported_rate(source.rate, source.name)
        if duration is not None:
            source = replace(source, samples=source.samples[: round(duration * source.rate)])
        _require_max_duration(source.seconds, source.name)
        return resample_audio(source, rate or source.rate)
    return _load_file(source, name, rate, duration, keep_channels=False)[0]


def load_channels(
    source: Source,
    *,
    name: str | None = None,
    rate: Hertz | None = WIDE_RATE,
) -> list[Audio]:
    """Decode each channel separately, in file order. The parameters are those of `load_audio`.

    The channels have one length, one name and one privacy scope.
    """
    if isinstance(source, Audio):
        return [load_audio(source, rate=rate)]
    return _load_file(source, name, rate, None, keep_channels=True)


def mix_down(channels: Sequence[Audio]) -> Audio:
    """Return the mono mix of the result of `load_channels`, as `load_audio` would give it."""
    first = channels[0]
    if len(channels) == 1:
        return first
    samples, size = np.empty_like(first.samples), BLOCK_SECONDS * first.rate
    for start in range(0, len(samples), size):
        block = np.column_stack([channel.samples[start : start + size] for channel in channels])
        samples[start : start + size] = _average_channels(block)
    return replace(first, samples=samples)


def _load_file(
    source: FileSource,
    name: str | None,
    rate: Hertz | None,
    duration: Seconds | None,
    *,
    keep_channels: bool,
) -> list[Audio]:
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "the recording")
    buffers: list[bytearray] = []  # A bytearray grows in place; concatenation would need a copy.
    seconds = 0.0
    try:
        with closing(_read_blocks(source, name, rate)) as blocks:
            for block, rate in blocks:
                raise_if_cancelled()
                _require_finite(block.ravel(), name)
                channel_count = len(buffers) or (block.shape[1] if keep_channels else 1)
                buffers = buffers or [bytearray() for _ in range(channel_count)]
                seconds += len(block) / rate
                _require_max_duration(seconds, name, channel_count)
                _append_block(buffers, block)
                if duration is not None and seconds >= duration:
                    break
    except InputError:
        reserve_memory(-sum(map(len, buffers)))
        raise
    if not seconds or not rate:
        raise InputError(f"{name}: holds no audio.")
    end, scopes = None if duration is None else round(duration * rate), create_private_scope()
    return [Audio(np.frombuffer(data, np.float32)[:end], rate, name, scopes) for data in buffers]


def _append_block(buffers: list[bytearray], block: Array) -> None:
    """Append each channel to its buffer, or their average to every buffer if the counts differ."""
    reserve_memory(len(buffers) * len(block) * block.itemsize)
    is_separate = block.shape[1] == len(buffers)
    channels = block.T if is_separate else [_average_channels(block)] * len(buffers)
    for buffer, channel in zip(buffers, channels, strict=True):
        buffer += np.ascontiguousarray(channel).data


def _read_blocks(
    source: FileSource, name: str, rate: Hertz | None
) -> Generator[tuple[Array, Hertz]]:
    """Yield `decode_blocks` of `source`, converting every failure to an `InputError`."""
    try:
        with _open_source(source) as file:
            yield from decode_blocks(file, name, rate)
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        raise InputError(
            f"{name}: not audio that can be read, or damaged. Try WAV, FLAC, MP3, M4A or Ogg."
        ) from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}).") from error


class _UnnamedReader:
    """Hides a file's name, because FFmpeg would guess the format from its extension."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


@contextmanager
def _open_source(source: FileSource) -> Iterator[Any]:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield _UnnamedReader(file) if file.seekable() else io.BytesIO(file.read())
    elif isinstance(source, bytes):
        yield io.BytesIO(source)
    elif hasattr(source, "seek") and not isinstance(source, io.TextIOBase):
        source.seek(0)
        yield _UnnamedReader(source)
    else:
        raise InputError(
            "source must be a path, a file's bytes, a binary file or Audio(samples, rate), "
            f"got {type(source).__name__}."
        )


def _average_channels(block: Array) -> Samples:
    """Average (sample_count, channel_count), inverting any channel whose polarity opposes the
    first channel's and would cancel it."""
    first, *others = block.T
    centred = first - first.mean()
    limit = -0.5 * (centred @ centred)
    return sum((-c if centred @ c < limit else c for c in others), first) / block.shape[1]


def _require_max_duration(seconds: Seconds, name: str, channel_count: int = 1) -> None:
    if seconds > MAX_SECONDS + _CODEC_PADDING:
        raise InputError(f"{name}: longer than 30 minutes. Cut out the part that matters.")
    if (seconds - _CODEC_PADDING) * channel_count > MAX_CHANNEL_SECONDS:
        raise InputError(
            f"{name}: its {channel_count} channels total more than {MAX_CHANNEL_SECONDS / 60:g} "
            "minutes. Shorten it, or export only the channels that matter."
        )


def _require_finite(samples: Samples, name: str) -> None:
    if samples.ndim != 1:
        raise InputError(f"{name}: needs one channel, not an array of shape {samples.shape}.")
    if not -1e12 < samples.min(initial=0) <= samples.max(initial=0) < 1e12:
        raise InputError(f"{name}: holds NaN or infinite samples. Export it again.")


def _join_blocks(blocks: Iterable[Array]) -> Samples:
    """Concatenate mono float32 blocks without holding a second copy."""
    buffer = bytearray()
    for block in blocks:
        buffer += block.data
    return np.frombuffer(buffer, np.float32)


def resample_samples(samples: Samples, source_rate: Hertz, target_rate: Hertz) -> Samples:
    """Resample (sample_count,) with no delay. Returns `samples` itself if the rates are equal."""
    if source_rate == target_rate:
        return samples
    return _join_blocks(resample_frames(split_into_frames(samples, source_rate), target_rate))


def resample_audio(audio: Audio, rate: Hertz) -> Audio:
    """Return `audio` at the sampling rate `rate`, in hertz."""
    if rate == audio.rate:
        return audio
    return replace(audio, samples=resample_samples(audio.samples, audio.rate, rate), rate=rate)


def encode_audio(
    samples: Samples, rate: Hertz, *, file_format: str = "WAV", prefer_24_bit: bool = False
) -> bytes:
    """Return the bytes of a mono file in one of libsndfile's formats, in 16 bits by default."""
    buffer = io.BytesIO()
    subtype = "PCM_24" if prefer_24_bit and soundfile.check_format(file_format, "PCM_24") else None
    with soundfile.SoundFile(buffer, "w", rate, 1, subtype, format=file_format) as file:
        for start in range(0, len(samples), rate):  # The Vorbis encoder crashes on long writes.
            file.write(samples[start : start + rate])
    return buffer.getvalue()


def save_audio(audio: Audio, path: str | os.PathLike[str]) -> None:
    """Write `audio` atomically, in the format that the extension of `path` names."""
    _require_finite(audio.samples, audio.name)
    file_format = Path(path).suffix[1:].upper()
    is_quiet = compute_power(audio.samples) < 1e-4  # 16-bit quantisation would lower its SNR.
    try:
        data = encode_audio(
            audio.samples, audio.rate, file_format=file_format, prefer_24_bit=is_quiet
        )
        with atomic_write(Path(path).resolve()) as file:
            file.write(data)
    except (ValueError, TypeError, soundfile.SoundFileError) as error:
        raise InputError(f"{path}: cannot write that format. Use .wav, .flac or .ogg.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from error
