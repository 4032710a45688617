"""CT-Norm from samples to scores (sections 5.3 and 6.2), given trained UBMs.

Recordings are plain arrays. `enrolments` holds a list of them for each speaker, with the noise
estimate already added.
"""

import numpy as np

from tests.oracles.front_end import extract_lpcc, extract_speech_lpcc
from tests.oracles.gmm import (
    adapt_by_map,
    compute_frame_llrs,
    compute_log_likelihood,
    compute_posteriors,
)


def slice_circular(loop, start, length):
    return np.asarray(loop, np.float64)[(start % len(loop) + np.arange(length)) % len(loop)]


def scale_noise(snr, loop, start, length):
    """A segment of noise `snr` decibels below speech at −26 dBov."""
    noise = slice_circular(loop, start, length)
    return noise * np.sqrt(10 ** ((-26 - snr) / 10) / np.mean(noise**2))


def build_noise_estimate(noises, rate):
    """The first 200 ms of each, with the last 5 ms faded into the start of the next."""
    length, fade = rate // 5, rate // 200
    angle = np.pi / 2 * (np.arange(fade) + 0.5) / fade
    segments = []
    for before, noise in zip([noises[-1], *noises], noises, strict=False):
        crossfade = noise[:fade] * np.sin(angle) + before[length - fade : length] * np.cos(angle)
        segments += [crossfade, noise[fade : length - fade]]
    return np.concatenate(segments)


def extract_speaker_frames(enrolments, rate):
    return [
        np.vstack([extract_speech_lpcc(samples, rate) for samples in recordings])
        for recordings in enrolments
    ]


def compute_stored_posteriors(enrolments, offline, ubm, rate, top_k):
    """Algorithm 1: the voiced frames' alignments, taken from the `offline` white-noise copies."""
    return [
        np.vstack(
            [
                compute_posteriors(ubm, extract_lpcc(copy, rate)[0], top_k)[
                    extract_lpcc(samples, rate)[1]
                ]
                for samples, copy in zip(recordings, copies, strict=True)
            ]
        )
        for recordings, copies in zip(enrolments, offline, strict=True)
    ]


def select_ubm(bank, frames):
    """Eq. 6.4."""
    return int(np.argmax([compute_log_likelihood(ubm, frames).mean() for ubm in bank]))


def compute_raw_scores(ubm, speakers, frames, posteriors=None):
    """One test's `frames` against the model adapted to each of the `speakers`' frames."""
    posteriors = posteriors or [None] * len(speakers)
    models = [
        adapt_by_map(ubm, recordings, posteriors=s)
        for recordings, s in zip(speakers, posteriors, strict=True)
    ]
    return [compute_frame_llrs(model, ubm, frames).mean() for model in models]
