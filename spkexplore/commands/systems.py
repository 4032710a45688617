"""`spkexplore systems`: the names that can follow `--system`."""

import argparse
from typing import Any

from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows
lazy from spkexplore.systems.parts import ENGINE_PARTS, list_parts
lazy from spkexplore.systems.registry import SYSTEMS, list_main_systems


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("systems", help="list the systems and their swappable parts")
    parser.add_argument("--all", action="store_true", help="list every system, and the + parts")
    options.add_plugins(parser)
    options.add_json(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    main_names, is_complete = list_main_systems(), args.all or args.json
    names = SYSTEMS if is_complete else main_names
    rows = [{"name": name, "summary": SYSTEMS[name].summary} for name in names]
    if is_complete:
        summaries: dict[str, str] = {}
        for name, system in SYSTEMS.items():
            for part, title in list_parts(system).items():
                base = "pmc" if part in ENGINE_PARTS and part != "pmc" else name
                scope = "Any system with" if part in ENGINE_PARTS else "With"
                summaries.setdefault(part, f"{scope} {title}, as in {base}+{part}.")
        rows += [{"name": f"+{part}", "summary": summary} for part, summary in summaries.items()]
    print_rows(rows, {"name": "Name", "summary": "What it does"}, as_json=args.json)
    if not is_complete:
        print(f"--all lists {len(SYSTEMS) - len(rows)} more, and parts such as +pmc and +t-norm.")
