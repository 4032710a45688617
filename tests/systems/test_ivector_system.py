"""The `i-vector` system through the engine."""

from dataclasses import replace

import numpy as np
import pytest

from spkexplore import Condition, InputError, Settings, evaluate, inspect_trial
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.corpus.recordings import Recordings
from spkexplore.systems.embedding.ivector import train_ivector_extractor

SETTINGS = Settings(small_mixtures=8)


def compute_eers(corpus, condition, systems):
    return [result.eer for result in evaluate(corpus, condition, systems).values()]


def test_clean_error_rates_and_pmc_gain_in_noise(voices):
    assert max(compute_eers(voices, Condition(), ["i-vector", "i-vector+plda"])) < 10
    systems = ["i-vector+plda", "i-vector+plda+pmc+ct-norm"]
    plain, compensated = compute_eers(voices, Condition.of("babble", 5), systems)
    assert compensated < 0.8 * plain


def test_scores_are_cosines_and_a_test_equal_to_its_enrolment_scores_one(small_corpus):
    enrol = Recordings(
        small_corpus.enrol.of(name)[0].truncate(2) for name in small_corpus.enrol.speakers
    )
    corpus = replace(small_corpus, enrol=enrol, test=enrol)
    raw = evaluate(corpus, Condition(), "i-vector", SETTINGS)["i-vector"].scores.raw
    vectors = train_ivector_extractor(AudioDataset(corpus.background), 8).embed_dataset(
        AudioDataset(enrol)
    )
    np.testing.assert_allclose(raw, vectors @ vectors.T, atol=1e-5)
    np.testing.assert_allclose(raw.diagonal(), 1, atol=1e-5)


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
def test_inspected_trial_matches_evaluation(small_corpus, estimate):
    corpus = replace(small_corpus, test=Recordings(small_corpus.test[:3]))
    condition, name = Condition.of("street", 5, estimate=estimate), "i-vector+plda+pmc+s-norm"
    expected = evaluate(corpus, condition, name, SETTINGS)[name].scores.final[2, 1]
    claim = corpus.enrol.speakers[1]
    trial = inspect_trial(corpus, condition, name, test=2, claim=claim, settings=SETTINGS)
    assert trial.score(name) == pytest.approx(expected, abs=1e-3)


def test_insufficient_background_is_an_input_error(small_corpus):
    background = small_corpus.background
    short = replace(small_corpus, background=Recordings([background[0].truncate(2)]))
    with pytest.raises(InputError, match="at least 3 are needed"):
        evaluate(short, Condition(), "i-vector", SETTINGS)
    no_repeats = replace(small_corpus, background=background.truncate_per_speaker(2))
    with pytest.raises(InputError, match="PLDA needs"):
        evaluate(no_repeats, Condition(), "i-vector+plda", SETTINGS)
