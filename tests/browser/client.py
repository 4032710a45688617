"""A browser tab without a browser: Streamlit's websocket protocol, for tests and benchmarks."""

import json
import secrets
import socket
import time
from typing import Any

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

_FINISHED = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


class TabClient:
    """One tab on `page` of the server at `url`. A `token` used before makes it that tab again.

    Attributes
    ----------
    elements : The (kind, protobuf, fragment_id) of each element on the page, by position.
    received : The raw messages of the last run.
    """

    def __init__(self, url: str, page: str, query: str = "", *, token: str | None = None) -> None:
        self.url, self.page, self.query = url, page, query
        self.token, self.session_id = token or secrets.token_hex(16), ""
        self.elements: dict[tuple[int, ...], tuple[str, Any, str]] = {}
        self.received: list[bytes] = []
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.get(f"{url}/_stcore/health")  # It sets the cookie that uploads need.
        protocols: Any = ["streamlit", "none", f"spkexplore.{self.token}.0"]
        self.socket = connect(
            f"{url.replace('http', 'ws')}/_stcore/stream",
            subprotocols=protocols,
            max_size=None,
            proxy=None,
            ping_interval=None,
        ).__enter__()

    def close(self) -> None:
        """Close the websocket as a browser does when its tab closes or reloads."""
        self.socket.close(code=1001)

    def drop_connection(self) -> None:
        """End the connection without a close frame, as a network failure does."""
        self.socket.socket.shutdown(socket.SHUT_RDWR)

    def _receive_message(self) -> Any:
        self.received.append(self.socket.recv(timeout=300, decode=False))
        message = ForwardMsg.FromString(self.received[-1])
        if message.HasField("new_session"):
            self.session_id = message.new_session.initialize.session_id
            fragment_ids = message.metadata.run.fragment_ids
            self.elements = {
                path: element
                for path, element in self.elements.items()
                if fragment_ids and element[2] not in fragment_ids
            }
        if message.HasField("page_info_changed"):
            self.query = message.page_info_changed.query_string
        if kind := message.delta.new_element.WhichOneof("type"):
            element = kind, getattr(message.delta.new_element, kind), message.delta.fragment_id
            self.elements[tuple(message.metadata.delta_path)] = element
        return message

    def run_page(self, *changes: Any, fragment_id: str = "") -> None:
        """Send changed widget states, and receive the run that they cause."""
        request, self.received = BackMsg(), []
        for text_input in self.find_elements("text_input"):  # A browser always sends its value.
            request.rerun_script.widget_states.widgets.add(id=text_input.id, string_value="")
        fragment_id = fragment_id or (self._get_fragment_id(changes[0].id) if changes else "")
        request.rerun_script.page_name, request.rerun_script.query_string = self.page, self.query
        request.rerun_script.widget_states.widgets.extend(changes)
        request.rerun_script.fragment_id = fragment_id
        self.socket.send(request.SerializeToString())
        while True:
            message = self._receive_message()
            if message.HasField("script_finished") and message.script_finished in _FINISHED:
                return

    def wait_for_jobs(self) -> None:
        """Poll the first progress bar every 0.3 s, as a browser does, until none is left."""
        while ids := [owner for kind, _, owner in self.elements.values() if kind == "progress"]:
            time.sleep(0.3)
            self.run_page(fragment_id=ids[0])

    def find_elements(self, kind: str, text: str = "") -> list[Any]:
        """The elements of `kind` whose id or label contains `text`."""
        return [
            body
            for element_kind, body, _ in self.elements.values()
            if element_kind == kind and text in getattr(body, "id", "") + getattr(body, "label", "")
        ]

    def get_component_data(self, key: str) -> Any:
        return json.loads(self.find_elements("bidi_component", key)[0].bytes)

    def get_errors(self) -> list[str]:
        """The text of each traceback and error message on the page."""
        alerts = [each.body for each in self.find_elements("alert") if each.format == each.ERROR]
        return [*map(str, self.find_elements("exception")), *(a.replace("\\", "") for a in alerts)]

    def click_button(self, text: str) -> None:
        self.run_page(WidgetState(id=self.find_elements("button", text)[0].id, trigger_value=True))

    def send_component_message(self, key: str, value: Any) -> None:
        """Do what a component's `send(value)` does."""
        component_id = self.find_elements("bidi_component", key)[0].id
        state = WidgetState(id=f"$$STREAMLIT_INTERNAL_KEY_{component_id}__events")
        state.json_trigger_value = json.dumps([{"event": "message", "value": value}])
        self.run_page(WidgetState(id=component_id, json_value="{}"), state)

    def _get_fragment_id(self, widget_id: str) -> str:
        elements = self.elements.values()
        return next((id_ for _, body, id_ in elements if getattr(body, "id", "") == widget_id), "")

    def upload_file(self, widget_text: str, name: str, content: bytes) -> None:
        request = BackMsg()
        request.file_urls_request.session_id = self.session_id
        request.file_urls_request.file_names.append(name)
        self.socket.send(request.SerializeToString())
        while not (message := self._receive_message()).HasField("file_urls_response"):
            pass
        urls = message.file_urls_response.file_urls[0]
        headers = {"X-Xsrftoken": self.http.cookies.get("_streamlit_xsrf") or ""}
        files = {"file": (name, content)}
        self.http.put(self.url + urls.upload_url, files=files, headers=headers).raise_for_status()
        state = WidgetState(id=self.find_elements("file_uploader", widget_text)[0].id)
        uploads = state.file_uploader_state_value.uploaded_file_info
        uploads.add(name=name, size=len(content), file_id=urls.file_id, file_urls=urls)
        self.run_page(state)
