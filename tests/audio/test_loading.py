"""Separate channels, partial loading and memory use."""

import io
import tracemalloc

import numpy as np
import pytest
import soundfile

from spkexplore.audio import files
from spkexplore.audio.files import load_audio, load_channels, mix_down
from spkexplore.errors import InputError
from spkexplore.runtime.budget import MemoryBudgetError, use_memory_budget
from tests.audio_variants import RATE, encode_wav

STEREO = np.random.default_rng(0).uniform(-0.4, 0.4, (9 * RATE, 2)).astype(np.float32)


def test_channels_are_loaded_separately_in_one_privacy_scope():
    left, right = load_channels(encode_wav(STEREO, subtype="FLOAT"), name="call")
    np.testing.assert_array_equal(np.c_[left.samples, right.samples], STEREO)
    assert left.scopes and left.scopes == right.scopes and left.name == right.name == "call"
    assert len(load_channels(encode_wav(STEREO[:, 0]))) == len(load_channels(left)) == 1


@pytest.mark.parametrize("samples", [STEREO, STEREO[:, :1] * [1, -1], STEREO[:, 0]])
def test_mix_down_equals_load_audio(samples):
    data = encode_wav(samples, rate=44_100)
    np.testing.assert_array_equal(mix_down(load_channels(data)).samples, load_audio(data).samples)


def test_total_duration_of_separate_channels_is_limited(monkeypatch):
    monkeypatch.setattr(files, "MAX_CHANNEL_SECONDS", 12)
    assert load_audio(encode_wav(STEREO)).seconds == 9
    with pytest.raises(InputError, match="2 channels total more than"):
        load_channels(encode_wav(STEREO))


def test_duration_stops_the_decoding_early():
    data = encode_wav(np.tile(STEREO[:, 0], 3))
    start = load_audio(data[: len(data) * 2 // 3], duration=1.5)
    np.testing.assert_array_equal(start.samples, load_audio(data).samples[: int(1.5 * RATE)])


def test_open_file_is_read_from_its_start_and_left_open(tmp_path):
    (tmp_path / "a.ul").write_bytes(encode_wav(STEREO))
    with (tmp_path / "a.ul").open("rb") as file:
        assert load_audio(file).seconds == load_audio(file).seconds == 9


def test_peak_memory_follows_the_output_and_is_declared():
    buffer, rate = io.BytesIO(), 384_000
    with soundfile.SoundFile(buffer, "w", rate, 2, format="FLAC") as file:
        for _ in range(60):
            file.write(np.zeros((rate, 2), np.int16))
    reserved = []
    tracemalloc.start()
    with use_memory_budget(reserved.append):
        audio = load_audio(buffer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(reserved) == audio.samples.nbytes == 60 * RATE * 4
    assert peak < 1.6 * audio.samples.nbytes


def test_exceeding_the_budget_stops_the_decoding_and_releases_it():
    reserved = []

    def reserve(byte_count):
        if sum(reserved) + byte_count > 300_000:
            raise MemoryBudgetError("no room")
        reserved.append(byte_count)

    with use_memory_budget(reserve), pytest.raises(MemoryBudgetError, match=r"^no room$"):
        load_audio(encode_wav(STEREO))
    assert len(reserved) == 2 and sum(reserved) == 0
