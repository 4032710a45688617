from typing import get_args

import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures

from spkexplore.models.gmm import Gmm, accumulate_statistics
from spkexplore.models.supervectors import adapt_means_by_mllr, apply_nap, fit_nuisance_directions
from spkexplore.models.svm import Kernel, SvmOptions, fit_svm_space, train_svms
from tests.oracles import svm as oracle
from tests.oracles.gmm import adapt_by_map, make_random_mixture, sample_frames

RNG = np.random.default_rng(0)
UBM = Gmm(*make_random_mixture(RNG, 8, 3))
SPEAKERS = np.repeat(np.arange(8), 3)


def sample_utterances(speakers):
    means = UBM.means + 0.6 * RNG.normal(size=(speakers.max() + 1, *UBM.means.shape))
    return [
        sample_frames(RNG, Gmm(UBM.weights, means[speaker], UBM.variances), 200)
        for speaker in speakers
    ]


BACKGROUND, TEST_UTTERANCES = sample_utterances(SPEAKERS), sample_utterances(np.array([0, 1, 0, 1]))


def fit_space(kernel, **options):
    return fit_svm_space(SvmOptions(kernel, **options), UBM, BACKGROUND, SPEAKERS, relevance=16)


def stack_offsets(adapt_means, recordings):
    return np.array([(adapt_means(frames) - UBM.means).ravel() for frames in recordings])


def compute_reference_kernel(kernel):
    """Between the OTHERS, up to the shift of origin to the UBM, which an SVM ignores."""
    if kernel in ("gsv", "non-linear"):
        means = [UBM.means, *(adapt_by_map(UBM, frames).means for frames in TEST_UTTERANCES)]
        d = np.array([[oracle.compute_gsv_distance(UBM, a, b) for b in means] for a in means])
        return (d[:1, 1:] + d[1:, :1] - d[1:, 1:]) / 2 if kernel == "gsv" else np.exp(-d[1:, 1:])
    if kernel == "glds":
        expand = PolynomialFeatures(3).fit_transform
        background = expand(np.vstack(BACKGROUND).astype(float))
        means = np.array(
            [expand(frames).mean(axis=0) for frames in TEST_UTTERANCES]
        ) - background.mean(0)
        return means / (background**2).mean(axis=0) @ means.T

    def adapt_means(frames):
        return (
            adapt_by_map(UBM, frames).means
            if kernel == "bsl"
            else oracle.adapt_means_by_mllr(UBM, frames, 0.1)
        )

    vectors = stack_offsets(adapt_means, TEST_UTTERANCES)
    return (
        vectors / stack_offsets(adapt_means, BACKGROUND).var(axis=0) @ vectors.T / vectors.shape[1]
    )


@pytest.mark.parametrize("kernel", get_args(Kernel))
def test_kernel_matches_thesis_equation(kernel):
    space, _ = fit_space(kernel, nap_rank=0, m_norm=False)
    points = space.embed_utterances(TEST_UTTERANCES)
    np.testing.assert_allclose(
        space.compute_kernel(points, points), compute_reference_kernel(kernel), 1e-3, 1e-5
    )


def test_mllr_recovers_a_known_affine_map():
    ubm = Gmm(UBM.weights, 10 * UBM.means, UBM.variances)
    transformed = ubm.means @ (np.eye(3) + 0.02 * np.tri(3)) + [0.3, -0.2, 0.1]
    frames = sample_frames(
        np.random.default_rng(1), Gmm(ubm.weights, transformed, ubm.variances), 50_000
    )
    np.testing.assert_allclose(
        adapt_means_by_mllr(ubm, accumulate_statistics(ubm, frames)), transformed, atol=0.05
    )


def test_nap_then_m_norm_follow_their_equations():
    scale = np.sqrt(UBM.weights[:, None] / UBM.variances).ravel()
    background, others = (
        scale * stack_offsets(lambda frames: adapt_by_map(UBM, frames).means, each)
        for each in (BACKGROUND, TEST_UTTERANCES)
    )
    expected = others @ oracle.compute_nap_projection(background, SPEAKERS, 4)
    points = fit_space("gsv", nap_rank=4)[0].embed_utterances(TEST_UTTERANCES)
    np.testing.assert_allclose(
        points, expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-4
    )
    means = UBM.means + (points[0] / scale).reshape(UBM.means.shape)
    assert oracle.compute_gsv_distance(UBM, means, UBM.means) == pytest.approx(1, abs=1e-5)


def test_nap_is_identity_with_one_utterance_per_speaker():
    vectors = np.random.default_rng(0).normal(size=(6, 9)).astype(np.float32)
    directions = fit_nuisance_directions(vectors, np.arange(6), 3)
    np.testing.assert_array_equal(apply_nap(vectors, directions), vectors)


@pytest.mark.parametrize("kernel", ["bsl", "gsv", "non-linear", "glds"])
def test_svms_match_hard_margin_solver(kernel):
    space, background = fit_space(kernel, nap_rank=2)
    positives, tests = (
        space.embed_utterances(TEST_UTTERANCES[:2]),
        space.embed_utterances(TEST_UTTERANCES[2:]),
    )
    actual = train_svms(space, positives, background).compute_decision_values(tests)
    for speaker in range(2):
        training = np.vstack([positives[speaker], background]).astype(float)
        labels = np.r_[1.0, -np.ones(len(background))]
        weights, offset = oracle.solve_hard_margin_svm(
            space.compute_kernel(training, training), labels
        )
        expected = space.compute_kernel(tests, training) @ weights + offset
        np.testing.assert_allclose(actual[:, speaker], expected, atol=5e-3)
    assert actual.argmax(axis=1).tolist() == [0, 1]
