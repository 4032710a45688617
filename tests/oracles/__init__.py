"""Slow, literal reference implementations, in float64. None of them imports the product.

Equation numbers are those of Pillay (2010). A mixture is any object with `weights`, `means` and
`variances`.
"""
