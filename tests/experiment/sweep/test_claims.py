"""Verdicts on the thesis's claims."""

from dataclasses import replace

import numpy as np
import pytest

from spkexplore.corpus.recordings import Recordings
from spkexplore.experiment.sweep.claim_evaluation import Claim, evaluate_claim, resample_measure
from spkexplore.experiment.sweep.claims import CLAIMS, select_claims
from spkexplore.experiment.sweep.grids import Entry, Plan, Table
from spkexplore.experiment.sweep.presets import get_presets
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.systems.base import Scores


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.text)
def test_each_claim_holds_on_the_published_values(claim):
    for sides in claim.group_by_noise().values():
        candidate, baseline = (np.mean([entry.published for entry in each]) for each in sides)
        assert claim.compute_verdict(np.array([candidate]), np.array([baseline])) == "holds"
    assert len({entry.estimate for entry in claim.entries}) == 1


def test_a_table_alone_has_every_claim_that_uses_it():
    texts = [claim.text for claim in select_claims(get_presets(["5.4"]))]
    assert {"CT-Norm beats PMC alone", "CT-Norm beats T-Norm"} < set(texts)
    assert [t.name for t in get_presets(["thesis"]) if not select_claims([t])] == ["5.8"]
    assert select_claims(get_presets(["thesis"])) == list(CLAIMS)
    assert not select_claims([Table("5.4", "A user's table of that name", ())])


def evaluate_synthetic(corpus, separations, *, measure="eer", **options):
    """`separations` gives, for each noise, the target means of two synthetic systems."""
    speakers = np.array([test.speaker for test in corpus.test])
    is_target = speakers[:, None] == np.array(corpus.enrol.speakers)
    shared = np.random.default_rng(0).normal(size=is_target.shape)
    sides, results = ([], []), {}
    for noise, pair in separations.items():
        for side, system, separation in zip(sides, ("pmc", "t-norm"), pair, strict=True):
            side.append(entry := Entry(system, noise, 5, 1.0, measure))
            scores, cell = shared + separation * is_target, Plan().build_cells([entry])[entry]
            results[entry] = Shelf(corpus).build_result(cell, Scores(scores, scores))
    claim = Claim("PMC beats T-Norm", "", frozenset(), *map(tuple, sides), **options)
    draws = {entry: resample_measure(result, measure) for entry, result in results.items()}
    return evaluate_claim(claim, draws), [results[side[0]] for side in sides]


@pytest.mark.parametrize(
    ("pair", "options", "verdict"),
    [
        ((3, 1), {}, "holds"),
        ((1, 3), {}, "fails"),
        ((2, 2), {}, "cannot tell"),
        ((2.2, 2), {}, "holds"),  # Each EER is far less sure than this; only pairing can tell.
        ((3, 1), {"min_relative_gain": 0.5}, "holds"),
        ((3, 1), {"min_relative_gain": 0.95}, "fails"),
        ((3, 1), {"kind": "no-gain"}, "fails"),
        ((1, 3), {"kind": "no-gain"}, "holds"),
        ((1, 3), {"kind": "similar"}, "fails"),
        ((2, 2), {"kind": "similar"}, "holds"),
        ((3, 1), {"measure": "ier"}, "holds"),
    ],
)
def test_verdicts_on_systems_whose_order_is_known(voices, pair, options, verdict):
    claim_result, results = evaluate_synthetic(voices, {"white": pair}, **options)
    assert claim_result.verdict == verdict
    measured = [result.row()[options.get("measure", "eer")] for result in results]
    assert claim_result.findings[0].errors == pytest.approx(measured)


def test_one_noise_can_fail_a_claim_that_holds_on_average(voices):
    separations = {"white": (4, 0.5), "pink": (2, 2.5)}
    assert evaluate_synthetic(voices, separations)[0].verdict == "fails"
    assert evaluate_synthetic(voices, separations, per_noise=False)[0].verdict == "holds"


def test_with_no_unknown_speakers_an_open_set_claim_is_undecided(voices):
    known = Recordings(test for test in voices.test if test.speaker in voices.enrol.speakers)
    claim_result, _ = evaluate_synthetic(
        replace(voices, test=known), {"white": (3, 1)}, measure="osi_eer"
    )
    assert claim_result.verdict == "cannot tell" and claim_result.findings[0].errors is None
