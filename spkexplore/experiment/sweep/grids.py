"""The specification of a sweep.

A `Table` is a list of `Entry`s, each of which describes one value by names. A `Plan` resolves an
entry to the `Cell` that must be computed for it. Entries of several tables often share a cell.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, Literal

from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import parse_snr, serialize_snr
from spkexplore.audio.sound import Audio
from spkexplore.compensation.estimates import EstimateKind
from spkexplore.errors import InputError, require_between
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import CLEAN, needs_per_trial_models
from spkexplore.scoring.metrics import DEFAULT_FAR
from spkexplore.systems.base import System
from spkexplore.systems.registry import Systems, get_system, resolve_systems
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Decibels

type Measure = Literal["eer", "frr_at_far", "ier", "osi_eer"]
type SnrValue = Decibels | str | None  # An SNR, the name of a profile, or None for clean.
MEASURES: dict[Measure, str] = {
    "eer": "EER",
    "frr_at_far": "FRR",
    "ier": "IER",
    "osi_eer": "OSI-EER",
}
# The fields of `Condition` that a grid can vary besides the noise and the SNR, with their labels.
AXES = {
    "enrol_seconds": "Enrolment length",
    "test_seconds": "Test length",
    "enrol_channel": "Enrolment channel",
    "channel": "Test channel",
}
MAX_CELL_COUNT = 20_000


@dataclass(frozen=True)
class Entry:
    """One value: a system's `measure` in a noise, and the `published` value, if any, in percent.

    Attributes
    ----------
    settings, condition : (field, value) pairs that override the plan's `Settings` and `Condition`.
    system_object : The system itself, if `system` is not to be looked up in the registry.
    """

    system: str
    noise: str | None = None
    snr: SnrValue = None
    published: float | None = None
    measure: Measure = "eer"
    estimate: EstimateKind = "per-trial"
    enrol_noise: str | None = None
    enrol_snr: SnrValue = None
    settings: tuple[tuple[str, Any], ...] = ()
    condition: tuple[tuple[str, Any], ...] = ()
    system_object: System | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Table:
    """Entries that are shown together.

    Attributes
    ----------
    source : The corpus of the published values.
    note : Where the table departs from the paper.
    corpus : The corpus to use if the user names none.
    """

    name: str
    title: str
    entries: tuple[Entry, ...] = field(repr=False)
    source: str | None = None
    note: str = ""
    corpus: str = "voices"


@dataclass(frozen=True, eq=False)
class Cell:
    """One system under one condition: the unit that is computed, stored and resumed.

    `fingerprint` is the system's from before it ran, since running may change its state.
    """

    condition: Condition
    system: System
    settings: Settings
    fingerprint: str

    @property
    def needs_per_trial_models(self) -> bool:
        return needs_per_trial_models(self.system, self.condition)

    def to_canonical(self) -> Cell:
        """Return a cell with the same scores, whose estimate is `pooled` if it has no effect."""
        if self.needs_per_trial_models:
            return self
        return replace(self, condition=replace(self.condition, estimate="pooled"))


@dataclass(frozen=True)
class Plan:
    """The user's options, which apply to any table.

    Attributes
    ----------
    estimate : Overrides every entry's estimate.
    noises : Recordings to substitute for the noises that entries name, such as a real "car".
    base : The rest of the condition, such as a channel.
    far : The false-accept rate, in percent, at which `frr_at_far` is measured.
    """

    settings: Settings = DEFAULT_SETTINGS
    estimate: EstimateKind | None = None
    noises: Mapping[str, Audio] = field(default_factory=dict)
    base: Condition = CLEAN
    far: float = DEFAULT_FAR

    def __post_init__(self) -> None:
        require_between("far, the false-accept rate in percent,", self.far, 0, 100)

    def build_cells(self, entries: Iterable[Entry]) -> dict[Entry, Cell]:
        """Resolve each entry. Entries that differ only in what they report get the same object."""
        entries = list(entries)
        systems = {id(s): s for s in (e.system_object or get_system(e.system) for e in entries)}
        fingerprints = {s.name: s.fingerprint for s in resolve_systems(list(systems.values()))}
        noises = {n: self.noises.get(n) or load_noise(n) for n in list_noise_names(entries)}
        cells: dict[Entry, Cell] = {}
        shared_cells: dict[Entry, Cell] = {}
        for entry in entries:
            key = replace(entry, published=None, measure="eer")
            if key not in shared_cells:
                system = entry.system_object or get_system(entry.system)
                settings = replace(self.settings, **dict(entry.settings))
                condition = self._build_condition(entry, noises)
                shared_cells[key] = Cell(condition, system, settings, fingerprints[system.name])
            cells[entry] = shared_cells[key]
        return cells

    def _build_condition(self, entry: Entry, noises: dict[str, Audio]) -> Condition:
        changes: dict[str, Any] = dict(entry.condition, snr=entry.snr)
        changes["estimate"] = self.estimate or entry.estimate
        changes["noise"] = entry.noise and noises[entry.noise]
        if entry.enrol_noise:
            changes |= {"enrol_noise": noises[entry.enrol_noise], "enrol_snr": entry.enrol_snr}
        return replace(self.base, **changes)


def list_noise_names(entries: Iterable[Entry]) -> list[str]:
    """Return the distinct test and enrolment noises of `entries`, in order."""
    return list(
        dict.fromkeys(n for entry in entries for n in (entry.noise, entry.enrol_noise) if n)
    )


def build_curve(
    system: str,
    noise: str | None,
    snrs: Sequence[SnrValue],
    published: Sequence[float | None] | None = None,
    **fields: Any,
) -> tuple[Entry, ...]:
    """Return the entries of one system in one noise, with a `published` value for each SNR."""
    values = [None] * len(snrs) if published is None else published
    return tuple(
        Entry(system, noise, snr, value, **fields) for snr, value in zip(snrs, values, strict=True)
    )


def build_grid(
    noises: Sequence[str],
    snrs: Sequence[SnrValue],
    systems: Systems,
    *,
    measures: Sequence[Measure] = ("eer",),
    **axes: Sequence[Any],
) -> Table:
    """Return a table of every combination, with pooled estimates unless the plan overrides them.

    Parameters
    ----------
    systems : Names or `System` objects.
    axes : Values for any of `AXES`, as `Condition` takes them, such as `test_seconds=[1, 3, None]`
        or `channel=[None, "gsm", "room:0.5 gsm"]`. None is the whole length, or no channel.
    """
    for name, values in axes.items():
        if name not in AXES or isinstance(values, str):
            raise InputError(f"An axis must be a list named {' or '.join(AXES)}, got {name!r}.")
    resolved_systems = resolve_systems(systems)
    size = prod(map(len, (noises, snrs, resolved_systems, *axes.values())))
    if not 0 < size <= MAX_CELL_COUNT:
        raise InputError(
            f"A grid needs a noise, an SNR and a system, and at most {MAX_CELL_COUNT:,} "
            f"combinations of all its axes; this one has {size:,}."
        )
    levels = list(dict.fromkeys(serialize_snr(parse_snr(snr)) for snr in snrs))
    overrides = [
        dict.fromkeys((name, getattr(Condition(**{name: value}), name)) for value in axes[name])
        for name in AXES
        if name in axes
    ]
    entries = tuple(
        Entry(s.name, noise, snr, None, measure, "pooled", condition=pairs, system_object=s)
        for pairs in product(*overrides)
        for noise, measure in product(dict.fromkeys(noises), dict.fromkeys(measures))
        for s, snr in product(resolved_systems, levels)
    )
    return Table("grid", "Your grid", entries)
