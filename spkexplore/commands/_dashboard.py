"""`spkexplore` with no command: the dashboard."""

import argparse
import os
from pathlib import Path

from spkexplore.commands._options import SPEAKER_PATTERN_HELP, print_corpus_summary
from spkexplore.commands._output import show_progress
from spkexplore.errors import InputError, require_between
lazy from spkexplore.corpus.loading import (
    load_shared_corpus,
    require_unambiguous_source,
    resolve_corpus_source,
)
lazy from spkexplore.ui.server import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("dashboard").add_argument
    add("--corpus", dest="offered", metavar="NAME|PATH", help="the corpus to open with")
    add("--speaker-pattern", dest="offered_pattern", metavar="PATTERN", help=SPEAKER_PATTERN_HELP)
    add("--port", type=int, metavar="N", help="the port to listen on (default: 8501)")
    add("--host", metavar="ADDRESS", help="the address to listen on (default: this machine only)")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="also answer to this host name, such as a proxy's; may be repeated",
    )
    add("--no-browser", action="store_true", help="do not open a browser")


def run(args: argparse.Namespace) -> None:
    options = {"server.address": args.host or "localhost", "browser.gatherUsageStats": "false"}
    if args.port is not None:
        require_between("The port", args.port, 1, 65_535)
        options["server.port"] = str(args.port)
    if args.no_browser:
        options["server.headless"] = "true"
    if args.offered or args.offered_pattern:
        _offer_corpus(args.offered, args.offered_pattern)
    serve(options, args.allow_host)


def _offer_corpus(argument: str | None, speaker_pattern: str | None) -> None:
    """Load a corpus given by path now, so that its summary or its error reaches the terminal."""
    if argument:
        require_unambiguous_source(argument)
    source = resolve_corpus_source(argument or "voices")
    if isinstance(source, Path):
        with show_progress():
            corpus = load_shared_corpus(source, seed=0, speaker_pattern=speaker_pattern)
        print_corpus_summary(corpus)
    elif speaker_pattern:
        raise InputError("--speaker-pattern needs --corpus with a directory or a zip.")
    os.environ["SPKEXPLORE_CORPUS"] = str(source)
    os.environ["SPKEXPLORE_SPEAKER_PATTERN"] = speaker_pattern or ""
