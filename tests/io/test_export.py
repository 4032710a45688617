"""An export holds the audio that our systems score, and its scores read back to the same rates."""

import csv
import io
import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from spkexplore.audio.files import load_audio
from spkexplore.cli import main
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.io import export
from spkexplore.io.blind_export import export_blind
from spkexplore.io.export import build_trial_key, export_condition
from spkexplore.io.score_tables import read_scores
from spkexplore.io.scores_csv import encode_scores_csv
from spkexplore.io.trial_keys import read_key
from spkexplore.systems.registry import resolve_systems
from spkexplore.systems.settings import Settings
from spkexplore.ui.imported_scores import ImportedScores, measure_result
from tests.corpus_trees import build_role_tree, write_tree

NAMES = ["=1+1", "-2", "@a b", 'say "x", y', "007", "A b", "a_b", "nan"]
SMALL = Settings(mixtures=8)


@pytest.fixture(scope="module")
def corpus(small_corpus):
    names = dict(zip(small_corpus.enrol.speakers, NAMES, strict=True))

    def rename(part):
        return Recordings(replace(r, speaker=names.get(r.speaker, r.speaker)) for r in part)

    return replace(small_corpus, enrol=rename(small_corpus.enrol), test=rename(small_corpus.test))


@pytest.fixture(scope="module")
def results(corpus):
    return evaluate(corpus, Condition.of("white", 5), ["gmm-ubm", "t-norm"], SMALL)


def test_scores_read_back_exactly_and_names_stay_text(results):
    results = {"=SUM(A1)": results["gmm-ubm"], "t-norm": results["t-norm"]}
    data = encode_scores_csv(results)
    measured = read_scores(data, "scores.csv")
    assert {name: each.detection.eer for name, each in measured.items()} == {
        name: result.eer for name, result in results.items()
    }
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert [row["enrol"] for row in rows[:4]] == ["'=1+1", "'-2", "'@a b", 'say "x", y']
    assert rows[0]["system"] == "'=SUM(A1)"


def test_one_system_in_two_conditions_is_not_pooled(corpus, results):
    both = [results["t-norm"], evaluate(corpus, Condition(), "t-norm", SMALL)["t-norm"]]
    measured = read_scores(encode_scores_csv(both), "scores.csv")
    assert [each.detection.eer for each in measured.values()] == [result.eer for result in both]


def test_the_audio_has_its_snr_and_the_trials_label_returned_scores(corpus, results, tmp_path):
    result = results["t-norm"]
    export_condition(corpus, result.condition, tmp_path / "out")
    listed = (tmp_path / "out/trials.txt").read_text()
    pairs = [line.split()[:2] for line in listed.splitlines()]
    assert len({enrol.lower() for enrol, _ in pairs}) == len(NAMES)
    assert all((tmp_path / "out" / enrol).is_dir() for enrol, _ in pairs)
    noise = load_audio(tmp_path / "out" / pairs[0][1]).samples - corpus.test[0].samples
    assert -26 - 10 * np.log10(np.mean(noise**2)) == pytest.approx(5, abs=0.05)

    lines = [f"{e} {t} {s}" for (e, t), s in zip(pairs, result.scores.final.ravel(), strict=True)]
    for key in (read_key(listed.encode(), "trials.txt"), build_trial_key(corpus)):
        measured = read_scores("\n".join(lines[::-1]).encode(), "theirs.txt", key=key)
        assert measured["theirs"].detection.eer == result.eer
    again = load_corpus(tmp_path / "out")
    assert (len(again.enrol), len(again.test)) == (len(corpus.enrol), len(corpus.test))


@pytest.mark.parametrize("output", ["new/out", "empty", "out.zip"])
def test_export_command_refuses_to_overwrite(output, tmp_path, capsys):
    directory, target = write_tree(build_role_tree(), tmp_path / "mine"), tmp_path / output
    (tmp_path / "empty").mkdir()
    command = ["export", f"--corpus={directory}", "--noise=car", f"--output={target}"]
    assert main(command) == 0
    root = zipfile.Path(target) if target.is_file() else target
    manifest = json.loads((root / "export.json").read_text())
    assert (manifest["format_version"], manifest["trials"]) == (1, 24)
    assert manifest["condition"] == "car (simulated) at 5 dB"
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err


def test_scores_csv_states_its_settings_and_gives_the_same_interval(results):
    data = encode_scores_csv(results)
    row = next(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert (row["estimate"], row["settings"]) == ("pooled", "mixtures=8; seed=0")
    detection = read_scores(data, "scores.csv")["t-norm"].detection
    assert detection.eer_interval == pytest.approx(results["t-norm"].detection.eer_interval)


@pytest.mark.parametrize("column_count", [7, 11], ids=["release 0.2.0", "current"])
def test_exported_scores_compare_with_external_scores(
    corpus, results, column_count, tmp_path, capsys
):
    result, output = results["t-norm"], tmp_path / "ex"
    export_condition(corpus, result.condition, output, results=results)
    rows = list(csv.reader(io.StringIO((output / "scores.csv").read_text())))
    with (output / "scores.csv").open("w", newline="") as file:
        csv.writer(file).writerows(row[:column_count] for row in rows)
    np.savetxt(tmp_path / "theirs.txt", result.scores.final.ravel())
    shutil.copy(output / "trials.txt", tmp_path)
    files = [str(tmp_path / "theirs.txt"), str(output / "scores.csv"), "--baseline=theirs"]
    for directory, verdict in ((output, "cannot tell"), (tmp_path, "other trials")):
        assert main(["metrics", *files, f"--trials={directory}/trials.txt", "--json"]) == 0
        external, _, ours = json.loads(capsys.readouterr().out)
        assert external["eer"] == ours["eer"] == result.eer and ours["verdict"] == verdict


def test_imported_scores_compete_only_on_the_same_trials(corpus, results):
    renamed = Recordings(replace(t, name=f"other-{i}") for i, t in enumerate(corpus.test))
    other_corpora = replace(corpus, test=renamed), replace(corpus, name="another")
    key, imported = build_trial_key(corpus), ImportedScores()
    bare_scores = "\n".join(map(str, results["t-norm"].scores.final.ravel()))
    imported.add_file(encode_scores_csv(results), "ours.csv", key, "")
    imported.add_file(bare_scores.encode(), "bare.txt", key, "")
    systems = [system for file in imported.files.values() for system in file.systems.values()]
    for each_key in (key, *map(build_trial_key, other_corpora), key):
        competes = [system.measure(each_key).key is each_key for system in systems]
        assert competes == [each_key is key] * 3
    ours = measure_result(results["t-norm"], key).detection
    assert ours.eer_interval == pytest.approx(results["t-norm"].detection.eer_interval)


def test_blind_export_has_no_label_in_names_order_lengths_or_metadata(corpus, tmp_path):
    orders = []
    for name in ("a", "b"):
        output, key_path = tmp_path / f"{name}.zip", tmp_path / f"{name}.csv"
        systems = resolve_systems("t-norm")
        export_blind(corpus, Condition(), output, key_path, settings=SMALL, systems=systems)
        key = list(csv.DictReader(io.StringIO(key_path.read_text("utf-8-sig"))))
        orders.append(list(dict.fromkeys(row["source"] for row in key)))
    assert sorted(orders[0]) == sorted(orders[1]) and orders[0] != orders[1]

    archive, sources = zipfile.ZipFile(output), {test.name: test for test in corpus.test}
    tests = sorted(name for name in archive.namelist() if name.startswith("test/"))
    assert tests == [f"test/test-{number + 1:06}.flac" for number in range(len(orders[1]))]
    assert {n for n in archive.namelist() if "/" not in n} == {"trials.txt", "export.json"}
    assert archive.read("trials.txt").decode() == "".join(
        f"{r['enrol']} {r['test']}\n" for r in key
    )
    assert not {"corpus", "seed"} & json.loads(archive.read("export.json")).keys()
    audio = {name: load_audio(archive.read(name)).samples for name in tests}
    assert len({len(samples) for samples in audio.values()}) == 1
    speakers_by_model = {}
    for row in (row for row in key if row["label"] == "target"):
        source, samples = sources[row["source"]], audio[row["test"]]
        assert np.corrcoef(samples, source.samples[: len(samples)])[0, 1] > 0.999
        assert speakers_by_model.setdefault(row["enrol"], source.speaker) == source.speaker
    for model, speaker in speakers_by_model.items():
        first = load_audio(archive.read(min(n for n in archive.namelist() if n.startswith(model))))
        assert np.corrcoef(first.samples, corpus.enrol.of(speaker)[0].samples)[0, 1] > 0.999
    baseline = read_scores(tmp_path / "b-baseline.csv", "b", key=read_key(key_path, "key"))
    assert baseline["t-norm"].detection.eer < 25


def test_blind_key_is_never_inside_the_export_or_left_without_it(corpus, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is inside the export"):
        export_blind(corpus, Condition(), tmp_path / "out", tmp_path / "out/key.csv")

    def fail_write(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export.Path, "write_bytes", fail_write)
    with pytest.raises(InputError, match="No space left"):
        export_blind(corpus, Condition(), tmp_path / "out", tmp_path / "key.csv")
    assert list(tmp_path.iterdir()) == []
