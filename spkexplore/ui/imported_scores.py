"""The score files that a tab holds, and which trials each is measured on."""

from dataclasses import dataclass, field

import numpy as np

from spkexplore.corpus.recordings import Corpus
from spkexplore.corpus.trial_lists import TrialTable
from spkexplore.errors import InputError
from spkexplore.experiment.result import Result
from spkexplore.io.export import build_trial_key
from spkexplore.io.score_tables import Measurement, SystemScores, measure_system, read_systems
from spkexplore.io.submissions import measure_submission, read_submissions
from spkexplore.io.trial_keys import TrialKey, read_key

MAX_CURVES = 24


@dataclass
class ImportedSystem:
    """`scores` is text for a hand-in that cannot be read. `condition` is the one that was on show
    at the upload. `result` was found by trying `tried_key`."""

    scores: SystemScores | str
    condition: str
    result: Measurement | str = ""
    tried_key: TrialKey | None = None

    def measure(self, key: TrialKey) -> Measurement | str:
        """Measure on `key` if the scores are for its trials, and else with their own labels.

        Scores without labels stay with the first key that they matched: another corpus may have
        as many trials, or the same names.
        """
        scores, previous = self.scores, self.result
        if self.tried_key is key:
            return previous
        if isinstance(scores, str) or scores.table.labels is None:
            if isinstance(previous, str):
                self.result = measure_submission(scores, key)
        else:
            has_names = {"enrol", "test"} <= scores.table.names.keys()
            if has_names and not isinstance(result := measure_submission(scores, key), str):
                self.result = result
            elif isinstance(previous, str) or previous.key.table is not scores.table:
                self.result = measure_system(scores)
        self.tried_key = key
        return self.result


@dataclass
class ImportedFile:
    systems: dict[str, ImportedSystem]
    is_collection: bool


@dataclass
class ImportedScores:
    """`uploaded_key` replaces the trial list of the corpus on show."""

    files: dict[str, ImportedFile] = field(default_factory=dict)
    uploaded_key: TrialKey | None = None
    _corpus_key: tuple[str, TrialKey] | None = None

    def get_key(self, corpus: Corpus) -> TrialKey:
        if self.uploaded_key:
            return self.uploaded_key
        if self._corpus_key is None or self._corpus_key[0] != corpus.cache_key.digest:
            self._corpus_key = corpus.cache_key.digest, build_trial_key(corpus)
        return self._corpus_key[1]

    def set_key(self, data: bytes | None, name: str = "") -> None:
        """Use an uploaded trial list, or with None the corpus's. Every file is matched again."""
        self.uploaded_key = None if data is None else read_key(data, name)
        for file in self.files.values():
            for system in file.systems.values():
                system.result, system.tried_key = "", None

    def add_file(self, data: bytes, name: str, key: TrialKey, condition: str) -> None:
        """Read a table, or a zip of hand-ins. An unusable table is an `InputError`."""
        is_collection = name.lower().endswith(".zip")
        if is_collection:
            systems = read_submissions(data, name)
        else:
            systems = {system.name: system for system in read_systems(data, name)}
            others = [f for n, f in self.files.items() if n != name and not f.is_collection]
            if len(systems) + sum(len(file.systems) for file in others) > MAX_CURVES:
                raise InputError(
                    f"{name}: makes over {MAX_CURVES} curves. Remove a file, put hand-ins in a "
                    "zip, or use `spkexplore metrics`."
                )
        imported = {system: ImportedSystem(scores, condition) for system, scores in systems.items()}
        for system in imported.values():
            if not isinstance(result := system.measure(key), str):
                _ = result.detection.eer_interval  # Resamples now, under the upload's budget.
            elif not is_collection:
                raise InputError(result)
        self.files[name] = ImportedFile(imported, is_collection)


def measure_result(result: Result, key: TrialKey) -> Measurement:
    """One of our results on its corpus's `key`, so that it pairs with imported scores."""
    trials = result.corpus.trials
    is_scored = result.is_trial[trials.mask] if trials else result.is_trial.ravel()
    if not is_scored.all():
        key = TrialKey(key.table.select(np.flatnonzero(is_scored)))
    table = TrialTable(result.system.title, {}, None, result.scores.final[result.is_trial])
    return measure_system(SystemScores(result.system.title, table, result.system.calibrated), key)
