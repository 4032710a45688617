"""Recordings with lazily applied transforms.

An `AudioDataset` is only a description, so it is cheap to build and serves as a cache key. The
noisy audio of a whole corpus is never in memory at once: each recording is computed on demand.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Recordings, assign_indices
from spkexplore.runtime.cache_key import PrivacyScopes, compute_cache_key
from spkexplore.units import Hertz, Samples, Seconds

_SEGMENT_SEED_INDEX = 20_000_000  # Above any corpus's or extra enrolment's noise seed indices.


class AudioTransform(Protocol):
    """A frozen dataclass that maps samples to samples. `noise_seed_index` fixes any randomness."""

    def __call__(self, samples: Samples, noise_seed_index: int, /) -> Samples: ...


@dataclass(frozen=True)
class AudioDataset:
    """`recordings`, each passed through `transforms` in order. Iterating over it gives `Audio`."""

    recordings: Recordings
    transforms: tuple[AudioTransform, ...] = ()

    def __len__(self) -> int:
        return len(self.recordings)

    def __iter__(self) -> Iterator[Audio]:
        return map(self.load_audio, range(len(self)))

    @property
    def rate(self) -> Hertz:
        return self.recordings[0].rate

    @property
    def scopes(self) -> PrivacyScopes:
        return compute_cache_key(self).scopes

    def load_samples(self, index: int) -> Samples:
        recording = self.recordings[index]
        samples = recording.samples
        for transform in self.transforms:
            samples = transform(samples, recording.noise_seed_index)
        return samples

    def load_audio(self, index: int) -> Audio:
        return Audio(self.load_samples(index), self.rate, self.recordings[index].name, self.scopes)

    def concatenate_audio(self, name: str) -> Audio:
        """Every recording, end to end."""
        samples = np.concatenate([self.load_samples(index) for index in range(len(self))])
        return Audio(samples, self.rate, name, self.scopes)

    def with_transforms(self, *transforms: AudioTransform | None) -> AudioDataset:
        """The same recordings with further `transforms`. None is skipped."""
        added = (transform for transform in transforms if transform is not None)
        return AudioDataset(self.recordings, (*self.transforms, *added))

    def select(self, indices: Iterable[int]) -> AudioDataset:
        return AudioDataset(Recordings(self.recordings[i] for i in indices), self.transforms)

    def select_model(self, model_index: int) -> AudioDataset:
        """The recordings of the model at `model_index` in `recordings.model_ids`."""
        return self.select(list(self.recordings.indices_by_model.values())[model_index])

    def group_by_model(self) -> list[AudioDataset]:
        """One dataset for each of `recordings.model_ids`, in the order of the score columns."""
        return [self.select(indices) for indices in self.recordings.indices_by_model.values()]

    def split_recordings(self, duration: Seconds) -> AudioDataset:
        """Each recording cut into equal segments of about `duration` seconds."""
        segments = (
            replace(recording, pcm=pcm, text=None)
            for recording in self.recordings
            for pcm in np.array_split(recording.pcm, max(round(recording.seconds / duration), 1))
        )
        return AudioDataset(assign_indices(segments, start=_SEGMENT_SEED_INDEX), self.transforms)
