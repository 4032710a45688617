import errno
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from spkexplore.runtime import disk
from spkexplore.runtime.cache_key import PUBLIC, create_private_scope
from spkexplore.runtime.memo import cache_on_disk

pytestmark = pytest.mark.usefixtures("empty_caches")
CALLS = []


@dataclass(frozen=True)
class Ramp:
    values: np.ndarray


@cache_on_disk
def compute_ramp(length, scopes=PUBLIC) -> Ramp:
    CALLS.append(length)
    return Ramp(np.arange(length))


def is_cache_miss(length, scopes=PUBLIC):
    """Check the answer, and say whether it had to be worked out."""
    CALLS.clear()
    np.testing.assert_array_equal(compute_ramp(length, scopes).values, np.arange(length))
    return bool(CALLS)


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def run_python(code):
    preamble = "import os, numpy as np; from spkexplore.runtime import disk\n"
    return subprocess.Popen([sys.executable, "-c", preamble + code])


def test_entry_is_keyed_by_arguments_and_code(monkeypatch):
    assert [is_cache_miss(n) for n in (5, 5, 6)] == [True, False, True]
    monkeypatch.setattr(disk, "compute_code_digest", lambda: "edited")
    assert is_cache_miss(5)


def test_nothing_private_is_written(empty_caches):
    assert is_cache_miss(5, create_private_scope())
    assert not list_files(empty_caches)


def test_corrupt_entry_is_a_miss_and_is_replaced(empty_caches):
    is_cache_miss(2000)
    (entry,) = list_files(empty_caches)
    whole = entry.read_bytes()
    offsets = [*range(0, 260, 3), 8000, *range(len(whole) - 120, len(whole), 3)]
    flipped = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in offsets]
    for damaged in (b"", whole[:-1], whole.replace(b"(2000,", b"(1000,"), *flipped):
        entry.write_bytes(damaged)
        assert is_cache_miss(2000)
    assert not is_cache_miss(2000)


def test_kill_during_write_preserves_the_old_entry():
    disk.store_arrays("key", {"x": np.arange(9)})
    killed = run_python(
        "with disk.atomic_write(disk._get_entry_path('key')) as file:\n"
        "    file.write(b'half'); file.flush(); os._exit(9)"
    )
    assert killed.wait() == 9
    np.testing.assert_array_equal(disk.load_arrays("key")["x"], np.arange(9))


def test_full_disk_is_a_cache_miss(empty_caches):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        outcomes = [is_cache_miss(5000), is_cache_miss(5000)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcomes == [True, True]
    assert not list_files(empty_caches)


def test_a_read_only_cache_is_read_and_not_written(monkeypatch):
    is_cache_miss(5)
    real_open = Path.open

    def refuse(*args, **keywords):
        raise OSError(errno.EROFS, "Read-only file system")

    # Permission bits would not stop a superuser.
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(Path, "unlink", refuse)
    monkeypatch.setattr(
        Path, "open", lambda path, mode="r", **k: real_open(path, mode) if "r" in mode else refuse()
    )
    assert [is_cache_miss(n) for n in (5, 6, 6)] == [False, True, True]


def test_uncreatable_cache_directory_is_a_cache_miss(empty_caches):
    empty_caches.write_text("a file is in the way")
    assert is_cache_miss(5)


def test_concurrent_processes_never_read_partial_entries():
    code = (
        "disk.MAX_CACHE_BYTES = 300_000\n"
        "hits = 0\n"
        "for n in range(150):\n"
        "    disk.store_arrays(str(n % 5), {'x': np.full(10_000, n % 5)})\n"
        "    if found := disk.load_arrays(str(n % 3)):\n"
        "        hits += 1\n"
        "        assert found['x'].tolist() == [n % 3] * 10_000\n"
        "assert hits"
    )
    assert [process.wait() for process in [run_python(code), run_python(code)]] == [0, 0]


def test_cache_evicts_least_recently_used_entries(empty_caches, monkeypatch):
    monkeypatch.setattr(disk, "MAX_CACHE_BYTES", 20_000)
    for length in (1000, 1001, 1000, 1002):
        is_cache_miss(length)
        for entry in list_files(empty_caches):  # Clocks are coarse; let a minute pass.
            os.utime(entry, (0, entry.stat().st_mtime - 60))
    assert sum(entry.stat().st_size for entry in list_files(empty_caches)) <= 20_000
    assert [is_cache_miss(n) for n in (1000, 1002, 1001)] == [False, False, True]
