"""Caching in whole experiments: no stale result, no leak and no repeated work."""

import gc
from dataclasses import fields, replace

import numpy as np
import pytest

from spkexplore import Audio, Condition, Settings, evaluate, inspect_trial, load_noise, save_audio
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.features import front_end
from spkexplore.runtime import memo
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.threads import Cancelled, TaskContext, use_task_context
from spkexplore.systems.gmm import enrolment
from tests.miniature import FAST_SETTINGS, shrink_corpus

NAME = "multi-snr-ct-norm"


@pytest.fixture(scope="module")
def corpus(small_corpus):
    return shrink_corpus(small_corpus)


@pytest.fixture
def disabled_gc():
    """What is private must go at once, and not when the garbage collector next runs."""
    gc.disable()
    yield
    gc.enable()


def compute_final(corpus, condition, name=NAME, settings=FAST_SETTINGS):
    return evaluate(corpus, condition, name, settings)[name].scores.final


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(1) or function(*a, **k))
    return calls


def list_files(directory):
    return {path for path in directory.rglob("*") if path.is_file()}


def test_every_setting_changes_the_scores(corpus):
    changes = {
        "mixtures": 8, "relevance": 4, "top_k": 1, "cohort_size": 2, "estimate_seconds": 0.1,
        "bank_snrs": (10,), "bank_noise": "pink", "bank_clean": True, "small_mixtures": 2,
        "rate": 8_000, "seed": 1,
    }  # fmt: skip
    assert set(changes) == {field.name for field in fields(Settings)}
    condition = Condition.of("car", 30)
    for setting, value in changes.items():
        name = "vq" if setting == "small_mixtures" else NAME
        changed = compute_final(corpus, condition, name, replace(FAST_SETTINGS, **{setting: value}))
        assert not np.array_equal(changed, compute_final(corpus, condition, name)), setting


@pytest.mark.parametrize("role", ["background", "enrol", "test"])
def test_one_changed_sample_is_never_served_a_stale_result(corpus, role):
    first, *others = getattr(corpus, role)
    pcm = first.pcm.copy()
    pcm[np.abs(pcm).argmax()] = 0
    changed = replace(corpus, **{role: Recordings([replace(first, pcm=pcm), *others])})
    before = compute_final(corpus, Condition(), "t-norm")
    assert not np.array_equal(compute_final(changed, Condition(), "t-norm"), before)


def test_a_rewritten_bank_noise_file_is_read_again(corpus, tmp_path):
    scores = []
    for noise in ("white", "pink"):
        save_audio(load_noise(noise), tmp_path / "bank.wav")
        settings = replace(FAST_SETTINGS, bank_noise=str(tmp_path / "bank.wav"), bank_snrs=(5,))
        scores.append(compute_final(corpus, Condition(), "multi-snr-gmm", settings))
    assert not np.array_equal(*scores)


def test_systems_and_repeated_calls_share_their_features(corpus, empty_caches, monkeypatch):
    calls = count_calls(monkeypatch, front_end, "compute_frame_powers")
    for _ in range(2):
        evaluate(
            corpus, Condition.of("car", 5), ["gmm-ubm", "t-norm", "pmc", "ct-norm"], FAST_SETTINGS
        )
    assert len(calls) == len(corpus.background) + 2 * len(corpus.enrol) + len(corpus.test)


@pytest.mark.parametrize("name, estimate", [("t-norm", "pooled"), ("wiener", "per-trial")])
def test_clean_models_are_trained_once_for_all_conditions(
    corpus, empty_caches, monkeypatch, name, estimate
):
    calls = count_calls(monkeypatch, enrolment, "adapt_speakers")
    for snr in (5, 10):
        compute_final(corpus, Condition.of("car", snr, estimate=estimate), name)
    assert len(calls) == 1


def test_per_trial_scores_are_cached_for_each_system(corpus, empty_caches, monkeypatch):
    condition = Condition.of("car", 5, estimate="per-trial")
    evaluate(corpus, condition, ["ct-norm", NAME], FAST_SETTINGS)
    calls = count_calls(monkeypatch, enrolment, "adapt_speakers")
    evaluate(corpus, condition, "ct-norm", FAST_SETTINGS)
    assert not calls


def test_cancellation_leaves_the_cache_consistent(corpus, empty_caches):
    condition, progress = Condition.of("car", 5, estimate="per-trial"), []
    context = TaskContext(
        lambda label, done, total: progress.append(done) or context.cancel_event.set()
    )
    with use_task_context(context), pytest.raises(Cancelled):
        compute_final(replace(corpus, test=Recordings(corpus.test * 8)), condition, "ct-norm")
    assert len(progress) <= 8
    resumed = compute_final(corpus, condition, "ct-norm")
    memo.MEMORY_CACHE.clear()
    np.testing.assert_array_equal(resumed, compute_final(corpus, condition, "ct-norm"))


def test_per_trial_models_are_evicted(corpus, empty_caches, disabled_gc):
    compute_final(corpus, Condition.of("car", 5), "full-pmc")
    files, used = list_files(empty_caches), memo.MEMORY_CACHE.used_bytes
    compute_final(corpus, Condition.of("car", 5, estimate="per-trial"), "full-pmc")
    assert list_files(empty_caches) == files
    assert (
        memo.MEMORY_CACHE.used_bytes - used < 300_000
    )  # The tests' features; one trial's take more.


def use_private_noise(corpus, systems):
    noise = load_noise(Audio(load_noise("babble").samples, 16_000))
    evaluate(corpus, Condition.of(noise, 5), systems, replace(FAST_SETTINGS, bank_noise=noise))


def use_private_voice(corpus, systems):
    test, enrolled = (Recording.from_audio(Audio(r.samples, r.rate), "me") for r in corpus.test[:2])
    condition = Condition(estimate="blind")
    inspect_trial(
        corpus, condition, systems, test=test, claim="me", guests=[enrolled], settings=FAST_SETTINGS
    )


def use_private_corpus(corpus, systems):
    scopes = create_private_scope()
    roles = {
        role: Recordings(replace(r, scopes=scopes) for r in getattr(corpus, role))
        for role in ("background", "enrol", "test")
    }
    evaluate(replace(corpus, **roles), Condition.of("car", 5), systems, FAST_SETTINGS)


@pytest.mark.parametrize("use", [use_private_noise, use_private_voice, use_private_corpus])
def test_results_of_private_audio_are_evicted_with_it(corpus, empty_caches, disabled_gc, use):
    systems = ["z-norm", "full-pmc", "pmc-svm", "fast-ct-norm"]
    evaluate(corpus, Condition(), systems, FAST_SETTINGS)  # All that is public and needed.
    evaluate(corpus, Condition.of("car", 5), systems[:1], FAST_SETTINGS)
    files, used = list_files(empty_caches), memo.MEMORY_CACHE.used_bytes
    use(corpus, systems)
    assert list_files(empty_caches) == files
    first = memo.MEMORY_CACHE.used_bytes
    use(corpus, systems)  # Each use has new owners, so whatever stayed would add up.
    assert memo.MEMORY_CACHE.used_bytes == first < used + 1_000_000
