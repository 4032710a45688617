"""Decoding a test with the background HMM in noise, and scoring every speaker on its lattice.

The background model makes every decision about the noise (its kind, level and dynamics), and each
speaker's model is scored under the same decisions. So no claim gains by modelling the noise well.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from spkexplore.audio.level import REFERENCE_POWER, compute_active_level
from spkexplore.audio.sound import Audio, compute_power
from spkexplore.compensation.model_pmc import CompensatedHmm, PmcConfig, compensate_hmm
from spkexplore.features.hmm_front_end import apply_gain
from spkexplore.models.gmm import Gmm
from spkexplore.models.hmm.chain import SnrChain, build_single_level_chain
from spkexplore.models.hmm.graph import Graph
from spkexplore.models.hmm.lattice import Lattice, decode_lattice, reestimate_chain
from spkexplore.models.hmm.model import Hmm
from spkexplore.models.hmm.speakers import LlrTerms, compute_lattice_llrs
from spkexplore.models.hmm.trellis import Densities, compute_densities, run_forward_pass
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Decibels, Frames, Hertz, Samples

LEVEL_STEP: Decibels = 6.0
_MAX_GAIN: Decibels = 24.0
_SNR_SELECTION_BEAM = 9.0  # Wide enough to find the likeliest level.
_SPEAKER_BATCH_SIZE = 63  # Bounds the memory for any number of speakers.


@dataclass(frozen=True, eq=False)
class Decoded:
    """The background model's decoding of one test: its `noise` index and its SNR `chain`."""

    frames: Frames
    graph: Graph
    noise: int
    model: CompensatedHmm
    chain: SnrChain
    lattice: Lattice

    @property
    def snr_posteriors(self) -> Array:
        """(frame_count, level_count), over `chain.levels`."""
        return self.lattice.compute_level_posteriors(len(self.chain.levels))

    @property
    def snr_track(self) -> Array:
        """(frame_count,) the likeliest level at each frame, in decibels."""
        return np.array(self.chain.levels)[self.snr_posteriors.argmax(axis=1)]

    @property
    def speech_frames(self) -> float:
        """The expected number of frames within words."""
        is_word = self.graph.word_of_node[self.lattice.node] >= 0
        return float(self.lattice.occupancy[is_word].sum())


class DecodedPhrase(NamedTuple):
    """A decoding with its `frame_llrs` (frame_count, model_count) in nats, the system's SNR
    `levels`, and the name of the noise that it selected, if it had a choice."""

    decoded: Decoded
    frame_llrs: Array
    levels: tuple[Decibels, ...]
    selected_noise: str | None


@dataclass(frozen=True, eq=False)
class Decoder:
    """`states` of the background model, compensated for each of `noises` (None is no noise).

    With `select_level`, one of the chain's levels is chosen for the whole phrase. With
    `search_gain`, the speech level is treated as unknown.
    """

    hmm: Hmm
    states: Array
    noises: list[Gmm | None]
    chain: SnrChain
    pmc: PmcConfig
    select_level: bool
    search_gain: bool
    chain_iterations: int
    beam: float
    _models: dict[tuple[int, tuple[Decibels, ...]], CompensatedHmm] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for noise in range(len(self.noises)):  # Before threads would each compute them.
            self._get_model(noise, self.chain)

    def _get_model(self, noise: int, chain: SnrChain) -> CompensatedHmm:
        if (key := (noise, chain.levels)) not in self._models:
            model = compensate_hmm(
                self.hmm, self.states, self.noises[noise], chain.levels, self.pmc
            )
            self._models.setdefault(key, model)
        return self._models[key]

    def decode_phrase(self, graph: Graph, frames: Frames) -> Decoded:
        hmm, chain, noise, gain = self.hmm, self.chain, 0, 0.0

        def get_densities(noise: int, chain: SnrChain, gain: Decibels) -> Densities:
            emissions = self._get_model(noise, chain).emissions
            return compute_densities(emissions, graph.get_states(hmm), apply_gain(frames, gain))

        @cache
        def compute_likelihood(noise: int, gain: Decibels) -> float:
            densities = get_densities(noise, self.chain, gain)
            return run_forward_pass(hmm, graph, densities, self.chain).log_likelihood

        if len(self.noises) > 1:
            noise = max(range(len(self.noises)), key=lambda index: compute_likelihood(index, 0.0))
        if len(chain.levels) > 1 and self.search_gain:
            gain = _search_gain(partial(compute_likelihood, noise))
        if len(chain.levels) > 1 and self.select_level:
            densities = get_densities(noise, chain, gain)
            lattice = decode_lattice(hmm, graph, densities, chain, beam=_SNR_SELECTION_BEAM)
            level_index = lattice.compute_level_posteriors(len(chain.levels))[0].argmax()
            chain = build_single_level_chain(chain.levels[level_index])
        densities = get_densities(noise, chain, gain)
        if len(chain.levels) > 1:
            chain = reestimate_chain(hmm, graph, densities, chain, iterations=self.chain_iterations)
        lattice = decode_lattice(hmm, graph, densities, chain, beam=self.beam)
        model = self._get_model(noise, chain)
        return Decoded(apply_gain(frames, gain), graph, noise, model, chain, lattice)


def normalise_level(noisy: Samples, rate: Hertz, estimate: Audio | None) -> Samples:
    """Scale `noisy` to the power of reference-level speech plus `estimate`."""
    expected = REFERENCE_POWER * compute_active_level(noisy, rate).activity
    expected += compute_power(estimate.samples) if estimate else 0.0
    return noisy * np.float32(np.sqrt(expected / compute_power(noisy)))


def _search_gain(likelihood: Callable[[Decibels], float]) -> Decibels:
    """Hill-climb to the likeliest gain. Noise bursts count as speech in any measure of power, so
    the initial level can be 20 dB too low."""
    gain = 0.0
    while gain < _MAX_GAIN and likelihood(gain + LEVEL_STEP) > likelihood(gain):
        gain += LEVEL_STEP
    return max((gain, gain - LEVEL_STEP / 2, gain + LEVEL_STEP / 2), key=likelihood)


def score_speakers(tests: list[Decoded], speaker_means: Array) -> list[Array]:
    """Each test's (frame_count, model_count) LLRs. Only the Gaussians in use are compensated."""
    columns: dict[Decoded, list[Array]] = {test: [] for test in tests}

    def append_llrs(terms: LlrTerms, test: Decoded) -> None:
        columns[test].append(compute_lattice_llrs(test.lattice, test.frames, terms))

    for model in dict.fromkeys(test.model for test in tests):
        group = [test for test in tests if test.model is model]
        gaussians = np.flatnonzero(np.bincount(np.concatenate([t.lattice.gaussian for t in group])))
        for start in range(0, len(speaker_means), _SPEAKER_BATCH_SIZE):
            means = speaker_means[start : start + _SPEAKER_BATCH_SIZE]
            map_threads(partial(append_llrs, model.compute_speaker_terms(means, gaussians)), group)
    return [np.hstack(columns[test]) for test in tests]
