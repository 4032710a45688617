"""PMC in the power domain, and the features that `robust` computes from the result.

The mel powers and autocorrelations of speech and noise add in expectation. So each recording is
analysed once, and any noise is then applied by an addition, with no further FFT.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spkexplore.compensation.pmc import add_circular
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.features.dynamics import Features, detect_speech_frames, finalise_features
from spkexplore.features.front_end import FINE_MFCC, HOP, LPCC, get_spectrum_weights
from spkexplore.features.lpcc import compute_lpc_cepstrum, solve_levinson_durbin
from spkexplore.features.mfcc import compute_weighted_powers, get_dct_matrix
from spkexplore.runtime.kernels import f32, kernel, make_read_only_view
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.simd import fast_log
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Hertz, Samples, Seconds

_LPCC = replace(LPCC, frame=FINE_MFCC.frame, safe_band=True)
SUBTRACTION_FLOOR = 0.15  # The fraction of the noise power that subtraction leaves.


@dataclass(frozen=True)
class FramePowers:
    """A recording's frames in two representations that are linear in power.

    Attributes
    ----------
    mel : (band_count, frame_count) mel powers.
    lags : (order + 1, frame_count) autocorrelations.
    """

    mel: Array
    lags: Array

    @classmethod
    def from_samples(cls, samples: Samples, rate: Hertz) -> FramePowers:
        """Analyse mono `samples` with the frames and bands of `FINE_MFCC`."""
        samples = np.require(samples, np.float32, ["C", "W"])
        mel, lags = (get_spectrum_weights(front_end, rate) for front_end in (FINE_MFCC, _LPCC))
        frame_length, hop_length = round(FINE_MFCC.frame * rate), round(HOP * rate)
        stacked = compute_weighted_powers(samples, frame_length, hop_length, np.hstack([mel, lags]))
        return cls(*np.split(stacked, [mel.shape[1]]))

    @property
    def frame_count(self) -> int:
        return self.mel.shape[1]

    @cached_property
    def spectrum(self) -> Array:
        """The mean power in each mel band, as (band_count,)."""
        return self.mel.mean(axis=1)

    @cached_property
    def speech_duration(self) -> Seconds:
        return len(detect_speech_frames(self.mel.sum(axis=0), FINE_MFCC.vad_range)) * HOP

    def detect_frames_above_noise(self, noise: FramePowers) -> Array:
        """Return the (frame_count,) mask of frames with 10% of the bands 6 dB above `noise`."""
        return (self.mel > 4 * noise.spectrum[:, None]).mean(axis=0) >= 0.1

    def add_noise(self, noise: FramePowers, start: int) -> FramePowers:
        """Add the frames of `noise`, looped, beginning at its frame `start`."""
        return FramePowers(
            add_circular(self.mel, noise.mel, start), add_circular(self.lags, noise.lags, start)
        )


@memoize
def compute_dataset_powers(dataset: AudioDataset) -> list[FramePowers]:
    """Return the `FramePowers` of each recording of `dataset`. Results are cached."""
    return map_threads(
        lambda i: FramePowers.from_samples(dataset.load_samples(i), dataset.rate),
        range(len(dataset)),
    )


@kernel
def _compute_denoised_log_mel(mel: Array, energy: Array, noise: Array) -> Array:
    """Return log(power − noise), floored at a fraction of the noise to hide its fluctuations."""
    out, relative_floor = np.empty(mel.shape, np.float32), f32(1e-6 / len(mel))
    for band in range(len(mel)):
        level = noise[band]
        for t in range(mel.shape[1]):
            residual = max(mel[band, t] - level, f32(SUBTRACTION_FLOOR) * level)
            out[band, t] = fast_log(residual + relative_floor * energy[t] + f32(1e-20))
    return out


def compute_joint_features(
    powers: FramePowers,
    rate: Hertz,
    noise: Array | None = None,
    *,
    mfcc: bool = True,
    lpcc: bool = True,
    keep_all_frames: bool = False,
) -> Features:
    """Concatenate noise-subtracted fine MFCC and LPCC.

    Only the first third of the MFCC get deltas: the rest describe the pitch harmonics.

    Parameters
    ----------
    noise : (band_count,), the mean mel powers to subtract.
    mfcc, lpcc : Which of the two to include.
    keep_all_frames : Also return the frames that the VAD rejects.
    """
    energy = powers.mel.sum(axis=0)
    statics, has_delta = [], []
    if mfcc:
        count = FINE_MFCC.get_coefficient_count(rate)
        floor = np.zeros(len(powers.mel), np.float32) if noise is None else noise.copy()
        log_mel = _compute_denoised_log_mel(make_read_only_view(powers.mel), energy, floor)
        statics.append(get_dct_matrix(len(log_mel))[1 : count + 1] @ log_mel)
        has_delta.append(np.arange(count) < count // 3)
    if lpcc:
        predictors = solve_levinson_durbin(powers.lags)[0]
        statics.append(compute_lpc_cepstrum(predictors, _LPCC.get_coefficient_count(rate)))
        has_delta.append(np.ones(len(statics[-1]), bool))
    return finalise_features(
        np.concatenate(statics),
        energy,
        vad_range=FINE_MFCC.vad_range,
        delta_rows=np.flatnonzero(np.concatenate(has_delta)),
        keep_all_frames=keep_all_frames,
    )
