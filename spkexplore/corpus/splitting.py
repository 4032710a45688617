"""Assign roles to speakers and their utterances.

Each draw depends only on the seed and a name, so a wrapping directory or a stray file changes
nothing. Each role's hours are shared equally among its speakers, and only those are decoded.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate

from spkexplore.corpus.duplicates import FingerprintIndex
from spkexplore.corpus.layouts import (
    ROLES,
    Utterance,
    format_count,
    format_examples,
    group_by_speaker,
    normalise_name,
    strip_audio_extension,
    strip_microphone,
)
from spkexplore.corpus.reading import (
    PROGRESS_LABEL,
    SEGMENT_SECONDS,
    CorpusReader,
    Segment,
    SegmentsByRole,
    slice_segment,
    split_segment,
    sum_seconds,
    truncate_segments,
)
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Seconds

MIN_ENROLLED = 3  # T-Norm needs the standard deviation of at least two other speakers' scores.
MAX_BACKGROUND, MAX_ENROLLED, MAX_UNKNOWN = 400, 1_000, 800
ENROL_SECONDS: Seconds = 15
MIN_SPEAKER_SECONDS: Seconds = 30  # Of background or tests, however many speakers share the hours.
EXTENDED_ENROL_SECONDS = (60, 300)
MAX_TEST_SECONDS: Seconds = 12  # A test that was given its role is cut only if it is longer.
_TIMIT_COUNTS_PER_SEX = {"background": 100, "enrol": 50, "unknown": 40}


def read_roles(
    utterances: list[Utterance], reader: CorpusReader, *, cut_tests: bool = True
) -> SegmentsByRole:
    """Read every utterance in the role that it was given, grouped by speaker."""
    ordered = [
        utterance
        for role in ROLES
        for own in group_by_speaker(u for u in utterances if u.role == role).values()
        for utterance in own
    ]

    def read_segments(utterance: Utterance) -> list[Segment]:
        segments = reader.read_utterance(utterance)
        if segments and utterance.role == "test" and cut_tests:
            segments = split_segment(segments[0], max_seconds=MAX_TEST_SECONDS)
        return reader.retain_segments(segments)

    roles: SegmentsByRole = {role: [] for role in ROLES}
    for segments in map_threads(read_segments, ordered, label=PROGRESS_LABEL):
        for segment in segments:
            roles[segment.utterance.role].append(segment)
    return roles


def _shuffle_names(names: Iterable[str], seed: int) -> list[str]:
    return sorted(names, key=lambda name: derive_seed(seed, "split", normalise_name(name)))


def assign_timit_roles(utterances: list[Utterance], seed: int) -> list[Utterance] | None:
    """Return the split of Pillay (2010), section 4.2, or None if there are too few speakers.

    It has 200 background, 100 enrolled and 80 unknown speakers, half of each female. The thesis
    does not say which five sentences enrol. Here they are the two SA and three SI sentences, so
    that no target trial has the same text on both sides.
    """
    speakers, assigned = group_by_speaker(utterances), []
    groups = [group for group, count in _TIMIT_COUNTS_PER_SEX.items() for _ in range(count)]
    for sex in "FM":
        drawn = _shuffle_names((name for name in speakers if name.upper().startswith(sex)), seed)
        if len(drawn) < len(groups):
            return None
        for speaker, group in zip(drawn, groups, strict=False):
            own = sorted(speakers[speaker], key=lambda u: normalise_name(u.file.parts[-1]))
            for index, utterance in enumerate(own):
                is_test = group == "unknown" or (group == "enrol" and index >= 5)
                assigned.append(replace(utterance, role="test" if is_test else group))
    return sorted(assigned, key=lambda utterance: utterance.speaker)


def split_speakers(utterances: list[Utterance], reader: CorpusReader, seed: int) -> SegmentsByRole:
    """Enrol two fifths of the speakers, keep a fifth unknown, and use the rest as background.

    Besides `ROLES`, the result has `extended_enrol`. If enough speakers have several values of
    the `session` column, only those are enrolled.
    """
    speakers = group_by_speaker(utterances)
    if len(speakers) < MIN_ENROLLED:
        examples = f" ({format_examples(speakers)})" if speakers else ""
        raise InputError(
            f"{reader.name}: has {format_count(len(speakers), 'speaker')}{examples}, and at least "
            f"{MIN_ENROLLED} are needed. Give each speaker a directory of recordings, or give a "
            "manifest or a speaker pattern such as '{digit}_{speaker}_{take}'."
        )
    enrolled_count = min(max(round(0.4 * len(speakers)), MIN_ENROLLED), MAX_ENROLLED)
    unknown_count = min(len(speakers) // 5, MAX_UNKNOWN)
    background_count = min(len(speakers) - enrolled_count - unknown_count, MAX_BACKGROUND)
    role_seconds = 3_600 * reader.limits.split_hours / 4  # The tests take twice this.
    enrol_seconds = min(
        max(role_seconds / enrolled_count, ENROL_SECONDS), EXTENDED_ENROL_SECONDS[1]
    )
    test_seconds = max(2 * role_seconds / (enrolled_count + unknown_count), MIN_SPEAKER_SECONDS)
    background_seconds = max(role_seconds / max(background_count, 1), MIN_SPEAKER_SECONDS)
    selected: dict[str, SegmentsByRole] = {}

    def select_speakers(
        candidates: list[str], count: int, read_speaker: Callable[[str], SegmentsByRole]
    ) -> None:
        """Select the first `count` free `candidates` who have audio for each of their roles."""
        queue, final_count = [c for c in candidates if c not in selected], len(selected) + count
        while batch := queue[: final_count - len(selected)]:
            del queue[: len(batch)]
            results = map_threads(read_speaker, batch, label=PROGRESS_LABEL)
            selected.update((s, r) for s, r in zip(batch, results, strict=True) if all(r.values()))

    def read_enrolled(speaker: str) -> SegmentsByRole:
        enrol, tests = _divide_speaker(speakers[speaker], reader, seed, enrol_seconds, test_seconds)
        return {
            "enrol": truncate_segments(enrol, ENROL_SECONDS),
            "extended_enrol": reader.retain_segments(truncate_segments(enrol, enrol_seconds)),
            "test": reader.retain_segments(_cut_tests(tests, test_seconds)),
        }

    def read_unknown(speaker: str) -> SegmentsByRole:
        segments = reader.read_up_to(speakers[speaker], test_seconds)
        return {"test": reader.retain_segments(_cut_tests(segments, test_seconds))}

    def read_background(speaker: str) -> SegmentsByRole:
        segments = reader.read_up_to(speakers[speaker], background_seconds)
        return {
            "background": reader.retain_segments(truncate_segments(segments, background_seconds))
        }

    order = _shuffle_names(speakers, seed)
    sessions = {s: {u.metadata.get("session") for u in speakers[s]} - {None} for s in order}
    multi_session = [speaker for speaker in order if len(sessions[speaker]) > 1]
    select_speakers(multi_session, enrolled_count, read_enrolled)
    if len(selected) < MIN_ENROLLED:
        select_speakers(order, enrolled_count - len(selected), read_enrolled)
    select_speakers(order, unknown_count, read_unknown)
    select_speakers(order, MAX_BACKGROUND, read_background)
    return {
        role: [segment for name in sorted(selected) for segment in selected[name].get(role, [])]
        for role in (*ROLES, "extended_enrol")
    }


def _cut_tests(segments: list[Segment], seconds: Seconds) -> list[Segment]:
    """Return tests of about 3 s that start within the first `seconds` of `segments`."""
    tests = [t for s in segments for t in split_segment(s, max_seconds=1.5 * SEGMENT_SECONDS)]
    starts = accumulate((test.recording.seconds for test in tests), initial=0.0)
    return [test for test, start in zip(tests, starts, strict=False) if start < seconds]


def _get_stem(utterance: Utterance) -> str:
    """The name that other formats and other microphones of one utterance share."""
    return strip_microphone(strip_audio_extension(utterance.name))


def _group_utterances(utterances: list[Utterance]) -> dict[str, list[Utterance]]:
    """Group by session column, else by directory, else by stem: the first to give two groups."""
    get_keys: list[Callable[[Utterance], str]] = [
        lambda utterance: utterance.metadata.get("session", ""),
        lambda utterance: strip_microphone("/".join(utterance.file.parts[:-1])),
        _get_stem,
    ]
    groups: dict[str, list[Utterance]] = {}
    for get_key in get_keys:
        if len(groups) < 2:
            groups = {}
            for utterance in utterances:
                groups.setdefault(get_key(utterance), []).append(utterance)
    return groups


def _divide_speaker(
    utterances: list[Utterance],
    reader: CorpusReader,
    seed: int,
    max_enrol_seconds: Seconds,
    max_test_seconds: Seconds,
) -> tuple[list[Segment], list[Segment]]:
    """Return enrolment and test segments from different groups; one is empty if there is too
    little speech.

    The groups are dealt into two halves. The first enrols until it has given 60 s and a quarter of
    the utterances, and its unopened groups then join the tests.
    """
    groups = _group_utterances(utterances)
    halves: list[list[list[Utterance]]] = [[], []]
    sizes = [0, 0]
    for key in _shuffle_names(groups, seed):
        smaller = int(sizes[1] < sizes[0])
        halves[smaller].append(groups[key])
        sizes[smaller] += len(groups[key])
    enrol_groups, test_groups = halves[::-1] if sizes[1] > sizes[0] else halves
    enrol: list[Segment] = []
    seconds = 0.0
    for group in enrol_groups:
        is_enough = seconds >= EXTENDED_ENROL_SECONDS[0] and len(enrol) >= len(utterances) / 4
        if is_enough or seconds >= max_enrol_seconds:
            test_groups.append(group)
        else:
            enrol += (segments := reader.read_up_to(group, max_enrol_seconds - seconds))
            seconds += sum_seconds(segments)
    tests = reader.read_up_to((u for group in test_groups for u in group), max_test_seconds)
    if enrol and tests:
        index = FingerprintIndex([segment.recording for segment in enrol])
        if not all(index.find_originals([test.recording])[0] for test in tests):
            return enrol, tests
        for test in tests:
            reader.exclude(test.utterance.name, "is a copy of audio that is already used.")
    # There is one group, or one half is damaged or a copy of the other: divide what remains.
    segments = list({normalise_name(_get_stem(s.utterance)): s for s in enrol or tests}.values())
    if len(segments) == 1 and segments[0].recording.seconds >= SEGMENT_SECONDS:
        length = len(segments[0].recording.pcm)
        seconds = max(EXTENDED_ENROL_SECONDS[0], segments[0].recording.seconds / 4)
        middle = min(length // 2, round(min(seconds, max_enrol_seconds) * reader.rate))
        return (
            slice_segment(segments[0], 0, middle, suffix="#enrol"),
            slice_segment(segments[0], middle, length, suffix="#test"),
        )
    return segments[::2], segments[1::2]
