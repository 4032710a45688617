"""An assessment against direct counts, and through the command and the page."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

import spkexplore as sx
from spkexplore.cli import main
from spkexplore.corpus.recordings import Recordings
from spkexplore.io.assessment_report import build_assessment_report
from tests.miniature import FAST_SETTINGS, shrink_corpus
from tests.ui.page_runner import get_text, open_page


@pytest.fixture(scope="module")
def corpus(small_corpus):
    speakers = small_corpus.test.speakers

    def add_metadata(recordings):
        labels = ("<b>a</b>", "b")
        return Recordings(
            replace(r.truncate(1.2), metadata={"team": labels[speakers.index(r.speaker) % 2]})
            for r in recordings
        )

    return replace(
        small_corpus,
        name="<script>x</script>",
        background=small_corpus.background.truncate_per_speaker(2),
        enrol=add_metadata(small_corpus.enrol),
        test=add_metadata(small_corpus.test),
    )


@pytest.fixture(scope="module")
def assessment(corpus):
    clones = {name.upper(): [corpus.enrol.of(name)[0].audio] for name in corpus.enrol.speakers}
    options = {"far": 10, "frr": 50, "channels": ["microphone"], "clones": clones}
    return sx.assess(corpus, sx.Condition(), ["t-norm", "gmm-ubm"], FAST_SETTINGS, **options)


def test_halves_share_no_speaker_and_no_caller_is_in_the_cohort(assessment):
    halves = assessment.protocol.get_halves(assessment.condition)
    first, second = ({*half.enrol.speakers, *half.test.speakers} for half in halves)
    assert len(first) == len(second) == 5 and not first & second
    assert not first & set(halves[0].cohort.speakers)
    assert not second & set(halves[1].cohort.speakers)


@pytest.mark.parametrize("snr", [None, 0.0])
def test_one_threshold_is_held_across_the_map(assessment, snr):
    entry, half = assessment.systems["t-norm"], assessment.protocol.get_halves(sx.Condition())[1]
    result = sx.evaluate(half, sx.Condition.of("street", snr), "t-norm", FAST_SETTINGS)["t-norm"]
    is_accepted = result.scores.final.astype(float) >= entry.threshold
    outcome = entry.snr_map[1.2][snr]
    assert outcome.far.value == pytest.approx(100 * is_accepted[~result.is_target].mean())
    assert outcome.frr.value == pytest.approx(100 * (~is_accepted[result.is_target]).mean())


def test_groups_partition_the_trials_and_clones_are_counted(assessment):
    entry = assessment.systems["t-norm"]
    counts = [
        rate.trial_count
        for group in entry.groups
        for rate in (group.same_group_far, group.other_group_far)
        if rate
    ]
    assert sum(counts) == entry.outcome.far.trial_count
    clone = entry.attacks["clone"]  # These clones are the enrolment's own recordings.
    assert clone.trial_count == 8 and clone.value >= 75
    json.dumps(assessment.to_rows(), allow_nan=False)


def test_verify_gives_the_assessed_score(assessment):
    half = assessment.protocol.get_halves(sx.Condition()).evaluation
    result = sx.evaluate(half, sx.Condition(), "t-norm", FAST_SETTINGS)["t-norm"]
    decisions = assessment.verify(list(half.enrol.of(half.enrol.speakers[0])), list(half.test[:3]))
    np.testing.assert_allclose([d.score for d in decisions], result.scores.final[:3, 0], atol=1e-3)
    assert decisions[0].threshold == assessment.systems["t-norm"].threshold


def test_report_escapes_users_text(assessment):
    html = build_assessment_report(assessment)
    assert "<script" not in html and "&lt;script&gt;" in html and "&lt;b&gt;a" in html


def test_an_unknown_column_or_victim_is_named(corpus):
    with pytest.raises(sx.InputError, match="team, speaker"):
        sx.assess(corpus, by="sex")
    with pytest.raises(sx.InputError, match="nobody"):
        sx.assess(corpus, clones={"nobody": [corpus.test[0].audio]})


def test_command_reads_a_manifest_and_prints_a_working_verify_command(voices, tmp_path, capsys):
    corpus, lines = shrink_corpus(voices), ["file,speaker,role"]
    roles = {"background": corpus.background, "enrol": corpus.enrol, "test": corpus.test}
    for role, recordings in (roles | {"Clone": corpus.test[:1]}).items():
        for index, recording in enumerate(recordings):
            sx.save_audio(recording.audio, tmp_path / f"{role}{index}.wav")
            lines.append(f"{role}{index}.wav,{recording.speaker},{role}")
    (manifest := tmp_path / "calls.csv").write_text("\n".join(lines))
    assert len(sx.load_corpus(manifest).clones) == 1
    options = ["--corpus", str(manifest), "--system", "t-norm", "--mixtures", "8", "--snr", "-5"]
    assert main(["assess", *options, "--quick", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["verdict"] != "pass" and row["lowest_snr"] is None
    files = ["--enrol", str(tmp_path / "enrol0.wav"), "--test", str(tmp_path / "test0.wav")]
    assert main([*shlex.split(row["verify_command"])[1:-4], *files, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["threshold"] == row["threshold"]
    assert main(["verify", "--threshold", "2", *files]) == 2


def test_page_gives_the_verdict_the_map_and_the_attacks(corpus):
    text = get_text(open_page("Your requirement", corpus, systems="t-norm", mixtures=16))
    assert "meets the requirement" in text and "held fixed" in text and "Who bears" in text
