"""Exporting a condition's audio and trials, for another system to score.

An export is itself a corpus with its roles given. Its file names are made of letters, digits,
`-` and `_`, so that no shell, Kaldi script or spreadsheet interprets them.
"""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
lazy import pandas as pd

from spkexplore import __version__
from spkexplore.audio.files import encode_audio
from spkexplore.audio.mixing import compute_headroom_gain
from spkexplore.corpus.recordings import Corpus
from spkexplore.corpus.trial_lists import TrialTable
from spkexplore.errors import InputError
from spkexplore.experiment.batch import build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import prepare_corpus
from spkexplore.io.files import require_unused_path
from spkexplore.io.scores_csv import LABELS, Results, encode_scores_csv, format_csv_cells
from spkexplore.io.trial_keys import TrialKey
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings

FORMAT_VERSION = 1

type FileWriter = Callable[[str, bytes], object]


def _build_directory_names(corpus: Corpus) -> dict[str, str]:
    """A safe directory name for each model and speaker, unique even if letter case is ignored."""
    directories: dict[str, str] = {}
    used_names: set[str] = set()
    for name in (*corpus.enrol.model_ids, *corpus.test.speakers, *corpus.background.speakers):
        if name not in directories:
            directory = re.sub(r"[^\w-]|^-", "_", name)[:50]
            while directory.casefold() in used_names:
                directory += f"_{len(used_names)}"
            directories[name] = directory
            used_names.add(directory.casefold())
    return directories


def build_audio_path(role: str, directory: str | None, index: int) -> str:
    """The path of a role's recording number `index`. A blind test has no `directory`."""
    return "/".join(filter(None, (role, directory, f"{role}-{index + 1:06}.flac")))


def build_trial_key(corpus: Corpus, *, blind: bool = False) -> TrialKey:
    """Every trial as an export names it: the enrolment's directory and the test's file. The rows
    follow `Result.scores`, test by test. The corpus's own names are the aliases."""
    directories, enrol = _build_directory_names(corpus), corpus.enrol
    models = [f"enrol/{directories[model]}" for model in enrol.model_ids]
    tests = [
        build_audio_path("test", None if blind else directories[test.speaker], index)
        for index, test in enumerate(corpus.test)
    ]
    speakers = pd.Categorical([test.speaker for test in corpus.test])
    is_target = np.array(speakers)[:, None] == np.array(enrol.model_speakers, object)
    is_target = corpus.trials.is_target if corpus.trials else is_target
    rows, columns = np.nonzero(corpus.trials.mask if corpus.trials else np.ones_like(is_target))
    names = {
        "enrol": pd.Categorical.from_codes(columns, models),
        "test": pd.Categorical.from_codes(rows, tests),
        "test_speaker": speakers[rows],
    }
    table = TrialTable("the trial list", names, is_target[rows, columns].view(np.int8))
    own_names = [*enrol.model_ids, *(test.name for test in corpus.test)]
    return TrialKey(table, dict(zip(models + tests, own_names, strict=True)), corpus.label)


def build_trial_frame(key: TrialKey) -> pd.DataFrame:
    """The columns enrol, test and label of `key`, as text."""
    names, labels = key.table.names, pd.Categorical.from_codes(key.table.labels, LABELS)
    return pd.DataFrame({"enrol": names["enrol"], "test": names["test"], "label": labels})


def _write_export(
    write: FileWriter,
    corpus: Corpus,
    condition: Condition,
    settings: Settings,
    results: Results,
    blind: bool,
) -> None:
    corpus = prepare_corpus(corpus, condition, settings)
    batch, directories = build_batch(corpus, condition, settings), _build_directory_names(corpus)
    roles = {"background": batch.background, "enrol": batch.enrolment, "test": batch.tests}
    jobs = [(role, index) for role, dataset in roles.items() for index in range(len(dataset))]

    def write_audio(job: tuple[str, int]) -> str:
        role, index = job
        recording, samples = roles[role].recordings[index], roles[role].load_samples(index)
        owner = recording.model if role == "enrol" else recording.speaker
        path = build_audio_path(
            role, None if blind and role == "test" else directories[owner], index
        )
        samples = samples * compute_headroom_gain(samples)
        write(path, encode_audio(samples, recording.rate, file_format="FLAC"))
        return format_csv_cells(path, owner, recording.name, recording.text or "")

    file_rows = map_threads(write_audio, jobs, label="Writing the audio")
    trials = build_trial_frame(build_trial_key(corpus, blind=blind))
    manifest: dict[str, Any] = {"format_version": FORMAT_VERSION, "spkexplore": __version__}
    if blind:
        del trials["label"]
        manifest["blind"] = True
        line_format, last_step = "enrol test", "hand them in"
    else:
        lines = ["path,speaker,source,text", *file_rows, ""]
        write("files.csv", "\n".join(lines).encode("utf-8-sig"))
        if results:
            write("scores.csv", encode_scores_csv(results))
        manifest |= {"corpus": corpus.label, "seed": settings.seed}
        line_format = "enrol test label"
        last_step = "run `spkexplore metrics SCORES --trials trials.txt`"
    write("trials.txt", trials.to_csv(sep=" ", header=False, index=False).encode())
    manifest |= {
        "condition": condition.for_corpus(corpus).label,
        "synthetic_speech": corpus.synthetic,
        "rate": batch.tests.rate,
        "trials": len(trials),
        "how_to_score": f"Each line of trials.txt is `{line_format}`: a directory of one speaker's "
        "recordings, and a test file. Write lines of `enrol test score`, higher for the same "
        f"speaker, then {last_step}.",
    }
    write("export.json", json.dumps(manifest, indent=2).encode() + b"\n")


def export_zip(
    corpus: Corpus,
    condition: Condition,
    file: IO[bytes],
    *,
    settings: Settings = DEFAULT_SETTINGS,
    results: Results = (),
    blind: bool = False,
) -> None:
    """Write to `file` a zip of the audio that systems receive under `condition`, and the trials.

    `results` are written as scores.csv. `blind` leaves out every label; see `io.blind_export`.
    """
    lock = Lock()
    with zipfile.ZipFile(file, "w") as archive:

        def write_member(path: str, data: bytes) -> None:
            method = zipfile.ZIP_STORED if path.endswith(".flac") else zipfile.ZIP_DEFLATED
            with lock:
                archive.writestr(path, data, method)

        _write_export(write_member, corpus, condition, settings, results, blind)


def export_condition(
    corpus: Corpus,
    condition: Condition,
    output: str | Path,
    *,
    settings: Settings = DEFAULT_SETTINGS,
    results: Results = (),
    blind: bool = False,
) -> None:
    """`export_zip` to a new directory, or a zip if `output` ends in .zip. It is atomic."""
    target = Path(output).resolve()
    try:
        require_unused_path(Path(output))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as temporary:
            staged = Path(temporary) / "staged"

            def write_staged(path: str, data: bytes) -> None:
                (staged / path).parent.mkdir(parents=True, exist_ok=True)
                (staged / path).write_bytes(data)

            if target.suffix.lower() == ".zip":
                with staged.open("wb") as file:
                    export_zip(
                        corpus, condition, file, settings=settings, results=results, blind=blind
                    )
            else:
                _write_export(write_staged, corpus, condition, settings, results, blind)
            for part in list(staged.iterdir()) if target.is_dir() and staged.is_dir() else [staged]:
                shutil.move(part, target)
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}).") from error
