"""Speaker models: GMMs, codebooks, SVMs, HMMs, i-vectors and PLDA.

Frames are (frame_count, feature_dim). Log-likelihoods are in nats. Section and equation numbers
are those of Pillay (2010), unless another source is named.
"""
