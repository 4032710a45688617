"""The vectors, the plane and the headings of "From supervectors to networks"."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from spkexplore import Condition, evaluate
from spkexplore.corpus.recordings import Recordings, concatenate_recordings
from spkexplore.errors import InputError
from spkexplore.plots.embeddings import plot_speaker_map
from spkexplore.systems.base import Scores
from spkexplore.teaching import embeddings, generations
from spkexplore.teaching.embeddings import EncoderCost, SpeakerVectors
from spkexplore.teaching.findings import embeddings as findings

STREET = Condition.of("street", 0)
STEPS = ("quiet", "noise", "pmc")


def build_steps(*target_cosines):
    """Two orthogonal models, each with one test at the step's cosine."""
    return {
        step: SpeakerVectors(
            ("<b>a</b>", "b"),
            np.eye(3)[:2] / 2,
            np.array([[cosine, 0, np.sqrt(1 - cosine**2)], [0, cosine, np.sqrt(1 - cosine**2)]]),
            np.arange(2),
        )
        for step, cosine in zip(STEPS, target_cosines, strict=True)
    }


@pytest.fixture(scope="module")
def build_result(small_corpus):
    """Return a function that gives a `Result` with an EER of 0% or of 100%."""
    result = generations.evaluate_subset(small_corpus, Condition(), ["t-norm"])["t-norm"]

    def build(is_perfect):
        scores = (result.is_target == is_perfect).astype(np.float32)
        return replace(result, scores=Scores(scores, scores))

    return build


def test_subset_has_the_stated_size_and_needs_no_looping(voices):
    subset = embeddings.select_subset(voices)
    assert subset.enrol.speakers == subset.test.speakers and len(subset.enrol.speakers) == 20
    assert (len(subset.enrol), len(subset.test)) == (80, 100)
    assert {each.seconds for each in (*subset.enrol, *subset.test)} == {2}


def test_subset_does_not_depend_on_how_the_enrolment_is_divided(small_corpus):
    enrol = small_corpus.enrol
    joined = Recordings(concatenate_recordings(enrol.of(name)) for name in enrol.speakers)
    subsets = map(embeddings.select_subset, (small_corpus, replace(small_corpus, enrol=joined)))
    assert len({subset.enrol.cache_key.digest for subset in subsets}) == 1


def test_subset_rejects_too_few_tested_speakers(small_corpus):
    with pytest.raises(InputError, match=r"has 2 speakers .* at least 3"):
        embeddings.select_subset(replace(small_corpus, test=Recordings(small_corpus.test[:4])))


@pytest.mark.parametrize("encoder", ["supervector", "i-vector"])
def test_noise_moves_only_the_tests_and_pmc_only_the_models(small_corpus, encoder):
    quiet, noisy, compensated = embeddings.compute_drift(small_corpus, STREET, encoder).values()
    np.testing.assert_array_equal(quiet.models, noisy.models)
    np.testing.assert_array_equal(noisy.tests, compensated.tests)
    assert quiet.target_cosine > noisy.target_cosine < compensated.target_cosine
    assert compensated.nontarget_cosine > noisy.nontarget_cosine


def test_network_cosines_are_the_scores_of_the_neural_systems(small_corpus, speaker_model):
    corpus = replace(small_corpus, test=Recordings(small_corpus.test[:6]))
    steps = embeddings.compute_drift(corpus, STREET, "network")
    results = evaluate(embeddings.select_subset(corpus), STREET, ["neural", "neural+pmc"])
    for step, result in zip(("noise", "pmc"), results.values(), strict=True):
        np.testing.assert_allclose(steps[step].cosines, result.scores.final, atol=1e-5)


def test_plane_preserves_the_distances_of_coplanar_points():
    generator = np.random.default_rng(0)
    basis, truth = np.linalg.qr(generator.normal(size=(9, 2))).Q.T, np.repeat(np.arange(7), 3)
    steps = {
        step: SpeakerVectors(
            tuple("abcdefg"), *np.split(generator.normal(size=(28, 2)) @ basis + 1, [7]), truth
        )
        for step in STEPS
    }
    plane = embeddings.project_to_plane(steps)
    assert plane["pmc"].speakers == tuple("aceg")
    assert plane["pmc"].truth.tolist() == np.repeat(np.arange(4), 3).tolist()
    actual = [part for each in plane.values() for part in (each.models, each.tests)]
    expected = [part for s in steps.values() for part in (s.models[::2], s.tests[truth % 2 == 0])]
    np.testing.assert_allclose(pdist(np.vstack(actual)), pdist(np.vstack(expected)))


def test_map_keeps_its_axes_and_escapes_speaker_names():
    plane = embeddings.project_to_plane(build_steps(0.9, 0.3, 0.6))
    figures = [plot_speaker_map(plane, step) for step in STEPS]
    assert len({(*f.layout.xaxis.range, *f.layout.yaxis.range) for f in figures}) == 1
    assert [t.name for t in figures[0].data if t.showlegend] == ["&lt;b&gt;a&lt;/b&gt;", "b"]


@pytest.mark.parametrize(
    ("cosines", "step", "expected"),
    [
        ((0.8, 0.4, 0.6), "quiet", "2 of 2 tests"),
        (
            (0.8, 0.4, 0.6),
            "noise",
            "drift from their enrolments: the cosine goes from 0.80 to 0.40",
        ),
        ((0.8, 0.79, 0.6), "noise", "stay near"),
        ((0.8, 0.4, 0.6), "pmc", "follow: the cosine goes from 0.40 to 0.60"),
        ((0.8, 0.4, 0.3), "pmc", "no closer"),
    ],
)
def test_drift_heading_follows_the_cosines(cosines, step, expected):
    assert expected in findings.describe_drift(build_steps(*cosines), step)


def test_generations_heading_compares_the_best_of_each_period(build_result):
    good, bad = build_result(True), build_result(False)
    results = {"t-norm": good, "i-vector": bad, "ct-norm": bad, "neural": bad, "fusion": good}
    assert "beats 2010's here: 0.0% against" in findings.describe_generations(results)
    assert "loses to" in findings.describe_generations(results | {"ct-norm": good, "fusion": bad})


def test_noise_heading_reports_a_loss_only_where_there_is_one(build_result):
    good, bad = build_result(True), build_result(False)
    win, loss = {"neural": good, "robust": bad}, {"neural": bad, "robust": good}
    tie = {"neural": good, "robust": good}
    assert findings.describe_noises({"a": win, "b": loss}).endswith("to a GMM when the noise is b")
    assert findings.describe_noises({"a": win, "b": tie}).endswith(
        "beats a GMM when the noise is a"
    )
    assert "within chance" in findings.describe_noises({"a": tie})


def test_costs_give_the_models_sizes(small_corpus):
    costs = embeddings.measure_costs(small_corpus, embeddings.list_encoders())
    assert list(costs) == ["supervector", "i-vector"]
    assert costs["supervector"].dimension == 128 * 40
    assert costs["supervector"].megabytes == pytest.approx(4 * 128 * (1 + 40 + 40) / 1e6)
    costs = {"supervector": EncoderCost(5120, 0.04, 0.002), "network": EncoderCost(192, 28, 0.083)}
    assert "about 40 times" in findings.describe_costs(costs)
