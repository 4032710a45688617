"""A user's system in a sweep never gets a stale cell."""

import json
import subprocess
import sys

import numpy as np
import pytest

import spkexplore as sx
from spkexplore.experiment.sweep.comparison import compare
from spkexplore.experiment.sweep.grids import Plan, build_grid
from spkexplore.experiment.sweep.store import Shelf

PLAN = Plan(sx.Settings(mixtures=8))


def test_edited_object_gets_new_cells_on_the_same_shelf(small_corpus, tmp_path):
    signs, shelf = [1], Shelf(small_corpus, tmp_path)
    system = sx.RescoredSystem("mine", "gmm-ubm", lambda raw: signs[0] * raw)
    grid, eers = build_grid(["white"], [None], [system]), []
    for signs[0] in (1, -1, 1):
        eers.append(compare([grid], shelf, PLAN).all_rows[0]["eer"])
    assert eers == pytest.approx([eers[0], 100 - eers[0], eers[0]]) and eers[0] < 45
    assert len(list(tmp_path.iterdir())) == 2


def test_system_that_changes_its_own_state_completes(small_corpus, tmp_path):
    calls = []
    system = sx.RescoredSystem("mine", "gmm-ubm", lambda raw: calls.append(1) or raw)
    grid = build_grid(["white"], [10, 0], [system], measures=["eer", "ier"])
    rows = compare([grid], Shelf(small_corpus, tmp_path), PLAN).all_rows
    assert np.isfinite([row["value"] for row in rows]).all() and len(calls) == 2


def test_two_systems_with_one_name_are_refused_across_tables(small_corpus):
    systems = [sx.RescoredSystem("mine", "gmm-ubm", rescore) for rescore in (np.negative, np.exp)]
    with pytest.raises(sx.InputError, match="named 'mine'"):
        compare([build_grid(["white"], [5], [s]) for s in systems], Shelf(small_corpus), PLAN)


def test_plugin_resumes_in_a_new_process_until_it_is_edited(tmp_path):
    plugin = tmp_path / "mine.py"

    def run_sweep_command(expression):
        system = f"sx.RescoredSystem('mine', 'gmm-ubm', lambda raw: {expression})"
        plugin.write_text(f"import spkexplore as sx\nsx.register_system({system})\n")
        options = ["--system", "mine", "--snr", "5", "--mixtures", "8", "--json"]
        paths = ["--plugin", plugin, "--output", tmp_path / "cells"]
        command = [sys.executable, "-m", "spkexplore", "sweep", *options, *paths]
        process = subprocess.run(command, capture_output=True, text=True, check=True)
        return json.loads(process.stdout)[0]["eer"], "0 of 1 cells" in process.stderr

    eer, was_computed = run_sweep_command("raw")
    assert was_computed and run_sweep_command("raw") == (eer, False)
    assert run_sweep_command("-raw") == (pytest.approx(100 - eer), True)
