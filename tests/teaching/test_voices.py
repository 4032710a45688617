"""Verification of a visitor's voice in added noise, and the answer to a claim."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.audio.noises import load_noise
from spkexplore.experiment.decision import Decision
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.teaching.voices import VerificationResult, load_example_speakers, verify_in_noise


def build_result(**scores):
    decisions = [
        Decision("test", name, "robust", score, 2, -1, True, 30, 3, 15, 16_000, True)
        for name, score in scores.items()
    ]
    return VerificationResult(None, sorted(decisions, key=lambda decision: decision.sort_key))


@pytest.mark.parametrize(
    ("bob", "cy", "outcome", "candidates"),
    [
        (6, -3, "yes", ("Bob",)),
        (6, 3, "yes", ("Bob",)),
        (3, 8, "no", ("Cy",)),
        (3, 4, "not sure", ("Cy", "Bob")),
        (1.5, 2.5, "not sure", ("Cy", "Bob")),
        (1, -3, "not sure", ()),
        (-4, -3, "no", ()),
    ],
)
def test_answer_combines_verification_and_identification(bob, cy, outcome, candidates):
    answer = build_result(Bob=bob, Cy=cy).answer_claim("Bob")
    assert (answer.outcome, answer.candidates) == (outcome, candidates)


@given(st.lists(st.floats(-14, 14), min_size=3, max_size=3))
def test_only_the_best_accepted_person_gets_a_yes(scores):
    result = build_result(**dict(zip("abc", scores, strict=True)))
    accepted = [name for name in "abc" if result.answer_claim(name).outcome == "yes"]
    assert accepted in ([], [result.decisions[0].speaker] * result.decisions[0].accept)


def test_example_is_identified_and_noise_keeps_a_narrow_band(voices):
    people, test = load_example_speakers()
    assert not set(people) & {*voices.enrol.speakers, *voices.background.speakers}
    assert len(people) == 3 and all(test not in recordings for recordings in people.values())
    assert verify_in_noise(list(people.items()), test)[0].candidates == (test.speaker,)
    narrow = replace(test, scopes=create_private_scope()).resample(8_000).resample(16_000)
    (noisy,) = verify_in_noise(list(people.items()), narrow, load_noise("white"), 15)
    assert noisy.decisions[0].rate == 8_000 and noisy.test.scopes >= narrow.scopes
