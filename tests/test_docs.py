"""The manual's links resolve, its Python examples run, and it covers the public API."""

import re

import plotly.graph_objects as go
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import spkexplore as sx
from spkexplore.runtime.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
}
EXPECTED_OUTPUT = {"api.md": "same speaker\n", "enrolment-file.md": "Ada same speaker\n"}


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


@pytest.fixture
def example_directory(voices, tmp_path, monkeypatch):
    """A working directory with the recordings that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(go.Figure, "show", go.Figure.to_json)
    monkeypatch.setattr(st, "page_link", lambda *args, **keywords: None)  # No pages/ is here.
    enrolment = sx.AudioDataset(voices.enrol.of("english-prompts")).concatenate_audio("Ada")
    sx.save_audio(enrolment, "ada.wav")
    (tmp_path / "ada.wav").rename("ada.m4a")  # Audio is recognised by its content.
    sx.save_audio(voices.test.of("english-prompts")[0].audio, "caller.wav")
    previous = dict(sx.SYSTEMS)
    yield
    sx.SYSTEMS.clear()
    sx.SYSTEMS.update(previous)


@pytest.mark.parametrize("name", EXAMPLES)
def test_python_examples_run(name, example_directory, capsys):
    namespace = {"__name__": "__main__"}
    for block in EXAMPLES[name]:
        if "spkexplore.ui" in block:
            block = block.replace("My page", "Glossary")  # A title that has its navigation row.
            app = AppTest.from_string(block, default_timeout=120).run()
            assert not app.exception and not app.error
        else:
            exec(block, namespace)
    assert EXPECTED_OUTPUT.get(name, "") in capsys.readouterr().out


def test_api_reference_covers_every_public_name():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in sx.__all__ if not re.search(rf"`(sx\.)?{name}\b", text)] == []
    assert all(getattr(sx, name) for name in sx.__all__)
