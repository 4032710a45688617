from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.runtime.cache_key import compute_cache_key, create_private_scope, derive_seed


@dataclass(frozen=True)
class Box:
    content: object


@given(st.integers(0, 199_999))
def test_the_smallest_change_to_any_sample_changes_the_digest(index):
    samples = np.ones(200_000, np.float32)
    before = compute_cache_key(samples)
    samples[index] = np.nextafter(samples[index], 2)
    assert compute_cache_key(samples) != before


def test_different_values_have_different_digests():
    zeros = np.zeros(4, np.float32)
    values = [None, "None", 1, True, "1", 1.5, 2**62, 2**62 + 1, (), ((),), (1, 2), (12,)]
    values += [
        ((1,), 2),
        (1, (2,)),
        ("a", "b"),
        ("a','b",),
        Box(1),
        Box(2),
        create_private_scope(),
        create_private_scope(),
    ]
    values += [zeros, zeros.reshape(2, 2), zeros.view(np.int32)]
    assert len({compute_cache_key(value).digest for value in values}) == len(values)


@pytest.mark.parametrize("same", [5.0, np.int64(5), np.float32(5)])
def test_equal_numbers_of_any_type_have_one_digest(same):
    assert compute_cache_key(same) == compute_cache_key(5)
    assert derive_seed(same, "noise") == derive_seed(5, "noise")


def test_nested_privacy_scopes_are_collected():
    first, second = create_private_scope(), create_private_scope()
    assert (
        compute_cache_key(Box((1, [Box(first)])), compute_cache_key(second)).scopes
        == first | second
    )


def test_unsupported_type_raises():
    with pytest.raises(TypeError):
        compute_cache_key(Box(object()))


def test_seeded_draws_are_uniform():
    from scipy.stats import kstest

    assert (
        kstest([derive_seed(0, "noise", n) / 2**63 for n in range(2000)], "uniform").pvalue > 0.01
    )
