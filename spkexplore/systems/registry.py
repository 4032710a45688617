"""Every system by name: the built-in ones, and those that users register."""

import re
from collections.abc import Collection
from functools import cache
lazy from importlib.metadata import entry_points

from spkexplore.errors import InputError
from spkexplore.systems.base import System
from spkexplore.systems.embedding.fusion import FUSION
from spkexplore.systems.embedding.ivector import IVECTOR
from spkexplore.systems.embedding.neural import NEURAL, NEURAL_CT_NORM
from spkexplore.systems.parts import apply_parts
from spkexplore.systems.robust.system import ROBUST
from spkexplore.systems.slides import SLIDES_SYSTEMS
from spkexplore.systems.thesis import THESIS_SYSTEMS

type Systems = str | System | Collection[str | System]

_EMBEDDING_SYSTEMS = (IVECTOR, NEURAL, NEURAL_CT_NORM, FUSION)
SYSTEMS: dict[str, System] = {
    system.name: system
    for system in (*THESIS_SYSTEMS, *SLIDES_SYSTEMS, ROBUST, *_EMBEDDING_SYSTEMS)
}
BUILT_IN_SYSTEMS = frozenset(SYSTEMS)
MAIN_SYSTEMS = ("gmm-ubm", "t-norm", "pmc", "ct-norm", "multi-snr-ct-norm", "robust", "fusion")
ENTRY_POINT_GROUP = "spkexplore.systems"


def _normalise_name(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def list_main_systems() -> list[str]:
    """The names that a list shows first: `MAIN_SYSTEMS`, and then users' systems."""
    load_entry_points()
    return [*MAIN_SYSTEMS, *(name for name in SYSTEMS if name not in BUILT_IN_SYSTEMS)]


def register_system[Registered: System](system: Registered) -> Registered:
    """Make `system.name` usable wherever a system is named, alone or with `+` parts.

    Registering a name again replaces the user's earlier system, as when a notebook cell is rerun.
    """
    name = _validate_system(system).name
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", name):
        raise InputError(
            "A registered system's name must be at most 64 letters, digits, '-', '_' and '.', "
            f"got {name!r}."
        )
    existing_name = _find_name(name)
    if existing_name in BUILT_IN_SYSTEMS:
        raise InputError(f"{name!r} is the name of a built-in system. Choose another name.")
    SYSTEMS.pop(existing_name or name, None)
    SYSTEMS[name] = system
    return system


@cache
def load_entry_points() -> None:
    """Register the systems of installed packages, once. An entry point names a system, or a module
    that registers its own."""
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry_point.load()
            if entry_point.attr and (system := loaded() if callable(loaded) else loaded):
                register_system(system)
        except Exception as error:
            raise InputError(
                f"The {ENTRY_POINT_GROUP} entry point {entry_point.value} failed: {error!r}"
            ) from error


def _find_name(name: str) -> str | None:
    if name in SYSTEMS:
        return name
    return next((key for key in SYSTEMS if _normalise_name(key) == _normalise_name(name)), None)


def _validate_system(system: object) -> System:
    if not isinstance(system, System):
        raise InputError(
            f"A system must be a name or an instance of sx.System, got {system!r}. Wrap a function "
            "in sx.EmbeddingSystem or sx.RescoredSystem."
        )
    try:
        name = system.name
    except AttributeError:
        name = ""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{type(system).__name__}.name must be a non-empty string, got {name!r}.")
    return system


def get_system(system: str | System) -> System:
    """A system by name, with any parts after `+`, as in `pmc+z-norm`. Letter case is ignored."""
    if not isinstance(system, str):
        return _validate_system(system)
    name, *parts = map(_normalise_name, system.split("+"))
    if not _find_name(name):
        load_entry_points()
    if (key := _find_name(name)) is None:
        raise InputError(
            f"{name!r} is not a system. The main systems are {', '.join(list_main_systems())}; "
            "`spkexplore systems --all` lists the rest."
        )
    return apply_parts(SYSTEMS[key], parts)


def resolve_systems(systems: Systems) -> tuple[System, ...]:
    """One system or several, by name or as objects. One that is listed twice is kept once."""
    is_collection = isinstance(systems, Collection) and not isinstance(systems, str)
    resolved: dict[str, System] = {}
    for system in map(get_system, systems if is_collection else [systems]):  # type: ignore[arg-type]
        first = resolved.setdefault(system.name, system)
        if first is not system and first.fingerprint != system.fingerprint:
            raise InputError(f"Two different systems are named {system.name!r}. Rename one.")
    return tuple(resolved.values())
