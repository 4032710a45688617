"""`spkexplore sweep`: a grid of conditions and systems, or the papers' tables."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress as ProgressBars

from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows, print_warning, show_progress
from spkexplore.errors import InputError
lazy from spkexplore.audio.noises import load_noise
lazy from spkexplore.experiment.sweep.cluster import Cluster
lazy from spkexplore.experiment.sweep.comparison import Comparison, compare, list_required_entries
lazy from spkexplore.experiment.sweep.cost import estimate_duration
lazy from spkexplore.experiment.sweep.execution import Progress, Runner, run_locally
lazy from spkexplore.experiment.sweep.grids import AXES, Plan, Table, build_grid, list_noise_names
lazy from spkexplore.experiment.sweep.presets import GROUPS, PRESETS, get_presets
lazy from spkexplore.experiment.sweep.report import (
    NO_CLAIMS_NOTE,
    build_text_tables,
    format_markdown,
)
lazy from spkexplore.experiment.sweep.store import Shelf, get_default_output_directory
lazy from spkexplore.runtime.threads import TaskContext, use_task_context

_MAX_UNCONFIRMED_SECONDS = 60
_GRID_DEFAULTS: dict[str, Any] = {
    "noise": ["factory"],
    "snr": ["15", "10", "5"],
    "system": ["gmm-ubm", "t-norm", "pmc", "ct-norm", "multi-snr-ct-norm"],
    "measure": ["eer", "frr_at_far"],
}


def _parse_length(text: str) -> float | None:
    try:
        return None if text.lower() == "all" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected seconds or all, got {text!r}") from None


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        "sweep",
        help="run a grid of noises, SNRs, lengths, channels and systems, or the thesis's tables",
        description="Runs a grid, with pooled estimates, or presets, with their own. Each finished "
        "cell is kept, so the same command resumes a sweep that was stopped.",
        conflict_handler="resolve",  # The grid's axes replace the condition's single values.
    )
    options.add_corpus(parser, trials=True)
    options.add_condition(parser, estimate=None)
    repeated: dict[str, Any] = {"action": "extend", "nargs": "+"}
    add = parser.add_argument_group("presets").add_argument
    add("--preset", metavar="NAME", help="a table such as 5.4, chapter-5, or thesis", **repeated)
    add("--stand-in", metavar="NAME=FILE", help="your recording for a preset's noise", **repeated)
    add("--list", action="store_true", help="list the presets")
    add = parser.add_argument_group("grid").add_argument
    for name, metavar, help_text in (
        ("noise", "NAME|FILE", options.NOISE_HELP),
        ("snr", "DB", options.SNR_HELP),
        ("system", "NAME", "`spkexplore systems` lists them"),
    ):
        help_text += f" (default: {' '.join(_GRID_DEFAULTS[name])})"
        add(f"--{name}", metavar=metavar, help=help_text, **repeated)
    for flag, side in (("--test-seconds", "test"), ("--enrol-seconds", "enrolment")):
        help_text = f"lengths of each {side}, in seconds, or all"
        add(flag, type=_parse_length, metavar="S", help=help_text, **repeated)
    for flag, side in (("--channel", "tests"), ("--enrol-channel", "enrolments")):
        help_text = (
            f"one chain for the {side}, such as room:0.5 gsm, or none; "
            "repeat the option for each further chain"
        )
        add(flag, action="append", nargs="+", metavar="NAME", help=help_text)
    measures = ("eer", "frr_at_far", "ier", "osi_eer")
    add("--measure", choices=measures, help="(default: eer frr_at_far)", **repeated)
    add("--far", type=float, default=1.0, metavar="PERCENT", help="for frr_at_far (default: 1)")
    add = parser.add_argument_group("running").add_argument
    add("--output", type=Path, metavar="DIR", help="where cells are kept (default: the cache)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: this machine's cores)")
    add("--yes", "-y", action="store_true", help="start a run of over a minute without asking")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a JSON list of rows")
    formats.add_argument("--markdown", action="store_true", help="print Markdown tables")
    options.add_settings(parser)
    options.add_plugins(parser)
    return parser


def _get_varied_axes(args: argparse.Namespace) -> dict[str, list[Any]]:
    return {name: values for name in AXES if len(values := getattr(args, name) or []) > 1}


def _select_tables(args: argparse.Namespace) -> list[Table]:
    axes = _get_varied_axes(args)
    if not args.preset:
        # Every JSON row has all the measures as keys, so one row for each cell is enough.
        defaults: dict[str, Any] = _GRID_DEFAULTS | ({"measure": ["eer"]} if args.json else {})
        noises, snrs, systems, measures = (getattr(args, key) or defaults[key] for key in defaults)
        return [build_grid(noises, snrs, systems, measures=measures, **axes)]
    if axes:
        flag = f"--{next(iter(axes)).replace('_', '-')}"
        raise InputError(f"With --preset, {flag} takes one value. Use a grid to vary it.")
    if flags := [f"--{key}" for key in _GRID_DEFAULTS if getattr(args, key)]:
        raise InputError(
            f"A preset has its own noises, SNRs, systems and measures. Leave out --preset or "
            f"{flags[0]}. To replace one of a preset's noises, use --stand-in car=FILE."
        )
    return get_presets(args.preset)


def _build_plan(args: argparse.Namespace, tables: list[Table]) -> Plan:
    sources = {name: name for name in list_noise_names(list_required_entries(tables))}
    for pair in args.stand_in or ():
        name, _, source = pair.partition("=")
        if name.lower() not in sources or not source:
            names = ", ".join(sources) or "none"
            raise InputError(f"--stand-in {pair}: give NAME=FILE. This sweep's noises: {names}.")
        sources[name.lower()] = source
    noises = {name: load_noise(source) for name, source in sources.items()}
    varied = _get_varied_axes(args)
    fixed = {name: None if name in varied else (getattr(args, name) or [None])[0] for name in AXES}
    base = options.build_condition(argparse.Namespace(**vars(args) | fixed), None, None)
    return Plan(options.build_settings(args), args.estimate, noises, base, args.far)


def _confirm_duration(seconds: float, args: argparse.Namespace) -> bool:
    """Announce a long run, and return whether to start it. Only a terminal's user is asked."""
    if seconds <= _MAX_UNCONFIRMED_SECONDS:
        return True
    minutes = round(seconds / 60)
    duration = f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} h"
    print_warning(f"this will take roughly {duration} on this machine's cores.")
    if args.yes or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return True
    print("Start it? You can stop and resume it at any time. [y/N] ", end="", file=sys.stderr)
    sys.stderr.flush()
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _format_progress(progress: Progress) -> str:
    text, seconds = f"{progress.done} of {progress.total} cells", progress.seconds_left
    return f"{text}, about {timedelta(seconds=round(seconds))} left" if seconds else text


@contextmanager
def _report_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield a callback that draws bars on a terminal, or else logs a line for each finished job."""
    if not sys.stderr.isatty():
        yield lambda progress: print_warning(_format_progress(progress))
        return
    columns = ProgressBars.get_default_columns()[:-1]
    with ProgressBars(*columns, console=Console(stderr=True), transient=True) as bars:
        sweep_bar, step_bar = bars.add_task("Starting", total=1), bars.add_task("", visible=False)

        def update_step(label: str, done: int, total: int) -> None:
            bars.update(
                step_bar, description=label, completed=done, total=total, visible=done < total
            )

        with use_task_context(TaskContext(update_step)):
            yield lambda progress: bars.update(
                sweep_bar, description=_format_progress(progress), completed=progress.fraction
            )


def _list_presets(as_json: bool) -> None:
    rows = [{"name": t.name, "title": t.title, "source": t.source} for t in PRESETS.values()]
    rows += [
        {"name": name, "title": f"All of {tables[0].name} to {tables[-1].name}", "source": ""}
        for name, tables in GROUPS.items()
    ]
    columns = {"name": "Preset", "title": "What it measures", "source": "Published on"}
    print_rows(rows, columns, as_json=as_json)


def _print_comparison(comparison: Comparison, args: argparse.Namespace) -> None:
    if args.json:
        print_rows(comparison.all_rows, {}, as_json=True)
        return
    tables = build_text_tables(comparison)
    if args.markdown:
        print("\n".join(map(format_markdown, tables)), end="")
    else:
        for table in tables:
            columns = {heading: heading for heading in table.headings}
            print_rows(table.rows, columns, as_json=False, title=f"{table.title}. {table.caption}")
    if args.preset and not comparison.judgements:
        print_warning(NO_CLAIMS_NOTE)


def run(args: argparse.Namespace) -> None:
    if args.list:
        _list_presets(args.json)
        return
    tables = _select_tables(args)
    plan = _build_plan(args, tables)
    runner: Runner = Cluster(args.scheduler) if args.scheduler else run_locally
    if not args.corpus and len(corpora := {table.corpus for table in tables}) > 1:
        raise InputError(f"These presets suit {' and '.join(sorted(corpora))}. Name a --corpus.")
    with show_progress():
        shelf = Shelf(
            options.load_corpus_argument(args, tables[0].corpus),
            args.output or get_default_output_directory(),
        )
    claims = () if args.json else None  # JSON has only the tables' rows.
    cells = plan.build_cells(list_required_entries(tables, claims))
    if not _confirm_duration(estimate_duration(shelf, cells.values()), args):
        raise InputError("The sweep was not started. --yes starts it without asking.")
    with _report_progress() as report:
        comparison = compare(tables, shelf, plan, claims=claims, runner=runner, on_progress=report)
    _print_comparison(comparison, args)
