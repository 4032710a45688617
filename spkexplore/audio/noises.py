"""Built-in, downloaded and user-supplied noises. A noise is `Audio` that loops seamlessly."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from spkexplore.audio.files import Source, load_audio
from spkexplore.audio.sound import (
    WIDE_RATE,
    Audio,
    compute_power,
    crossfade_loop,
    drop_digital_silence,
)
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import PUBLIC
from spkexplore.runtime.paths import DATA, get_cache_directory
from spkexplore.units import Hertz, Samples

# Name -> display label.
NOISES = {
    "car": "car (simulated)",
    "office": "office (simulated)",
    "factory": "factory",
    "babble": "babble",
    "street": "street",
    "operations-room": "operations room (simulated)",
    "white": "white (generated)",
    "pink": "pink (generated)",
}
_SPECTRAL_SLOPES = {"white": 0.0, "pink": 1.0}


class Noise(Audio):
    """Audio that has been validated, normalised and made into a seamless loop."""


def generate_coloured_noise(
    slope: float, *, seconds: int = 32, seed: int = 0, rate: Hertz = WIDE_RATE
) -> Samples:
    """Return periodic Gaussian noise whose power density falls as 1 / f^slope above 20 Hz."""
    length = seconds * rate
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(length))
    spectrum *= np.maximum(np.fft.rfftfreq(length, 1 / rate), 20) ** (-slope / 2)
    return np.fft.irfft(spectrum, length).astype(np.float32)


def list_downloaded_noises() -> dict[str, Path]:
    """Return the paths of the noises that `spkexplore fetch` has downloaded, by name."""
    return {path.stem: path for path in sorted((get_cache_directory() / "noises").glob("*.flac"))}


def get_noise_label(noise: Audio) -> str:
    """Return the display label, which says if the noise is simulated."""
    return noise.name if noise.scopes else NOISES.get(noise.name, noise.name)


def _find_noise_name(text: str) -> str | None:
    key = text.strip().lower().replace(" ", "-").replace("_", "-")
    return key if key in NOISES or key in list_downloaded_noises() else None


def is_named_recording(text: str) -> bool:
    """Return whether `text` names a built-in or downloaded noise that is stored at 16 kHz."""
    return _find_noise_name(text) not in (None, *_SPECTRAL_SLOPES)


def load_noise(source: Source, *, name: str | None = None, rate: Hertz | None = None) -> Audio:
    """Load a built-in or downloaded noise by name, or any recording of noise.

    Parameters
    ----------
    name : The name of the result, if `source` is a file.
    rate : The highest sampling rate that the caller will use; the default is 16 kHz. Generated
        noises and files keep that much bandwidth. The other named noises are 16 kHz recordings.
    """
    if isinstance(source, str):
        if key := _find_noise_name(source):
            source = _load_named_noise(key)
        elif not Path(source).exists():
            known_names = ", ".join([*NOISES, *list_downloaded_noises()])
            raise InputError(f"{source}: no such file or noise. The noises are {known_names}.")
    rate = max(rate or WIDE_RATE, WIDE_RATE)
    if not isinstance(source, Noise):
        return _make_noise_loop(load_audio(source, name=name, rate=rate))
    if rate > source.rate and not source.scopes and source.name in _SPECTRAL_SLOPES:
        return _generate_named_noise(source.name, rate)
    return source


def _generate_named_noise(name: str, rate: Hertz) -> Audio:
    samples = generate_coloured_noise(_SPECTRAL_SLOPES[name], rate=rate)
    return _make_noise_loop(Audio(samples, rate, name, PUBLIC))


@cache
def _load_named_noise(name: str) -> Audio:
    if name in _SPECTRAL_SLOPES:
        return _generate_named_noise(name, WIDE_RATE)
    audio = load_audio(list_downloaded_noises().get(name, DATA / "noise" / f"{name}.flac"))
    return _make_noise_loop(replace(audio, name=name, scopes=PUBLIC))


def _make_noise_loop(audio: Audio) -> Audio:
    samples = drop_digital_silence(audio.samples, audio.rate)
    if len(samples) < 0.1 * audio.rate:
        raise InputError(f"{audio.name}: is silent, or holds under 0.1 s of sound to use as noise.")
    loop = crossfade_loop([samples - np.float32(samples.mean(dtype=np.float64))], audio.rate)
    loop *= np.float32(0.05 / np.sqrt(compute_power(loop)))
    return Noise(loop, audio.rate, audio.name, audio.scopes)
