"""Build a layout from paths alone: role and speaker directories, or a speaker pattern."""

from pathlib import PurePosixPath

from spkexplore.corpus.layouts import (
    AUDIO_EXTENSION_PATTERN,
    ROLE_NAMES,
    Layout,
    Utterance,
    find_role_root,
    get_directory_role,
    normalise_name,
    strip_audio_extension,
)
from spkexplore.corpus.reading import probe_audio
from spkexplore.corpus.speaker_level import TIMIT_PATTERN, find_speakers
from spkexplore.corpus.speaker_patterns import match_speaker_pattern
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError

_TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".xlsx", ".json", ".md", ".scp"}


def _can_decode(file: File) -> bool:
    try:
        probe_audio(file, duration=0.1)
    except InputError:
        return False
    return True


def select_audio_files(files: list[File]) -> list[File]:
    """Return the files with an audio extension, damaged or not; those with another extension if
    the first of them decodes; and each one with no extension that decodes."""
    is_audio_suffix = dict.fromkeys(_TEXT_SUFFIXES, False)

    def is_audio(file: File) -> bool:
        if not (suffix := PurePosixPath(file.parts[-1]).suffix.lower()):
            return _can_decode(file)
        if suffix not in is_audio_suffix:
            is_known = bool(AUDIO_EXTENSION_PATTERN.search(suffix))
            is_audio_suffix[suffix] = is_known or _can_decode(file)
        return is_audio_suffix[suffix]

    return list(filter(is_audio, files))


def read_directory_layout(files: list[File], corpus_name: str, pattern: str | None) -> Layout:
    """Return the layout of the audio `files`, with speakers from `pattern` if there is one."""
    if not files:
        raise InputError(
            f"{corpus_name}: holds no recordings. A corpus has a directory of audio files for "
            "each speaker, or a manifest."
        )
    root = find_role_root(files, corpus_name)
    roles = {file: "" if root is None else get_directory_role(file, root) for file in files}
    problems = {}
    if root is not None:
        reason = "is not under background/, enrol/ or test/."
        problems = {file.name: reason for file, role in roles.items() if not role}
        roles = {file: role for file, role in roles.items() if role}
    if pattern:
        fields = match_speaker_pattern(list(roles), pattern, corpus_name)
        reason = f"does not match the speaker pattern {pattern}."
    else:
        speakers = find_speakers(roles, 0 if root is None else len(root) + 1, corpus_name)
        fields = {file: {"speaker": speaker} for file, speaker in speakers.items()}
        reason = "is not in a speaker's directory."
    problems |= {file.name: reason for file in roles if file not in fields}
    utterances = []
    for file, role in roles.items():
        if metadata := fields.get(file):
            speaker = metadata.pop("speaker")
            role_name = metadata.pop("role", role)
            utterances.append(Utterance(file, speaker, parse_role(role_name, file.name), metadata))
    is_timit = root is None and all(TIMIT_PATTERN.search(u.file.name) for u in utterances)
    if is_timit:  # Some copies hold each sentence twice, as SA1.WAV and SA1.WAV.wav.
        by_stem = {normalise_name(strip_audio_extension(u.name)): u for u in utterances}
        utterances = list(by_stem.values())
    return Layout(utterances, problems, is_timit=is_timit)


def parse_role(value: str, location: str) -> str:
    """Return the role that `value` spells; an empty `value` stays empty."""
    synonyms = {"": "", "ubm": "background", "probe": "test", "unknown": "test"}
    if (role := (ROLE_NAMES | synonyms).get(normalise_name(value))) is None:
        raise InputError(f"{location}: role must be background, enrol or test, got {value!r}.")
    return role
