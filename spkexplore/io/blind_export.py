"""An export for a challenge, in which only the voice identifies a test's speaker.

Tests are shuffled, renumbered and cut to one length, and speakers are renamed. The shuffle uses
the operating system's entropy, since anyone could repeat one that came from the seed.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spkexplore.corpus.recordings import Corpus, Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate, prepare_corpus
from spkexplore.io.export import (
    build_audio_path,
    build_trial_frame,
    build_trial_key,
    export_condition,
)
from spkexplore.io.files import require_unused_path, write_file
from spkexplore.io.scores_csv import encode_scores_csv, format_csv_cells
from spkexplore.systems.base import System
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings

_MIN_LENGTH_RATIO = 0.75  # A test shorter than this share of the median is left out.


def get_baseline_path(key_path: Path) -> Path:
    """Where a blind export's `systems` have their scores written."""
    return key_path.with_name(f"{key_path.stem}-baseline.csv")


def check_blind_paths(output: Path, key_path: Path, *, has_baseline: bool) -> None:
    """Refuse a key that would overwrite a file, or that would be handed out with the export."""
    if key_path.resolve().is_relative_to(output.resolve()):
        raise InputError(f"--blind {key_path}: is inside the export, {output}. Keep it elsewhere.")
    if key_path.is_dir():
        raise InputError(f"--blind {key_path}: is a directory. Name a file, such as key.csv.")
    for path in (output, key_path, *[get_baseline_path(key_path)] * has_baseline):
        require_unused_path(path)


def anonymise_corpus(corpus: Corpus) -> tuple[Corpus, list[Recording]]:
    """A corpus whose names, order and lengths carry no labels, and the original of each test.

    Pieces of one recording have equal lengths, and some speakers have longer recordings than
    others, so every test is cut to the length of the shortest.
    """
    if corpus.trials:
        raise InputError(
            "--blind scores every test against every model, so it takes no trial list."
        )
    rng = np.random.default_rng()
    speakers = [
        *dict.fromkeys(r.speaker for r in (*corpus.enrol, *corpus.test, *corpus.background))
    ]
    numbers = rng.permutation(len(speakers)) + 1
    new_names = {name: f"speaker-{n:04}" for name, n in zip(speakers, numbers, strict=True)}

    def rename(recording: Recording) -> Recording:
        speaker = new_names[recording.speaker]
        return replace(recording, speaker=speaker, name=speaker, model_id=None, metadata={})

    def rename_role(recordings: Recordings) -> Recordings:
        return Recordings(sorted(map(rename, recordings), key=lambda recording: recording.speaker))

    lengths = np.array([len(test.pcm) for test in corpus.test])
    order = rng.permutation(np.flatnonzero(lengths >= _MIN_LENGTH_RATIO * np.median(lengths)))
    originals, length = [corpus.test[index] for index in order], lengths[order].min()
    tests = Recordings(
        replace(
            rename(test),
            pcm=test.pcm[:length],
            name=build_audio_path("test", None, index),
            noise_seed_index=corpus.test[index].noise_seed_index,
            text=None,
        )
        for index, test in enumerate(originals)
    )
    roles = rename_role(corpus.background), rename_role(corpus.enrol), tests
    return Corpus(corpus.name, *roles, synthetic=corpus.synthetic, seed=corpus.seed), originals


def _encode_key(corpus: Corpus, originals: Sequence[Recording]) -> bytes:
    frame = build_trial_frame(build_trial_key(corpus, blind=True))
    suffixes = [
        format_csv_cells(test.speaker, original.name)
        for test, original in zip(corpus.test, originals, strict=True)
    ]
    lines = (
        f"{enrol},{test},{label},{suffixes[code]}\n"
        for (enrol, test, label), code in zip(
            frame.to_numpy(), frame["test"].cat.codes, strict=True
        )
    )
    return "".join(["enrol,test,label,test_speaker,source\n", *lines]).encode("utf-8-sig")


def export_blind(
    corpus: Corpus,
    condition: Condition,
    output: Path,
    key_path: Path,
    *,
    settings: Settings = DEFAULT_SETTINGS,
    systems: Sequence[System] = (),
) -> Corpus:
    """Write the export to `output`, its labels to `key_path`, and the scores of `systems` to
    `get_baseline_path(key_path)`: all of them, or none. Returns the corpus that was exported."""
    check_blind_paths(output, key_path, has_baseline=bool(systems))
    corpus, originals = anonymise_corpus(prepare_corpus(corpus, condition, settings))
    files = {key_path: _encode_key(corpus, originals)}
    if systems:
        results = evaluate(corpus, condition, systems, settings)
        files[get_baseline_path(key_path)] = encode_scores_csv(results)
    try:
        for path, data in files.items():
            write_file(path, data)
        export_condition(corpus, condition, output, settings=settings, blind=True)
    except BaseException:
        for path in files:
            if path.is_file():
                path.unlink()
        raise
    return corpus
