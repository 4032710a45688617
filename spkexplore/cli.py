"""The `spkexplore` command: the dashboard by default, or one of `spkexplore.commands`."""

import argparse
import atexit
import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from spkexplore import __version__, commands
from spkexplore.commands import _dashboard, _options
from spkexplore.errors import InputError
lazy from spkexplore.systems.embedding.network import SpeakerNetwork
lazy from spkexplore.systems.plugins import load_plugins


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spkexplore",
        description="See why speaker recognition fails in noise, and how it is mended. "
        "With no command, opens the dashboard.",
    )
    parser.add_argument("--version", action="version", version=f"spkexplore {__version__}")
    _dashboard.add_arguments(parser)
    _options.add_plugins(parser, "global_plugins")
    parser.set_defaults(run=_dashboard.run, plugins=[])
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.name.startswith("_"):
            command = import_module(f"{commands.__name__}.{module.name}")
            command.add_parser(subparsers).set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # numba allocates a million objects, which the collector would traverse often and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    args = build_parser().parse_args(argv)
    try:
        if (args.offered or args.offered_pattern) and args.run is not _dashboard.run:
            raise InputError(
                "Put --corpus and --speaker-pattern after the command's name. Before it, they are "
                "the dashboard's."
            )
        if "speaker_model" in args:  # Through the environment, worker processes get it too.
            os.environ["SPKEXPLORE_SPEAKER_MODEL"] = args.speaker_model
            SpeakerNetwork().load_extractor()
        plugins = [*args.global_plugins, *args.plugins]
        if plugins or os.environ.get("SPKEXPLORE_PLUGINS"):
            load_plugins(plugins)
        return args.run(args) or 0
    except InputError as error:
        print(f"spkexplore: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
