"""The dashboard's latencies in Chromium: `python -m benchmarks.dashboard [PART...]`.

Each part starts its own server on loopback. Run it on an idle machine.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from spkexplore.ui.controls import SNR_STEPS
from spkexplore.ui.navigation import PAGES
from tests.browser.dragging import hold_thumb, move_thumb
from tests.browser.serving import launch_chromium, run_server, wait_until_idle

VIEWPORT = {"width": 1440, "height": 900}
TIMEOUT_MS = 600_000
UNSEEN_NOISES = ("factory", "babble", "car")
COARSE_FRAME_COUNT = 6  # The current SNR, and every 10 dB.
PANEL_PART_COUNT = 5  # Four figures and the spectrograms.
# Resolves to the milliseconds from the next `event` until `count` parts under `selector` have been
# redrawn and the browser has painted them, or to ten seconds.
_STOPWATCH_SCRIPT = """([event, selector, count]) => { window.redrawn = new Promise((resolve) => {
  addEventListener(event, ({ timeStamp: start }) => {
    window.eventTime = start;
    const check = () => {
      const parts = [...document.querySelectorAll(`${selector} [data-drawn]`)];
      const done = parts.length === count && parts.every((part) => part.dataset.drawn > start);
      if (done || performance.now() - start > 10000) {
        setTimeout(() => resolve(performance.now() - start));
      } else requestAnimationFrame(check);
    };
    requestAnimationFrame(check);
  }, { once: true, capture: true });
}); }"""
_FRAMES_LOADED_SCRIPT = """(count) =>
  document.querySelector(".live-slider")?.dataset.frameCount >= count
  && performance.now() - (window.eventTime ?? 0)"""
_IS_OPEN_SCRIPT = """(title) => {
  const app = document.querySelector('[data-testid="stApp"]');
  if (!document.title.startsWith(title) || app?.dataset.testScriptState !== "notRunning") return;
  if (document.querySelector('[data-stale="true"], [data-testid="stProgress"]')) return;
  const undrawn = '[data-testid="stSkeleton"], [data-drawing], [data-fill]:empty,'
    + '[class*="st-key-chart-"]:not(:has(.chart)), [class*="st-key-click-"]:not(:has(.chart)),'
    + '[class*="st-key-sounds-"]:not(:has(.sounds)), [class*="st-key-slots-"]:not(:has(.slots))';
  const isVisible = (part) => {
    const { top, bottom } = part.getBoundingClientRect();
    return top < innerHeight && bottom >= 0;
  };
  return ![...document.querySelectorAll(undrawn)].some(isVisible);
}"""


def measure_start(browser: Any) -> None:
    """From the command to the first DET: with nothing compiled or trained, and then again."""
    with tempfile.TemporaryDirectory() as directory:
        environment = {"SPKEXPLORE_CACHE": directory, "NUMBA_CACHE_DIR": f"{directory}/numba"}
        for name in ("First", "Later"):
            page, start_time = browser.new_page(viewport=VIEWPORT), time.perf_counter()
            with run_server(environment=environment) as (url, _):
                page.goto(f"{url}/Explorer")
                page.wait_for_selector("[data-slot=det] [data-drawn]", timeout=TIMEOUT_MS)
                print(f"{name} start to a DET: {time.perf_counter() - start_time:.1f} s")
            page.close()


def _time_redraw(
    page: Any, event: str, selector: str, part_count: int, action: Callable[[], object]
) -> float:
    """Seconds from the `event` that `action` causes until the parts are repainted."""
    page.evaluate(_STOPWATCH_SCRIPT, [event, selector, part_count])
    action()
    return page.evaluate("window.redrawn") / 1000


def _wait_for_frames(page: Any, count: int) -> float:
    """Seconds from the last timed event until the slider has `count` frames."""
    handle = page.wait_for_function(
        _FRAMES_LOADED_SCRIPT, arg=count, timeout=TIMEOUT_MS, polling=50
    )
    return handle.json_value() / 1000


def _measure_pointer_moves(page: Any) -> None:
    indices = [*range(16, len(SNR_STEPS)), *range(len(SNR_STEPS) - 2, -1, -1), *range(1, 16)]
    hold_thumb(page)
    latencies = [
        _time_redraw(page, "pointermove", ".panels", PANEL_PART_COUNT, partial(move_thumb, page, i))
        for i in indices
    ]
    page.mouse.up()
    median, slow = 1000 * np.quantile(latencies, (0.5, 0.95))
    print(f"Pointer move to four repainted panels: median {median:.0f} ms, 95% {slow:.0f} ms")


def _measure_noise(page: Any, noise: str) -> None:
    page.get_by_role("combobox", name="Noise").first.click()
    option = page.get_by_role("option", name=noise).first
    exact = _time_redraw(page, "pointerup", ".panels", PANEL_PART_COUNT, option.click)
    coarse, fine = (_wait_for_frames(page, n) for n in (COARSE_FRAME_COUNT, len(SNR_STEPS)))
    print(f"  {noise}: exact panels {exact:.2f} s, every 10 dB {coarse:.1f} s, all {fine:.1f} s")
    wait_until_idle(page)


def measure_drag(browser: Any) -> None:
    """The slider once its frames have arrived, and the wait for the frames of another noise."""
    with (
        tempfile.TemporaryDirectory() as directory,
        run_server(environment={"SPKEXPLORE_CACHE": directory}) as (url, process),
    ):
        page, server = browser.new_page(viewport=VIEWPORT), psutil.Process(process.pid)
        page.goto(f"{url}/Explorer")
        _wait_for_frames(page, len(SNR_STEPS))
        while server.cpu_percent(1) > 10:  # The server is computing other pages' default views.
            pass
        _measure_pointer_moves(page)
        print("A noise never seen:")
        for noise in UNSEEN_NOISES:
            _measure_noise(page, noise)
        print("A noise whose frames are cached:")
        _measure_noise(page, "street")
        print(f"Server memory: {server.memory_info().rss / 2**20:.0f} MB")
        page.close()


def measure_phrase(browser: Any) -> None:
    """From choosing another phrase on the Changing SNR page to its redrawn figure."""
    with run_server() as (url, _):
        page, latencies = browser.new_page(viewport=VIEWPORT), []
        page.goto(f"{url}/Changing_SNR")
        wait_until_idle(page, 600)
        for index in range(1, 10):
            page.get_by_role("combobox", name="Who speaks").click()
            option = page.get_by_role("option", selected=False).nth(index % 5)
            latencies.append(
                _time_redraw(page, "pointerup", ".st-key-chart-phrase", 1, option.click)
            )
            wait_until_idle(page)
        print(f"Another phrase: median {np.median(latencies):.2f} s, max {max(latencies):.2f} s")
        page.close()


def _time_page_load(page: Any, title: str, navigate: Callable[[], object]) -> float:
    """Seconds from `navigate()` until the page's jobs have ended and its viewport is drawn."""
    start_time = time.perf_counter()
    navigate()
    page.wait_for_function(_IS_OPEN_SCRIPT, arg=title, timeout=TIMEOUT_MS, polling=50)
    duration = time.perf_counter() - start_time
    wait_until_idle(page)
    return duration


def measure_pages(browser: Any) -> None:
    """Each page by the previous page's link, for the server's first and second visitors, and by
    its URL in a new browser context."""
    durations: dict[str, list[float]] = {entry.title: [] for entry in PAGES}
    with run_server() as (url, _):
        for _visitor in range(2):
            page = browser.new_page(viewport=VIEWPORT)
            page.goto(f"{url}/Glossary")
            wait_until_idle(page, 600)
            for entry in PAGES:
                name = "spkexplore" if entry is PAGES[0] else f"Next: {entry.title}"
                link = page.get_by_role("link", name=name).element_handle()
                navigate = partial(link.evaluate, "link => link.click()")
                durations[entry.title].append(_time_page_load(page, entry.title, navigate))
            page.close()
        for entry in PAGES:
            path = "" if entry is PAGES[0] else Path(entry.file).stem[3:]
            page = browser.new_page(viewport=VIEWPORT)
            navigate = partial(page.goto, f"{url}/{path}", wait_until="commit")
            durations[entry.title].append(_time_page_load(page, entry.title, navigate))
            page.close()
    print(f"{'':26}first  warm  by URL")
    for title, (first, warm, by_url) in durations.items():
        print(f"{title:26}{first:5.1f} {warm:5.1f} {by_url:5.1f}")


def main() -> None:
    functions = (measure_start, measure_drag, measure_phrase, measure_pages)
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="default: all")
    with launch_chromium() as browser:
        for name in parser.parse_args().parts or parts:
            parts[name](browser)


if __name__ == "__main__":
    main()
