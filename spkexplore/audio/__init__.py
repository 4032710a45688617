"""Audio decoding, levels, noises, mixing and channels."""
