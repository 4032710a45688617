"""Model-domain parallel model combination (Gales and Young 1996), as Wong and Russell use it.

Speech and noise add in linear power, and the models are cepstral. So each pair of Gaussians is
mapped to the log spectrum and then to the linear spectrum, added, and mapped back.

- `log-add` treats each Gaussian as a point, and keeps the speech's variances.
- `log-normal` approximates the sum of two log-normal powers as log-normal, by moment matching.

The slides also apply log-add to the covariances, which is undefined. Their g scales power, so it
is the square of the waveform's gain. Leading axes broadcast; the last holds the 39 features.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from spkexplore.features.hmm_front_end import BAND_COUNT, DCT, STATIC_COUNT, apply_gain
from spkexplore.models.gmm import Gmm
from spkexplore.models.hmm.model import Emissions, Hmm
from spkexplore.models.hmm.speakers import LlrTerms, fill_llr_terms
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Decibels

type Method = Literal["log-add", "log-normal"]
METHODS: tuple[Method, ...] = ("log-add", "log-normal")

_STATIC = slice(STATIC_COUNT)
_DERIVATIVES = (slice(STATIC_COUNT, 2 * STATIC_COUNT), slice(2 * STATIC_COUNT, None))
_I, _J = np.triu_indices(BAND_COUNT)
_PAIRS = DCT[:, _I] * DCT[:, _J]  # Cepstral variances to the covariance of each pair of bands,
_FROM_PAIRS = (_PAIRS * np.where(_I == _J, 1, 2)).T.astype(np.float32)  # and back.
_JACOBIAN = np.einsum("ib,jb->bij", DCT, DCT).reshape(BAND_COUNT, -1)
_BLOCK_MEANS = 8_192  # Means combined in one block, sized for the CPU cache.


class Gaussians(NamedTuple):
    """Diagonal Gaussians in the cepstrum: `means` and `variances`, (..., 39)."""

    means: Array
    variances: Array


@dataclass(frozen=True)
class PmcConfig:
    """The `method` for the statics, and whether the `derivatives` are compensated too."""

    method: Method = "log-normal"
    derivatives: bool = False


def convert_to_log_spectrum(gaussians: Gaussians) -> Gaussians:
    """Return the mean and variance of each band's log power, as (..., BAND_COUNT)."""
    return Gaussians(
        gaussians.means[..., _STATIC] @ DCT, gaussians.variances[..., _STATIC] @ DCT**2
    )


def compute_mean_power(gaussians: Gaussians, method: Method) -> Array:
    """Return each band's linear power: exp(μ + σ² / 2) for log-normal, and exp(μ) for log-add."""
    means, variances = convert_to_log_spectrum(gaussians)
    return np.exp(means + variances / 2 if method == "log-normal" else means)


def combine_means(speech: Gaussians, noise: Gaussians, pmc: PmcConfig) -> Array:
    """Return the means of the noisy speech, as (..., 39)."""
    speech_power = compute_mean_power(speech, pmc.method)
    total = speech_power + compute_mean_power(noise, pmc.method)
    speech_fraction = speech_power / total
    if pmc.method == "log-normal":
        relative_variances = [
            np.expm1(convert_to_log_spectrum(each).variances) for each in (speech, noise)
        ]
        total /= np.sqrt(
            1
            + speech_fraction**2 * relative_variances[0]
            + (1 - speech_fraction) ** 2 * relative_variances[1]
        )
    means = np.broadcast_to(
        speech.means, (*speech_fraction.shape[:-1], speech.means.shape[-1])
    ).copy()
    means[..., _STATIC] = np.log(total) @ DCT.T
    if pmc.derivatives:  # Δlog(S + N) weights Δlog S and Δlog N by their fractions of the power.
        for part in _DERIVATIVES:
            difference = (speech.means[..., part] - noise.means[..., part]) @ DCT
            means[..., part] = noise.means[..., part] + (speech_fraction * difference) @ DCT.T
    return means


def combine_variances(speech: Gaussians, noise: Gaussians, pmc: PmcConfig) -> Array:
    """Return the variances of the noisy speech, as (..., 39)."""
    speech_power = compute_mean_power(speech, pmc.method)
    speech_fraction = speech_power / (speech_power + compute_mean_power(noise, pmc.method))
    sources = ((speech, speech_fraction), (noise, 1 - speech_fraction))
    variances = np.broadcast_to(
        speech.variances, (*speech_fraction.shape[:-1], 3 * STATIC_COUNT)
    ).copy()
    if pmc.method == "log-normal":
        relative_covariance = sum(
            weight[..., _I] * weight[..., _J] * np.expm1(each.variances[..., _STATIC] @ _PAIRS)
            for each, weight in sources
        )
        min_variances = 0.1 * np.minimum(speech.variances, noise.variances)[..., _STATIC]
        variances[..., _STATIC] = np.maximum(
            np.log(1 + relative_covariance) @ _FROM_PAIRS, min_variances
        )
    if pmc.derivatives:
        variances[..., STATIC_COUNT:] = 0
        for each, weight in sources:
            gains = (weight @ _JACOBIAN).reshape(
                *speech_fraction.shape[:-1], STATIC_COUNT, STATIC_COUNT
            ) ** 2
            for part in _DERIVATIVES:
                variances[..., part] += np.einsum(
                    "...ij,...j->...i", gains, each.variances[..., part]
                )
    return variances


def scale_noise_model(noise: Gmm, levels: tuple[Decibels, ...]) -> Gaussians:
    """Scale a K-component `noise` model for 0 dB SNR to each of L `levels`, as (L, K, 39)."""
    means = np.array([apply_gain(noise.means, -level) for level in levels], np.float32)
    return Gaussians(means, np.broadcast_to(noise.variances.astype(np.float32), means.shape))


@dataclass(frozen=True, eq=False)
class CompensatedHmm:
    """A subset of the general model's states, combined with `noise` unless that is None.

    A state's C speech components and K noise components give C × K, with the noise index fastest.
    """

    hmm: Hmm
    noise: Gaussians | None
    pmc: PmcConfig
    emissions: Emissions

    def compute_speaker_terms(self, speaker_means: Array, gaussians: Array) -> LlrTerms:
        """Compensate `speaker_means` (N, S, C, D) for only these `gaussians` of `emissions`."""
        hmm, emissions, feature_dim = self.hmm, self.emissions, self.hmm.means.shape[-1]
        all_means = np.concatenate([hmm.means[None], speaker_means], dtype=np.float32)
        terms = np.empty((len(gaussians), len(all_means), feature_dim + 1), np.float32)
        noise_component_count = emissions.weights.shape[2] // hmm.weights.shape[1]

        def fill_block(block: slice) -> None:
            row, level, pair = np.unravel_index(gaussians[block], emissions.weights.shape)
            state, (component, noise_component) = (
                emissions.states[row],
                np.divmod(pair, noise_component_count),
            )
            means = np.moveaxis(all_means, 0, 2)[state, component]
            if self.noise is not None:
                speech = Gaussians(means, hmm.variances[state, component, None].astype(np.float32))
                noise = Gaussians(*(part[level, noise_component, None] for part in self.noise))
                means = combine_means(speech, noise, self.pmc)
            variances = emissions.variances[row, level, pair, None].astype(np.float32)
            fill_llr_terms(means, variances, terms[block])

        block_size = max(_BLOCK_MEANS // len(all_means), 1)
        map_threads(
            fill_block,
            [slice(start, start + block_size) for start in range(0, len(gaussians), block_size)],
        )
        return LlrTerms(gaussians, terms)


def compensate_hmm(
    hmm: Hmm, states: Array, noise: Gmm | None, levels: tuple[Decibels, ...], pmc: PmcConfig
) -> CompensatedHmm:
    """Combine `states` with a `noise` model for 0 dB SNR, at each of the SNR `levels` in dB."""
    if noise is None:
        return CompensatedHmm(hmm, None, pmc, hmm.emissions)
    states, scaled = np.unique(states), scale_noise_model(noise, levels)
    added = Gaussians(*(part[:, None] for part in scaled))

    def combine_states(block_states: Array) -> tuple[Array, Array]:
        parts = (hmm.means, hmm.variances)
        speech = Gaussians(
            *(part[block_states, None, :, None].astype(np.float32) for part in parts)
        )
        return combine_means(speech, added, pmc), combine_variances(speech, added, pmc)

    blocks = map_threads(combine_states, np.array_split(states, -(-len(states) // 8)))
    shape = (len(states), len(levels), hmm.weights.shape[1] * len(noise.weights))
    means, variances = (np.concatenate(x).reshape(*shape, -1) for x in zip(*blocks, strict=True))
    weights = (hmm.weights[states, :, None] * noise.weights).reshape(len(states), 1, -1)
    emissions = Emissions(states, np.broadcast_to(weights, shape), means, variances)
    return CompensatedHmm(hmm, scaled, pmc, emissions)
