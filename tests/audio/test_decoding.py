import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from spkexplore.audio.detection import require_speech
from spkexplore.audio.files import load_audio, resample_audio, save_audio
from spkexplore.audio.sound import Audio
from spkexplore.audio.speech import is_narrowband, prepare_speech
from spkexplore.errors import InputError
from tests import audio_variants as variants
from tests.audio_variants import LOSSLESS, NARROW, RATE, VARIANTS, encode_wav
from tests.oracles.levels import compute_power_db


@pytest.fixture(scope="module")
def speech(voices):
    samples = voices.test[0].samples[: 2 * RATE]
    return samples * np.float32(0.5 / np.abs(samples).max())


@pytest.mark.parametrize("name", VARIANTS)
def test_every_format_gives_the_same_speech(speech, name):
    expected = prepare_speech(Audio(speech, RATE)).samples
    decoded = prepare_speech(load_audio(VARIANTS[name](speech)))
    correlation = correlate(decoded.samples, expected).max()
    correlation /= np.linalg.norm(decoded.samples) * np.linalg.norm(expected)
    assert correlation > (0.999 if name in LOSSLESS else 0.95)
    assert decoded.seconds == pytest.approx(2, abs=0.01 if name in LOSSLESS else 0.2)
    assert is_narrowband(decoded) == (name in NARROW)
    require_speech(decoded)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "m4a", "webm", "sphere"])
def test_format_detection_ignores_the_file_name(speech, tmp_path, kind):
    data = VARIANTS[kind](speech)
    for name in ("a.wav", "A.MP3", "a", "a.txt", "a.ul", "a.m3u8", "-語 %d é.png"):
        (tmp_path / name).write_bytes(data)
        np.testing.assert_array_equal(load_audio(tmp_path / name).samples, load_audio(data).samples)


def test_sixteen_bit_samples_are_read_exactly(tmp_path):
    pcm = np.random.default_rng(0).integers(-32_768, 32_768, 100_001, dtype=np.int16)
    soundfile.write(tmp_path / "a.wav", pcm, RATE)
    np.testing.assert_array_equal(load_audio(tmp_path / "a.wav").samples, pcm / 32_768)


def test_two_different_channels_are_averaged(speech):
    both = np.column_stack([speech, speech[::-1]])
    np.testing.assert_allclose(load_audio(encode_wav(both)).samples, both.mean(axis=1), atol=1e-4)


def test_tags_in_another_encoding_are_ignored(speech, tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", RATE, 1) as file:
        file.title = "TITLE!"
        file.write(speech)
    data = (tmp_path / "a.flac").read_bytes().replace(b"TITLE!", "Привет".encode("cp1251"))
    assert load_audio(data).seconds == 2


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_resampling_adds_no_delay(rate):
    def generate_tone(rate):
        return np.sin(2 * np.pi * 1_000 * np.arange(rate) / rate)

    resampled = resample_audio(Audio(generate_tone(RATE), RATE), rate).samples
    np.testing.assert_allclose(resampled[100:-100], generate_tone(rate)[100:-100], atol=1e-3)


def test_resampling_does_not_alias():
    generate_tone = np.sin(2 * np.pi * 6_000 * np.arange(RATE) / RATE)
    assert (
        compute_power_db(resample_audio(Audio(generate_tone, RATE), 8_000).samples[100:-100]) < -70
    )


@pytest.mark.parametrize(
    "name, seconds",
    {
        "stereo.webm": 1,
        "video-audio.webm": 1,
        "stereo.sph": 1,
        "mono.wma": 0.98,
        "hk.m4a": 2.32,
        "common_voice_en_651325.mp3": 2.38,
        "mono_c0.opus": 0.51,
        "test-44100Hz-le-1ch-4bytes-rf64.wav": 0.1,
        "test-48000Hz-2ch-64bit-float-le-wavex.wav": 0.01,
    }.items(),
)
def test_third_party_files_have_the_expected_duration(test_audio, name, seconds):
    # Some versions of FFmpeg trim the padding of an AAC file, and some keep it.
    assert load_audio(test_audio / "formats" / name).seconds == pytest.approx(seconds, abs=0.02)


def test_incomplete_header_error_names_the_file(test_audio):
    with pytest.raises(InputError, match=r"incomplete-chunk\.wav: .*damaged"):
        load_audio(test_audio / "formats/test-44100Hz-le-1ch-4bytes-incomplete-chunk.wav")


def replace_one_sample(samples, value):
    return np.where(np.arange(len(samples)) == 9_000, value, samples)


def generate_hiss(samples):
    return np.random.default_rng(0).normal(0, 1e-3, len(samples))


INVALID_FILES = {
    "empty": (lambda x: b"", "not audio"),
    "text": (lambda x: b"Dear diary,\n" * 500, "not audio"),
    "pdf": (lambda x: b"%PDF-1.7\n" + bytes(4_000), "not audio"),
    "header alone": (lambda x: encode_wav(x)[:44], "no audio"),
    "cut flac": (lambda x: encode_wav(x, kind="FLAC")[:9_000], "damaged"),
    "cut m4a": (lambda x: variants.encode_m4a(x)[:9_000], "damaged"),
    "nan": (lambda x: encode_wav(replace_one_sample(x, np.nan), subtype="FLOAT"), "NaN"),
    "resampled nan": (
        lambda x: encode_wav(replace_one_sample(x, np.nan), rate=48_000, subtype="FLOAT"),
        "NaN",
    ),
    "stereo inf": (
        lambda x: encode_wav(np.c_[x, replace_one_sample(x, np.inf)], subtype="FLOAT"),
        "infinite",
    ),
    "slow rate": (lambda x: encode_wav(x, rate=1_000), "1000 Hz"),
    "short": (lambda x: encode_wav(x[:1_600]), "too short"),
    "silence": (lambda x: encode_wav(0 * x), "silent"),
    "silent mp3": (lambda x: variants.encode_mp3(0 * x), "silent"),
    "dc": (lambda x: encode_wav(0 * x + 0.2), "silent"),
    "resampled dc": (lambda x: encode_wav(0 * x + 0.2, rate=44_100), "no speech"),
    "click": (lambda x: encode_wav(replace_one_sample(0 * x, 0.9)), "click"),
    "click in mp3": (lambda x: variants.encode_mp3(replace_one_sample(0 * x, 0.9)), "click"),
    "click in hiss": (lambda x: encode_wav(replace_one_sample(generate_hiss(x), 0.9)), "click"),
    "hiss": (lambda x: encode_wav(generate_hiss(x)), "steady noise"),
    "rumble": (lambda x: encode_wav(generate_hiss(x).cumsum()), "steady noise"),
    "tone": (lambda x: encode_wav(0.3 * np.sin(np.arange(len(x)) / 5)), "steady noise"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_input_error_names_the_file_and_cause(speech, tmp_path, name):
    make, cause = INVALID_FILES[name]
    (tmp_path / "mine.wav").write_bytes(make(speech))
    with pytest.raises(InputError, match=rf"mine\.wav: .*{cause}"):
        require_speech(prepare_speech(load_audio(tmp_path / "mine.wav")))


def test_missing_file_and_directory_errors_name_the_path(tmp_path):
    for path in (tmp_path / "absent.wav", tmp_path):
        with pytest.raises(InputError, match=f"{path.name}: cannot be read"):
            load_audio(path)


def test_thirty_minutes_is_the_limit(tmp_path):
    path, rate = tmp_path / "long.flac", 4_000
    soundfile.write(path, np.zeros(1_800 * rate, np.int16), rate)
    assert load_audio(path, rate=None).seconds == 1_800
    longer = np.zeros(1_802 * rate, np.int16)
    soundfile.write(path, longer, rate)
    for source in (path, Audio(longer, rate, "long.flac")):
        with pytest.raises(InputError, match=r"long\.flac: longer than 30 minutes"):
            load_audio(source, rate=None)


def test_two_channel_array_is_refused():
    with pytest.raises(InputError, match="needs one channel"):
        load_audio(Audio(np.ones((RATE, 2)), RATE))


@pytest.mark.parametrize("name", ["a.wav", "a.FLAC"])
@pytest.mark.parametrize("gain", [1, 1e-3])
def test_saving_keeps_quantisation_snr_above_50_db(speech, tmp_path, name, gain):
    save_audio(Audio(speech * gain, RATE), tmp_path / name)
    error = soundfile.read(tmp_path / name)[0] - speech * gain
    assert compute_power_db(speech * gain) - compute_power_db(error) > 50


def test_failed_save_preserves_the_existing_file(speech, tmp_path):
    (tmp_path / "a.docx").write_text("precious")
    for name, cause in (("a.docx", "that format"), ("a", "that format"), ("no/a.wav", "written")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            save_audio(Audio(speech, RATE), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
