"""Running systems over a corpus."""

import os
from dataclasses import replace
from functools import partial
from itertools import batched

import numpy as np

from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.batch import add_noise_estimate, build_batch, mark_transient
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.result import Result
from spkexplore.runtime import memo
from spkexplore.runtime.cache_key import CacheKey, compute_cache_key
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import Scores, System
from spkexplore.systems.registry import Systems, resolve_systems
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings

CLEAN = Condition()
_BATCH_SIZE = 2_048  # Tests whose features are in memory at once.


def prepare_corpus(
    corpus: Corpus | str | os.PathLike[str], condition: Condition, settings: Settings
) -> Corpus:
    """Check the types of an experiment's arguments, and fit its corpus to the durations."""
    for name, value, kind in (
        ("condition", condition, Condition),
        ("settings", settings, Settings),
    ):
        if not isinstance(value, kind):
            raise InputError(f"{name} must be a {kind.__name__}, got {type(value).__name__}.")
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, seed=settings.seed)
    return corpus.fit_durations(condition.enrol_seconds, condition.test_seconds)


def evaluate(
    corpus: Corpus | str | os.PathLike[str] = "voices",
    condition: Condition = CLEAN,
    systems: Systems = "ct-norm",
    settings: Settings = DEFAULT_SETTINGS,
) -> dict[str, Result]:
    """Score every test against every enrolled model.

    Parameters
    ----------
    corpus : A `Corpus`, or anything that `load_corpus` takes.
    systems : Names or `System` objects. They share their work, and a repeated call is cached.

    Returns
    -------
    Each system's `Result`, by name.
    """
    corpus = prepare_corpus(corpus, condition, settings)
    engines = [Engine(system, settings) for system in resolve_systems(systems)]
    keys = {e: compute_scores_key(corpus, condition, e.system, settings) for e in engines}
    scores = {engine: memo.MEMORY_CACHE.peek(key) for engine, key in keys.items()}
    per_trial = [e for e in engines if needs_per_trial_models(e.system, condition)]

    def compute(engine: Engine) -> Scores:
        """Each system is cached alone, but per-trial ones are computed together to share models."""
        if scores[engine] is None:
            missing = [e for e in (per_trial if engine in per_trial else [engine]) if not scores[e]]
            scores.update(zip(missing, compute_scores(corpus, condition, missing), strict=True))
        return scores[engine]

    results = {}
    for engine, key in keys.items():
        cached = memo.MEMORY_CACHE.get_or_compute(key, partial(compute, engine))
        final = engine.finish_scores(cached, corpus.test, corpus.enrol.model_ids)
        results[engine.system.name] = Result(corpus, condition, engine.system, settings, final)
    return results


def needs_per_trial_models(system: System, condition: Condition) -> bool:
    """Whether `system` must enrol its speakers again for every test."""
    is_per_trial = condition.estimate == "per-trial" and condition.noise is not None
    return system.uses_estimate and (is_per_trial or condition.estimate == "blind")


def compute_scores_key(
    corpus: Corpus, condition: Condition, system: System, settings: Settings
) -> CacheKey:
    """The key under which `evaluate` caches one system's scores."""
    if not needs_per_trial_models(system, condition):
        condition = replace(condition, estimate="pooled")
    return compute_cache_key("scores", corpus, condition, system, settings)


def compute_scores(corpus: Corpus, condition: Condition, engines: list[Engine]) -> list[Scores]:
    """The scores of engines that all need per-trial models, or of which none does."""
    settings, systems = engines[0].settings, [engine.system for engine in engines]
    is_per_trial = needs_per_trial_models(systems[0], condition)
    condition = condition if is_per_trial else replace(condition, estimate="pooled")
    batch = build_batch(corpus, condition, settings)
    tests, is_blind = batch.tests.recordings, condition.estimate == "blind"
    for system in systems:
        unusable = system.pipeline.backend.find_unusable_recordings(tests, batch.lexicon)
        if len(unusable) == len(tests):
            raise InputError(unusable[0])
    if is_per_trial:

        def score_trial(index: int) -> list[Scores]:
            trial = add_noise_estimate(batch.select_tests([index]), settings, blind=is_blind)
            trial = mark_transient(trial)
            return [engine.score_batch(trial) for engine in engines]

        rows = map_threads(score_trial, range(len(tests)), label="Compensating for each trial")
    else:
        if any(system.uses_estimate for system in systems):
            batch = add_noise_estimate(batch, settings)
        batches = [batch]
        if len(tests) > _BATCH_SIZE:
            groups = batched(range(len(tests)), _BATCH_SIZE, strict=False)
            batches = [batch.select_tests(group) for group in groups]
        rows = [[engine.score_batch(each) for engine in engines] for each in batches]
    return [Scores.combine(parts, np.concatenate) for parts in zip(*rows, strict=True)]
