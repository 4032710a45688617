"""An assessment's tables, as rows of unescaped text keyed by heading."""

from spkexplore.audio.channels import parse_channels
from spkexplore.experiment.assessment.groups import GroupRates
from spkexplore.experiment.assessment.results import Assessment, Outcome, SystemAssessment
from spkexplore.experiment.condition import Condition
from spkexplore.io.assessment_text import ATTACK_LABELS, format_percent, format_rate, format_snr

type Row = dict[str, str]
FAR_HEADING, FRR_HEADING = "Impostors let in", "Genuine turned away"


def format_rate_pair(outcome: Outcome) -> str:
    return f"{format_percent(outcome.far.value)} / {format_percent(outcome.frr.value)}"


def _format_outcome(outcome: Outcome) -> Row:
    return {
        "Verdict": outcome.verdict,
        FAR_HEADING: format_rate(outcome.far),
        FRR_HEADING: format_rate(outcome.frr),
        "EER": f"{outcome.eer:.1f}%",
    }


def format_channel(condition: Condition) -> str:
    """The tests' chain of channels, and whether the enrolments share it."""
    chain = " then ".join(channel.label for channel in parse_channels(condition.channel))
    is_shared = condition.channel == condition.enrol_channel
    return f"{chain}, {'both sides' if is_shared else 'calls only'}" if chain else "none"


def build_verdict_rows(assessment: Assessment) -> list[Row]:
    return [
        {"System": entry.system.title}
        | _format_outcome(entry.outcome)
        | {"Threshold": f"{entry.threshold:.4g}"}
        for entry in assessment.systems.values()
    ]


def build_map_rows(entry: SystemAssessment) -> list[Row]:
    return [
        {"Call": f"{seconds:g} s"}
        | {format_snr(snr): f"{each.verdict} {format_rate_pair(each)}" for snr, each in row.items()}
        for seconds, row in reversed(entry.snr_map.items())
    ]


def build_enrolment_rows(assessment: Assessment) -> list[Row]:
    return [
        {"System": entry.system.title, "Enrolment": f"{seconds:g} s"} | _format_outcome(outcome)
        for entry in assessment.systems.values()
        for seconds, outcome in entry.enrolments.items()
    ]


def build_channel_rows(assessment: Assessment) -> list[Row]:
    """A channel's cost is the rise in EER over no channel, which no threshold affects."""
    return [
        {"System": entry.system.title, "Channel": format_channel(condition)}
        | _format_outcome(entry.channels[chain])
        | {"Cost in EER": f"{entry.channels[chain].eer - entry.channels[()].eer:+.1f}"}
        for entry in assessment.systems.values()
        for chain, condition in assessment.variations.channels.items()
    ]


def build_group_row(group: GroupRates) -> Row:
    return {
        "Callers": f"{group.column}: {group.value}",
        "Speakers": f"{group.speaker_count:,}",
        FRR_HEADING: format_rate(group.frr),
        FAR_HEADING: format_rate(group.far),
        "Posing as own group": format_rate(group.same_group_far),
        "Posing as another": format_rate(group.other_group_far),
    }


def build_group_rows(assessment: Assessment) -> list[Row]:
    return [
        {"System": entry.system.title} | build_group_row(group)
        for entry in assessment.systems.values()
        for group in entry.groups
    ]


def build_attack_rows(assessment: Assessment) -> list[Row]:
    return [
        {
            "System": entry.system.title,
            "Attack": ATTACK_LABELS[name],
            "Attempts": f"{rate.trial_count:,}",
            "Let in": format_rate(rate),
        }
        for entry in assessment.systems.values()
        for name, rate in entry.attacks.items()
    ]
