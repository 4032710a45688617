"""Simulated noises: a car, an office and an operations room.

Each is a sum of parts, and each part's level is given in dB relative to the loudest. The talkers
are background voices, never enrolled or test voices.
"""

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from .sound import DATA, RATE, Signal, read_audio, scale_to_level
from .speakers import SPEAKERS

SECONDS = 24
LENGTH = SECONDS * RATE
TIME = np.arange(LENGTH) / RATE
# Only voices under the GPL, so that each mixture has one licence.
TALKERS = [s for s in SPEAKERS if s.role == "background" and "asterisk" not in s.package]

Random = np.random.Generator


def generate_coloured_noise(rng: Random, spectrum: dict[int, float]) -> Signal:
    """Gaussian noise whose spectral density passes through the given {Hz: dB} points."""
    frequencies = np.fft.rfftfreq(LENGTH, 1 / RATE)
    decibels = np.interp(np.log(frequencies + 1), np.log(list(spectrum)), list(spectrum.values()))
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(LENGTH)) * 10 ** (decibels / 20))


def generate_drift(rng: Random, seconds: float) -> Signal:
    """A smooth random curve of unit variance that changes over about this time."""
    frequencies = np.fft.rfftfreq(LENGTH, 1 / RATE)
    window = np.exp(-((frequencies * seconds * 2) ** 2)) * (frequencies > 0)
    return scale_to_level(np.fft.irfft(np.fft.rfft(rng.standard_normal(LENGTH)) * window), 0)


def apply_bandpass(signal: Signal, low: float, high: float) -> Signal:
    """Keep the band between two frequencies in Hz."""
    return np.asarray(sosfilt(butter(2, (low, high), "bandpass", fs=RATE, output="sos"), signal))


def generate_harmonics(rng: Random, fundamental: Signal, orders: dict[float, float]) -> Signal:
    """Tones at {multiple: dB} of a varying frequency, each wavering in strength."""
    phase = 2 * np.pi * np.cumsum(fundamental) / RATE
    tones = [
        10 ** ((decibels + 1.5 * generate_drift(rng, 0.7)) / 20)
        * np.sin(order * phase + rng.uniform(0, 7))
        for order, decibels in orders.items()
    ]
    return np.asarray(np.sum(tones, axis=0))


def add_reverberation(rng: Random, signal: Signal, *, decay: float, direct: float) -> Signal:
    """Add reverberation that dies by 60 dB in `decay` seconds, under `direct` times the source."""
    time = TIME[: int(decay * RATE)]
    tail = apply_bandpass(rng.standard_normal(len(time)), 80, 4500) * 10 ** (-3 * time / decay)
    response = tail / np.linalg.norm(tail)
    response[0] += direct
    return np.asarray(fftconvolve(signal, response)[:LENGTH])


def overlay_sound(track: Signal, sound: Signal, start: float) -> None:
    """Add a sound to a track at a time in seconds, cutting it at the track's end."""
    part = track[int(start * RATE) :][: len(sound)]
    part += sound[: len(part)]


def generate_impacts(
    rng: Random, starts: list[float], low: float, high: float, ring: float
) -> Signal:
    """Impacts of varied pitch and strength: noise bursts that decay over `ring` seconds."""
    track = np.zeros(LENGTH)
    time = TIME[: int(8 * ring * RATE)]
    for start in starts:
        pitch = rng.uniform(0.75, 1.2)
        burst = apply_bandpass(
            rng.standard_normal(len(time)) * np.exp(-time / ring), low * pitch, high * pitch
        )
        overlay_sound(track, rng.uniform(0.4, 1) * burst, start)
    return track


def generate_keystrokes(rng: Random) -> Signal:
    """Runs of keystrokes, each a click, a thud and a softer release."""
    presses, now = [], rng.uniform(0, 1)
    while now < SECONDS:
        presses.append(now)
        now += rng.uniform(0.6, 2.2) if rng.random() < 0.07 else rng.gamma(6, 0.026)
    releases = [press + rng.uniform(0.06, 0.1) for press in presses]
    click, thud = (
        generate_impacts(rng, presses, 1500, 5000, 0.004),
        generate_impacts(rng, presses, 200, 700, 0.01),
    )
    return click + thud + 0.4 * generate_impacts(rng, releases, 2000, 6000, 0.003)


def load_talker(rng: Random, name: str) -> Signal:
    """One background voice, running on for the whole track."""
    paths = sorted((DATA / "voices/background" / name).glob("*.ogg"))
    speech = np.concatenate([read_audio(path)[0] for path in paths])
    return np.resize(np.roll(speech, rng.integers(len(speech))), LENGTH)


def generate_babble(rng: Random, count: int, *, decay: float) -> Signal:
    """Several talkers at different distances in one room."""
    voices = [
        add_reverberation(
            rng, load_talker(rng, TALKERS[index].name), decay=decay, direct=rng.uniform(0.2, 0.8)
        )
        * 10 ** ((rng.uniform(-5, 0) + 2 * generate_drift(rng, 2)) / 20)
        for index in rng.permutation(len(TALKERS))[:count]
    ]
    return np.asarray(np.sum(voices, axis=0))


def generate_beeps(starts: list[float], frequency: Signal) -> Signal:
    """A tone that follows `frequency` (Hz, one value a sample), sounded at each start."""
    tone = np.sin(2 * np.pi * np.cumsum(frequency) / RATE)
    tone *= np.clip(20 * np.hanning(len(tone)) ** 0.5, 0, 1)
    track = np.zeros(LENGTH)
    for start in starts:
        overlay_sound(track, tone + 0.15 * tone**3, start)
    return track


def mix_signals(*parts: tuple[Signal, float]) -> Signal:
    """Sum (signal, dB) parts."""
    return np.asarray(np.sum([scale_to_level(signal, level) for signal, level in parts], axis=0))


def simulate_car(rng: Random) -> Signal:
    """Inside a four-cylinder car cruising at 2,700 rpm: rumble, engine orders, tyres and wind."""
    rumble = generate_coloured_noise(
        rng, {10: -25, 30: -3, 70: 0, 140: -4, 300: -17, 700: -33, 8000: -80}
    )
    orders = {1: -12, 2: 0, 2.5: -17, 3: -14, 4: -6, 5: -20, 6: -12, 8: -18, 10: -24, 12: -28.0}
    engine = generate_harmonics(rng, 45 * (1 + 0.012 * generate_drift(rng, 6)), orders)
    tyres = generate_coloured_noise(
        rng, {100: -20, 500: -4, 900: 0, 1500: -8, 3000: -24, 8000: -45}
    )
    wind = generate_coloured_noise(rng, {200: -12, 1200: 0, 3000: -4, 8000: -16})
    joints = [start + axle for start in (4.1, 11.6, 19.3) for axle in (0, 0.1)]
    return mix_signals(
        (rumble * (1 + 0.08 * generate_drift(rng, 1)), 0),
        (engine, -5),
        (tyres * (1 + 0.06 * generate_drift(rng, 2)), -19),
        (wind * (1 + 0.15 * generate_drift(rng, 1.5)), -28),
        (generate_impacts(rng, joints, 35, 160, 0.04), -18),
    )


def simulate_office(rng: Random) -> Signal:
    """An open-plan office: ventilation, murmur, two typists, paper and a distant telephone."""
    air = generate_coloured_noise(rng, {10: -25, 60: 0, 200: -3, 1000: -15, 4000: -28, 8000: -36})
    hum = generate_harmonics(rng, np.full(LENGTH, 50.0), {2: 0, 4: -8, 6: -12})
    warble = np.where(np.sin(2 * np.pi * 14 * TIME[: int(0.4 * RATE)]) > 0, 1300.0, 1040.0)
    phone = generate_beeps(
        [start + ring for start in (8.0, 11.0, 14.0) for ring in (0, 0.6)], warble
    )
    rustles = [start + rng.uniform(0, 0.6) for start in (3.0, 18.5) for _ in range(25)]
    return mix_signals(
        (apply_bandpass(generate_babble(rng, 7, decay=0.5), 100, 3000), 0),
        (air, -1),
        (hum, -16),
        (add_reverberation(rng, generate_keystrokes(rng), decay=0.4, direct=1.5), -8),
        (add_reverberation(rng, generate_keystrokes(rng), decay=0.5, direct=0.4), -12),
        (add_reverberation(rng, phone, decay=0.5, direct=0.5), -13),
        (
            add_reverberation(
                rng, generate_impacts(rng, rustles, 1500, 6000, 0.015), decay=0.4, direct=1
            ),
            -19,
        ),
    )


def simulate_operations_room(rng: Random) -> Signal:
    """A ship's operations room: voices and an intercom over machinery, fans and console tones."""
    machinery = generate_coloured_noise(
        rng, {10: -25, 80: 0, 300: -1, 1000: -9, 3000: -19, 8000: -31}
    )
    motors = generate_harmonics(
        rng, 59 * (1 + 0.002 * generate_drift(rng, 3)), {1: -4, 2: 0, 3: -7, 5: -9, 9: -14}
    )
    whine = generate_harmonics(rng, np.full(LENGTH, 400.0), {1: 0, 2: -9, 3: -6, 5: -15})
    keyed = apply_bandpass(np.tanh(25 * load_talker(rng, "czech-actor-2")), 400, 2800) * (
        TIME % 8 > 5.5
    )
    console = generate_beeps([2.2, 2.45, 12.7, 19.1, 19.35], np.full(RATE // 8, 1850.0))
    return mix_signals(
        (machinery * (1 + 0.04 * generate_drift(rng, 1)), 0),
        (generate_babble(rng, 9, decay=0.35), -1),
        (motors, -8),
        (whine, -17),
        (add_reverberation(rng, keyed, decay=0.35, direct=1), -10),
        (add_reverberation(rng, console, decay=0.35, direct=1), -22),
        (add_reverberation(rng, generate_keystrokes(rng), decay=0.35, direct=0.7), -17),
    )


SIMULATED = {
    "car": simulate_car,
    "office": simulate_office,
    "operations-room": simulate_operations_room,
}
