"""The lessons and the Demo, in Chromium."""

import re
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from spkexplore.audio.files import encode_audio
from spkexplore.audio.noises import load_noise
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.teaching.findings.demo import describe_attacks
from spkexplore.teaching.scenarios import SCENARIOS, run_attacks, run_demo
from tests.browser.serving import wait_until_idle

expect.set_options(timeout=30_000)


def click_control(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def open_next_page(page, title):
    click_control(page, f"Next: {title}", "link")
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    wait_until_idle(page)


def click_point(page, name, index=-1):
    chart = page.get_by_role("img", name=name)
    chart.scroll_into_view_if_needed()
    box = chart.locator(".scatterlayer .trace").last.locator(".point").nth(index).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    expect(chart.locator(".hovertext")).to_be_visible()
    page.mouse.click(x, y)


def test_lessons_in_order_from_features_to_error_analysis(visit, voices, server):
    page, requested_urls = visit("From_sound_to_features?noise=factory&snr=5", has_touch=True), []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.get_by_role("img", name="The waveform").click()
    expect(page).to_have_url(re.compile(r"frame=1\.\d"))
    click_control(page, "Set it up")
    expect(page.get_by_text("LPC envelope, order 2", exact=True)).to_be_visible()

    open_next_page(page, "Speaker models")
    em = page.get_by_role("group", name="EM, iteration by iteration")
    ellipse = page.get_by_role("img", name="EM, iteration").locator(".js-line").first
    start = ellipse.get_attribute("d")
    click_control(em, "Step")
    expect(em).to_contain_text("Iteration 1:")
    expect(ellipse).not_to_have_attribute("d", start)
    click_control(em, "Play")
    expect(em).to_contain_text(re.compile(r"Iteration ([3-9]|\d\d):"))
    click_control(em, "Reset")
    expect(ellipse).to_have_attribute("d", start)

    open_next_page(page, "Scores and decisions")
    detection = evaluate(voices, Condition.of("factory", 5), "t-norm")["t-norm"].detection
    false_rejects, point = page.locator("#falseRejects"), page.locator("#det .knob")
    expect(false_rejects).to_have_text(
        f"{99 * detection.rates_at(detection.eer_threshold)[1]:,.0f}"
    )
    box, initial_transform = (
        page.locator("#histograms").bounding_box(),
        point.get_attribute("transform"),
    )
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 100, steps=3)
    # Read at once, with the button still down: no server could have answered.
    assert (
        false_rejects.inner_text() == "9,900"
        and point.get_attribute("transform") != initial_transform
    )
    page.mouse.up()
    cdp_session = page.context.new_cdp_session(page)
    for kind, fraction in (("touchStart", 0.9), ("touchMove", 0.6), ("touchMove", 0.01)):
        touch_point = {"x": box["x"] + fraction * box["width"], "y": box["y"] + 100}
        cdp_session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [touch_point]})
    expect(false_rejects).to_have_text("0")
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    click_control(page, "Go to equal error rates")
    expect(point).to_have_attribute("transform", initial_transform)
    page.get_by_role("slider", name="Threshold").press("Home")
    assert (false_rejects.inner_text(), page.locator("#falseAccepts").inner_text()) == ("0", "100")
    expect(page).to_have_url(re.compile(r"threshold=-\d"))

    open_next_page(page, "Why was this one wrong?")
    expect(page.get_by_role("heading", name="The true speaker was turned away")).to_be_visible()
    click_point(page, "The scores, with a dot")
    expect(page.get_by_role("heading", name="An impostor was let in")).to_be_visible()
    click_point(page, "The DET curve")
    expect(page).to_have_url(re.compile("operating-point=40"))
    wait_until_idle(page)
    assert all(url.startswith((server, "blob:", "data:")) for url in requested_urls)


def test_threshold_follows_arrow_keys_after_a_drag_and_persists_across_snrs(visit):
    page = visit("Scores_and_decisions?snr=clean")
    label = page.locator("#threshold")
    page.locator("#histograms").click(position={"x": 300, "y": 100})
    dragged = float(label.inner_text())
    page.wait_for_url(re.compile("threshold="))
    wait_until_idle(page)
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    selected, false_rejects = label.inner_text(), page.locator("#falseRejects").inner_text()
    assert float(selected) > dragged
    page.get_by_role("slider", name="Signal-to-noise").press("Home")
    expect(page.locator("#falseRejects")).not_to_have_text(false_rejects)
    wait_until_idle(page)
    assert label.inner_text() == selected


def test_every_det_point_takes_a_click_at_its_centre(visit):
    page = visit("Why_was_this_one_wrong?snr=0")
    for index, name in ((1, "0.1"), (2, "0.2"), (9, "40")):
        click_point(page, "The DET curve", index)
        expect(page).to_have_url(re.compile(f"operating-point={name}(&|$)"))
        wait_until_idle(page)


def test_demo_on_a_phone(visit, voices):
    demo = run_demo(voices, SCENARIOS["bank"])
    page = visit("Demo", width=390, height=800, has_touch=True)
    for scenario in SCENARIOS.values():
        expect(page.get_by_text(scenario.title, exact=True)).to_be_in_viewport(ratio=1)
    page.get_by_text("Show what the system decides").tap()
    expect(page.get_by_role("status").filter(has_text="first caller")).to_contain_text("refused")
    expect(page.get_by_role("status").filter(has_text="second caller")).to_contain_text("Welcome")
    for heading, text in (
        (f"In a quiet room, {100 - round(demo.quiet.frr)} in 100", "Welcome back"),
        (f"In a car, {demo.noisy.frr:.0f} in 100", "Access refused"),
        (f"sign-up, {demo.compensated.frr:.0f} in 100", "Welcome back"),
        (f"{demo.count_recovered_attempts(10_000):,} more get through", "simulated telephone line"),
    ):
        scene, button = page.locator(".st-key-scene"), page.get_by_role("button", name="Next scene")
        assert (
            button.bounding_box()["y"] > scene.bounding_box()["y"] + scene.bounding_box()["height"]
        )
        button.tap()
        expect(page.get_by_role("heading", name=heading)).to_be_in_viewport()
        expect(page.get_by_text(text)).to_be_visible()
        wait_until_idle(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_demo_uses_an_uploaded_noise(visit, voices):
    samples = 0.1 * np.random.default_rng(0).standard_normal(80_000)
    data = encode_audio(samples.astype(np.float32), 16_000)
    scenario = replace(SCENARIOS["street"], noise=load_noise(data, name="van.wav"))
    page = visit("Demo?scenario=street&scene=3")
    page.get_by_text("Use your own noise and callers").click()
    file = {"name": "van.wav", "mimeType": "audio/wav", "buffer": data}
    page.locator('[class*="st-key-receiver-noise-file"] input').set_input_files(file)
    heading = f"In this noise, {run_demo(voices, scenario).noisy.frr:.0f} in 100"
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    expect(page.get_by_text("mixed in afterwards: van")).to_be_visible()


def test_demo_ends_on_attacks_and_the_explorer_opens_on_its_error_rates(visit, voices):
    demo = run_demo(voices, SCENARIOS["bank"])
    attacks = run_attacks(voices, demo.scenario, demo.speaker)
    page = visit("Demo?scene=7&mixtures=16&seed=3")  # Settings left over from another page.
    expect(page.get_by_role("heading", name=describe_attacks(attacks))).to_be_visible()
    click_control(page, "See what is behind it")
    page.wait_for_url(re.compile("Explorer"))
    wait_until_idle(page)
    for point in (demo.noisy, demo.compensated):
        rates = f"{point.far:.1f}% let in, {point.frr:.1f}% turned away"
        expect(page.get_by_text(rates)).to_be_visible()
