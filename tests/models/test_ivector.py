"""i-vectors against Gaussian conditioning on the frames themselves, and against Monte Carlo."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from spkexplore.errors import InputError
from spkexplore.models.gmm import Gmm, accumulate_aligned_statistics
from spkexplore.models.ivector import TotalVariability, extract_ivectors, train_total_variability
from tests.oracles.gmm import make_random_mixture

MIXTURE_COUNT, FEATURE_DIM = 4, 3


def make_model(rng, ivector_dim):
    loadings = 0.5 * rng.standard_normal((MIXTURE_COUNT, FEATURE_DIM, ivector_dim), np.float32)
    return Gmm(*make_random_mixture(rng, MIXTURE_COUNT, FEATURE_DIM)), TotalVariability(loadings)


def sample_utterance(rng, ubm, model, frame_count):
    """Return the latent vector, each frame's mixture, and the frames."""
    latent = rng.standard_normal(model.loadings.shape[2])
    mixtures = rng.choice(MIXTURE_COUNT, frame_count, p=ubm.weights)
    offsets = (model.loadings @ latent)[mixtures] + rng.standard_normal((frame_count, FEATURE_DIM))
    return latent, mixtures, ubm.means[mixtures] + np.sqrt(ubm.variances[mixtures]) * offsets


def accumulate_utterances(utterances):
    return [
        accumulate_aligned_statistics(
            frames, np.int32(mixtures)[:, None], np.ones((len(frames), 1)), MIXTURE_COUNT
        )
        for _, mixtures, frames in utterances
    ]


def build_frame_gaussian(ubm, model, mixtures):
    """Return the mean and covariance of all frames stacked, and their covariance with w."""
    cross = np.vstack((np.sqrt(ubm.variances)[:, :, None] * model.loadings)[mixtures])
    covariance = cross @ cross.T + np.diag(ubm.variances[mixtures].ravel())
    return ubm.means[mixtures].ravel(), covariance, cross


@given(st.integers(0, 1000), st.integers(1, 15), st.integers(1, 40))
def test_ivector_is_conditional_mean_given_frames(seed, ivector_dim, frame_count):
    rng = np.random.default_rng(seed)
    ubm, model = make_model(rng, ivector_dim)
    _, mixtures, frames = utterance = sample_utterance(rng, ubm, model, frame_count)
    mean, covariance, cross = build_frame_gaussian(ubm, model, mixtures)
    expected = cross.T @ np.linalg.solve(covariance, frames.ravel() - mean)
    actual = extract_ivectors(ubm, model, accumulate_utterances([utterance]))
    np.testing.assert_allclose(actual, [expected], atol=2e-4)


def test_em_increases_marginal_likelihood_of_frames():
    rng = np.random.default_rng(0)
    ubm, truth = make_model(rng, 3)
    utterances = [sample_utterance(rng, ubm, truth, 8) for _ in range(30)]

    def compute_log_likelihood(model):
        return sum(
            multivariate_normal(*build_frame_gaussian(ubm, model, mixtures)[:2]).logpdf(frames.flat)
            for _, mixtures, frames in utterances
        )

    statistics = accumulate_utterances(utterances)
    likelihoods = [
        compute_log_likelihood(train_total_variability(ubm, statistics, 3, iterations=count))
        for count in (0, 1, 2, 3, 4, 10)
    ]
    assert all(later > earlier for earlier, later in pairwise(likelihoods))
    assert likelihoods[-1] > compute_log_likelihood(truth)


def test_training_recovers_supervector_covariance_and_latents():
    rng = np.random.default_rng(0)
    ubm, truth = make_model(rng, 2)
    utterances = [sample_utterance(rng, ubm, truth, 60) for _ in range(3_000)]
    statistics = accumulate_utterances(utterances)
    model = train_total_variability(ubm, statistics, 2)
    actual, expected = (np.vstack(each.loadings) for each in (model, truth))  # Up to a rotation.
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=0.03, rtol=0.06)
    ivectors, latents = extract_ivectors(ubm, model, statistics), [each[0] for each in utterances]
    assert np.linalg.lstsq(ivectors, latents)[1].max() / len(latents) < 0.05


def test_training_handles_unoccupied_mixtures_and_rejects_no_data():
    rng = np.random.default_rng(0)
    ubm, truth = make_model(rng, 2)
    statistics = accumulate_utterances([sample_utterance(rng, ubm, truth, 1)] * 2)
    model = train_total_variability(ubm, statistics, 5)
    assert np.isfinite(extract_ivectors(ubm, model, statistics)).all()
    with pytest.raises(InputError, match="got 5 and 0"):
        train_total_variability(ubm, [], 5)
