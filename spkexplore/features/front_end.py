"""Feature extraction from samples to the vectors that the models use (section 4.2.2)."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.errors import InputError
from spkexplore.features.dynamics import Features, finalise_features
from spkexplore.features.lpcc import (
    compute_autocorrelation,
    compute_lag_weights,
    compute_lpc_cepstrum,
    get_default_order,
    solve_levinson_durbin,
)
from spkexplore.features.mfcc import (
    compute_mel_cepstrum,
    compute_weighted_powers,
    get_fft_size,
    get_mel_filters,
)
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Decibels, Frames, Hertz, Samples, Seconds

HOP: Seconds = 0.01
_SAFE_BANDS = {WIDE_RATE: (70.0, 7_100.0), NARROW_RATE: (100.0, 3_550.0)}


@dataclass(frozen=True)
class FrontEnd:
    """The configuration of feature extraction. The default is the thesis's LPCC.

    Attributes
    ----------
    kind : The type of cepstrum.
    coefficients : The number of static coefficients at 16 kHz; 20 by default. At another sample
        rate it is scaled by (rate in kHz + 4) / 20.
    bands : The number of mel bands at 16 kHz, scaled in the same way. MFCC only.
    frame : The frame duration in seconds. The hop is always 10 ms.
    vad_range : Frames more than this many decibels below the peak are dropped.
    cmn : Whether to apply cepstral mean normalisation.
    safe_band : Ignore both edges of the spectrum, where resamplers, codecs and mains hum differ
        between recordings. Defined at 8 and 16 kHz.
    """

    kind: Literal["lpcc", "mfcc"] = "lpcc"
    coefficients: int | None = None
    bands: int = 40
    frame: Seconds = 0.02
    vad_range: Decibels = 30.0
    cmn: bool = True
    safe_band: bool = False

    def get_coefficient_count(self, rate: Hertz) -> int:
        """Return the number of static coefficients at the sample rate `rate`."""
        return round((self.coefficients or 20) * get_default_order(rate) / 20)


LPCC = FrontEnd("lpcc")
MFCC = FrontEnd("mfcc")
# Resolves the pitch harmonics, which stay above the noise at lower SNRs than the envelope does.
FINE_MFCC = FrontEnd("mfcc", coefficients=60, bands=80, frame=0.032, vad_range=45.0, safe_band=True)


def extract_features(
    samples: Samples, rate: Hertz, front_end: FrontEnd = LPCC, *, keep_all_frames: bool = False
) -> Features:
    """Extract the cepstra and deltas of one recording's speech frames.

    Parameters
    ----------
    samples : (sample_count,) mono audio, at any gain.
    rate : The sample rate in hertz.
    front_end : LPCC by default, which gives 20 + 20 dimensions at 16 kHz and 12 + 12 at 8 kHz.
    keep_all_frames : Also return the frames that the VAD rejects.

    Returns
    -------
    `Features`, whose `vectors` are (selected_frame_count, feature_dim) float32, at 100 frames
    per second.
    """
    samples = np.require(samples, np.float32, ["C", "W"])
    if samples.ndim != 1:
        raise InputError(f"samples must have shape (sample_count,), got {samples.shape}.")
    powers = compute_frame_powers(samples, rate, front_end)
    return compute_cepstral_features(powers, rate, front_end, keep_all_frames=keep_all_frames)


def compute_frame_powers(samples: Samples, rate: Hertz, front_end: FrontEnd) -> Array:
    """Return each frame's autocorrelation (LPCC) or mel powers (MFCC), both linear in power.

    The shape is (order + 1, frame_count) or (band_count, frame_count).
    """
    frame_length, hop_length = round(front_end.frame * rate), round(HOP * rate)
    if front_end.kind == "lpcc" and not front_end.safe_band:
        order = front_end.get_coefficient_count(rate)
        return compute_autocorrelation(samples, frame_length, hop_length, order)
    weights = get_spectrum_weights(front_end, rate)
    return compute_weighted_powers(samples, frame_length, hop_length, weights)


@cache
def get_spectrum_weights(front_end: FrontEnd, rate: Hertz) -> Array:
    """Return the matrix that maps a power spectrum to a column of `compute_frame_powers`."""
    n_fft = get_fft_size(round(front_end.frame * rate))
    band = _SAFE_BANDS[rate] if front_end.safe_band else (0, rate / 2)
    if front_end.kind == "lpcc":
        return compute_lag_weights(rate, n_fft, front_end.get_coefficient_count(rate), band)
    return get_mel_filters(rate, n_fft, round(front_end.bands * get_default_order(rate) / 20), band)


def compute_cepstral_features(
    powers: Array, rate: Hertz, front_end: FrontEnd, *, keep_all_frames: bool = False
) -> Features:
    """Convert the result of `compute_frame_powers` to the result of `extract_features`."""
    coefficient_count = front_end.get_coefficient_count(rate)
    if front_end.kind == "lpcc":
        energy = powers[0].copy()
        static = compute_lpc_cepstrum(solve_levinson_durbin(powers)[0], coefficient_count)
    else:
        energy, static = powers.sum(axis=0), compute_mel_cepstrum(powers, coefficient_count)
    return finalise_features(
        static,
        energy,
        vad_range=front_end.vad_range,
        cmn=front_end.cmn,
        keep_all_frames=keep_all_frames,
    )


@memoize
def extract_dataset_features(
    dataset: AudioDataset, front_end: FrontEnd, *, keep_all_frames: bool = False
) -> list[Features]:
    """Run `extract_features` on each recording of `dataset`, in parallel. Results are cached."""

    def extract_recording(index: int) -> Features:
        samples = dataset.load_samples(index)
        return extract_features(samples, dataset.rate, front_end, keep_all_frames=keep_all_frames)

    return map_threads(extract_recording, range(len(dataset)))


def extract_frames_by_speaker(dataset: AudioDataset, front_end: FrontEnd) -> list[list[Frames]]:
    """Return, for each speaker of `dataset`, the feature vectors of each of their recordings."""
    features = extract_dataset_features(dataset, front_end)
    groups = dataset.recordings.indices_by_speaker.values()
    return [[features[index].vectors for index in group] for group in groups]
