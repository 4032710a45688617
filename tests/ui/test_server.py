"""The server's parts, without a socket. tests/browser/test_privacy.py runs them together."""

import ast
import asyncio
import gc
import signal
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from spkexplore.runtime.budget import MemoryBudgetError, reserve_memory
from spkexplore.runtime.paths import ROOT
from spkexplore.runtime.threads import map_threads
from spkexplore.ui import memory_budget, server
from spkexplore.ui.memory_budget import MemoryBudget, account_decoding, measure_bytes
from spkexplore.ui.server import LOOPBACK_HOSTS, get_allowed_hosts
from spkexplore.ui.tab import TabStore

MB = 1 << 20


@pytest.mark.parametrize(
    ("address", "extra_hosts", "expected"),
    [
        ("localhost", [], {*LOOPBACK_HOSTS}),
        ("::1", [], {*LOOPBACK_HOSTS}),
        ("127.0.0.2", ["proxy.test"], {*LOOPBACK_HOSTS, "127.0.0.2", "proxy.test"}),
        (None, [], set()),
        ("class.test", [], set()),
        (None, ["class.test"], {*LOOPBACK_HOSTS, "class.test"}),
    ],
)
def test_allowed_hosts(address, extra_hosts, expected):
    assert set(get_allowed_hosts(address, extra_hosts)) == expected


def test_only_one_module_imports_streamlits_private_api():
    paths = [*(ROOT / "spkexplore").rglob("*.py"), *(ROOT / "pages").glob("*.py"), ROOT / "app.py"]
    importers = {
        path.name
        for path in paths
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        and (node.module or "").startswith("streamlit")
        and node.module not in ("streamlit.components.v1", "streamlit.delta_generator")
    }
    assert importers == {"streamlit_internals.py"}


def test_expired_tab_frees_its_data_even_if_something_references_it():
    store, closed = TabStore(), []
    for _ in range(2):  # A reload may connect before the old connection has ended.
        store.connect_tab("token")
    tab = store.tabs["token"]
    tab.objects["voice"], tab.session_closers = np.ones(3), [lambda: closed.append(True)]
    voice = weakref.ref(tab.objects["voice"])
    for expected_count in (0, 1):
        store.disconnect_tab("token", timeout=0)
        assert store.remove_expired_tabs() == len(closed) == expected_count
    gc.collect()
    assert voice() is None and not store.tabs


def test_cleanup_failure_is_logged_and_stops_the_server(monkeypatch, caplog):
    signals = []
    monkeypatch.setattr(server, "_CLEANUP_INTERVAL", 0)
    monkeypatch.setattr(server, "TAB_STORE", SimpleNamespace())
    monkeypatch.setattr(signal, "raise_signal", signals.append)
    with ThreadPoolExecutor() as pool:  # Playwright may be running an event loop in this thread.
        pool.submit(asyncio.run, server.run_cleanup_loop()).result()
    assert signals == [signal.SIGTERM] and "AttributeError" in caplog.text


def test_measurement_counts_shared_arrays_once_and_a_view_as_its_base():
    array, table = np.zeros(1000, np.uint8), pd.DataFrame({"score": np.zeros(100)})
    value = {"a": [array[:1], array], "b": (bytes(50), table, "text")}
    assert measure_bytes(value, set()) == 1050 + table.memory_usage().sum()


@pytest.fixture
def store(monkeypatch):
    store = TabStore()
    store.connect_tab("token")
    monkeypatch.setattr(memory_budget, "TAB_STORE", store)
    monkeypatch.setattr(memory_budget, "MEMORY_BUDGET", MemoryBudget(100 * MB))
    return store


def test_budget_is_shared_by_concurrent_decodes_and_stored_data(store):
    with account_decoding():
        map_threads(reserve_memory, [10 * MB] * 6)
        with account_decoding(), pytest.raises(MemoryBudgetError, match=r"40 MB.*30 MB of 100"):
            reserve_memory(40 * MB)
        store.tabs["token"].objects["table"] = np.empty(50 * MB, np.uint8)
    with account_decoding():
        reserve_memory(40 * MB)
        with pytest.raises(MemoryBudgetError):
            reserve_memory(MB)
    store.tabs["token"].objects.clear()
    with account_decoding():
        reserve_memory(90 * MB)


def test_small_uploads_fit_when_large_ones_have_taken_their_share(store):
    with account_decoding():
        reserve_memory(90 * MB)
        with account_decoding() as small:
            reserve_memory(5 * MB)
            assert small.byte_count == 5 * MB


def test_large_uploads_are_decoded_one_at_a_time(store):
    def decode_large_upload():
        with account_decoding():
            reserve_memory(20 * MB)

    with ThreadPoolExecutor() as pool:
        with account_decoding():
            reserve_memory(20 * MB)
            second = pool.submit(decode_large_upload)
            assert wait([second], 0.2).not_done
        second.result(30)
