"""Receiving the user's files and recordings.

Each is decoded on arrival, in the scheduler's queue and within the memory budget, and only the
result is stored in the tab. The widget is then emptied, so a bad file loses no earlier upload.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from spkexplore.corpus.recordings import Recording
from spkexplore.errors import InputError
from spkexplore.experiment.verification import load_voice
from spkexplore.runtime.budget import MemoryBudgetError
from spkexplore.ui.memory_budget import account_decoding
from spkexplore.ui.middleware import REFUSAL_PREFIX
from spkexplore.ui.scheduler import Priority, acquire_slot
from spkexplore.ui.streamlit_internals import UploadedFile, remove_uploaded_file
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown

MAX_LIST_MINUTES = 60
type UploadHandler = Callable[[bytes, str], None]
_PRIVACY_NOTE = "It stays in this tab's memory on the server, and is never written to disk."


@dataclass
class _Receiver:
    """One upload widget's state. Incrementing `generation` changes its key, which empties it.

    A click during a decode starts a second, concurrent run, so `handled_ids` prevents a repeat.
    """

    generation: int = 0
    errors: list[str] = field(default_factory=list)
    handled_ids: set[str] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def receive_files(self, value: Any, on_upload: UploadHandler, base_name: str | None) -> None:
        """Handle the new files in a widget's `value`. `base_name` replaces their own names."""
        values = value if isinstance(value, list) else [value]
        files = [file for file in values if isinstance(file, UploadedFile)]
        with self.lock:
            new_files = [file for file in files if file.file_id not in self.handled_ids]
            if new_files:
                self.errors = []
            for file in new_files:
                name = f"{base_name} {self.generation + 1}" if base_name else file.name
                try:
                    _handle_file(file.getvalue(), name, on_upload)
                except MemoryBudgetError as error:
                    self.errors.append(f"{name}: {error}")
                except InputError as error:
                    self.errors.append(str(error))
                self.handled_ids.add(file.file_id)
                remove_uploaded_file(file.file_id)
                file.truncate(0)  # The widget's state references it until a later run ends.
            self.generation += bool(new_files)


def _handle_file(data: bytes, name: str, on_upload: UploadHandler) -> None:
    if data.startswith(REFUSAL_PREFIX):
        raise MemoryBudgetError(data.removeprefix(REFUSAL_PREFIX).decode())
    with acquire_slot(Priority.INTERACTIVE, tab=get_tab_state()), account_decoding():
        on_upload(data, name)


def _render_receiver(
    widget: Callable[..., Any], name: str, on_upload: UploadHandler, base_name: str | None = None
) -> None:
    receiver = get_tab_state().objects.setdefault(f"receiver:{name}", _Receiver())
    key = f"receiver-{name}-{receiver.generation}"
    receive = partial(receiver.receive_files, on_upload=on_upload, base_name=base_name)
    if value := widget(key=key, on_change=lambda: receive(st.session_state[key])):
        receive(value)  # This run has superseded the one that was decoding it.
        receiver.generation += 1
        st.rerun()
    for message in receiver.errors:
        st.error(escape_markdown(message), icon=":material/error:")


def render_file_upload(
    name: str, label: str, on_upload: UploadHandler, *, help: str, multiple: bool = False
) -> None:
    """Draw a file uploader that calls `on_upload(data, file_name)` once for each file, before the
    page reruns, and shows any `InputError` that it raises."""
    widget = partial(
        st.file_uploader, label, accept_multiple_files=multiple, help=f"{help} {_PRIVACY_NOTE}"
    )
    _render_receiver(widget, f"{name}-file", on_upload)


def render_recorder(name: str, label: str, on_upload: UploadHandler, *, help: str) -> None:
    """Draw a microphone input that calls `on_upload` as `render_file_upload` does."""
    widget = partial(st.audio_input, label, help=f"{help} {_PRIVACY_NOTE}")
    _render_receiver(widget, f"{name}-microphone", on_upload, base_name="Recording")


def get_recordings(name: str) -> list[Recording]:
    """The mutable list that `render_recording_list` fills under `name`."""
    return get_tab_state().objects.setdefault(f"voices:{name}", [])


def render_recording_list(
    name: str, label: str, *, help: str, multiple: bool = False
) -> list[Recording]:
    """Draw inputs for speech by file or microphone, and a removable list of the recordings.
    Unless `multiple` is true, a valid new recording replaces the previous one."""
    recordings = get_recordings(name)

    def add_recording(data: bytes, file_name: str) -> None:
        recording = load_voice(data, name=file_name)
        updated = [*recordings, recording] if multiple else [recording]
        if sum(each.seconds for each in updated) > 60 * MAX_LIST_MINUTES:
            raise InputError(
                f"{file_name}: makes over {MAX_LIST_MINUTES} minutes. Remove some first."
            )
        recordings[:] = updated

    def remove_recording(index: int) -> None:
        del recordings[index : index + 1]

    render_file_upload(name, label, add_recording, help=help, multiple=multiple)
    render_recorder(name, "Or record", add_recording, help=help)
    for index, recording in enumerate(recordings):
        render_remove_button(recording, f"remove-{name}-{index}", partial(remove_recording, index))
    return list(recordings)


def render_remove_button(recording: Recording, key: str, on_remove: Callable[[], None]) -> None:
    """Draw the recording's name and duration as a button that calls `on_remove`."""
    st.button(
        escape_markdown(f"{recording.name} ({recording.seconds:.1f} s)"),
        key=key,
        icon=":material/close:",
        type="tertiary",
        help="Forget this recording.",
        on_click=on_remove,
    )
