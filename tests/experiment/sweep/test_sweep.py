"""Grids, presets, stored cells and the sweep command."""

import io
import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from spkexplore import Audio, Condition, InputError, Settings, cli, evaluate, get_system, load_noise
from spkexplore.commands import _options
from spkexplore.commands import sweep as sweep_command
from spkexplore.corpus.recordings import Recordings, TrialList
from spkexplore.experiment.sweep import execution, store
from spkexplore.experiment.sweep.claims import CLAIMS
from spkexplore.experiment.sweep.comparison import compare, list_required_entries
from spkexplore.experiment.sweep.cost import estimate_duration
from spkexplore.experiment.sweep.execution import plan_jobs, run_locally, run_sweep
from spkexplore.experiment.sweep.grids import Entry, Plan, build_grid
from spkexplore.experiment.sweep.presets import PRESETS, get_presets
from spkexplore.experiment.sweep.report import build_text_tables, format_markdown
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.runtime.cache_key import create_private_scope

FAST_PLAN = Plan(Settings(mixtures=8))
GRID = build_grid(["white"], ["10", "0"], ["t-norm", "ct-norm"])


class RecordingRunner:
    """A runner that records its jobs, and is interrupted after `limit` of them."""

    def __init__(self, limit=None):
        self.jobs, self.limit = [], limit

    def __call__(self, corpus, jobs):
        for job, scores in run_locally(corpus, jobs):
            if len(self.jobs) == self.limit:
                raise KeyboardInterrupt
            self.jobs.append(job)
            yield job, scores


def build_cell(entry, plan=FAST_PLAN):
    return plan.build_cells([entry])[entry]


@pytest.fixture
def run_command(small_corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_options, "load_corpus_argument", lambda args, default: small_corpus)

    def run(*arguments):
        status = cli.main(["sweep", "--mixtures", "8", "--output", str(tmp_path), *arguments])
        return status, *capsys.readouterr()

    return run


def test_every_thesis_table_has_a_labelled_preset():
    names = [f"{c}.{n}" for c, a, b in ((4, 2, 5), (5, 2, 9), (6, 1, 7)) for n in range(a, b + 1)]
    tables = get_presets(["thesis"])
    assert [table.name for table in tables] == names
    assert [table.source for table in tables] == ["NIST SRE 2003"] + ["TIMIT"] * 18
    assert get_presets(["Table 5.4", "table-5.4", "5.4"]) == [PRESETS["5.4"]]
    pooled = {e.system for e in list_required_entries(tables, ()) if e.estimate == "pooled"}
    assert pooled == {"full-pmc", "pmc-svm", "pmc-svm+ct-norm"}  # They retrain a UBM or SVMs.


@pytest.mark.parametrize(("subset", "superset"), [("6.1", "6.3"), ("5.2", "5.4")])
def test_values_that_the_thesis_prints_twice_agree(subset, superset):
    assert set(PRESETS[subset].entries) < set(PRESETS[superset].entries)


def test_tables_share_cells_and_per_trial_systems_share_a_job(small_corpus):
    entries = list_required_entries(get_presets(["6.1", "6.3", "6.4", "6.6", "6.7"]), ())
    cells = Plan().build_cells(entries).values()
    distinct = {Shelf(small_corpus).compute_key(cell): cell for cell in cells}.values()
    assert [len(job) for job in plan_jobs(distinct)] == [3] * 18


def test_plan_overrides_the_estimate_and_preset_overrides_settings():
    cell = build_cell(PRESETS["6.2"].entries[0], Plan(Settings(mixtures=8, seed=3), "blind"))
    assert (cell.condition.estimate, cell.settings) == ("blind", Settings(mixtures=1024, seed=3))


@pytest.mark.parametrize("estimate", ["pooled", "per-trial"])
def test_sweep_rows_equal_those_of_evaluate(small_corpus, tmp_path, estimate):
    systems, plan = ["t-norm", "ct-norm"], replace(FAST_PLAN, estimate=estimate)
    rows = compare([build_grid(["white"], [0], systems)], Shelf(small_corpus, tmp_path), plan)
    condition = Condition.of("white", 0, estimate=estimate)
    results = evaluate(small_corpus, condition, systems, plan.settings).values()
    for result, row in zip(results, rows.all_rows, strict=True):
        assert result.row().items() <= row.items()


def test_interrupted_sweep_resumes_and_recomputes_damaged_cells(small_corpus, tmp_path):
    cells, shelf = FAST_PLAN.build_cells(GRID.entries).values(), Shelf(small_corpus, tmp_path)
    full_duration = estimate_duration(shelf, cells)
    with pytest.raises(KeyboardInterrupt):
        list(run_sweep(shelf, cells, runner=RecordingRunner(limit=3)))
    assert estimate_duration(shelf, cells) == pytest.approx(full_duration / 4)
    damaged = next(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:500])
    runner, reports = RecordingRunner(), []
    assert len(list(run_sweep(shelf, cells, runner=runner, on_progress=reports.append))) == 4
    assert len(runner.jobs) == 2
    assert [(p.done, p.total, p.fraction) for p in reports] == [(2, 4, 0), (3, 4, 0.5), (4, 4, 1)]
    assert reports[0].seconds_left is None
    assert reports[1].seconds_left > reports[2].seconds_left == 0


def test_version_1_directory_is_readable_and_left_intact(small_corpus, tmp_path):
    old_path, scores = tmp_path / f"{'0' * 32}.npz", np.eye(3, dtype=np.float32)
    about = json.dumps({"format": 1, "spkexplore": "0.2.0", "system": "t-norm"})
    np.savez(old_path, about=about, raw=2 * scores, final=scores, truth=np.arange(3))
    content = old_path.read_bytes()
    compare([GRID], Shelf(small_corpus, str(tmp_path)), FAST_PLAN)
    assert old_path.read_bytes() == content
    np.testing.assert_array_equal(store.read_cell_scores(old_path).final, scores)
    for path in set(tmp_path.iterdir()) - {old_path}:
        with np.load(path, allow_pickle=False) as stored:
            assert set(stored) == {"about", "raw", "final", "truth"}
            about = json.loads(stored["about"].item())
        assert (about["format"], about["seed"], about["settings"]["mixtures"]) == (1, 0, 8)


def test_time_left_is_not_extrapolated_from_a_tiny_fraction(small_corpus):
    quick, reports = build_cell(Entry("gmm-ubm", "white", 5)), []
    slow = replace(quick, settings=Settings(mixtures=2048))
    cells = [quick, *(replace(slow, condition=Condition("white", snr)) for snr in range(9))]

    def run_first_job(corpus, jobs):
        return run_locally(corpus, jobs[:1])

    list(run_sweep(Shelf(small_corpus), cells, runner=run_first_job, on_progress=reports.append))
    assert (reports[-1].done, reports[-1].seconds_left) == (1, None)


def test_every_input_of_the_scores_changes_the_key(small_corpus, monkeypatch):
    cell, shelf = build_cell(Entry("ct-norm", "white", 5)), Shelf(small_corpus)
    louder = Audio(load_noise("white").samples * 1.01, 16_000, "white")
    changes = {"snr": 5.01, "estimate": "pooled", "noise": louder, "reverb": 1, "test_seconds": 1}
    changes |= {"enrol_seconds": 1, "channel": "gsm", "enrol_channel": "gsm"}
    cells = [
        cell,
        build_cell(Entry("pmc", "white", 5)),
        replace(cell, settings=Settings(mixtures=8, seed=1)),
        replace(cell, settings=Settings(mixtures=8, bank_noise=louder)),
        *(replace(cell, condition=replace(cell.condition, **{k: v})) for k, v in changes.items()),
    ]
    mask = np.eye(len(small_corpus.test), len(small_corpus.enrol.model_ids), dtype=bool)
    corpora = [
        replace(small_corpus, test=Recordings(small_corpus.test[1:])),
        replace(small_corpus, cohort=small_corpus.background),
        replace(small_corpus, trials=TrialList(mask, mask)),
        replace(small_corpus, trials=TrialList(~mask, mask)),
    ]
    keys = [*map(shelf.compute_key, cells), *(Shelf(each).compute_key(cell) for each in corpora)]
    monkeypatch.setattr(store, "CODE_DIGEST", "edited")
    assert len({*keys, shelf.compute_key(cell)}) == len(keys) + 1


def test_private_audio_is_keyed_by_content_and_stored_only_on_request(
    small_corpus, tmp_path, monkeypatch
):
    public_cell = build_cell(Entry("t-norm", "white", 5))

    def reload_privately(noise_name):
        tests = Recordings(replace(r, scopes=create_private_scope()) for r in small_corpus.test)
        noise = Audio(load_noise("white").samples, 16_000, noise_name)
        return replace(small_corpus, test=tests), replace(
            public_cell, condition=Condition(noise, 5)
        )

    cache = tmp_path / "cache"
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(cache))
    private_corpus, private_cell = reload_privately("a.wav")
    for corpus, cell, file_count in [
        (private_corpus, public_cell, 0),
        (small_corpus, private_cell, 0),
        (small_corpus, public_cell, 1),
    ]:
        list(run_sweep(Shelf(corpus, cached=True), [cell]))
        assert len(list(cache.rglob("*.npz"))) == file_count
    assert Shelf(small_corpus, cached=True).load(public_cell)
    list(run_sweep(Shelf(private_corpus, tmp_path), [private_cell]))
    corpus, cell = reload_privately("renamed.wav")
    assert Shelf(corpus, tmp_path).load(cell).row()["noise"] == "renamed.wav"


def test_file_names_are_escaped_in_markdown(small_corpus):
    noise = Audio(load_noise("white").samples, 16_000, "a|b<i>[c](d).wav")
    plan, grid = replace(FAST_PLAN, noises={"x": noise}), build_grid(["x"], [5], ["t-norm"])
    (table,) = build_text_tables(compare([grid], Shelf(small_corpus), plan))
    assert r"| a\|b\<i\>\[c\](d).wav | t-norm |" in format_markdown(table)


def test_command_prints_a_preset_and_then_resumes_it(run_command, monkeypatch):
    arguments = ("--preset", "5.8", "5.2", "--estimate", "pooled", "--stand-in", "car=pink")
    status, markdown, log = run_command(*arguments, "--markdown")
    assert status == 0 and "0 of 8 cells" in log and " left" in log
    monkeypatch.delattr(execution, "run_job")
    rows = json.loads(run_command(*arguments, "--json")[1])
    assert [(r["table"], r["noise"], r["published"], r["source"]) for r in rows[2:4]] == [
        ("5.8", None, 5.2, "TIMIT"),
        ("5.2", "pink", 5.94, "TIMIT"),
    ]
    assert f"| pink (generated) | pmc | {rows[3]['eer']:.1f} (5.94) |" in markdown
    assert "on TIMIT. Ours use pooled noise estimates." in markdown
    assert "Full PMC beats PMC with a clean UBM" in markdown  # It also needs table 5.3.
    assert "No claim is tried here" in run_command("--preset", "5.8")[2]


def test_lengths_and_channels_are_axes(run_command, small_corpus):
    arguments = "--noise white --snr 5 --system t-norm --test-seconds 1 all --enrol-seconds 600"
    arguments += " --channel none --channel clip:6 microphone --far 5"
    rows = json.loads(run_command(*arguments.split(), "--json")[1])
    assert [(row["test_seconds"], row["channel"]) for row in rows] == [
        (seconds, chain) for seconds in (1, None) for chain in ([], ["clip:6", "microphone"])
    ]
    for row in rows:
        fields = {name: row[name] for name in ("test_seconds", "enrol_seconds", "channel")}
        condition = Condition.of("white", 5, **fields)
        result = evaluate(small_corpus, condition, "t-norm", FAST_PLAN.settings)["t-norm"]
        assert (row["eer"], row["frr_at_far"]) == (result.eer, result.detection.compute_frr(5))
    markdown = run_command(*arguments.split(), "--markdown")[1]
    line = f"| 1 s | clip:6 + microphone | t-norm | FRR at 5% FAR | {rows[1]['frr_at_far']:.1f} |"
    assert line in markdown
    assert "| Enrolment length |" in markdown and "600 s" not in markdown


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream_type", "answer", "options", "expected_status"),
    [
        (Terminal, "\n", [], 2),
        (Terminal, "Y\n", [], 0),
        (Terminal, "", ["--yes"], 0),
        (io.StringIO, "", [], 0),
    ],
)
def test_long_sweep_is_announced_and_asks_on_a_terminal(
    run_command, tmp_path, monkeypatch, stream_type, answer, options, expected_status
):
    monkeypatch.setattr(sweep_command, "estimate_duration", lambda shelf, cells: 600)
    monkeypatch.setattr(sys, "stdin", stream_type(answer))
    monkeypatch.setattr(sys, "stderr", log := stream_type())
    assert run_command("--snr", "5", "--system", "t-norm", *options)[0] == expected_status
    assert "roughly 10 min" in log.getvalue()
    assert any(tmp_path.iterdir()) == (expected_status == 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--preset", "9.9"], "is not a preset"),
        (["--preset", "5.4", "--snr", "5"], "Leave out --preset or --snr"),
        (["--preset", "5.4", "--test-seconds", "1", "2"], "--test-seconds takes one value"),
        (["--preset", "5.2", "--stand-in", "office=pink"], "This sweep's noises: car"),
        (["--system", "ct-nrom"], "is not a system"),
        (["--snr", "loud"], "is not an SNR"),
        (["--channel", "gsm", "--channel", "amr"], "got 'amr'"),
        (["--far", "101"], "between 0 and 100"),
        (["--noise", "missing.wav"], "missing.wav: no such file"),
        (["--system", "t-norm", "--output", __file__], "cannot keep results there"),
    ],
)
def test_command_reports_invalid_input(run_command, arguments, message):
    status, output, log = run_command(*arguments)
    assert (status, output) == (2, "") and message in log


def test_grid_drops_duplicates_and_limits_its_size():
    grid = build_grid(["car"] * 2, ["5", "5 dB", 5.0], ["pmc", "PMC"], channel=["gsm", ["GSM"]])
    assert [entry.system_object for entry in grid.entries] == [get_system("pmc")]
    for snrs, lengths in (([], [1]), (range(30_000), [1]), (range(100), range(1, 300))):
        with pytest.raises(InputError, match="at most 20,000"):
            build_grid(["car"], snrs, ["pmc"], test_seconds=lengths)


def test_trial_list_limits_the_trials_and_leaves_open_set_claims_undecided(small_corpus):
    is_target = evaluate(small_corpus, systems="t-norm", settings=FAST_PLAN.settings)[
        "t-norm"
    ].is_target
    mask = is_target | (np.random.default_rng(0).random(is_target.shape) < 0.5)
    shelf = Shelf(replace(small_corpus, trials=TrialList(mask, is_target)))
    claims = [c for c in CLAIMS if c.text.startswith("Verification is easier")]
    comparison = compare([GRID], shelf, replace(FAST_PLAN, estimate="pooled"), claims=claims)
    assert {row["nontargets"] for row in comparison.all_rows} == {(mask & ~is_target).sum()}
    assert [result.verdict for result in comparison.judgements] == ["cannot tell"]
