"""Blind estimation of the channel that a recording came through: room, clipping, band and codec."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkexplore.audio.descriptors import compute_descriptors
from spkexplore.audio.detection import MIN_DETECTION_SECONDS, compute_logits, select_windows
from spkexplore.audio.sound import Audio
from spkexplore.audio.speech import compute_spectrogram, is_narrowband
from spkexplore.units import Array, Hertz, Samples

# A few levels, so that models matched to one can be reused.
CLIPPED_FRACTIONS = (0.03, 0.08, 0.16, 0.3)
_MIN_CLIPPED_FRACTION = 0.015
_MAX_RECORDING_COUNT, _MAX_WINDOW_COUNT = 8, 8
_MIN_NARROWBAND_FRACTION = 0.25
_ROOM_LOGIT, _GSM_LOGIT = 0.5, -1.0
_TELEPHONE_BASS_LEVEL = -19.0  # dB; 90 to 190 Hz against 400 to 1,000 Hz.
_MIN_MIDDLE_BAND_LEVEL, _MIN_CUTOFF_DROP = -50.0, 35.0  # dB.


@dataclass(frozen=True)
class ChannelEstimate:
    """The degradations found in some speech. `ChannelEstimate()` has none.

    Attributes
    ----------
    clipped_fraction : 0, or the one of `CLIPPED_FRACTIONS` nearest to that of clipped samples.
    is_band_limited : The spectrum ends between 5.2 and 6.5 kHz, as that of a small MP3 does.
    is_narrowband : The spectrum ends below that.
    is_telephone_band : It is narrowband, and also lacks the frequencies below 300 Hz.
    """

    is_reverberant: bool = False
    clipped_fraction: float = 0.0
    is_band_limited: bool = False
    is_narrowband: bool = False
    is_telephone_band: bool = False
    is_gsm: bool = False


def estimate_clipped_fraction(samples: Samples) -> float:
    """The excess of samples near the peak over what the density below them predicts. Unlike a
    count of equal samples, it survives resampling and lossy coding."""
    magnitudes = np.abs(samples)
    peak = np.quantile(magnitudes, 0.999)
    top, top_two = (np.mean(magnitudes > fraction * peak) for fraction in (0.8, 0.6))
    return max(float(top - 0.55 * (top_two - top)), 0.0)


def _compute_band_levels(audio: Audio, *bands: tuple[Hertz, Hertz]) -> Array:
    """The mean spectral density of each band in dB; very low for one above the Nyquist limit."""
    powers, frequencies = compute_spectrogram(audio)
    spectrum = powers.mean(axis=0)
    masks = [(frequencies >= low) & (frequencies < high) for low, high in bands]
    return 10 * np.log10([spectrum @ mask / max(int(mask.sum()), 1) + 1e-20 for mask in masks])


def sample_indices(recording_count: int) -> range:
    """The evenly spaced recordings that `estimate_channel` examines."""
    return range(0, recording_count, -(-recording_count // _MAX_RECORDING_COUNT))


def estimate_channel(recordings: Sequence[Audio]) -> ChannelEstimate:
    """The channel that `recordings` have in common, from a sample of at most 16 s of them."""
    sample = [recordings[index] for index in sample_indices(len(recordings))]
    windows = [
        Audio(window, audio.rate)
        for audio in sample
        for window in select_windows(audio.samples, audio.rate, _MAX_WINDOW_COUNT // len(sample))
    ]
    bands = ((90, 190), (400, 1_000), (200, 3_400), (4_700, 5_200), (6_500, 7_250))
    bass, low, speech, middle, top = np.transpose([_compute_band_levels(a, *bands) for a in sample])
    lacks_top = np.mean([is_narrowband(audio) for audio in sample]) >= _MIN_NARROWBAND_FRACTION
    is_band_limited = lacks_top and bool(
        np.median(middle - speech) > _MIN_MIDDLE_BAND_LEVEL
        and np.median(middle - top) > _MIN_CUTOFF_DROP
    )
    is_narrow = bool(lacks_top and not is_band_limited)
    descriptors = np.array(
        [
            compute_descriptors(w.samples, w.rate)
            for w in windows
            if w.seconds >= MIN_DETECTION_SECONDS
        ]
    )
    room, gsm = (
        compute_logits(name, descriptors).mean() if len(descriptors) else -np.inf
        for name in ("room", "gsm")
    )
    clipped = float(np.mean([estimate_clipped_fraction(window.samples) for window in windows]))
    nearest = min(CLIPPED_FRACTIONS, key=lambda level: abs(level - clipped))
    return ChannelEstimate(
        is_reverberant=bool(room > _ROOM_LOGIT),
        clipped_fraction=nearest if clipped >= _MIN_CLIPPED_FRACTION else 0.0,
        is_band_limited=bool(is_band_limited),
        is_narrowband=is_narrow,
        is_telephone_band=is_narrow and bool(np.median(bass - low) < _TELEPHONE_BASS_LEVEL),
        is_gsm=is_narrow and bool(gsm > _GSM_LOGIT),
    )
