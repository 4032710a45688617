"""Choose how a set of files describes a corpus: a manifest, Kaldi tables or its paths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from spkexplore.corpus.directories import read_directory_layout, select_audio_files
from spkexplore.corpus.kaldi import read_kaldi_layout
from spkexplore.corpus.layouts import (
    AUDIO_EXTENSION_PATTERN,
    Layout,
    format_count,
    format_examples,
    reconcile_roles,
    strip_common_root,
)
from spkexplore.corpus.manifests import TABLE_SUFFIXES, has_manifest_header, read_manifest
from spkexplore.corpus.path_index import FileResolver
from spkexplore.corpus.recordings import Lexicon
from spkexplore.corpus.transcripts import (
    TEXT_HEADINGS,
    normalise_transcript,
    read_lexicon,
    read_transcripts,
)
from spkexplore.corpus.tree import File, Limits
from spkexplore.errors import InputError

_MAX_MANIFEST_CANDIDATES = 20


@dataclass(frozen=True)
class CorpusSource:
    """The files of a corpus.

    Attributes
    ----------
    root : Its directory on this machine, or None for a zip.
    manifest : The table that the user named, if any.
    """

    name: str
    list_files: Callable[[], list[File]]
    limits: Limits
    root: Path | None = None
    manifest: File | None = None
    speaker_pattern: str | None = None

    @cached_property
    def files(self) -> list[File]:
        return self.list_files()

    def find_file(self, name: str) -> File | None:
        """Return the outermost non-empty file called `name`; for a manifest on disk, beside it."""
        if self.manifest and self.root:
            path = self.root / name
            return File((name,), path.stat().st_size, lambda: path) if path.is_file() else None
        matches = (file for file in self.files if file.parts[-1].lower() == name and file.size)
        return min(matches, key=lambda file: len(file.parts), default=None)


def discover_layout(source: CorpusSource) -> tuple[Layout, Lexicon]:
    """Return the utterances of `source`, with their transcripts, and its lexicon."""
    layout = strip_common_root(_read_layout(source))
    if layout.has_roles:
        layout = reconcile_roles(layout)
    lexicon_file, table = source.find_file("lexicon.txt"), source.find_file("transcripts.tsv")
    lexicon = read_lexicon(lexicon_file.read_bytes(), lexicon_file.name) if lexicon_file else ()
    names = [utterance.name for utterance in layout.utterances]
    texts = read_transcripts(table.read_bytes(), table.name, names) if table and names else {}
    utterances = []
    for utterance in layout.utterances:
        # A transcript stops a recording from being cut, so a column is one only with a lexicon.
        cell = next((utterance.metadata[h] for h in TEXT_HEADINGS if h in utterance.metadata), "")
        text = (utterance.text or normalise_transcript(cell)) if lexicon else None
        utterances.append(replace(utterance, text=texts.get(utterance.name, text)))
    return replace(layout, utterances=utterances), lexicon


def _read_layout(source: CorpusSource) -> Layout:
    resolver = FileResolver(lambda: source.files, source.root)
    if source.manifest:
        if source.speaker_pattern:
            raise InputError(
                f"{source.manifest.name}: a manifest names its speakers, so speaker_pattern "
                f"{source.speaker_pattern!r} cannot be used with it. Give only one of them."
            )
        layout = read_manifest(source.manifest, resolver, source.limits.entries)
        return layout if source.root else _note_unlisted_files(layout, source, source.manifest.name)
    notes: tuple[str, ...] = ()
    if not source.speaker_pattern:
        if kaldi_layout := read_kaldi_layout(source.files, resolver):
            return _note_unlisted_files(kaldi_layout, source, "wav.scp")
        for tables in _find_manifests(source.files):
            layouts = [read_manifest(table, resolver, source.limits.entries) for table in tables]
            layout = Layout(
                [utterance for each in layouts for utterance in each.utterances],
                {name: reason for each in layouts for name, reason in each.problems.items()},
                clones=tuple(clone for each in layouts for clone in each.clones),
            )
            names = format_examples(table.name for table in tables)
            if _is_named_as_manifest(tables[0]) or len(layout.utterances) > len(
                _list_unlisted_files(layout, source)
            ):
                layout = replace(layout, notes=(f"The speakers are from {names}.",))
                return _note_unlisted_files(layout, source, names)
            notes += (f"{names} lists too few of the audio files to be the manifest.",)
    files = select_audio_files(source.files)
    if not source.speaker_pattern and files and files[0].parts[-1].startswith("common_voice_"):
        raise InputError(
            f"{source.name}: Common Voice's paths do not name its speakers. Put validated.tsv "
            "beside clips/, or give that table as the corpus."
        )
    return replace(read_directory_layout(files, source.name, source.speaker_pattern), notes=notes)


def _is_named_as_manifest(table: File) -> bool:
    return table.parts[-1].lower().startswith(("manifest", "validated."))


def _find_manifests(files: list[File]) -> list[list[File]]:
    """Return the candidate manifests, best first. Tables of one name at one depth are one
    candidate, as are the `validated.tsv` of several Common Voice languages."""
    groups: dict[tuple[bool, int, str], list[File]] = {}
    for file in files:
        name = file.parts[-1].lower()
        if name.endswith(TABLE_SUFFIXES) and not name.startswith("~$"):  # Excel's lock file.
            key = (not _is_named_as_manifest(file), len(file.parts), name)
            groups.setdefault(key, []).append(file)
    candidates = [groups[key] for key in sorted(groups)[:_MAX_MANIFEST_CANDIDATES]]
    return [
        tables
        for tables in candidates
        if tables[0].parts[-1].lower().startswith("manifest.") or has_manifest_header(tables[0])
    ]


def _list_unlisted_files(layout: Layout, source: CorpusSource) -> list[str]:
    listed = {u.file.name for u in (*layout.utterances, *layout.clones)} | layout.problems.keys()
    names = (file.name for file in source.files)
    return [name for name in names if AUDIO_EXTENSION_PATTERN.search(name) and name not in listed]


def _note_unlisted_files(layout: Layout, source: CorpusSource, table_name: str) -> Layout:
    if not (names := _list_unlisted_files(layout, source)):
        return layout
    count, examples = format_count(len(names), "audio file"), format_examples(names)
    note = f"Unused, because not in {table_name}: {count} ({examples})."
    return replace(layout, notes=(*layout.notes, note))
