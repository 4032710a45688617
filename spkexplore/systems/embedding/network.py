"""A pretrained speaker-embedding network, run by sherpa-onnx.

The model is the file or download that SPKEXPLORE_SPEAKER_MODEL names, or else `campplus`. Nothing
here downloads it.
"""

import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
lazy import sherpa_onnx

from spkexplore.audio.files import resample_audio
from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import WIDE_RATE, Audio
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.downloads import DOWNLOADS, get_download_path
from spkexplore.errors import InputError, MissingModelError
from spkexplore.models.plda import normalise_length
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.runtime.fingerprint import compute_path_digest
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Samples

MODEL_VARIABLE = "SPKEXPLORE_SPEAKER_MODEL"
DEFAULT_MODEL = "campplus"
# In sherpa-onnx, CAM++ pools its segments correctly only on a multiple of two seconds.
POOLING_LENGTH = 2 * WIDE_RATE
_MAX_WINDOW_LENGTH = 15 * POOLING_LENGTH  # Bounds the network's memory.
# The start of CAM++'s rectified embedding of the built-in babble's first two seconds, scaled.
_CAMPPLUS_PROBE = np.array(
    [0, 10, 0, 0, 0, 8, 4, 0, 0, 1, 4, 9, 12, 0, 4, 0, 0, 8, 0, 1, 20, 0, 2, 22.0]
)
_load_lock = threading.Lock()


def get_model_path() -> Path:
    """The configured model's file, whether or not it exists."""
    name = os.environ.get(MODEL_VARIABLE, "").strip() or DEFAULT_MODEL
    is_download = name.lower() in DOWNLOADS and DOWNLOADS[name.lower()].kind == "model"
    return get_download_path(name.lower()) if is_download else Path(name).expanduser()


def has_model() -> bool:
    """Whether the default model is downloaded, or the user has named one (which may be invalid)."""
    path = get_model_path()
    return path.is_file() or path != get_download_path(DEFAULT_MODEL)


@dataclass(frozen=True)
class SpeakerNetwork(os.PathLike[str]):
    """The configured model. As a path, it puts the model file into a system's fingerprint."""

    def __fspath__(self) -> str:
        return str(get_model_path())

    @property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(os.fspath(self), compute_path_digest(Path(self)).hex())

    def load_extractor(self) -> Any:
        if not has_model():
            raise MissingModelError(
                f"The neural systems need a speaker model. Run `spkexplore fetch {DEFAULT_MODEL}` "
                "once, or name an ONNX file with --speaker-model."
            )
        if not Path(self).is_file():
            raise InputError(
                f"{os.fspath(self)}: no such speaker model. Name an ONNX file, or {DEFAULT_MODEL}."
            )
        with _load_lock:
            return _load_extractor(os.fspath(self), self.cache_key.digest)

    def embed_dataset(self, dataset: AudioDataset) -> Array:
        """(recording_count, dimension) unit vectors. Only those of public audio reach the disk."""
        return _embed_dataset(self, dataset).vectors

    def embed_rectified(self, dataset: AudioDataset) -> Array:
        """The same, but for CAM++ with negative values set to zero. Some of its exports end in a
        ReLU, and this gives all of them the scores on which `fusion` was calibrated."""
        vectors = self.embed_dataset(dataset)
        return normalise_length(np.maximum(vectors, 0)) if is_campplus(self) else vectors


@memoize
def is_campplus(network: SpeakerNetwork) -> bool:
    """Whether `network` has the weights of `campplus`, in any export, judged by one embedding."""
    output = run_extractor(network.load_extractor(), load_noise("babble").samples[:POOLING_LENGTH])
    prefix = np.maximum(np.resize(output, len(_CAMPPLUS_PROBE)), 0)
    return bool(normalise_length(prefix) @ normalise_length(_CAMPPLUS_PROBE) > 0.9)


@lru_cache(maxsize=1)
def _load_extractor(path: str, digest: str) -> Any:
    try:
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=path, num_threads=1)
        return sherpa_onnx.SpeakerEmbeddingExtractor(config)
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{path}: is not a speaker-embedding model that sherpa-onnx reads ({error})."
        ) from error


def run_extractor(extractor: Any, samples: Samples) -> Array:
    """The network's output for `samples` at 16 kHz."""
    stream = extractor.create_stream()
    stream.accept_waveform(WIDE_RATE, samples)
    stream.input_finished()
    return np.array(extractor.compute(stream), np.float32)


def split_windows(audio: Audio) -> list[Samples]:
    """Equal windows of at most 30 s at 16 kHz, each looped up to a multiple of `POOLING_LENGTH`."""
    samples = resample_audio(audio, WIDE_RATE).samples
    windows = np.array_split(samples, -(-len(samples) // _MAX_WINDOW_LENGTH))
    return [np.resize(each, len(each) + -len(each) % POOLING_LENGTH) for each in windows]


@dataclass(frozen=True, eq=False)
class _Embeddings:
    vectors: Array


@memoize
@cache_on_disk
def _embed_dataset(network: SpeakerNetwork, dataset: AudioDataset) -> _Embeddings:
    extractor = network.load_extractor()

    def embed_recording(index: int) -> Array:
        vectors = [run_extractor(extractor, w) for w in split_windows(dataset.load_audio(index))]
        return normalise_length(np.array(vectors)).mean(axis=0)

    vectors = map_threads(embed_recording, range(len(dataset)), label="Running the network")
    return _Embeddings(normalise_length(np.array(vectors)))
