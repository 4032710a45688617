"""From raw scores to decisions: normalisation, calibration and error rates."""
