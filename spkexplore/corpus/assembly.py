"""Build a `Corpus` from a layout, with no audio on both sides of a trial."""

from dataclasses import replace

from spkexplore.corpus.discovery import CorpusSource, discover_layout
from spkexplore.corpus.layouts import (
    ROLES,
    Layout,
    format_count,
    format_examples,
)
from spkexplore.corpus.leakage import remove_copied_tests, remove_identical
from spkexplore.corpus.reading import CorpusReader, Segment, SegmentsByRole
from spkexplore.corpus.recordings import Corpus, Recordings, assign_indices
from spkexplore.corpus.splitting import (
    ENROL_SECONDS,
    MIN_ENROLLED,
    assign_timit_roles,
    read_roles,
    split_speakers,
)
from spkexplore.corpus.summary import summarise_problems
from spkexplore.corpus.tree import MB
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import PrivacyScopes
from spkexplore.runtime.threads import map_threads

# Unused files are checked for damage only within both limits.
MAX_CHECKED_BYTES, _MAX_CHECKED_SECONDS = 64 * MB, 2 * 3_600
SEED_INDICES_PER_ROLE = 1_000_000


def assemble_corpus(
    source: CorpusSource, *, seed: int, scopes: PrivacyScopes, is_built_in: bool = False
) -> Corpus:
    """Read and split `source`. The result's background may be small or empty."""
    layout, lexicon = discover_layout(source)
    reader = create_reader(source, layout, scopes)
    utterances = layout.utterances if layout.has_roles else None
    if layout.is_timit:
        utterances = assign_timit_roles(layout.utterances, seed)
    try:
        roles = (
            read_roles(utterances, reader)
            if utterances
            else split_speakers(layout.utterances, reader, seed)
        )
    except InputError as error:
        if reader.opened or not reader.problems:
            raise
        raise InputError(f"{error} {summarise_problems(list_problems(reader))}") from error
    if not is_built_in:
        roles = remove_identical(roles, reader)
    if not is_built_in and not (layout.is_timit and utterances):  # Those tests are other sentences.
        roles = remove_copied_tests(roles, reader)
    notes = (*layout.notes, *_describe_unused(layout, roles, reader))
    background, enrol, test = (index_segments(roles[role], role) for role in ROLES)
    clones = read_clones(layout, reader)
    corpus = Corpus(
        source.name,
        background,
        enrol,
        test,
        lexicon,
        list_problems(reader),
        seed=seed,
        speaker_pattern=source.speaker_pattern,
        notes=notes,
        depends_on_seed=not layout.has_roles,
        can_join_tests=not is_built_in,
        clones=clones,
    )
    _require_trials(corpus)
    extended = index_segments(roles.get("extended_enrol", []), "enrol")
    return replace(corpus, extended_enrol=extended) if extended.seconds > enrol.seconds else corpus


def create_reader(source: CorpusSource, layout: Layout, scopes: PrivacyScopes) -> CorpusReader:
    """Return a reader at the layout's analysis rate, which already holds its problems."""
    reader = CorpusReader(source.name, scopes, source.limits)
    reader.choose_rate([u for u in layout.utterances if u.role == role] for role in (*ROLES, ""))
    for name, reason in layout.problems.items():
        reader.exclude(name, reason)
    return reader


def read_clones(layout: Layout, reader: CorpusReader) -> Recordings:
    segments = (reader.retain_segments(reader.read_utterance(each)) for each in layout.clones)
    return Recordings(segment.recording for own in segments for segment in own)


def index_segments(segments: list[Segment], role: str) -> Recordings:
    """Return the recordings of `segments`, with the noise seed indices of `role`."""
    start = ROLES.index(role) * SEED_INDICES_PER_ROLE
    return assign_indices((segment.recording for segment in segments), start=start)


def list_problems(reader: CorpusReader) -> tuple[str, ...]:
    return tuple(problem for _, problem in sorted(reader.problems.items()))


def _describe_unused(layout: Layout, roles: SegmentsByRole, reader: CorpusReader) -> list[str]:
    """Check the unused files for damage if that is quick, and count the unused and unchecked."""
    opened = {utterance.name for utterance in reader.opened}
    unopened = [utterance for utterance in layout.utterances if utterance.name not in opened]
    if sum(file.size for file in {utterance.file for utterance in unopened}) <= MAX_CHECKED_BYTES:
        max_seconds = reader.decoded_seconds + _MAX_CHECKED_SECONDS
        map_threads(
            lambda u: reader.decoded_seconds < max_seconds and bool(reader.read_utterance(u)),
            unopened,
            label="Checking unused files",
        )
    used = {s.utterance.name for role in ROLES for s in roles[role]} | reader.problems.keys()
    reserved = {segment.utterance.name for segment in roles.get("extended_enrol", [])} - used
    unused = [u.name for u in layout.utterances if u.name not in used and u.name not in reserved]
    groups = {
        f"Used only if enrolments longer than {ENROL_SECONDS:g} s are asked for": sorted(reserved),
        "Unused by the split (give roles to use every file)": unused,
        "Not checked for damage": [u.name for u in unopened if u not in reader.opened],
    }
    return [
        f"{label}: {format_count(len(names), 'file')} ({format_examples(names)})."
        for label, names in groups.items()
        if names
    ]


def _require_trials(corpus: Corpus) -> None:
    enrolled = corpus.enrol.speakers
    if len(enrolled) < MIN_ENROLLED:
        cause = (
            f"at least {MIN_ENROLLED} speakers are needed for enrolment, and it has "
            f"{len(enrolled)}. Each needs enough speech to enrol and to test."
        )
    elif not set(enrolled) & set(corpus.test.speakers):
        cause = (
            "no test is of an enrolled speaker, so there is no target trial. A speaker needs the "
            "same name in enrol and test, and different recordings."
        )
    else:
        return
    raise InputError(f"{corpus.name}: {cause} {summarise_problems(corpus.problems)}".rstrip())
