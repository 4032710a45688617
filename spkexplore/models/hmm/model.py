"""The parameters of a set of phone HMMs, and their emission densities at each SNR level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkexplore.models.gmm import Gmm
from spkexplore.units import Array

STATES_PER_PHONE = 3
SILENCE = 0  # The phone index of silence, which is also the context at a word boundary.


@dataclass(frozen=True, eq=False)
class Emissions:
    """The mixtures of a subset of states at each level. A Gaussian's index is into `weights.flat`.

    Attributes
    ----------
    states : (S,) ascending state indices.
    weights, means, variances : (S, L, C), (S, L, C, D) and (S, L, C, D).
    """

    states: Array
    weights: Array
    means: Array
    variances: Array

    @cached_property
    def coefficients(self) -> Array:
        """(S, L, C, 1 + 2D): log(weight × density) = coefficients · [1, x, x²]."""
        feature_dim = self.means.shape[-1]
        means, variances = (
            self.means.reshape(-1, feature_dim),
            self.variances.reshape(-1, feature_dim),
        )
        rows = Gmm(self.weights.ravel(), means, variances).coefficients
        return rows.reshape(*self.weights.shape, -1)


@dataclass(frozen=True, eq=False)
class Hmm:
    """Three left-to-right states for each phone in each context within a word.

    Attributes
    ----------
    phones : (P,) names; silence comes first.
    tying : (P, P, P, 3), the state used by [left, phone, right] at each position.
    self_loop_probabilities : (S,) each state's probability of repeating on the next frame.
    weights, means, variances : (S, C), (S, C, D) and (S, C, D).
    """

    phones: Array
    tying: Array
    self_loop_probabilities: Array
    weights: Array
    means: Array
    variances: Array

    @cached_property
    def emissions(self) -> Emissions:
        """The uncompensated emissions, with a single level."""
        parts = (part[:, None] for part in (self.weights, self.means, self.variances))
        return Emissions(np.arange(len(self.self_loop_probabilities)), *parts)

    @cached_property
    def phone_of_state(self) -> Array:
        """(S,) phone indices."""
        phone = np.empty(len(self.self_loop_probabilities), np.int64)
        phone[self.tying] = np.arange(len(self.phones))[:, None, None]
        return phone
