"""A real server on loopback and a real Chromium, for browser tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)

_IS_IDLE_SCRIPT = """() => {
  const app = document.querySelector('[data-testid="stApp"]');
  const busy = '[data-stale="true"], [data-testid="stSkeleton"], [data-drawing],'
    + '[data-testid="stProgress"], [class*="st-key-slots-"]:not(:has(.slots)),'
    + '.stApp:has(.st-key-live-frame) :is(.live-slider[data-waiting], [data-fill]:empty),'
    + '[class*="st-key-chart-"]:not(:has(.chart)), [class*="st-key-sounds-"]:not(:has(.sounds))';
  const idle = app?.dataset.testScriptState === 'notRunning'
    && document.querySelector('.st-key-bar') && !document.querySelector(busy);
  window.idleSince = idle ? window.idleSince ?? performance.now() : null;
  return idle && performance.now() - window.idleSince > 300;
}"""


@contextmanager
def run_server(
    *arguments: str,
    environment: dict[str, str] | None = None,
    log: Any = subprocess.DEVNULL,
    program: Sequence[str] = (sys.executable, "-m", "spkexplore"),
    working_directory: Path = ROOT,
    port: int = 0,
) -> Iterator[tuple[str, subprocess.Popen]]:
    """Run the dashboard on `port`, by default a free one, and yield its URL and process."""
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    flags = ["--no-browser", f"--port={port}"]
    if "streamlit" in program:
        flags = ["--server.headless=true", f"--server.port={port}"]
    command = [*program, *flags, *arguments]
    env = os.environ | (environment or {})
    process = subprocess.Popen(command, cwd=working_directory, env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The dashboard did not start.")
            time.sleep(0.05)
        yield f"http://localhost:{port}", process
    finally:
        process.kill()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def launch_chromium(microphone: Path | None = None) -> Iterator[Any]:
    """A headless browser whose microphone plays the WAV file `microphone` in a loop."""
    from playwright.sync_api import sync_playwright

    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={microphone}"] if microphone else []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


def wait_until_idle(page: Any, timeout: float = 300) -> None:
    """Wait until the page has finished running, jobs included, and fail if it shows a traceback."""
    page.evaluate("window.idleSince = null")
    page.wait_for_function(_IS_IDLE_SCRIPT, timeout=1000 * timeout, polling=50)
    tracebacks = page.get_by_test_id("stException").all_inner_texts()
    assert not tracebacks, tracebacks[0]
