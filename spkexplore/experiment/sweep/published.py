"""The tables of Pillay (2010), numbered by their captions, with its values in percent.

The thesis's car, office and factory are NOISEX-92 and Piper recordings. Here those names mean the
built-in noises, unless a `Plan` substitutes others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spkexplore.experiment.sweep.grids import Entry, SnrValue, Table, build_curve

NOISES = ("car", "office", "factory")
THREE_SNRS = (15.0, 10.0, 5.0)
SIX_SNRS = (15.0, 13.0, 10.0, 8.0, 5.0, 3.0)
type PublishedValues = Mapping[
    str, Sequence[Sequence[float]]
]  # For each system, a row for each noise.


def _build_entries(
    values: PublishedValues,
    snrs: Sequence[SnrValue] = THREE_SNRS,
    noises: Sequence[str] = NOISES,
    **fields: Any,
) -> tuple[Entry, ...]:
    return tuple(
        entry
        for index, noise in enumerate(noises)
        for system, rows in values.items()
        for entry in build_curve(system, noise, snrs, rows[index], **fields)
    )


def _build_clean_entries(values: Mapping[str, float], **fields: Any) -> tuple[Entry, ...]:
    return tuple(Entry(system, published=value, **fields) for system, value in values.items())


def _match_enrolment_noise(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    return tuple(replace(e, enrol_noise=e.noise, enrol_snr=e.snr) for e in entries)


def _build_noisy_enrolment_entries(
    values: Mapping[tuple[str, str], Sequence[float]],
) -> tuple[Entry, ...]:
    return tuple(
        Entry(system, noise, 5.0, value, enrol_noise=enrol_noise, enrol_snr=15.0)
        for (enrol_noise, noise), pair in values.items()
        for system, value in zip(("ct-norm", "bilateral"), pair, strict=True)
    )


def _build_timit_table(name: str, title: str, entries: tuple[Entry, ...], note: str = "") -> Table:
    return Table(name, title, entries, "TIMIT", note)


# fmt: off
_PMC = {"pmc": [(5.94, 7.74, 10.66), (5.00, 8.67, 19.40), (6.04, 8.60, 19.08)]}
_CT_NORM = {"ct-norm": [(2.00, 2.60, 3.55), (2.60, 3.53, 7.20), (1.85, 2.20, 4.43)]}

THESIS_TABLES = (
    Table("4.2", "GMM-UBM and GMM-SVM on telephone speech", _build_clean_entries(
        {"gmm-ubm": 10.47, "t-norm": 9.68, "gmm-svm": 7.51, "gmm-svm+t-norm": 7.50},
        settings=(("rate", 8000),),
    ), "NIST SRE 2003", "The corpus at 8 kHz stands in for NIST's telephone calls."),
    _build_timit_table("4.3", "Enrolment and test in the same white noise",
    _match_enrolment_noise(_build_entries({
        "gmm-ubm":        [(2.00, 5.60, 11.80, 28.52)],
        "t-norm":         [(1.60, 3.40, 7.21, 16.20)],
        "gmm-svm":        [(2.59, 6.92, 15.87, 29.60)],
        "gmm-svm+t-norm": [(1.60, 4.42, 8.23, 19.24)],
    }, (None, *THREE_SNRS), ["white"]))),
    _build_timit_table("4.4", "Clean enrolment, tests in white noise", _build_entries({
        "gmm-ubm":        [(6.80, 16.60, 37.40)],
        "t-norm":         [(5.20, 15.53, 36.20)],
        "gmm-svm":        [(6.24, 15.20, 33.20)],
        "gmm-svm+t-norm": [(5.40, 14.57, 33.40)],
    }, noises=["white"])),
    _build_timit_table("4.5", "Clean enrolment, tests in everyday noise", _build_entries({
        "gmm-ubm":        [(4.99, 7.80, 16.74), (4.84, 7.80, 18.60), (4.60, 6.68, 17.60)],
        "t-norm":         [(4.00, 7.20, 15.64), (3.84, 7.59, 18.20), (4.60, 6.68, 17.60)],
        "gmm-svm":        [(5.20, 8.09, 16.60), (5.43, 8.79, 18.60), (5.45, 8.12, 18.52)],
        "gmm-svm+t-norm": [(5.00, 7.40, 15.20), (5.20, 8.20, 18.16), (5.00, 7.34, 17.24)],
    })),
    _build_timit_table("5.2", "PMC with a clean UBM", _build_entries(_PMC, noises=["car"])),
    _build_timit_table("5.3", "Full PMC", _build_entries(
        {"full-pmc": [(2.60, 2.83, 5.20)]}, noises=["car"], estimate="pooled",
    ), "The thesis retrains the UBM for every trial."),
    _build_timit_table("5.4", "PMC with and without CT-Norm", _build_entries(_PMC | _CT_NORM)),
    _build_timit_table("5.5", "PMC-SVM with and without CT-Norm", _build_entries({
        "pmc-svm":         [(5.08, 7.12, 11.21)],
        "pmc-svm+ct-norm": [(3.00, 4.60, 6.60)],
    }, noises=["car"], estimate="pooled"), "The thesis retrains the SVMs for every trial."),
    _build_timit_table("5.6", "Noisy enrolment, with and without bilateral PMC",
    _build_noisy_enrolment_entries({
        ("car", "office"):     (6.89, 6.60),
        ("car", "factory"):    (6.20, 5.90),
        ("office", "car"):     (3.60, 3.60),
        ("office", "factory"): (6.20, 6.20),
        ("factory", "car"):    (3.94, 3.80),
        ("factory", "office"): (7.00, 6.80),
    })),
    _build_timit_table("5.7", "Open-set identification in noise", _build_entries({
        "gmm-ubm": [(20.50, 26.50, 31.13), (19.38, 23.88, 31.75), (20.37, 23.75, 37.50)],
        "t-norm":  [(17.25, 24.38, 30.38), (17.50, 22.75, 31.13), (18.25, 22.37, 33.50)],
    }, measure="osi_eer") + _build_entries({
        "gmm-ubm": [(14.20, 26.00, 59.60), (15.20, 28.00, 66.00), (13.40, 22.60, 67.20)],
    }, measure="ier")),
    _build_timit_table("5.8", "Open-set identification of clean speech",
        _build_clean_entries({"gmm-ubm": 13.50, "t-norm": 8.00}, measure="osi_eer")
        + _build_clean_entries({"gmm-ubm": 5.20}, measure="ier")),
    _build_timit_table("5.9", "Open-set identification with PMC and CT-Norm", _build_entries({
        "pmc":     [(23.88, 26.75, 31.25), (20.13, 26.38, 37.50), (22.50, 27.63, 36.50)],
        "ct-norm": [(12.62, 17.87, 22.00), (13.00, 18.25, 23.00), (13.63, 15.75, 23.00)],
    }, measure="osi_eer") + _build_entries({
        "pmc":     [(5.40, 5.80, 13.60), (6.60, 12.60, 32.20), (4.80, 5.80, 14.00)],
    }, measure="ier")),
    _build_timit_table("6.1", "CT-Norm with 128 mixtures", _build_entries(_CT_NORM)),
    _build_timit_table("6.2", "CT-Norm with 1,024 mixtures", _build_entries({
        "ct-norm": [(2.25, 2.66, 3.60), (2.40, 3.80, 6.63), (2.60, 2.43, 3.61)],
    }, settings=(("mixtures", 1024),))),
    _build_timit_table("6.3", "CT-Norm at six SNRs", _build_entries({"ct-norm": [
        (2.00, 2.50, 2.60, 3.40, 3.55, 4.20),
        (2.60, 2.65, 3.53, 3.72, 7.20, 12.20),
        (1.85, 2.10, 2.20, 4.02, 4.43, 12.45),
    ]}, SIX_SNRS)),
    _build_timit_table("6.4", "Multi-SNR CT-Norm", _build_entries({"multi-snr-ct-norm": [
        (1.98, 2.20, 2.41, 2.60, 2.80, 3.40),
        (1.60, 2.30, 2.26, 3.10, 3.40, 6.23),
        (2.00, 2.00, 2.29, 2.60, 3.00, 6.13),
    ]}, SIX_SNRS)),
    _build_timit_table("6.5", "Multi-SNR GMM", _build_entries({"multi-snr-gmm": [
        (3.19, 3.40, 3.60, 3.83, 5.00, 8.00),
        (2.20, 2.60, 2.90, 3.32, 4.73, 10.00),
        (3.00, 2.60, 3.40, 4.20, 8.27, 16.18),
    ]}, SIX_SNRS)),
    _build_timit_table("6.6", "Identification errors of the three CT-Norms", _build_entries({
        "ct-norm": [
            (5.40, 6.80, 5.80, 7.40, 13.60, 17.00),
            (6.60, 8.00, 12.60, 17.40, 32.20, 50.80),
            (4.80, 5.80, 5.80, 11.40, 14.00, 45.20),
        ],
        "multi-snr-ct-norm": [
            (5.40, 5.40, 6.40, 7.20, 11.20, 13.00),
            (4.80, 5.40, 8.20, 10.80, 18.60, 32.40),
            (5.00, 5.60, 5.80, 7.60, 9.80, 20.00),
        ],
        "fast-ct-norm": [
            (5.80, 5.80, 6.20, 8.20, 11.80, 18.40),
            (5.00, 5.60, 8.40, 11.80, 18.00, 41.00),
            (6.20, 6.20, 7.40, 10.00, 18.20, 39.20),
        ],
    }, SIX_SNRS, measure="ier")),
    _build_timit_table("6.7", "Open-set errors of the three CT-Norms", _build_entries({
        "ct-norm": [
            (12.62, 14.62, 17.87, 20.25, 22.00, 23.37),
            (13.00, 13.87, 18.25, 19.12, 23.00, 26.37),
            (13.63, 13.13, 15.75, 17.00, 23.00, 26.63),
        ],
        "multi-snr-ct-norm": [
            (12.20, 12.25, 14.37, 14.87, 17.63, 18.25),
            (12.75, 14.75, 15.63, 17.28, 21.12, 24.37),
            (10.37, 11.13, 13.37, 14.25, 19.50, 24.00),
        ],
        "fast-ct-norm": [
            (12.25, 12.37, 13.37, 14.62, 20.12, 20.50),
            (12.13, 12.63, 13.62, 16.25, 20.75, 25.75),
            (10.75, 11.50, 13.37, 14.25, 20.00, 26.63),
        ],
    }, SIX_SNRS, measure="osi_eer")),
)
# fmt: on
