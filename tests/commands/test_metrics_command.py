"""`spkexplore metrics`: measures, output files, and the ranking of hand-ins."""

import csv
import json
import shutil

import numpy as np
import pytest
from scipy.stats import norm

from spkexplore.cli import main

QUANTILES = norm.ppf((np.arange(4_000) + 0.5) / 4_000)


@pytest.fixture
def run_metrics(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert main(["metrics", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_measures_match_two_gaussians_in_closed_form(run_metrics, tmp_path):
    lines = [
        f"{system},{score + gap * label},{label}"
        for system, gap in (("wide", 4), ("007", 2))
        for label in (0, 1)
        for score in QUANTILES
    ]
    (tmp_path / "s.csv").write_text("\n".join(["System,Score,Label", *lines]))
    rows = run_metrics("s.csv", "--det=d.html", "--far=5")
    assert [row["system"] for row in rows] == ["wide", "007"]
    assert [row["eer"] for row in rows] == pytest.approx(100 * norm.cdf([-2, -1]), abs=0.03)
    expected = 100 * norm.cdf(norm.isf(0.05) - np.array([4, 2]))
    assert [row["frr_at_far"] for row in rows] == pytest.approx(expected, abs=0.1)
    assert "wide: 2.3%" in (tmp_path / "d.html").read_text()


def test_cllr_is_given_only_for_likelihood_ratios(run_metrics, tmp_path):
    for heading in ("score", "LLR"):
        (tmp_path / f"{heading}.csv").write_text(f"{heading},label\n0,1\n0,0\n")
    plain, headed = run_metrics("score.csv", "LLR.csv")
    assert plain["cllr"] is plain["actual_dcf"] is None
    assert headed["cllr"] == run_metrics("score.csv", "--llr")[0]["cllr"] == pytest.approx(1)


def test_target_and_nontarget_scores_in_two_files(run_metrics):
    np.savetxt("genuine.txt", QUANTILES + 2)
    np.savetxt("impostor.txt", QUANTILES)
    (row,) = run_metrics("--targets=genuine.txt", "--nontargets=impostor.txt")
    assert row["eer"] == pytest.approx(100 * norm.cdf(-1), abs=0.03)


def test_failed_write_keeps_the_earlier_file(run_metrics, tmp_path, capsys):
    resource = pytest.importorskip("resource")
    (tmp_path / "s.txt").write_text("0.5 1\n0.1 0\n")
    (tmp_path / "d.html").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        assert main(["metrics", "s.txt", "--det=d.html"]) == 2
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "d.html: cannot be written" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"s.txt", "d.html"}
    assert (tmp_path / "d.html").read_text() == "earlier"


@pytest.mark.parametrize("source", ["class", "class.zip"])
def test_hand_ins_are_ranked_and_bad_ones_get_a_reason(run_metrics, tmp_path, source):
    tests, models = np.indices((150, 15)).reshape(2, -1)
    is_target, rng = tests // 10 == models, np.random.default_rng(0)
    noise = rng.normal(size=len(tests))

    def write_table(path, values, header=""):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        lines = (f"m{m} t{t} {v}\n" for m, t, v in zip(models, tests, values, strict=False))
        (tmp_path / path).write_text(header + "".join(lines))

    write_table("key.txt", is_target.astype(int))
    write_table("ours.txt", noise + 2 * is_target)
    write_table("class/=ann.txt", noise + 4 * is_target)
    write_table("class/bob_123/scores.txt", noise + 2 * is_target)
    write_table("class/cy.txt", 3 * (noise + 2 * is_target))
    invented = [f"{score} {int(score > 0)}" for score in noise]
    write_table("class/dee.txt", invented, "enrol test score label\n")
    write_table("class/eve.txt", noise[:-1])
    write_table("class/fay.txt", [*noise[:-1], "nan"])
    (tmp_path / "class/gus.py").write_text("open('ran', 'w')")
    (tmp_path / "class/.DS_Store").write_bytes(bytes(8))
    shutil.make_archive("class", "zip", ".", "class")

    arguments = source, "--trials=key.txt", "--baseline=ours.txt", "--marks=marks.csv"
    rows = {row["system"]: row for row in run_metrics(*arguments)}
    assert [(name, row["rank"], row.get("verdict")) for name, row in rows.items()][:5] == [
        ("=ann", 1, "better"),
        ("bob_123", 2, "cannot tell"),
        ("cy", 2, "cannot tell"),
        ("ours", None, "baseline"),
        ("dee", 4, "worse"),
    ]
    assert "no score for 1 of" in rows["eve"]["problem"]
    assert "line 2250: 'nan'" in rows["fay"]["problem"]
    assert "never run" in rows["gus"]["problem"] and not (tmp_path / "ran").exists()
    saved = list(csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [row["system"] for row in saved] == ["'=ann", *list(rows)[1:]]
    assert float(saved[0]["eer_difference"]) < 0
    assert main(["metrics", *arguments]) == 2
