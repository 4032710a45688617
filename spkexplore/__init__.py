"""See why speaker recognition fails in noise, and how it is mended.

The names below are the public API (docs/api.md). They load on first use, so that
`spkexplore --help` does not wait for NumPy.
"""

lazy from spkexplore.audio.files import load_audio, save_audio
lazy from spkexplore.audio.mixing import mix
lazy from spkexplore.audio.noises import load_noise
lazy from spkexplore.audio.sound import Audio
lazy from spkexplore.corpus.dataset import AudioDataset
lazy from spkexplore.corpus.loading import load_corpus
lazy from spkexplore.corpus.recordings import Corpus
lazy from spkexplore.errors import InputError
lazy from spkexplore.experiment.assessment.runner import assess
lazy from spkexplore.experiment.condition import Condition
lazy from spkexplore.experiment.evaluation import evaluate
lazy from spkexplore.experiment.result import Result
lazy from spkexplore.experiment.trial import inspect_trial
lazy from spkexplore.experiment.verification import verify
lazy from spkexplore.features.front_end import FrontEnd, extract_features
lazy from spkexplore.models.adaptation import adapt_means
lazy from spkexplore.models.gmm import Gmm, accumulate_statistics, compute_log_likelihood
lazy from spkexplore.models.training import train_gmm
lazy from spkexplore.plots.detection import det_figure
lazy from spkexplore.scoring.metrics import compute_detection
lazy from spkexplore.scoring.normalisation import normalise_scores
lazy from spkexplore.systems.base import EnrolmentData, RawScores, SpeakerModels, System
lazy from spkexplore.systems.embedding.system import EmbeddingSystem
lazy from spkexplore.systems.registry import SYSTEMS, get_system, register_system
lazy from spkexplore.systems.rescored import RescoredSystem
lazy from spkexplore.systems.settings import Settings

__version__ = "0.3.0"
__all__ = [
    "SYSTEMS",
    "Audio",
    "AudioDataset",
    "Condition",
    "Corpus",
    "EmbeddingSystem",
    "EnrolmentData",
    "FrontEnd",
    "Gmm",
    "InputError",
    "RawScores",
    "RescoredSystem",
    "Result",
    "Settings",
    "SpeakerModels",
    "System",
    "accumulate_statistics",
    "adapt_means",
    "assess",
    "compute_detection",
    "compute_log_likelihood",
    "det_figure",
    "evaluate",
    "extract_features",
    "get_system",
    "inspect_trial",
    "load_audio",
    "load_corpus",
    "load_noise",
    "mix",
    "normalise_scores",
    "register_system",
    "save_audio",
    "train_gmm",
    "verify",
]
