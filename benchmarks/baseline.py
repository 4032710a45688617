"""CT-Norm in plain NumPy and scikit-learn: the baseline that the package is timed against.

It is vectorised, works in float32, and scores one test at a time so that arrays fit in the CPU
cache. It shares only the seeded noise and the UBM with the package.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import config_context
from sklearn.mixture import GaussianMixture

from spkexplore.models.gmm import Gmm
from spkexplore.units import Array, Frames, Samples

FRAME_LENGTH, HOP_LENGTH, ORDER, RELEVANCE, TOP_K = 320, 160, 20, 16, 5
WINDOW = np.hamming(FRAME_LENGTH).astype(np.float32)
DELTA_WEIGHTS = np.arange(-3, 4, dtype=np.float32) / 28

# From the UBM and the adapted means to a function that gives one test's raw scores.
type ScorerFactory = Callable[[GaussianMixture, Array], Callable[[Frames], Array]]


def extract_lpcc(samples: Samples) -> Frames:
    """Return the mean-normalised LPCC and deltas of the speech frames."""
    emphasised = samples - 0.95 * np.concatenate([samples[:1], samples[:-1]])
    frames = sliding_window_view(emphasised, FRAME_LENGTH)[::HOP_LENGTH] * WINDOW
    r = np.array(
        [np.vecdot(frames[:, : FRAME_LENGTH - k], frames[:, k:]) for k in range(ORDER + 1)]
    )
    (a, c), error = np.zeros((2, ORDER, len(frames)), np.float32), r[0] * (1 + 1e-5)
    for i in range(ORDER):
        k = (r[i + 1] - np.einsum("jt,jt->t", a[:i], r[i:0:-1])) / error
        a[:i] -= k * a[:i][::-1]
        a[i], error = k, error * (1 - k * k)
    for n in range(ORDER):
        c[n] = a[n] + np.arange(1, n + 1, dtype=np.float32) / (n + 1) @ (c[:n] * a[:n][::-1])
    deltas = sliding_window_view(np.pad(c, ((0, 0), (3, 3)), "edge"), 7, axis=1) @ DELTA_WEIGHTS
    is_speech = r[0] >= sliding_window_view(r[0], 3).min(axis=1).max() / 1000
    return np.vstack([c - c[:, is_speech].mean(axis=1, keepdims=True), deltas]).T[is_speech]


def build_mixture(weights: Array, means: Array, variances: Array) -> GaussianMixture:
    mixture = GaussianMixture(len(means), covariance_type="diag")
    parameters = (each.astype(np.float32) for each in (weights, means, variances))
    mixture.weights_, mixture.means_, mixture.covariances_ = parameters
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture


def make_full_scorer(ubm: GaussianMixture, means: Array) -> Callable[[Frames], Array]:
    """Score every mixture of every model, with scikit-learn."""
    models = [build_mixture(ubm.weights_, each, ubm.covariances_) for each in means]
    return lambda frames: np.array([model.score(frames) for model in models]) - ubm.score(frames)


def make_top_five_scorer(ubm: GaussianMixture, means: Array) -> Callable[[Frames], Array]:
    """Score each frame's top five mixtures by the package's own algorithm, in NumPy."""
    slopes = (means - ubm.means_) / ubm.covariances_
    constants = -0.5 * np.einsum("smd,smd->ms", slopes, means + ubm.means_)
    slopes = np.ascontiguousarray(slopes.transpose(1, 2, 0))

    def score_frames(frames: Frames) -> Array:
        posteriors = ubm.predict_proba(frames)
        is_top = posteriors >= np.partition(posteriors, -TOP_K)[:, [-TOP_K]]
        posteriors /= (posteriors * is_top).sum(axis=1, keepdims=True)
        ratios = np.zeros((len(frames), len(means)), np.float32)
        for m in np.flatnonzero(is_top.any(axis=0)):
            rows = np.flatnonzero(is_top[:, m])
            terms = np.minimum(frames[rows] @ slopes[m] + constants[m], 60)
            ratios[rows] += posteriors[rows, m, None] * np.exp(terms)
        return np.log(ratios).mean(axis=0)

    return score_frames


def score_ct_norm(
    ubm: Gmm,
    enrolments: list[list[Samples]],
    tests: list[Samples],
    make_scorer: ScorerFactory = make_full_scorer,
) -> Array:
    """Return (test_count, speaker_count) scores from compensated enrolments and noisy tests."""
    mixture, means = build_mixture(ubm.weights, ubm.means, ubm.variances), []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for recordings in enrolments:
            frames = np.concatenate([extract_lpcc(recording) for recording in recordings])
            posteriors = mixture.predict_proba(frames)
            counts = posteriors.sum(axis=0)[:, None]
            means.append(
                (posteriors.T @ frames + RELEVANCE * mixture.means_) / (counts + RELEVANCE)
            )
        score_frames = make_scorer(mixture, np.array(means))
        raw = np.array([score_frames(extract_lpcc(test)) for test in tests], np.float64)
    cohort_size = raw.shape[1] - 1
    mean = (raw.sum(axis=1, keepdims=True) - raw) / cohort_size
    variance = ((raw**2).sum(axis=1, keepdims=True) - raw**2) / cohort_size - mean**2
    return (raw - mean) / np.sqrt(variance)
