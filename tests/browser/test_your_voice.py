"""The Your voice page, in Chromium."""

import re

from playwright.sync_api import expect

from spkexplore.audio.files import encode_audio
from tests.browser.serving import wait_until_idle

expect.set_options(timeout=30_000)


def press_button(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def test_enrol_by_microphone_and_file_then_save_forget_and_load(visit, voices):
    page = visit("Your_voice?snr=20")

    def upload_file(box, name, data):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        page.locator(f'[class*="st-key-receiver-{box}-file"] input').set_input_files(file)

    def record_speech(box, seconds):
        recorder = page.locator(f'[class*="st-key-receiver-{box}-microphone"]')
        recorder.get_by_role("button", name="Record", exact=True).click()
        expect(recorder).to_contain_text(re.compile(f"00:(0[{seconds}-9]|[1-5])"))
        press_button(recorder, "Stop recording")

    def list_enrolled(name):
        return page.locator("summary", has_text=re.compile(f"{re.escape(name)}: \\d+ s"))

    page.get_by_role("textbox", name="Name").fill("<b>x</b>")
    record_speech("enrol", 6)
    expect(list_enrolled("<b>x</b>")).to_be_visible()
    page.get_by_role("textbox", name="Name").fill("**x**")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Record **x**")).to_be_visible()
    upload_file(
        "enrol", "=1+1.wav", encode_audio(voices.test.of("dutch-pictures")[0].samples, voices.rate)
    )
    expect(list_enrolled("**x**")).to_be_visible()
    record_speech("your-voice-test", 4)
    expect(page.get_by_text("Is it <b>x</b>? Yes")).to_have_count(2)
    bars = page.get_by_role("img", name="Each person's score").first
    expect(bars.locator(".ytick")).to_have_text(["<b>x</b>", "**x**"])

    with page.expect_download() as download:
        press_button(page, "Save the enrolments")
    saved = download.value.path().read_bytes()
    sound = page.get_by_test_id("stAudio").last.evaluate("audio => audio.src")
    assert page.request.get(sound).ok
    press_button(page, "Forget every voice")
    expect(list_enrolled("**x**")).to_have_count(0)
    wait_until_idle(page)
    assert page.request.get(sound).status == 404

    upload_file("saved", "cut.spkvoices", saved[:-40])
    expect(page.get_by_text("is damaged")).to_be_visible()
    upload_file("saved", "whole.spkvoices", saved)
    expect(list_enrolled("<b>x</b>")).to_be_visible()
    expect(list_enrolled("**x**")).to_be_visible()
