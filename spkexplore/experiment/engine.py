"""Running any system's `Pipeline` on a batch: compensation of the audio, the cohort,
normalisation, calibration, validation and caching."""

import copy
import threading
from collections import OrderedDict
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.compensation.denoising import Denoise, compute_noise_spectrum
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.compensation.ubms import subsample_to_duration
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.corpus.recordings import Recordings
from spkexplore.experiment.batch import EvaluationBatch
from spkexplore.experiment.channel_matching import match_channels
from spkexplore.experiment.validation import report_user_errors, validate_scores
from spkexplore.runtime import memo
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.runtime.fingerprint import EXTERNAL_CODE
from spkexplore.scoring.normalisation import (
    IMPOSTOR_NORMS,
    NormInputs,
    build_cohort_mask,
    compute_norm_statistics,
)
from spkexplore.systems.base import EnrolmentData, RawScores, Scores, System
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Seconds

MAX_IMPOSTOR_SPEECH: Seconds = 600
# Users' models have an unknown size, so they are cached by count. Built-in ones cache their arrays.
_MAX_USER_MODELS = 8
_user_models: OrderedDict[str, Any] = OrderedDict()
_user_models_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class ModelSet:
    """One enrolment's speaker models, which are built when a score is not in the cache."""

    engine: Engine
    data: EnrolmentData

    @cached_property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(self.engine.backend_key, self.data, self.engine.settings)

    @cached_property
    def models(self) -> Any:
        # A cached model may refer to its audio, so that of private audio is never cached.
        if self.cache_key.scopes != {EXTERNAL_CODE}:
            return self._enrol_speakers()
        key = self.cache_key.digest
        with _user_models_lock:
            models = _user_models.pop(key, None)
        models = self._enrol_speakers() if models is None else models
        with _user_models_lock:
            _user_models[key] = models
            if len(_user_models) > _MAX_USER_MODELS:
                _user_models.popitem(last=False)
        return models

    def _enrol_speakers(self) -> Any:
        # A backend may keep its models in its own attributes, so each enrolment gets a copy.
        backend = copy.copy(self.engine.pipeline.backend)
        return backend.enrol_speakers(self.data, self.engine.settings)

    def score_tests(self, tests: AudioDataset) -> RawScores:
        def compute() -> RawScores:
            with report_user_errors(self.engine.system, self.engine.is_user_defined):
                scores = self.models.score_tests(tests)
            return validate_scores(scores, self.engine.system, self._model_ids, tests.recordings)

        key = compute_cache_key("raw scores", self, tests)
        return memo.MEMORY_CACHE.get_or_compute(key, compute)

    def score_impostors(self, variant: int = 0) -> Array:
        """(impostor_count, model_count), of background speech in the models' noise."""
        data, engine = self.data, self.engine

        def compute() -> Array:
            noise = engine.build_estimate_transform(data.noise_estimate)
            background = subsample_to_duration(data.background, MAX_IMPOSTOR_SPEECH)
            background = background.with_transforms(data.compensation or noise)
            with report_user_errors(engine.system, engine.is_user_defined):
                scores = engine.pipeline.backend.score_impostors(self.models, background, variant)
            return validate_scores(scores, engine.system, self._model_ids).values

        key = compute_cache_key("impostor scores", self, variant)
        return memo.MEMORY_CACHE.get_or_compute(key, compute)

    @property
    def _model_ids(self) -> tuple[str, ...]:
        return self.data.enrolment.recordings.model_ids


@dataclass(frozen=True, eq=False)
class Segment:
    """Processed `tests`, the `model_sets` whose columns they are scored on, and the `cohort`."""

    tests: AudioDataset
    model_sets: list[ModelSet]
    cohort: ModelSet


class Engine:
    """Runs one system. Its cache key is read once, since a user's system may change as it runs."""

    def __init__(self, system: System, settings: Settings) -> None:
        self.system, self.pipeline, self.settings = system, system.pipeline, settings
        self.backend_key = self.pipeline.backend.cache_key
        self.is_user_defined = EXTERNAL_CODE in self.backend_key.scopes
        self.fused_engines = [Engine(member, settings) for member in self.pipeline.fused_with]

    def score_batch(self, batch: EvaluationBatch, segments: list[Segment] | None = None) -> Scores:
        """The scores of a batch. The caller passes all tests' scores to `finish_scores`."""
        parts = [self._score_segment(segment) for segment in segments or self.build_segments(batch)]
        scores = Scores.combine(parts, lambda arrays: np.mean(arrays, axis=0))
        details = scores.details
        if batch.estimate and self.system.uses_estimate and "estimated_snr" not in details:
            snr = np.full(len(batch.tests), compute_implied_snr(batch.estimate.samples))
            scores = replace(scores, details=details | {"estimated_snr": snr})
        if self.pipeline.match_channel:
            channel = asdict(match_channels(batch)[1])
            flags = {key: np.full(len(batch.tests), float(value)) for key, value in channel.items()}
            scores = replace(scores, details=scores.details | flags)
        if self.pipeline.calibrate is None:
            return scores
        margin = scores.raw - details.get("norm_mean", 0)
        details = scores.details | {"normalised": scores.final, "cohort_margin": margin}
        scores, fused = replace(scores, details=details), []
        for engine in self.fused_engines:
            fused.append(member := engine.score_batch(batch))
            member_details = member.details | {"raw": member.raw, "final": member.final}
            details |= {f"{engine.system.name}.{k}": v for k, v in member_details.items()}
        is_in_domain = np.arange(scores.raw.shape[1]) < len(batch.enrolment.recordings.model_ids)
        final = self.pipeline.calibrate(scores, fused, is_in_domain)
        return replace(scores, final=final.astype(np.float32))

    @property
    def rescores_whole_matrix(self) -> bool:
        """A rescoring function that is the last step gets every test's row in one call."""
        return self.pipeline.rescore is not None and self.pipeline.norm == "none"

    def finish_scores(
        self, scores: Scores, tests: Recordings, model_ids: tuple[str, ...]
    ) -> Scores:
        if not self.rescores_whole_matrix:
            return scores
        return replace(scores, final=self.rescore(scores.raw, model_ids, tests))

    def rescore(
        self, scores: Array, model_ids: tuple[str, ...], tests: Recordings | None = None
    ) -> Array:
        """Apply the pipeline's rescoring function, if any, to a writable copy of `scores`."""
        if self.pipeline.rescore is None:
            return scores
        with report_user_errors(self.system, True):
            rescored = self.pipeline.rescore(scores.copy())
        return validate_scores(rescored, self.system, model_ids, tests, len(scores)).values

    def process_tests(self, batch: EvaluationBatch) -> AudioDataset:
        """The tests after denoising or bilateral PMC."""
        processing, tests = self.pipeline.test_processing, batch.tests
        if processing == "bilateral":
            return tests.with_transforms(self.build_estimate_transform(batch.enrol_estimate))
        if processing == "none" or batch.estimate is None:
            return tests
        spectrum = compute_noise_spectrum(batch.estimate)
        return tests.with_transforms(Denoise(processing, spectrum, tests.rate))

    def build_estimate_transform(self, estimate: Audio | None) -> AddEstimate | None:
        return AddEstimate(estimate, self.settings.seed) if estimate else None

    def get_compensation(self, batch: EvaluationBatch) -> AudioTransform | None:
        """The transform that gives the enrolment the tests' noise."""
        if self.pipeline.compensation == "pmc":
            return self.build_estimate_transform(batch.estimate)
        return batch.true_noise if self.pipeline.compensation == "matched" else None

    def build_segments(self, batch: EvaluationBatch) -> list[Segment]:
        """One segment, unless the backend splits a test that has a blind estimate."""
        if self.pipeline.match_channel:
            batch = match_channels(batch)[0]
        tests = self.process_tests(batch)
        if not (batch.is_blind and batch.estimate):
            return [self._build_segment(batch, tests)]
        return [
            self._build_segment(replace(batch, estimate=estimate), segment_tests)
            for segment_tests, estimate in self.pipeline.backend.split_test(tests, batch.estimate)
        ]

    def _build_segment(self, batch: EvaluationBatch, tests: AudioDataset) -> Segment:
        pipeline, compensation = self.pipeline, self.get_compensation(batch)
        estimate = batch.estimate if pipeline.backend.uses_estimate else None
        is_blind = batch.is_blind and estimate is not None

        def enrol(dataset: AudioDataset, transform: AudioTransform | None) -> ModelSet:
            enrolment = dataset.with_transforms(transform)
            lexicon = batch.lexicon
            data = EnrolmentData(
                batch.background, enrolment, estimate, lexicon, transform, is_blind
            )
            return ModelSet(self, data)

        model_sets = [enrol(dataset, compensation) for dataset in batch.enrolments]
        # Figure 5.8 of the thesis: T-Norm after PMC has a clean cohort, which CT-Norm compensates.
        is_cohort_clean = pipeline.compensation == "pmc" and pipeline.norm == "t-norm"
        cohort = model_sets[0]
        if is_cohort_clean or batch.cohort is not batch.enrolment:
            cohort = enrol(batch.cohort, None if is_cohort_clean else compensation)
        return Segment(tests, model_sets, cohort)

    def _score_segment(self, segment: Segment) -> Scores:
        parts = [model_set.score_tests(segment.tests) for model_set in segment.model_sets]
        raw, details = np.hstack([part.values for part in parts]), dict(parts[0].test_details)
        for key in parts[0].model_details:
            values = np.concatenate([part.model_details[key] for part in parts])
            details[key] = np.broadcast_to(values, raw.shape)
        if self.pipeline.norm == "none":
            return Scores(raw, raw, details)
        variants = np.zeros(len(raw), int) if parts[0].variants is None else parts[0].variants
        mean, std = np.empty_like(raw), np.empty_like(raw)
        scores = self.rescore(raw, _list_model_ids(segment.model_sets), segment.tests.recordings)
        for variant in np.unique(variants):
            rows = variants == variant
            inputs = self.build_norm_inputs(segment, int(variant), parts[0])
            inputs = replace(inputs, cohort_scores=inputs.cohort_scores[rows])
            statistics = compute_norm_statistics(
                self.pipeline.norm, inputs, self.settings.cohort_size
            )
            mean[rows], std[rows] = statistics
        return Scores(raw, (scores - mean) / std, details | {"norm_mean": mean, "norm_std": std})

    def build_norm_inputs(
        self, segment: Segment, variant: int = 0, first_scores: RawScores | None = None
    ) -> NormInputs:
        """The cohort's and impostors' scores. `first_scores` are those of the first model set."""
        cohort, model_sets, tests = segment.cohort, segment.model_sets, segment.tests
        cohort_ids, cohort_recordings = _list_model_ids([cohort]), cohort.data.enrolment.recordings
        if first_scores is None or cohort is not model_sets[0]:
            first_scores = cohort.score_tests(tests)
        speakers = [s for each in model_sets for s in each.data.enrolment.recordings.model_speakers]
        inputs = NormInputs(
            self.rescore(first_scores.values, cohort_ids, tests.recordings),
            build_cohort_mask(speakers, cohort_recordings.model_speakers),
        )
        if self.pipeline.norm not in IMPOSTOR_NORMS:
            return inputs
        impostor_scores = np.hstack([each.score_impostors(variant) for each in model_sets])
        return replace(
            inputs,
            impostor_scores=self.rescore(impostor_scores, _list_model_ids(model_sets)),
            cohort_impostor_scores=self.rescore(cohort.score_impostors(variant), cohort_ids),
        )


def _list_model_ids(model_sets: list[ModelSet]) -> tuple[str, ...]:
    return tuple(i for each in model_sets for i in each.data.enrolment.recordings.model_ids)
