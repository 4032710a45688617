"""An assessment in plain sentences, for the command, the page and the report. They hold users'
text unescaped."""

from spkexplore.audio.noises import get_noise_label
from spkexplore.corpus.layouts import format_count
from spkexplore.corpus.summary import BORROWED_PREFIX
from spkexplore.experiment.assessment.results import Assessment, SystemAssessment
from spkexplore.scoring.requirement import Rate
from spkexplore.units import Decibels

ATTACK_LABELS = {
    "replay": "replayed enrolments (simulated)",
    "resynthesis": "robotic copies (simulated)",
    "clone": "your clones",
}
_FEW_SPEAKERS = 20


def format_percent(value: float) -> str:
    """Two significant figures under 10%, so that a small rate is never shown as zero."""
    return f"{value:.2g}" if value < 10 else f"{value:.0f}"


def format_rate(rate: Rate | None) -> str:
    """Such as "1.2% (0.5 to 2.9)"."""
    if rate is None:
        return "–"
    return "{}% ({} to {})".format(*map(format_percent, (rate.value, *rate.interval)))


def format_snr(snr: Decibels | None) -> str:
    return "no noise" if snr is None else f"{snr:g} dB".replace("-", "−")


def _format_condition(label: str) -> str:
    return f"no added noise{label[5:]}" if label.split(",")[0] == "clean" else label


def describe_requirement(assessment: Assessment) -> str:
    requirement = assessment.requirement
    return (
        f"The requirement: let in at most {requirement.far:g}% of impostors, and turn away at most "
        f"{requirement.frr:g}% of genuine callers. Tested on {assessment.protocol.corpus.label} "
        f"with {_format_condition(assessment.condition.label)}."
    )


def describe_protocol(assessment: Assessment) -> str:
    development_count, evaluation_count = assessment.speaker_counts
    condition = assessment.threshold_condition
    where = f"with {_format_condition(condition.label)}"
    if condition.snr == assessment.condition.snr:
        where = "in that same condition"
    outcome = next(iter(assessment.systems.values())).outcome
    return (
        f"Each system's threshold was set once, on {development_count:,} enrolled speakers "
        f"{where}, and then held fixed. It was tested on {evaluation_count:,} others, in "
        f"{outcome.frr.trial_count:,} genuine and {outcome.far.trial_count:,} impostor attempts."
    )


def describe_conclusion(assessment: Assessment) -> str:
    """The answer in one sentence."""
    entries = list(assessment.systems.values())
    if passed := [entry.system.title for entry in entries if entry.verdict == "pass"]:
        return f"{' and '.join(passed)} {'meet' if passed[1:] else 'meets'} the requirement."
    if any(entry.verdict == "cannot tell" for entry in entries):
        return "These recordings cannot tell whether the requirement is met."
    if entries[1:]:
        return "None of these systems meets the requirement."
    return f"{entries[0].system.title} does not meet the requirement."


def describe_verdict(assessment: Assessment, entry: SystemAssessment) -> str:
    """The reason for the verdict."""
    outcome, requirement = entry.outcome, assessment.requirement
    if entry.verdict == "pass":
        return "Both error rates are within the limits, even allowing for chance."
    if entry.verdict == "fail":
        reasons = ["lets in too many impostors"] * (outcome.far.interval[0] > requirement.far)
        reasons += ["turns away too many genuine callers"] * (
            outcome.frr.interval[0] > requirement.frr
        )
        return f"It {' and '.join(reasons)}, even allowing for chance."
    is_within = outcome.far.value <= requirement.far and outcome.frr.value <= requirement.frr
    start = f"It is {'within the limits' if is_within else 'over a limit'}, but that may be chance."
    if entry.extra_speakers is None:
        return f"{start} A rate is so near its limit that more speakers are unlikely to settle it."
    return (
        f"{start} If these rates held, about {format_count(entry.extra_speakers, 'more speaker')} "
        f"would show that it {'passes' if is_within else 'fails'}."
    )


def describe_limits(assessment: Assessment, entry: SystemAssessment) -> str:
    """The hardest SNR and durations that pass."""
    if assessment.is_quick:
        return ""
    limits = []
    if entry.lowest_snr is not None:
        limits.append(f"down to {format_snr(entry.lowest_snr)}")
    elif entry.snr_map[assessment.variations.test_seconds][None].verdict == "pass":
        limits.append("with no added noise")
    if entry.test_seconds_needed:
        limits.append(f"with calls of {entry.test_seconds_needed:g} s")
    if entry.enrol_seconds_needed:
        limits.append(f"with {entry.enrol_seconds_needed:g} s of enrolment")
    if not limits:
        return "No one change of noise level, call length or enrolment length gave a pass."
    return f"Changing one thing at a time, it passes {', or '.join(limits)}."


def describe_comparisons(assessment: Assessment) -> list[str]:
    """Each further system against the first, by the paired test of their EERs."""
    first, *others = assessment.systems.values()
    sentences = []
    for entry in others:
        better, worse = sorted((first, entry), key=lambda each: each.outcome.eer)
        names = better.system.title, worse.system.title
        rates = " against ".join(f"{each.outcome.eer:.1f}%" for each in (better, worse))
        if entry.comparison is None:
            sentences.append("{} and {} scored different attempts.".format(*names))
            continue
        claim = "{} is better than {}, by more than chance"
        if entry.comparison.verdict == "cannot tell":
            claim = "The difference between {} and {} may be chance"
        sentences.append(f"{claim.format(*names)} (equal error rates of {rates}).")
    return sentences


def describe_map(assessment: Assessment) -> str:
    return (
        "Impostors let in / genuine callers turned away, in percent, by length of call and by "
        f"level of the noise {get_noise_label(assessment.noise)}. Fewer decibels are noisier."
    )


def describe_attacks(entry: SystemAssessment) -> str:
    parts = [
        f"{format_percent(rate.value)}% of {rate.trial_count:,} {ATTACK_LABELS[name]}"
        for name, rate in entry.attacks.items()
    ]
    return f"{entry.system.title} lets in {', '.join(parts)}."


def list_caveats(assessment: Assessment) -> list[str]:
    """What the figures do not show, most important first."""
    corpus, condition = assessment.protocol.corpus, assessment.condition
    entries = assessment.systems.values()
    caveats = [
        "Impostors here speak in their own voices. No system tested is known to detect a recording "
        "or a cloned voice, and the verdict does not count those.",
        "Noise and channels were added by computer. Real callers also raise their voices in noise, "
        "change handsets and age, so confirm the result with real calls.",
    ]
    if corpus.synthetic:
        caveats.insert(0, "The speech is synthetic, so the rates say little about real people.")
    if (count := assessment.speaker_counts[1]) < _FEW_SPEAKERS:
        caveats.append(f"Only {count} enrolled speakers were tested, who may not be like yours.")
    same_session = assessment.protocol.get_halves(condition).evaluation.same_session
    if same_session is None:
        caveats.append(
            "Recording sessions are not given. If people enrolled and called in one sitting, more "
            "genuine callers will be turned away in service."
        )
    elif same_session.any():
        caveats.append(
            "Some calls are from the enrolment's own session. They are left out if there are "
            "others, and otherwise make the result look better than it is."
        )
    if condition.estimate != "blind" and any(entry.system.uses_estimate for entry in entries):
        caveats.append(
            "Systems that adapt to noise were given a sample of it, and must have one in service."
        )
    if any(name.startswith(BORROWED_PREFIX) for name in corpus.background.speakers):
        caveats.append("The corpus is small, so built-in voices helped to train the systems.")
    if corpus.problems:
        caveats.append(f"{format_count(len(corpus.problems), 'file')} could not be used.")
    return [*caveats, *assessment.problems]
