"""Every trial's score as CSV, for a spreadsheet or for `spkexplore metrics`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from spkexplore.experiment.result import Result
from spkexplore.systems.settings import DEFAULT_SETTINGS, convert_to_json

FORMAT_VERSION = 1  # Readers find columns by heading, so adding one keeps the version.
LABELS = ("nontarget", "target")
_HEADER = (
    "system,enrol,test,score,label,condition,format_version,"
    "estimate,settings,score_type,test_speaker\n"
)
type Results = Mapping[str, Result] | Iterable[Result]


def format_csv_cells(*texts: str) -> str:
    """Part of a CSV row. An apostrophe keeps a spreadsheet from running a name as a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(re.sub(r"^(?=\s*[-=+@])", "'", text) for text in texts)
    return line.getvalue().removesuffix("\r\n")


def _name_results(results: Results) -> dict[str, Result]:
    """A unique name for each result, since `metrics` pools the rows that share one."""
    if isinstance(results, Mapping):
        return dict(results)
    results, named = list(results), {}
    name_counts = Counter(result.system.name for result in results)
    for number, result in enumerate(results, 1):
        name = result.system.name
        name = f"{name}, {result.condition.label}" if name_counts[name] > 1 else name
        named[f"{name} ({number})" if name in named else name] = result
    return named


def _format_settings(result: Result) -> str:
    """The seed and each setting that is not its default, as `name=value`."""
    defaults, values = convert_to_json(DEFAULT_SETTINGS), convert_to_json(result.settings)
    return "; ".join(f"{k}={v}" for k, v in values.items() if k == "seed" or v != defaults[k])


def encode_scores_csv(results: Results) -> bytes:
    """A row for every trial of every result, which `spkexplore metrics` reads back exactly."""
    file = io.BytesIO()
    file.write(_HEADER.encode("utf-8-sig"))
    for name, result in _name_results(results).items():
        corpus, scores = result.corpus, result.scores.final
        digit_count = 9 if scores.dtype == np.float32 else 17
        prefixes = [format_csv_cells(name, model) for model in corpus.enrol.model_ids]
        provenance = format_csv_cells(
            f"{corpus.label}; {result.condition.label}",
            str(FORMAT_VERSION),
            result.condition.estimate,
            _format_settings(result),
            "llr" if result.system.calibrated else "score",
        )
        for row, test in enumerate(corpus.test):
            test_cell, suffix = format_csv_cells(test.name), format_csv_cells(test.speaker)
            values, labels = scores[row].tolist(), result.is_target[row].tolist()
            lines = (
                f"{prefixes[column]},{test_cell},{values[column]:.{digit_count}g},"
                f"{LABELS[labels[column]]},{provenance},{suffix}\n"
                for column in np.flatnonzero(result.is_trial[row]).tolist()
            )
            file.write("".join(lines).encode(errors="backslashreplace"))
    return file.getvalue()
