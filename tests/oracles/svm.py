"""Supervector kernels as the thesis writes them, and an SVM from a general-purpose solver."""

import numpy as np
from scipy.optimize import minimize

from tests.oracles.gmm import compute_posteriors


def compute_gsv_distance(ubm, left, right):
    """Eq. 3.38, between two sets of means."""
    return sum(
        weight * (a - b) @ np.diag(1 / variance) @ (a - b)
        for weight, a, b, variance in zip(ubm.weights, left, right, ubm.variances, strict=True)
    )


def adapt_means_by_mllr(ubm, frames, prior):
    """Eq. 3.41 as one weighted regression per dimension, on every pair of frame and mixture."""
    size = len(ubm.weights)
    posteriors = np.vstack([compute_posteriors(ubm, frames), prior * np.eye(size)])
    frames, inputs = np.vstack([frames, ubm.means]), np.c_[ubm.means, np.ones(size)]
    means = []
    for values, variances in zip(frames.T, ubm.variances.T, strict=True):
        roots = np.sqrt(posteriors / variances).ravel()
        design = np.tile(inputs, (len(frames), 1)) * roots[:, None]
        means.append(inputs @ np.linalg.lstsq(design, np.repeat(values, size) * roots)[0])
    return np.transpose(means)


def compute_nap_projection(vectors, speakers, rank):
    """I − S Sᵗ of eq. 4.3, from the full within-speaker scatter matrix."""
    groups = [vectors[speakers == speaker] for speaker in set(speakers)]
    scatter = sum(len(group) * np.cov(group.T, bias=True) for group in groups)
    directions = np.linalg.eigh(scatter)[1][:, -rank:]
    return np.eye(len(scatter)) - directions @ directions.T


def solve_hard_margin_svm(gram, labels):
    """Solve the dual (Appendix B). Returns y × α, and the offset."""
    signed = gram * np.outer(labels, labels)
    alpha = minimize(
        lambda a: (a @ signed @ a / 2 - a.sum(), signed @ a - 1),
        np.zeros(len(labels)),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(labels),
        constraints={"type": "eq", "fun": lambda a: a @ labels, "jac": lambda a: labels},
        options={"ftol": 1e-13, "maxiter": 1000},
    ).x
    support = alpha.argmax()
    return alpha * labels, labels[support] - gram[support] @ (alpha * labels)
