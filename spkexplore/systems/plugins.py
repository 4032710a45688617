"""Python files that register systems. Only a command line or the environment can name one."""

import os
import sys
import threading
import traceback
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from typing import NamedTuple

from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.fingerprint import compute_path_digest, pin_fingerprint, unpin_fingerprint
from spkexplore.systems.base import System
from spkexplore.systems.registry import SYSTEMS, load_entry_points

PLUGINS_VARIABLE = "SPKEXPLORE_PLUGINS"


class _Plugin(NamedTuple):
    """The `systems` that a file registered, and the digest of each file that they depend on."""

    systems: list[System]
    digests: dict[Path, bytes]


_plugins: dict[Path, _Plugin] = {}
_lock = threading.Lock()


def load_plugins(paths: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Run each of `paths` and of SPKEXPLORE_PLUGINS, and run any loaded plugin again if it, or a
    file that its systems name, has changed."""
    load_entry_points()
    from_environment = filter(None, os.environ.get(PLUGINS_VARIABLE, "").split(os.pathsep))
    with _lock:
        for path in [Path(each).resolve() for each in (*_plugins, *from_environment, *paths)]:
            digests = _plugins[path].digests if path in _plugins else {}
            if not digests or any(compute_path_digest(p) != old for p, old in digests.items()):
                _run_plugin(path)


def get_plugin_paths() -> list[Path]:
    return list(_plugins)


def describe_exception(error: BaseException) -> str:
    """The exception, with the last line outside any library that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    own = [f for f in frames if "site-packages" not in f.filename and package not in f.filename]
    location = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{location}"


def _run_plugin(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such plugin file.")
    replaced = _plugins[path].systems if path in _plugins else []
    previous, digest = dict(SYSTEMS), compute_path_digest(path)
    name = f"_spkexplore_plugin_{compute_cache_key(str(path)).digest[:12]}"
    spec = ModuleSpec(name, SourceFileLoader(name, str(path)), origin=str(path))
    module = sys.modules[name] = module_from_spec(spec)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:  # The plugin may import the modules beside it.
        sys.path.append(str(path.parent))
    try:
        # Compiled from source: cached bytecode would miss two edits within one second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        systems = [system for name, system in SYSTEMS.items() if previous.get(name) is not system]
        if not systems:
            raise InputError("it registers no system. Call sx.register_system(system) in it.")
        for system in systems:
            if system.name in previous and all(previous[system.name] is not s for s in replaced):
                raise InputError(f"a system named {system.name!r} is already registered.")
    except Exception as error:
        SYSTEMS.update(previous)
        for name in SYSTEMS.keys() - previous.keys():
            del SYSTEMS[name]
        reason = error if isinstance(error, InputError) else describe_exception(error)
        raise InputError(f"{path.name}: {reason}") from error
    for system in replaced:
        unpin_fingerprint(system)
        if SYSTEMS.get(system.name) is system:
            del SYSTEMS[system.name]
    files = {file for system in systems for file in pin_fingerprint(system).paths}
    digests = {file: compute_path_digest(file) for file in files if not file.is_dir()}
    _plugins[path] = _Plugin(systems, digests | {path: digest})
