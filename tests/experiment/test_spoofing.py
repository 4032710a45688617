"""Replay and resynthesis trials."""

import numpy as np
import pytest

from spkexplore import Condition, evaluate, inspect_trial
from spkexplore.experiment import spoofing
from spkexplore.experiment.spoofing import ATTACKS, build_attack_corpus, evaluate_attack


@pytest.mark.parametrize("attack", ATTACKS)
def test_attack_scores_match_single_trials_and_exceed_impostor_scores(small_corpus, attack):
    spoofed = evaluate_attack(small_corpus, Condition(), "t-norm", attack)
    tests = spoofed.result.corpus.test
    assert set(tests.speakers) == set(small_corpus.enrol.speakers)
    trial = inspect_trial(
        small_corpus, Condition(), "t-norm", test=tests[3], claim=tests[3].speaker
    )
    assert spoofed.scores[3] == pytest.approx(trial.score("t-norm"), abs=1e-3)
    detection = evaluate(small_corpus, systems="t-norm")["t-norm"].detection
    assert spoofed.compute_accept_rate(detection.find_threshold(far=5)) > 25
    assert spoofed.compute_accept_rate(spoofed.scores.max()) == pytest.approx(100 / len(tests))


@pytest.mark.parametrize("attack", ATTACKS)
def test_attacks_alter_the_audio_and_cover_speakers_before_repeating(
    small_corpus, monkeypatch, attack
):
    monkeypatch.setattr(spoofing, "MAX_TRIAL_COUNT", 8)
    tests = build_attack_corpus(small_corpus, attack).test
    assert tuple(test.speaker for test in tests) == small_corpus.enrol.speakers
    source = (small_corpus.enrol if attack == "replay" else small_corpus.test).of(tests[0].speaker)[
        0
    ]
    assert np.corrcoef(source.samples[:16_000], tests[0].samples[:16_000])[0, 1] < 0.9
