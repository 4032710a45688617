"""`robust`, which adapts its features, UBM and speaker models to the noise."""
