"""The text-dependent systems, end to end, on a few of the synthetic digit voices."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from spkexplore.audio.sound import Audio
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.phrase import compute_tracking_accuracy, inspect_phrase
from spkexplore.experiment.pmc_steps import pmc_steps
from spkexplore.experiment.snr_grid import snr_grid
from spkexplore.plots.model_pmc import plot_pmc_step, plot_snr_grid
from spkexplore.plots.phrase import phrase_figure
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import DEFAULT_SETTINGS as SETTINGS
from spkexplore.systems.slides import SLIDES_SYSTEMS
from tests.oracles.hmm import compute_noisy_means, expand_hmm


@pytest.fixture(scope="module")
def digits():
    whole = load_corpus("digits")
    names = whole.enrol.speakers[:6]
    return replace(
        whole,
        background=Recordings(whole.background[::3]),
        enrol=Recordings(r for name in names for r in whole.enrol.of(name)[:4]),
        test=Recordings(r for name in names for r in whole.test.of(name)[:2]),
    )


@pytest.fixture(scope="module")
def varying():
    return Condition.of("babble", "varying")


def inspect_first_phrase(corpus, condition, system="composite-hmm", **options):
    options = {"test": 0, "claim": corpus.test[0].speaker} | options
    return inspect_phrase(corpus, condition, system, **options)


def test_compensation_lowers_the_eer_in_noise(digits, varying):
    clean = evaluate(digits, Condition(), ["hmm", "composite-hmm", "matched-hmm"])
    assert clean["hmm"].identification.ier == 0
    for result in clean.values():
        np.testing.assert_array_equal(result.scores.final, clean["hmm"].scores.final)
    noisy = evaluate(digits, varying, ["hmm", "composite-hmm", "tracking-hmm", "matched-hmm"])
    eers = {name: result.eer for name, result in noisy.items()}
    assert eers["tracking-hmm"] <= eers["composite-hmm"] <= 0.6 * eers["hmm"]
    assert eers["matched-hmm"] < eers["hmm"]
    assert compute_tracking_accuracy(digits, varying) > 80


@pytest.mark.parametrize("name", ["hmm", "log-add-hmm", "tracking-hmm"])
def test_scores_are_hmmlearns_on_the_expanded_model(digits, varying, name):
    short = replace(digits.test[0].truncate(0.7), text=" ".join(digits.test[0].text.split()[:2]))
    trial = inspect_first_phrase(
        digits, varying, replace(get_system(name).pipeline.backend, beam=300), test=short
    )
    decoded, (hmm, speakers) = (
        trial.decoded,
        trial.trial.get_run(trial.system).segments[0].cohort.models.train_models(),
    )
    general, own = (
        expand_hmm(
            hmm, decoded.graph, decoded.chain, decoded.model.emissions, means
        ).compute_log_likelihood(decoded.frames)
        for means in (None, compute_noisy_means(decoded.model, decoded.graph, speakers[0]))
    )
    assert decoded.lattice.log_likelihood == pytest.approx(general, abs=0.05)
    assert trial.frame_llrs[:, 0].sum() == pytest.approx(own - general, abs=0.05)


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
def test_inspected_phrase_equals_the_evaluated_one(digits, varying, estimate):
    few, condition = (
        replace(digits, test=Recordings(digits.test[:3])),
        replace(varying, estimate=estimate),
    )
    for name, result in evaluate(
        few, condition, ["pmc-hmm", "selected-hmm", "tracking-hmm"]
    ).items():
        alone = inspect_first_phrase(few, condition, name, test=2)
        np.testing.assert_allclose(alone.scores.final[0], result.scores.final[2], atol=2e-3)


@dataclass(frozen=True)
class Gain:
    factor: float

    def __call__(self, speech, number):
        return speech * np.float32(self.factor)


@pytest.mark.parametrize("name", ["pmc-hmm", "composite-hmm"])
def test_a_blind_score_does_not_depend_on_the_recordings_level(digits, varying, name):
    batch = build_batch(digits, varying, SETTINGS)
    batches = [
        replace(batch, tests=batch.tests.select([0]).with_transforms(Gain(g))) for g in (1, 0.03)
    ]
    loud, quiet = (
        Engine(get_system(name), SETTINGS)
        .score_batch(add_noise_estimate(each, SETTINGS, blind=True))
        .raw
        for each in batches
    )
    np.testing.assert_allclose(quiet, loud, atol=0.01)


def test_only_the_matched_system_uses_the_true_noise(digits, varying):
    batch = add_noise_estimate(build_batch(digits, varying, SETTINGS), SETTINGS)
    batch = replace(batch, tests=batch.tests.select([0]))
    for system in SLIDES_SYSTEMS:
        with_noise, without_noise = (
            Engine(system, SETTINGS).score_batch(s).raw
            for s in (batch, replace(batch, true_noise=None))
        )
        assert np.array_equal(with_noise, without_noise) == (system.name != "matched-hmm")


def test_clean_speech_is_not_mistaken_for_noisy(digits):
    for name in ("pmc-hmm", "selected-hmm", "composite-hmm", "any-noise-hmm"):
        trial = inspect_first_phrase(digits, Condition(estimate="blind"), name)
        assert np.median(trial.decoded_snr) > 18
        assert trial.rank == 1


@pytest.mark.parametrize("noise", ["white", "car", "babble"])
def test_an_unknown_noise_is_recognised(digits, noise):
    assert (
        inspect_first_phrase(digits, Condition.of(noise, 0), "any-noise-hmm").selected_noise
        == noise
    )


def test_selection_finds_the_level(digits):
    grid = snr_grid(replace(digits, test=Recordings(digits.test[::3])), "pink", (12, -6))
    np.testing.assert_array_equal(grid.chosen, [12, -6])
    np.testing.assert_array_equal(grid.true_model, grid.fixed[[1, 4], [0, 1]])
    assert np.shape(plot_snr_grid(grid).data[0].z) == (9, 2)


def test_word_times_and_decoded_snr_follow_the_signal(digits):
    test = digits.test[0]
    silence = np.random.default_rng(0).normal(0, 1e-4, test.rate)
    later = Audio(np.append(silence, test.samples), test.rate)
    moved = Recording.from_audio(later, test.speaker, text=test.text.lower())
    before, after = (
        inspect_first_phrase(digits, Condition.of("pink", 18), test=t).words for t in (0, moved)
    )
    assert [word.text for word in after] == test.text.split()
    np.testing.assert_allclose([w.end - 1 for w in after], [w.end for w in before], atol=0.06)
    trial = inspect_first_phrase(digits, Condition.of("pink", "ramp-down"))
    assert np.corrcoef(trial.true_snr, trial.decoded_snr)[0, 1] > 0.9
    assert [
        note.text for note in phrase_figure(trial).layout.annotations
    ] == test.text.lower().split()


def test_extra_enrolment_changes_no_other_score(digits, varying):
    guests = [replace(r, speaker="guest") for r in digits.enrol.of(digits.test[0].speaker)]
    alone = inspect_first_phrase(digits, varying, "tracking-hmm")
    joined = inspect_first_phrase(digits, varying, "tracking-hmm", guests=guests, claim="guest")
    np.testing.assert_allclose(joined.scores.final[:, :-1], alone.scores.final, atol=1e-3)
    assert joined.scores.raw[0, -1] == pytest.approx(alone.scores.raw[0, 0], abs=1e-3)


def test_pmc_brings_a_real_gaussian_close_to_monte_carlo(digits, varying):
    steps = pmc_steps(digits, varying.noise, -6, "AY")
    assert all(
        steps.compute_mean_error(g) < steps.compute_mean_error(steps.speech) / 4
        for g in steps.combined.values()
    )
    speech, noise, total = (np.array(trace.y) for trace in plot_pmc_step(steps, 2).data)
    np.testing.assert_allclose(speech + noise, total, atol=2e-4)


def test_undecodable_recordings_are_named(digits, small_corpus):
    with pytest.raises(InputError, match="no lexicon"):
        evaluate(small_corpus, Condition(), "hmm")
    with pytest.raises(InputError, match=f"{digits.test[0].name}: has no known text"):
        evaluate(digits, Condition(test_seconds=1), "hmm")
    odd = replace(digits.enrol[0], text="thirty zebra")
    with pytest.raises(InputError, match=f"{odd.name}: the lexicon lacks ZEBRA"):
        evaluate(replace(digits, enrol=Recordings([odd, *digits.enrol[1:]])), Condition(), "hmm")


@pytest.mark.parametrize("estimate", ["pooled", "per-trial"])
def test_phrase_too_short_for_its_text_is_left_out_and_named(digits, varying, estimate):
    def shorten(recordings):
        return replace(recordings[0].truncate(0.25), text=" ".join([recordings[0].text] * 2))

    corpus, name = replace(digits, test=Recordings(digits.test[:3])), "pmc-hmm+t-norm"
    damaged = replace(
        corpus,
        test=Recordings([*corpus.test, shorten(corpus.test)]),
        enrol=Recordings([*corpus.enrol, shorten(corpus.enrol)]),
    )
    condition = replace(varying, estimate=estimate)
    expected, result = (evaluate(each, condition, name)[name] for each in (corpus, damaged))
    assert result.is_trial.sum(axis=1).tolist() == [6, 6, 6, 0]
    assert result.row()["targets"] == expected.row()["targets"] == 3
    assert expected.problem is None
    assert f"left out 2 of the recordings. {corpus.test[0].name}: is too short" in result.problem
    if estimate == "per-trial":  # A pooled estimate also draws on the short test's noise.
        np.testing.assert_allclose(result.scores.final[:3], expected.scores.final, atol=1e-4)
    with pytest.raises(InputError, match="is too short"):
        inspect_first_phrase(damaged, condition, test=3)


@pytest.mark.parametrize("parts", ["t-norm", "s-norm", "wiener", "pmc+ct-norm"])
def test_engine_parts_combine_with_hmm(digits, parts):
    results = evaluate(digits, Condition.of("pink", 12), ["hmm", f"hmm+{parts}"])
    plain, combined = results.values()
    assert combined.identification.ier <= 50  # Chance is 83%.
    assert not np.allclose(combined.scores.final, plain.scores.final)
