"""What an assessment found. Rates are in percent."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import dropwhile, takewhile
from typing import Any

from spkexplore.audio.profiles import serialize_snr
from spkexplore.audio.sound import Audio
from spkexplore.experiment.assessment.groups import GroupRates
from spkexplore.experiment.assessment.protocol import Protocol
from spkexplore.experiment.assessment.variations import Variations
from spkexplore.experiment.condition import Condition
from spkexplore.scoring.comparison import PairedComparison
from spkexplore.scoring.requirement import Rate, Requirement, Verdict
from spkexplore.systems.base import System
from spkexplore.systems.settings import Settings
from spkexplore.units import Decibels, Seconds
lazy from spkexplore.experiment.assessment.verification import verify_at_threshold
lazy from spkexplore.experiment.verification import Decision


def _serialize_rates(**rates: Rate | None) -> dict[str, float | None]:
    row: dict[str, float | None] = {}
    for name, rate in rates.items():
        low, high = rate.interval if rate else (None, None)
        row |= {name: rate.value if rate else None, f"{name}_low": low, f"{name}_high": high}
    return row


@dataclass(frozen=True)
class Outcome:
    """The evaluation speakers' rates at the held threshold in one condition, and their `eer`."""

    far: Rate
    frr: Rate
    verdict: Verdict
    eer: float

    def to_dict(self) -> dict[str, Any]:
        rates = _serialize_rates(far=self.far, frr=self.frr)
        return rates | {"verdict": self.verdict, "eer": self.eer}


def find_limit[Key](outcomes: Mapping[Key, Outcome], start: Key) -> Key | None:
    """The last key of one unbroken run of passes in `outcomes`, which are ordered easiest first:
    the run that holds `start` if that passes, and otherwise the first."""
    keys = list(outcomes)
    if outcomes[start].verdict == "pass":
        keys = keys[keys.index(start) :]
    remaining = dropwhile(lambda key: outcomes[key].verdict != "pass", keys)
    run = list(takewhile(lambda key: outcomes[key].verdict == "pass", remaining))
    return run[-1] if run else None


@dataclass(frozen=True)
class SystemAssessment:
    """One system at one `threshold`.

    Attributes
    ----------
    outcome : In the operating condition.
    extra_speakers : After "cannot tell", about how many more enrolled speakers would decide.
    lowest_snr, test_seconds_needed, enrol_seconds_needed : The hardest value tried that passes,
        with all else as in the operating condition; None if none does.
    snr_map, enrolments, channels : The outcomes of the `Variations` of the same names.
    attacks : The percentage accepted of each kind: `replay`, `resynthesis` and `clone`.
    comparison : Its EER against the first system's. None for that one, or if their trials differ.
    """

    system: System
    threshold: float
    outcome: Outcome
    extra_speakers: int | None
    lowest_snr: Decibels | None
    test_seconds_needed: Seconds | None
    enrol_seconds_needed: Seconds | None
    snr_map: dict[Seconds, dict[Decibels | None, Outcome]] = field(repr=False)
    enrolments: dict[Seconds, Outcome] = field(repr=False)
    channels: dict[tuple[str, ...], Outcome] = field(repr=False)
    groups: list[GroupRates] = field(repr=False)
    attacks: dict[str, Rate] = field(repr=False)
    comparison: PairedComparison | None = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict


@dataclass(frozen=True, eq=False)
class Assessment:
    """The result of `assess`. `systems` maps each name to its `SystemAssessment`.

    Attributes
    ----------
    condition, threshold_condition : Where the verdict is measured, and where the threshold is set.
    noise : The noise of the map.
    problems : The recordings that a system passed over.
    is_quick : Only `condition` was measured.
    """

    requirement: Requirement
    systems: dict[str, SystemAssessment]
    protocol: Protocol = field(repr=False)
    condition: Condition = field(repr=False)
    threshold_condition: Condition = field(repr=False)
    noise: Audio = field(repr=False)
    settings: Settings = field(repr=False)
    variations: Variations = field(repr=False)
    problems: tuple[str, ...] = field(repr=False)
    is_quick: bool = field(repr=False)

    @property
    def speaker_counts(self) -> tuple[int, int]:
        """The numbers of enrolled development and evaluation speakers."""
        development, evaluation = self.protocol.get_halves(self.condition)
        return len(development.enrol.speakers), len(evaluation.enrol.speakers)

    def verify(self, enrol: Any, tests: Any, *, system: str | None = None) -> Sequence[Decision]:
        """As `spkexplore.verify`, but with the threshold, background, cohort and noise estimate of
        this assessment. `system` is one of `systems`, by default the first."""
        entry = self.systems[system or next(iter(self.systems))]
        arguments = self.protocol, self.condition, entry.system, self.settings, entry.threshold
        return verify_at_threshold(enrol, tests, *arguments)

    def to_rows(self) -> list[dict[str, Any]]:
        """The rows that `spkexplore assess --json` prints."""
        return [self._build_row(entry) for entry in self.systems.values()]

    def _build_row(self, entry: SystemAssessment) -> dict[str, Any]:
        comparison = entry.comparison
        baseline = {"baseline": next(iter(self.systems))}
        return {
            "system": entry.system.name,
            "corpus": self.protocol.corpus.label,
            "condition": self.condition.label,
            "threshold_condition": self.threshold_condition.label,
            "noise": self.noise.name,
            "snr": serialize_snr(self.condition.snr),
            "required_far": self.requirement.far,
            "required_frr": self.requirement.frr,
            "threshold": entry.threshold,
            **entry.outcome.to_dict(),
            "targets": entry.outcome.frr.trial_count,
            "nontargets": entry.outcome.far.trial_count,
            "development_speakers": self.speaker_counts[0],
            "evaluation_speakers": self.speaker_counts[1],
            "extra_speakers": entry.extra_speakers,
            "lowest_snr": entry.lowest_snr,
            "test_seconds_needed": entry.test_seconds_needed,
            "enrol_seconds_needed": entry.enrol_seconds_needed,
            "comparison": comparison
            and baseline | asdict(comparison) | {"verdict": comparison.verdict},
            "groups": [
                {"column": group.column, "value": group.value, "speakers": group.speaker_count}
                | _serialize_rates(
                    far=group.far,
                    frr=group.frr,
                    same_group_far=group.same_group_far,
                    other_group_far=group.other_group_far,
                )
                for group in entry.groups
            ],
            "attacks": [
                {"attack": name, "trials": rate.trial_count} | _serialize_rates(accepted=rate)
                for name, rate in entry.attacks.items()
            ],
            "map": [
                {"test_seconds": seconds, "snr": serialize_snr(snr)} | outcome.to_dict()
                for seconds, row in entry.snr_map.items()
                for snr, outcome in row.items()
            ],
            "enrolments": [
                {"enrol_seconds": seconds} | outcome.to_dict()
                for seconds, outcome in entry.enrolments.items()
            ],
            "channels": [
                {"channel": list(chain)} | outcome.to_dict()
                for chain, outcome in entry.channels.items()
            ],
            "seed": self.settings.seed,
        }
