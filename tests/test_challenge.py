"""The teaching guide's commands and the starter notebook, from the export to the marks."""

import csv
import re
import shlex
import shutil

import nbformat
from nbclient import NotebookClient

from spkexplore.cli import main
from spkexplore.runtime.paths import ROOT


def test_starter_notebook_writes_a_hand_in_that_the_guide_marks(tmp_path, monkeypatch):
    guide = (ROOT / "docs/teaching.md").read_text()
    export, metrics = map(shlex.split, re.findall(r"spkexplore ((?:export|metrics) .+)", guide))
    monkeypatch.chdir(tmp_path)
    assert main(export) == 0

    notebook = nbformat.read(ROOT / "notebooks/11_challenge_starter.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    (tmp_path / "hand-ins").mkdir()
    shutil.move("your-name.txt", "hand-ins")

    assert main(metrics) == 0
    rows = csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    (mark,) = (row for row in rows if row["system"] == "your-name")
    assert (mark["rank"], mark["problem"], mark["baseline"]) == ("1", "", "t-norm")
    assert float(mark["eer_high"]) < 50
    assert mark["verdict"] in ("worse", "cannot tell")
