"""The live slider in Chromium: what is drawn while the thumb is held, and what follows release."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import ndtri

from spkexplore import Condition, Settings, evaluate
from spkexplore.teaching.scenarios import SCENARIOS, run_demo
from tests.browser.dragging import get_slider, hold_thumb, locate_step, move_thumb
from tests.browser.serving import wait_until_idle

TIMEOUT = 120_000
EXPLORER = "Explorer?mixtures=8&noise=car"
TITLES = {"t-norm": "T-Norm", "ct-norm": "CT-Norm", "multi-snr-ct-norm": "Multi-SNR CT-Norm"}
HOLD_SKETCHES = """() => {
  const setTimer = window.setTimeout;
  window.setTimeout = (f, delay, ...rest) => setTimer(f, delay === 400 ? 1e6 : delay, ...rest);
}"""
# The centres of the DET's EER markers, in the coordinates of its x axis.
READ_EER_MARKERS = """(slot) => {
  const plot = slot.querySelector(".js-plotly-plot");
  const area = plot.querySelector(".nsewdrag").getBoundingClientRect();
  const [low, high] = plot.layout.xaxis.range;
  return [...slot.querySelectorAll(".chart-sketch path:not([fill=none])")].map((marker) => {
    const { left, right } = marker.getBoundingClientRect();
    return low + ((left + right) / 2 - area.left) / area.width * (high - low);
  });
}"""
RECORD_GAINS = """() => {
  const setTarget = AudioParam.prototype.setTargetAtTime;
  window.gains = [];
  AudioParam.prototype.setTargetAtTime = function (gain, ...rest) {
    window.gains.push(gain);
    return setTarget.call(this, gain, ...rest);
  };
}"""


def evaluate_at(snr, systems=tuple(TITLES), estimate="pooled"):
    return evaluate("voices", Condition("car", snr, estimate), systems, Settings(8))


def get_slot(page, name):
    return page.locator(f'[data-slot="{name}"]')


def expect_eers(page, results):
    texts = [f"{result.eer:.1f}%" for result in results.values()]
    expect(page.locator(".tile b")).to_have_text(texts, timeout=TIMEOUT)


def test_held_thumb_draws_what_evaluate_gives_with_no_rerun(visit, server):
    page, messages = visit("Glossary"), []
    page.on("websocket", lambda socket: socket.on("framesent", messages.append))
    page.goto(f"{server}/{EXPLORER}")
    wait_until_idle(page)
    page.evaluate(HOLD_SKETCHES)
    messages.clear()
    pictures = set()
    hold_thumb(page)
    for snr in (-7, 18):
        move_thumb(page, snr + 10)
        expect(get_slot(page, "condition")).to_contain_text(f" at {snr} dB", timeout=TIMEOUT)
        results = evaluate_at(snr)
        expect_eers(page, results)
        eers = np.array([result.eer for result in results.values()])
        markers = get_slot(page, "det").evaluate(READ_EER_MARKERS)
        assert markers == pytest.approx(ndtri(eers / 100), abs=0.015)
        for name, result in results.items():
            expect(get_slot(page, "det")).to_contain_text(f"{TITLES[name]}: {result.eer:.1f}%")
            far, frr = result.detection.rates_at(result.detection.eer_threshold)
            expect(get_slot(page, "scores")).to_contain_text(f"{far:.1f}% let in, {frr:.1f}%")
        choices = results["multi-snr-ct-norm"].scores.details["ubm_likelihoods"].argmax(axis=1)
        percents = 100 * np.bincount(choices, minlength=4) / len(choices)
        bar_labels = get_slot(page, "ubm-selection").locator(".chart-sketch text")
        assert bar_labels.all_text_contents()[:4] == [f"{percent:.0f}%" for percent in percents]
        pictures.add(get_slot(page, "gaussians").locator(".chart-sketch").inner_html())
        pictures.add(page.locator(".sound canvas").last.evaluate("canvas => canvas.toDataURL()"))
    assert len(pictures) == 4 and messages == [] and "snr" not in page.url

    page.mouse.up()
    page.wait_for_url("**snr=18*", timeout=TIMEOUT)
    page.go_back()
    expect_eers(page, evaluate_at(5))
    expect(get_slider(page)).to_have_attribute("aria-valuetext", "5 dB")


def test_unscored_step_shows_the_nearest_frame_under_its_own_snr(visit):
    page = visit(EXPLORER)
    page.route("**/api/data/**", lambda route: route.abort())
    hold_thumb(page)
    move_thumb(page, 33)
    expect(page.locator(".live-note")).to_have_text("Showing 5 dB until 23 dB is scored")
    expect(page.locator(".tile").first).to_contain_text("at 5 dB")
    expect_eers(page, evaluate_at(5))
    page.mouse.up()  # The rerun brings the frame.
    expect(page.locator(".tile").first).to_contain_text("at 23 dB", timeout=TIMEOUT)
    expect_eers(page, evaluate_at(23))


def test_noise_of_a_playing_test_follows_the_thumb(visit):
    page = visit(EXPLORER)
    page.evaluate(RECORD_GAINS)
    page.get_by_role("button", name="The test").click()
    page.wait_for_function(
        "parseFloat(document.querySelector('[aria-pressed=true] .sound-head').style.left) > 0"
    )
    hold_thumb(page)
    for snr in (-10, 20):
        move_thumb(page, snr + 10)
        speech_gain, noise_gain = page.evaluate("window.gains.slice(-2)")
        assert 20 * np.log10(speech_gain / noise_gain) == pytest.approx(snr)


def test_slow_system_waits_for_release_and_the_rest_does_not(visit):
    page = visit(f"{EXPLORER}&systems=t-norm,vq&small-mixtures=2")
    expect(page.locator(".status")).to_contain_text("Scored when you let go")
    hold_thumb(page)
    move_thumb(page, 10)
    results = evaluate(
        "voices", Condition("car", 0), ["t-norm", "vq"], Settings(8, small_mixtures=2)
    )
    expected = [f"{results['t-norm'].eer:.1f}%", "…"]
    expect(page.locator(".tile b")).to_have_text(expected, timeout=TIMEOUT)
    page.mouse.up()
    expect_eers(page, results)


def test_play_and_touch_move_the_slider_of_a_lesson_on_a_phone(visit):
    page = visit(f"{EXPLORER}&show=snr,sweep&systems=t-norm", width=390, has_touch=True)
    assert page.get_by_role("combobox").count() == 0
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    page.get_by_role("button", name="Play").tap()
    expect(page.locator(".live-header output")).to_have_text("28 dB", timeout=TIMEOUT)
    page.get_by_role("button", name="Pause").tap()
    snr = int(get_slider(page).input_value()) - 10
    page.wait_for_url(f"**snr={snr}*", timeout=TIMEOUT)
    expect_eers(page, evaluate_at(snr, ["t-norm"]))

    device = page.context.new_cdp_session(page)
    for kind, index in (("touchStart", snr + 10), ("touchMove", 20), ("touchMove", 3)):
        x, y = locate_step(page, index)
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    expect_eers(page, evaluate_at(-7, ["t-norm"]))
    assert f"snr={snr}" in page.url
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_url("**snr=-7*", timeout=TIMEOUT)


@pytest.mark.parametrize("width", [390, 1280])
def test_det_legend_does_not_cover_the_plot(visit, width):
    det = get_slot(visit(f"{EXPLORER}&roc=on", width=width), "det")
    legend, area = (det.locator(name).first.bounding_box() for name in (".legend", ".nsewdrag"))
    is_above = legend["y"] + legend["height"] <= area["y"] + 1
    assert is_above or legend["x"] >= area["x"] + area["width"]
    assert min(area["width"], area["height"]) > 170


def test_demo_follows_the_held_noise_slider_on_one_recording(visit, voices):
    page, scenario = visit("Demo?scenario=street&scene=3"), SCENARIOS["street"]
    sound_requests = []
    page.on("request", lambda r: r.url.endswith("/2") and sound_requests.append(r.url))
    card = page.get_by_role("button", name="What the system hears")
    card.click()
    hold_thumb(page)
    for index, snr in ((0, scenario.snr + 15), (8, scenario.snr - 12)):
        move_thumb(page, index)
        frr = round(run_demo(voices, scenario, snr).noisy.frr)
        expect(page.get_by_role("heading", name=f", {frr} in 100")).to_be_visible(timeout=TIMEOUT)
        assert page.locator(".demo-grid .error").count() == frr
    assert "loudness" not in page.url
    page.mouse.up()
    page.wait_for_url("**loudness=deafening*", timeout=TIMEOUT)
    wait_until_idle(page)
    expect(card).to_have_attribute("aria-pressed", "true")
    assert len(sound_requests) == 1
