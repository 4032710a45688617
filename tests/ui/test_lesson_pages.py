"""The lessons' pages at their controls' limits, and with names that look like markup."""

import gc
import re
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

import spkexplore as sx
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.experiment.engine import Engine
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.systems.registry import SYSTEMS
from spkexplore.teaching.norms import COHORT_DESCRIPTIONS
from spkexplore.ui import jobs, lessons, state
from tests.ui.live_frames import get_frame
from tests.ui.page_runner import get_text, open_page, run_until_idle

NAMES = ("<b>x</b>", "**x**", "=1+1")
LESSONS = (
    "From sound to features",
    "Speaker models",
    "Scores and decisions",
    "Why was this one wrong",
)


@pytest.fixture(scope="module")
def markup_corpus(small_corpus):
    """Three speakers with awkward names, whose tests are as short as tests may be."""
    names = dict(zip(small_corpus.enrol.speakers, NAMES, strict=False))

    def rename_speakers(recordings):
        selected = [each for each in recordings if each.speaker in names]
        return Recordings(
            replace(r, speaker=names[r.speaker], name=names[r.speaker]) for r in selected
        )

    tests = Recordings(
        replace(r, pcm=r.pcm[8_000:12_000]) for r in rename_speakers(small_corpus.test)
    )
    return Corpus("**x**", small_corpus.background, rename_speakers(small_corpus.enrol), tests)


@pytest.fixture
def control_ranges(monkeypatch):
    """The values of every control that has been drawn, or its two limits, by its name."""
    ranges, render_control = {}, state.render_control

    def record_range(widget, name, *args, **options):
        keywords = getattr(widget, "keywords", {})
        ranges[name] = keywords.get("options") or (
            keywords.get("min_value"),
            keywords.get("max_value"),
        )
        return render_control(widget, name, *args, **options)

    monkeypatch.setattr(state, "render_control", record_range)
    return ranges


@pytest.mark.parametrize("title", LESSONS)
def test_lessons_run_at_control_limits_and_escape_names(markup_corpus, control_ranges, title):
    app = open_page(title, markup_corpus)
    del control_ranges["corpus"]
    assert len(control_ranges) >= 4
    for end, snr_end in ((0, 0), (-1, -1), (-1, 0)):
        values = {
            name: state.serialize_value(limits[end]) for name, limits in control_ranges.items()
        }
        values |= {"corpus": "yours-1", "snr": control_ranges.get("snr", ["0"])[snr_end]}
        app.session_state["tab"].values = values
        run_until_idle(app)
        assert app.header and not app.error
        assert "**x**" not in get_text(app) and "<b>" not in get_text(app)


@pytest.mark.parametrize("norm", COHORT_DESCRIPTIONS)
def test_each_normalisation_shows_its_formula(markup_corpus, norm):
    app = open_page(
        "Scores and decisions",
        markup_corpus,
        norm=norm,
        worked_claim="=1+1",
        **{f"{norm}-threshold": "1e99"},
    )
    assert r"s - \mu" in app.latex[0].value and "This claim is **false**" in get_text(app)


def get_heading_slot(app):
    payloads = b"".join(element.proto.bytes for element in app.get("bidi_component"))
    return re.search(rb'data-slot=\\"(heading:\w+)', payloads)[1].decode()


@pytest.mark.parametrize("loudness", ["faint", "deafening"])
def test_demo_scenes_are_distinct_and_free_of_jargon(small_corpus, loudness):
    app, headings = open_page("Demo", small_corpus, loudness=loudness, callers=10**9), []
    frame = get_frame(app)
    while not headings or app.session_state["tab"].values["scene"] != "1":
        headings.append(app.header[0].value if app.header else frame[get_heading_slot(app)])
        words = f"{get_text(app)} {frame}".split()
        assert not {"dB", "SNR", "EER", "T-Norm", "model", "threshold"} & set(words)
        run_until_idle(app.button("next-scene").click())
    assert len(set(headings)) == len(headings) >= 6


def test_identification_keeps_the_threshold_when_the_snr_changes(small_corpus):
    app = open_page("Identification", small_corpus, systems="t-norm", mixtures=16, bar_t_norm=9.5)
    for snr in ("clean", "-10"):
        app.session_state["tab"].values["snr"] = snr
        assert run_until_idle(app).slider("control-bar-t-norm").value == 9.5


def test_identification_without_unknown_speakers_explains_the_missing_det(markup_corpus):
    text = get_text(open_page("Identification", markup_corpus, systems="t-norm", mixtures=16))
    assert "only the ranking can be measured" in text and "There is no open-set curve" in text


def test_glossary_reports_no_match():
    assert "Nothing mentions" in open_page("Glossary", term="**x**").info[0].value


@pytest.mark.parametrize("title", [*LESSONS, "Demo", "Identification", "Beating the thesis"])
def test_lessons_keep_no_reference_to_an_uploaded_corpus(small_corpus, title):
    scopes = create_private_scope()
    roles = {
        role: Recordings(replace(each, scopes=scopes) for each in getattr(small_corpus, role)[:12])
        for role in ("enrol", "test")
    }
    (reference,) = map(weakref.ref, scopes)
    app = open_page(title, replace(small_corpus, **roles), mixtures=16)
    assert not app.error or title == "Identification"
    vars(app.session_state["tab"]).clear()
    del app, roles, scopes
    gc.collect()
    assert reference() is None


def test_identification_works_with_a_registered_system(small_corpus, monkeypatch):
    """Its cosine scores span less than 0.1, which the threshold slider must resolve."""

    def compute_embedding(audio):
        return 10 + np.log(welch(audio.samples, nperseg=64)[1]) / 10

    system = sx.EmbeddingSystem("mine", compute_embedding)
    monkeypatch.setitem(SYSTEMS, "mine", system)
    app = open_page(
        "Identification", small_corpus, systems="t-norm,mine", judge="mine", mixtures=16
    )
    expected = sx.evaluate(small_corpus, sx.Condition.of("street", 5), system)["mine"]
    row = app.table[0].value.to_csv().splitlines()[-1]
    assert "mine" in row and f"{expected.identification.ier:.1f}" in row.replace("\\", "")
    slider = app.slider("control-bar-mine")
    assert slider.value == pytest.approx(expected.identification.open_set.eer_threshold)
    assert slider.step <= np.ptp(expected.scores.final.max(axis=1)) / 50


@pytest.mark.parametrize("title", ["Beating the thesis", "Changing SNR"])
def test_slow_pages_draw_every_section_before_any_job_ends(monkeypatch, title):
    monkeypatch.setattr(jobs, "run_in_background", lambda *args, **keywords: None)
    monkeypatch.setattr(lessons, "run_in_background", jobs.run_in_background)
    monkeypatch.setattr(Engine, "score_batch", lambda *args: pytest.fail("Scored in the page."))
    app = open_page(title)
    assert len(app.header) == 5 and not any("%" in header.value for header in app.header)
