"""ASGI middleware around Streamlit: the host check, tab tokens, caching and upload admission."""

import re
import secrets
from pathlib import Path

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spkexplore.runtime.budget import MemoryBudgetError
from spkexplore.ui.memory_budget import MEMORY_BUDGET, open_reservation
from spkexplore.ui.streamlit_internals import is_host_allowed
from spkexplore.ui.tab import TAB_STORE, TOKEN_HEADER

REFUSAL_PREFIX = secrets.token_bytes(16)  # Starts the stand-in for a refused upload's content.
OFFLINE_TIMEOUT_FACTOR = 6  # A tab that is offline is kept this many times as long as a closed one.
_GOING_AWAY = 1001  # The close code that a browser sends when its tab closes or reloads.
_TOKEN_PROTOCOL = re.compile(r"spkexplore\.([0-9a-f]{32})\.([01])")
_TOKEN_SCRIPT = (Path(__file__).parent / "web" / "tab_token.js").read_bytes()


def check_host(app: ASGIApp) -> ASGIApp:
    """Refuse a foreign `Host` on every request. Streamlit checks websockets only."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_host_allowed(Headers(scope=scope).get("host")):
            message = "This host name is not allowed. Start spkexplore with --allow-host NAME."
            await PlainTextResponse(message, 400)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return handle_request


def disable_media_caching(app: ASGIApp) -> ASGIApp:
    """Keep audio and downloads out of the browser's disk cache."""
    media_path = f"/{st.get_option('server.baseUrlPath').strip('/')}/media/".replace("//", "/")

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        is_media = scope["type"] == "http" and scope["path"].startswith(media_path)
        await app(scope, receive, send_uncached if is_media else send)

    return handle_request


def inject_token_script(app: ASGIApp) -> ASGIApp:
    """Put web/tab_token.js in Streamlit's index.html, to run before the websocket opens."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        is_navigation = scope["type"] == "http" and "text/html" in Headers(scope=scope).get(
            "accept", ""
        )
        if not is_navigation or "/media/" in scope["path"]:
            await app(scope, receive, send)
            return
        for name in ("accept-encoding", "if-none-match", "if-modified-since"):
            del MutableHeaders(scope=scope)[name]

        async def send_with_script(message: Message) -> None:
            if message["type"] == "http.response.start":
                del MutableHeaders(scope=message)["content-length"]
            elif message.get("body", b"").lstrip().startswith((b"<!--", b"<!DOCTYPE")):
                script = b"<head><script>%s</script>" % _TOKEN_SCRIPT
                message["body"] = message["body"].replace(b"<head>", script, 1)
            await send(message)

        await app(scope, receive, send_with_script)

    return handle_request


def track_tabs(app: ASGIApp) -> ASGIApp:
    """Report each websocket to `TAB_STORE`, and pass its tab's token on in `TOKEN_HEADER`."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await app(scope, receive, send)
            return
        headers = MutableHeaders(scope=scope)
        match = _TOKEN_PROTOCOL.search(headers.get("sec-websocket-protocol", ""))
        token = headers[TOKEN_HEADER] = match[1] if match else secrets.token_hex(16)
        is_accepted, can_return = False, bool(match)

        async def send_tracked(message: Message) -> None:
            nonlocal is_accepted
            if message["type"] == "websocket.accept":
                is_accepted = True
                TAB_STORE.connect_tab(token, had_data=bool(match and match[2] == "1"))
            await send(message)

        async def receive_tracked() -> Message:
            nonlocal can_return
            message = await receive()
            if message["type"] == "websocket.disconnect" and message["code"] == _GOING_AWAY:
                can_return = False
            return message

        try:
            await app(scope, receive_tracked, send_tracked)
        finally:
            if is_accepted:
                factor = OFFLINE_TIMEOUT_FACTOR if can_return else 1
                timeout = factor * st.get_option("server.disconnectedSessionTTL")
                TAB_STORE.disconnect_tab(token, timeout)

    return handle_request


def admit_uploads(app: ASGIApp) -> ASGIApp:
    """Reserve memory for an upload before receiving it. Streamlit would show a refusal as a bare
    status code, so a refused file's content is replaced by `REFUSAL_PREFIX` and the reason."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "PUT":
            await app(scope, receive, send)
            return
        length = Headers(scope=scope).get("content-length", "")
        byte_count = (
            int(length) if length.isdecimal() else st.get_option("server.maxUploadSize") << 20
        )
        with open_reservation() as reservation:
            try:
                MEMORY_BUDGET.resize_reservation(reservation, byte_count)
            except MemoryBudgetError as error:
                receive = _replace_content(receive, REFUSAL_PREFIX + str(error).encode())
            await app(scope, receive, send)

    return handle_request


def _replace_content(receive: Receive, content: bytes) -> Receive:
    """Discard a multipart body but for its first part's headers, and give `content` instead."""

    async def receive_replacement() -> Message:
        head, has_more = b"", True
        while has_more:
            message = await receive()
            if message["type"] != "http.request":
                return message
            head += message.get("body", b"")[: 4096 - len(head)]
            has_more = message.get("more_body", False)
        boundary, part_headers = head.partition(b"\r\n")[0], head.partition(b"\r\n\r\n")[0]
        body = b"%s\r\n\r\n%s\r\n%s--\r\n" % (part_headers, content, boundary)
        return {"type": "http.request", "body": body, "more_body": False}

    return receive_replacement


MIDDLEWARE = (check_host, track_tabs, admit_uploads, disable_media_caching, inject_token_script)
