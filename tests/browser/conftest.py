"""One server and one Chromium for all the browser tests; each test gets fresh tabs."""

import os

import numpy as np
import pytest

from spkexplore.audio.files import encode_audio
from tests.browser.serving import CHROMIUM, launch_chromium, run_server, wait_until_idle


@pytest.fixture(scope="session")
def server():
    """The dashboard's URL. Prefetching is off, since it would slow the other tests."""
    with run_server(environment={"SPKEXPLORE_LOOK_AHEAD": "0"}) as (url, _):
        yield url


@pytest.fixture(scope="session")
def browser(voices, tmp_path_factory):
    """Its microphone plays the tests of the built-in speaker `english-prompts`."""
    if CHROMIUM is None:
        abort_test = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        abort_test("Chromium is not on PATH")
    speech = np.concatenate([test.samples for test in voices.test.of("english-prompts")])
    microphone = tmp_path_factory.mktemp("microphone") / "speech.wav"
    microphone.write_bytes(encode_audio(speech, voices.rate))
    with launch_chromium(microphone) as instance:
        yield instance


@pytest.fixture
def visit(browser, server):
    """`visit("Explorer?snr=0")` opens a tab in a new context, and waits until it is idle."""
    contexts = []

    def open_tab(path="", *, width=1440, height=900, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.goto(f"{server}/{path}")
        wait_until_idle(page)
        return page

    yield open_tab
    for context in contexts:
        context.close()
