"""The parts that may follow a system's name and a `+`, as in `hmm+wiener+t-norm`."""

from dataclasses import replace
from typing import Any

from spkexplore.errors import InputError
from spkexplore.systems.base import ComposedSystem, System

# The engine's parts, which combine with any system: a title, and the `Pipeline` fields to change.
ENGINE_PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "pmc": ("PMC", {"compensation": "pmc"}),
    "spectral-subtraction": ("spectral subtraction", {"test_processing": "subtraction"}),
    "wiener": ("Wiener filter", {"test_processing": "wiener"}),
    "no-norm": ("no normalisation", {"norm": "none"}),
    "t-norm": ("T-Norm", {"norm": "t-norm"}),
    "ct-norm": ("CT-Norm", {"norm": "ct-norm"}),
    "z-norm": ("Z-Norm", {"norm": "z-norm"}),
    "s-norm": ("S-Norm", {"norm": "s-norm"}),
    "as-norm": ("AS-Norm", {"norm": "as-norm"}),
    "cohort-norm": ("Cohort norm", {"norm": "cohort-norm"}),
    "ucn": ("UCN", {"norm": "ucn"}),
    "at-norm": ("AT-Norm", {"norm": "at-norm"}),
}


def list_parts(system: System) -> dict[str, str]:
    """The title of every part that `system` takes, by name."""
    engine_titles = {part: title for part, (title, _) in ENGINE_PARTS.items()}
    return engine_titles | system.pipeline.backend.list_parts()


def apply_parts(system: System, parts: list[str]) -> System:
    """`system` with each of `parts` swapped in. A calibration and a threshold do not carry over."""
    original_name = system.name
    for part in parts:
        system = _apply_part(system, part)
    pipeline = system.pipeline
    is_compensated = pipeline.compensation == "pmc" or pipeline.backend.uses_estimate
    if "ct-norm" in parts and not is_compensated:
        raise InputError(
            f"{system.name}: CT-Norm needs PMC. Use {original_name}+pmc+ct-norm or "
            f"{original_name}+t-norm."
        )
    return system


def _apply_part(system: System, part: str) -> System:
    pipeline, titles, name = system.pipeline, list_parts(system), f"{system.name}+{part}"
    if part not in titles:
        raise InputError(
            f"{part!r} is not a part of {system.name}. Its parts are {', '.join(titles)}."
        )
    if part in ENGINE_PARTS:
        changes = ENGINE_PARTS[part][1]
        fused_with = tuple(_apply_part(member, part) for member in pipeline.fused_with)
        if "norm" in changes and not fused_with:  # A fusion still has to combine its members.
            changes = changes | {"calibrate": None}
        pipeline = replace(pipeline, **changes, fused_with=fused_with)
    else:
        try:
            pipeline = replace(pipeline, backend=pipeline.backend.with_part(part))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    summary = f"{system.summary} Here with {titles[part]}."
    return ComposedSystem(name, f"{system.title} + {titles[part]}", summary, pipeline)
