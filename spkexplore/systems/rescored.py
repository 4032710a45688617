"""A system that applies a user's function to another system's raw scores."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from spkexplore.errors import InputError
from spkexplore.systems.base import EnrolmentData, Pipeline, Rescorer, System
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import Settings
from spkexplore.units import Array


@dataclass(frozen=True)
class _Chain:
    first: Rescorer
    second: Rescorer

    def __call__(self, scores: Array) -> Array:
        return self.second(self.first(scores))


@dataclass(frozen=True)
class RescoredSystem(System[Any]):
    """`base` with its normalisation replaced by `normalise`.

    Attributes
    ----------
    base : A system or its name.
    normalise : From raw scores (test_count, model_count) to final scores of the same shape.
    threshold : The final score at or above which `verify` accepts.
    """

    name: str
    base: str | System
    normalise: Callable[[Array], Array]
    _: KW_ONLY
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.normalise):
            raise InputError(f"{self.name}: normalise must be callable, got {self.normalise!r}.")
        base = get_system(self.base)
        vars(self).update(
            base=base,
            summary=f"{base.title}, with a user-defined normalisation.",
            uses_estimate=base.uses_estimate,
            needs_transcripts=base.needs_transcripts,
        )

    @property
    def pipeline(self) -> Pipeline:
        base = get_system(self.base).pipeline
        rescore = _Chain(base.rescore, self.normalise) if base.rescore else self.normalise
        return replace(base, rescore=rescore, norm="none", calibrate=None, fused_with=())

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> Any:
        return self.pipeline.backend.enrol_speakers(data, settings)
