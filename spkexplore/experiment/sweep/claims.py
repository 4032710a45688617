"""What Pillay (2010) concludes from each table, in our words, as data that can be evaluated."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from spkexplore.experiment.sweep.claim_evaluation import Claim
from spkexplore.experiment.sweep.grids import Entry, Measure, SnrValue, Table
from spkexplore.experiment.sweep.presets import PRESETS
from spkexplore.experiment.sweep.published import SIX_SNRS, THREE_SNRS


class _EntrySelection(NamedTuple):
    table: str
    entries: tuple[Entry, ...]


def _select(
    table: str,
    *systems: str,
    snrs: Collection[SnrValue] = (None, *SIX_SNRS),
    noise: str | None = None,
    measure: Measure | None = None,
) -> _EntrySelection:
    """Select entries of a preset; by default, those of its first measure."""
    entries = PRESETS[table].entries
    return _EntrySelection(
        table,
        tuple(
            entry
            for entry in entries
            if entry.system in systems
            and entry.snr in snrs
            and noise in (None, entry.noise)
            and entry.measure == (measure or entries[0].measure)
        ),
    )


def _make_claim(
    section: str, text: str, candidate: _EntrySelection, baseline: _EntrySelection, **fields: Any
) -> Claim:
    tables = frozenset({candidate.table, baseline.table})
    return Claim(
        text, section, tables, candidate.entries, baseline.entries, **fields
    ).with_matched_estimates()


_UNNORMALISED, _NORMALISED = ("gmm-ubm", "gmm-svm"), ("t-norm", "gmm-svm+t-norm")
_MULTI, _FAST = "multi-snr-ct-norm", "fast-ct-norm"

# fmt: off
CLAIMS = (
    _make_claim("4.2.4", "GMM-SVM beats GMM-UBM at telephone bandwidth",
           _select("4.2", "gmm-svm"), _select("4.2", "gmm-ubm")),
    _make_claim("4.2.4", "T-Norm adds little to GMM-SVM at telephone bandwidth",
           _select("4.2", "gmm-svm+t-norm"), _select("4.2", "gmm-svm"), kind="no-gain"),
    _make_claim("4.3.1", "T-Norm beats raw scores when enrolment and test share their noise",
           _select("4.3", *_NORMALISED, snrs=THREE_SNRS),
           _select("4.3", *_UNNORMALISED, snrs=THREE_SNRS)),
    _make_claim("4.3.2", "GMM-UBM does better in matched noise than in mismatched noise",
           _select("4.3", "gmm-ubm", snrs=THREE_SNRS), _select("4.4", "gmm-ubm")),
    _make_claim("4.3.2", "Mismatch does less harm at 15 dB than at 5 dB",
           _select("4.5", *_UNNORMALISED, snrs=[15]), _select("4.5", *_UNNORMALISED, snrs=[5])),
    _make_claim("4.3.2", "Everyday noise does less harm than white noise",
           _select("4.5", *_UNNORMALISED), _select("4.4", *_UNNORMALISED)),
    _make_claim("4.3.2", "T-Norm adds little to raw scores under a mismatch",
           _select("4.5", *_NORMALISED), _select("4.5", *_UNNORMALISED), kind="no-gain"),
    _make_claim("4.3.2", "GMM-SVM and GMM-UBM are alike under a mismatch",
           _select("4.5", "gmm-svm", "gmm-svm+t-norm"), _select("4.5", "gmm-ubm", "t-norm"),
           kind="similar", per_noise=False),
    _make_claim("5.1.1", "Full PMC beats no compensation",
           _select("5.3", "full-pmc"), _select("4.5", "gmm-ubm", noise="car")),
    _make_claim("5.1.1", "Full PMC beats PMC with a clean UBM",
           _select("5.3", "full-pmc"), _select("5.2", "pmc")),
    _make_claim("5.2", "CT-Norm beats PMC alone",
           _select("5.4", "ct-norm"), _select("5.4", "pmc")),
    _make_claim("5.2", "CT-Norm beats T-Norm",
           _select("5.4", "ct-norm"), _select("4.5", "t-norm")),
    _make_claim("5.2", "CT-Norm removes over 61% of T-Norm's errors at 10 and 5 dB",
           _select("5.4", "ct-norm", snrs=[10, 5], noise="factory"),
           _select("4.5", "t-norm", snrs=[10, 5], noise="factory"), min_relative_gain=0.61),
    _make_claim("5.2", "Full PMC gains little or nothing over CT-Norm",
           _select("5.3", "full-pmc"), _select("5.4", "ct-norm", noise="car"), kind="no-gain"),
    _make_claim("5.2", "PMC-SVM is better with CT-Norm than without",
           _select("5.5", "pmc-svm+ct-norm"), _select("5.5", "pmc-svm")),
    _make_claim("5.2", "CT-Norm is better on GMMs than on SVMs",
           _select("5.4", "ct-norm", noise="car"), _select("5.5", "pmc-svm+ct-norm")),
    _make_claim("5.3", "Bilateral PMC adds little to CT-Norm",
           _select("5.6", "bilateral"), _select("5.6", "ct-norm"), kind="no-gain",
           per_noise=False),
    _make_claim("5.4.3", "PMC names the right speaker more often than GMM-UBM",
           _select("5.9", "pmc", measure="ier"), _select("5.7", "gmm-ubm", measure="ier")),
    _make_claim("5.4.3", "PMC alone is little better than GMM-UBM at turning strangers away",
           _select("5.9", "pmc"), _select("5.7", "gmm-ubm"), kind="no-gain"),
    _make_claim("5.4.3", "CT-Norm is better than T-Norm at turning strangers away",
           _select("5.9", "ct-norm"), _select("5.7", "t-norm")),
    _make_claim("5.4.3", "Verification is easier than the open-set decision",
           _select("5.4", "ct-norm"), _select("5.9", "ct-norm")),
    _make_claim("6.3.2", "1,024 mixtures gain little or nothing over 128",
           _select("6.2", "ct-norm"), _select("6.1", "ct-norm"), kind="no-gain", per_noise=False),
    _make_claim("6.3.2", "Multi-SNR CT-Norm beats CT-Norm at 5 and 3 dB",
           _select("6.4", _MULTI, snrs=[5, 3]), _select("6.3", "ct-norm", snrs=[5, 3])),
    _make_claim("6.3.2", "Multi-SNR CT-Norm beats Multi-SNR GMM",
           _select("6.4", _MULTI), _select("6.5", "multi-snr-gmm")),
    _make_claim("6.5.2", "Multi-SNR CT-Norm names the right speaker more often than CT-Norm",
           _select("6.6", _MULTI), _select("6.6", "ct-norm"), per_noise=False),
    _make_claim("6.5.2", "Multi-SNR CT-Norm is better than CT-Norm at turning strangers away",
           _select("6.7", _MULTI), _select("6.7", "ct-norm"), per_noise=False),
    _make_claim("6.5.2",
    "Fast CT-Norm names speakers as well as Multi-SNR CT-Norm from 15 to 10 dB",
           _select("6.6", _FAST, snrs=SIX_SNRS[:3]), _select("6.6", _MULTI, snrs=SIX_SNRS[:3]),
           kind="similar", per_noise=False),
    _make_claim("6.5.2", "Multi-SNR CT-Norm names speakers better than Fast CT-Norm from 8 to 3 dB",
           _select("6.6", _MULTI, snrs=SIX_SNRS[3:]), _select("6.6", _FAST, snrs=SIX_SNRS[3:])),
    _make_claim("6.5.2", "Fast CT-Norm turns strangers away as well as Multi-SNR CT-Norm",
           _select("6.7", _FAST), _select("6.7", _MULTI), kind="similar", per_noise=False),
)
# fmt: on


def select_claims(tables: Iterable[Table]) -> list[Claim]:
    """Return the claims that use any of `tables`, even if they also need other tables."""
    names = {table.name for table in tables if PRESETS.get(table.name) == table}
    return [claim for claim in CLAIMS if claim.tables & names]
