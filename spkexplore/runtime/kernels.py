"""The compilation of hot loops. `simd` has the vectors, exp and log that they can use.

Kernels release the GIL and run on `threads.map_threads`. numba's own `parallel=True` is not
used: it can abort the process when two dashboard threads enter it at once.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from spkexplore.runtime.kernel_cache import enable_disk_cache
from spkexplore.units import Array

f32 = np.float32


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache its machine code. Its inputs must be finite."""
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    options["no_cfunc_wrapper"] = True
    compiled: Any = numba.njit(**options)(function)
    enable_disk_cache(compiled)
    return cast(Function, compiled)


def make_read_only_view(array: Array) -> Array:
    """Return a contiguous read-only view. numba compiles writable and read-only arrays as separate
    signatures, and cached arrays are read-only, so callers always pass this kind."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
