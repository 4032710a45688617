"""The third kind of trial: replays, resynthesis and users' clones, against their victims."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spkexplore.audio.files import Source, load_audio
from spkexplore.corpus.directories import select_audio_files
from spkexplore.corpus.layouts import format_examples, normalise_name
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices
from spkexplore.corpus.tree import LOCAL_LIMITS, list_directory
from spkexplore.errors import InputError
from spkexplore.experiment.assessment.protocol import Halves, collect_trials
from spkexplore.experiment.result import Result
from spkexplore.experiment.spoofing import ATTACKS, build_attack_corpus
from spkexplore.scoring.requirement import Rate, Trials

type Clones = str | os.PathLike[str] | Mapping[str, Sequence[Source]] | Sequence[Recording]
MAX_CLONE_COUNT = 5_000
_CLONE_SEED_INDEX = 30_000_000  # Above every other noise seed index.


def _list_clone_files(directory: Path) -> dict[str, list[Path]]:
    files = list_directory(directory, LOCAL_LIMITS) if directory.is_dir() else []
    by_victim: dict[str, list[Path]] = {}
    for file in select_audio_files(files):
        victim = file.parts[0] if len(file.parts) > 1 else ""
        by_victim.setdefault(victim, []).append(directory.joinpath(*file.parts))
    if not by_victim or "" in by_victim:
        raise InputError(
            f"{directory}: clones must be a directory that holds, for each imitated speaker, a "
            "directory of that name with audio files."
        )
    return by_victim


def load_clones(corpus: Corpus, clones: Clones) -> Recordings:
    """`corpus.clones` and `clones`, each with the enrolled speaker that it imitates."""
    given = _list_clone_files(Path(clones)) if isinstance(clones, str | os.PathLike) else clones
    sources: list[tuple[str, Source | Recording]] = [(r.speaker, r) for r in corpus.clones]
    if isinstance(given, Mapping):
        for victim, own in given.items():
            own_sources: Any = own if isinstance(own, list | tuple) else [own]
            sources += [(victim, source) for source in own_sources]
    else:
        sources += [(recording.speaker, recording) for recording in given]
    if len(sources) > MAX_CLONE_COUNT:
        raise InputError(f"clones may hold {MAX_CLONE_COUNT:,} recordings, got {len(sources):,}.")
    enrolled = corpus.enrol.speakers
    spellings = {normalise_name(name): name for name in enrolled} | {s: s for s in enrolled}
    recordings = []
    for victim, source in sources:
        if (speaker := spellings.get(victim) or spellings.get(normalise_name(victim))) is None:
            raise InputError(
                f"A clone must imitate an enrolled speaker ({format_examples(enrolled)}), got "
                f"{victim!r}. Give that speaker the enrol role, or remove the clone."
            )
        if not isinstance(source, Recording):
            source = Recording.from_audio(load_audio(source), speaker)
        recordings.append(replace(source, speaker=speaker, model_id=None))
    return assign_indices(recordings, start=_CLONE_SEED_INDEX)


def build_attack_corpora(halves: Halves, clones: Recordings) -> dict[str, list[Corpus]]:
    """Corpora whose tests are attacks, by kind. A clone is scored in its victim's half."""
    corpora = {str(name): [build_attack_corpus(halves.evaluation, name)] for name in ATTACKS}
    for half in halves:
        if own := Recordings(r for r in clones if r.speaker in half.enrol.indices_by_speaker):
            corpus = replace(half, test=own.resample(half.rate), trials=None)
            corpora.setdefault("clone", []).append(corpus)
    return corpora


def estimate_accept_rate(results: Sequence[Result], threshold: float) -> Rate | None:
    """The percentage of the attacks in `results` that reach `threshold` against their victims."""
    parts = [collect_trials(result, result.is_target & result.is_trial) for result in results]
    scores = np.concatenate([part.scores for part in parts])
    victims = np.concatenate([len(parts) * p.test_speakers + i for i, p in enumerate(parts)])
    rejected = Trials(scores, np.ones(len(scores), bool), victims, victims).estimate_frr(threshold)
    return rejected and replace(rejected, value=100 - rejected.value)
