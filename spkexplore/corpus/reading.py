"""Decode a corpus's utterances, cut them into segments, and record which cannot be used."""

import hashlib
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spkexplore.audio.files import load_audio
from spkexplore.audio.level import REFERENCE_POWER
from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE, Audio, compute_power
from spkexplore.audio.speech import is_narrowband, prepare_speech
from spkexplore.corpus.layouts import Utterance
from spkexplore.corpus.recordings import Recording
from spkexplore.corpus.tree import MAX_MEMBER_BYTES, File, Limits
from spkexplore.errors import InputError
from spkexplore.runtime.budget import MemoryBudgetError, reserve_memory, use_memory_budget
from spkexplore.runtime.cache_key import PrivacyScopes
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Hertz, Seconds

SEGMENT_SECONDS: Seconds = 3.0
PROGRESS_LABEL = "Reading the corpus"
_PAUSE_POWER = REFERENCE_POWER / 30  # A segment 15 dB under its recording's speech is a pause.
_BANDWIDTH_SAMPLE_COUNT = 15
_MAX_DECODED_RATIO = 4  # Hours decoded, kept or not, for each hour that `Limits.hours` allows.


class Segment(NamedTuple):
    """A `recording` that is all or part of `utterance`, and a `digest` of all of its samples."""

    recording: Recording
    utterance: Utterance
    digest: bytes


type SegmentsByRole = dict[str, list[Segment]]


def sum_seconds(segments: Iterable[Segment]) -> Seconds:
    return sum(segment.recording.seconds for segment in segments)


def probe_audio(file: File, *, duration: Seconds) -> Audio:
    """Decode the first `duration` of `file`, which is too little to reserve memory for."""
    with use_memory_budget(lambda byte_count: None):
        return load_audio(file.source(), duration=duration)


class CorpusReader:
    """Reads the utterances of the corpus called `name`, from any thread.

    `problems` has a message for each excluded utterance, and `opened` has all that were read.
    Private audio, which has `scopes`, is decoded one file at a time.
    """

    def __init__(self, name: str, scopes: PrivacyScopes, limits: Limits) -> None:
        self.name, self.scopes, self.limits = name, scopes, limits
        self.rate: Hertz = WIDE_RATE
        self.problems: dict[str, str] = {}
        self.opened: set[Utterance] = set()
        self.decoded_seconds: Seconds = 0.0
        self._retained_seconds: Seconds = 0.0
        self._lock = threading.Lock()
        self._decode_lock: AbstractContextManager[Any] = (
            threading.Lock() if scopes else nullcontext()
        )
        self._last_decoded = threading.local()  # Consecutive spans share a file.

    def choose_rate(self, groups: Iterable[list[Utterance]]) -> None:
        """Set `rate` to 8 kHz if most of an even sample of any group is narrowband."""

        def check_bandwidth(file: File) -> bool | None:
            try:
                with self._decode_lock:
                    return is_narrowband(prepare_speech(probe_audio(file, duration=30)))
            except InputError:
                return None

        for utterances in groups:
            files = list(dict.fromkeys(utterance.file for utterance in utterances))
            sample = files[:: len(files) // _BANDWIDTH_SAMPLE_COUNT + 1]
            votes = map_threads(check_bandwidth, sample)
            if votes.count(True) > votes.count(False):
                self.rate = NARROW_RATE
                return

    def _decode_file(self, file: File) -> Audio:
        """The file and its samples are reserved in the memory budget until it is decoded."""
        reserve_memory(byte_count := min(file.size, MAX_MEMBER_BYTES))
        try:
            audio = load_audio(file.source(), name=file.name, rate=self.rate)
            byte_count += audio.samples.nbytes
        finally:
            reserve_memory(-byte_count)
        with self._lock:
            self.decoded_seconds += audio.seconds
        return audio

    def _decode_utterance(self, utterance: Utterance) -> Audio:
        if utterance.span is None:
            return self._decode_file(utterance.file)
        if getattr(self._last_decoded, "file", None) != utterance.file:
            self._last_decoded.audio = self._decode_file(utterance.file)
            self._last_decoded.file = utterance.file
        audio: Audio = self._last_decoded.audio
        start, end = utterance.span
        samples = audio.samples[round(start * self.rate) : end and round(end * self.rate)]
        return replace(audio, samples=samples)

    def read_utterance(self, utterance: Utterance) -> list[Segment]:
        """Return `utterance` as one segment, or no segment if it cannot be used."""
        self.opened.add(utterance)
        if self.decoded_seconds > 3_600 * (max_hours := _MAX_DECODED_RATIO * self.limits.hours):
            raise InputError(
                f"{self.name}: decodes to over {max_hours:g} hours of audio, which is the limit. "
                "Give fewer or shorter files."
            )
        try:
            with self._decode_lock:
                audio = self._decode_utterance(utterance)
                audio = replace(audio, name=utterance.name, scopes=self.scopes)
                recording = Recording.from_audio(audio, utterance.speaker, text=utterance.text)
        except MemoryBudgetError:
            raise
        except InputError as error:
            self.problems[utterance.name] = str(error)
            return []
        recording = replace(recording, metadata=utterance.metadata)
        return [Segment(recording, utterance, hashlib.sha256(recording.pcm.data).digest())]

    def read_up_to(self, utterances: Iterable[Utterance], seconds: Seconds) -> list[Segment]:
        """Read whole `utterances`, in order, until they last `seconds`."""
        segments: list[Segment] = []
        for utterance in utterances:
            segments += (new_segments := self.read_utterance(utterance))
            if (seconds := seconds - sum_seconds(new_segments)) <= 0:
                break
        return segments

    def exclude(self, name: str, reason: str) -> None:
        self.problems[name] = f"{name}: {reason}"

    def retain_segments(self, segments: list[Segment]) -> list[Segment]:
        """Count `segments` against `Limits.hours` and the memory budget, and return them."""
        reserve_memory(sum(segment.recording.pcm.nbytes for segment in segments))
        with self._lock:
            self._retained_seconds += sum_seconds(segments)
            if self._retained_seconds > 3_600 * self.limits.hours:
                raise InputError(
                    f"{self.name}: uses over {self.limits.hours:g} hours of speech, which is the "
                    "limit. Keep about a minute of each speaker."
                )
        return segments


def slice_segment(segment: Segment, start: int, stop: int, *, suffix: str = "") -> list[Segment]:
    """Return samples `start` to `stop` at the reference level, or nothing if they are a pause."""
    source = segment.recording
    audio = replace(source, pcm=source.pcm[start:stop], name=source.name + suffix).audio
    if compute_power(audio.samples) < _PAUSE_POWER:
        return []
    try:
        recording = Recording.from_audio(audio, source.speaker)
    except InputError:
        return []
    return [segment._replace(recording=replace(recording, metadata=source.metadata))]


def split_segment(segment: Segment, *, max_seconds: Seconds) -> list[Segment]:
    """Cut `segment` into equal parts of about 3 s, if it is over `max_seconds` and has no text."""
    recording = segment.recording
    if recording.seconds <= max_seconds or recording.text:
        return [segment]
    edges = np.linspace(0, len(recording.pcm), round(recording.seconds / SEGMENT_SECONDS) + 1)
    return [
        part
        for index, (start, stop) in enumerate(pairwise(edges.astype(int)), 1)
        for part in slice_segment(segment, start, stop, suffix=f"#{index}")
    ] or [segment]


def truncate_segments(segments: list[Segment], seconds: Seconds) -> list[Segment]:
    """Return the first `seconds` of `segments`, to within 1 s. One with a text stays whole."""
    truncated: list[Segment] = []
    for segment in segments:
        recording = segment.recording
        if seconds < 1:
            break
        fits = recording.text or recording.seconds < seconds + 1
        parts = [segment] if fits else slice_segment(segment, 0, round(seconds * recording.rate))
        truncated += parts
        seconds -= sum_seconds(parts)
    return truncated or segments[:1]
