"""Components that run in the browser: the JavaScript modules in `web/`.

This server serves everything, plotly.js included, so a page contacts no other host.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components.v1 import declare_component

from spkexplore.ui.streamlit_internals import add_media_file, get_runtime_reference
from spkexplore.units import Seconds

WEB_DIRECTORY = Path(__file__).parent / "web"


def get_server_path(path: str) -> str:
    """`path` as an absolute URL path, under `server.baseUrlPath`."""
    base_path = st.get_option("server.baseUrlPath").strip("/")
    return "/" + "/".join(filter(None, [base_path, path.lstrip("/")]))


@lru_cache(maxsize=32)
def _get_module_url(module: str, runtime: object) -> str:
    """The URL as a JavaScript literal. Declaring a directory makes `runtime` serve it."""
    component_name = declare_component("web", path=WEB_DIRECTORY).name
    declare_component("plotly", path=str(files("plotly") / "package_data"))
    return json.dumps(get_server_path(f"component/{component_name}/{module}.js"))


def preload_module(module: str, *, delay: Seconds = 0) -> None:
    """Make the browser load web/<module>.js after `delay`, before a component imports it."""
    url = _get_module_url(module, get_runtime_reference())
    script = f"setTimeout(() => import({url}), {1000 * delay:g})"
    st.html(f"<div></div><script>{script}</script>", width="content", unsafe_allow_javascript=True)


@lru_cache(maxsize=32)
def _register_component(module: str, runtime: object) -> Callable[..., Any]:
    """Register the component once with each `runtime`."""
    url = _get_module_url(module, runtime)
    loader = f"""const {{ show }} = await import(new URL({url}, location.href));
        export default ({{ parentElement, data, setTriggerValue }}) => show(
          parentElement,
          JSON.parse(new TextDecoder().decode(data)),
          (message) => setTriggerValue("message", message),
        );"""
    return st.components.v2.component(f"spkexplore_{module}", js=loader, isolate_styles=False)


def mount_component(
    module: str,
    data: Any,
    *,
    key: str,
    height: int | None = None,
    on_message: Callable[[Any], None] | None = None,
) -> None:
    """Call `show(element, data, send)` of web/<module>.js, and again whenever `data` changes.
    A message that the module passes to `send` reaches `on_message`, and then the page reruns."""
    component = _register_component(module, get_runtime_reference())
    payload = json.dumps(data, separators=(",", ":")).encode()
    key = key.replace("__", "-")  # Streamlit reserves the double underscore.

    def handle_message() -> None:
        if on_message:
            on_message(st.session_state[key]["message"])

    component(data=payload, key=key, height=height or "content", on_message_change=handle_message)


def publish_media(content: bytes, media_type: str, slot: str) -> str:
    """An unguessable URL for `content`, valid until this tab's `slot` is reused or not drawn."""
    path = add_media_file(content, media_type, slot)
    return get_server_path(path) if path else ""
