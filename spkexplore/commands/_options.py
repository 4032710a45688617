"""Options that several commands share, and the objects that they describe."""

import argparse
from dataclasses import fields
from typing import Any

from spkexplore.commands._output import print_warning
lazy from spkexplore.corpus.built_in import BUILT_IN
lazy from spkexplore.corpus.loading import (
    load_corpus,
    require_unambiguous_source,
    resolve_corpus_source,
)
lazy from spkexplore.corpus.recordings import Corpus
lazy from spkexplore.corpus.summary import summarise_corpus, summarise_problems
lazy from spkexplore.errors import InputError
lazy from spkexplore.experiment.condition import Condition
lazy from spkexplore.scoring.metrics import Costs
lazy from spkexplore.systems.settings import Settings

NOISE_HELP = "car, office, operations-room (all simulated), factory, babble, street, white, pink"
CHANNEL_HELP = "g711, gsm, opus:8k, mp3:24k, room:0.5, clip:12, microphone"
SPEAKER_PATTERN_HELP = "speakers and metadata from paths, such as '{digit}_{speaker}_{take}'"
SNR_HELP = "decibels, clean, varying, ramp-up, ramp-down, bursts, or levels such as 18:-6:12"


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list of rows")


def add_plugins(parser: argparse.ArgumentParser, dest: str = "plugins") -> None:
    """Add the options that supply systems, which `cli.main` applies before any command runs."""
    add = parser.add_argument_group("systems").add_argument
    help_text = "run a file that registers systems; repeats"
    add("--plugin", dest=dest, action="append", default=[], metavar="FILE.py", help=help_text)
    help_text = "the network behind the neural systems (default: campplus, once fetched)"
    add("--speaker-model", default=argparse.SUPPRESS, metavar="NAME|FILE", help=help_text)


def add_corpus(parser: argparse.ArgumentParser, *, trials: bool = False) -> None:
    """Add `--corpus` and `--speaker-pattern`, and `--trials` if `trials`."""
    add = parser.add_argument_group("corpus").add_argument
    add(
        "--corpus",
        metavar="NAME|PATH",
        help="voices (the default), digits (synthetic), a fetched corpus, a directory, a zip, a "
        "manifest (CSV, TSV or xlsx) or a Kaldi data directory",
    )
    add("--speaker-pattern", metavar="PATTERN", help=SPEAKER_PATTERN_HELP)
    parser.set_defaults(trials=None)
    if trials:
        add("--trials", metavar="FILE", help="count only the trials of a Kaldi or VoxCeleb list")


def add_condition(parser: argparse.ArgumentParser, *, estimate: str | None = "pooled") -> None:
    """Everything about a condition but its noise and SNR."""
    add = parser.add_argument_group("condition").add_argument
    add(
        "--estimate",
        choices=("pooled", "per-trial", "blind"),
        type=str.lower,
        default=estimate,
        help="what the system knows of the noise" + (f" (default: {estimate})" if estimate else ""),
    )
    add("--enrol-noise", metavar="NAME|FILE", help="noise to add to the enrolments")
    add("--enrol-snr", metavar="DB", help="the SNR of the enrolments")
    add("--telephone", action="store_true", help="pass the tests through a simulated line")
    add("--reverb", type=float, metavar="SECONDS", help="simulated reverberation of the tests")
    for flag, side in (("--channel", "tests"), ("--enrol-channel", "enrolments")):
        help_text = f"pass the {side} through these, in order: {CHANNEL_HELP}"
        add(flag, action="extend", nargs="+", metavar="NAME", help=help_text)
    add("--test-seconds", type=float, metavar="S", help="the maximum duration of each test")
    add("--enrol-seconds", type=float, metavar="S", help="the maximum duration of each enrolment")


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("settings").add_argument
    add("--seed", type=int, default=0, metavar="N", help="fixes the result (default: 0)")
    add("--mixtures", type=int, metavar="N", help="Gaussians in each UBM (default: 128)")
    add("--relevance", type=float, metavar="R", help="MAP relevance factor (default: 16)")
    add("--top-k", type=int, metavar="K", help="mixtures scored per frame (default: 5)")
    add("--cohort-size", type=int, metavar="N", help="speakers in a normalisation's cohort")
    add("--estimate-seconds", type=float, metavar="S", help="noise known per trial (default: 0.2)")
    add("--bank-snrs", type=float, nargs="+", metavar="DB", help="(default: 15 10 5 0)")
    add("--bank-noise", metavar="NAME|FILE", help="the UBM bank's noise (default: white)")
    add("--bank-clean", action="store_true", help="add the clean UBM to the bank")
    add(
        "--small-mixtures",
        type=int,
        metavar="N",
        help="codebook, decoupled GMM or i-vector UBM (default: 32)",
    )
    add("--rate", type=int, choices=(8000, 16000), help="analyse at no more than this rate")


def add_far(parser: argparse.ArgumentParser) -> None:
    help_text = "give the false reject rate at this false accept rate (default: 1)"
    parser.add_argument("--far", type=float, default=1.0, metavar="PERCENT", help=help_text)


def add_costs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("detection cost").add_argument
    add("--target-prior", type=float, default=0.01, metavar="P", help="(default: 0.01)")
    add("--miss-cost", type=float, default=1.0, metavar="C", help="(default: 1)")
    add("--false-accept-cost", type=float, default=1.0, metavar="C", help="(default: 1)")


def _get_field_arguments(dataclass_type: Any, args: argparse.Namespace) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name, None) for field in fields(dataclass_type)}
    return {name: value for name, value in values.items() if value is not None}


def load_corpus_argument(args: argparse.Namespace, default: str = "voices") -> Corpus:
    """Load `args.corpus`, and report the speakers and excluded files of one given by path."""
    source = default if args.corpus is None else args.corpus
    if args.corpus is not None:
        require_unambiguous_source(source)
    corpus = load_corpus(
        source, seed=args.seed, speaker_pattern=args.speaker_pattern, trials=args.trials
    )
    if corpus.trials or resolve_corpus_source(source) not in BUILT_IN:
        print_corpus_summary(corpus)
    return corpus


def print_corpus_summary(corpus: Corpus) -> None:
    speakers, *notes = summarise_corpus(corpus)
    for line in (f"{corpus.name} has {speakers}", *notes, summarise_problems(corpus.problems)):
        if line:
            print_warning(line)


def build_condition(args: argparse.Namespace, noise: Any, snr: Any) -> Condition:
    if args.enrol_noise and args.enrol_snr is None:
        raise InputError("--enrol-noise needs --enrol-snr, such as --enrol-snr 15.")
    return Condition(**_get_field_arguments(Condition, args) | {"noise": noise, "snr": snr})


def build_settings(args: argparse.Namespace) -> Settings:
    return Settings(**_get_field_arguments(Settings, args))


def build_costs(args: argparse.Namespace) -> Costs:
    return Costs(args.target_prior, args.miss_cost, args.false_accept_cost)
