"""Truncated files are refused; unfinished, padded and joined files are read whole."""

import io
from functools import partial

import av
import numpy as np
import pytest

from spkexplore.audio.files import load_audio, load_channels
from spkexplore.errors import InputError
from tests.audio_variants import RATE, VARIANTS, encode_mp3, encode_wav, encode_with_ffmpeg

encode_tagged_mp3 = partial(
    encode_with_ffmpeg, container="mp3", codec="libmp3lame", rate=44_100, bit_rate=64_000
)


@pytest.fixture(scope="module")
def speech(voices):
    samples = voices.test[0].samples[: 2 * RATE]
    return np.tile(samples * np.float32(0.5 / np.abs(samples).max()), 2)


def make_tone(hertz, seconds=1):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)


def find_peak_frequency(samples):
    return np.abs(np.fft.rfft(samples, RATE)).argmax()


@pytest.mark.parametrize("fraction", [0.5, 0.9])
@pytest.mark.parametrize(
    "name",
    [
        *("wav", "wav-24-bit", "wav-extensible", "stereo", "wav-8000-gsm", "rf64", "aiff"),
        *("sphere", "flac", "mp3", "webm", "ogg-opus", "ogg-vorbis"),
    ],
)
def test_truncated_file_is_refused(speech, name, fraction):
    data = VARIANTS[name](speech)
    with pytest.raises(InputError, match=r"^call: truncated or damaged; only [0-3]\.\d\d s"):
        load_audio(data[: int(fraction * len(data)) // 6 * 6 + 2], name="call")


def test_truncation_error_gives_both_durations(speech):
    with pytest.raises(InputError, match=r"only 1\.00 s of the declared 4\.00 s"):
        load_audio(encode_wav(speech)[: 44 + 2 * RATE])


@pytest.mark.parametrize("size", [0, 2_048, 0x7FFF_0000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF])
def test_wav_with_placeholder_or_outdated_length_is_read_whole(speech, size):
    data = bytearray(encode_wav(speech))
    data[4:8], data[40:44] = ((n % 2**32).to_bytes(4, "little") for n in (size + 36, size))
    np.testing.assert_allclose(load_audio(bytes(data)).samples, speech, atol=1e-4)


@pytest.mark.parametrize("tag", [b"LIST\0\x20\0\0INFO", b"id3 \0\x20\0\0", b"ID3\x04\0\0\0\0@\0"])
def test_metadata_after_wav_samples_is_not_read_as_audio(speech, tag):
    assert load_audio(encode_wav(speech) + tag + bytes(8_192)).seconds == 4


class Pipe:
    def __init__(self):
        self.data = b""

    def write(self, data):
        self.data += data


@pytest.mark.parametrize(
    "container, codec",
    [
        *[("wav", "pcm_s16le"), ("au", "pcm_s16be"), ("flac", "flac")],
        *[("mp3", "libmp3lame"), ("ogg", "libopus"), ("webm", "libopus"), ("adts", "aac")],
    ],
)
def test_file_written_to_a_pipe_is_read_whole(speech, container, codec):
    pipe = Pipe()
    with av.open(pipe, "w", format=container) as file:
        stream = file.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(speech[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    assert load_audio(pipe.data).seconds == pytest.approx(4, abs=0.15)


def test_aiff_with_placeholder_length_is_read_whole(speech):
    data = bytearray(VARIANTS["aiff"](speech))
    frame_count, size = data.index(b"COMM") + 10, data.index(b"SSND") + 4
    data[frame_count : frame_count + 4] = (0x7F00_0000 // 2).to_bytes(4)  # As SoX writes them.
    data[size : size + 4] = (0x7F00_0008).to_bytes(4)
    assert load_audio(bytes(data)).seconds == 4


def test_ogg_without_its_final_page_is_read_as_an_unfinished_recording(speech):
    data = VARIANTS["ogg-opus"](speech)
    assert 2.9 < load_audio(data[: data.rindex(b"OggS")]).seconds <= 4


@pytest.mark.parametrize("encode", [encode_mp3, encode_tagged_mp3])
@pytest.mark.parametrize(
    "padding",
    [bytes(30), bytes(50_000), b"\xff" * 5_000, np.random.default_rng(0).bytes(5_000)],
    ids=["few zeros", "many zeros", "erased flash", "random"],
)
def test_mp3_with_trailing_padding_gives_the_same_samples(speech, encode, padding):
    data = encode(speech)
    expected, padded = load_audio(data).samples, load_audio(data + padding).samples
    np.testing.assert_allclose(padded[: len(expected) - 100], expected[:-100], atol=1e-5)
    assert len(padded) - len(expected) < 0.1 * RATE


@pytest.mark.parametrize("encode", [encode_mp3, encode_tagged_mp3])
@pytest.mark.parametrize("rate, channel_count", [(44_100, 1), (22_050, 1), (48_000, 2)])
def test_joined_mp3s_keep_their_durations_and_pitches(encode, rate, channel_count):
    second = np.column_stack([make_tone(700)] * channel_count)
    data = encode(make_tone(300)) + encode(second, rate=rate)
    for audio in (load_audio(data), *load_channels(data)):
        assert audio.seconds == pytest.approx(2, abs=0.2)
        assert find_peak_frequency(audio.samples[: RATE // 2]) == 300
        assert find_peak_frequency(audio.samples[-RATE // 2 :]) == 700


def test_mp3_with_an_overwritten_section_is_refused(speech):
    data = encode_tagged_mp3(speech)
    with pytest.raises(InputError, match="damaged"):
        load_audio(data[:9_000] + bytes(8_000) + data[17_000:])


@pytest.mark.parametrize("default_index, expected_hertz", [(0, 300), (1, 700), (None, 300)])
@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_default_track_is_read(container, default_index, expected_hertz):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as file:
        streams = [file.add_stream("aac", rate=RATE, layout="mono") for _ in range(2)]
        if default_index is not None:
            streams[default_index].disposition = av.stream.Disposition.default
        for stream, tone in zip(streams, (make_tone(300, 1), make_tone(700, 2)), strict=True):
            frame = av.AudioFrame.from_ndarray(tone[None].astype("f4"), format="flt", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    assert find_peak_frequency(load_audio(buffer).samples) == expected_hertz


def test_undecodable_sphere_compression_names_the_converter():
    header = (
        b"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i 8000\nsample_rate -i 8000\n"
        b"sample_n_bytes -i 1\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
    )
    with pytest.raises(InputError, match=r"call\.sph: .*shorten.*sph2pipe"):
        load_audio(header.ljust(1_024) + b"ajkg\x02" + bytes(4_000), name="call.sph")
