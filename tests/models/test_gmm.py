import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

from spkexplore.errors import InputError
from spkexplore.models.adaptation import adapt_all_parameters, adapt_means
from spkexplore.models.codebook import compute_distortion, train_codebook
from spkexplore.models.fast_scoring import MapAdaptedModels, compute_frame_llrs
from spkexplore.models.gmm import (
    Gmm,
    accumulate_aligned_statistics,
    accumulate_statistics,
    align_frames,
    compute_log_likelihood,
    compute_posteriors,
    select_gmm,
)
from spkexplore.models.training import compute_variance_floor, run_em_iteration, train_gmm
from tests.oracles import gmm as oracle


@st.composite
def generate_problems(draw):
    """A mixture, frames drawn from it, and a generator. Sizes straddle blocks and registers."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    mixture_count, feature_dim = (
        draw(st.sampled_from([1, 2, 5, 33, 64])),
        draw(st.sampled_from([1, 7, 24])),
    )
    gmm = Gmm(*oracle.make_random_mixture(rng, mixture_count, feature_dim))
    return gmm, oracle.sample_frames(rng, gmm, draw(st.sampled_from([1, 50, 2_049]))), rng


def assert_same_mixture(actual, expected, tolerance):
    for name in oracle.Mixture._fields:
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), atol=tolerance)


@given(generate_problems(), st.sampled_from([1, 30]))
def test_likelihoods_and_posteriors_match_oracle_including_outliers(problem, scale):
    gmm, frames = problem[0], problem[1] * scale
    expected = oracle.compute_log_likelihood(gmm, frames)
    np.testing.assert_allclose(compute_log_likelihood(gmm, frames), expected, rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(
        compute_posteriors(gmm, frames), oracle.compute_posteriors(gmm, frames), atol=1e-4 * scale
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_and_its_likelihoods_match_scikit_learn():
    rng = np.random.default_rng(0)
    frames = oracle.sample_frames(rng, oracle.make_random_mixture(rng, 6, 5), 20_000)
    gmm = Gmm(*oracle.make_random_mixture(rng, 4, 5))
    start = {
        "weights_init": gmm.weights,
        "means_init": gmm.means,
        "precisions_init": 1 / gmm.variances,
    }
    reference = GaussianMixture(
        4, covariance_type="diag", max_iter=3, tol=0, init_params="random", **start
    )
    reference.fit(frames.astype(float))
    for _ in range(3):
        gmm = run_em_iteration(gmm, frames, compute_variance_floor(frames))
    assert_same_mixture(
        gmm, Gmm(reference.weights_, reference.means_, reference.covariances_), 1e-4
    )
    np.testing.assert_allclose(
        compute_log_likelihood(gmm, frames),
        reference.score_samples(frames.astype(float)),
        atol=1e-3,
    )


@given(generate_problems())
def test_em_never_lowers_the_likelihood(problem):
    truth, _, rng = problem
    frames, gmm = (
        oracle.sample_frames(rng, truth, 500),
        Gmm(*oracle.make_random_mixture(rng, 4, truth.means.shape[1])),
    )
    for _ in range(3):
        before, gmm = gmm, run_em_iteration(gmm, frames, compute_variance_floor(frames))
        assert (
            compute_log_likelihood(gmm, frames).mean()
            >= compute_log_likelihood(before, frames).mean() - 1e-4
        )


def test_training_recovers_a_known_mixture():
    means = np.array([[-6.0, 1], [-1, -3], [2, 3], [7, 0]])
    truth = Gmm(np.array([0.2, 0.3, 0.3, 0.2]), means, np.array([[0.5, 1.0]] * 4))
    actual = train_gmm(oracle.sample_frames(np.random.default_rng(0), truth, 20_000), 4)
    order = actual.means[:, 0].argsort()
    assert_same_mixture(
        Gmm(actual.weights[order], actual.means[order], actual.variances[order]), truth, 0.06
    )


@pytest.mark.parametrize("mixture_count", [1, 3, 24])
def test_training_handles_repeated_frames_and_constant_dimension(mixture_count):
    frames = np.tile(np.float32([[0, 1, 0], [0, 2, 5], [0, -1, 3]]), (5, 1))
    gmm = train_gmm(frames, mixture_count)
    assert (len(gmm.weights), gmm.weights.sum()) == (mixture_count, pytest.approx(1))
    assert (gmm.variances >= 0.0099 * frames.var(axis=0)).all()
    assert np.isfinite(compute_log_likelihood(gmm, frames)).all()


@given(generate_problems(), st.sampled_from([0.5, 16, 1e4]))
def test_map_adaptation_matches_oracle(problem, relevance):
    ubm, frames = problem[0], problem[1] + 0.3
    statistics = accumulate_statistics(ubm, frames, second_order=True)
    expected = oracle.adapt_by_map(ubm, frames, relevance)
    assert_same_mixture(adapt_means(ubm, statistics, relevance=relevance), expected, 2e-4)
    expected = oracle.adapt_by_map(ubm, frames, relevance, all_parameters=True)
    assert_same_mixture(adapt_all_parameters(ubm, statistics, relevance=relevance), expected, 1e-3)


def test_mean_moves_halfway_when_frame_count_equals_relevance():
    ubm = Gmm(np.array([0.5, 0.5]), np.array([[0.0], [100.0]]), np.ones((2, 1)))
    adapted = adapt_means(ubm, accumulate_statistics(ubm, np.full((16, 1), 2.0)), relevance=16)
    np.testing.assert_allclose(adapted.means, [[1], [100]], atol=1e-5)


@given(generate_problems())
def test_on_demand_adaptation_moves_only_requested_means(problem):
    ubm, frames, rng = problem
    is_requested = rng.random(len(ubm.weights)) < 0.5
    expected = np.where(is_requested[:, None], oracle.adapt_by_map(ubm, frames).means, ubm.means)
    actual = adapt_means(
        ubm, accumulate_statistics(ubm, frames, mixture_indices=np.flatnonzero(is_requested))
    )
    np.testing.assert_allclose(actual.means, expected, atol=1e-4)


@given(generate_problems(), st.sampled_from([1, 5, 100]))
def test_stored_alignments_accumulate_other_frames(problem, top_k):
    ubm, frames, rng = problem
    mixture_count, other_frames = len(ubm.weights), frames + rng.normal(size=frames.shape)
    stored, posteriors = (
        align_frames(ubm, frames, top_k=top_k),
        oracle.compute_posteriors(ubm, frames, min(top_k, mixture_count)),
    )
    statistics = accumulate_aligned_statistics(
        other_frames, stored.mixtures, stored.posteriors, mixture_count, second_order=True
    )
    expected = oracle.adapt_by_map(ubm, other_frames, posteriors=posteriors, all_parameters=True)
    assert_same_mixture(adapt_all_parameters(ubm, statistics), expected, 1e-3)


@given(generate_problems(), st.sampled_from([1, 5, 100]), st.sampled_from([1, 16, 17, 40]))
def test_fast_scoring_matches_per_model_scoring(problem, top_k, model_count):
    ubm, frames, rng = problem
    means = ubm.means + 0.3 * rng.normal(size=(model_count, *ubm.means.shape))
    actual = compute_frame_llrs(
        MapAdaptedModels.from_means(ubm, means), frames, align_frames(ubm, frames, top_k=top_k)
    )
    assert actual.shape == (len(frames), model_count)
    for column in (0, -1):
        actual_means = MapAdaptedModels.from_means(ubm, means).get_model(column).means
        np.testing.assert_allclose(actual_means, means[column], atol=1e-5)
        speaker = Gmm(ubm.weights, means[column], ubm.variances)
        expected = oracle.compute_frame_llrs(speaker, ubm, frames, top_k)
        np.testing.assert_allclose(actual[:, column], expected, atol=1e-3)


@given(st.integers(0, 1000), st.sampled_from([1, 50, 2_049, 10_001]), st.sampled_from([2, 64]))
def test_select_gmm_matches_oracle_likelihoods_and_aligns_to_the_best(seed, frame_count, top_k):
    rng = np.random.default_rng(seed)
    bank = [Gmm(*oracle.make_random_mixture(rng, 33, 3)) for _ in range(3)]
    frames = oracle.sample_frames(rng, bank[seed % 3], frame_count)
    expected = [oracle.compute_log_likelihood(gmm, frames).mean() for gmm in bank]
    likelihoods, alignment = select_gmm(bank, frames, top_k=top_k)
    np.testing.assert_allclose(likelihoods, expected, atol=1e-4)
    direct = align_frames(bank[np.argmax(expected)], frames, top_k=top_k)
    np.testing.assert_array_equal(alignment.mixtures, direct.mixtures)
    np.testing.assert_array_equal(alignment.posteriors, direct.posteriors)


def test_mismatched_shapes_are_rejected():
    ubm = Gmm(*oracle.make_random_mixture(np.random.default_rng(0), 8, 3))
    models, frames = MapAdaptedModels.from_means(ubm, ubm.means[None]), np.ones((10, 3))
    with pytest.raises(InputError, match=r"\(frame_count, 3\), got \(3, 10\)"):
        accumulate_statistics(ubm, frames.T)
    with pytest.raises(InputError, match="alignment has 4 rows, but frames has 10"):
        compute_frame_llrs(models, frames, align_frames(ubm, frames[:4]))
    with pytest.raises(InputError, match=r"non-empty .* got \(0, 3\)"):
        train_gmm(frames[:0], 2)


def test_tied_mixtures_are_each_selected_once():
    ubm = Gmm(np.full(8, 1 / 8), np.zeros((8, 2)), np.ones((8, 2)))
    actual = align_frames(ubm, np.ones((1, 2)))
    assert len(set(actual.mixtures[0])) == 5
    np.testing.assert_allclose(actual.posteriors, 0.2, rtol=1e-5)


def test_codebook_recovers_clusters_and_distortion_matches_cdist():
    truth = Gmm(np.full(3, 1 / 3), np.array([[-5.0, 0], [0, 5], [5, 0]]), np.full((3, 2), 0.25))
    frames = oracle.sample_frames(np.random.default_rng(0), truth, 3_000)
    codebook = train_codebook(frames, 3)
    np.testing.assert_allclose(codebook[codebook[:, 0].argsort()], truth.means, atol=0.06)
    expected = cdist(frames, codebook, "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(compute_distortion(codebook, frames), expected, atol=1e-4)
