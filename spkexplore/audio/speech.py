"""Preparing a recording of speech for analysis, and measuring whether it has the upper band."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkexplore.audio.level import scale_to_reference_level
from spkexplore.audio.sound import Audio, compute_block_powers, drop_digital_silence
from spkexplore.errors import InputError
from spkexplore.units import Array, Seconds

MIN_SECONDS: Seconds = 0.25
_BLOCK_SECONDS: Seconds = 0.02
_MIN_LOUD_BLOCK_COUNT = 6
_MAX_ANALYSED_SECONDS = 30
_TOP_BAND = (6_500, 7_250)


def prepare_speech(audio: Audio) -> Audio:
    """Drop digital silence and any DC offset, and scale the speech to the reference level.

    Raises `InputError` if `audio` is shorter than `MIN_SECONDS`, silent, or only a click.
    """
    if audio.seconds < MIN_SECONDS:
        raise InputError(
            f"{audio.name}: too short to score ({audio.seconds:.2f} s). Record a few seconds."
        )
    samples = drop_digital_silence(audio.samples, audio.rate)
    powers = compute_block_powers(samples, round(_BLOCK_SECONDS * audio.rate))
    if np.ptp(audio.samples) < 1e-9:
        raise InputError(f"{audio.name}: is silent. Check the microphone and record again.")
    loud_count = np.count_nonzero(powers > 10**-3.5 * powers.max(initial=0))
    if loud_count < _MIN_LOUD_BLOCK_COUNT or len(samples) < MIN_SECONDS * audio.rate / 2:
        raise InputError(f"{audio.name}: holds only a click in silence, and no speech.")
    return replace(audio, samples=scale_to_reference_level(samples - samples.mean(), audio.rate))


def compute_spectrogram(speech: Audio) -> tuple[Array, Array]:
    """Powers (frame_count, bin_count) of half-overlapping 32 ms Blackman frames, and each bin's
    frequency in hertz. Of a long recording, only the 30 loudest seconds are analysed."""
    samples, rate, hop = speech.samples, speech.rate, round(0.016 * speech.rate)
    if speech.seconds > _MAX_ANALYSED_SECONDS:
        loudest = np.sort(np.argsort(compute_block_powers(samples, rate))[-_MAX_ANALYSED_SECONDS:])
        samples = np.concatenate([samples[rate * n : rate * (n + 1)] for n in loudest])
    frames = sliding_window_view(samples, 2 * hop)[::hop] * np.blackman(2 * hop).astype(np.float32)
    return np.abs(np.fft.rfft(frames)) ** 2, np.fft.rfftfreq(2 * hop, 1 / rate)


def is_narrowband(speech: Audio) -> bool:
    """Whether the top of the spectrum is missing, as after a telephone line, at any stored rate.

    It is missing if it lies 64 dB below the speech, or if it holds only a faint stationary floor,
    such as quantisation noise, below a steep cutoff. A muffled voice rolls off gradually.
    """
    if speech.rate < 2 * _TOP_BAND[1]:
        return True
    powers, frequencies = compute_spectrogram(speech)

    def average_band(low: float, high: float) -> Array:
        return powers[:, (frequencies >= low) & (frequencies < high)].mean(axis=1)

    top = sliding_window_view(average_band(*_TOP_BAND), 4).min(axis=1)  # Removes clicks.
    top_ratio = top.mean() / average_band(200, 3_400).mean()
    is_stationary = top.max() < 2.5 * np.median(top)
    has_cutoff = average_band(3_000, 3_400).mean() > 10**2.8 * top.mean()
    return bool(top_ratio < 10**-6.4 or (is_stationary and has_cutoff and top_ratio < 10**-4.5))
