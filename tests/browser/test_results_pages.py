"""The Identification and Results pages, as a visitor uses them."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from spkexplore import Condition, Settings, evaluate
from tests.browser.serving import wait_until_idle


def test_unknown_speaker_is_identified_at_a_low_threshold(visit):
    page = visit("Identification?mixtures=8&systems=ct-norm&bank-snrs=5&bar-ct-norm=99")
    expect(page.get_by_text("None of them. Wrong: it was")).to_be_visible()
    page.get_by_role("button", name="Set it up").first.click()
    expect(page.get_by_text("None of them. Right: it was")).to_be_visible(timeout=30_000)
    wait_until_idle(page)
    page.get_by_role("slider", name="Threshold").press("Home")
    expect(page.get_by_text("Wrong: it was")).to_contain_text("not enrolled", timeout=30_000)
    expect(page.get_by_test_id("stMetricValue").last).to_have_text("100")


def test_preset_shows_its_claims_and_gives_the_values_of_evaluate(visit, voices):
    page = visit("Results?preset=5.4&mixtures=8&as-car=pink")
    expect(page.get_by_text("Published, on TIMIT")).to_be_visible()
    expect(page.get_by_test_id("stMain")).to_contain_text("CT-Norm beats T-Norm")
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    row = json.loads(Path(download.value.path()).read_text())[0]
    result = evaluate(voices, Condition.of("pink", 15), "pmc", Settings(mixtures=8))["pmc"]
    assert (row["noise"], row["published"], row["eer"]) == ("pink", 5.94, pytest.approx(result.eer))


def test_long_sweep_draws_the_published_curves_and_asks_first(visit):
    page = visit("Results?preset=6.2&estimate=per-trial")
    expect(page.locator(".st-key-chart-curves-published .chart")).to_be_visible()
    expect(page.locator(".st-key-chart-curves-value")).to_have_count(0)
    expect(page.get_by_test_id("stMain")).to_contain_text("minutes")
