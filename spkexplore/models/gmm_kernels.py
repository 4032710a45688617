"""The compiled loops behind `gmm` and `fast_scoring`. `tests/oracles/gmm.py` is their reference.

A `joint` array holds log(weight × density) as (mixture_count, padded_frame_count). Frames are
the SIMD lanes, so a maximum, sum or sort over the mixtures needs no horizontal operation.
"""

import numpy as np

from spkexplore.runtime.kernels import kernel
from spkexplore.runtime.simd import (
    fast_exp,
    fast_log,
    fill_vector,
    load_vector,
    replace_low_bits,
    store_vector,
    take_maximum,
    take_minimum,
)
from spkexplore.units import Array, Frames

LANES = 16  # Frames, or models, in one SIMD vector.
_WIDE_LANES = 2 * LANES  # Enough independent lanes to hide the latency of exp and log.
_TILE_ROWS = 6  # 6 × 16 accumulators fill 12 of AVX2's 16 registers.


@kernel
def expand_frames(frames: Frames) -> Array:
    """Return [1, x, x²] of each frame, with zero rows up to a multiple of `LANES`."""
    frame_count, feature_dim = frames.shape
    expanded = np.zeros((-(-frame_count // LANES) * LANES, 1 + 2 * feature_dim), np.float32)
    for t in range(frame_count):
        expanded[t, 0] = 1
        for d in range(feature_dim):
            expanded[t, 1 + d] = frames[t, d]
        for d in range(feature_dim):
            expanded[t, 1 + feature_dim + d] = frames[t, d] * frames[t, d]
    return expanded


@kernel
def apply_softmax(joint: Array, normalise: bool) -> Array:
    """Return each frame's log-likelihood. If `normalise`, overwrite `joint` with the posteriors
    (eq. 3.23)."""
    mixture_count, stride = joint.shape
    log_likelihoods = np.empty(stride, np.float32)
    for t in range(0, stride, LANES):
        peak, total = load_vector(joint, t, LANES), fill_vector(0, LANES)
        for m in range(mixture_count):
            peak = take_maximum(peak, load_vector(joint, m * stride + t, LANES))
        for m in range(mixture_count):
            density = fast_exp(load_vector(joint, m * stride + t, LANES) - peak)
            total += density
            if normalise:
                store_vector(joint, m * stride + t, density)
        store_vector(log_likelihoods, t, peak + fast_log(total))
        scale = 1 / total
        for m in range(mixture_count if normalise else 0):
            store_vector(joint, m * stride + t, scale * load_vector(joint, m * stride + t, LANES))
    return log_likelihoods


@kernel
def select_top_mixtures(joint: Array, mixtures: Array, posteriors: Array) -> None:
    """Fill `mixtures` and `posteriors`, both (frame_count, top_k), in order of likelihood."""
    (mixture_count, stride), (frame_count, top_k) = joint.shape, mixtures.shape
    mask = 1
    while mask < mixture_count - 1:
        mask = 2 * mask + 1
    keys, densities = np.empty((top_k, LANES), np.float32), np.empty((top_k, LANES), np.float32)
    key_bits = keys.view(np.int32)
    for start in range(0, frame_count, LANES):
        peak = load_vector(joint, start, LANES)
        for m in range(mixture_count):
            peak = take_maximum(peak, load_vector(joint, m * stride + start, LANES))
        for k in range(top_k):
            store_vector(keys, k * LANES, replace_low_bits(fill_vector(3e38, LANES), mask, 0))
        # Insertion sort. A key is the distance below the peak, kept clear of the subnormal
        # range, with the mixture's index in its lowest bits.
        for m in range(mixture_count):
            distance = take_maximum(peak - load_vector(joint, m * stride + start, LANES), 1e-30)
            key = replace_low_bits(distance, mask, m)
            for k in range(top_k):
                stored = load_vector(keys, k * LANES, LANES)
                store_vector(keys, k * LANES, take_minimum(stored, key))
                key = take_maximum(stored, key)
        lane_count, total = min(LANES, frame_count - start), fill_vector(0, LANES)
        for k in range(top_k):
            for lane in range(LANES):
                densities[k, lane] = joint[np.uint32(key_bits[k, lane] & mask), start + lane]
            density = fast_exp(load_vector(densities, k * LANES, LANES) - peak)
            store_vector(densities, k * LANES, density)
            total += density
        for k in range(top_k):
            store_vector(densities, k * LANES, load_vector(densities, k * LANES, LANES) / total)
            for lane in range(lane_count):
                mixtures[start + lane, k] = key_bits[k, lane] & mask
                posteriors[start + lane, k] = densities[k, lane]


@kernel
def add_aligned_frames(frames: Frames, mixtures: Array, posteriors: Array, moments: Array) -> None:
    """Add posterior × [1, x, x²] to the aligned rows of `moments`, as far as its columns go."""
    feature_dim = frames.shape[1]
    for t in range(len(frames)):
        for k in range(mixtures.shape[1]):
            m, posterior = np.uint32(mixtures[t, k]), posteriors[t, k]
            moments[m, 0] += posterior
            for d in range(feature_dim):
                moments[m, 1 + d] += posterior * frames[t, d]
            for d in range(moments.shape[1] - 1 - feature_dim):
                moments[m, 1 + feature_dim + d] += posterior * frames[t, d] * frames[t, d]


@kernel
def compute_block_llrs(frames: Frames, mixtures: Array, posteriors: Array, terms: Array) -> Array:
    """Return log Σ_k posterior_k × exp([x, 1] · terms[mixture_k]) for each frame and model.

    `terms` is (mixture_count, panel_count, feature_dim + 1, LANES), with the models split into
    panels. Frames are grouped by mixture, so that each mixture's terms are read from memory once.
    """
    frame_count, feature_dim = frames.shape
    mixture_count, panel_count = terms.shape[:2]
    stride = panel_count * LANES
    members = np.empty((mixture_count, frame_count + _TILE_ROWS), np.uint32)
    weights = np.empty((mixture_count, frame_count), np.float32)
    member_counts = np.zeros(mixture_count, np.int64)
    for t in range(frame_count):
        for k in range(mixtures.shape[1]):
            m = mixtures[t, k]
            members[m, member_counts[m]], weights[m, member_counts[m]] = t, posteriors[t, k]
            member_counts[m] += 1

    ratios = np.zeros((frame_count + 1, stride), np.float32)  # The last row pads the final log.
    products = np.empty(_TILE_ROWS * stride, np.float32)
    for m in range(mixture_count):
        for row in range(_TILE_ROWS):  # The last tile's spare rows repeat frame 0.
            members[m, member_counts[m] + row] = 0
        for start in range(0, member_counts[m], _TILE_ROWS):
            t0, t1, t2 = members[m, start], members[m, start + 1], members[m, start + 2]
            t3, t4, t5 = members[m, start + 3], members[m, start + 4], members[m, start + 5]
            for panel in range(panel_count):
                offset = (m * panel_count + panel) * (feature_dim + 1) * LANES
                s0 = s1 = s2 = s3 = s4 = s5 = load_vector(
                    terms, offset + feature_dim * LANES, LANES
                )
                for d in range(feature_dim):
                    slopes = load_vector(terms, offset + d * LANES, LANES)
                    s0 += frames[t0, d] * slopes
                    s1 += frames[t1, d] * slopes
                    s2 += frames[t2, d] * slopes
                    s3 += frames[t3, d] * slopes
                    s4 += frames[t4, d] * slopes
                    s5 += frames[t5, d] * slopes
                for row, product in enumerate((s0, s1, s2, s3, s4, s5)):
                    store_vector(products, row * stride + panel * LANES, product)
            row_count = min(_TILE_ROWS, member_counts[m] - start)
            for i in range(0, row_count * stride, _WIDE_LANES):
                store_vector(products, i, fast_exp(load_vector(products, i, _WIDE_LANES)))
            for row in range(row_count):
                weight, offset = weights[m, start + row], members[m, start + row] * stride
                for i in range(0, stride, LANES):
                    term = weight * load_vector(products, row * stride + i, LANES)
                    store_vector(ratios, offset + i, load_vector(ratios, offset + i, LANES) + term)
    for i in range(0, frame_count * stride, _WIDE_LANES):
        store_vector(ratios, i, fast_log(load_vector(ratios, i, _WIDE_LANES) + 1e-30))
    return ratios[:frame_count]
