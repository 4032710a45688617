"""Headings of the Demo, in lay words."""

from collections.abc import Mapping

from spkexplore.experiment.spoofing import Attack
from spkexplore.teaching.scenarios import AttackSummary, DemoResult


def describe_quiet(demo: DemoResult) -> str:
    return f"In a quiet room, {100 - round(demo.quiet.frr)} in 100 get in"


def describe_noisy(demo: DemoResult) -> str:
    return f"{demo.scenario.location.capitalize()}, {round(demo.noisy.frr)} in 100 are turned away"


def describe_compensated(demo: DemoResult) -> str:
    return (
        f"With the same noise in the sign-up, {round(demo.compensated.frr)} in 100 are turned away"
    )


def describe_gain(demo: DemoResult, attempt_count: int) -> str:
    """State what compensation changes for `attempt_count` target trials, and for impostors."""
    count = demo.count_recovered_attempts(attempt_count)
    targets = f"About {abs(count):,} {'more' if count > 0 else 'fewer'}" if count else "No more"
    far_change = round(demo.compensated.far - demo.noisy.far)
    impostors = "more" if far_change > 0 else "fewer" if far_change < 0 else "about as many"
    return f"{targets} get through each day, with {impostors} impostors"


def describe_attacks(attacks: Mapping[Attack, AttackSummary]) -> str:
    replays, copies = (round(attacks[name].accept_rate) for name in ("replay", "resynthesis"))
    prefix = "Not solved" if replays or copies else "Not guarded against, though here"
    return f"{prefix}: {replays} in 100 recordings get in, and {copies} in 100 robot copies"
