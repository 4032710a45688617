"""The dashboard's frame and the Explorer, without a browser."""

import ast
import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime.uploaded_file_manager import DeletedFile, UploadedFile, UploadedFileRec
from streamlit.testing.v1 import AppTest

from spkexplore import Condition, InputError, Settings, evaluate
from spkexplore.audio.files import encode_audio
from spkexplore.cli import main
from spkexplore.corpus.recordings import Recordings
from spkexplore.experiment.verification import load_voice
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.paths import ROOT
from spkexplore.ui import jobs, resources
from spkexplore.ui.navigation import PAGES
from spkexplore.ui.streamlit_internals import apply_privacy_patches
from spkexplore.ui.tab import TabState
from spkexplore.ui.uploads import _Receiver
from tests.ui.live_frames import get_frame, get_tile_values


@pytest.fixture
def open_explorer(small_corpus, monkeypatch):
    """Opens the Explorer with a query, in a tab that has uploaded the small corpus."""
    monkeypatch.setenv("SPKEXPLORE_LOOK_AHEAD", "0")

    def open_with_query(tab=None, **query):
        app = AppTest.from_file(ROOT / "app.py", default_timeout=300)
        app.session_state["tab"] = tab or TabState()
        app.session_state["tab"].corpora["yours-1"] = small_corpus
        app.query_params.update({"corpus": "yours-1", "mixtures": "8"} | query)
        app.switch_page("pages/01_Explorer.py").run()
        assert not app.exception
        return app

    return open_with_query


def test_every_page_file_is_in_the_navigation():
    files = {f"pages/{path.name}" for path in (ROOT / "pages").glob("*.py")}
    assert files == {page_entry.file for page_entry in PAGES[1:]}


@pytest.mark.parametrize("junk", ["", "nan", "<b>,,+", "../data/noise/car.flac"])
def test_invalid_query_values_give_the_defaults(open_explorer, junk):
    default_app = open_explorer()
    names = set(default_app.session_state["tab"].controls) - {"corpus", "mixtures"}
    app = open_explorer(**dict.fromkeys(names, junk))
    assert not app.error
    assert get_tile_values(app) == get_tile_values(default_app) != []


def test_path_in_the_query_is_not_opened(open_explorer):
    app = open_explorer(corpus=str(ROOT / "data/digits"), mixtures="128", systems="t-norm")
    assert app.selectbox("control-corpus").value == "voices"


LOW = "snr=-10&mixtures=1&relevance=0.5&top-k=1&cohort-size=2&estimate-seconds=0.02&bank-snrs=-10"
HIGH = "snr=clean&top-k=32&relevance=256&cohort-size=100&bank-clean=on&seed=4294967295&let-in=0.1"
MISMATCHES = "telephone=on&reverb=2&test-seconds=0.5&enrol-seconds=1&enrol-noise=car&rate=8000"
VARIANTS = "systems=vq,gmm-svm+gsv,fast-ct-norm,pmc+z-norm,wiener&small-mixtures=1&roc=on&let-in=50"


@pytest.mark.parametrize("query", [LOW, HIGH, MISMATCHES, VARIANTS])
def test_all_panels_are_drawn_at_the_controls_extremes(open_explorer, query):
    app = open_explorer(**dict(pair.split("=") for pair in query.split("&")))
    for job in app.session_state["tab"].jobs.values():
        job.future.result(300)
    assert not app.run().error
    figures = [part for part in get_frame(app).values() if "figure" in part and "alt" in part]
    assert len(figures) == 4 + ("roc" in query)
    assert len(get_tile_values(app)) == (5 if query == VARIANTS else 3)


def test_pooled_result_is_shown_until_the_per_trial_one_is_ready(
    open_explorer, small_corpus, monkeypatch
):
    released, run = threading.Event(), jobs._PageJob._run_function
    monkeypatch.setattr(
        jobs._PageJob, "_run_function", lambda *args: released.wait(120) and run(*args)
    )
    app = open_explorer(estimate="per-trial", systems="ct-norm", snr="0")
    (job,), (progress_bar,) = app.session_state["tab"].jobs.values(), app.get("progress")
    assert "pooled" in progress_bar.proto.text
    assert "pooled estimate" in get_frame(app)["condition"]
    released.set()
    job.future.result(120)
    app.run()
    expected = evaluate(small_corpus, Condition("street", 0, "per-trial"), settings=Settings(8))
    assert get_tile_values(app) == [f"{expected['ct-norm'].eer:.1f}"]
    assert "trial estimate" in get_frame(app)["condition"]


def test_a_telephone_recording_lowers_the_rate_of_the_whole_view(open_explorer, small_corpus):
    narrow = small_corpus.test[0].resample(8000)
    tab = TabState(
        objects={"voices:test": [load_voice(encode_audio(narrow.samples, 8000), name="call.wav")]}
    )
    app = open_explorer(tab, utterance="yours", claim=narrow.speaker, systems="ct-norm")
    assert "rate 8000" in get_frame(app)["condition"]
    assert "high frequencies" in [*app.success, *app.warning][0].value

    scope = weakref.ref(next(iter(tab.objects["voices:test"][0].scopes)))
    app.button("remove-test-0").click().run()
    gc.collect()
    assert scope() is None  # Its finalizers remove every cache entry derived from it.


def test_a_large_upload_is_not_spooled_to_disk():
    async def stream_body():
        yield b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.wav"\r\n\r\n'
        yield bytes(3 << 20) + b"\r\n--b--\r\n"

    apply_privacy_patches()
    headers = Headers({"Content-Type": "multipart/form-data; boundary=b"})
    with ThreadPoolExecutor() as pool:  # Playwright may be running an event loop in this thread.
        parser = MultiPartParser(headers, stream_body())
        upload = pool.submit(asyncio.run, parser.parse()).result()["f"]
    assert upload.size == 3 << 20
    assert upload.file.name is None  # A file on disk has a descriptor here.


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("noise", "yours-7", "an uploaded noise"),
        ("enrol-noise", "yours-7", "an uploaded noise"),
        ("corpus", "yours-7", "an uploaded corpus"),
        ("corpus", "folder", "started without one"),
        ("corpus", "librispeech-dev-clean", "spkexplore fetch librispeech-dev-clean"),
    ],
)
def test_missing_resource_is_named_and_no_substitute_is_shown(open_explorer, name, key, expected):
    app = open_explorer(**{name: key, "systems": "t-norm"})
    assert expected in app.warning[0].value.replace("\\", "")
    assert not get_tile_values(app) and not app.subheader
    assert app.session_state["tab"].values[name] == key
    if name == "noise":
        app.button[0].click().run()
        assert get_tile_values(app) and name not in app.session_state["tab"].values


def test_upload_keys_differ_between_tabs_and_removal_resets_the_controls():
    def run_page():
        from spkexplore import load_noise
        from spkexplore.ui import resources, state, tab

        key = resources.add_noise(load_noise("white"))
        state.set_values({"enrol-noise": key, "snr": 0})
        resources.remove_noise(key)
        tab.get_tab_state().objects["key"] = key

    first, second = (AppTest.from_function(run_page).run().session_state["tab"] for _ in range(2))
    assert first.objects["key"] != second.objects["key"]
    assert first.values == {"snr": "0"} and not first.noises


@pytest.mark.parametrize("page_entry", PAGES[1:], ids=lambda page_entry: page_entry.title)
def test_page_body_is_a_function_so_that_globals_retain_no_audio(page_entry):
    body = ast.parse((ROOT / page_entry.file).read_text()).body[-1]
    assert isinstance(body, ast.With) and ast.unparse(body.body) == "main()"


def test_collapsed_expander_draws_no_controls_but_applies_their_values(open_explorer):
    app = open_explorer(relevance="2")
    assert "control-relevance" not in [each.key for each in app.select_slider]
    assert "relevance 2" in get_frame(app)["condition"]
    app.session_state["fold-Model settings"] = True
    assert app.run().select_slider("control-relevance").value == "2"


def test_uploaded_speaker_names_are_not_in_the_query(open_explorer, small_corpus):
    private_recordings = Recordings(
        replace(each, scopes=create_private_scope()) for each in small_corpus.enrol
    )
    app, name = open_explorer(), small_corpus.enrol.speakers[2]
    tab = app.session_state["tab"]
    tab.corpora["yours-1"] = replace(small_corpus, enrol=private_recordings)
    app.run()
    for control in ("control-speaker", "control-claim"):
        assert app.selectbox(control).select("no.3").run().selectbox(control).options.count(name)
    assert tab.values["speaker"] == tab.values["claim"] == "no.3"
    assert app.selectbox("control-speaker").format_func("no.3") == name
    assert "a true claim" in get_frame(app)["caption:scores"]


def test_launcher_accepts_a_corpus_name_but_not_before_a_subcommand(monkeypatch, capsys):
    monkeypatch.setattr("spkexplore.commands._dashboard.serve", lambda options, hosts: None)
    monkeypatch.setattr(resources, "get_tab_state", TabState)
    monkeypatch.setenv("SPKEXPLORE_CORPUS", "")
    assert main(["--corpus", "Digits"]) == 0
    assert list(resources.get_corpus_labels())[:2] == ["digits", "voices"]
    assert main(["--corpus", "digits", "evaluate"]) == 2
    assert "after the command" in capsys.readouterr().err


def test_the_launcher_listens_on_loopback_and_checks_its_options(monkeypatch, capsys):
    values = []
    monkeypatch.setattr(
        "spkexplore.commands._dashboard.serve", lambda options, hosts: values.append(options)
    )
    assert main([]) == 0 and values[0]["server.address"] == "localhost"
    assert main(["--corpus", "no-such-folder"]) == 2 and main(["--port", "70000"]) == 2
    assert "no-such-folder" in capsys.readouterr().err and len(values) == 1


def test_upload_is_handled_once_however_often_it_is_reported():
    def create_file(name):
        return UploadedFile(UploadedFileRec(name, name, "", name.encode()), FileURLs())

    def on_upload(data, name):
        if name == "bad":
            raise InputError("bad: not audio.")
        received.append(data)

    receiver, received = _Receiver(), []
    for values in (
        [create_file("a"), create_file("bad")],
        [create_file("a")],
        [DeletedFile("a")],
        None,
    ):
        receiver.receive_files(values, on_upload, None)
    assert (received, receiver.errors, receiver.generation) == ([b"a"], ["bad: not audio."], 1)


def test_a_sliders_limits_survive_the_browsers_rounding():
    def run_page():
        from spkexplore.ui import state

        state.render_slider(
            "computed", "Computed", 1.091057887077332, 8.611111111111112, 2.0, help="x"
        )
        state.render_slider("round", "Round", 0.29, 0.56, 0.3, help="x")

    limits = [(each.min, each.max) for each in AppTest.from_function(run_page).run().slider]
    assert limits == [(1.09, 8.62), (0.29, 0.56)]
