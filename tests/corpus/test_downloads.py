"""Downloads, from a server of our own on loopback."""

import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from spkexplore.audio.noises import load_noise
from spkexplore.cli import main
from spkexplore.corpus.downloads import DOWNLOADS, fetch_download
from spkexplore.corpus.loading import list_available_corpora, load_corpus
from spkexplore.errors import InputError
from spkexplore.systems.embedding.network import get_model_path, has_model
from tests.corpus_trees import encode_noise_burst, zip_tree


def build_librispeech_archive():
    paths = [f"LibriSpeech/dev-clean/{s}/{c}/{s}-{c}-0000.flac" for s in range(6) for c in (1, 2)]
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path in [*paths, "../../../outside.flac"]:
            data, member = encode_noise_burst(path, kind="FLAC"), tarfile.TarInfo(path)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


ARCHIVES = {
    "model": bytes(range(256)) * 9,
    "corpus": build_librispeech_archive(),
    "noise": zip_tree(
        {"TCAR/ch02.wav": encode_noise_burst("2", 1), "TCAR/ch01.wav": encode_noise_burst("1", 2)}
    ),
}


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Every download points here. Set `fault` to corrupt the transfers."""
    site = SimpleNamespace(fault=None, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            data = ARCHIVES[self.path[1:]]
            self.send_response(404 if site.fault == "gone" else 200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(
                {"cut": data[:999], "altered": data[::-1], "gone": b""}.get(site.fault, data)
            )

        def log_message(self, *args):
            pass

    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        for name, download in DOWNLOADS.items():
            url = f"http://127.0.0.1:{server.server_port}/{download.kind}"
            checksum = f"md5:{hashlib.md5(ARCHIVES[download.kind]).hexdigest()}"
            local = replace(download, url=url, checksum=checksum, megabytes=1)
            monkeypatch.setitem(DOWNLOADS, name, local)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()


def test_a_corpus_is_downloaded_once_with_progress_and_loads_by_name(site, tmp_path):
    updates, size = [], len(ARCHIVES["corpus"])
    directory = fetch_download("dev-clean", progress=lambda *update: updates.append(update))
    assert ("Downloading", size, size) in updates and updates[-1][0] == "Unpacking"
    assert fetch_download("librispeech-dev-clean") == directory and site.requests == 1
    assert list(list_available_corpora())[-1] == "librispeech-dev-clean"
    corpus = load_corpus("librispeech-dev-clean")
    assert len(corpus.enrol.speakers) == 3 and load_corpus("librispeech-dev-clean") is corpus
    assert not list(tmp_path.rglob("outside*"))


def test_the_command_fetches_a_noise_and_lists_it(capsys):
    assert main(["fetch", "demand-car"]) == main(["fetch"]) == 0
    assert load_noise("demand-car").seconds == pytest.approx(2, abs=0.01)
    assert capsys.readouterr().out.count(" yes ") == 1
    assert main(["fetch", "timit"]) == 2


@pytest.mark.parametrize(
    ("fault", "message"), [("cut", "failed"), ("gone", "404"), ("altered", "checksum")]
)
def test_a_broken_transfer_leaves_nothing_and_can_be_tried_again(site, tmp_path, fault, message):
    site.fault = fault
    with pytest.raises(InputError, match=message):
        fetch_download("dev-clean")
    assert not list((tmp_path / "cache/corpora").iterdir())
    site.fault = None
    assert fetch_download("dev-clean").is_dir()


def test_the_button_shows_a_failure_and_then_succeeds(site):
    def click_download(app):
        before = set(threading.enumerate())
        app.button("get-librispeech-dev-clean").click().run()
        for thread in set(threading.enumerate()) - before:
            thread.join(10 * (thread.name == "download"))
        return app.run()

    script = "from spkexplore.ui.downloads import render_download_cards\nrender_download_cards()"
    app = AppTest.from_string(script, default_timeout=60).run()
    site.fault = "cut"
    assert "Nothing was kept" in click_download(app).error[0].value
    site.fault = None
    assert click_download(app).button("use-librispeech-dev-clean") and not app.error


def test_model_is_fetched_only_on_request_and_only_if_its_checksum_matches(site, capsys):
    assert main(["evaluate", "--system", "neural"]) == 2
    assert "spkexplore fetch campplus" in capsys.readouterr().err and site.requests == 0
    site.fault = "altered"
    assert main(["fetch", "campplus"]) == 2 and not has_model()
    site.fault = None
    assert main(["fetch", "campplus"]) == 0 and has_model()
    assert get_model_path().read_bytes() == ARCHIVES["model"]


def test_page_offers_the_missing_model_with_one_button(site):
    script = (
        "import spkexplore as sx\nfrom spkexplore.ui.frame import show_input_errors\n"
        "with show_input_errors():\n    sx.evaluate(systems='neural')"
    )
    app = AppTest.from_string(script, default_timeout=60).run()
    assert not app.error and site.requests == 0
    app.button("get-campplus").click().run()
    for thread in threading.enumerate():
        if thread.name == "download":
            thread.join(10)
    assert "is not a speaker-embedding model" in app.run().error[0].value.replace("\\", "")
