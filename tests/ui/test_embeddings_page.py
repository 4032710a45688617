"""The lesson on embeddings and its Demo scene, without and with the network."""

from dataclasses import replace

import pytest

from spkexplore.corpus.recordings import Recordings
from spkexplore.teaching.generations import run_demo_systems
from spkexplore.teaching.scenarios import SCENARIOS
from tests.ui.page_runner import get_text, open_page, run_until_idle

TITLE = "From supervectors to networks"
SCENE = 6


def count_download_buttons(app):
    return sum(button.label.startswith("Download the network") for button in app.button)


@pytest.fixture(scope="module")
def tiny_corpus(small_corpus):
    """Three speakers and little background, which bounds the network's work."""
    background = Recordings(each.truncate(3) for each in small_corpus.background[:8])
    return replace(small_corpus, background=background, test=Recordings(small_corpus.test[:6]))


def test_page_without_the_network_offers_it_and_ignores_a_link_to_it(tiny_corpus):
    app = open_page(TITLE, tiny_corpus, encoder="network", map_step="pmc")
    assert not app.error and count_download_buttons(app) == 1
    assert "in all 5,120 dimensions" in get_text(app) and "uses 3 speakers" in get_text(app)
    questions = [header.value for header in app.header if header.value.endswith("?")]
    assert len(app.header) == 5 and questions == ["Where does a network lose?"]


def test_page_with_the_network_answers_every_heading(tiny_corpus, speaker_model):
    app = open_page(TITLE, tiny_corpus)
    [suggestion] = (button for button in app.button if button.label == "Set it up")
    run_until_idle(suggestion.click())
    assert not app.error and count_download_buttons(app) == 0
    assert "in all 192 dimensions" in get_text(app) and "their enrolments" in app.header[0].value
    assert len(app.header) == 5 and not any(header.value.endswith("?") for header in app.header)


def test_page_reports_a_missing_model_file(tiny_corpus, monkeypatch, tmp_path):
    monkeypatch.setenv("SPKEXPLORE_SPEAKER_MODEL", str(tmp_path / "absent.onnx"))
    assert "no such speaker model" in open_page(TITLE, tiny_corpus).error[0].value


def test_scene_without_the_network_shows_ivectors_and_offers_it(tiny_corpus):
    app = open_page("Demo", tiny_corpus, scenario="street", scene=SCENE)
    assert app.header[0].value.startswith("A simple voiceprint turns away")
    assert not app.error and count_download_buttons(app) == 1


def test_scene_heading_gives_the_networks_false_reject_rates(tiny_corpus, speaker_model):
    app, scenario = (
        open_page("Demo", tiny_corpus, scenario="street", scene=SCENE),
        SCENARIOS["street"],
    )
    systems = ("neural", "neural-ct-norm")
    plain, compensated = run_demo_systems(tiny_corpus, scenario, scenario.snr, systems)
    assert app.header[0].value == (
        f"Today's neural network turns away {plain.frr:.0f} in 100, "
        f"and {compensated.frr:.0f} with the fix"
    )
    assert count_download_buttons(app) == 0
