"""Tying triphone states by one decision tree for each state position of each phone.

A question asks whether the left, or right, neighbour is one particular phone. So no table of
phonetic classes is needed, and an unobserved context still maps to a state.
"""

import numpy as np

from spkexplore.models.hmm.model import SILENCE, STATES_PER_PHONE
from spkexplore.units import Array

MIN_LEAF_FRAMES = 120.0  # On each side of a split: enough for four Gaussians.
MIN_SPLIT_GAIN = 200.0  # The log-likelihood gain, in nats, that a split needs.


def _compute_log_likelihood(moments: Array, floor: Array) -> Array:
    """Return the maximum single-Gaussian log-likelihood, up to a constant, from Σ [1, x, x²]."""
    counts = moments[..., :1] + 1e-10
    means, squares = np.split(moments[..., 1:] / counts, 2, axis=-1)
    return -0.5 * (counts * np.log(np.maximum(squares - means**2, floor))).sum(axis=-1)


def _grow_tree(region: Array, neighbours: Array, moments: Array, floor: Array) -> list[Array]:
    """Split `region`, a (P, P) mask over [left, right], recursively, and return the leaves."""
    is_inside = region[neighbours[:, 0], neighbours[:, 1]]
    neighbours, moments, phones = neighbours[is_inside], moments[is_inside], np.arange(len(region))
    total = moments.sum(axis=0)
    matching_moments = (
        neighbours.T[:, None, :] == phones[:, None]
    ) @ moments  # (side, phone, moments)
    gains = _compute_log_likelihood(matching_moments, floor) + _compute_log_likelihood(
        total - matching_moments, floor
    )
    gains -= _compute_log_likelihood(total, floor)
    gains[
        np.minimum(matching_moments[..., 0], total[0] - matching_moments[..., 0]) < MIN_LEAF_FRAMES
    ] = 0
    if gains.max() < MIN_SPLIT_GAIN:
        return [region]
    side, phone = np.unravel_index(gains.argmax(), gains.shape)
    question_mask = (phones == phone)[None] if side else (phones == phone)[:, None]
    halves = (region & question_mask, region & ~question_mask)
    return [leaf for half in halves for leaf in _grow_tree(half, neighbours, moments, floor)]


def build_monophone_tying(phones: int) -> Array:
    """Return the (P, P, P, 3) tying in which all contexts of a phone share its three states."""
    states = np.arange(phones * STATES_PER_PHONE, dtype=np.int16).reshape(1, phones, 1, -1)
    return np.tile(states, (phones, 1, phones, 1))


def tie_triphones(phones: int, contexts: Array, moments: Array, floor: Array) -> Array:
    """Return (P, P, P, 3) state indices, from `moments`: Σ [1, x, x²] in each of `contexts`."""
    tying, state_count = build_monophone_tying(phones), STATES_PER_PHONE
    for phone in range(SILENCE + 1, phones):
        for position in range(STATES_PER_PHONE):
            is_own = (contexts[:, 1] == phone) & (contexts[:, 3] == position)
            all_contexts = np.ones((phones, phones), bool)
            for leaf in _grow_tree(
                all_contexts, contexts[is_own][:, [0, 2]], moments[is_own], floor
            ):
                tying[:, phone, :, position][leaf] = state_count
                state_count += 1
    return tying
