"""Every preset table by name, and the names of groups of tables."""

from collections.abc import Iterable

from spkexplore.errors import InputError
from spkexplore.experiment.sweep.grids import Table
from spkexplore.experiment.sweep.published import THESIS_TABLES
from spkexplore.experiment.sweep.slides import SLIDES_TABLES

GROUPS: dict[str, tuple[Table, ...]] = {
    "thesis": THESIS_TABLES,
    **{f"chapter-{c}": tuple(t for t in THESIS_TABLES if t.name[0] == c) for c in "456"},
    "slides": SLIDES_TABLES,
}
PRESETS: dict[str, Table] = {table.name: table for group in GROUPS.values() for table in group}


def get_presets(names: Iterable[str]) -> list[Table]:
    """Return the tables for names such as "5.4", "Table 5.4" or "chapter-6", each once."""
    selected: dict[str, Table] = {}
    for name in names:
        key = "-".join(name.lower().replace("_", " ").split()).removeprefix("table").strip("-")
        if key not in PRESETS and key not in GROUPS:
            known_names = ", ".join([*PRESETS, *GROUPS])
            raise InputError(f"{name!r} is not a preset. The presets are {known_names}.")
        selected |= {table.name: table for table in GROUPS.get(key) or [PRESETS[key]]}
    return list(selected.values())
