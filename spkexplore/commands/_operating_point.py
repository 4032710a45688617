"""The options that give a threshold its meaning, which `assess` and `verify` share."""

import argparse

from spkexplore.commands import _options as options
from spkexplore.commands._output import show_progress
from spkexplore.errors import InputError
lazy from spkexplore.experiment.assessment.protocol import Protocol
lazy from spkexplore.experiment.assessment.verification import verify_at_threshold
lazy from spkexplore.experiment.condition import Condition
lazy from spkexplore.experiment.decision import Decision
lazy from spkexplore.systems.registry import get_system

DEFAULT_SNR = 15


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_corpus(parser, trials=True)
    add = parser.add_argument_group("noise").add_argument
    add("--noise", metavar="NAME|FILE", help=f"{options.NOISE_HELP} (default: street)")
    help_text = f"decibels, or clean (default: {DEFAULT_SNR} with --noise, and otherwise clean)"
    add("--snr", metavar="DB", help=help_text)
    options.add_condition(parser)
    options.add_settings(parser)


def build_condition(args: argparse.Namespace) -> Condition:
    snr = args.snr or (DEFAULT_SNR if args.noise else None)
    return options.build_condition(args, args.noise or "street", snr)


def list_arguments(args: argparse.Namespace) -> list[str]:
    """The command-line words that set those of `add_options` that differ from their defaults."""
    parser = argparse.ArgumentParser()
    add_options(parser)
    words = []
    for name, default in vars(parser.parse_args([])).items():
        if (value := getattr(args, name)) != default:
            values = [] if value is True else value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def verify_arguments(args: argparse.Namespace) -> list[Decision]:
    """The decisions of `verify --threshold`."""
    if missing := [f"--{n}" for n in ("threshold", "corpus", "system") if vars(args)[n] is None]:
        raise InputError(
            "A threshold holds only for the corpus and the system that it was set with, so give "
            f"{' and '.join(missing)} too. `spkexplore assess` prints the whole command."
        )
    arguments = build_condition(args), get_system(args.system), options.build_settings(args)
    with show_progress():
        protocol = Protocol(options.load_corpus_argument(args), args.seed)
        return verify_at_threshold(args.enrol, args.test, protocol, *arguments, args.threshold)
