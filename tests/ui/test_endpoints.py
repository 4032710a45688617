"""Per-tab HTTP endpoints, called as an ASGI application."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette

from spkexplore.runtime.threads import Cancelled, get_task_context, raise_if_cancelled
from spkexplore.ui import endpoints
from spkexplore.ui.endpoints import create_data_route, publish_endpoint, remove_unused_endpoints
from spkexplore.ui.tab import TabState


@pytest.fixture(autouse=True)
def tab(monkeypatch):
    tab = TabState()
    monkeypatch.setattr(endpoints, "get_tab_state", lambda: tab)


def fetch(path, query="", abort_event=None):
    """The (status, body) of a GET request, which is aborted once `abort_event` is set."""
    messages = []

    async def receive():
        while not (abort_event and abort_event.is_set()):
            await asyncio.sleep(0.01)
        return {"type": "http.disconnect"}

    async def send(message):
        messages.append(message)

    scope = {"type": "http", "method": "GET", "path": path, "query_string": query.encode()}
    request = Starlette(routes=[create_data_route()])(scope | {"headers": []}, receive, send)
    with ThreadPoolExecutor() as pool:  # Playwright may be running an event loop in this thread.
        pool.submit(asyncio.run, request).result()
    assert (b"cache-control", b"no-store") in messages[0]["headers"]
    return messages[0]["status"], messages[1]["body"]


def test_request_runs_at_its_priority_unless_the_response_is_cached():
    def compute(argument):
        return f"{int(argument)} {get_task_context().priority.name}".encode()

    url = publish_endpoint("frames", compute, version="a", peek={"7": b"cached"}.get)
    assert fetch(f"{url}/5") == (200, b"5 INTERACTIVE")
    assert fetch(f"{url}/5", "priority=prefetch") == (200, b"5 PREFETCH")
    assert fetch(f"{url}/7") == (200, b"cached")
    assert fetch(f"{url}/junk")[0] == 400


def test_url_expires_with_its_version_or_when_it_is_no_longer_published():
    first, same, second = (publish_endpoint("frames", str.encode, version=v) for v in "aab")
    assert first == same != second
    assert [fetch(f"{url}/x")[0] for url in (first, second)] == [404, 200]
    with remove_unused_endpoints():
        pass
    assert fetch(f"{second}/x")[0] == 404


def test_aborted_request_cancels_its_job():
    started, cancelled = threading.Event(), threading.Event()

    def compute(argument):
        started.set()
        with pytest.raises(Cancelled):
            while True:
                time.sleep(0.005)
                raise_if_cancelled()
        cancelled.set()

    fetch(f"{publish_endpoint('frames', compute, version='a')}/x", abort_event=started)
    assert cancelled.wait(30)
