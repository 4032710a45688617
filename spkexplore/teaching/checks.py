"""Checks of the code in a notebook's cells against a reference."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike


def assert_agreement(
    name: str, actual: ArrayLike | None, expected: ArrayLike, *, tolerance: float = 1e-4
) -> None:
    """Print the largest absolute difference, or raise `AssertionError` if it exceeds `tolerance`.

    The shapes must be equal. No message contains the values of `expected`.
    """
    if actual is None:
        raise AssertionError(f"{name}: got None. Does the function return its result?")
    if np.shape(actual) != np.shape(expected):
        raise AssertionError(
            f"{name}: expected shape {np.shape(expected)}, got {np.shape(actual)}."
        )
    difference = np.abs(np.subtract(actual, expected, dtype=np.float64)).max()
    if not difference <= tolerance:  # Also true of NaN.
        raise AssertionError(
            f"{name}: differs from the reference by {difference:.2g} (tolerance {tolerance:g})."
        )
    print(f"✓ {name}: the largest difference from the reference is {difference:.1g}")


@contextmanager
def run_self_check() -> Iterator[None]:
    """Print the outcome of an exercise's assertions, so that the cells after it still run.

    `NotImplementedError` means unsolved. Any other exception keeps its traceback, for debugging.
    """
    try:
        yield
    except NotImplementedError:
        print("Self-check skipped: write the function above, then run both cells again.")
    except AssertionError as error:
        print(f"Self-check failed. {error}")
    else:
        print("Self-check passed.")
