"""The three stages of Wong and Russell's slides, with the values that they print, in percent.

The slides' "speech noise" and "operations room" are NOISEX-92 recordings. The built-in babble and
simulated operations room are substituted for them. Their other results are graphs without numbers.
"""

from spkexplore.audio.profiles import SNR_LEVELS
from spkexplore.experiment.sweep.grids import Entry, Table, build_curve

SLIDES_NOISES = ("babble", "operations-room")
TEST_SNRS = tuple(float(snr) for snr in range(18, -19, -2))

PUBLISHED_CLEAN = 0.57
PUBLISHED_VARYING = {  # By noise, and then by system.
    "babble": {"hmm": 38.55, "composite-hmm": 19.92},
    "operations-room": {"hmm": 34.78, "composite-hmm": 18.84},
}
_SUBSTITUTE_NOISE_NOTE = (
    "Babble stands in for NOISEX-92's speech noise, and the operations room is simulated."
)


def _build_curves(systems: tuple[str, ...], snrs: tuple[float, ...]) -> tuple[Entry, ...]:
    return tuple(
        entry
        for noise in SLIDES_NOISES
        for system in systems
        for entry in build_curve(system, noise, snrs, estimate="pooled")
    )


SLIDES_TABLES = (
    Table(
        "stage-1",
        "PMC of phone models at a steady SNR",
        (
            Entry("hmm", published=PUBLISHED_CLEAN, estimate="pooled"),
            *_build_curves(("hmm", "log-add-hmm", "pmc-hmm"), SNR_LEVELS),
        ),
        "YOHO",
        _SUBSTITUTE_NOISE_NOTE,
        "digits",
    ),
    Table(
        "stage-2",
        "Choosing among seven PMC models when the SNR is unknown",
        _build_curves(("pmc-hmm", "selected-hmm"), TEST_SNRS),
        None,
        _SUBSTITUTE_NOISE_NOTE,
        "digits",
    ),
    Table(
        "stage-3",
        "An SNR that changes within the phrase",
        tuple(
            Entry(system, noise, "varying", published.get(system), estimate="pooled")
            for noise, published in PUBLISHED_VARYING.items()
            for system in ("hmm", "selected-hmm", "composite-hmm", "tracking-hmm", "matched-hmm")
        ),
        "YOHO",
        f"{_SUBSTITUTE_NOISE_NOTE} The SNR is drawn anew every 0.5 s; the slides do not say how "
        "theirs moved.",
        "digits",
    ),
)
