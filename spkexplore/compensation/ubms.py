"""UBM training on a dataset, and selection from a bank of UBMs (section 6.2)."""

import numpy as np

from spkexplore.corpus.dataset import AudioDataset
from spkexplore.errors import InputError
from spkexplore.features.front_end import FrontEnd, extract_dataset_features
from spkexplore.models.gmm import Alignment, Gmm, select_gmm
from spkexplore.models.training import train_gmm
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames, Seconds

# The thesis's 200 speakers of 30 s. More costs time and memory for a negligible gain.
MAX_BACKGROUND_DURATION: Seconds = 6_000


def subsample_to_duration(dataset: AudioDataset, seconds: Seconds) -> AudioDataset:
    """Select evenly spaced recordings of `dataset` that total about `seconds`, if it is longer."""
    fraction = seconds / dataset.recordings.seconds
    if fraction >= 1:
        return dataset
    count = max(round(fraction * len(dataset)), 1)
    return dataset.select(np.linspace(0, len(dataset) - 1, count).astype(int).tolist())


@memoize
@cache_on_disk
def train_ubm(background: AudioDataset, front_end: FrontEnd, mixture_count: int) -> Gmm:
    """Train a universal background model on at most 100 minutes of `background`.

    The result is cached in memory and, unless the audio is private, on disk.

    Parameters
    ----------
    background : Recordings of speakers who are not enrolled, with any transforms, such as noise.
    front_end : The features to model.
    mixture_count : The number of Gaussians.
    """
    features = extract_dataset_features(
        subsample_to_duration(background, MAX_BACKGROUND_DURATION), front_end
    )
    return train_ubm_from_frames([each.vectors for each in features], mixture_count)


def train_ubm_from_frames(recordings: list[Frames], mixture_count: int) -> Gmm:
    """Train a UBM on feature vectors.

    Parameters
    ----------
    recordings : One (frame_count, feature_dim) array for each background recording.
    mixture_count : The number of Gaussians. Fewer than four frames for each is an `InputError`.
    """
    frames = np.concatenate(recordings)
    if len(frames) < 4 * mixture_count:
        raise InputError(
            f"The background speakers give {len(frames) / 100:.0f} s of speech, too little for "
            f"{mixture_count} mixtures. Add speech, or use at most {len(frames) // 4} mixtures."
        )
    return train_gmm(frames, mixture_count)


@memoize
def score_ubm_bank(
    tests: AudioDataset, front_end: FrontEnd, bank: tuple[Gmm, ...], top_k: int | None
) -> tuple[Array, list[Alignment]]:
    """Run `select_gmm` on each test. Results are cached.

    Returns
    -------
    The mean log-likelihoods per frame, (test_count, ubm_count), and each test's alignment to its
    most likely UBM. The list is empty if `top_k` is None.
    """
    features = extract_dataset_features(tests, front_end)
    results = map_threads(lambda test: select_gmm(bank, test.vectors, top_k=top_k), features)
    return np.array([row for row, _ in results]), [each for _, each in results if each]
