"""Train the detectors of speech, reverberation and GSM, and write audio/detectors.npz.

python -m benchmarks.detectors MUSIC_DIRECTORY      (about five minutes)

MUSIC_DIRECTORY holds the unpacked Debian packages asterisk-moh-opsound-wav, frozen-bubble-data
and lomiri-sounds. The speech is the development data, and the noises are the built-in ones.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.signal import butter, lfilter, oaconvolve, resample_poly, sosfilt
from sklearn.neural_network import MLPClassifier

from benchmarks.development import get_test_audio_directory
from spkexplore.audio.channels import Gsm, Opus, Telephone
from spkexplore.audio.descriptors import compute_descriptors
from spkexplore.audio.detection import WEIGHTS_PATH
from spkexplore.audio.files import load_audio, resample_audio
from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import NARROW_RATE, compute_power, slice_circular
from spkexplore.corpus.loading import load_corpus
from spkexplore.units import Array, Decibels, Samples

RATE = NARROW_RATE  # The descriptors use nothing above it.
WINDOW_COUNT = 18_000
CROWDS = ("babble", "office", "operations-room")
MACHINES = ("car", "factory", "street", "white", "pink")
MUSIC_PATTERNS = ("*/**/moh/*.wav", "*/**/*zik*.ogg", "lomiri*/**/*.ogg")


def load_speech() -> list[Samples]:
    """Each development speaker's speech, joined."""
    voices, directory = load_corpus("voices"), get_test_audio_directory()
    sets = [voices.background, voices.enrol, load_corpus("digits").background]
    sets += [load_corpus(directory / name).background for name in ("librispeech", "an4")]
    return [
        resample_poly(np.concatenate([r.samples for r in recordings.of(speaker)]), 1, 2)
        for recordings in sets
        for speaker in recordings.speakers
    ]


def scale_to(samples: Array, level: Decibels) -> Array:
    return samples * (10 ** (level / 10) / (compute_power(samples) + 1e-20)) ** 0.5


class WindowGenerator:
    """Draws labelled windows of speech or other sound, through random noise and channels."""

    def __init__(self, music: Sequence[Samples], seed: int = 0) -> None:
        self.rng, self.speech, self.music = np.random.default_rng(seed), load_speech(), music
        self.crowds, self.machines = (
            [resample_audio(load_noise(name), RATE).samples for name in names]
            for names in (CROWDS, MACHINES)
        )

    def crop(self, sources: Sequence[Samples], length: int, speeds: tuple[int, int]) -> Array:
        """An excerpt at unit power that is no pause, played at a speed in twentieths."""
        source, speed = (
            sources[int(self.rng.integers(len(sources)))],
            int(self.rng.integers(*speeds)),
        )
        for _ in range(20):
            start = int(self.rng.integers(len(source)))
            excerpt = slice_circular(source, start, length * speed // 20 + 2)
            if compute_power(excerpt) > 0.3 * compute_power(source[::7]):
                break
        return scale_to(resample_poly(excerpt, 20, speed)[:length], 0)

    def generate_tune(self, length: int) -> Array:
        """Synthetic notes or chords: a melody, a ring tone, dialling or a siren."""
        rng, times = self.rng, np.arange(length) / RATE
        tune, note_seconds = np.zeros(length), np.exp(rng.uniform(np.log(0.08), np.log(1.5)))
        notes, phases = np.divmod(times + rng.random(), note_seconds)
        notes = notes.astype(int)
        for _ in range(rng.choice([1, 1, 2, 3])):
            steps = rng.integers(0, rng.choice([1, 5, 13, 13]), notes.max() + 1)
            pitch = np.exp(rng.uniform(np.log(80), np.log(900))) * 2 ** (steps[notes] / 12)
            depth, hertz = [(0, 1), (0, 1), (0.03, 6), (0.3, 1.5)][rng.integers(4)]
            pitch *= 1 + depth * rng.random() * np.sin(
                2 * np.pi * hertz * rng.uniform(0.5, 1.3) * times
            )
            angle, slope = 2 * np.pi * np.cumsum(pitch) / RATE, rng.uniform(0.3, 2)
            for harmonic in range(1, rng.choice([2, 4, 10, 30]), rng.choice([1, 1, 2])):
                tune += np.sin(harmonic * angle) * (harmonic * pitch < RATE / 2) / harmonic**slope
        envelope = np.minimum(phases / rng.choice([0.002, 0.02, 0.1]), 1)
        envelope *= np.exp(-phases * rng.choice([0, 2, 5, 15]))
        envelope *= phases < note_seconds * rng.choice([0.4, 0.8, 1, 1])
        return scale_to(tune * envelope, 0)

    def generate_noise(self, kind: str, length: int) -> Array:
        if kind == "music":
            return self.crop(self.music, length, (14, 28))
        if kind == "tune":
            return self.generate_tune(length)
        if kind == "crowd" and self.rng.random() < 0.4:
            talkers = [
                self.crop(self.speech, length, (18, 24)) for _ in range(self.rng.integers(6, 12))
            ]
            return scale_to(self.reverberate(np.sum(talkers, axis=0), 0.6), 0)
        noise = self.crop(self.crowds if kind == "crowd" else self.machines, length, (15, 27))
        if kind == "impacts":
            hits = (self.rng.random(length) < self.rng.uniform(1, 10) / RATE) * self.rng.random(
                length
            )
            noise *= 0.01 + lfilter([1], [1, -np.exp(-self.rng.uniform(5, 200) / RATE)], hits)
        if kind == "gusts":
            knots = self.rng.normal(0, self.rng.uniform(0.3, 1.5), self.rng.integers(2, 16))
            noise *= np.exp(
                np.interp(np.linspace(0, len(knots) - 1, length), range(len(knots)), knots)
            )
        return scale_to(noise, 0)

    def reverberate(self, samples: Array, rt60: float) -> Array:
        times = np.arange(round(rt60 * RATE)) / RATE
        tail = self.rng.standard_normal(len(times)) * 10 ** (-3 * times / rt60) * (times > 0.003)
        response = tail / np.linalg.norm(tail) * 10 ** (self.rng.uniform(-5, 10) / 20)
        response[0] = 1
        return oaconvolve(samples, response)[: len(samples)]

    def equalise(self, samples: Array) -> Array:
        return scale_to(
            lfilter([1, self.rng.uniform(-0.7, 0.7)], [1, self.rng.uniform(-0.6, 0.3)], samples), 0
        )

    def draw(self) -> tuple[Array, list[float]]:
        """A window's descriptors and its speech, room and GSM labels; NaN where one is moot."""
        rng, lead = self.rng, RATE // 4
        length = lead + round(RATE * min(rng.uniform(0.9, 3.5), 2))
        is_speech, in_room, is_gsm = rng.random(3) < (0.6, 0.22, 0.2)
        if is_speech:
            sound = self.crop(self.speech, length, (27, 34) if rng.random() < 0.12 else (18, 24))
            if rng.random() < 0.15:  # A word or two in silence.
                gate = np.abs(np.arange(length) - np.abs(sound[lead:]).argmax() - lead) / RATE
                sound *= np.clip((rng.uniform(0.35, 0.7) - gate) / 0.05, 0, 1)
        else:
            kinds = ["music", "tune", "crowd", "machine", "impacts", "gusts"]
            sound = self.generate_noise(
                rng.choice(kinds, p=[0.3, 0.2, 0.22, 0.12, 0.08, 0.08]), length
            )
        sound = self.equalise(sound)
        if in_room:
            sound = scale_to(self.reverberate(sound, rng.uniform(0.3, 1)), 0)
        lowest_snrs = {"machine": -14, "crowd": -2, "music": 3, "gusts": -2, "impacts": 0}
        kind, snr = (
            str(rng.choice(list(lowest_snrs), p=[0.5, 0.3, 0.08, 0.06, 0.06])),
            rng.uniform(25, 70),
        )
        if rng.random() < (0.6 if is_speech else 0.35):
            snr = lowest_snrs[kind] + 30 * rng.random() ** 1.5
        else:
            kind = "machine"
        sound += scale_to(self.equalise(self.generate_noise(kind, length)), -snr)
        if rng.random() < 0.12:
            limit = np.quantile(np.abs(sound), rng.uniform(0.65, 0.99))
            sound = sound.clip(-limit, limit)
        if rng.random() < 0.1:
            sound = sosfilt(
                butter(2, rng.uniform(150, 500), "highpass", fs=RATE, output="sos"), sound
            )
        samples = scale_to(sound, -26).astype(np.float32)
        if rng.random() < 0.12:
            samples = Telephone(RATE)(samples, 0)
        if is_gsm:
            samples = Gsm(RATE)(samples, 0)
        elif rng.random() < 0.04:
            samples = Opus(8_000, RATE)(samples, 0)
        room_label = float(in_room) if is_speech and snr > 0 else np.nan
        gsm_label = float(is_gsm) if is_speech else np.nan
        return compute_descriptors(samples[lead:], RATE), [float(is_speech), room_label, gsm_label]


def train_detector(name: str, descriptors: Array, labels: Array, width: int) -> dict[str, Array]:
    """The two layers, each with its biases as the last row and the standardisation folded in."""
    descriptors, labels = descriptors[~np.isnan(labels)], labels[~np.isnan(labels)]
    mean, std = descriptors.mean(axis=0), descriptors.std(axis=0)
    network = MLPClassifier((width,), alpha=0.1, max_iter=60, random_state=0)
    network.fit((descriptors - mean) / std, labels)
    (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
    hidden = np.vstack([first / std[:, None], first_bias - (mean / std) @ first])
    return {f"{name}_hidden": hidden, f"{name}_output": np.r_[second[:, 0], second_bias]}


def generate_windows(music_directory: Path) -> tuple[Array, Array]:
    paths = sorted(path for pattern in MUSIC_PATTERNS for path in music_directory.glob(pattern))
    music = [load_audio(path, rate=RATE) for path in paths]
    # A long piece is drawn more often than a jingle.
    generator = WindowGenerator([m.samples for m in music for _ in range(int(m.seconds**0.5))])
    descriptors, labels = zip(*(generator.draw() for _ in range(WINDOW_COUNT)), strict=True)
    return np.array(descriptors), np.array(labels)


def save_detectors(descriptors: Array, labels: Array) -> None:
    weights: dict[str, Array] = {}
    for column, (name, width) in enumerate((("speech", 96), ("room", 24), ("gsm", 24))):
        weights |= train_detector(name, descriptors, labels[:, column], width)
    np.savez(WEIGHTS_PATH, allow_pickle=False, **weights)


if __name__ == "__main__":
    save_detectors(*generate_windows(Path(sys.argv[1])))
