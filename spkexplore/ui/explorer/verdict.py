"""The Explorer's verdict on a user's own recording."""

from dataclasses import replace

import streamlit as st

from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.multichannel import format_channel
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.experiment.condition import format_noise
from spkexplore.experiment.decision import DIFFERENT, SAME, Decision
from spkexplore.experiment.trial import TrialInspection
from spkexplore.experiment.verdict_rates import describe_error_rate
from spkexplore.experiment.verification import identify_speaker
from spkexplore.ui.explorer.claim import Claim
from spkexplore.ui.scheduler import Priority, use_priority
from spkexplore.ui.text import escape_markdown
from spkexplore.ui.verdicts import format_evidence, render_outcome


def _is_truncated(claim: Claim, trial: TrialInspection) -> bool:
    return trial.batch.tests.recordings[0].seconds < claim.test.seconds - 0.01


def decide_claim(claim: Claim, trial: TrialInspection) -> list[Decision]:
    """What `spkexplore verify` says of each channel of the test, under the trial's condition."""
    tests, is_truncated, decisions = trial.batch.tests, _is_truncated(claim, trial), []
    for channel, test in claim.channels or ((None, claim.test),):
        if tests.transforms or is_truncated:
            source = test.resample(tests.rate)
            source = source.truncate(tests.recordings[0].seconds) if is_truncated else source
            audio = replace(tests, recordings=Recordings([source])).load_audio(0)
            test = Recording.from_audio(audio, test.speaker)
        (decision,) = identify_speaker({claim.speaker: claim.enrolment}, test)
        decisions.append(replace(decision, channel=channel))
    return decisions


def describe_changes(claim: Claim, trial: TrialInspection) -> str:
    """What the page did to the test before it was judged."""
    changes = [
        f"{format_noise(each.noise, each.snr)} added"
        if isinstance(each, AddNoise)
        else getattr(each, "label", "simulated telephone line")
        for each in trial.batch.tests.transforms
    ]
    if _is_truncated(claim, trial):
        changes.append(f"only its first {trial.batch.tests.recordings[0].seconds:.1f} s")
    return f"with {', '.join(changes)}" if changes else "as recorded"


def render_verdict(claim: Claim, trial: TrialInspection) -> None:
    """Draw the verdict on each channel, saying what was added to the user's file."""
    with use_priority(Priority.BACKGROUND):
        decisions = decide_claim(claim, trial)
    changes = escape_markdown(describe_changes(claim, trial))
    for decision in decisions:
        channel = f" on {format_channel(decision.channel)}" if decision.channel else ""
        details = escape_markdown(
            f"{decision.test} against {claim.speaker}: score {decision.score:.1f}, "
            f"threshold {decision.threshold:.1f}. {' '.join(decision.advice)}"
        )
        headline = f"**{decision.verdict.capitalize()}{channel}**, {changes}."
        render_outcome(
            f"{headline} {details}", {SAME: True, DIFFERENT: False}.get(decision.verdict)
        )
    best = min(decisions, key=lambda decision: decision.sort_key)
    notes = [format_evidence(best), escape_markdown(describe_error_rate(best) or "")]
    if claim.own_test and trial.batch.tests.transforms:
        notes.insert(0, "Turn off *Add the noise to it* to judge your file as recorded.")
    st.caption(" ".join(notes))
