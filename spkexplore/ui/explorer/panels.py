"""The captions, figures and sounds of the Explorer's panels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spkexplore.audio.sound import Audio, slice_circular
from spkexplore.experiment.trial import TrialInspection
from spkexplore.io.report import format_trial_counts
from spkexplore.plots.detection import Curve, build_curves, det_figure, roc_figure
from spkexplore.plots.gaussians import gaussians_figure
from spkexplore.plots.ridges import Ridge, ridge_figure
from spkexplore.plots.selection import format_snr_level, selection_figure
from spkexplore.ui.explorer.view import BASELINE_SYSTEM, View
from spkexplore.ui.sound import truncate_audio

MIN_HEIGHT = 250  # Pixels; a panel grows to fill a taller window.
HEADINGS = {
    "gaussians": "PMC makes the enrolment sound like the test",
    "ubm-selection": "The test picks its UBM",
    "scores": "Errors are where the scores overlap",
    "det": "DET: nearer the corner is better",
    "roc": "The same as a ROC",
}
_AWAITING_RELEASE = "Your own recording is scored when you let go of the slider."


class Panel(NamedTuple):
    """`figure` is None if it needs a trial and the view has none."""

    caption: str
    figure: Any
    alt: str


def build_pmc_sounds(trial: TrialInspection) -> dict[str, Audio]:
    """PMC's four sounds, truncated to similar lengths so that their spectrograms compare."""
    test = truncate_audio(trial.get_test_audio(), 20)
    seconds = max(test.seconds, 4)
    estimate = trial.batch.estimate or replace(test, samples=0 * test.samples)
    noise = replace(estimate, samples=slice_circular(estimate.samples, 0, len(test.samples)))
    return {
        "Enrolment": truncate_audio(trial.get_enrolment_audio(), seconds),
        "+ Noise estimate" if trial.batch.estimate else "+ No noise": noise,
        "= Compensated": truncate_audio(trial.get_enrolment_audio("pmc"), seconds),
        "The test": test,
    }


def _build_pmc_panel(trial: TrialInspection | None) -> Panel:
    if trial is None:
        return Panel(_AWAITING_RELEASE, None, "")
    caption = (
        "Noise squeezes the test's frames together, and the Gaussians trained on the compensated "
        "enrolment follow them."
        if trial.batch.estimate
        else "With no noise there is nothing to add, so the two models are one. Lower the SNR."
    )
    clean, compensated = (
        (trial.get_gmms(name)[1], trial.get_enrolment_frames(name))
        for name in (BASELINE_SYSTEM, "pmc")
    )
    figure = gaussians_figure(trial.get_test_frames()[1], clean, compensated, height=MIN_HEIGHT)
    return Panel(caption, figure, "The speaker's Gaussians over the test")


def _build_selection_panel(view: View) -> Panel:
    system, of_trial, of_corpus = view.ubm_likelihoods
    levels, caption = view.experiment.settings.bank_levels, _AWAITING_RELEASE
    if of_trial is not None:
        best = format_snr_level(levels[of_trial.argmax()])
        caption = f"The {best} background model fits this test best. " + (
            "The others' log-likelihoods are lower."
            if of_corpus is not None
            else "Add a Multi-SNR system to see every test's choice."
        )
    elif of_corpus is None:
        return Panel(caption, None, "")
    figure = selection_figure(
        levels, trial=of_trial, corpus=of_corpus, system=system, height=MIN_HEIGHT
    )
    return Panel(caption, figure, caption)


def _describe_decisions(view: View, ridges: Sequence[Ridge]) -> str:
    claim = view.experiment.claim
    if claim is None:
        return ""
    if claim.is_own:
        return "The diamonds are your trial, among the corpus's."
    rows = [ridge for ridge in ridges if ridge.system in view.results]
    accepted = [r.label for r in rows if r.trial is not None and r.trial >= r.threshold]
    names = " and ".join(accepted) if len(accepted) < 3 else f"{len(accepted)} of {len(rows)}"
    systems = "all" if len(accepted) == len(rows) > 1 else names or "none"
    kind = "a true claim" if claim.test.speaker == claim.enrolment[0].speaker else "an impostor"
    return f"This trial, {kind}, is accepted by {systems}."


def describe_trial_scores(view: View) -> str:
    """The trial's test and claim, and each system's score, threshold and decision."""
    claim, trial = view.experiment.claim, view.trial
    if claim is None or trial is None:
        return "none"
    decisions = [
        f"{result.system.title} scores {trial.score(name):.2f} against a threshold of "
        f"{view.thresholds[name]:.2f}, and "
        + ("accepts" if trial.score(name) >= view.thresholds[name] else "rejects")
        for name, result in view.results.items()
        if name in trial.scores
    ]
    return f"{claim.test.name} claims to be {claim.speaker}. {'; '.join(decisions)}."


def _build_scores_panel(view: View) -> Panel:
    trial = view.trial
    ridges = [
        Ridge(
            name,
            "Raw (GMM-UBM)" if name == BASELINE_SYSTEM else result.system.title,
            result.detection,
            view.thresholds[name],
            trial.score(name) if trial and name in trial.scores else None,
        )
        for name, result in view.all_results.items()
    ]
    origin = ", which was set in quiet" if view.experiment.holds_threshold else ""
    caption = f"Solid colour is on the wrong side of the threshold{origin}. "
    caption += _describe_decisions(view, ridges)
    return Panel(caption, ridge_figure(ridges), "Impostors' and true speakers' scores")


def build_panels(view: View, pinned_curves: Sequence[Curve] = ()) -> dict[str, Panel]:
    """The panels, by their keys in `HEADINGS`."""
    experiment, clean = view.experiment, view.clean_result
    curves, markers = build_curves(view.results), "dots mark the EER"
    if experiment.far is not None or experiment.holds_threshold:
        curves = [replace(curve, threshold=view.thresholds[curve.system]) for curve in curves]
        markers += " and rings the threshold"
    label = f"{clean.system.title}, clean"
    curves += [Curve(BASELINE_SYSTEM, label, clean.detection, reference=True), *pinned_curves]
    trial_counts = format_trial_counts(view.all_results[BASELINE_SYSTEM])
    panels = {
        "gaussians": _build_pmc_panel(view.trial),
        "ubm-selection": _build_selection_panel(view),
        "scores": _build_scores_panel(view),
        "det": Panel(
            f"Every threshold, on {trial_counts}; {markers}.",
            det_figure(curves, height=MIN_HEIGHT, legend="right"),
            "DET curves",
        ),
    }
    if experiment.shows_roc:
        figure = roc_figure(curves, height=MIN_HEIGHT, legend="right")
        figure.layout.showlegend = False  # The DET's legend serves both.
        caption = "Linear axes crowd the good systems into the top left."
        panels["roc"] = Panel(caption, figure, "ROC curves")
    return panels
