"""One prompted phrase in full: its words in time, its true and decoded SNR, and its LLRs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.errors import InputError
from spkexplore.experiment.batch import EvaluationBatch, add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.trial import TrialInspection, inspect_trial
from spkexplore.features.front_end import HOP
from spkexplore.features.hmm_front_end import compute_frame_times
from spkexplore.models.hmm.chain import find_nearest_levels
from spkexplore.systems.base import Scores, System
from spkexplore.systems.hmm.decoding import Decoded, DecodedPhrase
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Seconds


class Word(NamedTuple):
    text: str
    start: Seconds
    end: Seconds


@dataclass(frozen=True, eq=False)
class PhraseTrial:
    """A `trial` with its decoded `phrase`, whose `frame_llrs` cover every model."""

    system: System
    trial: TrialInspection
    phrase: DecodedPhrase

    @property
    def batch(self) -> EvaluationBatch:
        return self.trial.batch

    @property
    def claim(self) -> str:
        return self.trial.claim

    @property
    def decoded(self) -> Decoded:
        return self.phrase.decoded

    @property
    def frame_llrs(self) -> Array:
        """(frame_count, model_count), in nats."""
        return self.phrase.frame_llrs

    @property
    def scores(self) -> Scores:
        """The row that `evaluate` gives for this test."""
        return self.trial.scores[self.system.name]

    @property
    def recording(self) -> Recording:
        return self.batch.tests.recordings[0]

    @property
    def speakers(self) -> tuple[str, ...]:
        return self.trial.speakers

    @property
    def column(self) -> int:
        return self.trial.column

    @property
    def score(self) -> float:
        return float(self.scores.final[0, self.column])

    @property
    def rank(self) -> int:
        """The claim's rank among all the models, from 1."""
        return int((self.scores.final[0] > self.scores.final[0, self.column]).sum()) + 1

    @cached_property
    def noisy(self) -> Audio:
        return self.batch.tests.concatenate_audio("noisy phrase")

    @property
    def times(self) -> Array:
        return compute_frame_times(len(self.frame_llrs))

    @cached_property
    def words(self) -> list[Word]:
        """The time of each word on the background model's best path."""
        graph, lattice = self.decoded.graph, self.decoded.lattice
        word_times = zip(
            graph.word_of_node[lattice.node[lattice.find_best_path()]], self.times, strict=True
        )
        runs = (
            (word, [time for _, time in run]) for word, run in groupby(word_times, lambda x: x[0])
        )
        return [
            Word(graph.words[word], float(times[0] - HOP / 2), float(times[-1] + HOP / 2))
            for word, times in runs
            if word >= 0
        ]

    @property
    def true_snr(self) -> Array | None:
        """At each frame, in decibels; None if no noise was added."""
        return _compute_true_snr(self.batch, self.recording, len(self.frame_llrs))

    @property
    def decoded_snr(self) -> Array | None:
        """The same as the system decoded it; None if it has no model of the noise."""
        return None if self.decoded.model.noise is None else self.decoded.snr_track

    @property
    def within_one_level(self) -> float | None:
        """The percentage of frames whose decoded level is the true one or its neighbour."""
        if self.true_snr is None or self.decoded_snr is None:
            return None
        return float(100 * _is_within_one_level(self.phrase, self.true_snr).mean())

    @property
    def selected_noise(self) -> str | None:
        return self.phrase.selected_noise


def _compute_true_snr(batch: EvaluationBatch, test: Recording, frame_count: int) -> Array | None:
    if batch.true_noise is None:
        return None
    times = compute_frame_times(frame_count)
    return batch.true_noise.compute_snr_track(times, len(test.pcm), test.noise_seed_index)


def _is_within_one_level(phrase: DecodedPhrase, true_snr: Array) -> Array:
    levels = sorted({*phrase.levels, *phrase.decoded.chain.levels})
    decoded_indices = find_nearest_levels(phrase.decoded.snr_track, levels)
    return abs(decoded_indices - find_nearest_levels(true_snr, levels)) <= 1


def inspect_phrase(
    corpus: Corpus,
    condition: Condition,
    system: str | System = "composite-hmm",
    *,
    test: int | Recording,
    claim: str,
    guests: Sequence[Recording] = (),
    settings: Settings = DEFAULT_SETTINGS,
) -> PhraseTrial:
    """Decode one test exactly as `evaluate` would. The arguments are those of `inspect_trial`;
    a recording from elsewhere needs its `text`, and so do the `guests`."""
    system = get_system(system)
    trial = inspect_trial(
        corpus, condition, system, test=test, claim=claim, guests=guests, settings=settings
    )
    segment, decode = trial.get_run(system).segments[-1], system.pipeline.backend.decode_tests
    phrases = [p for each in segment.model_sets for p in decode(each.models, segment.tests)]
    frame_llrs = np.hstack([phrase.frame_llrs for phrase in phrases])
    return PhraseTrial(system, trial, phrases[0]._replace(frame_llrs=frame_llrs))


def compute_tracking_accuracy(
    corpus: Corpus,
    condition: Condition,
    system: str | System = "composite-hmm",
    settings: Settings = DEFAULT_SETTINGS,
) -> float:
    """`PhraseTrial.within_one_level` over the frames of all the tests, with a pooled estimate."""
    engine, batch = Engine(get_system(system), settings), build_batch(corpus, condition, settings)
    if batch.true_noise is None:
        raise InputError("condition must have a noise and an SNR to track, got clean speech.")
    (segment,) = engine.build_segments(add_noise_estimate(batch, settings))
    phrases = engine.pipeline.backend.decode_tests(segment.model_sets[0].models, segment.tests)
    matches = []
    for test, phrase in zip(batch.tests.recordings, phrases, strict=True):
        true_snr = np.asarray(_compute_true_snr(batch, test, len(phrase.frame_llrs)))
        matches.append(_is_within_one_level(phrase, true_snr))
    return float(100 * np.concatenate(matches).mean())
