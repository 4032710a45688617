"""Block-wise decoding and resampling through PyAV.

A block is a float32 array (sample_count, channel_count) of at most `BLOCK_SECONDS`, already at the
output rate, so memory does not depend on the source's duration.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import IO, Any

import av
import numpy as np

from spkexplore.audio.truncation import (
    get_declared_seconds,
    has_incomplete_ogg_page,
    has_unfinished_header,
)
from spkexplore.errors import InputError
from spkexplore.units import Array, Hertz, Samples, Seconds

BLOCK_SECONDS = 4
RATE_RANGE = (4_000, 384_000)
_MIN_RESAMPLER_INPUT = 1 << 16  # Samples. Resampling each codec frame costs more than decoding it.
_PCM_TOLERANCE: Seconds = 0.02
_CODEC_TOLERANCE: Seconds = 0.2  # Containers differ in whether they count the codec's padding.
_MAX_SKIPPED_PACKET_FRACTION = 0.1


def require_supported_rate(rate: Hertz, name: str) -> None:
    """Raise `InputError` if `rate` is outside `RATE_RANGE`."""
    if not RATE_RANGE[0] <= rate <= RATE_RANGE[1]:
        raise InputError(
            f"{name}: the sampling rate must be between {RATE_RANGE[0]} and {RATE_RANGE[1]} Hz, "
            f"got {rate} Hz."
        )


def decode_blocks(file: IO[bytes], name: str, rate: Hertz | None) -> Iterator[tuple[Array, Hertz]]:
    """Yield each block of the default audio track, with its rate.

    Parameters
    ----------
    file : A seekable binary file, positioned at its start.
    name : Names the file in error messages.
    rate : The output rate, or None for the rate at which the track starts.
    """
    # With no protocol allowed, a playlist posing as audio cannot open other files or addresses.
    # Probing a whole WAV for an embedded codec would take longer than decoding it.
    options = {"protocol_whitelist": "none", "max_probe_packets": "1"}
    if has_unfinished_header(file):
        options["ignore_length"] = "1"
    with av.open(file, "r", container_options=options) as container:
        stream = _select_stream(container, name)
        require_supported_rate(stream.codec_context.sample_rate, name)
        rate = rate or stream.codec_context.sample_rate
        for block in resample_frames(_decode_frames(file, container, stream, name), rate):
            yield block, rate


def _select_stream(container: Any, name: str) -> Any:
    """Return the audio track that is flagged as the default, or else the first."""
    streams = container.streams.audio
    if not streams:
        raise InputError(f"{name}: holds no audio.")
    stream = max(streams, key=lambda each: bool(each.disposition & av.stream.Disposition.default))
    if stream.codec_context:
        return stream
    if container.format.name == "nistsphere":
        raise InputError(
            f"{name}: this SPHERE file's compression (such as mu-law with embedded shorten) cannot "
            "be decoded. Convert it with `sph2pipe -p -f wav IN.sph OUT.wav`."
        )
    raise InputError(f"{name}: the audio codec is not supported. Convert it to WAV or FLAC.")


def _decode_frames(file: IO[bytes], container: Any, stream: Any, name: str) -> Iterator[Any]:
    """Yield the decoder's frames, and raise `InputError` if the file is damaged or truncated."""
    declared_seconds = get_declared_seconds(file, container, stream)
    is_pcm = stream.codec_context.name.startswith("pcm_")
    # An MP3 is a bare sequence of frames. Tags and padding between them fail to decode.
    can_skip_packets = container.format.name == "mp3"
    seconds, timestamp, failure_count, skipped_count, packet_count = 0.0, 0, 0, 0, 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            if not can_skip_packets:
                raise _make_damage_error(name, seconds, declared_seconds) from error
            failure_count += 1
            continue
        for frame in frames:
            seconds += frame.samples / frame.sample_rate
            timestamp = frame.pts or timestamp
            skipped_count, packet_count = failure_count, packet_count + 1
            yield frame
    if not seconds:
        return
    # A paused recording has gaps in its timestamps, which its declared duration includes.
    end_seconds = seconds if can_skip_packets else max(seconds, float(timestamp * stream.time_base))
    tolerance = _PCM_TOLERANCE if is_pcm else _CODEC_TOLERANCE
    if (
        end_seconds < (declared_seconds or 0) - tolerance
        or skipped_count > _MAX_SKIPPED_PACKET_FRACTION * packet_count
        or (container.format.name == "ogg" and has_incomplete_ogg_page(file))
    ):
        raise _make_damage_error(name, seconds, declared_seconds)


def _make_damage_error(name: str, seconds: Seconds, declared_seconds: Seconds | None) -> InputError:
    expected = f" of the declared {declared_seconds:.2f} s" if declared_seconds else ""
    return InputError(
        f"{name}: truncated or damaged; only {seconds:.2f} s{expected} can be decoded. "
        "Copy or export it again."
    )


def split_into_frames(samples: Samples, rate: Hertz) -> Iterator[Any]:
    """Yield mono `samples` (sample_count,) as PyAV frames with timestamps."""
    for start in range(0, len(samples), _MIN_RESAMPLER_INPUT):
        block = np.ascontiguousarray(samples[None, start : start + _MIN_RESAMPLER_INPUT], "f4")
        frame = av.AudioFrame.from_ndarray(block, format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, start
        yield frame


def _merge_frames(frames: Iterable[Any]) -> Iterator[Any]:
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _MIN_RESAMPLER_INPUT:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def resample_frames(frames: Iterable[Any], rate: Hertz) -> Iterator[Array]:
    """Yield PyAV `frames` as blocks at `rate`. Their rate and layout may change midstream."""
    for _, run in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
        resampler: Any = av.AudioResampler("flt", rate=rate, frame_size=BLOCK_SECONDS * rate)
        for frame in chain(_merge_frames(run), [None]):
            if frame is not None:
                frame.pts = None
            for block in resampler.resample(frame):
                channel_count = block.layout.nb_channels
                packed = np.frombuffer(block.planes[0], np.float32, block.samples * channel_count)
                yield packed.reshape(-1, channel_count)
