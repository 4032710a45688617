"""`spkexplore metrics`: error rates of any system's scores, or the ranking of many hand-ins."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows, print_warning
from spkexplore.errors import InputError, require_between
lazy from spkexplore.corpus.tables import MAX_BYTES
lazy from spkexplore.io import marks, score_tables, submissions
lazy from spkexplore.io.files import write_file
lazy from spkexplore.io.score_tables import Measurement, ScoreOptions
lazy from spkexplore.io.trial_keys import TrialKey, TrialMismatchError, read_key
lazy from spkexplore.plots.detection import det_figure

type Entries = dict[str, Measurement | str]


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("metrics", help="error rates of a table of scores, or of many")
    add = parser.add_argument
    add(
        "scores",
        nargs="*",
        metavar="SCORES",
        help="a table of scores (- is standard input), or a directory or zip of hand-ins to rank",
    )
    add("--trials", metavar="FILE", help="lines of `enrol test label`, or a blind export's key")
    add("--baseline", metavar="NAME|FILE", help="test each system's EER against this one's")
    add("--det", metavar="FILE.html", help="also draw the DET curves, as a web page")
    add("--marks", metavar="FILE.csv", help="also save the rows, for a spreadsheet")
    options.add_json(parser)
    add = parser.add_argument_group("reading scores").add_argument
    add("--targets", metavar="FILE", help="target scores alone; needs --nontargets")
    add("--nontargets", metavar="FILE", help="non-target scores alone")
    add("--llr", action="store_true", help="they are natural-log likelihood ratios: give Cllr")
    add("--distances", action="store_true", help="lower means the same speaker")
    add("--score-column", metavar="NAME|N", help="its heading, or its number from 1")
    add("--label-column", metavar="NAME|N", help="the same for the true labels")
    options.add_costs(parser)
    options.add_far(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    costs = options.build_costs(args)
    _check_arguments(args)
    columns = {"score": args.score_column, "label": args.label_column}
    reading = ScoreOptions(args.llr, args.distances, {k: v for k, v in columns.items() if v})
    key = read_key(args.trials, args.trials) if args.trials else None
    entries: Entries = {}
    if args.targets:
        pair = score_tables.read_score_pair(args.targets, args.nontargets, reading)
        entries[pair.system.name] = pair
    names_by_path = {path: _add_entries(entries, path, key, reading) for path in args.scores}
    ranked_names = {
        name
        for path, names in names_by_path.items()
        if submissions.is_collection(path)
        for name in names
    }
    baseline = args.baseline
    if baseline is not None and baseline not in entries:
        if baseline not in names_by_path and not Path(baseline).is_file():
            raise InputError(
                f"--baseline {baseline}: is neither a file nor one of the systems, such as "
                f"{', '.join(list(entries)[:5])}."
            )
        baseline = (
            names_by_path.get(baseline) or _add_entries(entries, baseline, key, ScoreOptions())
        )[0]

    rows = marks.build_rows(entries, baseline=baseline, costs=costs, far=args.far)
    rows = marks.rank_rows(rows, ranked_names) if ranked_names else rows
    measured = {name: entry for name, entry in entries.items() if not isinstance(entry, str)}
    for note in dict.fromkeys(note for entry in measured.values() for note in entry.notes):
        print_warning(note)
    if args.det and measured:
        figure = det_figure({name: entry.detection for name, entry in measured.items()}, height=640)
        write_file(Path(args.det), figure.to_html().encode())
    if args.marks:
        write_file(Path(args.marks), marks.encode_marks_csv(rows))
    if args.json:
        print_rows(rows, {}, as_json=True)
    else:
        _print_tables(rows, baseline)


def _print_tables(rows: list[dict[str, Any]], baseline: str | None) -> None:
    """The measured systems, then the hand-ins that have a problem."""
    title = None if baseline is None else f"Baseline: {baseline}. Differences are in points of EER."
    for has_problem in (False, True):
        if cells := [marks.format_row(row) for row in rows if ("problem" in row) == has_problem]:
            headings = {heading: heading for row in cells for heading in row}
            cells = [dict.fromkeys(headings, "") | row for row in cells]
            print_rows(cells, headings, as_json=False, title=None if has_problem else title)
    if any(row.get("interval_method") == "trials" for row in rows):
        print(marks.INDEPENDENT_TRIALS_NOTE)


def _check_arguments(args: argparse.Namespace) -> None:
    require_between("--far", args.far, 0, 99)
    if bool(args.targets) != bool(args.nontargets) or not (args.scores or args.targets):
        raise InputError("Give a table of SCORES, or both --targets FILE and --nontargets FILE.")
    if args.det and Path(args.det).suffix.lower() not in (".html", ".htm"):  # So not an input.
        raise InputError(f"{args.det}: --det writes a web page. End its name with .html.")
    if args.marks and Path(args.marks).exists():  # It may hold a teacher's edits.
        raise InputError(f"{args.marks}: already exists. Give --marks a new name, or delete it.")


def _add_entries(
    entries: Entries, path: str, key: TrialKey | None, reading: ScoreOptions
) -> list[str]:
    """Measure the systems or hand-ins at `path` into `entries`, and return their names there."""
    name = "standard input" if path == "-" else path
    added: Entries = {}
    if submissions.is_collection(path):
        if key is None:
            raise InputError(f"{path}: ranking hand-ins needs their key. Give it with --trials.")
        for submitter, scores in submissions.read_submissions(Path(path), path, reading).items():
            added[submitter] = submissions.measure_submission(scores, key)
    else:
        source = sys.stdin.buffer.read(MAX_BYTES + 1) if path == "-" else path
        for system in score_tables.read_systems(source, name, reading):
            try:
                added[system.name] = score_tables.measure_system(system, key)
            except TrialMismatchError:
                # Without files.csv beside the list, our CSV's names cannot be matched to it.
                if key is None or key.aliases or system.condition is None:
                    raise
                note = (
                    f"{name} names its trials unlike {key.table.name}, so its own labels are used."
                )
                system = replace(system, table=replace(system.table, notes=(note,)))
                added[system.name] = score_tables.measure_system(system)
    names = [f"{system} ({name})" if system in entries else system for system in added]
    entries.update(zip(names, added.values(), strict=True))
    return names
