"""Each stage of the front end, for one frame (Pillay 2010, sections 3.1 and 3.2).

Spectra are in decibels and are those of the pre-emphasised frame, which is what LPC fits.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.errors import require_between
from spkexplore.features.dynamics import detect_speech_frames
from spkexplore.features.framing import count_frames, extract_windowed_frames, get_hamming_window
from spkexplore.features.front_end import HOP, LPCC, MFCC, compute_frame_powers, extract_features
from spkexplore.features.lpcc import (
    compute_autocorrelation,
    compute_lpc_cepstrum,
    get_default_order,
    solve_levinson_durbin,
)
from spkexplore.features.resynthesis import MAX_ORDER
from spkexplore.units import Array, Decibels, Seconds

PITCH_RANGE = (70, 400)
_N_FFT = 1024


@dataclass(frozen=True, eq=False)
class FrameAnalysis:
    """One frame at each step from samples to cepstrum.

    Attributes
    ----------
    time : The frame's centre, in seconds.
    milliseconds, samples, window, windowed : (size,). `windowed` is pre-emphasised too.
    hertz, spectrum, envelope, smoothed : (bins,). The FFT, the all-pole filter's response, and
        what is left of that response in the first `order` cepstral coefficients.
    predictor, lpcc : (order,). a_1 onward, and c_1 onward.
    quefrency, cepstrum : The real cepstrum of the FFT, from c_1, against milliseconds.
    prediction_gain : How much weaker the prediction error is than the frame.
    """

    time: Seconds
    milliseconds: Array
    samples: Array
    window: Array
    windowed: Array
    hertz: Array
    spectrum: Array
    envelope: Array
    smoothed: Array
    predictor: Array
    lpcc: Array
    quefrency: Array
    cepstrum: Array
    prediction_gain: Decibels


def _to_decibels(power: Array) -> Array:
    return 10 * np.log10(power + 1e-14)


def get_frame_shape(audio: Audio) -> tuple[int, int]:
    """Return the frame length and the hop length, in samples."""
    return round(LPCC.frame * audio.rate), round(HOP * audio.rate)


def compute_frame_times(audio: Audio) -> Array:
    """Return the centre of every frame, in seconds."""
    return (
        np.arange(count_frames(len(audio.samples), *get_frame_shape(audio))) * HOP + LPCC.frame / 2
    )


def find_loudest_frame_time(audio: Audio) -> Seconds:
    """Return the centre of the frame with the most energy before pre-emphasis."""
    energy = compute_autocorrelation(audio.samples, *get_frame_shape(audio), 0, emphasis=0.0)[0]
    return round(float(compute_frame_times(audio)[energy.argmax()]), 2)


def analyse_frame(audio: Audio, time: Seconds, *, order: int | None = None) -> FrameAnalysis:
    """Analyse the frame whose centre is nearest to `time`, at LPC `order`."""
    order = get_default_order(audio.rate) if order is None else order
    require_between("order (the LPC order)", order, 1, MAX_ORDER)
    (frame_length, hop_length), times = get_frame_shape(audio), compute_frame_times(audio)
    index = int(np.abs(times - time).argmin())
    windowed = extract_windowed_frames(
        audio.samples, frame_length, hop_length, frame_range=range(index, index + 1)
    )[0]
    lags = compute_autocorrelation(audio.samples, frame_length, hop_length, order)[
        :, index : index + 1
    ].copy()
    predictor, error = solve_levinson_durbin(lags)
    lpcc = compute_lpc_cepstrum(predictor, order)[:, 0]
    power = np.abs(np.fft.rfft(windowed, _N_FFT)) ** 2
    inverse_filter = np.fft.rfft(np.r_[1, -predictor[:, 0]], _N_FFT)  # 1 / H, from eq. 3.4.
    log_response = np.fft.rfft(np.r_[0, lpcc], _N_FFT).real  # log |H|, from eq. 3.14.
    return FrameAnalysis(
        time=float(times[index]),
        milliseconds=1000 * np.arange(frame_length) / audio.rate,
        samples=audio.samples[index * hop_length : index * hop_length + frame_length],
        window=get_hamming_window(frame_length),
        windowed=windowed,
        hertz=np.fft.rfftfreq(_N_FFT, 1 / audio.rate),
        spectrum=_to_decibels(power),
        envelope=_to_decibels(error[0] / np.abs(inverse_filter) ** 2),
        smoothed=_to_decibels(error[0] * np.exp(2 * log_response)),
        predictor=predictor[:, 0],
        lpcc=lpcc,
        quefrency=1000 * np.arange(1, frame_length * 3 // 4) / audio.rate,
        cepstrum=np.fft.irfft(np.log(power + 1e-14))[1 : frame_length * 3 // 4],
        prediction_gain=float(_to_decibels(lags[0] / error)[0].clip(0)),
    )


@dataclass(frozen=True, eq=False)
class VoiceActivity:
    """Per frame: its time in seconds, `energy` in dB below the maximum, and VAD decision."""

    times: Array
    energy: Array
    is_speech: Array

    @property
    def speech_percent(self) -> float:
        return 100 * float(self.is_speech.mean())


def detect_voice_activity(audio: Audio, *, vad_range: Decibels = LPCC.vad_range) -> VoiceActivity:
    """Apply the front end's VAD, which keeps frames within `vad_range` dB of the maximum."""
    energy = compute_frame_powers(audio.samples, audio.rate, LPCC)[0].copy()
    is_speech = np.isin(np.arange(len(energy)), detect_speech_frames(energy, float(vad_range)))
    return VoiceActivity(
        compute_frame_times(audio), _to_decibels(energy / (energy.max() + 1e-20)), is_speech
    )


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """One kind of static cepstra, (coefficients, frames), of the same speech `clean` and `noisy`.

    Both are in units of each clean coefficient's deviation. `correlations` is each coefficient's
    correlation between the two, over the frames that are speech when clean.
    """

    kind: str
    times: Array
    clean: Array
    noisy: Array
    correlations: Array

    @property
    def mean_correlation(self) -> float:
        return float(self.correlations.mean())


def compute_feature_maps(
    clean: Audio, noisy: Audio, *, order: int | None = None
) -> list[FeatureMap]:
    """Return the LPCC map, at LPC `order` (default: the front end's), and then the MFCC map."""
    order = get_default_order(clean.rate) if order is None else order
    times, is_speech = compute_frame_times(clean), detect_voice_activity(clean).is_speech
    maps = []
    for kind in ("LPCC", "MFCC"):
        cepstra = [_compute_static_cepstra(audio, kind, order) for audio in (clean, noisy)]
        std = cepstra[0][is_speech].std(axis=0) + 1e-9
        before, after = ((each - each[is_speech].mean(axis=0)) / std for each in cepstra)
        covariances = (before * after)[is_speech].mean(axis=0)
        correlations = covariances / (after[is_speech].std(axis=0) + 1e-9)
        maps.append(FeatureMap(kind, times, before.T, after.T, correlations))
    return maps


def _compute_static_cepstra(audio: Audio, kind: str, order: int) -> Array:
    """Return (frames, coefficients), with no VAD."""
    if kind == "LPCC":
        lags = compute_autocorrelation(audio.samples, *get_frame_shape(audio), order)
        return compute_lpc_cepstrum(solve_levinson_durbin(lags)[0], order).T
    features = extract_features(audio.samples, audio.rate, MFCC, keep_all_frames=True)
    return features.vectors[:, : MFCC.get_coefficient_count(audio.rate)]
