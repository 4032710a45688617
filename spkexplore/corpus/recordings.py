"""Recordings, sets of them, and a corpus.

A recording is stored at the reference level, as 16-bit integers to halve the memory of a corpus.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spkexplore.audio.files import resample_audio
from spkexplore.audio.sound import Audio
from spkexplore.audio.speech import MIN_SECONDS, prepare_speech
from spkexplore.runtime.cache_key import CacheKey, PrivacyScopes, compute_cache_key
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Hertz, Samples, Seconds

_SCALE = 16_384  # Leaves 32 dB of headroom above the reference level.
_JOIN_RATIO = 0.8  # Tests are joined if their median is under this fraction of `test_seconds`.

# (word, phones) pairs; a word appears once for each pronunciation.
type Lexicon = tuple[tuple[str, tuple[str, ...]], ...]
type Metadata = Mapping[str, str]


def _convert_to_pcm(samples: Samples) -> Array:
    return np.clip(np.rint(samples * _SCALE), -32_767, 32_767).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Recording:
    """One utterance.

    Attributes
    ----------
    noise_seed_index : Seeds the noise that is added to it; its `name` does not.
    model_id : The model that it enrols; None is its speaker's only model.
    metadata : Its other manifest columns, such as `session`, by lower-case heading. Empty cells
        are absent. No score depends on it, so it is not part of `cache_key`.
    """

    pcm: Array = field(repr=False)
    rate: Hertz
    speaker: str
    name: str
    scopes: PrivacyScopes = field(repr=False)
    noise_seed_index: int = 0
    text: str | None = None
    model_id: str | None = None
    metadata: Metadata = field(default_factory=dict, repr=False)

    @classmethod
    def from_audio(cls, audio: Audio, speaker: str, *, text: str | None = None) -> Recording:
        """Validate `audio` and normalise its level, or raise an `InputError`."""
        pcm = _convert_to_pcm(prepare_speech(audio).samples)
        return cls(pcm, audio.rate, speaker, audio.name, audio.scopes, text=text)

    @property
    def samples(self) -> Samples:
        samples = self.pcm.astype(np.float32)  # Twice as fast as a multiplication that casts.
        samples *= np.float32(1 / _SCALE)
        return samples

    @property
    def audio(self) -> Audio:
        return Audio(self.samples, self.rate, self.name, self.scopes)

    @property
    def seconds(self) -> Seconds:
        return len(self.pcm) / self.rate

    @property
    def model(self) -> str:
        """The id of the model that it enrols."""
        return self.speaker if self.model_id is None else self.model_id

    @cached_property
    def cache_key(self) -> CacheKey:
        labels = (self.speaker, self.noise_seed_index, self.text, self.model_id)
        return compute_cache_key(self.pcm, self.rate, *labels, self.scopes)

    def resample(self, rate: Hertz) -> Recording:
        if rate == self.rate:
            return self
        pcm = _convert_to_pcm(resample_audio(self.audio, rate).samples)
        return replace(self, pcm=pcm, rate=rate)

    def truncate(self, seconds: Seconds) -> Recording:
        """Return the first `seconds`. A shortened recording has no `text`."""
        length = round(seconds * self.rate)
        return self if length >= len(self.pcm) else replace(self, pcm=self.pcm[:length], text=None)


def concatenate_recordings(recordings: Sequence[Recording]) -> Recording:
    """Join one speaker's `recordings`, keeping the metadata on which they all agree."""
    first, *others = recordings
    if not others:
        return first
    texts = [recording.text for recording in recordings if recording.text]
    return replace(
        first,
        pcm=np.concatenate([recording.pcm for recording in recordings]),
        name=f"{first.name}+{len(others)}",
        text=" ".join(texts) if len(texts) == len(recordings) else None,
        metadata={
            column: value
            for column, value in first.metadata.items()
            if all(other.metadata.get(column) == value for other in others)
        },
    )


def group_indices[Key](keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Return the indices at which each key occurs, in order of first appearance."""
    indices: dict[Key, list[int]] = {}
    for index, key in enumerate(keys):
        indices.setdefault(key, []).append(index)
    return indices


class Recordings(tuple[Recording, ...]):
    """A tuple of recordings at one rate, which caches its digest, speakers and models."""

    @cached_property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(tuple(self))

    @cached_property
    def indices_by_speaker(self) -> dict[str, list[int]]:
        return group_indices(recording.speaker for recording in self)

    @cached_property
    def indices_by_model(self) -> dict[str, list[int]]:
        return group_indices(recording.model for recording in self)

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(self.indices_by_speaker)

    @property
    def model_ids(self) -> tuple[str, ...]:
        return tuple(self.indices_by_model)

    @cached_property
    def model_speakers(self) -> tuple[str, ...]:
        """The speaker of each of `model_ids`."""
        return tuple(self[indices[0]].speaker for indices in self.indices_by_model.values())

    @property
    def seconds(self) -> Seconds:
        return sum(recording.seconds for recording in self)

    def of(self, speaker: str) -> Recordings:
        return Recordings(self[index] for index in self.indices_by_speaker.get(speaker, ()))

    def resample(self, rate: Hertz) -> Recordings:
        if all(recording.rate == rate for recording in self):
            return self
        return Recordings(map_threads(lambda recording: recording.resample(rate), self))

    def truncate_per_speaker(self, seconds: Seconds) -> Recordings:
        """Return at most the first `seconds` of each model's recordings. The result is cached."""
        if seconds not in self._truncated:
            truncated, sample_counts = [], Counter[str]()
            for recording in self:
                remaining_seconds = seconds - sample_counts[recording.model] / recording.rate
                if remaining_seconds >= MIN_SECONDS:
                    truncated.append(recording.truncate(remaining_seconds))
                    sample_counts[recording.model] += len(recording.pcm)
            self._truncated[seconds] = Recordings(truncated)
        return self._truncated[seconds]

    @cached_property
    def _truncated(self) -> dict[Seconds, Recordings]:
        return {}

    def join_to_duration(self, seconds: Seconds) -> Recordings:
        """Concatenate consecutive recordings of one speaker, session and channel to `seconds`.

        No recording is used twice. A shorter remainder is dropped, unless it is its group's only
        result.
        """
        keys = ((r.speaker, r.metadata.get("session"), r.metadata.get("channel")) for r in self)
        joined: list[Recording] = []
        for indices in group_indices(keys).values():
            runs: list[list[Recording]] = [[]]
            for index in indices:
                runs[-1].append(self[index])
                if sum(recording.seconds for recording in runs[-1]) >= seconds:
                    runs.append([])
            joined += map(concatenate_recordings, runs[:-1] or runs)
        return Recordings(joined)


def assign_indices(recordings: Iterable[Recording], *, start: int = 0) -> Recordings:
    """Give the recordings consecutive values of `noise_seed_index`."""
    return Recordings(replace(r, noise_seed_index=i) for i, r in enumerate(recordings, start))


@dataclass(frozen=True, eq=False)
class TrialList:
    """The trials that count: `mask` and `is_target` are boolean, (test_count, model_count)."""

    mask: Array = field(repr=False)
    is_target: Array = field(repr=False)
    name: str = "trials"

    @cached_property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(np.packbits(self.mask), np.packbits(self.is_target))


@dataclass(frozen=True, eq=False)
class Corpus:
    """`background` trains the UBMs, `enrol` gives the models, and `test` is scored against them.

    Attributes
    ----------
    problems : One message for each file that could not be used.
    seed, speaker_pattern : The arguments that it was loaded with.
    trials : The trials that count; None is every test against every model.
    cohort : The recordings of the normalisation cohort; None is the enrolled models.
    notes : Sentences on how it was assembled: unused files, a borrowed background.
    extended_enrol : A longer enrolment for each speaker, from the same side of the split.
    depends_on_seed : Whether `seed` drew its roles.
    can_join_tests : Whether `fit_durations` may concatenate tests.
    clones : Imitations of their speakers, which only an assessment scores.
    """

    name: str
    background: Recordings = field(repr=False)
    enrol: Recordings = field(repr=False)
    test: Recordings = field(repr=False)
    lexicon: Lexicon = field(default=(), repr=False)
    problems: tuple[str, ...] = ()
    synthetic: bool = False
    seed: int = field(default=0, repr=False)
    speaker_pattern: str | None = field(default=None, repr=False)
    trials: TrialList | None = field(default=None, repr=False)
    cohort: Recordings | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    extended_enrol: Recordings | None = field(default=None, repr=False)
    depends_on_seed: bool = field(default=False, repr=False)
    can_join_tests: bool = field(default=False, repr=False)
    clones: Recordings = field(default_factory=Recordings, repr=False)

    @property
    def rate(self) -> Hertz:
        return self.enrol[0].rate

    @property
    def label(self) -> str:
        """The display name, which says so if the speech is synthetic."""
        return f"{self.name} (synthetic speech)" if self.synthetic else self.name

    @cached_property
    def cache_key(self) -> CacheKey:
        roles = [self.background, self.enrol, self.test, self.cohort, self.extended_enrol]
        roles += [self.clones] if self.clones else []
        return compute_cache_key(*roles, self.lexicon, self.trials, self.can_join_tests)

    @cached_property
    def metadata_columns(self) -> tuple[str, ...]:
        """The columns that any enrolment or test has a value for."""
        recordings = (*self.enrol, *self.test)
        return tuple(dict.fromkeys(column for r in recordings for column in r.metadata))

    @cached_property
    def same_session(self) -> Array | None:
        """(test_count, model_count): whether the test is of the model's speaker, in a session
        that enrolled the model. None if there is no `session` column."""
        if "session" not in self.metadata_columns:
            return None
        rows = group_indices((test.speaker, test.metadata.get("session")) for test in self.test)
        mask = np.zeros((len(self.test), len(self.enrol.model_ids)), bool)
        for column, indices in enumerate(self.enrol.indices_by_model.values()):
            for recording in (self.enrol[index] for index in indices):
                if session := recording.metadata.get("session"):
                    mask[rows.get((recording.speaker, session), []), column] = True
        return mask

    @cached_property
    def _derived(self) -> dict[str, tuple[Any, Corpus]]:
        """The arguments and the result of the latest call of each method below."""
        return {}

    def resample(self, rate: Hertz) -> Corpus:
        """Return this corpus at `rate`. The result is cached."""
        if rate == self.rate:
            return self
        cached = self._derived.get("resample")
        if cached is None or cached[0] != rate:
            roles: dict[str, Any] = {
                role: recordings.resample(rate)
                for role in ("background", "enrol", "test", "cohort", "extended_enrol")
                if (recordings := getattr(self, role))
            }
            cached = self._derived["resample"] = rate, replace(self, **roles)
        return cached[1]

    def fit_durations(
        self, enrol_seconds: Seconds | None = None, test_seconds: Seconds | None = None
    ) -> Corpus:
        """Return a corpus with enough speech for these durations, as far as this one holds it.

        It enrols on `extended_enrol` and joins short tests, and truncates nothing. The result is
        this corpus if nothing changes, and is otherwise cached.
        """
        changes: dict[str, Any] = {}
        arguments = (enrol_seconds, test_seconds)
        if (cached := self._derived.get("fit_durations")) and cached[0] == arguments:
            return cached[1]
        speakers = self.enrol.speakers
        if enrol_seconds and (extended := self.extended_enrol):
            shortest_seconds = min(self.enrol.of(speaker).seconds for speaker in speakers)
            if enrol_seconds > shortest_seconds:
                changes["enrol"] = Recordings(r for name in speakers for r in extended.of(name))
        if test_seconds and self.can_join_tests and self.trials is None:
            median_seconds = np.median([test.seconds for test in self.test])
            if median_seconds < _JOIN_RATIO * test_seconds:
                changes["test"] = self.test.join_to_duration(test_seconds)
        if not changes:
            return self
        corpus = replace(self, **changes, extended_enrol=None, can_join_tests=False)
        self._derived["fit_durations"] = arguments, corpus
        return corpus
