"""The systems of Wong and Russell's slides, and what the slides leave as future work."""

from dataclasses import replace
from typing import Any

from spkexplore.audio.noises import NOISES
from spkexplore.audio.profiles import SNR_LEVELS
from spkexplore.compensation.model_pmc import PmcConfig
from spkexplore.models.hmm.chain import (
    SnrChain,
    build_single_level_chain,
    prepend_level,
    sticky_chain,
)
from spkexplore.systems.base import ComposedSystem, Pipeline
from spkexplore.systems.hmm.system import HmmSystem
from spkexplore.units import Decibels

_DERIVATIVE_PMC = PmcConfig("log-normal", derivatives=True)
_STICKY = sticky_chain(0.9, SNR_LEVELS)
_TRACKING = HmmSystem("tracked", _DERIVATIVE_PMC, _STICKY, chain_iterations=1)


def _define_system(
    name: str, title: str, summary: str, backend: HmmSystem, **steps: Any
) -> ComposedSystem:
    return ComposedSystem(name, title, summary, Pipeline(backend, **steps))


# fmt: off
SLIDES_SYSTEMS = (
    _define_system("hmm", "Clean HMM",
        "Phone models of the prompted text, trained on clean speech.",
        HmmSystem()),
    _define_system("pmc-hmm", "PMC HMM",
        "Every Gaussian is combined with a noise model, at the 6 dB step nearest the estimate.",
        HmmSystem("estimated")),
    _define_system("log-add-hmm", "PMC HMM, log-add",
        "The quicker approximation to PMC, which moves the means and keeps the variances.",
        HmmSystem("estimated", PmcConfig("log-add"))),
    _define_system("selected-hmm", "Selected HMM",
        "Of seven PMC models, 6 dB apart, the likeliest one scores the whole phrase.",
        HmmSystem("selected")),
    _define_system("composite-hmm", "Composite HMM",
        "The seven PMC models are joined into one, whose SNR may change at any frame.",
        HmmSystem("tracked")),
    _define_system("matched-hmm", "Matched HMM",
        "The models are trained in the test's true noise and SNR, which no real system knows.",
        HmmSystem("matched"), compensation="matched"),
    _define_system("learned-hmm", "Composite HMM, learned transitions",
        "The composite HMM, with its SNR transitions learned from each phrase as it is heard.",
        HmmSystem("tracked", chain=_STICKY, chain_iterations=1)),
    _define_system("derivatives-hmm", "Composite HMM, derivatives too",
        "The composite HMM, with the first and second derivatives compensated as well.",
        HmmSystem("tracked", _DERIVATIVE_PMC)),
    _define_system("tracking-hmm", "Tracking HMM",
        "The composite HMM with learned transitions, compensated derivatives and T-Norm together.",
        _TRACKING, norm="ct-norm"),
    _define_system("any-noise-hmm", "Tracking HMM, noise unknown",
        "With no estimate at all, it takes the built-in noise that fits each phrase best.",
        replace(_TRACKING, chain=prepend_level(_STICKY, 36.0), noises=tuple(NOISES)),
        norm="ct-norm"),
)
# fmt: on


def build_fixed_snr_system(snr: Decibels) -> ComposedSystem:
    """One of stage one's models, used whatever the test's SNR is."""
    title, summary = f"PMC HMM for {snr:+g} dB", f"PMC for an SNR of {snr:+g} dB throughout."
    backend = HmmSystem("selected", chain=build_single_level_chain(snr))
    return _define_system(f"pmc-hmm-at-{snr:g}", title, summary, backend)


def with_chain(chain: SnrChain) -> ComposedSystem:
    """The composite HMM with other levels or transitions."""
    summary = "The composite HMM, with transition probabilities of your own."
    backend = HmmSystem("tracked", chain=chain)
    return _define_system("edited-hmm", "Composite HMM, your matrix", summary, backend)
