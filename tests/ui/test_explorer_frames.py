"""The Explorer's frames: their numbers, their sounds, and where they are cached."""

import gzip
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from streamlit.testing.v1 import AppTest

import spkexplore as sx
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.memo import MEMORY_CACHE
from spkexplore.runtime.paths import ROOT
from spkexplore.systems.registry import resolve_systems
from spkexplore.ui import shared_scores
from spkexplore.ui.explorer.claim import Claim
from spkexplore.ui.explorer.defaults import build_default_frames
from spkexplore.ui.explorer.frames import ExplorerFrames, format_status, format_tiles
from spkexplore.ui.explorer.view import Experiment
from spkexplore.ui.pins import Pin
from spkexplore.ui.playback import encode_stems, load_frame, peek_frame

SETTINGS = sx.Settings(8)


@pytest.fixture
def build_frames(small_corpus):
    def build(systems=("t-norm", "ct-norm"), **changes):
        test = small_corpus.test[0]
        claim = Claim(test, test.speaker, small_corpus.enrol.of(test.speaker))
        experiment = Experiment(
            small_corpus, sx.load_noise("car"), sx.Condition(), resolve_systems(systems), claim
        )
        return ExplorerFrames(replace(experiment, settings=SETTINGS, **changes))

    return build


def read_frame(frames, snr):
    return json.loads(gzip.decompress(load_frame(frames, snr)))


def list_cache_files(directory):
    return set(directory.rglob("*.arrays"))


@pytest.mark.parametrize("snr", [-10.0, 7.0, None])
def test_frame_has_the_error_rates_of_evaluate(build_frames, small_corpus, snr):
    frame = read_frame(build_frames(), snr)
    results = sx.evaluate(small_corpus, sx.Condition("car", snr), ["t-norm", "ct-norm"], SETTINGS)
    for name, result in results.items():
        assert frame[f"eer:{name}"] == f"{result.eer:.1f}%"
        assert f"{result.system.title}: {result.eer:.1f}%" in frame["det"]["figure"]
        assert result.condition.label in frame["condition"]


def test_figure_layouts_do_not_depend_on_the_snr(build_frames):
    frames = build_frames(("multi-snr-ct-norm",), shows_roc=True, far=5)
    first, second = read_frame(frames, -10.0), read_frame(frames, None)
    for slot in ("gaussians", "ubm-selection", "scores", "det", "roc"):
        layouts = [json.loads(frame[slot]["figure"])["layout"] for frame in (first, second)]
        assert layouts[0] == layouts[1], slot
        assert first[slot] != second[slot]


def test_held_threshold_is_the_one_set_without_noise(build_frames, small_corpus):
    frame = read_frame(build_frames(["t-norm"], far=5, holds_threshold=True), 0.0)
    quiet, noisy = (
        sx.evaluate(small_corpus, sx.Condition("car", snr), "t-norm", SETTINGS)["t-norm"].detection
        for snr in (None, 0)
    )
    far, frr = noisy.rates_at(quiet.find_threshold(far=5))
    assert f"{far:.1f}% let in, {frr:.1f}% turned away" in frame["scores"]["figure"]


def test_public_frames_and_scores_are_read_from_disk(build_frames, tmp_path, monkeypatch):
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path))
    MEMORY_CACHE.clear()
    assert peek_frame(build_frames(), 3.0) is None
    expected = read_frame(build_frames(), 3.0)
    MEMORY_CACHE.clear()
    assert json.loads(gzip.decompress(peek_frame(build_frames(), 3.0))) == expected

    scored_systems = []
    monkeypatch.setattr(
        shared_scores, "evaluate", lambda *args: scored_systems.extend(args[2]) or {}
    )
    assert read_frame(build_frames(shows_roc=True), 3.0)["det"] == expected["det"]
    assert scored_systems == []


@pytest.mark.parametrize("source", ["noise", "test"])
def test_private_frames_never_reach_the_disk(build_frames, tmp_path, monkeypatch, source):
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path))
    MEMORY_CACHE.clear()
    public, scopes = build_frames().experiment, create_private_scope()
    read_frame(ExplorerFrames(public), 3.0)
    files = list_cache_files(tmp_path)
    own_claim = replace(public.claim, test=replace(public.claim.test, scopes=scopes), own_test=True)
    changes = {
        "noise": {"noise": replace(public.noise, scopes=scopes)},
        "test": {"claim": own_claim},
    }
    assert "sounds" in read_frame(build_frames(**changes[source]), 3.0)
    assert list_cache_files(tmp_path) == files != set()


@pytest.mark.parametrize(
    ("condition", "snr"),
    [
        (sx.Condition(), -10.0),
        (sx.Condition(estimate="per-trial", reverb=0.3), 17.0),
        (sx.Condition(estimate="blind"), 12.0),
        (sx.Condition(telephone=True), 12.0),
        (sx.Condition(enrol_channel=("g711",)), 12.0),
    ],
)
def test_stems_mix_to_the_audio_that_is_scored(build_frames, condition, snr):
    frames = build_frames(condition=condition)
    anchor_snr = None if frames.has_linear_sounds else snr
    for index, expected in enumerate(frames.build_sounds(snr).values()):
        stems, rate = soundfile.read(io.BytesIO(encode_stems(frames, anchor_snr, str(index))))
        assert rate == expected.rate
        np.testing.assert_allclose(stems @ [1, 10 ** (-snr / 20)], expected.samples, atol=1e-4)


def test_preview_omits_slow_parts_and_the_page_names_them(build_frames):
    claim = replace(build_frames().experiment.claim, own_test=True)
    frames = build_frames(["robust", "pmc"], claim=claim, condition=sx.Condition(estimate="blind"))
    frame = read_frame(frames.to_preview(), 0.0)
    assert "eer:pmc" in frame and not {"eer:robust", "sounds", "gaussians"} & frame.keys()
    assert "pooled estimate" in frame["condition"]
    assert "Robust, your recording, the blind estimate" in frames.describe_deferred_parts()
    assert build_frames().describe_deferred_parts() == ""


def test_user_system_follows_the_drag_and_its_title_stays_text(build_frames):
    def subtract_median(scores):
        return scores - np.median(scores, axis=1, keepdims=True)

    frames = build_frames([sx.RescoredSystem('<i>"median', "pmc", subtract_median)])
    assert frames.to_preview().cache_key == frames.cache_key
    frame = read_frame(frames, 0.0)
    markup = format_tiles(frames.experiment, None) + format_status("<i>", Pin("<i>", []))
    assert 'eer:<i>"median' in frame and "<i>" not in markup + frame["table"]["html"]


def test_fetch_groups_go_from_coarse_to_fine_and_shrink_with_the_work():
    frames = build_default_frames()
    groups = frames.list_fetch_groups()
    assert groups[:2] == [["-10", "0", "10", "20", "30"], ["-5", "5", "15", "25", "clean"]]
    assert len({value for group in groups for value in group}) == 42
    large = ExplorerFrames(replace(frames.experiment, settings=sx.Settings(1024)))
    assert large.list_fetch_groups() == groups[:2]


def test_warm_up_computes_the_frames_that_the_page_opens_with(monkeypatch):
    monkeypatch.setenv("SPKEXPLORE_LOOK_AHEAD", "0")
    app = AppTest.from_file(ROOT / "app.py", default_timeout=300)
    app.switch_page("pages/01_Explorer.py").run()
    assert peek_frame(build_default_frames(), 5) is not None
