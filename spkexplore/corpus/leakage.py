"""Keep one piece of audio from being on both sides of a trial."""

from itertools import batched

from spkexplore.corpus.duplicates import FingerprintIndex
from spkexplore.corpus.layouts import strip_audio_extension, strip_microphone
from spkexplore.corpus.reading import CorpusReader, Segment, SegmentsByRole, sum_seconds
from spkexplore.corpus.recordings import group_indices
from spkexplore.runtime.threads import map_threads

# Enrolment seconds times test seconds up to which copies are also sought across speakers.
_MAX_CROSS_SPEAKER_COST = 2e6
_BATCH_SIZE = 24


def remove_identical(roles: SegmentsByRole, reader: CorpusReader) -> SegmentsByRole:
    """Exclude tests with the same samples as an enrolment, and background with those of either."""
    enrol = roles.get("extended_enrol", roles["enrol"])
    originals = {segment.digest: segment.utterance for segment in enrol}
    filtered = dict(roles)
    for role in ("test", "background"):
        filtered[role] = []
        for segment in roles[role]:
            original = originals.get(segment.digest, segment.utterance)
            if original is segment.utterance:
                filtered[role].append(segment)
            else:
                reader.exclude(segment.utterance.name, f"is the same audio as {original.name}.")
        originals |= {segment.digest: segment.utterance for segment in filtered[role]}
    return filtered


def remove_copied_tests(roles: SegmentsByRole, reader: CorpusReader) -> SegmentsByRole:
    """Exclude the tests for which `find_copies` finds an enrolment."""
    enrol, tests = roles.get("extended_enrol", roles["enrol"]), roles["test"]
    copies = find_copies(enrol, tests)
    for test_index, enrol_indices in copies.items():
        name, original = tests[test_index].utterance.name, enrol[enrol_indices[0]]
        reader.exclude(name, f"shares audio with the enrolment {original.utterance.name}.")
    return roles | {"test": [test for index, test in enumerate(tests) if index not in copies]}


def find_copies(enrol: list[Segment], tests: list[Segment]) -> dict[int, list[int]]:
    """Return, by test index, the indices in `enrol` of which the test is a trimmed or re-encoded
    copy, or the same utterance through another microphone. A segment is no copy of itself."""
    is_small = sum_seconds(enrol) * sum_seconds(tests) < _MAX_CROSS_SPEAKER_COST
    enrol_groups, test_groups = (
        group_indices("" if is_small else segment.recording.speaker for segment in side)
        for side in (enrol, tests)
    )

    def search_group(key: str) -> dict[int, list[int]]:
        members = enrol_groups[key]
        index = FingerprintIndex([enrol[member].recording for member in members])
        positions = {id(enrol[member].recording.pcm): i for i, member in enumerate(members)}

        def search_batch(batch: tuple[int, ...]) -> dict[int, list[int]]:
            recordings = [tests[i].recording for i in batch]
            results = index.find_originals(
                recordings, [positions.get(id(r.pcm)) for r in recordings]
            )
            return {i: [members[j] for j in js] for i, js in zip(batch, results, strict=True) if js}

        batches = map_threads(search_batch, batched(test_groups[key], _BATCH_SIZE, strict=False))
        return {i: originals for batch in batches for i, originals in batch.items()}

    keys = [key for key in enrol_groups if key in test_groups]
    copies = _match_microphones(enrol, tests)
    for group in map_threads(search_group, keys, label="Looking for copies"):
        copies |= group
    return copies


def _match_microphones(enrol: list[Segment], tests: list[Segment]) -> dict[int, list[int]]:
    """Match segments of one speaker and duration whose names differ only in their microphone."""

    def get_key(segment: Segment) -> tuple[str, str] | None:
        name = strip_audio_extension(segment.utterance.name.rpartition("/")[2])
        stem = strip_microphone(name)
        return (segment.recording.speaker, stem) if stem and stem != name else None

    enrol_indices: dict[object, list[int]] = group_indices(map(get_key, enrol)) | {None: []}
    matches = {
        test_index: [
            index
            for index in enrol_indices.get(get_key(test), [])
            if enrol[index].utterance is not test.utterance
            and abs(enrol[index].recording.seconds - test.recording.seconds) < 0.05
        ]
        for test_index, test in enumerate(tests)
    }
    return {test_index: indices for test_index, indices in matches.items() if indices}
