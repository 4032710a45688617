"""The Explorer's frames for the live slider, and the markup whose slots they fill."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

from spkexplore.audio.sound import Audio
from spkexplore.io.report import format_results_table
from spkexplore.plots.theme import get_system_colour
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.systems.registry import get_system
from spkexplore.ui.controls import SNR_STEPS
from spkexplore.ui.explorer.panels import HEADINGS, MIN_HEIGHT, build_panels, build_pmc_sounds
from spkexplore.ui.explorer.view import BASELINE_SYSTEM, Experiment, View, is_fast_system
from spkexplore.ui.pins import Pin, describe_condition
from spkexplore.ui.playback import (
    Frame,
    build_figure_part,
    build_html_part,
    build_sounds_part,
    limit_fetch_groups,
)
from spkexplore.units import Decibels

_CHANNEL_COST_FACTOR = 5  # Every test passes through a codec again at each SNR.


@dataclass(frozen=True)
class ExplorerFrames:
    """The `FrameSource` and `SoundSource` of one `experiment`."""

    experiment: Experiment

    @cached_property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(self.experiment)

    def build_sounds(self, snr: Decibels | None) -> dict[str, Audio]:
        return build_pmc_sounds(self.experiment.inspect_claim(snr))

    def build_frame(self, snr: Decibels | None) -> Frame:
        view = View(self.experiment, snr)
        results = view.results
        frame: Frame = {
            "condition": describe_condition(next(iter(results.values()))),
            "table": build_html_part(format_results_table(results.values(), self.experiment.costs)),
        }
        for name, result in results.items():
            frame[f"eer:{name}"] = f"{result.eer:.1f}%"
            frame[f"snr:{name}"] = "clean" if snr is None else f"at {snr:g} dB".replace("-", "−")
            frame[f"interval:{name}"] = "95%: {:.1f} to {:.1f}".format(
                *result.detection.eer_interval
            )
        for key, panel in build_panels(view).items():
            frame[f"caption:{key}"] = panel.caption
            if panel.figure is not None:
                frame[key] = build_figure_part(panel.figure, alt=panel.alt)
        if view.trial:
            sounds = build_pmc_sounds(view.trial)
            frame["sounds"] = build_sounds_part(sounds, column_count=2, height=MIN_HEIGHT)
        return frame

    def without_slow_parts(self) -> ExplorerFrames:
        """The fast systems, or else the baseline, with a pooled estimate."""
        experiment = self.experiment
        systems = tuple(filter(is_fast_system, experiment.systems))
        return ExplorerFrames(
            replace(
                experiment,
                systems=systems or (get_system(BASELINE_SYSTEM),),
                condition=replace(experiment.condition, estimate="pooled"),
            )
        )

    def to_preview(self) -> ExplorerFrames:
        """What follows a drag: no slow parts, and no recording of the user's own."""
        experiment = self.without_slow_parts().experiment
        is_own = experiment.claim and experiment.claim.is_own
        return ExplorerFrames(replace(experiment, claim=None) if is_own else experiment)

    def list_fetch_groups(self) -> list[list[str]]:
        """Every 10 dB, every 5 dB and clean, and then the rest, as far as the work allows."""
        experiment = self.experiment
        cost_factor = max(1, experiment.settings.mixtures / 128)
        cost_factor *= _CHANNEL_COST_FACTOR if experiment.condition.channel else 1
        groups: list[list[str]] = [[], [], []]
        for value, _, snr in SNR_STEPS:
            groups[1 if snr is None else (snr % 10 > 0) + (snr % 5 > 0)].append(value)
        return limit_fetch_groups(groups, experiment.corpus, cost_factor)

    @property
    def has_linear_sounds(self) -> bool:
        """Whether every sound is speech plus a multiple of one noise."""
        condition, claim = self.experiment.condition, self.experiment.claim
        is_blind = condition.estimate == "blind" or bool(claim and claim.own_test)
        return not (is_blind or condition.channel or condition.telephone)

    def describe_deferred_parts(self) -> str:
        """One sentence on what does not follow a drag, or "" if everything does."""
        experiment, group_count = self.experiment, len(self.to_preview().list_fetch_groups())
        if not group_count:
            return "This much work is scored when you let go of the slider."
        parts = [system.title for system in experiment.systems if not is_fast_system(system)]
        if experiment.claim and experiment.claim.is_own:
            parts.append("your recording")
        if experiment.condition.estimate != "pooled":
            parts.append(f"the {experiment.condition.estimate} estimate")
        if group_count < 3:
            parts.append("the SNRs between every 5 dB")
        return f"Scored when you let go: {', '.join(parts)}. The rest is live." if parts else ""


def format_tiles(experiment: Experiment, pin: Pin | None) -> str:
    """Each system's EER, with its interval or its EER in `pin`."""
    tiles, pinned_eers = [], pin.eers if pin else {}
    for system in experiment.systems:
        name = escape(system.name)
        note = f'<small data-slot="interval:{name}" data-placeholder="not scored yet"></small>'
        if system.name in pinned_eers:
            note = f"<small>{pinned_eers[system.name]:.1f}% when pinned</small>"
        tiles.append(
            f'<div class="tile" style="border-color:{get_system_colour(system.name)}" '
            f'title="{escape(system.summary)}">{escape(system.title)}<br>'
            f'<b data-slot="eer:{name}" data-placeholder="…"></b> '
            '<span><abbr title="Equal error rate">EER</abbr> '
            f'<small data-slot="snr:{name}" data-placeholder=""></small></span>{note}</div>'
        )
    return f'<div class="tiles" role="status">{"".join(tiles)}</div>'


def format_status(note: str, pin: Pin | None) -> str:
    """The condition on show, and below it `note` and the pinned condition."""
    lines = [note, f"Pinned: {pin.label}" if pin else ""]
    details = "".join(f"<div>{escape(line)}</div>" for line in lines if line)
    return f'<div class="status"><div data-slot="condition"></div>{details}</div>'


def format_panels(experiment: Experiment) -> str:
    """The panels, and the table of error rates."""
    sections = []
    for number, (key, heading) in enumerate(list(HEADINGS.items())[: 4 + experiment.shows_roc], 1):
        body, hint = f'<div data-slot="{key}" data-fill></div>', ""
        if key == "gaussians":
            body = f'<div class="pair"><div data-slot="sounds" data-fill></div>{body}</div>'
            hint = " Press a picture to listen."
        sections.append(
            f'<section class="panel-{key}"><h3><span>{number}</span>{heading}</h3>'
            f'<p><span data-slot="caption:{key}"></span>{hint}</p>{body}</section>'
        )
    return f'<div class="panels">{"".join(sections)}</div><div data-slot="table"></div>'
