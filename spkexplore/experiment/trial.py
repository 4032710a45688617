"""One trial in full: its audio, frames, models and scores, for any system."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spkexplore.audio.sound import NARROW_RATE, Audio
from spkexplore.audio.speech import is_narrowband
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.corpus.recordings import Corpus, Recording, Recordings, assign_indices
from spkexplore.errors import InputError
from spkexplore.experiment.batch import EvaluationBatch, add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine, ModelSet, Segment
from spkexplore.experiment.evaluation import evaluate, prepare_corpus
from spkexplore.models.gmm import Gmm
from spkexplore.systems.base import FrameInspection, Scores, System
from spkexplore.systems.registry import Systems, get_system, resolve_systems
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Decibels, Frames

_EXTRA_ENROLMENT_SEED_INDEX = 10_000_000  # Above any corpus's noise seed indices.


@dataclass(frozen=True, eq=False)
class SystemRun:
    """One system on one trial, with the models that score it."""

    engine: Engine
    batch: EvaluationBatch
    _frames: dict[int, FrameInspection | None] = field(default_factory=dict, repr=False)

    @cached_property
    def segments(self) -> list[Segment]:
        return self.engine.build_segments(self.batch)

    @cached_property
    def scores(self) -> Scores:
        batch, engine = self.batch, self.engine
        tests = batch.tests.recordings
        if unusable := engine.pipeline.backend.find_unusable_recordings(tests, batch.lexicon):
            raise InputError(unusable[0])
        return engine.score_batch(batch, self.segments)

    def locate_model(self, column: int) -> tuple[ModelSet, int]:
        """The last segment's model set that holds the model of `column`, and its index there."""
        corpus_count = len(self.batch.enrolment.recordings.model_ids)
        is_extra = column >= corpus_count
        return self.segments[-1].model_sets[is_extra], column - is_extra * corpus_count

    def get_frames(self, column: int) -> FrameInspection | None:
        """The frames of the last segment, with frame scores against every model."""
        if column not in self._frames:
            self._frames[column] = self._inspect_frames(column)
        return self._frames[column]

    def _inspect_frames(self, column: int) -> FrameInspection | None:
        (claimed, index), segment = self.locate_model(column), self.segments[-1]
        inspections = [
            self.engine.pipeline.backend.inspect_frames(
                each.models, segment.tests, index if each is claimed else 0
            )
            for each in segment.model_sets
        ]
        frames = inspections[segment.model_sets.index(claimed)]
        columns = [
            each.frame_scores for each in inspections if each and each.frame_scores is not None
        ]
        return replace(frames, frame_scores=np.hstack(columns)) if frames and columns else frames


@dataclass(frozen=True, eq=False)
class TrialInspection:
    """One test against every model. `scores` holds one row for each system, by name.

    The `get_` methods take any system, and run it on this trial if it has not been run.
    """

    batch: EvaluationBatch
    settings: Settings
    claim: str
    scores: dict[str, Scores] = field(default_factory=dict)
    _runs: dict[str, SystemRun] = field(default_factory=dict, repr=False)

    @property
    def speakers(self) -> tuple[str, ...]:
        """The model of each score column."""
        return self.batch.model_ids

    @property
    def column(self) -> int:
        """The index of the claim in `speakers`."""
        return self.speakers.index(self.claim)

    @property
    def estimated_snr(self) -> Decibels | None:
        return compute_implied_snr(self.batch.estimate.samples) if self.batch.estimate else None

    def score(self, system: str, *, raw: bool = False) -> float:
        """The claim's score."""
        scores = self._get_scores(system)
        return float((scores.raw if raw else scores.final)[0, self.column])

    def ranking(self, system: str) -> list[tuple[str, float]]:
        """Every model with its score, highest first."""
        row, speakers = self._get_scores(system).final[0], self.speakers
        return [(speakers[column], float(row[column])) for column in np.argsort(-row)]

    def get_run(self, system: str | System) -> SystemRun:
        run = self._runs.get(system) if isinstance(system, str) else None
        if run is None:
            system = get_system(system)
            run = self._runs.get(system.name)
            if run is None or (run.engine.system is not system and run.engine.system != system):
                run = SystemRun(Engine(system, self.settings), self.batch)
                self._runs.setdefault(system.name, run)
        return run

    def get_test_audio(self, system: str | System = "gmm-ubm") -> Audio:
        """The noisy test, after any denoising."""
        return self.get_run(system).engine.process_tests(self.batch).concatenate_audio("test")

    def get_enrolment_audio(self, system: str | System = "gmm-ubm") -> Audio:
        """The claimed model's enrolment, after any compensation of the audio."""
        run = self.get_run(system)
        model_set, index = run.locate_model(self.column)
        backend, test = run.engine.pipeline.backend, run.segments[-1].tests
        transform = backend.get_enrolment_transform(model_set.models, test)
        enrolment = model_set.data.enrolment.select_model(index).with_transforms(transform)
        return enrolment.concatenate_audio("enrolment")

    def get_test_frames(self, system: str | System = "gmm-ubm") -> tuple[Array, Frames]:
        """The times of the test's scored frames, in seconds, and their feature vectors."""
        frames = self._get_frames(system)
        return frames.times, frames.test_frames

    def get_enrolment_frames(self, system: str | System = "gmm-ubm") -> Frames:
        """The feature vectors from which the claimed model was built."""
        return self._require(self._get_frames(system).enrolment_frames, system, "enrolment frames")

    def get_gmms(self, system: str | System = "gmm-ubm") -> tuple[Gmm, Gmm]:
        """The UBM for this test, and the claimed model that was adapted from it."""
        return self._require(self._get_frames(system).gmms, system, "MAP-adapted UBM")

    def get_frame_scores(self, system: str | System = "gmm-ubm") -> Array:
        """(frame_count, model_count): each frame's score for each model."""
        return self._require(self._get_frames(system).frame_scores, system, "frame scores")

    def _get_frames(self, system: str | System) -> FrameInspection:
        return self._require(self.get_run(system).get_frames(self.column), system, "frames")

    def _require[Value](self, value: Value | None, system: str | System, label: str) -> Value:
        if value is None:
            raise InputError(f"{self.get_run(system).engine.system.title} has no {label} to show.")
        return value

    def _get_scores(self, system: str) -> Scores:
        if system not in self.scores:
            raise InputError(f"This trial was scored by {', '.join(self.scores)}, not {system}.")
        return self.scores[system]


def inspect_trial(
    corpus: Corpus | str | os.PathLike[str],
    condition: Condition,
    systems: Systems,
    *,
    test: int | Recording,
    claim: str,
    guests: Sequence[Recording] = (),
    settings: Settings = DEFAULT_SETTINGS,
) -> TrialInspection:
    """Score one test exactly as `evaluate` would, and keep the models that scored it.

    Parameters
    ----------
    test : An index into `corpus.test`, or a recording from elsewhere. For one that is already
        noisy, use `Condition(estimate="blind")`.
    claim : An enrolled model, or the `speaker` of some of `guests`.
    guests : Recordings of further speakers to enrol. They never join the cohort.

    If a guest, or a test from elsewhere, is narrowband, everything is analysed at 8 kHz.
    """
    corpus = prepare_corpus(corpus, condition, settings)
    recording = _get_test_recording(corpus, test)
    external = [*guests, *([] if recording in corpus.test else [recording])]
    if any(is_narrowband(each.audio) for each in external):
        settings = replace(settings, rate=NARROW_RATE)
    if repeated := {guest.speaker for guest in guests} & set(corpus.enrol.model_ids):
        raise InputError(
            f"The corpus already has a speaker named {min(repeated)}. Use another name."
        )
    batch = build_trial_batch(corpus, condition, settings, recording, guests)
    if claim not in batch.model_ids:
        raise InputError(f"claim must be an enrolled speaker, got {claim!r}.")
    trial = TrialInspection(batch, settings, claim)
    for system in resolve_systems(systems):
        run = trial.get_run(system)
        if _is_row_wise(run):
            scores = run.engine.finish_scores(run.scores, batch.tests.recordings, batch.model_ids)
        elif external:
            raise InputError(
                f"{system.name} combines the scores of different tests, so it cannot score a "
                "recording from outside the corpus."
            )
        else:
            final = evaluate(corpus, condition, system, settings)[system.name].scores.final
            scores = replace(run.scores, final=final[[corpus.test.index(recording)]])
        trial.scores[system.name] = scores
    return trial


def _is_row_wise(run: SystemRun) -> bool:
    """Whether a test's final scores are independent of the other tests, on a probe matrix."""
    if not run.engine.rescores_whole_matrix:
        return True
    row = run.scores.raw
    probe = np.vstack([row, np.roll(row, 1), row + row.std(), np.roll(row, 2) - row.std()])
    together = run.engine.rescore(probe, run.batch.model_ids)
    try:
        with np.errstate(all="ignore"):
            alone = run.engine.rescore(row, run.batch.model_ids)
    except InputError:
        return False
    return np.allclose(together[:1], alone, atol=1e-5)


def _get_test_recording(corpus: Corpus, test: int | Recording) -> Recording:
    if isinstance(test, Recording):
        return test
    if not isinstance(test, int | np.integer) or not -len(corpus.test) <= test < len(corpus.test):
        raise InputError(
            f"test must be an index from 0 to {len(corpus.test) - 1}, or a recording from "
            f"spkexplore.experiment.verification.load_voice, got {test!r:.60}."
        )
    return corpus.test[test]


def build_trial_batch(
    corpus: Corpus,
    condition: Condition,
    settings: Settings,
    test: Recording,
    extra_enrolments: Sequence[Recording],
) -> EvaluationBatch:
    """The batch of one `test`, with its noise estimate and any speakers from outside `corpus`."""
    batch = build_batch(corpus, condition, settings)
    if condition.estimate == "pooled":
        batch = add_noise_estimate(batch, settings)
    rate = batch.enrolment.rate
    test = test.resample(rate).truncate(condition.test_seconds or test.seconds + 1)
    batch = replace(batch, tests=replace(batch.tests, recordings=Recordings([test])))
    if condition.estimate != "pooled":
        batch = add_noise_estimate(batch, settings, blind=condition.estimate == "blind")
    if not extra_enrolments:
        return batch
    extra = _assign_indices_by_content(Recordings(extra_enrolments)).resample(rate)
    if condition.enrol_seconds:
        extra = extra.truncate_per_speaker(condition.enrol_seconds)
    return replace(batch, extra_enrolment=replace(batch.enrolment, recordings=extra))


def _assign_indices_by_content(recordings: Recordings) -> Recordings:
    """Noise seed indices that depend on neither the files' order nor the other speakers."""
    groups = (
        sorted(recordings.of(speaker), key=lambda each: (len(each.pcm), each.pcm.tobytes()))
        for speaker in recordings.speakers
    )
    start = _EXTRA_ENROLMENT_SEED_INDEX
    return Recordings(each for group in groups for each in assign_indices(group, start=start))
