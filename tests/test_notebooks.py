"""Each solved notebook runs offline from a clean kernel, and its stated results hold."""

import ast
import inspect
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from spkexplore.cli import main
from spkexplore.runtime.paths import ROOT
from spkexplore.teaching import solutions
from spkexplore.teaching.checks import assert_agreement, run_self_check

ALL_NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CHAPTER_NOTEBOOKS = ALL_NOTEBOOKS[:10]  # The others have their own test modules.
FIGURE_MIME_TYPE = "application/vnd.plotly.v1+json"
parametrize_notebooks = pytest.mark.parametrize("path", CHAPTER_NOTEBOOKS, ids=lambda p: p.stem)

# The first cell. The kernel's own channels use ZeroMQ, which bypasses Python's sockets.
BLOCK_NETWORK = """
import sys

def reject_network_access(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"A notebook must run offline, but this one called {event}")

sys.addaudithook(reject_network_access)
"""
# Run after the notebook, in its namespace. Evaluations that it has made are cached.
HELPERS = """
from spkexplore import Condition, Settings, evaluate
from spkexplore.teaching.findings.comparison import compare_eers

def get_eer(system, noise=None, snr=None, settings=Settings(), **options):
    [result] = evaluate(corpus, Condition.of(noise, snr, **options), system, settings).values()
    return result.eer

def count_selections(snr):
    [result] = evaluate(corpus, Condition.of("street", snr), "multi-snr-ct-norm").values()
    return np.bincount(result.scores.details["ubm_likelihoods"].argmax(axis=1))

def count_level_changes(stay_probability):
    system = with_chain(sticky_chain(stay_probability))
    trial = inspect_phrase(corpus, varying, system, test=0, claim=recording.speaker)
    return np.count_nonzero(np.diff(trial.decoded_snr))
"""
# The headings and answers that depend on a computed result, by notebook number.
CLAIMS = {
    "01": [
        "get_eer('t-norm', 'street', 5) > 2 * get_eer('t-norm', 'car', 5) > 4 * get_eer('t-norm')",
        "get_eer('ct-norm', 'street', 5) < get_eer('t-norm', 'street', 5) / 2",
        "1 < far < 10 and frr > 50",
    ],
    "02": [
        "min(results, key=lambda name: results[name].eer) == 'ct-norm'",
        "all(m.mean_correlation < 0.7 for m in compute_feature_maps(recording.audio, noisy))",
        "np.ptp(intervals['Bootstrap over speakers']) > np.ptp(intervals['Wilson'])",
        "costs.argmin() > crossing",
    ],
    "03": [
        "noisy.speech_percent > max(clean.speech_percent, 95)",
        "(best_models['t-norm'] == best_models['gmm-ubm']).all()",
        "(best_models['z-norm'] != best_models['gmm-ubm']).any()",
    ],
    "04": [
        "max(map(get_eer, systems)) < 5",
        "get_eer('t-norm', 'white', 10, enrol_noise='white', enrol_snr=10)"
        " < get_eer('gmm-ubm', 'white', 10, enrol_noise='white', enrol_snr=10) / 2"
        " < get_eer('gmm-ubm', 'white', 10) / 2",
        "np.ptp([get_eer(system, 'street', 5) for system in systems]) < 5",
        "analysis.noisy.llrs.mean() < 0 < analysis.clean.llrs.mean()",
        "get_eer('t-norm', 'white', 10) > get_eer('t-norm', 'car', 10)",
        "get_eer('t-norm', enrol_noise='white', enrol_snr=10) > 5 * get_eer('t-norm')",
    ],
    "05": [
        "bonus.std() > pmc_scores.std(axis=1, where=~is_target).mean() and bonus.mean() > 0.5",
        "results['pmc'].identification.ier < 50",
        "results['ct-norm'].eer < min(results[n].eer for n in ('pmc', 't-norm', 'pmc+t-norm')) / 2",
        "comparison['mine'].eer < comparison['t-norm'].eer / 2",
        "get_eer('bilateral', 'street', 5, enrol_noise='office', enrol_snr=15)"
        " > get_eer('ct-norm', 'street', 5, enrol_noise='office', enrol_snr=15) - 1",
        "results['ct-norm'].eer < results['ct-norm'].identification.osi_eer"
        " < results['pmc'].identification.osi_eer",
        "results['ct-norm'].identification.ier == results['pmc'].identification.ier"
        " < results['gmm-ubm'].identification.ier",
        "results['ct-norm'].eer <= get_eer('full-pmc', 'street', 5)",
        "get_eer('ct-norm', 'street', 5, Settings(cohort_size=3)) > 1.5 * results['ct-norm'].eer",
    ],
    "06": [
        "count_selections(5).argmax() == 0 and count_selections(0)[0] < count_selections(15)[0]",
        "get_eer('multi-snr-gmm', 'street', 5) > 2 * get_eer('ct-norm', 'street', 5)",
        "get_eer('multi-snr-gmm', 'car', 5) > get_eer('t-norm', 'car', 5)",
        "get_eer('multi-snr-ct-norm', 'car', 5) < get_eer('t-norm', 'car', 5) / 2",
        "get_eer('multi-snr-gmm', 'car', 5, settings) < get_eer('t-norm', 'car', 5) / 2",
        "profile.required_means_percent[-1] > 50",
        "alignments.top_mass_percent > 90 and alignments.stored_mass_percent < 60",
        "get_eer(names[0], 'street', 5) + 2 < get_eer(names[1], 'street', 5)",
        "abs(get_eer(names[1], 'street', 5) - get_eer(names[2], 'street', 5)) < 2",
    ],
    "07": [
        "results['robust'].eer < 0.6 * results['multi-snr-ct-norm'].eer",
        "results['ct-norm'].eer < get_eer('wiener', 'street', 0) < results['t-norm'].eer",
        "compare_eers(steps[-1], steps[0]) == 'better'",
        "calibrated.cllr < uncalibrated.cllr and abs(calibrated.eer - uncalibrated.eer) < 1e-6",
        "detection.compute_actual_dcf(Costs(0.1)) < detection.min_dcf(Costs(0.1)) + 0.15",
        "abs(get_eer('spectral-subtraction', 'babble', 5) - get_eer('ct-norm', 'babble', 5)) < 4",
    ],
    "08": [
        "(np.diff(log_likelihoods) > -1e-9).all()",
        "np.ptp(final_log_likelihoods) > 1e-3",
        "float(rows[-1]['Training']) > float(rows[2]['Training'])",
        "float(rows[-1]['Held out']) < float(rows[2]['Held out'])",
    ],
    "09": [
        "train_toy_svm('channel', 1).eer > train_toy_svm('channel', 0).eer + 5",
        "np.count_nonzero(coefficients) <= 4",
        "rows[0]['Accuracy %'] < 75 and rows[1]['Accuracy %'] > 95",
        "get_eer('gmm-svm') < get_eer('gmm-svm+non-linear') + 1",
    ],
    "10": [
        "get_eer('pmc-hmm', 'babble', 0) < get_eer('hmm', 'babble', 0) / 2",
        "get_eer('pmc-hmm', 'babble', 0) < get_eer(build_fixed_snr_system(-18), 'babble', 0)",
        "abs(selected.decoded_snr[0] - snr) <= 6",
        "trial.within_one_level > 70",
        "count_level_changes(0.98) < count_level_changes(0.4)",
        "get_eer('derivatives-hmm', 'babble', 'varying')"
        " < results['composite-hmm'].eer < 0.7 * results['hmm'].eer",
    ],
}


def get_sources(notebook, cell_type):
    return [cell.source for cell in notebook.cells if cell.cell_type == cell_type]


def get_printed_text(cell):
    return "".join(output.get("text", "") for output in cell.get("outputs", []))


@pytest.fixture(scope="module")
def solutions_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("solutions")
    assert main(["notebooks", "--solutions", str(output_directory)]) == 0
    return output_directory


def test_every_chapter_notebook_has_claims():
    assert [path.name[:2] for path in CHAPTER_NOTEBOOKS] == list(CLAIMS)


@parametrize_notebooks
def test_student_copy_has_no_outputs_and_folds_answers_and_errata(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata
    prose = "\n".join(get_sources(notebook, "markdown"))
    assert prose.count("**Question") == prose.count("<summary>Answer</summary>") == 3
    assert prose.count("<details>") == prose.count("</details>")
    assert prose.count("Errat") == prose.count("<summary>Errat")
    assert "## Further reading" in prose


@parametrize_notebooks
def test_student_copy_has_one_stub_and_no_solution(path):
    sources = get_sources(nbformat.read(path, as_version=4), "code")
    [stub] = (source for source in sources if "NotImplementedError" in source)
    [function] = ast.parse(stub).body
    assert [type(statement) for statement in function.body] == [ast.Expr, ast.Raise]

    solution = getattr(solutions, function.name)
    assert [a.arg for a in function.args.args] == list(inspect.signature(solution).parameters)
    longest_line = max(inspect.getsource(solution).splitlines()[1:], key=len).strip()
    assert not any(longest_line in source for source in sources)

    # Only the self-check calls the stub, so an unsolved notebook runs to its end.
    [caller] = (source for source in sources if f"{function.name}(" in source and source != stub)
    assert caller.startswith("with run_self_check():") and len(ast.parse(caller).body) == 1


@parametrize_notebooks
def test_solved_copy_runs_and_claims_hold(path, solutions_directory, tmp_path):
    notebook = nbformat.read(solutions_directory / f"{path.stem}_solutions.ipynb", as_version=4)
    nbformat.validate(notebook)
    prose = "\n".join(get_sources(notebook, "markdown"))
    answers = re.findall(r"```python\n(.*?)```", prose, re.DOTALL)
    list_false_claims = f"[claim for claim in {CLAIMS[path.name[:2]]!r} if not eval(claim)]"
    notebook.cells = [
        nbformat.v4.new_code_cell(BLOCK_NETWORK),
        *notebook.cells,
        *map(nbformat.v4.new_code_cell, [*answers, HELPERS, list_false_claims]),
    ]

    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    # nbclient's mock of the Output widget can deadlock (jupyter/nbclient#312). Without it, a
    # widget's output goes to its cell, as does any exception that `interact` catches.
    client.widget_registry = {}
    client.execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"] == []
    widget_cells = [cell for cell in notebook.cells if "@interact" in cell.source]
    assert widget_cells
    for cell in widget_cells:
        assert any(FIGURE_MIME_TYPE in output.get("data", {}) for output in cell.outputs)
    assert any("<audio" in output.get("data", {}).get("text/html", "") for output in outputs)
    *algorithm_checks, self_check = (t for t in map(get_printed_text, notebook.cells) if "✓" in t)
    assert algorithm_checks and self_check.endswith("Self-check passed.\n")
    assert notebook.cells[-1].outputs[0].data["text/plain"] == "[]"
    assert list(tmp_path.iterdir()) == []


def test_links_resolve_in_both_copies(solutions_directory):
    for path in (*ALL_NOTEBOOKS, *solutions_directory.iterdir()):
        for link in re.findall(r"]\((\w+\.ipynb)\)", path.read_text("utf-8")):
            assert (path.parent / link).is_file()


def test_self_check_skips_an_unsolved_exercise(capsys):
    with run_self_check():
        raise NotImplementedError
    assert capsys.readouterr().out.startswith("Self-check skipped")


@pytest.mark.parametrize(
    ("actual", "message"),
    [
        (None, "got None"),
        (1234.5, "expected shape (2,), got ()"),
        ([1234.5, 1234.6], "differs from the reference by 0.1"),
        ([1234.5, np.nan], "differs from the reference by nan"),
    ],
)
def test_self_check_reports_a_wrong_result_without_the_expected_values(actual, message, capsys):
    with run_self_check():
        assert_agreement("Result", actual, [1234.5, 1234.5])
    printed = capsys.readouterr().out
    assert printed.startswith("Self-check failed") and message in printed
    assert "1234" not in printed and "passed" not in printed


def test_self_check_propagates_other_exceptions():
    with pytest.raises(IndexError), run_self_check():
        raise IndexError


def test_command_restores_missing_notebooks_and_keeps_edited_ones(tmp_path, capsys):
    output_directory = tmp_path / "my course" / "week 1"
    assert main(["notebooks", str(output_directory)]) == 0
    edited, deleted = (output_directory / path.name for path in ALL_NOTEBOOKS[:2])
    edited.write_text("my answers")
    deleted.unlink()

    assert main(["notebooks", str(output_directory)]) == 0
    assert main(["notebooks", "--solutions", str(output_directory)]) == 0

    assert edited.read_text() == "my answers"
    for path in ALL_NOTEBOOKS[1:]:
        assert (output_directory / path.name).read_bytes() == path.read_bytes()
    assert len(list(output_directory.glob("*_solutions.ipynb"))) >= len(CHAPTER_NOTEBOOKS)
    assert f"Kept your {edited.name}" in capsys.readouterr().out


def test_command_reports_an_unwritable_directory(tmp_path, capsys):
    existing_file = tmp_path / "notes.txt"
    existing_file.write_text("mine")
    assert main(["notebooks", str(existing_file)]) == 2
    assert "notes.txt" in capsys.readouterr().err
    assert existing_file.read_text() == "mine"
