"""The lines of Python that compute and draw a set of results again."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from spkexplore.audio.profiles import SnrProfile
from spkexplore.audio.sound import Audio
from spkexplore.experiment.result import Result
from spkexplore.scoring.metrics import DEFAULT_COSTS, Costs


def _format_constructor(value: Any) -> str:
    """A dataclass's constructor, with only the arguments that are not its defaults."""
    arguments = []
    for field in fields(value):
        argument = getattr(value, field.name)
        if isinstance(argument, Audio | SnrProfile):
            argument = argument.name
        if argument != field.default:
            arguments.append(f"{field.name}={argument!r}")
    return f"{type(value).__name__}({', '.join(arguments)})"


def build_python_script(results: Mapping[str, Result], costs: Costs = DEFAULT_COSTS) -> str:
    """The user's own corpus or noise appears as its name, to be replaced by its path."""
    first = next(iter(results.values()))
    pattern = first.corpus.speaker_pattern
    pattern_argument = f", speaker_pattern={pattern!r}" if pattern else ""
    return f"""\
from spkexplore import Condition, Settings, evaluate, load_corpus
from spkexplore.plots.detection import det_figure
from spkexplore.scoring.metrics import Costs

results = evaluate(
    load_corpus({first.corpus.name!r}, seed={first.corpus.seed}{pattern_argument}),
    {_format_constructor(first.condition)},
    {list(results)!r},
    {_format_constructor(first.settings)},
)
for name, result in results.items():
    print(name, result.eer, result.detection.min_dcf({_format_constructor(costs)}))
det_figure(results).show()
"""
