"""The expanders for model settings and detection costs."""

from dataclasses import fields

import streamlit as st

from spkexplore.scoring.metrics import DEFAULT_COSTS, Costs
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.ui import resources, state

SETTINGS = tuple(field.name.replace("_", "-") for field in fields(Settings))
COSTS = ("target-prior", "miss-cost", "false-accept-cost")
_SEED_RANGE = (0, 2**32 - 1)


def select_seed() -> int:
    """The seed, without drawing its control."""
    return state.read_value("seed", state.make_range_parser(*_SEED_RANGE), DEFAULT_SETTINGS.seed)


def _select_setting(
    name: str, label: str, steps: tuple, help_text: str, none_label: str = ""
) -> object:
    options = {step: none_label if step is None else f"{step:g}" for step in steps}
    default = getattr(DEFAULT_SETTINGS, name.replace("-", "_"))
    return state.render_choice(name, label, options, default, kind="slider", help=help_text)


def select_settings() -> Settings:
    """Every field of `Settings`; the defaults are the thesis's values."""
    with state.render_expander("Model settings", *SETTINGS):
        values: dict = {
            "mixtures": _select_setting(
                "mixtures",
                "Mixtures",
                (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
                "Gaussians in each background model (UBM). A new size is trained once.",
            ),
            "relevance": _select_setting(
                "relevance",
                "Relevance factor",
                (0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256),
                "Frames that a Gaussian must see before it moves halfway to the speaker.",
            ),
            "top_k": _select_setting(
                "top-k",
                "Top-K",
                (1, 2, 3, 5, 8, 10, 20, 32),
                "Gaussians scored for each frame: the K that fit it best in the UBM.",
            ),
            "cohort_size": _select_setting(
                "cohort-size",
                "Cohort size",
                (2, 3, 5, 10, 15, 20, 30, 50, 100, None),
                "How many other speakers each score is measured against.",
                none_label="usual",
            ),
            "estimate_seconds": _select_setting(
                "estimate-seconds",
                "Noise estimate (seconds)",
                (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2),
                "How much of each trial's noise the system hears before the speech.",
            ),
            **_select_bank_settings(),
            "small_mixtures": _select_setting(
                "small-mixtures",
                "Size of the small models",
                (1, 2, 4, 8, 16, 32, 64, 128),
                "Only for codebooks, decoupled GMMs and the i-vector's background model.",
            ),
            "rate": state.render_choice(
                "rate",
                "Analysis rate",
                {None: "the corpus's own", 8000: "8 kHz"},
                kind="buttons",
                help="At 8 kHz everything is analysed at a telephone's bandwidth.",
            ),
            "seed": state.render_number_input(
                "seed",
                "Seed",
                *_SEED_RANGE,
                DEFAULT_SETTINGS.seed,
                help="Fixes which stretch of noise each recording meets, and so the result.",
            ),
        }
        if state.is_visible(*SETTINGS):
            st.button("Back to the thesis's values", on_click=state.reset_values, args=(SETTINGS,))
    return Settings(**values)


def _select_bank_settings() -> dict[str, object]:
    levels = state.render_multiselect(
        "bank-snrs",
        "The UBM bank's SNRs",
        {float(level): f"{level} dB" for level in range(30, -15, -5)},
        DEFAULT_SETTINGS.bank_snrs,
        placeholder="The thesis's",
        wrap=True,
        help="Multi-SNR systems keep one UBM trained at each of these.",
    )
    noise = state.render_choice(
        "bank-noise",
        "The UBM bank's noise",
        resources.get_noise_labels(),
        DEFAULT_SETTINGS.bank_noise,
        help="The stock noise in which the bank is trained. It need not be the test's.",
    )
    is_default = noise == DEFAULT_SETTINGS.bank_noise
    return {
        "bank_snrs": tuple(sorted(levels, reverse=True)) or DEFAULT_SETTINGS.bank_snrs,
        "bank_noise": noise if is_default else resources.get_noise(noise),
        "bank_clean": state.render_toggle(
            "bank-clean", "Add the clean UBM to the bank", help="Lets a quiet test choose it."
        ),
    }


def select_costs() -> Costs:
    """The target prior and the error costs of minDCF."""
    with state.render_expander("Cost of errors", *COSTS):
        return Costs(
            state.render_number_input(
                "target-prior",
                "Share of claims that are true",
                0.0001,
                0.9999,
                DEFAULT_COSTS.target_prior,
                step=0.01,
                format="%g",
                help="The target prior: how often a claim is true, before anything is heard.",
            ),
            _select_cost("miss-cost", "rejecting a true speaker", DEFAULT_COSTS.miss),
            _select_cost("false-accept-cost", "accepting an impostor", DEFAULT_COSTS.false_accept),
        )


def _select_cost(name: str, error: str, default: float) -> float:
    help_text = "Only the ratio of the two costs matters. They change minDCF, and not the EER."
    return state.render_number_input(
        name, f"Cost of {error}", 0.01, 1e6, default, step=1.0, format="%g", help=help_text
    )
