"""Each stage of model-domain PMC for one Gaussian, and a Monte Carlo reference."""

from dataclasses import dataclass

import numpy as np

from spkexplore.audio.files import resample_audio
from spkexplore.audio.sound import Audio
from spkexplore.compensation.model_pmc import (
    METHODS,
    Gaussians,
    Method,
    PmcConfig,
    combine_means,
    combine_variances,
    scale_noise_model,
)
from spkexplore.compensation.noise_model import train_noise_model
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.errors import InputError
from spkexplore.features.hmm_front_end import DCT, STATIC_COUNT
from spkexplore.models.hmm.graph import group_pronunciations
from spkexplore.models.hmm.model import SILENCE
from spkexplore.systems.hmm.training import train_background_hmm
from spkexplore.units import Decibels

_DB_PER_NEPER = 10 / np.log(10)


@dataclass(frozen=True, eq=False)
class PmcSteps:
    """The `speech` and `noise` Gaussians, their combination by each method, and the mean and
    variance that Monte Carlo finds (`sampled`, statics only)."""

    speech: Gaussians
    noise: Gaussians
    combined: dict[Method, Gaussians]
    sampled: Gaussians

    def compute_mean_error(self, gaussians: Gaussians) -> Decibels:
        """How far its log spectrum lies from Monte Carlo's: the root mean square over bands."""
        difference = (gaussians.means[:STATIC_COUNT] - self.sampled.means) @ DCT
        return float(_DB_PER_NEPER * np.sqrt(np.mean(difference**2)))

    def compute_std_ratio(self, gaussians: Gaussians) -> float:
        """Its standard deviations over Monte Carlo's, as a geometric mean; 1 is right."""
        ratios = gaussians.variances[:STATIC_COUNT] / self.sampled.variances
        return float(np.exp(np.log(ratios).mean() / 2))


def sample_combination(
    speech: Gaussians, noise: Gaussians, *, sample_count: int = 4_000
) -> Gaussians:
    """Draw static cepstra from both, add their powers, and measure the result."""
    normal = np.random.default_rng(0).standard_normal((2, sample_count, STATIC_COUNT), np.float32)
    spectra = [
        (each.means[:STATIC_COUNT] + np.sqrt(each.variances[:STATIC_COUNT]) * steps) @ DCT
        for each, steps in zip((speech, noise), normal, strict=True)
    ]
    noisy = np.logaddexp(*spectra) @ DCT.T
    return Gaussians(noisy.mean(axis=0), noisy.var(axis=0))


def list_phones(corpus: Corpus, recording: Recording) -> dict[str, str]:
    """Each phone of the recording's text, with the first word that holds it."""
    table, words_by_phone = group_pronunciations(corpus.lexicon), dict[str, str]()
    for word in (recording.text or "").upper().split():
        for phone in table.get(word, [()])[0]:
            words_by_phone.setdefault(phone, word)
    return words_by_phone


def pmc_steps(corpus: Corpus, noise: Audio, snr: Decibels, phone: str) -> PmcSteps:
    """The heaviest Gaussian in the middle of a `phone`, with the noise model's heaviest."""
    hmm = train_background_hmm(AudioDataset(corpus.background), corpus.lexicon, None)
    phones = hmm.phones.tolist()
    if phone not in phones:
        raise InputError(f"{phone!r} is not a phone. The lexicon has {', '.join(phones[1:])}.")
    state = hmm.tying[SILENCE, phones.index(phone), SILENCE, 1]
    top_component = state, hmm.weights[state].argmax()
    speech = Gaussians(hmm.means[top_component], hmm.variances[top_component])
    model = train_noise_model(resample_audio(noise, corpus.rate))
    noise_gaussian = Gaussians(
        *(part[0, model.weights.argmax()] for part in scale_noise_model(model, (snr,)))
    )
    combined = {
        method: Gaussians(
            combine_means(speech, noise_gaussian, PmcConfig(method)),
            combine_variances(speech, noise_gaussian, PmcConfig(method)),
        )
        for method in METHODS
    }
    return PmcSteps(speech, noise_gaussian, combined, sample_combination(speech, noise_gaussian))
