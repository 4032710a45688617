"""`spkexplore verify`: decide whether recordings are of the enrolled speaker."""

import argparse
from typing import Any

from spkexplore.commands import _operating_point as operating_point
from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows
lazy from spkexplore.experiment.verdict_rates import describe_error_rate
lazy from spkexplore.experiment.verification import verify


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("verify", help="decide whether recordings are of one speaker")
    files = {"action": "extend", "nargs": "+", "required": True, "metavar": "FILE"}
    parser.add_argument("--enrol", **files, help="the known speaker; 20 s or more in all is best")
    parser.add_argument("--test", **files, help="the recordings to judge, each on its own")
    parser.add_argument(
        "--system",
        metavar="NAME",
        help="robust, ct-norm, or any system with a threshold (default: the best calibrated one)",
    )
    options.add_json(parser)
    options.add_plugins(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="a threshold from `spkexplore assess`, which prints the options below to go with it",
    )
    operating_point.add_options(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    is_assessed = args.threshold is not None or bool(operating_point.list_arguments(args))
    if is_assessed:
        decisions = operating_point.verify_arguments(args)
    else:
        decisions = verify(args.enrol, args.test, system=args.system)
    if args.json:
        print_rows([decision.to_dict() for decision in decisions], {}, as_json=True)
        return
    rows = [
        {key: value for key, value in each.to_dict().items() if value not in (None, ())}
        | ({"advice": " ".join(each.advice)} if each.advice else {})
        for decision in decisions
        for each in (decision, *decision.other_channels)
    ]
    columns = {
        "test": "Test",
        "channel": "Channel",
        "verdict": "Verdict",
        "score": "Log-likelihood ratio" if decisions[0].calibrated else "Score",
        "threshold": "Threshold",
        "snr": "Estimated SNR",
        "system": "System",
        "advice": "What would help",
    }
    print_rows(rows, columns, as_json=False)
    if is_assessed:  # The built-in error rates are not those of this threshold.
        return
    for sentence in dict.fromkeys(filter(None, map(describe_error_rate, decisions))):
        print(sentence)
