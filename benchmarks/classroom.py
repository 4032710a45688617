"""A class on one server: `python -m benchmarks.classroom [--clients 60] [--seconds 600]`.

Each student is a client that makes a browser's requests to a server which this script starts on
loopback, with an empty cache. The class is on the Explorer, and its noise changes every two
minutes; with `--wander` each student picks a noise at random instead. Every 4 to 16 s a student
drags the SNR to a random value. One time in ten they upload a recording instead, drag three times
with it, and remove it. Exits with 1 on any error or leak.
"""

import argparse
import random
import re
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from streamlit.proto.WidgetStates_pb2 import WidgetState

from spkexplore.audio.files import encode_audio
from spkexplore.corpus.loading import load_corpus
from tests.browser.client import TabClient
from tests.browser.serving import run_server

NOISES = ("street", "babble", "car (simulated)", "factory", "white (generated)")
PREFETCH_THREAD_COUNT = 2  # As in web/frames.js.
_FILE_NAME_PATTERN = re.compile(rb"student(\d+)voice")
_VERDICT_PATTERN = re.compile(r"student\d+voice\S* against")


class Student:
    """One tab on the Explorer. `waits` holds the seconds that each action took, by its kind."""

    def __init__(self, url: str, index: int) -> None:
        self.index, self.random = index, random.Random(index)
        self.client = TabClient(url, "Explorer", "utterance=yours")
        self.waits: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.has_upload, self.has_left, self.prefetched_url = False, False, ""

    def time_action(self, kind: str, action: Callable[[], object]) -> None:
        """Run `action`, wait for the page's jobs and its verdict, and check what was received."""
        start_time = time.perf_counter()
        action()
        received = b"".join(self.client.received)
        self.client.wait_for_jobs()
        self.waits[kind].append(time.perf_counter() - start_time)
        self.errors += [e for e in self.client.get_errors() if not _VERDICT_PATTERN.search(e)]
        if set(map(int, _FILE_NAME_PATTERN.findall(received))) - {self.index}:
            self.errors.append(f"student {self.index} received another student's file name")
        alerts = " ".join(alert.body for alert in self.client.find_elements("alert"))
        if self.has_upload and not _VERDICT_PATTERN.search(alerts):
            self.errors.append(f"student {self.index} got no verdict on their upload")
        self.start_prefetch(is_touched=False)

    def start_prefetch(self, *, is_touched: bool) -> None:
        """Fetch the slider's frames in the background, when and as a browser does."""
        slider = self.client.get_component_data("live-snr")
        is_due = slider["prefetch"] == "at-once" or (is_touched and slider["prefetch"] != "never")
        if not is_due or slider["framesUrl"] == self.prefetched_url:
            return
        self.prefetched_url = url = slider["framesUrl"]
        values = iter([value for group in slider["fetchGroups"] for value in group])

        def fetch_frames() -> None:
            connection = HTTPConnection(urlsplit(self.client.url).netloc)
            for value in values:
                if self.has_left:
                    break
                try:
                    connection.request("GET", f"{url}/{value}?priority=prefetch")
                    response = connection.getresponse()
                    response.read()
                except OSError as error:
                    self.errors += [] if self.has_left else [f"frame {value}: {error!r}"]
                    break
                if response.status not in (200, 404):  # 404: the page has moved on.
                    self.errors.append(f"frame {value} gave status {response.status}")
                if response.status != 200:
                    break
            connection.close()

        for _ in range(PREFETCH_THREAD_COUNT):
            threading.Thread(target=fetch_frames, daemon=True).start()

    def drag_slider(self) -> None:
        self.start_prefetch(is_touched=True)
        time.sleep(self.random.uniform(0.3, 1))  # The thumb is held.
        value = str(self.random.randint(-10, 30))
        kind = "Drag with a verdict" if self.has_upload else "Drag"
        self.time_action(kind, lambda: self.client.send_component_message("live-snr", value))
        if self.client.get_component_data("live-frame")["value"] != value:
            self.errors.append(f"student {self.index} did not get the frame at {value} dB")

    def select_noise(self, label: str) -> None:
        state = WidgetState(id=self.client.find_elements("selectbox", "control-noise")[0].id)
        state.string_value = label
        self.time_action("Change of noise", lambda: self.client.run_page(state))

    def upload_recording(self) -> None:
        corpus, name = load_corpus(), f"student{self.index}voice.wav"
        wav = encode_audio(self.random.choice(corpus.test).samples, corpus.rate)
        self.has_upload = True
        self.time_action(
            "Upload with a verdict", lambda: self.client.upload_file("test-file", name, wav)
        )

    def remove_recording(self) -> None:
        self.has_upload = False
        self.time_action("Removal", lambda: self.client.click_button("remove-test"))


def run_student(url: str, index: int, seconds: float, wander: bool) -> Student:
    start_time, noise_index = time.monotonic(), 0
    time.sleep(random.Random(-index).uniform(0, min(10, seconds)))
    student = Student(url, index)
    student.time_action("Arrival", student.client.run_page)
    planned_actions: list[Callable[[], None]] = []
    while True:
        time.sleep(student.random.uniform(4, 16))
        if (elapsed := time.monotonic() - start_time) > seconds:
            student.has_left = True
            student.client.close()
            return student
        if noise_index != (due_index := int(elapsed / 120) % len(NOISES)):
            noise_index = due_index
            student.select_noise(student.random.choice(NOISES) if wander else NOISES[due_index])
        elif planned_actions:
            planned_actions.pop(0)()
        elif student.random.random() < 0.1:
            student.upload_recording()
            planned_actions = [*[student.drag_slider] * 3, student.remove_recording]
        else:
            student.drag_slider()


def print_waits(students: list[Student]) -> int:
    """Print the waits' quantiles for each kind of action, and return the number of actions."""
    waits: dict[str, list[float]] = defaultdict(list)
    for student in students:
        for kind, seconds in student.waits.items():
            waits[kind] += seconds
    waits["All (target: 95% in 2 s)"] = all_waits = [
        each for kind in waits.values() for each in kind
    ]
    for kind, seconds in waits.items():
        median, high = np.quantile(seconds, [0.5, 0.95])
        print(f"{kind:26}{len(seconds):6,} waits, median {median:5.2f} s, 95% {high:5.2f} s")
    return len(all_waits)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=60, choices=range(1, 201), metavar="1-200")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--wander", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as temporary:
        with run_server(environment={"SPKEXPLORE_CACHE": cache, "TMPDIR": temporary}) as server:
            url, process = server[0], psutil.Process(server[1].pid)
            teacher = Student(url, 0)  # Tries the first view and an upload, which trains the UBMs.
            teacher.client.run_page()
            teacher.upload_recording()
            teacher.has_left = True
            teacher.client.close()
            memory_mb, start_cpu = [], sum(process.cpu_times()[:2])
            with ThreadPoolExecutor(args.clients) as pool:
                futures = [
                    pool.submit(run_student, url, index, args.seconds, args.wander)
                    for index in range(1, args.clients + 1)
                ]
                while not all(future.done() for future in futures):
                    memory_mb.append(process.memory_info().rss >> 20)
                    time.sleep(1)
            cpu_seconds = sum(process.cpu_times()[:2]) - start_cpu
        errors = [f"{path} was written" for path in Path(temporary).rglob("*") if path.is_file()]
    students = [future.result() for future in futures]
    errors += [error for student in (teacher, *students) for error in student.errors]
    action_count = print_waits(students)
    peaks = ", ".join(str(part.max()) for part in np.array_split(memory_mb, min(5, len(memory_mb))))
    print(
        f"Server's processor time: {cpu_seconds:.0f} s, {cpu_seconds / action_count:.2f} s a wait\n"
        f"Peak memory in each fifth of the lesson: {peaks} MB (target 3,072, and level)\n"
        f"Errors and leaks: {len(errors)}"
    )
    for error in errors[:10]:
        print(f"  {error[:300]}")
    return int(bool(errors))


if __name__ == "__main__":
    raise SystemExit(main())
