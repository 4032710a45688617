"""`spkexplore evaluate`: error rates of some systems at some SNRs."""

import argparse
from typing import Any

from spkexplore.commands import _options as options
from spkexplore.commands._output import print_rows, print_warning, show_progress
lazy from spkexplore.audio.noises import get_noise_label, load_noise
lazy from spkexplore.experiment.evaluation import evaluate
lazy from spkexplore.systems.registry import resolve_systems

_SYSTEMS = ("gmm-ubm", "t-norm", "pmc", "ct-norm", "multi-snr-ct-norm")
_COLUMNS = {
    "system": "System",
    "snr": "SNR",
    "eer": "EER %",
    "interval": "95% interval",
    "cross_session_eer": "Other-session EER %",
    "same_session_eer": "Same-session EER %",
    "min_dcf": "minDCF",
    "frr_at_far": "FRR %",
    "ier": "IER %",
    "osi_eer": "OSI-EER %",
    "cllr": "Cllr",
}


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("evaluate", help="measure systems' error rates on a corpus")
    options.add_corpus(parser, trials=True)
    add = parser.add_argument
    add(
        "--noise",
        default="street",
        metavar="NAME|FILE",
        help=f"{options.NOISE_HELP} (default: street)",
    )
    add("--snr", action="extend", nargs="+", help=f"{options.SNR_HELP}; repeats (default: 5)")
    add(
        "--system",
        action="extend",
        nargs="+",
        metavar="NAME",
        help=f"repeats; `spkexplore systems` lists them (default: {', '.join(_SYSTEMS)})",
    )
    options.add_json(parser)
    options.add_condition(parser)
    options.add_settings(parser)
    options.add_costs(parser)
    options.add_far(parser)
    options.add_plugins(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    systems, noise = resolve_systems(args.system or _SYSTEMS), load_noise(args.noise)
    conditions = [options.build_condition(args, noise, snr) for snr in args.snr or ["5"]]
    settings, costs = options.build_settings(args), options.build_costs(args)
    with show_progress():
        corpus = options.load_corpus_argument(args)
        rows = []
        for condition in conditions:
            results = evaluate(corpus, condition, systems, settings).values()
            rows += [result.row(costs, args.far) | {"noise": noise.name} for result in results]
    for problem in dict.fromkeys(result.problem for result in results if result.problem):
        print_warning(problem)
    if not args.json:
        rows = [
            row | {"interval": f"{row['eer_low']:.1f} to {row['eer_high']:.1f}"} for row in rows
        ]
    label = ", ".join([get_noise_label(noise), *next(iter(results)).condition.other_mismatches])
    title = (
        f"{corpus.label}; noise: {label}; {args.estimate} estimate; "
        f"{rows[0]['targets']:,} target and {rows[0]['nontargets']:,} non-target trials"
    )
    columns = _COLUMNS | {"frr_at_far": f"FRR % at {args.far:g}% FAR"}
    print_rows(rows, columns, as_json=args.json, title=title)
