"""Find which level of a directory tree names the speakers.

`alice/monday/1.wav` and `north/alice/1.wav` have one shape, so the names must decide. When they
do not, the tree is refused with a speaker pattern for each reading.
"""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from spkexplore.corpus.layouts import format_count, format_examples, normalise_name
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_SEX_PATTERN = _compile(r"(fe)?males?|(wo)?men")
# Subsets and formats: directories that never name a speaker.
_SUBSET_PATTERN = _compile(
    r"train(ing)?|valid(ation)?|eval|test(ing)?|(train|dev|test)[-_](clean|other)([-_]\d+)?"
    r"|(vox[12]_)?((dev|test)_)?(wavs?|flac|aac|mp3|m4a|ogg|opus)(\d\d\w*)?|audio|clips|data"
    rf"|speakers|recordings|{_SEX_PATTERN.pattern}"
)
_SUBSET_OR_PERSON = {"dev", "val"}
_NON_SPEAKER_PATTERN = _compile(
    r"_?(background[-_ ])?noises?_?|music|musan|rirs?(_noises)?|samples?|examples?|demos?|misc"
    r"|extras?|te?mp|backups?|trash|unused|unsorted|rejected|prompts|calibration|docs?"
)
_SPEAKER_PATTERN = _compile(
    r"(spkr?|speaker|talker|voice|actor|caller|user|subject|participant|person)[-_ ]?\d+\w*"
    r"|id\d{4,}|[ps]\d{3,}"
)
_SESSION_PATTERN = _compile(
    r"(sess?(ion)?|day|week|take|visit|call|chapter|ch|video|rec(ording)?|mic(rophone)?)"
    r"([-_ ]?\d+|[-_ ]\w+|[a-d])|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
    r"|(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d.*|morning|afternoon|evening|enroll?(ment)?"
)
_GROUP_PATTERN = _compile(
    r"(region|dialect|accent|site|group|lang(uage)?|country|city|team|dr)([-_ ]?\d+|[-_ ]\w+|[a-h])"
    r"|(north|south)?[-_ ]?(east|west)?(ern)?"
)
# Corpora whose paths state the speaker: LibriSpeech and LibriTTS, TIMIT, VoxCeleb.
TIMIT_PATTERN = _compile(r"(?:^|/)dr[1-8]/([fm][a-z0-9]{4})/s[aix]\d+\.[\w.]+$")
_LIBRISPEECH_PATTERN = _compile(r"(?:^|/)(\d+)/(\d+)/\1[-_]\2[-_][\d_]+\.\w+$")
_VOXCELEB_PATTERN = _compile(r"(?:^|/)(id\d{5})/[^/]+/\d+\.\w+$")


class AmbiguousSpeakersError(InputError):
    """Two directory levels could name the speakers. `choices` describes each by its pattern."""

    def __init__(self, message: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.choices = choices


class _Path(NamedTuple):
    """A `file`, its `role`, and the `depths` of its directories that may still be its speaker."""

    file: File
    role: str
    depths: tuple[int, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.file.parts[depth] for depth in self.depths)


def find_speakers(roles: dict[File, str], start_depth: int, corpus_name: str) -> dict[File, str]:
    """Return the speaker of each file in `roles` that is in a speaker's directory.

    Parameters
    ----------
    roles : Each file's role, or an empty string.
    start_depth : The number of leading directories to ignore.
    """
    known = {file: speaker for file in roles if (speaker := _match_known_corpus(file.name))}
    depths = _list_candidate_depths({file.parts[:-1] for file in roles}, start_depth)
    paths = [_Path(file, role, depths[file.parts[:-1]]) for file, role in roles.items()]
    if len(known) > len(roles) / 2:  # Any other speaker's directory is beside a known one.
        parents = {
            file.parts[: [*map(str.upper, file.parts)].index(speaker.upper())]
            for file, speaker in known.items()
        }
        return known | {
            path.file: path.file.parts[depth]
            for path in paths
            for depth in path.depths
            if path.file not in known and path.file.parts[:depth] in parents
            if not _NON_SPEAKER_PATTERN.fullmatch(path.file.parts[depth])
        }
    while True:
        paths = [p for p in paths if p.depths]
        if len({path.names[0] for path in paths}) > 1:  # A lone directory is only a wrapper.
            paths = [p for p in paths if not _NON_SPEAKER_PATTERN.fullmatch(p.names[0])] or paths
        if not paths or _is_speaker_level(paths, corpus_name):
            return _qualify_by_sex(paths)
        paths = [path._replace(depths=path.depths[1:]) for path in paths]


def _match_known_corpus(path: str) -> str | None:
    if match := _LIBRISPEECH_PATTERN.search(path) or TIMIT_PATTERN.search(path):
        return match[1].upper()
    return match[1] if (match := _VOXCELEB_PATTERN.search(path)) else None


def _list_candidate_depths(
    directories: set[tuple[str, ...]], start_depth: int
) -> dict[tuple[str, ...], tuple[int, ...]]:
    """Return, for each directory, the depths of its components that are not subsets."""
    children: dict[tuple[str, ...], set[str]] = {}
    for directory in directories:
        for depth, part in enumerate(directory):
            children.setdefault(directory[:depth], set()).add(normalise_name(part))

    def is_subset(directory: tuple[str, ...], depth: int) -> bool:
        if normalise_name(directory[depth]) not in _SUBSET_OR_PERSON:
            return bool(_SUBSET_PATTERN.fullmatch(directory[depth]))
        siblings = children[directory[:depth]] - _SUBSET_OR_PERSON
        return not siblings or any(map(_SUBSET_PATTERN.fullmatch, siblings))

    return {
        directory: tuple(
            depth for depth in range(start_depth, len(directory)) if not is_subset(directory, depth)
        )
        for directory in directories
    }


def _is_majority_match(pattern: re.Pattern[str], names: Collection[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names) > len(names) / 2


def _is_in_majority_of_names(paths: list[_Path], level: int) -> bool:
    """Whether most file names hold the name of their directory at `level` as a whole token."""

    def delimit_tokens(name: str) -> str:
        return "_" + re.sub(r"[\W_]+", "_", name.casefold()) + "_"

    match_count = sum(
        delimit_tokens(path.names[level]) in delimit_tokens(path.file.parts[-1])
        for path in paths
        if len(path.depths) > level and len(path.names[level]) > 1
    )
    return match_count > 0.8 * len(paths)


def _is_speaker_level(paths: list[_Path], corpus_name: str) -> bool:
    """Whether the first candidate directories of `paths` are speakers, and not groups of them."""
    subtrees: dict[str, set[tuple[str, ...]]] = {}
    for names in {path.names for path in paths}:
        subtrees.setdefault(names[0], set()).update([names[1:]] if names[1:] else [])
    parents = sorted(subtrees)
    if len(parents) == 1:
        return not subtrees[parents[0]]
    branches = [subtree for subtree in subtrees.values() if len(subtree) > 1]
    if not branches:  # Every level gives the same partition.
        return True
    children = [child for subtree in branches for child in {names[0] for names in subtree}]
    enrolled, tested = ({p.names[:2] for p in paths if p.role == r} for r in ("enrol", "test"))
    if enrolled and not enrolled & tested:  # A deeper level would give no target trial.
        return True

    are_children_unique = len(set(children)) == len(children)
    has_session_children = _is_majority_match(_SESSION_PATTERN, children)
    suggests_speakers = (
        has_session_children
        or _is_majority_match(_SPEAKER_PATTERN, parents)
        or (_is_in_majority_of_names(paths, 0) and not _is_in_majority_of_names(paths, 1))
    )
    suggests_groups = _is_majority_match(_GROUP_PATTERN, parents) or _is_majority_match(
        _SPEAKER_PATTERN, children
    )
    if suggests_speakers and not suggests_groups:
        return True
    if not suggests_speakers:
        has_one_stray = len(parents) == 2 and len(branches) == 1 and len(branches[0]) > 2
        if has_one_stray or _is_majority_match(_SESSION_PATTERN, parents):
            return False
        if suggests_groups and are_children_unique:
            return False
        # A few directory names that recur, or a few directories at all, below many parents.
        if not suggests_groups and max(len(set(children)), *map(len, branches)) < len(parents):
            return True
    raise _build_ambiguity_error(paths, corpus_name)


def _build_ambiguity_error(paths: list[_Path], corpus_name: str) -> AmbiguousSpeakersError:
    choices = {}
    for level in range(3):
        deep_paths = [path for path in paths if len(path.depths) > level]
        if level < 2 or len(deep_paths) > len(paths) / 2:
            ((depth, _),) = Counter(path.depths[level] for path in deep_paths).most_common(1)
            names = sorted({path.names[level] for path in deep_paths})
            description = f"{format_count(len(names), 'speaker')} ({format_examples(names)})"
            choices["*/" * depth + "{speaker}/**"] = description
    options = ", or ".join(f"--speaker-pattern '{p}' for {text}" for p, text in choices.items())
    return AmbiguousSpeakersError(
        f"{corpus_name}: cannot tell which directories are the speakers. Give {options}. "
        "In Python, the argument is speaker_pattern.",
        choices,
    )


def _qualify_by_sex(paths: list[_Path]) -> dict[File, str]:
    """Name each speaker by its directory, keeping `male/01` and `female/01` apart."""
    labels = {}
    for path in paths:
        ancestors = map(normalise_name, path.file.parts[: path.depths[0]])
        labels[path.file] = next(filter(_SEX_PATTERN.fullmatch, ancestors), ""), path.names[0]
    sex_counts = Counter(name for sex, name in set(labels.values()) if sex)
    return {
        file: f"{sex}/{name}" if sex and sex_counts[name] > 1 else name
        for file, (sex, name) in labels.items()
    }
