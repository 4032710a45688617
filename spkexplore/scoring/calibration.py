"""Calibration of scores to log-likelihood ratios.

The weight of a score depends on the duration of the speech, the noise and the channel. So the
log-likelihood ratio is a weighted sum of the score and such quality measures, fitted by logistic
regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy from sklearn.linear_model import LogisticRegression

from spkexplore.units import Array

# Arrays by name, which broadcast against each other.
type QualityMeasures = Mapping[str, Array]
MAX_LLR = 14.0  # About a million to one: the development trials cannot support more.


@dataclass(frozen=True)
class Calibration:
    """The natural-log likelihood ratio is `offset` plus each measure times its weight,
    saturating at ±`MAX_LLR`."""

    offset: float
    weights: tuple[tuple[str, float], ...]

    def __call__(self, measures: QualityMeasures) -> Array:
        total = sum((weight * measures[name] for name, weight in self.weights), self.offset)
        return np.asarray(MAX_LLR * np.tanh(total / MAX_LLR))


def fit_calibration(
    sets: Sequence[tuple[QualityMeasures, Array]], names: Sequence[str], *, prior: float = 0.1
) -> Calibration:
    """Fit the measures in `names` on `sets` of (measures, is-target mask).

    Every set has the same weight. `prior` is the target probability at which the fit is most
    accurate. It is removed from the result, which is a likelihood ratio under any prior.
    """
    rows, labels, weights = [], [], []
    for measures, is_target in sets:
        rows.append([np.broadcast_to(measures[name], is_target.shape).ravel() for name in names])
        labels.append(is_target.ravel())
        weights.append(
            np.where(labels[-1], prior / is_target.sum(), (1 - prior) / (~is_target).sum())
        )
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    sample_weights = 1e5 * np.concatenate(weights)  # Makes the default penalty negligible.
    model.fit(np.hstack(rows).T.astype(float), np.concatenate(labels), sample_weights)
    offset = model.intercept_[0] - np.log(prior / (1 - prior))
    return Calibration(float(offset), tuple(zip(names, model.coef_[0].tolist(), strict=True)))
