"""The text-dependent backend: a likelihood ratio on the prompted text, in modelled noise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from spkexplore.audio.files import resample_audio
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import SNR_RANGE
from spkexplore.audio.sound import Audio
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.compensation.model_pmc import PmcConfig
from spkexplore.compensation.noise_model import train_noise_model
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Lexicon, Recordings
from spkexplore.features.hmm_front_end import compute_frame_times, extract_hmm_features
from spkexplore.models.gmm import Gmm
from spkexplore.models.hmm.chain import (
    SLIDES_CHAIN,
    SnrChain,
    build_single_level_chain,
    prepend_level,
    sticky_chain,
)
from spkexplore.models.hmm.graph import Graph
from spkexplore.models.hmm.lattice import BEAM, SINGLE_LEVEL_CHAIN
from spkexplore.models.hmm.model import Hmm
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import EnrolmentData, FrameInspection, RawScores, System
from spkexplore.systems.hmm.decoding import (
    LEVEL_STEP,
    DecodedPhrase,
    Decoder,
    normalise_level,
    score_speakers,
)
from spkexplore.systems.hmm.training import (
    adapt_speaker_means,
    build_graphs,
    extract_phrase_features,
    find_length_errors,
    select_decodable,
    train_background_hmm,
)
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Frames, Hertz, Seconds

_BATCH_DURATION: Seconds = 150  # Test speech decoded at once, which bounds the memory.
# In noise, a speaker's best path can lie far from a clean background model's. A narrow beam would
# overstate the clean system's errors, and with one level a wide beam is cheap.
_CLEAN_BEAM = 300.0


@dataclass(frozen=True)
class HmmSystem(System["HmmModels"]):
    """Its raw score is the log-likelihood ratio per frame of speech. Its test details are
    `decoded_snr`, the median of the decoded track, and `noise_choice`, an index into `noises`.

    Attributes
    ----------
    snr : `ignored` leaves the models clean, and `matched` retrains them with the enrolment's
        compensation. `estimated` compensates for the level nearest the noise estimate's,
        `selected` for the likeliest of the chain's, and `tracked` follows the chain.
    chain : The levels and their transitions. A higher level is added if the estimate needs it.
    chain_iterations : Baum-Welch iterations that fit the transitions to each test.
    noises : Select among these noises by likelihood, and use no estimate.
    beam : In noise, speakers are scored where the background posterior is above exp(−beam).
    """

    snr: Literal["ignored", "matched", "estimated", "selected", "tracked"] = "ignored"
    pmc: PmcConfig = field(default_factory=PmcConfig)
    chain: SnrChain = SLIDES_CHAIN
    chain_iterations: int = 0
    noises: tuple[str | Audio, ...] = ()
    beam: float = BEAM
    name = "hmm"
    needs_transcripts = True

    def __post_init__(self) -> None:
        vars(self)["uses_estimate"] = self.snr not in ("ignored", "matched") and not self.noises

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> HmmModels:
        return HmmModels(self, data, settings.relevance)

    def score_impostors(
        self, models: HmmModels, background: AudioDataset, variant: int
    ) -> RawScores:
        return models.score_tests(select_decodable(background, models.data.lexicon))

    def find_unusable_recordings(self, recordings: Recordings, lexicon: Lexicon) -> dict[int, str]:
        return find_length_errors(recordings, lexicon)

    def decode_tests(self, models: HmmModels, tests: AudioDataset) -> Iterable[DecodedPhrase]:
        return models.decode_tests(tests)

    def inspect_frames(
        self, models: HmmModels, test: AudioDataset, model_index: int
    ) -> FrameInspection:
        ((decoded, llrs, *_),) = models.decode_tests(test)
        scale = len(llrs) / decoded.speech_frames  # The mean frame score is then the raw score.
        return FrameInspection(compute_frame_times(len(llrs)), decoded.frames, llrs * scale)


@dataclass(frozen=True, eq=False)
class HmmModels:
    """The background HMM and the speakers' means. They keep the decoding of a single test."""

    system: HmmSystem
    data: EnrolmentData
    relevance: float
    _decoded: dict[str, list[DecodedPhrase]] = field(default_factory=dict, repr=False)

    def train_models(self) -> tuple[Hmm, Array]:
        """The background HMM, and the means (model_count, state_count, component_count, dim)."""
        data, enrolment = self.data, self.data.enrolment
        noise: Any = data.compensation if self.system.snr == "matched" else None
        if noise:  # The tests' noise at their SNR, but other segments of it.
            noise, enrolment = replace(noise, seed=noise.seed + 1), data.uncompensated_enrolment
        hmm = train_background_hmm(data.background, data.lexicon, noise)
        arguments = (data.background, enrolment, data.lexicon, noise, self.relevance)
        return hmm, adapt_speaker_means(*arguments).means

    @property
    def estimate(self) -> Audio | None:
        """The noise to compensate the models for, unless the enrolment audio already has it."""
        return None if self.data.compensation else self.data.noise_estimate

    def score_tests(self, tests: AudioDataset) -> RawScores:
        """A test whose length does not fit its text scores 0, and the engine leaves it out."""
        errors = find_length_errors(tests.recordings, self.data.lexicon)
        rows = [index for index in range(len(tests)) if index not in errors]
        values = np.zeros((len(tests), len(self.data.enrolment.recordings.model_ids)), np.float32)
        snrs, choices = np.full(len(tests), np.nan), np.zeros(len(tests), int)
        phrases = self.decode_tests(tests.select(rows) if errors else tests) if rows else ()
        for row, (decoded, llrs, *_) in zip(rows, phrases, strict=True):
            values[row] = llrs.sum(axis=0) / decoded.speech_frames  # Pauses do not dilute a score.
            snrs[row], choices[row] = np.median(decoded.snr_track), decoded.noise
        details = {"decoded_snr": snrs} if self.system.noises or self.estimate else {}
        return RawScores(
            values, details | ({"noise_choice": choices} if self.system.noises else {})
        )

    def decode_tests(self, tests: AudioDataset) -> Iterable[DecodedPhrase]:
        if len(tests) > 1:
            return self._decode_batches(tests)
        key = compute_cache_key(tests).digest
        if key not in self._decoded:
            self._decoded[key] = list(self._decode_batches(tests))
        return self._decoded[key]

    def _decode_batches(self, tests: AudioDataset) -> Iterator[DecodedPhrase]:
        graphs, system = build_graphs(tests.recordings, self.data.lexicon), self.system
        hmm, speaker_means = self.train_models()
        decoder = self._build_decoder(hmm, graphs, tests.rate)
        names = [noise if isinstance(noise, str) else noise.name for noise in system.noises]
        batch_indices = np.cumsum([test.seconds for test in tests.recordings]) // _BATCH_DURATION
        for batch_index in np.unique(batch_indices):
            rows = np.flatnonzero(batch_indices == batch_index).tolist()
            features = self._extract_features(tests.select(rows), decoder.search_gain)
            pairs = zip((graphs[row] for row in rows), features, strict=True)
            batch = map_threads(lambda pair: decoder.decode_phrase(*pair), pairs)
            for decoded, llrs in zip(batch, score_speakers(batch, speaker_means), strict=True):
                name = names[decoded.noise] if names else None
                yield DecodedPhrase(decoded, llrs, system.chain.levels, name)

    def _extract_features(self, tests: AudioDataset, is_level_unknown: bool) -> list[Frames]:
        if not is_level_unknown:
            return extract_phrase_features(tests)
        rate, estimate = tests.rate, self.estimate
        return map_threads(
            lambda i: extract_hmm_features(
                normalise_level(tests.load_samples(i), rate, estimate), rate
            ),
            range(len(tests)),
        )

    def _build_decoder(self, hmm: Hmm, graphs: list[Graph], rate: Hertz) -> Decoder:
        system, estimate = self.system, self.estimate
        is_tracked = system.snr == "tracked"
        noises: list[Gmm | None] = [_train_listed_noise(n, rate, is_tracked) for n in system.noises]
        if not noises:
            noises = [train_noise_model(estimate, normalise_level=is_tracked) if estimate else None]
        return Decoder(
            hmm,
            states=np.concatenate([graph.get_states(hmm) for graph in graphs]),
            noises=noises,
            chain=self._build_chain(),
            pmc=system.pmc,
            select_level=system.snr == "selected",
            search_gain=bool(system.noises or (estimate and self.data.is_blind)),
            chain_iterations=system.chain_iterations,
            beam=system.beam if estimate or system.noises else max(system.beam, _CLEAN_BEAM),
        )

    def _build_chain(self) -> SnrChain:
        chain, estimate = self.system.chain, self.estimate
        if estimate is None and not self.system.noises:
            return SINGLE_LEVEL_CHAIN
        if estimate is not None:
            level = LEVEL_STEP * round(compute_implied_snr(estimate.samples) / LEVEL_STEP)
            level = float(np.clip(level, *SNR_RANGE))
            if self.system.snr == "estimated":
                return build_single_level_chain(level)
            if len(chain.levels) > 1 and level > max(chain.levels):
                chain = prepend_level(chain, level)
        return sticky_chain(1.0, chain.levels) if self.system.snr == "selected" else chain


@memoize
def _train_listed_noise(noise: str | Audio, rate: Hertz, normalise_level: bool) -> Gmm:
    return train_noise_model(
        resample_audio(load_noise(noise), rate), normalise_level=normalise_level
    )
