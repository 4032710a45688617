"""`spkexplore notebooks`: write the course's notebooks to a directory."""

import argparse
import inspect
import json
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spkexplore.errors import InputError
lazy from spkexplore.runtime.paths import ROOT
lazy from spkexplore.teaching import solutions

_STUB_BODY = "    raise NotImplementedError"


def add_parser(subparsers: Any) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        "notebooks",
        help="write the Jupyter notebooks to a directory",
        description="Write the Jupyter notebooks to a directory. An existing file is never "
        "replaced: delete or rename it to get a fresh copy.",
    )
    parser.add_argument("output_directory", metavar="DIRECTORY", help="created if it is missing")
    parser.add_argument(
        "--solutions",
        action="store_true",
        help="write the teacher's copy, NAME_solutions.ipynb, with each coding exercise solved",
    )
    return parser


def run(args: argparse.Namespace) -> None:
    output_directory = Path(args.output_directory).expanduser()
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
            name, content = path.name, path.read_bytes()
            if args.solutions and _STUB_BODY.encode() in content:
                name, content = f"{path.stem}_solutions.ipynb", _insert_solutions(content)
            is_written = _write_if_missing(output_directory / name, content)
            print(f"Wrote {name}" if is_written else f"Kept your {name}")
    except OSError as error:
        raise InputError(
            f"{args.output_directory}: cannot write notebooks there ({error.strerror}). "
            "Name a writable directory."
        ) from error
    print("Open them by running `jupyter lab` in that directory.")
    if not (find_spec("jupyterlab") and find_spec("ipywidgets")):
        print("First install Jupyter: pip install jupyter ipywidgets")


def _insert_solutions(content: bytes) -> bytes:
    """Fill in each stub of a notebook, and point its links at the other solved notebooks."""
    notebook = json.loads(content)
    for cell in notebook["cells"]:
        source = "".join(cell["source"]).replace(".ipynb)", "_solutions.ipynb)")
        if source.endswith(_STUB_BODY):
            [name] = re.findall(r"^def (\w+)", source)
            body = inspect.getsource(getattr(solutions, name)).partition(":\n")[2]
            source = source.removesuffix(_STUB_BODY) + body.rstrip()
        cell["source"] = source.splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def _write_if_missing(path: Path, content: bytes) -> bool:
    """Write `content` unless `path` exists. Return whether it was written."""
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # Otherwise the next run would keep a truncated file as the user's own.
        raise
    return True
