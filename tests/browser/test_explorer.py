"""The Explorer and the frame around it, as a visitor meets them in Chromium."""

import csv
import io
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from spkexplore import Condition, evaluate, verify
from spkexplore.audio.files import encode_audio
from tests.browser.serving import wait_until_idle

MARKUP_NAME = "<b>x<b> **x** =1+1 :red[x] $x$ www.example.com.wav"


def get_tile_texts(page):
    return page.locator(".tile b").all_inner_texts()


def format_eers(condition, systems=("t-norm", "ct-norm", "multi-snr-ct-norm")):
    return [f"{each.eer:.1f}%" for each in evaluate("voices", condition, systems).values()]


def press_button(page, name):
    page.get_by_role("button", name=name).locator("visible=true").first.click()
    wait_until_idle(page)


def download_file(page, button):
    with page.expect_download() as download_info:
        button.click()
    return download_info.value.path()


def upload_file(page, label, name, content):
    box = page.get_by_test_id("stFileUploader").filter(has_text=label)
    box.locator("input").set_input_files({"name": name, "mimeType": "", "buffer": content})


def encode_wav(*recordings):
    return encode_audio(np.concatenate([each.samples for each in recordings]), recordings[0].rate)


def test_from_the_home_page_to_a_pinned_comparison_and_a_teachers_link(visit, server):
    page, external_requests = visit(), []
    page.on(
        "request",
        lambda r: r.url.startswith((server, "blob:", "data:")) or external_requests.append(r),
    )
    noisy = format_eers(Condition("street", 5))
    assert page.locator(".headline b").all_inner_texts()[1:] == noisy[:2]
    page.get_by_role("button", name="A caller").click()
    page.wait_for_function("document.querySelector('audio').currentTime > 0")

    page.get_by_role("link", name="Move the noise yourself").click()
    page.wait_for_selector("[data-slot=det] .chart", timeout=120_000)
    wait_until_idle(page)
    assert get_tile_texts(page) == noisy
    press_button(page, "Pin")
    page.get_by_role("slider", name="Signal-to-noise ratio").press("ArrowRight")
    expect(page.get_by_text("street at 6 dB · pooled")).to_be_visible(timeout=60_000)
    wait_until_idle(page)
    assert get_tile_texts(page) == format_eers(Condition("street", 6))
    assert f"T-Norm, pinned: {noisy[0]}" in page.get_by_role("img", name="DET").text_content()

    page.go_back()
    expect(page.locator(".tile b")).to_have_text(noisy, timeout=60_000)
    page.go_forward()
    expect(page.get_by_text("street at 6 dB · pooled")).to_be_visible(timeout=60_000)
    page.get_by_role("link", name="spkexplore").click()
    page.wait_for_selector(".headline")
    page.get_by_role("link", name="Move the noise yourself").click()
    expect(page.get_by_text("street at 6 dB · pooled")).to_be_visible(timeout=60_000)
    assert page.url.endswith("/Explorer?snr=6")

    press_button(page, "Share")
    page.get_by_role("combobox", name="show only these").click()
    page.get_by_role("option", name="Noise", exact=True).click()
    link = page.get_by_test_id("stPopoverBody").locator("code")
    expect(link).to_contain_text("show=", timeout=30_000)
    assert parse_qs(urlsplit(link.text_content()).query) == {"snr": ["6"], "show": ["noise"]}
    assert not external_requests


def test_own_voice_survives_a_bad_file_and_its_name_stays_text(visit, voices):
    page = visit("Explorer?utterance=yours&add-noise=off&claim=(you)&systems=ct-norm")
    enrolment, test = encode_wav(*voices.background[:3]), encode_wav(*voices.background[3:5])
    upload_file(page, "Speech to test", MARKUP_NAME, test)
    expect(page.get_by_text("Add the noise to it")).to_be_visible(timeout=60_000)
    upload_file(page, "Speech to enrol", "me.wav", enrolment)
    verdict = page.get_by_test_id("stMain").get_by_test_id("stAlert").filter(has_text="against you")
    (decision,) = verify([enrolment], [test])
    expect(verdict).to_contain_text(f"score {decision.score:.1f}", timeout=60_000)
    assert MARKUP_NAME in verdict.inner_text().replace("\u2060", "")
    assert verdict.locator("a, b, .katex").count() == 0

    upload_file(page, "Speech to test", "notes.wav", b"not audio")
    expect(page.get_by_text("notes.wav: not audio")).to_be_visible(timeout=30_000)
    wait_until_idle(page)
    expect(verdict).to_contain_text(f"score {decision.score:.1f}")


def test_saved_files_match_the_page(visit, voices):
    page = visit("Explorer?systems=t-norm,pmc%2Bz-norm")
    tile_texts = get_tile_texts(page)
    assert (
        b"PMC + Z-Norm"
        in download_file(page, page.locator("[data-slot=det] button").first).read_bytes()
    )
    press_button(page, "Save")
    table = download_file(page, page.get_by_role("button", name="Scores as CSV").first)
    rows = list(csv.reader(io.StringIO(table.read_text("utf-8-sig"))))
    assert (len(rows) - 1) % (len(voices.test) * len(voices.enrol.speakers)) == 0 < len(rows) - 1
    report = download_file(page, page.get_by_role("button", name="Report with audio").first)

    page.context.set_offline(True)
    page.goto("about:blank")
    page.set_content(report.read_text())
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(page.get_by_text("claims to be")).to_contain_text("PMC + Z-Norm scores")
    assert page.locator("audio").count() == 4
    assert all(eer in page.locator(".js-plotly-plot").last.text_content() for eer in tile_texts)
    assert float(tile_texts[0][:-1]) == pytest.approx(
        float(page.locator("td").nth(2).inner_text()[:-1]), abs=0.051
    )


def test_stale_browser_message_does_not_undo_set_it_up(visit, server):
    page, sent, sockets = visit("Glossary"), [], []

    def intercept_socket(socket):
        sockets.append(socket.connect_to_server())
        socket.on_message(lambda message: (sent.append(message), sockets[-1].send(message)))

    page.route_web_socket("**/_stcore/stream", intercept_socket)
    page.goto(f"{server}/Explorer?systems=t-norm&mixtures=8&snr=6")
    wait_until_idle(page)
    page.get_by_role("slider", name="Signal-to-noise ratio").press("ArrowLeft")
    expect(page.locator(".st-key-line")).to_contain_text("street at 5 dB", timeout=30_000)
    wait_until_idle(page)
    stale_message = [message for message in sent if b"street" in message][-1]
    press_button(page, "Set it up")
    expect(page.locator(".st-key-line")).to_contain_text("babble at 5 dB", timeout=30_000)
    sockets[-1].send(stale_message)
    wait_until_idle(page)
    assert parse_qs(urlsplit(page.url).query)["noise"] == ["babble"]
    page.get_by_role("combobox", name="Noise").click()
    page.get_by_role("option", name="street").click()
    expect(page.locator(".st-key-line")).to_contain_text("street at 5 dB", timeout=30_000)
