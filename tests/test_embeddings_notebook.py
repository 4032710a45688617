"""The solved notebook on embeddings runs from a clean kernel, without and with the network."""

import re

import nbformat
from nbclient import NotebookClient

from spkexplore.cli import main

SHRINK_SUBSET = """
from spkexplore.teaching import embeddings
embeddings.SPEAKER_COUNT, embeddings.TESTS_PER_SPEAKER = 5, 1
"""
# The headings that depend on a computed result.
ASSERT_CLAIMS = """
assert "loses to" in findings.describe_ivector(clean_results)
for steps in drifts.values():
    assert "The tests drift" in findings.describe_drift(steps, "noise")
    assert "The enrolments follow" in findings.describe_drift(steps, "pmc")
    assert steps["pmc"].nontarget_cosine > steps["noise"].nontarget_cosine
"""


def run_notebook(directory, *, first_cell="", last_cell=""):
    """Run the solved notebook and its answers' code, and return what they print."""
    assert main(["notebooks", "--solutions", str(directory)]) == 0
    notebook = nbformat.read(directory / "12_embeddings_solutions.ipynb", as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    sources = [first_cell, *re.findall(r"```python\n(.*?)```", prose, re.DOTALL), last_cell]
    first, *others = map(nbformat.v4.new_code_cell, sources)
    notebook.cells = [first, *notebook.cells, *others]
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": directory}})
    client.widget_registry = {}  # Its mock can deadlock (jupyter/nbclient#312).
    client.execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"] == []
    return "".join(output.get("text", "") for output in outputs)


def test_without_the_network_its_cells_are_skipped_and_the_claims_hold(tmp_path):
    printed = run_notebook(tmp_path, last_cell=ASSERT_CLAIMS)
    assert printed.count("Passed over") == 3 and printed.count("✓") == 4
    assert "Self-check passed" in printed


def test_with_the_network_every_cell_agrees_with_the_package(tmp_path, speaker_model):
    printed = run_notebook(tmp_path, first_cell=SHRINK_SUBSET)
    assert "Passed over" not in printed and printed.count("✓") == 7
    assert "Self-check passed" in printed
