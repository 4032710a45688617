"""Reducing the mismatch between enrolment and test: noise estimation, denoising and PMC.

There are three PMC algorithms: on waveforms (`pmc`), on frame powers (`power_pmc`) and on model
parameters (`model_pmc`).
"""
