"""These tests also fail if the private numba API that `kernel_cache` uses changes."""

import errno
import importlib
import sys

import pytest
from numba.core import caching

from spkexplore.runtime import kernel_cache

IMPORTS = "import numpy as np\nfrom spkexplore.runtime.kernels import kernel\n"
SOURCES = {
    "constants": "import numpy as np\nSCALE = 2\nOFFSET = 0\nTABLE = np.zeros(2000)\nUNUSED = 1\n",
    "callee": IMPORTS + "from constants import SCALE\n@kernel\ndef scale(x): return SCALE * x\n",
    "intrinsics": "from numba.extending import intrinsic\n@intrinsic\ndef zero(context, x):\n"
    "    return x(x), lambda context, builder, signature, args: builder.sub(args[0], args[0])\n",
    "caller": IMPORTS
    + "from intrinsics import zero\n"
    + "import constants\nfrom callee import scale\nfrom constants import TABLE\n"
    + "@kernel\ndef compute(x): return scale(x) + zero(x) + constants.OFFSET + TABLE[1000]\n",
}


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Import the modules afresh, and return `compute(10)` and whether it was a cache hit."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def run():
        compute = importlib.import_module("caller").compute
        try:
            return compute(10), bool(compute.stats.cache_hits)
        finally:
            for name in SOURCES:
                del sys.modules[name]

    return run


@pytest.mark.parametrize(
    "module, old, new, expected",
    [
        ("callee", "SCALE * x", "SCALE + x", (12, False)),
        ("intrinsics", "builder.sub", "builder.add", (40, False)),
        ("constants", "SCALE = 2", "SCALE = 3", (30, False)),
        ("constants", "OFFSET = 0", "OFFSET = 1", (21, False)),
        ("constants", "np.zeros(2000)", "1.0 * (np.arange(2000) == 1000)", (21, False)),
        ("constants", "UNUSED = 1", "UNUSED = 2", (20, True)),
        ("caller", "@kernel", "# A comment.\n@kernel", (20, True)),
    ],
)
def test_only_an_edit_to_compiled_code_is_a_miss(run_kernel, tmp_path, module, old, new, expected):
    assert run_kernel() == (20, False)
    (tmp_path / f"{module}.py").write_text(SOURCES[module].replace(old, new))
    assert run_kernel() == expected
    assert run_kernel() == (expected[0], True)
    assert len(list(tmp_path.glob("__pycache__/*.nbc"))) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-50], lambda data: data[:999] + b"\xcc" + data[1000:]],
    ids=["empty", "truncated", "one byte changed"],
)
def test_damaged_cache_file_is_a_miss_and_is_replaced(run_kernel, tmp_path, damage):
    run_kernel()
    for path in tmp_path.glob("__pycache__/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run_kernel(), run_kernel()] == [(20, False), (20, True)]


@pytest.mark.parametrize(
    "target, attribute",
    [(caching._CacheLocator, "ensure_cache_path"), (kernel_cache, "atomic_write")],
    ids=["read-only install and home", "full disk"],
)
def test_kernels_run_when_the_cache_is_unwritable(run_kernel, monkeypatch, target, attribute):
    def raise_disk_full(*args):
        raise OSError(errno.ENOSPC, "cannot write")

    monkeypatch.setattr(target, attribute, raise_disk_full)
    assert [run_kernel(), run_kernel()] == [(20, False)] * 2
