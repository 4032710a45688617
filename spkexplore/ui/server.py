"""The server's start-up and its periodic cleanup, for `spkexplore` and `streamlit run app.py`."""

import asyncio
import ctypes
import gc
import ipaddress
import logging
import platform
import signal
import socket
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from spkexplore.runtime.paths import ROOT
from spkexplore.ui import streamlit_internals
from spkexplore.ui.endpoints import create_data_route
from spkexplore.ui.middleware import MIDDLEWARE
from spkexplore.ui.tab import TAB_STORE
from spkexplore.ui.warm_up import start_warm_up
from spkexplore.units import Seconds

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_CLEANUP_INTERVAL: Seconds = 0.5
_COLLECTION_INTERVAL: Seconds = 20
_MALLOC_OPTIONS = {-8: 1, -3: 32 << 20, -2: 256 << 20}  # M_ARENA_MAX, M_MMAP_THRESHOLD, M_TOP_PAD.


def get_allowed_hosts(address: str | None, extra_hosts: Sequence[str]) -> list[str]:
    """The `Host` names that a server on `address` accepts; empty for any.

    A server on a network cannot know its names, so it checks them only if `extra_hosts` has some.
    """
    try:
        is_loopback = address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        is_loopback = False
    if not (is_loopback or extra_hosts):
        return []
    return list(dict.fromkeys([*LOOPBACK_HOSTS, *filter(None, [address]), *extra_hosts]))


async def run_cleanup_loop() -> None:
    """Free the expired tabs. A failure stops the server, which would otherwise keep voices."""
    collection_time = time.monotonic()
    try:
        while True:
            await asyncio.sleep(_CLEANUP_INTERVAL)
            is_due = time.monotonic() - collection_time > _COLLECTION_INTERVAL
            if TAB_STORE.remove_expired_tabs() or is_due:
                streamlit_internals.remove_orphaned_media()
                gc.collect()  # Sessions and tracebacks are reference cycles.
                collection_time = time.monotonic()
    except Exception:
        logging.getLogger(__name__).exception(
            "Closed tabs could not be freed. Stopping the server."
        )
        signal.raise_signal(signal.SIGTERM)


def _configure_allocator() -> None:
    """Use one glibc arena, and keep freed blocks. By default each thread's arena stays as large as
    its largest job, and large blocks are returned to the system only to be requested again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def _announce_server() -> None:
    """Replaces Streamlit's welcome message, which looks up this machine's addresses outside."""
    address = st.get_option("server.address")
    is_wildcard = address in (None, "0.0.0.0", "::")
    host = "localhost" if is_wildcard else f"[{address}]" if ":" in address else address
    url = streamlit_internals.get_server_url(host)
    print(f"spkexplore is at {url}", flush=True)
    if is_wildcard:
        network_url = streamlit_internals.get_server_url(socket.gethostname())
        print(f"and, from other machines, at {network_url}", flush=True)
    if not st.get_option("server.headless"):
        streamlit_internals.open_browser(url)


@asynccontextmanager
async def _run_lifespan(app: st.App) -> AsyncIterator[None]:
    cleanup = asyncio.create_task(run_cleanup_loop())
    start_warm_up()
    _announce_server()
    yield
    cleanup.cancel()


def prepare_server() -> dict[str, Any]:
    """Configure this process, and return the keyword arguments of `st.App`."""
    streamlit_internals.apply_privacy_patches()
    _configure_allocator()
    hosts = get_allowed_hosts(st.get_option("server.address"), st.get_option("server.allowedHosts"))
    streamlit_internals.set_allowed_hosts(hosts)
    middleware = [Middleware(factory) for factory in MIDDLEWARE]
    return {"routes": [create_data_route()], "middleware": middleware, "lifespan": _run_lifespan}


def serve(options: Mapping[str, str], allowed_hosts: Sequence[str] = ()) -> None:
    """Run the dashboard until interrupted. `options` override .streamlit/config.toml."""
    streamlit_internals.apply_privacy_patches()
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += [f"--server.allowedHosts={host}" for host in allowed_hosts]
    streamlit_internals.run_streamlit([str(ROOT / "app.py"), *flags])
