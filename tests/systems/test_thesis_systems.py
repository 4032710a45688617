from dataclasses import replace

import numpy as np
import pytest

from spkexplore import Condition, InputError, Settings, evaluate, get_system
from spkexplore.corpus.recordings import Recordings
from spkexplore.systems.gmm.scoring import pool_pruned
from spkexplore.systems.parts import list_parts
from spkexplore.systems.thesis import THESIS_SYSTEMS
from tests.miniature import FAST_SETTINGS, shrink_corpus

NAMES = [system.name for system in THESIS_SYSTEMS]
GMM_PARTS = list_parts(get_system("gmm-ubm"))
WITH_PARTS = [
    *(f"multi-snr-ct-norm+{part}" for part in GMM_PARTS),
    *(f"gmm-svm+{part}" for part in list_parts(get_system("gmm-svm")) if part not in GMM_PARTS),
    "pmc-svm+ct-norm",
]


def compute_final(corpus, condition, name, settings=FAST_SETTINGS):
    return evaluate(corpus, condition, name, settings)[name].scores.final


@pytest.mark.parametrize("name", NAMES + WITH_PARTS)
def test_every_system_and_part_discriminates_speakers_at_20_db(small_corpus, name):
    result = evaluate(small_corpus, Condition.of("babble", 20), name, FAST_SETTINGS)[name]
    assert result.scores.final.shape == (20, 8)
    assert result.identification.ier <= 50  # Guessing gives 87.5.
    if name not in ("vq", "decoupled-gmm"):  # With no background, no one threshold fits all tests.
        assert result.eer < 40


def test_every_system_runs_blind_under_every_mismatch_at_once(small_corpus):
    corpus = shrink_corpus(small_corpus)
    corpus = replace(corpus, test=Recordings(corpus.test[:1]))
    condition = Condition.of(
        "street", "varying", estimate="blind", enrol_noise="car", enrol_snr=10, telephone=True,
        reverb=0.3, test_seconds=0.25, enrol_seconds=1,
    )  # fmt: skip
    results = evaluate(corpus, condition, NAMES, replace(FAST_SETTINGS, rate=8_000))
    assert [name for name in NAMES if not np.isfinite(results[name].scores.final).all()] == []


@pytest.mark.parametrize(
    "name, equivalent, snr",
    [
        ("ct-norm", "t-norm", None),
        ("full-pmc", "gmm-ubm", None),
        ("pmc-svm", "gmm-svm", None),
        ("wiener", "t-norm", None),
        ("matched", "t-norm", None),
        ("bilateral", "ct-norm", 20),
        ("pmc+ct-norm", "ct-norm", 20),
        ("gmm-ubm+ct-norm+pmc", "ct-norm", 20),
        ("gmm-ubm+wiener+t-norm", "wiener", 20),
        ("multi-snr-ct-norm+on-demand", "multi-snr-ct-norm", 20),
    ],
)
def test_equivalent_systems_give_equal_scores(small_corpus, name, equivalent, snr):
    condition = Condition.of("babble", snr)
    expected = compute_final(small_corpus, condition, equivalent)
    np.testing.assert_allclose(compute_final(small_corpus, condition, name), expected, atol=1e-3)


@pytest.mark.parametrize("snr, column", [(None, 0), (20, 1), (0, 2)])
def test_the_bank_picks_the_ubm_of_the_test_s_own_snr(small_corpus, snr, column):
    settings, name = replace(FAST_SETTINGS, bank_clean=True), "multi-snr-gmm"
    result = evaluate(small_corpus, Condition.of("white", snr), name, settings)[name]
    assert np.mean(result.scores.details["ubm_likelihoods"].argmax(axis=1) == column) >= 0.75


def test_pruning_drops_the_lowest_frames_of_each_model():
    scores = np.column_stack([np.arange(10.0), -np.arange(10.0)])
    assert pool_pruned(scores).tolist() == [6, -3]


def test_names_are_read_in_any_case():
    assert get_system(" PMC + Z_Norm ") == get_system("pmc+z-norm")


@pytest.mark.parametrize(
    "name, message",
    [
        ("magic", "The main systems are gmm-ubm"),
        ("pmc+gsv", "not a part of pmc"),
        ("gmm-ubm+ct-norm", "needs PMC"),
        ("vq+on-demand", "need MAP"),
        ("gmm-svm+pruned", "whole utterances"),
    ],
)
def test_invalid_system_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        get_system(name)


@pytest.mark.parametrize(
    "setting",
    [
        {"mixtures": 0},
        {"mixtures": 2.5},
        {"top_k": 1.5},
        {"relevance": float("nan")},
        {"cohort_size": 1},
        {"bank_snrs": ()},
        {"bank_snrs": (999,)},
        {"rate": 44_100},
        {"seed": -1},
    ],
    ids=str,
)
def test_invalid_settings_are_refused(setting):
    with pytest.raises(InputError):
        Settings(**setting)
