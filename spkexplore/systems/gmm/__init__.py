"""Text-independent systems on Gaussian mixtures, codebooks and SVMs."""
