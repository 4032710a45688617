"""Every use of Streamlit's private API. pyproject.toml caps the version for this module's sake."""

import threading
import weakref
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser
from streamlit import cli_util, config, net_util, runtime
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.scriptrunner_utils.script_run_context import ThreadState
from streamlit.runtime.uploaded_file_manager import UploadedFile
lazy from streamlit.web import cli
lazy from streamlit.web.server import server_util
lazy from streamlit.web.server.starlette import starlette_websocket

__all__ = ["UploadedFile"]


def _replace_attribute(owner: object, name: str, value: object) -> None:
    getattr(owner, name)  # An attribute that has moved must raise, not be created.
    setattr(owner, name, value)


async def _read_without_copy(upload: Any) -> bytes:
    """The whole upload. `BytesIO.read` would double its memory; `getvalue` shares the buffer."""
    return upload.file._file.getvalue()


@cache
def apply_privacy_patches() -> None:
    """Change the behaviour for which Streamlit has no option."""
    # Both name an outside address, and run whenever a websocket has a foreign origin.
    _replace_attribute(net_util, "get_internal_ip", lambda: None)
    _replace_attribute(net_util, "get_external_ip", lambda: None)
    # An upload over a megabyte would be spooled to a temporary file. Zero disables that.
    _replace_attribute(MultiPartParser, "spool_max_size", 0)
    _replace_attribute(UploadFile, "read", _read_without_copy)
    execute_deferred = MediaFileManager.execute_deferred

    def execute_owned_download(manager: MediaFileManager, deferred_id: str) -> str:
        """Serve a generated download until its session's next full run. Streamlit gives it no
        owner, and deletes it after any two runs of any session: too late, or too early."""
        owner = manager._deferred_callables.get(deferred_id)
        url = execute_deferred(manager, deferred_id)
        file_id = url.rpartition("/")[2].partition(".")[0]
        with manager._lock:
            if owner and (metadata := manager._file_metadata.get(file_id)):
                metadata.mark_for_delete()
                if files := manager._files_by_session_and_coord.get(owner["session_id"]):
                    files[f"{owner['coordinates']}-download"] = file_id
        return url

    _replace_attribute(MediaFileManager, "execute_deferred", execute_owned_download)


def run_streamlit(arguments: list[str]) -> None:
    cli.main(["run", *arguments], prog_name="streamlit", standalone_mode=False)


def set_allowed_hosts(hosts: list[str]) -> None:
    config.set_option("server.allowedHosts", hosts)


def is_host_allowed(host: str | None) -> bool:
    """Whether `server.allowedHosts` admits the `Host` header `host`."""
    return starlette_websocket.is_host_allowed(host)


def get_server_url(host: str) -> str:
    return server_util.get_url(host)


def open_browser(url: str) -> None:
    cli_util.open_browser(url)


def get_runtime_reference() -> object:
    """A hashable token of the running server, or None without one."""
    return weakref.ref(runtime.get_instance()) if runtime.exists() else None


def add_media_file(content: bytes, media_type: str, slot: str) -> str | None:
    """Serve `content` for the current session, and return its path; None without a server."""
    if not runtime.exists():
        return None
    return runtime.get_instance().media_file_mgr.add(content, media_type, slot)


def remove_orphaned_media() -> None:
    runtime.get_instance().media_file_mgr.remove_orphaned_files()


def get_pending_upload_bytes() -> int:
    """The total size of the uploads that have been received and not yet read."""
    manager: Any = runtime.get_instance().uploaded_file_mgr if runtime.exists() else None
    return int(manager._total_bytes) if manager else 0


def remove_uploaded_file(file_id: str) -> None:
    if context := get_script_run_ctx():
        manager: Any = context.uploaded_file_mgr
        manager.remove_file(context.session_id, file_id)


def get_session_closer() -> Callable[[], None]:
    """A function, for the event loop, that closes this session and drops all that it references."""
    context, server = get_script_run_ctx(), runtime.get_instance()
    session = context and server.get_app_session(context.session_id)
    if not session:
        return lambda: None
    return partial(_close_session, weakref.ref(session))


def _close_session(reference: weakref.ref[Any]) -> None:
    if (session := reference()) is None:
        return
    runtime.get_instance().close_session(session.id)
    session.shutdown()  # The runtime does not shut down a session that has expired.
    # A loop variable of the runtime references the last active session indefinitely.
    session._fragment_storage.clear()
    session.session_state.clear()
    session.flush_browser_queue()
    remove_orphaned_media()  # A download is deleted on the second pass.


def is_history_navigation() -> bool:
    """Whether the browser's Back or Forward button caused this run."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


def get_running_fragment_ids() -> list[str]:
    """The fragments that this run is limited to; empty in a full run."""
    context = get_script_run_ctx()
    return (context and context.fragment_ids_this_run) or []


def get_current_fragment_id() -> str | None:
    return ThreadState.get().fragment_id


class RerunCancellationEvent(threading.Event):
    """Also set once the running fragment is queued to run again, which Streamlit would delay."""

    def __init__(self) -> None:
        super().__init__()
        context: Any = get_script_run_ctx()
        self._requests, self._fragment_ids = context.script_requests, get_running_fragment_ids()

    def is_rerun_queued(self) -> bool:
        queued_ids = set(self._requests._rerun_data.fragment_id_queue)
        return self._requests._state.name == "RERUN" and bool(queued_ids & set(self._fragment_ids))

    def is_set(self) -> bool:
        return self.is_rerun_queued() or super().is_set()
