"""Speaker models on two features, step by step (Pillay 2010, section 3.3.1, Appendix A).

The features are the first two LPCCs, without CMN so that speakers remain separated. The training
functions are those of the full-dimensional systems.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Corpus, Recordings
from spkexplore.errors import require_between
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.features.front_end import HOP, FrontEnd, extract_dataset_features
from spkexplore.models.adaptation import adapt_means
from spkexplore.models.codebook import train_codebook
from spkexplore.models.gmm import (
    Gmm,
    accumulate_statistics,
    compute_log_likelihood,
    compute_posteriors,
)
from spkexplore.models.training import compute_variance_floor, run_em_iteration, train_gmm
from spkexplore.runtime.memo import memoize
from spkexplore.units import Array, Frames, Seconds

# System name to display title.
MODEL_KINDS = {"vq": "VQ codebook", "decoupled-gmm": "Decoupled GMM", "gmm-ubm": "Adapted GMM"}


def extract_2d_features(recordings: Recordings, *, max_frames: int | None = None) -> Frames:
    """Return c_1 and c_2 as (frames, 2), uniformly subsampled to at most `max_frames`."""
    features = extract_dataset_features(AudioDataset(recordings), FrontEnd(cmn=False))
    frames = np.concatenate([each.vectors[:, :2] for each in features])
    return np.ascontiguousarray(frames[:: -(-len(frames) // max_frames) if max_frames else 1])


def extract_background_features(corpus: Corpus, *, max_frames: int = 600) -> Frames:
    """Return (frames, 2) features from the first 6 s of every background speaker."""
    return extract_2d_features(corpus.background.truncate_per_speaker(6), max_frames=max_frames)


@dataclass(frozen=True, eq=False)
class EmRun:
    """The `models` from initialisation onward, and their mean `log_likelihoods` of `frames`.

    `assignments` (steps, frames) is the index of each frame's most probable mixture.
    """

    frames: Frames
    models: list[Gmm]
    log_likelihoods: Array
    assignments: Array


def run_em(frames: Frames, mixtures: int = 4, *, steps: int = 30, seed: int = 0) -> EmRun:
    """Run `steps` EM iterations from narrow Gaussians centred on random `frames`."""
    require_between("mixtures", mixtures, 1, len(frames))
    means = np.random.default_rng(seed).choice(frames, mixtures, replace=False).astype(float)
    variances = np.tile(frames.var(axis=0, dtype=float) / 4, (mixtures, 1))
    models, floor = (
        [Gmm(np.full(mixtures, 1 / mixtures), means, variances)],
        compute_variance_floor(frames),
    )
    for _ in range(steps):
        models.append(run_em_iteration(models[-1], frames, floor))
    return EmRun(
        frames,
        models,
        np.array([compute_log_likelihood(model, frames).mean(dtype=float) for model in models]),
        np.array([compute_posteriors(model, frames).argmax(axis=1) for model in models], np.uint8),
    )


@dataclass(frozen=True, eq=False)
class MapRun:
    """The `models` adapted from `ubm` to the first `frame_counts` (steps,) of `frames`.

    `counts` (steps, mixtures) is eq. 3.24, and `alphas` the adaptation coefficients of eq. 3.30.
    """

    ubm: Gmm
    frames: Frames
    relevance: float
    frame_counts: Array
    models: list[Gmm]
    counts: Array
    alphas: Array


@memoize
def train_2d_ubm(corpus: Corpus, mixtures: int = 4) -> Gmm:
    """Train a UBM on the background speakers' first two LPCCs."""
    return train_gmm(extract_background_features(corpus, max_frames=6_000), mixtures, iterations=40)


def run_map_adaptation(
    ubm: Gmm, frames: Frames, *, relevance: float = 16.0, steps: int = 24
) -> MapRun:
    """Adapt `ubm` to geometrically growing prefixes of `frames`, from the empty one."""
    require_between("relevance", relevance, 0.1, 10_000)
    frame_counts = np.unique(
        np.r_[0, np.geomspace(min(4, len(frames)), len(frames), steps).round()]
    )
    statistics = [accumulate_statistics(ubm, frames[:count]) for count in frame_counts.astype(int)]
    counts = np.array([each.zeroth_order for each in statistics])
    models = [adapt_means(ubm, each, relevance=relevance) for each in statistics]
    alphas = counts / (counts + relevance)
    return MapRun(ubm, frames, relevance, frame_counts.astype(int), models, counts, alphas)


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """A codebook, a decoupled GMM and a MAP-adapted GMM, all trained on `frames`."""

    frames: Frames
    held_out: Frames
    codebook: Array
    decoupled: Gmm
    adapted: Gmm

    def compute_log_likelihoods(self, model: Gmm) -> tuple[float, float]:
        """Return the mean log-likelihood of `frames` and of `held_out` under `model`."""
        training, held_out = (
            compute_log_likelihood(model, f).mean() for f in (self.frames, self.held_out)
        )
        return float(training), float(held_out)


@memoize
def compare_models(
    corpus: Corpus, speaker: str, seconds: Seconds, *, size: int = 6
) -> ModelComparison:
    """Train each model, with `size` components, on the first `seconds` of a speaker's frames."""
    frames = extract_2d_features(corpus.enrol.of(speaker))[: max(round(seconds / HOP), 2 * size)]
    held_out = extract_2d_features(
        corpus.test.of(speaker) or corpus.enrol.of(speaker), max_frames=300
    )
    ubm = train_2d_ubm(corpus, size)
    adapted = adapt_means(ubm, accumulate_statistics(ubm, frames))
    decoupled = train_gmm(frames, size, iterations=20)
    return ModelComparison(frames, held_out, train_codebook(frames, size), decoupled, adapted)


def evaluate_model_kinds(corpus: Corpus, seconds: Seconds | None = None) -> dict[str, Result]:
    """Evaluate each of `MODEL_KINDS` with T-Norm on clean speech; the keys are their titles."""
    names = [f"{name}+t-norm" for name in MODEL_KINDS]
    results = evaluate(corpus, Condition(enrol_seconds=seconds), names)
    return dict(zip(MODEL_KINDS.values(), results.values(), strict=True))
