"""One-step MAP adaptation of a UBM to a speaker (Pillay 2010, eq. 3.27 to 3.30)."""

from dataclasses import replace

import numpy as np

from spkexplore.models.gmm import Gmm, SufficientStatistics


def adapt_means(ubm: Gmm, statistics: SufficientStatistics, *, relevance: float = 16.0) -> Gmm:
    """MAP-adapt the UBM's means to one speaker (eq. 6.6).

    Parameters
    ----------
    statistics : The result of `accumulate_statistics(ubm, frames)` on the speaker's frames: zeroth
        order (mixture_count,) and first order (mixture_count, feature_dim).
    relevance : The frame count at which the data and the prior have equal weight.

    Returns
    -------
    A `Gmm` with the UBM's weights and variances. A mixture with no frames keeps the UBM's mean.
    """
    weighted_sums = statistics.first_order + relevance * ubm.means
    return replace(ubm, means=weighted_sums / (statistics.zeroth_order + relevance)[:, None])


def adapt_all_parameters(
    ubm: Gmm, statistics: SufficientStatistics, *, relevance: float = 16.0
) -> Gmm:
    """MAP-adapt the weights, means and variances. Eq. 3.29 prints σ² − μ² for σ² + μ².

    The parameters are those of `adapt_means`, but `statistics` must include the second order.
    Variances are floored at 1% of the UBM's.
    """
    if statistics.second_order is None:
        raise ValueError("statistics.second_order is None; accumulate with second_order=True")
    counts = statistics.zeroth_order
    alpha = counts / (counts + relevance)
    weights = alpha * counts / counts.sum() + (1 - alpha) * ubm.weights
    means = adapt_means(ubm, statistics, relevance=relevance).means
    prior = relevance * (ubm.variances + ubm.means**2)
    variances = (statistics.second_order + prior) / (counts + relevance)[:, None] - means**2
    return Gmm(weights / weights.sum(), means, np.maximum(variances, 0.01 * ubm.variances))


def compute_cross_llr(
    ubm: Gmm, first: SufficientStatistics, second: SufficientStatistics, *, relevance: float = 16.0
) -> float:
    """Score each of two utterances against the model adapted to the other.

    The UBM's alignments are held fixed, so the statistics suffice. The result is the
    log-likelihood ratio in nats per frame, over the frames of both utterances.
    """
    total = 0.0
    for train, test in ((first, second), (second, first)):
        means = adapt_means(ubm, train, relevance=relevance).means
        centred_sums = test.first_order - test.zeroth_order[:, None] * (means + ubm.means) / 2
        total += float(np.vdot((means - ubm.means) / ubm.variances, centred_sums))
    return total / float(first.zeroth_order.sum() + second.zeroth_order.sum())
