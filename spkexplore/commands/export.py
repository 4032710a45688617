"""`spkexplore export`: a condition's noisy audio and trial list, for another system to score."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from spkexplore.commands import _options as options
from spkexplore.commands._output import show_progress
lazy from spkexplore.audio.noises import load_noise
lazy from spkexplore.experiment.evaluation import evaluate, prepare_corpus
lazy from spkexplore.io.blind_export import check_blind_paths, export_blind, get_baseline_path
lazy from spkexplore.io.export import export_condition
lazy from spkexplore.io.files import require_unused_path
lazy from spkexplore.systems.registry import resolve_systems


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("export", help="write a condition's noisy audio and trial list")
    options.add_corpus(parser)
    add = parser.add_argument
    add(
        "--noise",
        default="street",
        metavar="NAME|FILE",
        help=f"{options.NOISE_HELP} (default: street)",
    )
    add("--snr", default="5", help=f"{options.SNR_HELP} (default: 5)")
    add("--output", "-o", required=True, metavar="DIRECTORY|ZIP", help="a new directory, or a .zip")
    add(
        "--system",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="also write these systems' scores, to compare with; repeats",
    )
    add(
        "--blind",
        metavar="KEY_FILE",
        help="for a challenge: hide who speaks in each test, and write the labels to this file",
    )
    options.add_condition(parser)
    options.add_settings(parser)
    options.add_plugins(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    output, key_path = Path(args.output), None if args.blind is None else Path(args.blind)
    require_unused_path(output)
    if key_path:
        check_blind_paths(output, key_path, has_baseline=bool(args.system))
    systems, settings = resolve_systems(args.system or ()), options.build_settings(args)
    condition = options.build_condition(args, load_noise(args.noise), args.snr)
    with show_progress():
        corpus = prepare_corpus(options.load_corpus_argument(args), condition, settings)
        test_count = len(corpus.test)
        if key_path:
            corpus = export_blind(
                corpus, condition, output, key_path, settings=settings, systems=systems
            )
        else:
            results = evaluate(corpus, condition, systems, settings)
            export_condition(corpus, condition, output, settings=settings, results=results)
    trial_count = len(corpus.test) * len(corpus.enrol.model_ids)
    trial_count = int(corpus.trials.mask.sum()) if corpus.trials else trial_count
    label = condition.for_corpus(corpus).label
    print(f"Wrote {output}: {corpus.label}; {label}; {trial_count:,} trials.")
    if key_path is None:
        print("Score each line of its trials.txt as `enrol test score`, then run")
        print("  spkexplore metrics SCORES --trials trials.txt")
        return
    seconds = min(corpus.test[0].seconds, condition.test_seconds or corpus.test[0].seconds)
    short_count = test_count - len(corpus.test)
    dropped = f"; {short_count:,} shorter ones were left out" if short_count else ""
    private_paths = [str(key_path), *[str(get_baseline_path(key_path))] * bool(systems)]
    flags = [
        f"{flag} {shlex.quote(path)}"
        for flag, path in zip(("--trials", "--baseline"), private_paths, strict=False)
    ]
    print(f"Every test is cut to {seconds:.2f} s{dropped}.")
    print(
        f"Keep {' and '.join(private_paths)} to yourself. To mark a directory or zip of hand-ins:"
    )
    print(f"  spkexplore metrics HAND-INS {' '.join(flags)} --marks marks.csv")
