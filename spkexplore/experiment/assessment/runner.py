"""`assess`: set each system's threshold on the development speakers, and test it on the others."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal

from spkexplore.audio.files import Source
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import SnrProfile, parse_snr, serialize_snr
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.assessment import attacks
from spkexplore.experiment.assessment.groups import compute_group_rates, resolve_columns
from spkexplore.experiment.assessment.protocol import Protocol, collect_counted_trials
from spkexplore.experiment.assessment.results import (
    Assessment,
    Outcome,
    SystemAssessment,
    find_limit,
)
from spkexplore.experiment.assessment.variations import DEFAULT_CHANNELS, build_variations
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import CLEAN, evaluate, prepare_corpus
from spkexplore.experiment.result import Result
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.threads import get_task_context, raise_if_cancelled
from spkexplore.scoring.comparison import PairedComparison, compare_detections
from spkexplore.scoring.requirement import Requirement
from spkexplore.systems.registry import Systems, resolve_systems
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Decibels

DEFAULT_NOISE = "street"
PROGRESS_LABEL = "Assessing conditions"


def _measure_outcome(result: Result, threshold: float, requirement: Requirement) -> Outcome:
    trials = collect_counted_trials(result)
    far, frr = trials.estimate_far(threshold), trials.estimate_frr(threshold)
    assert far and frr
    return Outcome(far, frr, requirement.decide_verdict(far, frr), trials.detection.eer)


def _compare_results(result: Result, baseline: Result) -> PairedComparison | None:
    if result is baseline or (result.is_trial != baseline.is_trial).any():
        return None
    return compare_detections(*(collect_counted_trials(r).detection for r in (result, baseline)))


def _create_progress_counter(total_count: int) -> Callable[[], None]:
    context, done_counts = get_task_context(), count()

    def advance_progress() -> None:
        raise_if_cancelled()
        if context:
            context.on_progress(PROGRESS_LABEL, next(done_counts), total_count)

    advance_progress()
    return advance_progress


def assess(
    corpus: Corpus | str | os.PathLike[str] = "voices",
    condition: Condition = CLEAN,
    systems: Systems = "ct-norm",
    settings: Settings = DEFAULT_SETTINGS,
    *,
    far: float = 1.0,
    frr: float = 10.0,
    by: str | Sequence[str] | None = None,
    noise: Source | None = None,
    threshold_snr: Decibels | Literal["clean"] | None = None,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    clones: attacks.Clones = (),
    quick: bool = False,
) -> Assessment:
    """Test whether each system meets a requirement in `condition`, and where else it does.

    Parameters
    ----------
    far, frr : The highest acceptable false accept and false reject rates, in percent.
    by : Metadata columns to give the errors by. By default, those with a few values.
    noise : The noise of the map if `condition` is clean; by default, `street`.
    threshold_snr : The SNR in decibels at which the threshold is set; by default, `condition`'s.
    channels : The channels whose cost is measured.
    clones : Imitations of enrolled speakers: audio by speaker, `Recording`s, or a directory that
        holds a directory for each speaker. A manifest's `clone` rows are added.
    quick : Measure only `condition`, with no map, durations, channels or attacks.
    """
    requirement, resolved = Requirement(far, frr), resolve_systems(systems)
    if not isinstance(corpus, Corpus):
        corpus = prepare_corpus(corpus, CLEAN, settings)
    prepare_corpus(corpus, condition, settings)
    if isinstance(condition.snr, SnrProfile):
        raise InputError(f"snr must be decibels or clean, got {serialize_snr(condition.snr)}.")
    map_noise = condition.noise or load_noise(DEFAULT_NOISE if noise is None else noise)
    threshold_condition = condition
    if threshold_snr is not None:
        threshold_condition = replace(condition, noise=map_noise, snr=parse_snr(threshold_snr))
    protocol, columns = Protocol(corpus, settings.seed), resolve_columns(corpus, by)
    halves, clone_recordings = protocol.get_halves(condition), attacks.load_clones(corpus, clones)
    channels = [channels] if isinstance(channels, str) else channels
    variations = build_variations(corpus, condition, map_noise, channels, quick=quick)
    conditions = {compute_cache_key(each): each for each in (condition, *variations.conditions)}
    advance_progress = _create_progress_counter(len(conditions) + 1 + (not quick))

    development = evaluate(halves.development, threshold_condition, resolved, settings)
    thresholds = {
        name: requirement.choose_threshold(collect_counted_trials(result).detection)
        for name, result in development.items()
    }
    advance_progress()
    outcomes = {}
    for key, each in conditions.items():
        half = protocol.get_halves(each).evaluation
        for name, result in evaluate(half, each, resolved, settings).items():
            outcomes[name, key] = _measure_outcome(result, thresholds[name], requirement)
        advance_progress()
    attack_results = {}
    if not quick:
        attack_results = {
            kind: [evaluate(each, condition, resolved, settings) for each in corpora]
            for kind, corpora in attacks.build_attack_corpora(halves, clone_recordings).items()
        }
        advance_progress()
    results = evaluate(halves.evaluation, condition, resolved, settings)

    def assess_system(name: str, result: Result) -> SystemAssessment:
        def get_outcomes[Key](varied: dict[Key, Condition]) -> dict[Key, Outcome]:
            return {key: outcomes[name, compute_cache_key(each)] for key, each in varied.items()}

        threshold, outcome = thresholds[name], outcomes[name, compute_cache_key(condition)]
        snr_map = {seconds: get_outcomes(row) for seconds, row in variations.snr_map.items()}
        enrolments, snr = get_outcomes(variations.enrolments), condition.snr
        assert not isinstance(snr, SnrProfile)
        by_duration = {seconds: snr_map[seconds][snr] for seconds in reversed(snr_map)}
        extra_speakers = None
        if outcome.verdict == "cannot tell":
            speaker_count = len(corpus.enrol.speakers)
            extra_speakers = requirement.estimate_extra_speakers(
                outcome.far, outcome.frr, speaker_count
            )
        accept_rates = {
            kind: attacks.estimate_accept_rate([part[name] for part in parts], threshold)
            for kind, parts in attack_results.items()
        }
        return SystemAssessment(
            result.system,
            threshold,
            outcome,
            extra_speakers,
            find_limit(snr_map[variations.test_seconds], snr),
            find_limit(by_duration, variations.test_seconds),
            find_limit(dict(reversed(enrolments.items())), variations.enrol_seconds),
            snr_map,
            enrolments,
            get_outcomes(variations.channels),
            [group for c in columns for group in compute_group_rates(result, c, threshold)],
            {kind: rate for kind, rate in accept_rates.items() if rate},
            _compare_results(result, next(iter(results.values()))),
        )

    return Assessment(
        requirement,
        {name: assess_system(name, result) for name, result in results.items()},
        protocol,
        condition.for_corpus(halves.evaluation),
        threshold_condition.for_corpus(halves.development),
        map_noise,
        settings,
        variations,
        tuple(f"{r.system.title} {r.problem}" for r in results.values() if r.problem),
        quick,
    )
