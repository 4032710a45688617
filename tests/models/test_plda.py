"""PLDA against joint Gaussian densities, the balanced closed form, and Monte Carlo."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from spkexplore.errors import InputError
from spkexplore.models.plda import Plda, fit_whitening, normalise_length, score_plda, train_plda


def make_parameters(rng, dim):
    between, within = (
        factor @ factor.T / dim + 0.3 * np.eye(dim) for factor in rng.normal(size=(2, dim, dim))
    )
    return rng.normal(size=dim), between, within


def sample_embeddings(rng, parameters, counts):
    mean, between, within = parameters
    speakers = np.repeat(np.arange(len(counts)), counts)
    centres = rng.multivariate_normal(mean, between, len(counts))
    return centres[speakers] + rng.multivariate_normal(0 * mean, within, len(speakers)), speakers


def recover_covariances(plda):
    inverse = np.linalg.inv(plda.transform)
    return inverse.T * plda.between_variances @ inverse, inverse.T @ inverse


@given(st.integers(0, 1000), st.integers(1, 6))
def test_scores_equal_ratio_of_joint_gaussian_densities(seed, dim):
    rng = np.random.default_rng(seed)
    mean, between, within = parameters = make_parameters(rng, dim)

    def compute_log_density(rows):
        ones = np.ones(len(rows))
        covariance = np.kron(np.outer(ones, ones), between) + np.kron(np.diag(ones), within)
        return multivariate_normal(np.kron(ones, mean), covariance).logpdf(np.ravel(rows))

    counts, tests = np.array([1, 2, 5]), rng.normal(size=(2, dim))
    enrolments = [rng.normal(size=(count, dim)) for count in counts]
    expected = np.array(
        [
            [compute_log_density([x, *e]) - compute_log_density(e) for e in enrolments]
            - compute_log_density([x])
            for x in tests
        ]
    )
    plda, means = Plda.from_covariances(*parameters), np.array([e.mean(0) for e in enrolments])
    np.testing.assert_allclose(score_plda(plda, tests, means, counts), expected, atol=1e-9)
    np.testing.assert_allclose(score_plda(plda, tests, means[:1]), expected[:, :1], atol=1e-9)


def test_em_converges_to_closed_form_for_balanced_data():
    rng, speaker_count, count = np.random.default_rng(0), 200, 4
    embeddings, speakers = sample_embeddings(rng, make_parameters(rng, 3), [count] * speaker_count)
    means = embeddings.reshape(speaker_count, count, -1).mean(axis=1)
    residuals = embeddings - means[speakers]
    within = residuals.T @ residuals / (speaker_count * (count - 1))
    expected = np.cov(means.T, bias=True) - within / count, within
    actual = recover_covariances(train_plda(embeddings, speakers, iterations=100))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_em_recovers_covariances_from_unbalanced_data():
    rng = np.random.default_rng(0)
    parameters = make_parameters(rng, 4)
    plda = train_plda(*sample_embeddings(rng, parameters, rng.integers(1, 6, 20_000)))
    np.testing.assert_allclose(recover_covariances(plda), parameters[1:], atol=0.06)
    np.testing.assert_allclose(plda.mean, parameters[0], atol=0.04)


def test_shrinkage_gives_full_rank_with_fewer_speakers_than_dimensions():
    rng = np.random.default_rng(0)
    embeddings, speakers = sample_embeddings(rng, make_parameters(rng, 12), [2, 2, 1])
    assert (train_plda(embeddings, speakers).between_variances > 1e-3).sum() < 12
    assert train_plda(embeddings, speakers, shrinkage=0.5).between_variances.min() > 1e-3


@pytest.mark.parametrize(
    ("speakers", "message"),
    [("aaa", "got 1 speakers"), ("abc", "3 speakers and 3 embeddings"), ("ab", "2 labels for 3")],
)
def test_training_rejects_insufficient_labels(speakers, message):
    with pytest.raises(InputError, match=message):
        train_plda(np.eye(3), list(speakers))


def test_whitening_gives_identity_covariance_and_length_normalisation_unit_rows():
    rng = np.random.default_rng(0)
    embeddings = sample_embeddings(rng, make_parameters(rng, 5), [3] * 20)[0]
    whitened = fit_whitening(embeddings).apply(embeddings)
    np.testing.assert_allclose(whitened.T @ whitened / len(whitened), np.eye(5), atol=1e-4)
    np.testing.assert_allclose(whitened.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(normalise_length(np.array([[3.0, 4], [0, 0]])), [[0.6, 0.8], [0, 0]])
