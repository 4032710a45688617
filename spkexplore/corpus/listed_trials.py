"""Build a corpus from a trial list, with a model for each speaker or for each file."""

from dataclasses import replace

import numpy as np

from spkexplore.corpus.assembly import create_reader, index_segments, list_problems, read_clones
from spkexplore.corpus.built_in import borrow_background
from spkexplore.corpus.discovery import CorpusSource, discover_layout
from spkexplore.corpus.layouts import (
    AUDIO_EXTENSION_PATTERN,
    Layout,
    Utterance,
    format_count,
    format_examples,
    group_by_speaker,
)
from spkexplore.corpus.leakage import find_copies
from spkexplore.corpus.names import match_names
from spkexplore.corpus.reading import PROGRESS_LABEL, CorpusReader, Segment, truncate_segments
from spkexplore.corpus.recordings import Corpus, Recordings, TrialList, group_indices
from spkexplore.corpus.splitting import MAX_BACKGROUND, MIN_ENROLLED, MIN_SPEAKER_SECONDS
from spkexplore.corpus.summary import summarise_problems
from spkexplore.corpus.trial_layouts import Label
from spkexplore.corpus.trial_lists import TrialTable
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import PUBLIC
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array

MAX_MATRIX_SIZE = 100_000_000  # Tests times models: the whole matrix is scored.
MAX_COHORT_SIZE = 200


def assemble_listed_corpus(source: CorpusSource, table: TrialTable, *, seed: int) -> Corpus:
    """Return the corpus in which only the trials of `table` count.

    The list's tests are utterances, and are never cut. Its models are either all utterances or all
    speakers. A speaker enrols on its `enrol` role or, without roles, on its unlisted utterances.
    """
    layout, lexicon = discover_layout(source)
    model_ids, test_ids = (list(table.names[key].categories) for key in ("enrol", "test"))
    if len(model_ids) * len(test_ids) > MAX_MATRIX_SIZE:
        raise InputError(
            f"{table.name}: has {len(model_ids):,} models and {len(test_ids):,} tests, and their "
            f"product may be at most {MAX_MATRIX_SIZE:,}. Split the list."
        )
    listed_tests = _match_utterances(layout, table, "test", source.name)
    listed_models, models, is_per_file = _select_models(layout, table, listed_tests, source.name)
    tests = listed_tests
    if layout.has_roles and not is_per_file:  # Every trial keeps its score without the list.
        tests = [u for u in layout.utterances if u.role == "test"] + listed_tests
    tests = [u for own in group_by_speaker(dict.fromkeys(tests)).values() for u in own]
    enrolments = [utterance for own in models.values() for utterance in own]

    reader = create_reader(source, layout, PUBLIC)
    needed = list(dict.fromkeys([*enrolments, *tests]))
    results = map_threads(
        lambda u: reader.retain_segments(reader.read_utterance(u)), needed, label=PROGRESS_LABEL
    )
    segments = {u: result[0] for u, result in zip(needed, results, strict=True) if result}
    enrol = [
        segment._replace(recording=replace(segment.recording, model_id=model))
        if is_per_file
        else segment
        for model, own in models.items()
        for segment in filter(None, map(segments.get, own))
    ]
    test = list(filter(None, map(segments.get, tests)))
    background = _read_background(layout, {utterance.speaker for utterance in needed}, reader)
    clones = read_clones(layout, reader)
    corpus = Corpus(
        source.name,
        index_segments(background, "background"),
        index_segments(enrol, "enrol"),
        index_segments(test, "test"),
        lexicon,
        list_problems(reader),
        seed=seed,
        speaker_pattern=source.speaker_pattern,
        notes=layout.notes,
        clones=clones,
    )
    test_indices = {segment.utterance: index for index, segment in enumerate(test)}
    model_indices = {model: index for index, model in enumerate(corpus.enrol.model_ids)}
    rows = np.array([test_indices.get(u, -1) for u in listed_tests])[table.names["test"].codes]
    columns = np.array([model_indices.get(m, -1) for m in listed_models])[
        table.names["enrol"].codes
    ]
    corpus = _apply_trials(corpus, table, rows, columns, _mask_shared_audio(enrol, test))
    if unused := [u.name for u in layout.utterances if u not in reader.opened]:
        count, examples = format_count(len(unused), "file"), format_examples(unused)
        note = f"Unused with {table.name}, and not checked for damage: {count} ({examples})."
        corpus = replace(corpus, notes=(*corpus.notes, note))
    corpus = borrow_background(corpus)
    if not is_per_file and len(corpus.enrol.speakers) >= MIN_ENROLLED:
        return corpus
    # The list's own files are also its tests, so the cohort is the background's speakers.
    speakers = corpus.background.speakers[:MAX_COHORT_SIZE]
    return replace(corpus, cohort=Recordings(r for s in speakers for r in corpus.background.of(s)))


def _match_utterances(
    layout: Layout, table: TrialTable, column: str, corpus_name: str
) -> list[Utterance]:
    """Return the utterance for each distinct name in `column` of `table`."""
    names = list(table.names[column].categories)
    indices = match_names([utterance.name for utterance in layout.utterances], names)
    if len(missing := np.flatnonzero(indices < 0)):
        row = int(np.argmax(table.names[column].codes == missing[0]))
        problems = [f"{name}: {reason}" for name, reason in layout.problems.items()]
        kind = "an utterance" if column == "test" else "an utterance or an enrolled speaker"
        raise InputError(
            f"{table.locate_row(row)}: {names[missing[0]]!r} is not {kind} of {corpus_name} "
            f"({len(missing):,} of the {len(names):,} under {column} are not). "
            f"{summarise_problems(problems)}".rstrip()
        )
    return [layout.utterances[index] for index in indices]


def _select_models(
    layout: Layout, table: TrialTable, tests: list[Utterance], corpus_name: str
) -> tuple[list[str], dict[str, list[Utterance]], bool]:
    """Return the model for each distinct enrol name, each model's utterances, and whether the
    models are files."""
    names, tested = list(table.names["enrol"].categories), set(tests)
    speakers = group_by_speaker(u for u in layout.utterances if u.role in ("", "enrol"))
    speaker_names = list(speakers)
    indices = match_names(speaker_names, names)
    if any(map(AUDIO_EXTENSION_PATTERN.search, names)) or (indices >= 0).mean() <= 0.5:
        utterances = _match_utterances(layout, table, "enrol", corpus_name)
        return [u.name for u in utterances], {u.name: [u] for u in utterances}, True
    models = {name: [u for u in own if u not in tested] for name, own in speakers.items()}
    for code, index in enumerate(indices):
        if index < 0 or not models[speaker_names[index]]:
            location = table.locate_row(int(np.argmax(table.names["enrol"].codes == code)))
            raise InputError(
                f"{location}: {corpus_name} has no utterance to enrol speaker {names[code]!r} on, "
                "apart from the list's tests."
            )
    listed = [speaker_names[index] for index in indices]
    return listed, models if layout.has_roles else {s: models[s] for s in sorted(listed)}, False


def _read_background(layout: Layout, evaluated: set[str], reader: CorpusReader) -> list[Segment]:
    """Read the `background` role or, without roles, 30 s of each speaker not in `evaluated`."""
    speakers = group_by_speaker(
        u for u in layout.utterances if u.role in ("", "background") and u.speaker not in evaluated
    )
    seconds = np.inf if layout.has_roles else MIN_SPEAKER_SECONDS

    def read_speaker(own: list[Utterance]) -> list[Segment]:
        return reader.retain_segments(truncate_segments(reader.read_up_to(own, seconds), seconds))

    groups = list(speakers.values())[: None if layout.has_roles else MAX_BACKGROUND]
    results = map_threads(read_speaker, groups, label="Reading the background")
    return [segment for segments in results for segment in segments]


def _mask_shared_audio(enrol: list[Segment], tests: list[Segment]) -> Array:
    """Return (test_count, model_count): whether the test is, or copies, the model's audio."""
    columns: dict[str, int] = {}
    model_indices = [columns.setdefault(s.recording.model, len(columns)) for s in enrol]
    by_digest, copies = group_indices(s.digest for s in enrol), find_copies(enrol, tests)
    mask = np.zeros((len(tests), len(columns)), bool)
    for row, test in enumerate(tests):
        for index in (*by_digest.get(test.digest, ()), *copies.get(row, ())):
            mask[row, model_indices[index]] = True
    return mask


def _apply_trials(
    corpus: Corpus, table: TrialTable, rows: Array, columns: Array, shares_audio: Array
) -> Corpus:
    """Set `corpus.trials` from each trial's index in `rows` and `columns`, −1 if it has none."""
    speakers = [*(test.speaker for test in corpus.test), *corpus.enrol.model_speakers]
    codes = np.unique(speakers, return_inverse=True)[1]
    is_target = codes[: len(corpus.test), None] == codes[len(corpus.test) :]
    is_valid = (rows >= 0) & (columns >= 0)
    is_spoof = np.zeros(len(rows), bool) if table.labels is None else table.labels == Label.SPOOF
    indices = np.flatnonzero(is_valid & ~is_spoof)
    is_same_speaker = is_target[rows[indices], columns[indices]]
    if table.labels is not None:
        conflicts = indices[is_same_speaker != (table.labels[indices] == Label.TARGET)]
        if len(conflicts):
            index = int(conflicts[0])
            raise InputError(
                f"{table.locate_row(index)}: the label of {table.describe_trial(index)} "
                f"contradicts their speakers, {corpus.enrol.model_speakers[columns[index]]!r} and "
                f"{corpus.test[rows[index]].speaker!r} ({len(conflicts):,} labels do). Correct "
                "the list, or name the speakers with a manifest or a speaker pattern."
            )
    is_shared = shares_audio[rows[indices], columns[indices]]
    exclusions = {
        "a file could not be used": np.flatnonzero(~is_valid),
        "they are labelled spoof": np.flatnonzero(is_valid & is_spoof),
        "both sides hold the same audio": indices[is_shared],
    }
    notes = [
        f"Not scored, because {cause}: {format_count(len(excluded), 'trial')} "
        f"({format_examples((table.describe_trial(i) for i in excluded[:4]), max_length=120)})."
        for cause, excluded in exclusions.items()
        if len(excluded)
    ]
    if len(set(is_same_speaker[~is_shared])) < 2:
        message = f"{table.name}: needs both target and non-target trials that can be scored."
        raise InputError(" ".join([message, *notes]))
    mask = np.zeros_like(is_target)
    mask[rows[indices[~is_shared]], columns[indices[~is_shared]]] = True
    trials = TrialList(mask, is_target, table.name)
    return replace(corpus, trials=trials, notes=(*corpus.notes, *notes))
