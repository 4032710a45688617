"""Solutions of the notebooks' coding exercises, in the notebooks' order.

`spkexplore notebooks --solutions` copies each body into the stub of the same name, whose docstring
specifies it. A body may therefore use no global but `np`.
"""

import numpy as np

from spkexplore.units import Array


def identify_speakers(scores: Array, threshold: float) -> Array:
    return np.where(scores.max(axis=1) >= threshold, scores.argmax(axis=1), -1)


def compute_min_dcf(far: Array, frr: Array, target_prior: float) -> float:
    costs = target_prior * frr + (1 - target_prior) * far
    return float(costs.min() / min(target_prior, 1 - target_prior))


def compute_deltas(cepstra: Array, half_width: int) -> Array:
    offsets = np.arange(-half_width, half_width + 1)
    neighbours = np.clip(np.arange(len(cepstra))[:, None] + offsets, 0, len(cepstra) - 1)
    return offsets @ cepstra[neighbours] / np.sum(offsets**2)


def remove_nuisance(vectors: Array, speakers: Array, rank: int) -> Array:
    means = np.array([vectors[speakers == speaker].mean(axis=0) for speaker in speakers])
    directions = np.linalg.svd(vectors - means, full_matrices=False).Vh[:rank]
    return vectors - vectors @ directions.T @ directions


def apply_ucn(raw: Array, cohort_size: int) -> Array:
    normalised = np.empty_like(raw)
    for claim in range(raw.shape[1]):
        cohort = np.sort(np.delete(raw, claim, axis=1), axis=1)[:, -cohort_size:]
        normalised[:, claim] = raw[:, claim] - cohort.mean(axis=1)
    return normalised


def count_frames_to_select(log_likelihoods: Array) -> int:
    leaders = log_likelihoods.cumsum(axis=0).argmax(axis=1)
    disagreements = np.flatnonzero(leaders != leaders[-1])
    return int(disagreements[-1]) + 2 if len(disagreements) else 1


def compute_cllr(target_llrs: Array, impostor_llrs: Array) -> float:
    nats = np.logaddexp(0, -target_llrs).mean() + np.logaddexp(0, impostor_llrs).mean()
    return float(nats / (2 * np.log(2)))


def split_gaussians(weights: Array, means: Array, variances: Array) -> tuple[Array, Array, Array]:
    is_widest = np.arange(means.shape[1]) == variances.argmax(axis=1)[:, None]
    shifts = 0.8 * np.sqrt(variances) * is_widest
    new_means = np.vstack([means - shifts, means + shifts])
    return np.tile(weights / 2, 2), new_means, np.tile(variances, (2, 1))


def compute_rbf_kernel(left: Array, right: Array, gamma: float) -> Array:
    squared_distances = ((left[:, None] - right) ** 2).sum(axis=2)
    return np.exp(-gamma * squared_distances)


def find_best_path(log_entry: Array, log_transitions: Array, log_densities: Array) -> Array:
    best, backpointers = log_entry + log_densities[0], []
    for log_density in log_densities[1:]:
        candidates = best[:, None] + log_transitions
        backpointers.append(candidates.argmax(axis=0))
        best = candidates.max(axis=0) + log_density
    path = [best.argmax()]
    for previous in reversed(backpointers):
        path.append(previous[path[-1]])
    return np.array(path[::-1])


def score_with_t_norm(models: Array, tests: Array) -> Array:
    cosines = tests @ models.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (tests, models)))
    cohorts = np.stack([np.delete(cosines, claim, axis=1) for claim in range(len(models))], axis=1)
    return (cosines - cohorts.mean(axis=2)) / cohorts.std(axis=2)
