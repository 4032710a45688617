"""Detection of truncated files. FFmpeg decodes what is present and does not report the rest.

A writer that cannot seek (a pipe) or that crashed leaves a placeholder length, or none. Such a
file declares nothing, and is read to its end.
"""

import os
import re
import struct
from typing import IO, Any, NamedTuple

from spkexplore.units import Seconds

# Placeholders are close to 2 or 4 GB, which is at least this many samples in any PCM format.
_MIN_PLACEHOLDER_SAMPLE_COUNT = 250_000_000
_MAX_OGG_PAGE_BYTES = 65_307
_MAX_HEADER_CHUNK_COUNT = 64


class _WavDataChunk(NamedTuple):
    end_offset: int
    seconds: Seconds


def _read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    """Read without moving the file position, which the demuxer relies on."""
    position = file.tell()
    file.seek(offset)
    data = file.read(size)
    file.seek(position)
    return data


def _get_file_size(file: IO[bytes]) -> int:
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(position)
    return size


def _find_wav_data_chunk(file: IO[bytes]) -> _WavDataChunk | None:
    """Return the declared extent of a RIFF WAV's samples, or None for any other format."""
    if _read_at(file, 0, 4) != b"RIFF":
        return None
    offset, byte_rate = 12, 0
    for _ in range(_MAX_HEADER_CHUNK_COUNT):
        chunk_id, size, field = struct.unpack("<4sI8xI", _read_at(file, offset, 20).ljust(20))
        offset += 8 + size
        if chunk_id == b"data" and byte_rate:
            return _WavDataChunk(offset, size / byte_rate)
        byte_rate = field if chunk_id == b"fmt " else byte_rate
        offset += size % 2
    return None


def has_unfinished_header(file: IO[bytes]) -> bool:
    """Return whether a WAV's samples continue past the length that its header last recorded."""
    if (chunk := _find_wav_data_chunk(file)) is None:
        return False
    trailer = _read_at(file, chunk.end_offset, 4_096)
    is_metadata = re.match(rb"\0?(ID3|TAG|APET|[\w ]{4}...\0)", trailer, re.DOTALL)
    return len(trailer) == 4_096 and not is_metadata


def get_declared_seconds(file: IO[bytes], container: Any, stream: Any) -> Seconds | None:
    """Return the duration that the header declares for `stream`, or None if it declares none."""
    if chunk := _find_wav_data_chunk(file):  # FFmpeg substitutes the size of the file.
        if chunk.end_offset <= _get_file_size(file):
            return None
        seconds = chunk.seconds
    elif container.duration_estimation_method != "stream" or container.format.name == "ogg":
        return None
    elif stream.duration:
        seconds = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:
        seconds = container.duration / 1e6
    else:
        return None
    sample_count = seconds * stream.codec_context.sample_rate * stream.codec_context.channels
    return seconds if sample_count < _MIN_PLACEHOLDER_SAMPLE_COUNT else None


def has_incomplete_ogg_page(file: IO[bytes]) -> bool:
    """Return whether an Ogg file ends inside a page. Ogg declares no total length, and a missing
    end-of-stream flag is no evidence: many recorders never write it."""
    tail = _read_at(file, max(_get_file_size(file) - _MAX_OGG_PAGE_BYTES, 0), _MAX_OGG_PAGE_BYTES)
    page = tail[tail.rfind(b"OggS\0") :]
    if not page.startswith(b"OggS"):
        return False
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
