from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore import InputError, normalise_scores
from spkexplore.scoring.normalisation import (
    Norm,
    NormInputs,
    build_cohort_mask,
    compute_norm_statistics,
)
from tests.oracles import normalisation as oracle


@pytest.mark.parametrize("norm", get_args(Norm))
@given(
    st.integers(3, 14),
    st.integers(0, 2),
    st.sampled_from([None, 2, 4, 99]),
    st.sampled_from([0, -500]),
)
def test_each_norm_matches_its_equation(norm, cohort_count, extra_count, size, offset):
    model_count = cohort_count + extra_count
    scores, impostors = np.random.default_rng(cohort_count).normal(offset, 1, (2, 12, model_count))
    mask = build_cohort_mask(range(model_count), range(cohort_count))
    inputs = NormInputs(scores[:, :cohort_count], mask, impostors, impostors[:, :cohort_count])
    mean, std = compute_norm_statistics(norm, inputs, size)
    expected = oracle.normalise_scores(norm, scores, impostors, pool=cohort_count, size=size)
    np.testing.assert_allclose((scores - mean) / std, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("norm", [norm for norm in get_args(Norm) if norm != "none"])
@given(st.lists(st.sampled_from("abcd"), max_size=12), st.sampled_from([None, 2, 3]))
def test_cohort_never_includes_a_model_of_the_claimed_speaker(norm, speakers, size):
    speakers = np.array([*"abcd", *speakers])
    rng = np.random.default_rng(len(speakers))
    scores, impostors = rng.normal(size=(2, 6, len(speakers)))
    mask = build_cohort_mask(speakers, speakers)
    changed = np.where(speakers == "a", rng.normal(0, 9, scores.shape), scores)
    for before, after in zip(
        compute_norm_statistics(norm, NormInputs(scores, mask, impostors, impostors), size),
        compute_norm_statistics(norm, NormInputs(changed, mask, impostors, impostors), size),
        strict=True,
    ):
        before, after = (np.broadcast_to(each, scores.shape) for each in (before, after))
        np.testing.assert_allclose(after[:, speakers == "a"], before[:, speakers == "a"], atol=1e-6)


@pytest.mark.parametrize("norm", get_args(Norm))
def test_equal_scores_stay_finite(norm):
    scores = normalise_scores(np.ones((2, 4)), norm, impostor_scores=np.ones((3, 4)))
    assert np.isfinite(scores).all()


@given(st.floats(0.01, 100), st.floats(-100, 100))
def test_t_norm_is_invariant_to_affine_maps(scale, shift):
    scores = np.random.default_rng(0).normal(size=(3, 9))
    expected = normalise_scores(scores)
    np.testing.assert_allclose(normalise_scores(scale * scores + shift), expected, atol=1e-6)


@pytest.mark.parametrize(
    "scores, norm, message",
    [
        (np.ones(3), "t-norm", r"got shape \(3,\)"),
        (np.ones((3, 1)), "t-norm", "needs a cohort"),
        (np.ones((3, 3)), "z-norm", "needs impostor_scores"),
        (np.ones((3, 3)), "x-norm", "got 'x-norm'"),
    ],
)
def test_invalid_arguments_are_named(scores, norm, message):
    with pytest.raises(InputError, match=message):
        normalise_scores(scores, norm)
