"""Data that the browser fetches over HTTP without a rerun. Each request is a job of its tab."""

import asyncio
import secrets
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spkexplore.errors import InputError
from spkexplore.ui.browser import get_server_path
from spkexplore.ui.scheduler import Priority, submit_job
from spkexplore.ui.tab import TabState, get_tab_state

_MAX_REQUESTS_PER_ENDPOINT = 64


@dataclass(eq=False)
class _Endpoint:
    tab: weakref.ref[TabState]
    name: str
    version: str
    compute: Callable[[str], bytes]
    peek: Callable[[str], bytes | None] | None
    media_type: str
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    is_used: bool = True
    request_count: int = 0

    @property
    def is_published(self) -> bool:
        tab = self.tab()
        return tab is not None and tab.endpoints.get(self.name) is self


_ENDPOINTS = weakref.WeakValueDictionary[str, _Endpoint]()


def publish_endpoint(
    name: str,
    compute: Callable[[str], bytes],
    *,
    version: str,
    peek: Callable[[str], bytes | None] | None = None,
    media_type: str = "application/json",
) -> str:
    """Serve `compute(argument)` at the returned, unguessable URL followed by `/argument`.

    A request has interactive priority, or with `?priority=prefetch` that of a prefetch, and is
    cancelled when the browser aborts it. Responses are never cached by the browser.

    Parameters
    ----------
    name, version : The URL stays the same while both do. It expires when the tab publishes another
        `version` under `name`, or when a full run of the page does not publish `name`.
    compute : Must not call Streamlit. An `InputError` or `ValueError` gives status 400.
    peek : Returns the response without queueing if it is cached, and otherwise None.
    """
    tab = get_tab_state()
    endpoint = tab.endpoints.get(name)
    if endpoint is None or endpoint.version != version:
        endpoint = _Endpoint(weakref.ref(tab), name, version, compute, peek, media_type)
        tab.endpoints[name] = _ENDPOINTS[endpoint.token] = endpoint
    endpoint.compute, endpoint.peek, endpoint.is_used = compute, peek, True
    return get_server_path(f"api/data/{endpoint.token}")


@contextmanager
def remove_unused_endpoints() -> Iterator[None]:
    """Remove each endpoint that the block, if it runs to its end, does not publish."""
    endpoints = get_tab_state().endpoints
    for endpoint in list(endpoints.values()):
        endpoint.is_used = False
    yield
    for name, endpoint in list(endpoints.items()):
        if not endpoint.is_used:
            endpoints.pop(name, None)


async def _compute_content(endpoint: _Endpoint, request: Request) -> bytes | None:
    """The response's body, or None if the request was aborted or the endpoint removed."""
    argument = request.path_params["argument"]
    if endpoint.peek and (content := await run_in_threadpool(endpoint.peek, argument)) is not None:
        return content
    is_prefetch = request.query_params.get("priority") == "prefetch"
    priority = Priority.PREFETCH if is_prefetch else Priority.INTERACTIVE
    job = submit_job(partial(endpoint.compute, argument), priority, tab=endpoint.tab())
    result = asyncio.wrap_future(job.future)
    result.add_done_callback(lambda done: done.cancelled() or done.exception())  # Marks it read.
    try:
        while not result.done() and endpoint.is_published and not await request.is_disconnected():
            await asyncio.wait([result], timeout=0.1)
        return result.result() if result.done() and not result.cancelled() else None
    finally:
        job.cancel()


async def _handle_request(request: Request) -> Response:
    create_response = partial(Response, headers={"Cache-Control": "no-store"})
    endpoint = _ENDPOINTS.get(request.path_params["token"])
    if endpoint is None or not endpoint.is_published:
        return create_response(status_code=404)
    if endpoint.request_count >= _MAX_REQUESTS_PER_ENDPOINT:
        return create_response(status_code=429)
    endpoint.request_count += 1
    try:
        content = await _compute_content(endpoint, request)
    except (InputError, ValueError) as error:
        return create_response(str(error), 400, media_type="text/plain")
    finally:
        endpoint.request_count -= 1
    if content is None:
        return create_response(status_code=404)
    return create_response(content, media_type=endpoint.media_type)


def create_data_route() -> Route:
    return Route(get_server_path("api/data/{token}/{argument:path}"), _handle_request)
