"""Text-dependent systems on phone HMMs."""
