"""How often each verdict is wrong, from verdict_rates.json. docs/robust.md gives the method."""

import json
from functools import cache
from pathlib import Path

from spkexplore.experiment.decision import CONDITION_LABELS, DIFFERENT, NOT_SURE, SAME, Decision

RATES_PATH = Path(__file__).with_name("verdict_rates.json")


@cache
def load_verdict_rates() -> dict[str, dict[str, dict[str, dict[str, float]]]]:
    """Percentages by system, condition, kind of trial (`target`, `impostor`, `same_sex_impostor`)
    and verdict."""
    return json.loads(RATES_PATH.read_text())


def _format_rate(percent: float) -> str:
    return "under 1%" if percent < 1 else f"{percent:.0f}%"


def describe_error_rate(decision: Decision) -> str | None:
    """How often the same system gave this verdict in error, in the most similar measured
    condition. None if there is no verdict, or the system has not been measured."""
    rates = load_verdict_rates().get(decision.system, {}).get(decision.condition)
    if not rates or not decision.enough_speech:
        return None
    target, impostor, same_sex = (
        _format_rate(rates[kind][decision.verdict])
        for kind in ("target", "impostor", "same_sex_impostor")
    )
    findings = {
        SAME: f'{impostor} of strangers got "{SAME}", and {same_sex} of strangers of the same sex. '
        "Similar voices, such as children's or relatives', get it far more often.",
        NOT_SURE: f'{target} of true speakers and {impostor} of strangers got "{NOT_SURE}".',
        DIFFERENT: f'{target} of true speakers got "{DIFFERENT}". Expect more after a change of '
        "microphone or day.",
    }
    label = CONDITION_LABELS[decision.condition]
    return f"Measured {label}, with LibriSpeech's adult readers: {findings[decision.verdict]}"
