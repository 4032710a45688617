"""`spkexplore mix`: add noise to a recording."""

import argparse
from pathlib import Path
from typing import Any

from spkexplore.commands import _options as options
from spkexplore.commands._output import print_warning
from spkexplore.errors import InputError
lazy from spkexplore.audio.files import save_audio
lazy from spkexplore.audio.mixing import mix
lazy from spkexplore.audio.noises import is_named_recording
lazy from spkexplore.audio.sound import WIDE_RATE


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("mix", help="add noise to a recording at an exact SNR")
    add = parser.add_argument
    add("speech", metavar="SPEECH", help="a recording in any common format")
    add("--noise", required=True, metavar="NAME|FILE", help=options.NOISE_HELP)
    add("--snr", required=True, metavar="DB", help=options.SNR_HELP)
    add("--output", "-o", required=True, metavar="FILE", help="a .wav, .flac or .ogg to write")
    add("--seed", type=int, default=0, metavar="N", help="selects the noise segment (default: 0)")
    return parser


def run(args: argparse.Namespace) -> None:
    output = Path(args.output)
    for source in map(Path, (args.speech, args.noise)):
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{args.output}: is one of the inputs. Choose another --output.")
    mixed = mix(args.speech, args.noise, args.snr, seed=args.seed)
    save_audio(mixed, args.output)
    if is_named_recording(args.noise) and mixed.rate > WIDE_RATE:
        print_warning(
            f"{args.noise} has nothing above 8 kHz. White, pink or a file can fill the band."
        )
