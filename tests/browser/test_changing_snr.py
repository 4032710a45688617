"""The Changing SNR page, as a visitor uses it."""

import re
from urllib.parse import parse_qs, urlparse

from playwright.sync_api import expect

from spkexplore.audio.files import encode_audio
from spkexplore.corpus.loading import load_corpus
from tests.browser.serving import wait_until_idle

SINGLE_SYSTEM_URL = "Changing_SNR?prompted-systems=hmm"


def get_decoded_levels(page, chart):
    plot = page.locator(f".st-key-chart-{chart} .js-plotly-plot")
    return plot.evaluate("plot => plot.data.find(trace => trace.name == 'Decoded SNR').y")


def click_button(page, label):
    page.get_by_role("button", name=label).click()
    wait_until_idle(page)


def test_decoded_snr_follows_the_profile_and_the_transition_matrix(visit):
    page = visit(f"{SINGLE_SYSTEM_URL}&snr-shape=ramp-down&transitions=junk&corpus=voices")
    expect(page.get_by_text("This page needs transcripts")).to_be_visible()
    track = get_decoded_levels(page, "phrase")
    assert sum(track[:30]) / 30 > sum(track[-30:]) / 30 + 18
    click_button(page, "Never change")
    assert len(set(get_decoded_levels(page, "your-track"))) == 1

    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    grid.dblclick(position={"x": 125, "y": 88})  # From +18 dB to +18 dB: the row's only weight.
    page.locator("#portal input").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The +18 dB row needs")).to_be_visible(timeout=60_000)
    assert parse_qs(urlparse(page.url).query)["transitions"][0].split(",")[7] == "0"


def test_uploaded_prompts_enrol_and_test_the_visitor(visit):
    page, digits = visit(SINGLE_SYSTEM_URL), load_corpus("digits")
    page.get_by_text("Say it yourself").click()

    def upload_recording(samples):
        sound = {
            "name": "me.wav",
            "mimeType": "audio/wav",
            "buffer": encode_audio(samples, digits.rate),
        }
        page.locator('[class*="st-key-receiver-prompted-file"] input').set_input_files(sound)
        wait_until_idle(page)

    upload_recording(digits.enrol[0].samples[:7000])
    expect(page.get_by_text("is too short for its text")).to_be_visible()
    for recording in digits.enrol[:2]:
        expect(page.get_by_text(f"Say: {recording.text.lower()}")).to_be_visible()
        upload_recording(recording.samples)
    expect(page.get_by_text("of 33 speakers")).to_be_visible()
    click_button(page, "Forget my recordings (2)")
    expect(page.get_by_text("of 32 speakers")).to_be_visible()


def test_snr_grid_is_drawn_after_its_first_column(visit):
    page = visit(SINGLE_SYSTEM_URL)
    page.get_by_text("6 dB apart").click()
    plot = page.locator(".st-key-chart-model-by-snr")
    plot.scroll_into_view_if_needed(timeout=180_000)
    first_column = plot.locator(".heatmap-label text").filter(has_text=re.compile(r"^\d+$"))
    expect(first_column.nth(8)).to_be_visible(timeout=60_000)
    expect(page.locator(".st-key-chart-selection .js-plotly-plot")).to_be_visible()


def test_plotly_registers_only_used_trace_types(visit):
    """It fails if plotly.js's bundle changes shape, after which pages would work but open later."""
    assert visit("From_sound_to_features").evaluate("window.plotlyParts.length") > 20


def test_matrix_keeps_keyboard_focus_between_edits(visit):
    page = visit(SINGLE_SYSTEM_URL)
    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 125, "y": 88})
    for digit in "123":  # Enter opens a cell, and then commits it and moves down.
        page.keyboard.press("Enter")
        page.locator("#portal input").fill(f"0.0{digit}")
        page.keyboard.press("Enter")
        page.wait_for_url(re.compile(rf"%2C0\.0{digit}%2C"))
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning", timeout=30_000
        )
    values = parse_qs(urlparse(page.url).query)["transitions"][0].split(",")
    assert values[7:22:7] == ["0.01", "0.02", "0.03"]
