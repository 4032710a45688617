"""`spkexplore fetch`: download public speech, noise or a speaker model."""

import argparse
from pathlib import Path
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import DownloadColumn, Progress

from spkexplore.commands._output import print_rows
lazy from spkexplore.corpus.downloads import (
    DOWNLOADS,
    fetch_download,
    get_download_path,
    resolve_download_name,
)

_COLUMNS = {"name": "Name", "title": "What", "megabytes": "Up to MB", "downloaded": "Downloaded"}


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser("fetch", help="download speech, noise or the neural model")
    parser.add_argument("names", nargs="*", metavar="NAME", help="with none, lists what there is")
    return parser


def run(args: argparse.Namespace) -> None:
    if not args.names:
        rows = [
            vars(download)
            | {"name": name, "downloaded": "yes" if get_download_path(name).exists() else "no"}
            for name, download in DOWNLOADS.items()
        ]
        print_rows(rows, _COLUMNS, as_json=False)
    for name in [resolve_download_name(name) for name in args.names]:
        path, download = _fetch_with_progress_bar(name), DOWNLOADS[name]
        print(f"{download.title} ({download.credit}) is in {path}")
        usage = "--system neural" if download.kind == "model" else f"--{download.kind} {name}"
        print(f"Use it with {usage}")


def _fetch_with_progress_bar(name: str) -> Path:
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Connecting", total=None)

        def update_bar(label: str, done: int, total: int) -> None:
            bar.update(task, description=label, completed=done, total=total or None)

        return fetch_download(name, progress=update_bar)
