"""The corpora that come with the package. They are decoded once, and kept in the disk cache."""

import json
import threading
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import av
import numpy as np

from spkexplore.corpus.assembly import assemble_corpus
from spkexplore.corpus.discovery import CorpusSource
from spkexplore.corpus.layouts import format_count
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices
from spkexplore.corpus.summary import BORROWED_PREFIX
from spkexplore.corpus.tree import LOCAL_LIMITS, list_directory
from spkexplore.runtime.cache_key import PUBLIC, CacheKey
from spkexplore.runtime.memo import cache_on_disk
from spkexplore.runtime.paths import DATA
from spkexplore.units import Array, Seconds

# Name -> display label.
BUILT_IN = {"voices": "built-in voices", "digits": "built-in digits (synthetic speech)"}
MIN_BACKGROUND_SPEAKERS = 5
MIN_BACKGROUND_SECONDS: Seconds = 60  # About 50 frames for each of 128 mixtures.
_LOCKS = {name: threading.Lock() for name in BUILT_IN}


@dataclass(frozen=True)
class _PackedCorpus:
    """The concatenated `pcm` of every recording, and the bytes of a JSON `index` into it."""

    pcm: Array
    index: Array


def load_built_in_corpus(name: str) -> Corpus:
    """Return the same object on every call. Concurrent callers wait for the first."""
    with _LOCKS[name]:
        return _unpack_corpus(DATA / name)


def borrow_background(corpus: Corpus) -> Corpus:
    """Return `corpus`, with the built-in voices' background added if its own is too small.

    A transcribed background with a lexicon is left alone, since the HMMs train on its words.
    """
    own = corpus.background
    is_enough = (
        len(own.speakers) >= MIN_BACKGROUND_SPEAKERS and own.seconds >= MIN_BACKGROUND_SECONDS
    )
    if is_enough or (corpus.lexicon and any(recording.text for recording in own)):
        return corpus
    speakers = {*own.speakers, *corpus.enrol.speakers, *corpus.test.speakers}
    borrowed = Recordings(
        replace(recording, speaker=BORROWED_PREFIX + recording.speaker)
        for recording in load_built_in_corpus("voices").background
        if recording.speaker not in speakers
    ).resample(corpus.rate)
    size = f"only {format_count(len(own.speakers), 'speaker')} and {own.seconds:.0f} s"
    note = (
        f"Borrowed {len(borrowed.speakers)} background speakers from the built-in voices, because "
        f"it has {size if own else 'none'} of its own."
    )
    return replace(
        corpus, background=assign_indices([*own, *borrowed]), notes=(*corpus.notes, note)
    )


@cache
def _unpack_corpus(directory: Path) -> Corpus:
    packed = _pack_corpus(str(directory), _compute_fingerprint(directory))
    packed.pcm.flags.writeable = False
    index = json.loads(packed.index.tobytes())
    roles: list[list[Recording]] = [[], [], []]
    start = 0
    for role, length, speaker, name, noise_seed_index, text, digest in index["recordings"]:
        pcm, start = packed.pcm[start : start + length], start + length
        recording = Recording(pcm, index["rate"], speaker, name, PUBLIC, noise_seed_index, text)
        vars(recording)["cache_key"] = CacheKey(digest, PUBLIC)  # Avoids hashing every sample.
        roles[role].append(recording)
    background, enrol, test = map(Recordings, roles)
    lexicon = tuple((word, tuple(phones)) for word, phones in index["lexicon"])
    problems, synthetic = tuple(index["problems"]), directory.name == "digits"
    return Corpus(directory.name, background, enrol, test, lexicon, problems, synthetic)


def _compute_fingerprint(directory: Path) -> str:
    """Return text that changes if any file, or the decoder, does."""
    statuses = ((path, path.stat()) for path in directory.rglob("*.*"))
    lines = sorted(f"{path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in statuses)
    return "\n".join([av.__version__, *lines])


@cache_on_disk
def _pack_corpus(directory: str, fingerprint: str) -> _PackedCorpus:
    path = Path(directory)
    source = CorpusSource(path.name, lambda: list_directory(path, LOCAL_LIMITS), LOCAL_LIMITS, path)
    corpus = assemble_corpus(source, seed=0, scopes=PUBLIC, is_built_in=True)
    roles = (corpus.background, corpus.enrol, corpus.test)
    rows = [
        (role, len(r.pcm), r.speaker, r.name, r.noise_seed_index, r.text, r.cache_key.digest)
        for role, recordings in enumerate(roles)
        for r in recordings
    ]
    index = {
        "rate": corpus.rate,
        "recordings": rows,
        "lexicon": corpus.lexicon,
        "problems": corpus.problems,
    }
    pcm = np.concatenate([r.pcm for recordings in roles for r in recordings])
    return _PackedCorpus(pcm, np.frombuffer(json.dumps(index).encode(), np.uint8))
