"""The controls of a sweep on a page, and its computation as a background job."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

from spkexplore.audio.channels import CHANNEL_NAMES, parse_channel
from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import Audio
from spkexplore.compensation.estimates import EstimateKind
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.sweep.comparison import (
    Comparison,
    Row,
    compare,
    describe_entry,
    list_required_entries,
)
from spkexplore.experiment.sweep.cost import estimate_duration
from spkexplore.experiment.sweep.execution import Job, Progress, run_job
from spkexplore.experiment.sweep.grids import (
    AXES,
    MEASURES,
    Entry,
    Plan,
    Table,
    build_grid,
    list_noise_names,
)
from spkexplore.experiment.sweep.presets import GROUPS, PRESETS, get_presets
from spkexplore.experiment.sweep.report import format_snr_heading, format_table_title
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import THREAD_COUNT, get_task_context, map_threads
from spkexplore.scoring.metrics import DEFAULT_FAR
from spkexplore.systems.base import Scores
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.ui import controls, resources, state
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_settings
from spkexplore.ui.time_estimate import MAX_UNCONFIRMED_SECONDS
from spkexplore.units import Seconds

GRID = "grid"
MAX_PAGE_CELL_COUNT = 2_000
_SNRS: tuple[float | str, ...] = ("clean", 20, 15, 13, 10, 8, 5, 3, 0, -5, -10, "varying")
_LENGTHS = {"enrol_seconds": (2, 5, 10, 20, 30, 60), "test_seconds": (0.5, 1, 2, 3, 5, 10)}


@dataclass(frozen=True)
class SweepRequest:
    """A corpus, tables and a `Plan`, in a form that can be part of a cache key."""

    corpus: Corpus
    tables: tuple[Table, ...]
    settings: Settings = DEFAULT_SETTINGS
    estimate: EstimateKind | None = "pooled"
    noises: tuple[tuple[str, Audio], ...] = ()
    far: float = DEFAULT_FAR
    includes_claims: bool = True

    @property
    def plan(self) -> Plan:
        return Plan(self.settings, self.estimate, dict(self.noises), far=self.far)

    def select_entries(self, entries: list[Entry]) -> SweepRequest:
        """Return a request for `entries` alone, as one table with no claims."""
        table = Table("selection", "", tuple(entries))
        return replace(self, tables=(table,), includes_claims=False)


def _render_axis_controls() -> dict[str, list[Any]]:
    axes, names = {}, {axis: f"grid-{axis.replace('_', '-')}" for axis in AXES}
    with state.render_expander("Lengths and channels", *names.values()):
        for axis, label in AXES.items():
            options: dict[Any, str]
            if axis in _LENGTHS:
                options = {seconds: f"{seconds:g} s" for seconds in _LENGTHS[axis]} | {"all": "all"}
            else:
                options = {"none": "none"} | {n: parse_channel(n).label for n in CHANNEL_NAMES}
            values = state.render_multiselect(
                names[axis],
                f"{label}s",
                options,
                [],
                placeholder="all" if axis in _LENGTHS else "none",
                help="Each value is tried with every other choice in the grid.",
            )
            if values:
                axes[axis] = [None if value == "all" else value for value in values]
    return axes


def _render_grid_controls(corpus: Corpus) -> Table:
    noise_labels, snr_labels = resources.get_noise_labels(), map(format_snr_heading, _SNRS)
    noises = state.render_multiselect(
        "noises", "Noises", noise_labels, ["factory", "babble"], help="A set of curves for each."
    )
    snrs = state.render_multiselect(
        "snrs",
        "SNRs",
        dict(zip(_SNRS, snr_labels, strict=True)),
        [15, 10, 5, 0],
        help="One point for each.",
    )
    systems = controls.systems(corpus=corpus)
    axes = _render_axis_controls()
    grid = build_grid(noises or ["factory"], snrs or [5], systems, measures=[*MEASURES], **axes)
    if (cell_count := len(grid.entries) // len(MEASURES)) > MAX_PAGE_CELL_COUNT:
        raise InputError(
            f"This grid has {cell_count:,} cells, and a page runs at most {MAX_PAGE_CELL_COUNT:,}. "
            "Choose fewer, or use the command spkexplore sweep."
        )
    return grid


def _render_noise_substitutions(tables: list[Table]) -> dict[str, str]:
    """Return the noise to use for each that the presets and their claims name."""
    if not (names := list_noise_names(list_required_entries(tables))):
        return {}
    help_text = "The papers' own noises cannot be shared. Yours appear here once they are uploaded."
    with state.render_expander("Stand-in noises", *(f"as-{name}" for name in names)):
        return {
            name: state.render_choice(
                f"as-{name}", f"For {name}", resources.get_noise_labels(), name, help=help_text
            )
            for name in names
        }


def render_sweep_controls() -> SweepRequest:
    """Draw the controls for any preset or grid."""
    menu = {name: f"All of the {name}".replace("the chapter-", "chapter ") for name in GROUPS}
    menu |= {GRID: "Your own grid"} | {name: format_table_title(t) for name, t in PRESETS.items()}
    name = state.render_choice("preset", "Experiment", menu, help="Published tables, or any grid.")
    tables = [] if name == GRID else get_presets([name])
    corpus = controls.corpus(tables[0].corpus if tables and tables[0].corpus != "voices" else None)
    estimate: EstimateKind | None = controls.select_estimate()
    far = DEFAULT_FAR
    if tables:
        sources = _render_noise_substitutions(tables)
        # A preset is per-trial already, except where every trial would retrain a UBM or SVMs.
        has_per_trial = any(e.estimate == "per-trial" for t in tables for e in t.entries)
        estimate = None if estimate == "per-trial" and has_per_trial else estimate
    else:
        tables = [_render_grid_controls(corpus)]
        sources = {name: name for name in list_noise_names(tables[0].entries)}
        far = state.render_choice(
            "far",
            "False accepts allowed (%)",
            {rate: f"{rate:g}" for rate in (0.1, 0.5, 1.0, 2.0, 5.0, 10.0)},
            DEFAULT_FAR,
            kind="slider",
            help="The false-accept rate (FAR) at which the false-reject rate (FRR) is measured.",
        )
    noises = tuple((name, resources.get_noise(key)) for name, key in sources.items())
    return SweepRequest(corpus, tuple(tables), select_settings(), estimate, noises, far)


@memoize
def describe_rows(request: SweepRequest) -> list[Row]:
    """Return a row with no value of ours for each entry of the tables, in order."""
    cells = request.plan.build_cells(list_required_entries(request.tables, ()))
    return [
        describe_entry(table, entry, cells[entry], request.corpus) | {"chosen_far": request.far}
        for table in request.tables
        for entry in table.entries
    ]


def _run_in_threads(corpus: Corpus, jobs: list[Job]) -> Iterator[tuple[Job, list[Scores]]]:
    """Run several jobs at once, since one job on a small corpus cannot keep every core busy."""
    for batch in batched(jobs, 2 * THREAD_COUNT, strict=False):
        yield from zip(batch, map_threads(lambda job: run_job(corpus, job), batch), strict=True)


def _report_progress(progress: Progress) -> None:
    if context := get_task_context():
        context.on_progress("Sweeping", progress.done, progress.total)


@memoize
def compute_comparison(request: SweepRequest) -> Comparison:
    return compare(
        request.tables,
        Shelf(request.corpus, cached=True),
        request.plan,
        claims=None if request.includes_claims else (),
        runner=_run_in_threads,
        on_progress=_report_progress,
    )


def compute_default_view() -> None:
    """Compute the Results page's first view, under the page's own cache key."""
    tables = tuple(get_presets(["thesis"]))
    names = list_noise_names(list_required_entries(tables))
    noises = tuple((name, load_noise(name)) for name in names)
    compute_comparison(SweepRequest(load_corpus("voices"), tables, noises=noises))


def _estimate_request_duration(request: SweepRequest) -> Seconds:
    entries = list_required_entries(request.tables, None if request.includes_claims else ())
    cells = request.plan.build_cells(entries).values()
    return estimate_duration(Shelf(request.corpus, cached=True), cells)


_estimate_initial_duration = memoize(_estimate_request_duration)


def get_comparison(label: str, request: SweepRequest, **options: Any) -> Comparison | None:
    """Return the comparison if it is ready; else draw its progress, or ask first if it is long.

    `options` go to `run_in_background`.
    """
    seconds = _estimate_initial_duration(request)
    if seconds > MAX_UNCONFIRMED_SECONDS:  # Its cells may have been computed since.
        seconds = _estimate_request_duration(request)
    return run_in_background(
        label, compute_comparison, request, estimated_seconds=seconds, **options
    )
