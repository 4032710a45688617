"""SIMD vectors, exp and log against NumPy."""

import numba
import numpy as np
import pytest

from spkexplore.runtime import simd

LANES = 8
compile_function = numba.njit(fastmath=True)


@compile_function
def apply_exp_and_log(x, positive):
    out = np.empty((4, len(x)), np.float32)
    for i in range(len(x)):
        out[0, i], out[1, i] = simd.fast_exp(x[i]), simd.fast_log(positive[i])
    for i in range(0, len(x), LANES):
        simd.store_vector(out[2], i, simd.fast_exp(simd.load_vector(x, i, LANES)))
        simd.store_vector(out[3], i, simd.fast_log(simd.load_vector(positive, i, LANES)))
    return out


def test_exp_and_log_have_float32_precision_and_exp_saturates():
    x = np.r_[-1e30, 1e30, np.linspace(-60, 60, 3998)].astype(np.float32)
    positive = np.r_[np.logspace(-30, 30, 2000), np.linspace(0.5, 2, 2000)].astype(np.float32)
    for exp, log in apply_exp_and_log(x, positive).reshape(2, 2, -1):
        np.testing.assert_allclose(exp, np.exp(x.astype(float).clip(-60, 60)), rtol=1e-5)
        np.testing.assert_allclose(log, np.log(positive.astype(float)), 3e-7, 2e-7)


def test_vector_arithmetic_matches_numpy_at_an_unaligned_index():
    @compile_function
    def combine_vectors(values, out):
        x, y = simd.load_vector(values, 1, LANES), simd.load_vector(values, 10, LANES)
        total = simd.fill_vector(0.5, LANES)
        total += simd.take_maximum(x, y) * 3 - 2 / simd.take_minimum(y, -0.25)
        simd.store_vector(out, 0, total)
        simd.store_vector(out, LANES, simd.replace_low_bits(x, 127, 5))

    values, out = np.random.default_rng(0).standard_normal(18, np.float32), np.empty((2, 8), "f4")
    combine_vectors(values, out)
    x, y = values[1:9], values[10:]
    np.testing.assert_allclose(out[0], 0.5 + 3 * np.maximum(x, y) - 2 / y.clip(max=-0.25), 1e-6)
    np.testing.assert_array_equal(out[1].view(np.int32), x.view(np.int32) & ~127 | 5)


def test_load_vector_rejects_other_dtypes():
    with pytest.raises(TypeError, match="C-contiguous float32"):
        compile_function(lambda x: simd.store_vector(x, 0, simd.load_vector(x, 0, LANES)))(
            np.zeros(LANES)
        )
