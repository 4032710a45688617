"""The time to each page's first figure: `python -m benchmarks.first_figure [PAGE...]`.

Each page gets a new server on loopback with an empty model cache, and a new tab in Chromium. The
clock runs from the navigation, once the server answers. Run it twice if the kernels are uncompiled.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from spkexplore.ui.navigation import PAGES
from tests.browser.serving import launch_chromium, run_server

_FIGURE_SELECTOR = ".js-plotly-plot .main-svg, .sounds canvas"
_PAGES_WITHOUT_FIGURES = ("Your_voice", "Glossary")


def time_first_figure(browser: Any, path: str) -> float:
    """Seconds from opening the page at `path` until it has drawn a figure."""
    with (
        tempfile.TemporaryDirectory() as cache,
        run_server(environment={"SPKEXPLORE_CACHE": cache}) as (url, _),
        browser.new_context(viewport={"width": 1440, "height": 900}) as context,
    ):
        page = context.new_page()
        page.goto(f"{url}/_stcore/health", timeout=300_000)
        start_time = time.perf_counter()
        page.goto(f"{url}/{path}", wait_until="commit")
        page.wait_for_selector(_FIGURE_SELECTOR, state="attached", timeout=300_000)
        return time.perf_counter() - start_time


def main() -> None:
    names = ["Home", *(Path(page.file).stem[3:] for page in PAGES[1:])]
    names = [name for name in names if name not in _PAGES_WITHOUT_FIGURES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", choices=names, metavar="PAGE", help=", ".join(names))
    selected_names = parser.parse_args().pages or names
    with launch_chromium() as browser:
        for name in selected_names:
            seconds = time_first_figure(browser, "" if name == "Home" else name)
            print(f"{name:26}{seconds:5.1f} s (target 3)", flush=True)


if __name__ == "__main__":
    main()
