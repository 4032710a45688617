"""`spkexplore assess`: whether systems meet a requirement, at a threshold that is set once."""

import argparse
import shlex
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from spkexplore.commands import _operating_point as operating_point
from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows, print_warning, show_progress
from spkexplore.errors import InputError
lazy from spkexplore.experiment.assessment.results import Assessment
lazy from spkexplore.experiment.assessment.runner import PROGRESS_LABEL, assess
lazy from spkexplore.experiment.assessment.variations import DEFAULT_CHANNELS
lazy from spkexplore.io import assessment_tables as tables
lazy from spkexplore.io import assessment_text as text
lazy from spkexplore.io.assessment_report import build_assessment_report
lazy from spkexplore.io.files import write_file
lazy from spkexplore.runtime.threads import TaskContext, use_task_context
lazy from spkexplore.scoring.requirement import Requirement
lazy from spkexplore.systems.registry import resolve_systems

_SYSTEMS = ("t-norm", "ct-norm")


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("assess", help="test whether systems meet your requirement")
    add = parser.add_argument
    several = {"action": "extend", "nargs": "+"}
    add("--system", **several, metavar="NAME", help=f"(default: {', '.join(_SYSTEMS)})")
    for flag, default, error in (("--far", 1.0, "accept"), ("--frr", 10.0, "reject")):
        help_text = f"the highest acceptable false {error} rate (default: {default:g})"
        add(flag, type=float, default=default, metavar="PERCENT", help=help_text)
    add("--by", **several, metavar="COLUMN", help="give the errors by these metadata columns")
    add(
        "--threshold-snr",
        metavar="DB",
        help="set the threshold at this SNR, or in clean speech (default: at --snr)",
    )
    add(
        "--compare-channel",
        **several,
        metavar="NAME",
        help="measure what these channels cost (default: g711, gsm, room:0.5, microphone)",
    )
    add("--clones", metavar="DIRECTORY", help="imitations, in a directory for each victim")
    add("--quick", action="store_true", help="only the verdict and the groups")
    add("--report", type=Path, metavar="FILE.html", help="write a report of one printed page")
    options.add_json(parser)
    options.add_plugins(parser)
    operating_point.add_options(parser)
    return parser


def _report_progress() -> AbstractContextManager[Any]:
    """Bars on a terminal, and otherwise a line after every ten conditions."""

    def print_progress(label: str, done_count: int, total_count: int) -> None:
        if label == PROGRESS_LABEL and done_count % 10 == 0:
            print_warning(f"{label}: {done_count} of {total_count}")

    return show_progress() if sys.stderr.isatty() else use_task_context(TaskContext(print_progress))


def _format_verify_command(args: argparse.Namespace, system: str, threshold: float) -> str:
    words = ["spkexplore", "verify", "--system", system, f"--threshold={threshold!r}"]
    words += ["--corpus", "built-in:voices"] if args.corpus is None else []
    for plugin in (*args.global_plugins, *args.plugins):
        words += ["--plugin", plugin]
    words += operating_point.list_arguments(args)
    return f"{shlex.join(words)} --enrol FILE --test FILE"


def _print_lines(*lines: str) -> None:
    for line in lines:
        print("".join(character if character.isprintable() else "�" for character in line))


def _print_table(title: str, rows: list[dict[str, str]]) -> None:
    if rows:
        print()
        print_rows(rows, {key: key for key in rows[0]}, as_json=False, title=title)


def _print_assessment(assessment: Assessment, commands: list[str]) -> None:
    _print_lines(text.describe_requirement(assessment), text.describe_protocol(assessment))
    _print_table("Verdicts, with 95% intervals", tables.build_verdict_rows(assessment))
    if not assessment.is_quick:
        for entry in assessment.systems.values():
            title = f"{entry.system.title}. {text.describe_map(assessment)}"
            _print_table(title, tables.build_map_rows(entry))
        _print_table("Enrolment length", tables.build_enrolment_rows(assessment))
        _print_table("What each channel costs", tables.build_channel_rows(assessment))
    _print_table("Errors by group of callers", tables.build_group_rows(assessment))
    _print_table("What it does not stop", tables.build_attack_rows(assessment))
    _print_lines("", text.describe_conclusion(assessment))
    for entry in assessment.systems.values():
        sentences = (
            text.describe_verdict(assessment, entry),
            text.describe_limits(assessment, entry),
        )
        _print_lines(f"{entry.system.title}: {' '.join(sentences)}".rstrip())
    _print_lines(*text.describe_comparisons(assessment), "", *text.list_caveats(assessment))
    _print_lines("", "To decide on a recording with the same threshold:", *commands)


def run(args: argparse.Namespace) -> None:
    requirement, systems = Requirement(args.far, args.frr), resolve_systems(args.system or _SYSTEMS)
    condition, settings = operating_point.build_condition(args), options.build_settings(args)
    if args.report and (args.report.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"--report must end in .html, got {args.report}. A browser prints it.")
    if args.report and not args.report.parent.is_dir():
        raise InputError(f"{args.report}: cannot be written (its directory does not exist).")
    with _report_progress():
        assessment = assess(
            options.load_corpus_argument(args),
            condition,
            systems,
            settings,
            far=requirement.far,
            frr=requirement.frr,
            by=args.by,
            noise=args.noise,
            threshold_snr=args.threshold_snr,
            channels=args.compare_channel or DEFAULT_CHANNELS,
            clones=args.clones or (),
            quick=args.quick,
        )
    rows = assessment.to_rows()
    commands = [_format_verify_command(args, row["system"], row["threshold"]) for row in rows]
    if args.json:
        for problem in assessment.problems:
            print_warning(problem)
        rows = [row | {"verify_command": each} for row, each in zip(rows, commands, strict=True)]
        print_rows(rows, {}, as_json=True)
    else:
        _print_assessment(assessment, commands)
    if args.report:
        write_file(args.report, build_assessment_report(assessment).encode())
        print_warning(f"Wrote {args.report}.")
