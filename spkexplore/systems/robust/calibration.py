"""From `robust`'s scores to natural-log likelihood ratios. benchmarks/calibration.py prints the
constants."""

from collections.abc import Sequence

import numpy as np

from spkexplore.scoring.calibration import Calibration, QualityMeasures
from spkexplore.systems.base import Scores
from spkexplore.units import Array

THRESHOLD = 1.9
# For a speaker who was recorded as the cohort was, and for a speaker from anywhere else.
IN_DOMAIN_CALIBRATION = Calibration(-4.0, (("t_norm", 2.42), ("log_test_seconds", -1.01)))
OUT_OF_DOMAIN_CALIBRATION = Calibration(
    0.66,
    (
        ("scaled_margin", 2.3),
        ("t_norm", 0.51),
        ("consistency", -1.64),
        ("log_enrol_seconds", -1.33),
        ("log_test_seconds_from_1", -1.53),
        ("narrowband", 0.01),
        ("is_reverberant", 0.56),
        ("clipped_fraction", -7.05),
    ),
)


def compute_quality_measures(details: dict[str, Array], shape: tuple[int, ...]) -> QualityMeasures:
    """The inputs of the calibration, each clipped to the range on which it was fitted. They
    broadcast to `shape`, (test_count, model_count)."""

    def get(key: str) -> Array:
        return details[key].reshape(shape[0], -1) if key in details else np.zeros((1, 1))

    # A noise or a channel brings all voices closer together, and the cohort's mean score closer to
    # zero. A short test's margin is mostly chance.
    cohort_distance = np.clip(-get("norm_mean"), 0.05, None)
    seconds = np.clip(get("test_seconds"), 0.4, 5)
    return {
        "scaled_margin": get("cohort_margin") * seconds / (seconds + 1) / np.sqrt(cohort_distance),
        "t_norm": get("normalised"),
        "consistency": get("consistency"),
        "log_enrol_seconds": np.log(np.clip(get("enrol_seconds"), 2, 25)),
        "log_test_seconds": np.log(seconds),
        "log_test_seconds_from_1": np.log(np.maximum(seconds, 1)),
        **{key: get(key) for key in ("narrowband", "is_reverberant", "clipped_fraction")},
    }


def calibrate_scores(scores: Scores, fused: Sequence[Scores], is_in_domain: Array) -> Array:
    measures = compute_quality_measures(scores.details, scores.raw.shape)
    return np.where(
        is_in_domain, IN_DOMAIN_CALIBRATION(measures), OUT_OF_DOMAIN_CALIBRATION(measures)
    )
