"""`--corpus`, `--speaker-pattern` and `--trials` on the command line."""

import json

import pytest

from spkexplore.audio.files import encode_audio
from spkexplore.cli import build_parser, main
from spkexplore.commands import _options
from spkexplore.corpus.loading import load_corpus
from spkexplore.experiment.evaluation import evaluate
from spkexplore.scoring.metrics import compute_detection
from spkexplore.systems.settings import Settings
from tests.corpus_trees import build_role_tree, write_tree

FAST = ["--system", "gmm-ubm", "--snr", "clean", "--mixtures", "8", "--json"]


@pytest.fixture
def flat_directory(tmp_path, voices):
    """Four speakers' files in one directory: `{speaker}_{take}.wav`, with five takes each."""
    tree = {
        f"{speaker}_{take}.wav": encode_audio(recording.samples, recording.rate)
        for speaker in voices.enrol.speakers[:4]
        for take, recording in enumerate(voices.test.of(speaker)[:5])
    }
    return write_tree(tree, tmp_path / "flat")


def run_command(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    output = capsys.readouterr()
    return json.loads(output.out) if status == 0 else status, output.err


@pytest.mark.parametrize("command", [["evaluate"], ["sweep"], ["export", "--output", "out"], []])
def test_a_name_that_is_also_a_directory_is_refused(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(write_tree(build_role_tree(), tmp_path / "voices").parent)
    monkeypatch.setattr("spkexplore.commands._dashboard.serve", lambda *_: pytest.fail("served"))
    status, errors = run_command(capsys, *command, "--corpus", "voices")
    assert status == 2 and "./voices" in errors and "built-in:voices" in errors


def test_each_unambiguous_spelling_selects_its_corpus(tmp_path, monkeypatch, voices):
    monkeypatch.chdir(write_tree(build_role_tree(), tmp_path / "voices").parent)

    def load_argument(*arguments):
        return _options.load_corpus_argument(build_parser().parse_args(["evaluate", *arguments]))

    assert load_argument() is load_argument("--corpus", "built-in:voices") is voices
    assert load_argument("--corpus", "./voices").enrol.speakers == ("a", "b", "c")


def test_a_pattern_names_the_speakers_and_short_tests_are_joined(flat_directory, capsys):
    (flat_directory / "catalan-pictures_9.wav").write_bytes(b"RIFF")
    options = ["--corpus", flat_directory, "--speaker-pattern", "{speaker}_{take}", *FAST]
    (plain,), errors = run_command(capsys, "evaluate", *options)
    assert "flat has 4 speakers (belarusian-pictures, bulgarian-pictures, catalan-" in errors
    assert "Borrowed 18" in errors and "Left out 1 file:" in errors
    (joined,), _ = run_command(capsys, "evaluate", *options, "--test-seconds", 5)
    assert (joined["targets"], joined["condition"]) == (3, "clean, 5 s tests")
    assert plain["targets"] >= 6


def test_same_session_trials_are_reported_apart(flat_directory, capsys):
    labels = ["enrol,mon", "test,mon", "test,tue", "test,tue", "test,wed"] * 4
    paths = sorted(flat_directory.iterdir())
    rows = [f"{p.name},{p.stem[:-2]},{label}" for p, label in zip(paths, labels, strict=True)]
    manifest = flat_directory / "m.csv"
    manifest.write_text("\n".join(["file,speaker,role,session", *rows]))
    (row,), errors = run_command(capsys, "evaluate", "--corpus", manifest, *FAST)
    assert row["same_session_targets"] == 4 and "share a session in 4 target trials" in errors
    result = evaluate(load_corpus(manifest), systems="gmm-ubm", settings=Settings(mixtures=8))
    scores, is_target = result["gmm-ubm"].scores.final, result["gmm-ubm"].is_target
    is_monday = [[test.name.endswith("_1.wav")] for test in result["gmm-ubm"].corpus.test]
    for key, trials in (
        ("same_session_eer", ~is_target | is_monday),
        ("cross_session_eer", ~(is_target & is_monday)),
    ):
        assert row[key] == compute_detection(scores[trials], is_target[trials]).eer


@pytest.mark.parametrize("command", ["evaluate", "sweep"])
def test_only_listed_trials_are_counted(flat_directory, tmp_path, capsys, command):
    names = sorted(path.name for path in flat_directory.iterdir())
    options = ["--corpus", flat_directory, "--speaker-pattern", "{speaker}_*", *FAST]
    options += ["--trials", tmp_path / "list.txt"] + ["--output", tmp_path] * (command == "sweep")
    for count in (9, 7):
        pairs = [f"{int(i < 5)} {names[0]} {names[i]}" for i in range(1, count + 1)]
        (tmp_path / "list.txt").write_text("\n".join(pairs))
        (row,), _ = run_command(capsys, command, *options)
        assert (row["targets"], row["nontargets"]) == (4, count - 4)
