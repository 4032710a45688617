"""`fusion`: `neural-ct-norm` and `robust`, as one natural-log likelihood ratio.

The network is weakest where the noise is itself speech, and `robust` where the channel changes.
benchmarks/neural.py prints the constants, which hold for the `campplus` model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spkexplore.scoring.calibration import Calibration, QualityMeasures
from spkexplore.systems.base import ComposedSystem, Scores
from spkexplore.systems.embedding.neural import NEURAL_CT_NORM
from spkexplore.systems.robust.system import ROBUST
from spkexplore.units import Array

THRESHOLD = 1.7
# For a speaker who was recorded as the cohort was, and for a speaker from anywhere else.
IN_DOMAIN_CALIBRATION = Calibration(-4.26, (("neural_t_norm", 1.79), ("robust_t_norm", 1.1)))
OUT_OF_DOMAIN_CALIBRATION = Calibration(
    -13.56, (("cosine", 34.43), ("robust_llr", 0.69), ("log_test_seconds", -2.25))
)


def compute_quality_measures(neural: Scores, robust: Scores) -> QualityMeasures:
    """The inputs of the calibration. They broadcast to (test_count, model_count)."""
    return {
        "cosine": neural.raw,
        "neural_t_norm": neural.details.get("normalised", neural.final),
        "robust_t_norm": robust.details.get("normalised", robust.final),
        "robust_llr": robust.final,
        "log_test_seconds": np.log(np.clip(robust.details["test_seconds"], 0.4, 5))[:, None],
    }


def calibrate_scores(scores: Scores, fused: Sequence[Scores], is_in_domain: Array) -> Array:
    measures = compute_quality_measures(scores, *fused)
    return np.where(
        is_in_domain, IN_DOMAIN_CALIBRATION(measures), OUT_OF_DOMAIN_CALIBRATION(measures)
    )


FUSION = ComposedSystem(
    "fusion",
    "Fusion",
    "Neural CT-Norm and Robust are weighed together into one calibrated likelihood ratio.",
    replace(NEURAL_CT_NORM.pipeline, calibrate=calibrate_scores, fused_with=(ROBUST,)),
    calibrated=True,
    threshold=THRESHOLD,
)
