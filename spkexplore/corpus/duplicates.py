"""Detect audio that two recordings share, even after trimming, resampling or lossy coding.

A fingerprint is the log spectrogram, differenced over time and over frequency (after Haitsma and
Kalker, 2002). The differences cancel gain, channel and spectral envelope, and leave the fine
structure, which a copy keeps and a second utterance of the same words does not.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, batched

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy import fft

from spkexplore.audio.sound import NARROW_RATE
from spkexplore.corpus.recordings import Recording
from spkexplore.units import Array

_FRAME_LENGTH, _HOP_LENGTH = 512, 128  # Samples at 8 kHz: 64 ms and 16 ms.
_BINS = slice(18, 116)  # 280 Hz to 1.8 kHz, which every speech codec keeps.
_WINDOW = np.hanning(_FRAME_LENGTH).astype(np.float32)
_LAG = 2  # Frames or bins between the two terms of a difference.
_PROBE_STEP, _MIN_PROBE_COUNT = 16, 6
_MIN_PROBE_COSINE = 0.45
_MAX_BLOCK_SIZE = 8_000_000  # Cosines in memory at once.
_MIN_MATCH_FRAMES, _MAX_MATCH_FRAMES = 8, 60


def compute_fingerprint(recording: Recording) -> Array:
    """Return unit vectors (frame_count, 96), one for each 16 ms of `recording`."""
    factor = recording.rate // NARROW_RATE
    pcm = recording.pcm[: len(recording.pcm) // factor * factor]
    samples = sum(pcm[phase::factor].astype(np.float32) for phase in range(factor))
    samples = np.pad(samples, (0, max(_FRAME_LENGTH + _LAG * _HOP_LENGTH - len(pcm) // factor, 0)))
    frames = sliding_window_view(samples, _FRAME_LENGTH)[::_HOP_LENGTH]
    blocks = np.split(frames, range(4_096, len(frames), 4_096))
    spectra = np.concatenate([np.abs(fft.rfft(block * _WINDOW)[:, _BINS]) for block in blocks])
    spectra = np.log(spectra + 0.1 * spectra.mean(axis=1, keepdims=True) + 1e-3)
    spectra = spectra[_LAG:] - spectra[:-_LAG]
    spectra = spectra[:, _LAG:] - spectra[:, :-_LAG]
    return spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-6)


class FingerprintIndex:
    """The fingerprints of one or more reference `recordings`, searchable for copies."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        fingerprints = [compute_fingerprint(recording) for recording in recordings]
        self._frames = np.concatenate(fingerprints)
        self._edges = list(accumulate(map(len, fingerprints), initial=0))

    def find_originals(
        self, recordings: Sequence[Recording], excluded: Sequence[int | None] | None = None
    ) -> list[list[int]]:
        """Return, for each of `recordings`, the indices of the references that it is a copy of.

        Each of a few probe frames proposes the alignment of its nearest reference frame, and only
        those alignments are scored. Searching many recordings in one call is faster.

        Parameters
        ----------
        excluded : For each recording, the index of a reference to ignore, or None.
        """
        queries = [compute_fingerprint(recording) for recording in recordings]
        probes = [(i, frame) for i, query in enumerate(queries) for frame in _list_probes(query)]
        alignments = set()
        for block in batched(probes, max(_MAX_BLOCK_SIZE // len(self._frames), 16), strict=False):
            cosines = np.stack([queries[i][frame] for i, frame in block]) @ self._frames.T
            for (i, frame), row in zip(block, cosines, strict=True):
                if excluded and (own := excluded[i]) is not None:
                    row[self._edges[own] : self._edges[own + 1]] = -1
                if row[nearest := int(row.argmax())] > _MIN_PROBE_COSINE:
                    alignments.add((i, bisect_right(self._edges, nearest) - 1, nearest - frame))
        originals: list[set[int]] = [set() for _ in queries]
        for i, index, offset in alignments:
            if index not in originals[i] and self._is_match(queries[i], index, offset):
                originals[i].add(index)
        return [sorted(indices) for indices in originals]

    def _is_match(self, query: Array, index: int, offset: int) -> bool:
        """Whether `query`, starting at frame `offset`, agrees with reference `index` over 1 s, or
        over three quarters of the shorter of the two if that is less."""
        first, last = self._edges[index : index + 2]
        start, stop = max(first, offset), min(last, offset + len(query))
        shorter = min(len(query), last - first)
        length = min(max(3 * shorter // 4, _MIN_MATCH_FRAMES), _MAX_MATCH_FRAMES)
        if stop - start < length:
            return False
        cosines = np.vecdot(query[start - offset : stop - offset], self._frames[start:stop])
        threshold = 0.3 + 1.3 / length**0.5  # Short spans agree more by chance.
        return bool(np.convolve(cosines, np.ones(length), "valid").max() >= threshold * length)


def _list_probes(query: Array) -> list[int]:
    count = max(len(query) // _PROBE_STEP, _MIN_PROBE_COUNT)
    return [len(query) * (i + 1) // (count + 1) for i in range(count)]
