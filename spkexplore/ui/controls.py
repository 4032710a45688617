"""Controls that pages share. Each draws itself where it is called, and returns the object that the
library takes. Their names in the URL are those of the commands' options."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import Audio
from spkexplore.compensation.estimates import ESTIMATES, EstimateKind
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.condition import Condition
from spkexplore.systems.base import System
from spkexplore.systems.parts import list_parts
from spkexplore.systems.registry import SYSTEMS, get_system, list_main_systems
from spkexplore.ui import resources, state, uploads
from spkexplore.ui.channel_controls import select_channels
from spkexplore.ui.playback import Step
from spkexplore.ui.settings import select_seed
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown
from spkexplore.units import Decibels

DEFAULT_NOISE, DEFAULT_SNR = "street", 5
DEFAULT_SYSTEMS = ("t-norm", "ct-norm", "multi-snr-ct-norm")
LOWEST_SNR, HIGHEST_SNR = -10, 30
MAX_SYSTEMS = 8
SNR_STEPS = (
    *(
        Step(str(level), f"{level} dB".replace("-", "−"), float(level))
        for level in range(LOWEST_SNR, HIGHEST_SNR + 1)
    ),
    Step("clean", "clean", None),
)
SNR_LABEL = "Signal-to-noise ratio"
SNR_HELP = (
    "Signal-to-noise ratio: how much louder the speech is than the noise. At 0 dB they are equal, "
    "and each 10 dB is ten times the power."
)


def corpus(default: str | None = None) -> Corpus:
    key = state.render_choice(
        "corpus",
        "Corpus",
        resources.get_corpus_labels(),
        default,
        help="The recordings: some train the background model, some enrol speakers, and the rest "
        "are tried against every enrolled speaker. Add yours on the Your corpus page.",
    )
    with st.spinner("Reading the corpus"):
        return resources.get_corpus(key, seed=select_seed())


def noise(default: str = DEFAULT_NOISE) -> Audio:
    key = state.render_choice(
        "noise",
        "Noise",
        resources.get_noise_labels(),
        default,
        help="What is added to the test recordings. Each meets its own stretch of it.",
    )
    if state.is_visible("noise"):
        with st.expander("Use your own noise", type="compact"):
            uploads.render_file_upload(
                "noise",
                "A recording of noise",
                _add_uploaded_noise,
                help="Any audio file of up to 30 minutes; it is played as a loop.",
            )
            if key in get_tab_state().noises:
                st.button("Forget this noise", on_click=resources.remove_noise, args=(key,))
    return resources.get_noise(key)


def _add_uploaded_noise(data: bytes, name: str) -> None:
    resources.add_noise(load_noise(data, name=name))


def _parse_snr(text: str) -> str:
    parse_level = state.make_range_parser(float(LOWEST_SNR), float(HIGHEST_SNR))
    return text if text == "clean" else str(round(parse_level(text)))


def read_snr_step() -> Step:
    """The step of the `snr` control, without drawing it."""
    value = state.read_value("snr", _parse_snr, str(DEFAULT_SNR))
    return next(step for step in SNR_STEPS if step.value == value)


def snr(
    default: int | None = DEFAULT_SNR, *, name: str = "snr", label: str = SNR_LABEL
) -> Decibels | None:
    """Whole decibels, or None for clean speech."""
    labels = {step.value: step.label for step in SNR_STEPS}
    widget = partial(st.select_slider, options=list(labels), format_func=labels.get, help=SNR_HELP)
    initial = "clean" if default is None else str(default)
    value = state.render_control(widget, name, label, _parse_snr, initial)
    return None if value == "clean" else float(value)


def select_estimate() -> EstimateKind:
    meanings = "\n".join(f"- **{name}.** {meaning}" for name, meaning in ESTIMATES.items())
    return state.render_choice(
        "estimate",
        "Noise estimate",
        list(ESTIMATES),
        kind="buttons",
        help=f"What the system knows of the noise.\n{meanings}",
    )


def _parse_systems(text: str) -> list[System]:
    """The distinct valid systems in a comma-separated list. A URL decodes `+` as a space."""
    parsed = {}
    for name in text.replace(" ", "+").split(","):
        with suppress(InputError):
            system = get_system(name)
            parsed[system.name] = system
    return list(parsed.values())


def _format_summaries(names: Sequence[str]) -> str:
    return "".join(
        f"\n- **{escape_markdown(system.title)}.** {escape_markdown(system.summary)}"
        for system in map(get_system, names)
    )


def systems(
    default: Sequence[str] = DEFAULT_SYSTEMS, *, corpus: Corpus | None = None, name: str = "systems"
) -> tuple[System, ...]:
    """At least one system. The list has the main ones, and an expander adds any other, or a
    variant. Text-dependent systems are omitted if `corpus` has no transcripts."""

    def filter_usable(candidates: Iterable[System]) -> dict[str, str]:
        has_transcripts = corpus is None or bool(corpus.lexicon)
        return {s.name: s.title for s in candidates if has_transcripts or not s.needs_transcripts}

    def parse(text: str) -> list[str]:
        names = list(filter_usable(_parse_systems(text)))
        if text and not names:
            raise ValueError(text)
        return names[:MAX_SYSTEMS]

    initial = parse(",".join(default))
    selected = state.read_value(name, parse, initial) or initial
    titles = filter_usable(map(get_system, [*list_main_systems(), *initial, *selected]))
    widget = partial(
        st.multiselect,
        options=list(titles),
        format_func=titles.get,
        max_selections=MAX_SYSTEMS,
        select_all=False,
        wrap=True,
        placeholder="The usual ones",
        help=f"The ways of recognising a speaker to compare.{_format_summaries(selected)}",
    )
    state.render_control(widget, name, "Systems", parse, initial)
    with state.render_expander("More systems", name, compact=True):
        if state.is_visible(name):
            others = filter_usable(s for s in SYSTEMS.values() if s.name not in titles)
            help_text = "`spkexplore systems --all` describes each."
            _render_system_adder(name, selected, "Add a system", others, help_text)
            _render_variant_adder(name, selected, titles)
    return tuple(map(get_system, selected))


def _render_system_adder(
    name: str, selected: list[str], label: str, titles: dict[str, str], help_text: str
) -> None:
    """A menu of `titles` that appends the choice to `selected`, the value of the control `name`."""
    key = f"{name}-{label}"

    def add_system() -> None:
        if st.session_state[key]:
            state.set_values({name: [*selected, st.session_state[key]]})
        st.session_state[key] = None

    st.selectbox(
        label,
        list(titles),
        None,
        titles.__getitem__,
        key=key,
        on_change=add_system,
        disabled=len(selected) >= MAX_SYSTEMS,
        help=help_text,
    )


def _render_variant_adder(name: str, selected: list[str], titles: dict[str, str]) -> None:
    base = st.selectbox(
        "Or start from",
        selected,
        format_func=titles.__getitem__,
        key=f"{name}-base",
        help="The system to make a variant of.",
    )
    variants = {
        variant.name: title
        for part, title in list_parts(get_system(base)).items()
        for variant in _parse_systems(f"{base}+{part}")
        if variant.name not in selected
    }
    help_text = "Another normalisation, front end, model or kernel. The variant joins the list."
    _render_system_adder(name, selected, "And swap in", variants, help_text)


def select_system(
    default: str = "ct-norm", *, options: Sequence[str], name: str = "system"
) -> System:
    """One of the systems named in `options`."""
    titles = {option: get_system(option).title for option in options}
    help_text = f"The way of recognising a speaker.{_format_summaries(options)}"
    return get_system(state.render_choice(name, "System", titles, default, help=help_text))


def select_condition(
    noise: Audio, snr: Decibels | None, estimate: EstimateKind = "pooled"
) -> Condition:
    """The condition, with an expander for the mismatches other than the tests' noise."""
    names = ["enrol-noise", "enrol-snr", "channel", "enrol-channel", "telephone", "reverb"]
    names += ["test-seconds", "enrol-seconds"]

    def select_seconds(
        name: str, label: str, steps: Sequence[float], none_label: str, help_text: str
    ) -> float | None:
        options: dict[float | None, str] = {
            None: none_label,
            **{step: f"{step:g} s" for step in steps},
        }
        return state.render_choice(name, label, options, kind="slider", help=help_text)

    with state.render_expander("Other mismatches", *names):
        enrol_noise = state.render_choice(
            "enrol-noise",
            "Noise at enrolment",
            {"none": "none"} | resources.get_noise_labels(),
            help="Enrol the speakers in noise too, as happens outside a laboratory.",
        )
        condition = Condition.of(noise, snr, estimate=estimate, **select_channels())
        if enrol_noise != "none":
            enrol_snr = _select_enrolment_snr()
            condition = replace(
                condition, enrol_noise=resources.get_noise(enrol_noise), enrol_snr=enrol_snr
            )
        return replace(
            condition,
            telephone=state.render_toggle(
                "telephone",
                "Telephone line (simulated)",
                help="Pass the tests through a telephone's narrow band; enrolments keep theirs.",
            ),
            reverb=select_seconds(
                "reverb",
                "Reverberation (simulated)",
                (0.1, 0.2, 0.3, 0.5, 0.8, 1.2, 2),
                "none",
                "How long the room's echo takes to fall by 60 dB. An office is near 0.5 s.",
            ),
            test_seconds=select_seconds(
                "test-seconds",
                "Length of each test",
                (10, 5, 3, 2, 1.5, 1, 0.5),
                "whole",
                "Keep only the start of each test.",
            ),
            enrol_seconds=select_seconds(
                "enrol-seconds",
                "Length of each enrolment",
                (30, 15, 10, 5, 3, 2, 1),
                "whole",
                "Keep only so much of each speaker's enrolment.",
            ),
        )


def _select_enrolment_snr() -> Decibels | None:
    return snr(15, name="enrol-snr", label="SNR at enrolment")
