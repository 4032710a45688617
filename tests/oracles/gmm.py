"""Gaussian mixtures, one Gaussian at a time."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray


def make_random_mixture(rng, mixture_count, feature_dim):
    return Mixture(
        rng.dirichlet(np.full(mixture_count, 5.0)),
        rng.normal(size=(mixture_count, feature_dim)),
        rng.uniform(0.3, 1.5, (mixture_count, feature_dim)),
    )


def sample_frames(rng, gmm, frame_count):
    components = rng.choice(len(gmm.weights), frame_count, p=gmm.weights)
    return rng.normal(gmm.means[components], np.sqrt(gmm.variances[components])).astype(np.float32)


def compute_joint_log_densities(gmm, frames):
    """(frames, mixtures): log(weight × density), eq. 3.21 and 3.22."""
    frames = np.asarray(frames, np.float64)
    return np.transpose(
        [
            np.log(weight) - 0.5 * (np.log(2 * np.pi * var) + (frames - mean) ** 2 / var).sum(1)
            for weight, mean, var in zip(gmm.weights, gmm.means, gmm.variances, strict=True)
        ]
    )


def compute_log_likelihood(gmm, frames):
    return logsumexp(compute_joint_log_densities(gmm, frames), axis=1)


def compute_posteriors(gmm, frames, top_k=None):
    """Eq. 3.23; with `top_k`, shared among each frame's best mixtures alone."""
    scores = compute_joint_log_densities(gmm, frames)
    if top_k:
        scores[scores < np.sort(scores, axis=1)[:, [-top_k]]] = -np.inf
    return softmax(scores, axis=1)


def adapt_by_map(ubm, frames, relevance=16.0, *, posteriors=None, all_parameters=False):
    """Eq. 3.24 to 3.30, from fresh posteriors or the `posteriors` given."""
    frames = np.asarray(frames, np.float64)
    posteriors = compute_posteriors(ubm, frames) if posteriors is None else posteriors
    counts = posteriors.sum(axis=0)[:, None] + 1e-300
    alpha = counts / (counts + relevance)
    means = alpha * (posteriors.T @ frames / counts) + (1 - alpha) * ubm.means
    if not all_parameters:
        return Mixture(ubm.weights, means, ubm.variances)
    weights = (alpha * counts / len(frames) + (1 - alpha) * ubm.weights[:, None])[:, 0]
    second = alpha * (posteriors.T @ frames**2 / counts) + (1 - alpha) * (
        ubm.variances + ubm.means**2
    )
    return Mixture(weights / weights.sum(), means, second - means**2)


def compute_frame_llrs(speaker, ubm, frames, top_k=5):
    """Eq. 6.2 to 6.5: both models are summed over the UBM's best mixtures for each frame."""
    background = compute_joint_log_densities(ubm, frames)
    best = np.argsort(-background, axis=1)[:, :top_k]
    speaker_joint, ubm_joint = (
        np.take_along_axis(j, best, 1)
        for j in (compute_joint_log_densities(speaker, frames), background)
    )
    return logsumexp(speaker_joint, axis=1) - logsumexp(ubm_joint, axis=1)
