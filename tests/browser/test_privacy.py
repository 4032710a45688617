"""The lifetime of a tab's recordings, the host check and the upload budget, on a real server."""

import sys
import time
from http.client import HTTPConnection
from socket import create_connection
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from spkexplore.audio.files import encode_audio
from tests.browser.client import TabClient
from tests.browser.serving import run_server, wait_until_idle

CLOSED_TIMEOUT = 3
GUARD = (sys.executable, "-m", "tests.browser.loopback_guard")
ENVIRONMENT = {
    "SPKEXPLORE_LOOK_AHEAD": "0",
    "SPKEXPLORE_UPLOAD_MB": "12",
    "STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": str(CLOSED_TIMEOUT),
}


@pytest.fixture(scope="module")
def url():
    program = (*GUARD, "spkexplore")
    with run_server("--allow-host=proxy.test", environment=ENVIRONMENT, program=program) as server:
        yield server[0]


@pytest.fixture(scope="module")
def streamlit_url():
    with run_server(environment=ENVIRONMENT, program=(*GUARD, "streamlit", "run", "app.py")) as s:
        yield s[0]


@pytest.fixture
def speech(voices, request):
    """A WAV that differs between tests, since equal audio shares one media URL."""
    samples = voices.enrol[0].samples[len(request.node.name) :][: 5 * voices.rate]
    return encode_audio(samples, voices.rate)


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        yield context


def enrol_with_client(url, speech):
    client = TabClient(url, "Your_voice")
    client.run_page()
    client.upload_file("enrol-file", "me.wav", speech)
    return client, url + client.find_elements("audio")[0].url


def enrol_in_browser(context, url, speech):
    page = context.new_page()
    page.goto(f"{url}/Your_voice")
    wait_until_idle(page)
    file = {"name": "me.wav", "mimeType": "audio/wav", "buffer": speech}
    page.locator('[class*="st-key-receiver-enrol-file"] input').set_input_files(file)
    page.locator("audio[src*=media]").wait_for(state="attached")
    wait_until_idle(page)
    return page, page.locator("audio[src*=media]").evaluate("audio => audio.src")


def get_response(url, host=None):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET", parts.path or "/", headers={"Host": host or parts.netloc})
    response = connection.getresponse()
    connection.close()
    return response


def wait_until_not_served(media_url, timeout):
    deadline = time.monotonic() + timeout
    while get_response(media_url).status != 404:
        assert time.monotonic() < deadline, f"{media_url} is still served"
        time.sleep(0.2)


def is_websocket_accepted(url, host, origin):
    """The connection goes to `url`; `host` and `origin` are only header values."""
    with create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        try:
            with connect(f"ws://{host}/_stcore/stream", sock=connection, origin=origin, proxy=None):
                return True
        except InvalidStatus:
            return False


@pytest.mark.parametrize("launcher", ["url", "streamlit_url"])
def test_foreign_hosts_and_origins_are_refused_without_any_outside_lookup(launcher, request):
    url = request.getfixturevalue(launcher)
    assert not is_websocket_accepted(url, "foreign.test", "http://foreign.test")
    assert not is_websocket_accepted(url, "localhost", "http://foreign.test")
    assert is_websocket_accepted(url, "localhost", "http://localhost")  # The guard has not exited.
    statuses = [get_response(url, host).status for host in ("foreign.test", "127.0.0.1", "[::1]:1")]
    assert statuses == [400, 200, 200]


def test_allow_host_admits_a_proxy(url):
    assert get_response(url, "proxy.test:443").status == 200
    assert is_websocket_accepted(url, "proxy.test", "https://proxy.test")


@pytest.mark.parametrize("launcher", ["url", "streamlit_url"])
def test_last_tab_is_freed_after_it_closes_and_its_media_is_never_cached(launcher, request, speech):
    client, media_url = enrol_with_client(request.getfixturevalue(launcher), speech)
    response = get_response(media_url)
    assert (response.status, response.headers["Cache-Control"]) == (200, "no-store")
    client.close()
    wait_until_not_served(media_url, 3 * CLOSED_TIMEOUT)
    reopened = TabClient(client.url, client.page, token=client.token)
    reopened.run_page()
    assert not reopened.find_elements("audio")
    reopened.close()


def test_recordings_survive_a_lost_connection_for_longer_than_a_closed_tab(url, speech):
    client, _ = enrol_with_client(url, speech)
    client.drop_connection()
    time.sleep(1.5 * CLOSED_TIMEOUT)
    for token, expected_count in ((client.token, 1), (None, 0)):
        other = TabClient(url, client.page, token=token)
        other.run_page()
        assert len(other.find_elements("audio")) == expected_count
        other.close()


def test_recordings_survive_a_reload_but_not_closing_and_reach_no_other_tab(context, url, speech):
    page, media_url = enrol_in_browser(context, url, speech)
    page.reload()
    wait_until_idle(page)
    expect(page.locator("audio[src*=media]")).to_have_count(1)
    with context.expect_page() as opened:
        page.evaluate("window.open(location.href)")  # It copies the tab's sessionStorage.
    wait_until_idle(opened.value)
    expect(opened.value.locator("audio[src*=media]")).to_have_count(0)
    assert get_response(media_url).status == 200
    context.close()
    wait_until_not_served(media_url, 3 * CLOSED_TIMEOUT)


def test_forgetting_stops_serving_the_recordings_and_the_saved_file(context, url, speech):
    page, media_url = enrol_in_browser(context, url, speech)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the enrolments").click()
    for _ in range(2):  # Other tabs' runs must not delete the file.
        other = TabClient(url, "Glossary")
        other.run_page()
        other.close()
    response = get_response(download.value.url)
    assert (response.status, response.headers["Cache-Control"]) == (200, "no-store")
    page.get_by_role("button", name="Forget every voice").click()
    expect(page.locator("audio[src*=media]")).to_have_count(0, timeout=30_000)
    wait_until_idle(page)
    assert get_response(download.value.url).status == get_response(media_url).status == 404


def test_a_server_restart_is_reported_without_any_click(context, speech):
    with run_server(environment=ENVIRONMENT) as (url, _):
        page, _ = enrol_in_browser(context, url, speech)
    with run_server(environment=ENVIRONMENT, port=urlsplit(url).port):
        expect(page.get_by_text("recordings and uploads are gone")).to_be_visible(timeout=90_000)
        wait_until_idle(page)
        expect(page.locator("audio[src*=media]")).to_have_count(0)


def test_an_upload_past_the_budget_is_refused_by_name_and_loses_nothing(url, speech, voices):
    client, media_url = enrol_with_client(url, speech)
    client.upload_file("enrol-file", "large.wav", np.zeros(14 << 20, np.uint8).tobytes())
    (message,) = client.get_errors()
    assert message.startswith("large.wav") and "14 MB" in message and "of 12 MB" in message
    assert get_response(media_url).status == 200
    client.upload_file("enrol-file", "again.wav", encode_audio(voices.test[0].samples, voices.rate))
    assert not client.get_errors() and len(client.find_elements("button", "unenrol")) == 2
    client.close()
