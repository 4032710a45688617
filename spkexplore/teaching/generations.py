"""The systems of 2000, 2010 and today, on the trials of `select_subset`."""

from collections.abc import Sequence

from spkexplore.audio.noises import get_noise_label, load_noise
from spkexplore.audio.sound import Audio
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.systems.embedding.network import has_model
from spkexplore.teaching.embeddings import select_subset
from spkexplore.teaching.scenarios import OperatingPoint, Scenario, evaluate_at_quiet_threshold
from spkexplore.units import Decibels

# System name to the period that it stands for.
PERIODS = {
    "t-norm": "2000",
    "i-vector": "2010",
    "ct-norm": "2010",
    "robust": "Today",
    "neural": "Today",
    "neural-ct-norm": "Today",
    "fusion": "Today",
}
GMM_SYSTEMS = ("t-norm", "i-vector", "ct-norm")
NEURAL_SYSTEMS = ("neural", "neural-ct-norm", "fusion")
NOISE_COMPARISON_SNR: Decibels = -5
NOISE_COMPARISON_SYSTEMS = ("robust", "neural")
TALKER_LABEL = "another talker"


def list_systems() -> tuple[str, ...]:
    """The systems to compare. Without the network, `robust` alone stands for today."""
    return GMM_SYSTEMS + (NEURAL_SYSTEMS if has_model() else ("robust",))


def evaluate_subset(
    corpus: Corpus, condition: Condition, systems: Sequence[str]
) -> dict[str, Result]:
    """Call `evaluate` on `select_subset(corpus)`."""
    return evaluate(select_subset(corpus), condition, systems)


def load_talker_noise() -> Audio:
    """The speech of one built-in voice who is neither enrolled nor in the background."""
    voices = load_corpus("voices")
    speaker = next(name for name in voices.test.speakers if name not in voices.enrol.speakers)
    speech = AudioDataset(voices.test.of(speaker)).concatenate_audio(TALKER_LABEL)
    return load_noise(speech)


def compare_noises(corpus: Corpus) -> dict[str, dict[str, Result]]:
    """Evaluate `NOISE_COMPARISON_SYSTEMS` in three noises, from least to most like one voice.

    The result is keyed by the noise's label, and then by the system's name.
    """
    subset = select_subset(corpus)
    return {
        get_noise_label(noise): evaluate(
            subset, Condition(noise, NOISE_COMPARISON_SNR), NOISE_COMPARISON_SYSTEMS
        )
        for noise in (load_noise("street"), load_noise("babble"), load_talker_noise())
    }


def list_demo_systems() -> tuple[str, str, str]:
    """The Demo's compensated GMM, then an embedding system without and with compensation."""
    if has_model():
        return "ct-norm", "neural", "neural-ct-norm"
    return "ct-norm", "i-vector", "i-vector+pmc+ct-norm"


def run_demo_systems(
    corpus: Corpus, scenario: Scenario, snr: Decibels | None, systems: Sequence[str]
) -> list[OperatingPoint]:
    """Evaluate each of `systems` on the subset, at the threshold that it sets in quiet."""
    subset = select_subset(corpus)
    return [evaluate_at_quiet_threshold(subset, scenario, system, snr) for system in systems]
