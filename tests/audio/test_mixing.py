import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from spkexplore.audio.files import encode_audio, resample_audio
from spkexplore.audio.level import compute_active_level
from spkexplore.audio.mixing import AddNoise, mix
from spkexplore.audio.noises import NOISES, get_noise_label, load_noise
from spkexplore.audio.profiles import PROFILES, SNR_LEVELS, parse_snr, serialize_snr
from spkexplore.audio.sound import Audio, crossfade_loop, slice_circular
from spkexplore.errors import InputError
from tests.audio_variants import RATE, encode_wav, resample_with_scipy
from tests.oracles import levels
from tests.oracles.levels import compute_power_db


def test_p56_matches_the_itu_reference_tool():
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(8_000) / 8_000)
    signal = np.concatenate([0 * tone, tone, 0 * tone, tone, 0 * tone]).astype(np.float32)
    assert levels.compute_active_level(signal, 8_000, per_octave=1) == pytest.approx(
        -24.087, abs=0.02
    )
    measured = compute_active_level(signal, 8_000)
    assert measured.level == pytest.approx(-24.087, abs=0.02)
    assert measured.activity == pytest.approx(0.5125, abs=0.003)


def test_p56_matches_the_oracle_on_real_speech(voices):
    errors = np.abs(
        [levels.compute_active_level(each.samples, RATE) + 26 for each in voices.test[::4]]
    )
    assert np.quantile(errors, 0.95) < 0.1
    # A few lists of words have almost the same margin over a wide range of thresholds.
    assert errors.max() < 0.6


@given(st.floats(-100, 60))
def test_the_level_follows_the_gain_and_ignores_added_silence(voices, gain):
    speech = np.pad(voices.test[0].samples, (0, RATE))
    changed = np.pad(speech, 3 * RATE) * np.float32(10 ** (gain / 20))
    assert compute_active_level(changed, RATE).level == pytest.approx(
        compute_active_level(speech, RATE).level + gain, abs=0.03
    )


@given(
    noise=st.sampled_from(list(NOISES)),
    snr=st.floats(-20, 40),
    peak=st.sampled_from([0.001, 0.3, 1.0]),
    rate=st.sampled_from([8_000, 16_000, 44_100]),
    seed=st.integers(0, 1000),
)
def test_mixing_is_within_a_tenth_of_a_decibel_and_never_clips(
    voices, noise, snr, peak, rate, seed
):
    speech = resample_with_scipy(voices.test[seed % 20].samples, rate)
    speech *= peak / np.abs(speech).max()
    mixed = mix(Audio(speech, rate), noise, snr, seed=seed)
    # Whatever the gains, a mixture is some of the speech plus some of this seed's noise.
    source = AddNoise(resample_audio(load_noise(noise, rate=rate), rate), 0, seed).generate_noise(
        len(speech), 0
    )
    parts = np.column_stack([speech, source]).astype(float)
    gains, residual, *_ = np.linalg.lstsq(parts, mixed.samples)
    assert residual[0] < 1e-9 * (mixed.samples @ mixed.samples)
    achieved = levels.compute_active_level(gains[0] * speech, rate) - compute_power_db(
        gains[1] * source
    )
    assert achieved == pytest.approx(snr, abs=0.1)
    assert np.abs(mixed.samples).max() < 1
    assert mixed.rate == rate


def test_noise_segment_depends_only_on_the_seed(voices):
    speech = voices.test[0].audio
    first = mix(speech, "babble", 5).samples
    np.testing.assert_array_equal(mix(speech, load_noise(" Babble"), "5 dB").samples, first)
    assert compute_power_db(mix(speech, "babble", 5, seed=1).samples - first) > -35


def test_silence_can_be_neither_speech_nor_noise(voices):
    silence = Audio(np.zeros(RATE), RATE, "quiet.wav")
    for speech, noise in ((silence, "white"), (voices.test[0].audio, silence)):
        with pytest.raises(InputError, match=r"quiet\.wav: is silent"):
            mix(speech, noise, 5)


def test_an_unknown_noise_lists_the_known_ones():
    with pytest.raises(InputError, match=r"thunder: .*babble"):
        load_noise("thunder")


def test_user_noise_is_private_and_never_labelled_as_built_in():
    user_noise = load_noise(
        encode_wav(np.pad(load_noise("white").samples[:RATE], RATE) + 0.1), name="car"
    )
    assert user_noise.scopes
    assert user_noise.seconds == pytest.approx(1, abs=0.01)
    assert abs(user_noise.samples.mean()) < 1e-3
    assert (get_noise_label(user_noise), get_noise_label(load_noise("car"))) == (
        "car",
        "car (simulated)",
    )


@pytest.mark.parametrize("name, slope", [("white", 0), ("pink", -1)])
def test_generated_noise_has_the_expected_spectral_slope(name, slope):
    hertz, density = welch(load_noise(name).samples, RATE, nperseg=1024)
    fitted = np.polyfit(np.log(hertz[5:-5]), np.log(density[5:-5]), 1)[0]
    assert fitted == pytest.approx(slope, abs=0.03)


@given(st.integers(1, 20), st.integers(0, 2**63 - 1), st.integers(0, 100))
def test_slice_circular_wraps_around(size, start, length):
    expected = [(start + n) % size for n in range(length)]
    assert slice_circular(np.arange(size), start, length).tolist() == expected


def test_crossfades_keep_the_power_and_are_continuous():
    segments = np.random.default_rng(0).normal(size=(500, 240)).astype(np.float32)
    crossfades = crossfade_loop(list(segments), RATE).reshape(500, 160)[:, :80]
    assert compute_power_db(crossfades) == pytest.approx(0, abs=0.1)
    loop = crossfade_loop([np.ones(400), -np.ones(400)], RATE)
    assert np.abs(np.diff(loop, append=loop[0])).max() < 0.05


@pytest.mark.parametrize("name", PROFILES)
def test_snr_track_matches_the_added_noise(name):
    add, length = AddNoise(Audio(np.ones(100), RATE), PROFILES[name], seed=3), 6 * RATE
    times = np.arange(0.125, 6, 0.25)
    added = add.generate_noise(length, 7)
    measured_snrs = -26 - 20 * np.log10(added[(times * RATE).astype(int)])
    np.testing.assert_allclose(measured_snrs, add.compute_snr_track(times, length, 7), atol=0.01)
    assert np.ptp(measured_snrs) > 20
    np.testing.assert_array_equal(add.generate_noise(length, 7, max_length=3_200), added[:3_200])


def test_varying_draws_one_of_seven_levels_every_half_second():
    track = PROFILES["varying"].compute_track(np.arange(0.1, 100, 0.25), 100, seed=0)
    np.testing.assert_array_equal(track[::2], track[1::2])
    assert set(track) == set(SNR_LEVELS)


@pytest.mark.parametrize(
    "text, value",
    [(" 7.5 dB", 7.5), ("−5DB", -5), ("Clean", "clean"), ("VARYING", "varying"), ("9:-6", "9:-6")],
)
def test_snrs_are_read_as_people_type_them(text, value):
    assert serialize_snr(parse_snr(text)) == value
    assert parse_snr(value) == parse_snr(text)


@pytest.mark.parametrize("text", ["", "loud", "nan", "inf", "500", "5:", "5,10"])
def test_invalid_snr_is_refused(text):
    with pytest.raises(InputError, match="SNR"):
        parse_snr(text)


@pytest.mark.parametrize("kind", ["white", "loaded white", "file"])
def test_noise_covers_the_whole_band_of_48_khz_speech(voices, kind):
    speech = Audio(0.3 * resample_with_scipy(voices.test[0].samples, 48_000), 48_000)
    recording = Audio(np.random.default_rng(0).normal(0, 0.1, 480_000), 48_000)
    noise = {
        "white": "white",
        "loaded white": load_noise("white"),
        "file": encode_audio(recording.samples, 48_000),
    }[kind]
    added = mix(speech, noise, 10).samples - speech.samples
    hertz, density = welch(added, 48_000)
    assert density[hertz > 8_000].sum() / density.sum() == pytest.approx(2 / 3, abs=0.02)
    level = levels.compute_active_level(speech.samples, 48_000)
    assert level - compute_power_db(added) == pytest.approx(10, abs=0.1)
