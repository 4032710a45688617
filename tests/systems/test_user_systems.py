"""Users' systems through the public API: correct, never stale, and validated."""

import gc
import json
import weakref
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import welch

import spkexplore as sx
from spkexplore.cli import main
from spkexplore.corpus.recordings import Recording, Recordings, TrialList
from spkexplore.systems import plugins, registry
from tests.miniature import FAST_SETTINGS, shrink_corpus

NOISY = sx.Condition.of("street", 5)
PLUGIN = """
import numpy as np
import spkexplore as sx

sx.register_system(sx.RescoredSystem("mine", "gmm-ubm", lambda raw: {}))
"""


@pytest.fixture(scope="module")
def corpus(small_corpus):
    return shrink_corpus(small_corpus)


@pytest.fixture(autouse=True)
def restore_registry(monkeypatch):
    monkeypatch.setattr(plugins, "_plugins", {})
    previous = dict(sx.SYSTEMS)
    yield
    sx.SYSTEMS.clear()
    sx.SYSTEMS.update(previous)


def compute_spectrum(audio):
    spectrum = np.log(welch(audio.samples, nperseg=64)[1])
    return spectrum - spectrum.mean()


def compute_final(corpus, system, condition=NOISY):
    (result,) = sx.evaluate(corpus, condition, system, FAST_SETTINGS).values()
    return result.scores.final


class StatefulSystem(sx.System):
    """A plain class that keeps its models in its own attributes."""

    name = "stateful"

    def enrol_speakers(self, data, settings):
        groups = data.enrolment.group_by_model()
        self.means = np.array([np.mean([*map(compute_spectrum, g)], axis=0) for g in groups])
        return self

    def score_tests(self, tests):
        return [-np.linalg.norm(self.means - compute_spectrum(test), axis=1) for test in tests]


def test_embedding_system_gives_the_cosine_to_each_mean_direction(corpus):
    def embed(recording):
        return (vector := compute_spectrum(recording.audio)) / np.linalg.norm(vector)

    means = [np.mean([*map(embed, corpus.enrol.of(s))], axis=0) for s in corpus.enrol.speakers]
    expected = [[embed(test) @ m / np.linalg.norm(m) for m in means] for test in corpus.test]
    scores = compute_final(corpus, sx.EmbeddingSystem("mine", compute_spectrum), sx.Condition())
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
def test_engine_gives_a_user_system_the_thesis_s_compensation_and_cohort(corpus, estimate):
    class LiteralGmm(sx.System):
        name, uses_estimate = "literal", False

        def enrol_speakers(self, data, settings):
            self.ubm = sx.train_gmm(extract_frames(data.background), settings.mixtures)
            statistics = (
                sx.accumulate_statistics(self.ubm, extract_frames(group))
                for group in data.enrolment.group_by_model()
            )
            self.gmms = [sx.adapt_means(self.ubm, each) for each in statistics]
            return self

        def score_tests(self, tests):
            frames = [extract_frames([test]) for test in tests]
            return [[compute_llr(gmm, self.ubm, each) for gmm in self.gmms] for each in frames]

    def extract_frames(dataset):
        return np.vstack([sx.extract_features(a.samples, a.rate).vectors for a in dataset])

    def compute_llr(gmm, ubm, frames):
        return np.mean(
            sx.compute_log_likelihood(gmm, frames) - sx.compute_log_likelihood(ubm, frames)
        )

    sx.register_system(LiteralGmm())
    settings, condition = replace(FAST_SETTINGS, top_k=16), replace(NOISY, estimate=estimate)
    for parts in ("pmc+ct-norm", "pmc+t-norm", "wiener+ucn"):
        names = [f"literal+{parts}", f"gmm-ubm+{parts}"]
        literal, built_in = sx.evaluate(corpus, condition, names, settings).values()
        np.testing.assert_allclose(
            literal.scores.final, built_in.scores.final, atol=0.02, rtol=0.02
        )


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
@pytest.mark.parametrize("name", ["stateful+pmc+t-norm", "mine+as-norm", "robust+s-norm", "median"])
def test_inspected_trial_equals_the_evaluated_one(corpus, name, estimate):
    sx.register_system(StatefulSystem())
    sx.register_system(sx.EmbeddingSystem("mine", compute_spectrum))
    sx.register_system(sx.RescoredSystem("median", "pmc", lambda raw: raw - np.median(raw, axis=0)))
    condition, claim = replace(NOISY, estimate=estimate), corpus.enrol.speakers[1]
    trial = sx.inspect_trial(corpus, condition, name, test=2, claim=claim, settings=FAST_SETTINGS)
    expected = compute_final(corpus, name, condition)[2]
    np.testing.assert_allclose(trial.scores[name].final[0], expected, atol=2e-3)
    assert trial.get_enrolment_audio(name).seconds == pytest.approx(3)


def test_rescoring_gets_every_test_at_once_and_may_write_in_place(corpus):
    def subtract_column_means(raw):
        raw -= raw.mean(axis=0)
        return raw

    condition = replace(NOISY, estimate="per-trial")
    raw = compute_final(corpus, "pmc", condition)
    scores = compute_final(corpus, sx.RescoredSystem("z", "pmc", subtract_column_means), condition)
    np.testing.assert_allclose(scores, raw - raw.mean(axis=0), atol=1e-6)


def test_normalisation_part_follows_rescoring(corpus):
    sx.register_system(sx.RescoredSystem("negated", "pmc", np.negative))
    expected = -compute_final(corpus, "ct-norm")
    np.testing.assert_allclose(compute_final(corpus, "Negated + CT_Norm"), expected, atol=1e-5)


def test_edited_class_is_not_served_its_earlier_scores(corpus):
    scores = []
    for expression in ("raw", "raw - 1", "-raw"):
        namespace = {"StatefulSystem": StatefulSystem, "np": np}
        exec(
            "class Mine(StatefulSystem):\n def score_tests(self, tests):\n"
            f"  raw = np.array(super().score_tests(tests))\n  return {expression}",
            namespace,
        )
        scores.append(compute_final(corpus, namespace["Mine"]()))
    np.testing.assert_allclose(scores[1:], [scores[0] - 1, -scores[0]])


def test_changed_field_and_file_are_not_served_earlier_scores(corpus, tmp_path):
    @dataclass
    class Scaled(StatefulSystem):
        path: Path
        offsets: np.ndarray

        def score_tests(self, tests):
            return np.load(self.path) * np.array(super().score_tests(tests)) + self.offsets

    system = Scaled(tmp_path / "gain.npy", np.zeros(1))
    np.save(system.path, 1.0)
    first = compute_final(corpus, system)
    np.save(system.path, 2.0)
    np.testing.assert_allclose(compute_final(corpus, system), 2 * first)
    system.offsets += 1
    np.testing.assert_allclose(compute_final(corpus, system), 2 * first + 1)


def test_unchanged_system_is_cached_in_memory_only(corpus, empty_caches, monkeypatch):
    from spkexplore.corpus.dataset import AudioDataset

    first = compute_final(corpus, StatefulSystem())
    monkeypatch.setattr(AudioDataset, "load_audio", None)
    np.testing.assert_array_equal(compute_final(corpus, StatefulSystem()), first)
    assert not list(empty_caches.rglob("*.arrays"))


def test_cached_models_do_not_keep_private_audio_alive(corpus):
    class KeepsData(StatefulSystem):
        def enrol_speakers(self, data, settings):
            self.data = data
            return super().enrol_speakers(data, settings)

    guest = Recording.from_audio(sx.Audio(corpus.test[0].samples, 16_000), "me")
    scope = weakref.ref(next(iter(guest.scopes)))
    sx.inspect_trial(corpus, NOISY, KeepsData(), test=0, claim="me", guests=[guest])
    del guest
    gc.collect()
    assert scope() is None


def test_trial_list_masks_the_matrix_and_cohort_omits_the_speaker_s_other_models(corpus):
    first = corpus.enrol.speakers[0]
    copies = [replace(recording, model_id="second model") for recording in corpus.enrol.of(first)]
    mask = np.random.default_rng(0).random((5, 5)) < 0.7
    is_target = np.eye(5, dtype=bool) & (np.arange(5) < 4)
    is_target[0, 4] = True
    listed = replace(
        corpus, enrol=Recordings([*corpus.enrol, *copies]), trials=TrialList(mask, is_target)
    )
    result = sx.evaluate(listed, NOISY, "t-norm", FAST_SETTINGS)["t-norm"]
    expected = compute_final(corpus, "t-norm")[:, [0, 0]]
    np.testing.assert_allclose(result.scores.final[:, [0, 4]], expected, atol=1e-3)
    row = result.row()
    assert (row["targets"], row["nontargets"]) == (
        (mask & is_target).sum(),
        (mask & ~is_target).sum(),
    )


@pytest.mark.parametrize(
    "function, message",
    [
        (np.transpose, r"bad returned scores of shape \(4, 5\); expected \(5, 4\)"),
        (
            lambda raw: np.where(np.eye(5, 4, -2), np.nan, raw),
            r"NaN for test 2 \(.+\) against model 0",
        ),
        (lambda raw: None, "bad returned NoneType"),
        (lambda raw: raw[99], r"bad raised IndexError: .* \(test_user_systems.py, line \d+\)"),
    ],
)
def test_invalid_scores_name_the_system_and_the_fault(corpus, function, message):
    with pytest.raises(sx.InputError, match=message):
        compute_final(corpus, sx.RescoredSystem("bad", "gmm-ubm", function))


@pytest.mark.parametrize(
    "systems, message",
    [
        (compute_spectrum, "Wrap a function in sx.EmbeddingSystem"),
        (StatefulSystem, "an instance of sx.System"),
        (["pmc", sx.EmbeddingSystem("pmc", compute_spectrum)], "Two different systems are named"),
        (sx.EmbeddingSystem("bad", lambda audio: np.ones((2, 3))), r"bad: .* has shape \(2, 3\)"),
        (sx.EmbeddingSystem("bad", lambda audio: audio.samples), "expected one shape"),
        (sx.EmbeddingSystem("bad", lambda audio: [np.nan]), "bad: the embedding of .* has NaN"),
    ],
)
def test_invalid_systems_are_refused(corpus, systems, message):
    corpus = replace(corpus, test=Recordings([corpus.test[0].truncate(1), *corpus.test[1:]]))
    with pytest.raises(sx.InputError, match=message):
        sx.evaluate(corpus, NOISY, systems, FAST_SETTINGS)


@pytest.mark.parametrize("name, message", [("CT_Norm", "built-in"), ("a+b", "letters, digits")])
def test_unusable_names_cannot_be_registered(name, message):
    with pytest.raises(sx.InputError, match=message):
        sx.register_system(sx.EmbeddingSystem(name, compute_spectrum))


def test_plugin_runs_in_a_command_and_is_reloaded_after_an_edit(tmp_path, capsys):
    eers, path = [], tmp_path / "mine.py"
    for expression in ("+raw", "-raw"):
        path.write_text(PLUGIN.format(expression))
        options = ["--system", "mine", "gmm-ubm", "--mixtures", "16", "--json"]
        assert main(["evaluate", "--plugin", str(path), *options]) == 0
        eers.append([row["eer"] for row in json.loads(capsys.readouterr().out)])
    assert eers[0][0] == eers[0][1] == pytest.approx(100 - eers[1][0], abs=0.5)


@pytest.mark.parametrize(
    "source, message",
    [
        (None, "no such plugin file"),
        ("pass", "registers no system"),
        ("def (", "SyntaxError"),
        (PLUGIN.format("raw") + "1 / 0", "ZeroDivisionError: division by zero (mine.py, line 6)"),
    ],
)
def test_broken_plugin_gets_one_line_and_registers_nothing(tmp_path, capsys, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source)
    assert main(["systems", "--plugin", str(tmp_path / "mine.py")]) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert "mine" not in sx.SYSTEMS


def test_installed_package_registers_through_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "own_package.py").write_text(
        "import spkexplore as sx\nSYSTEM = sx.RescoredSystem('installed', 'pmc', abs)"
    )
    (metadata := tmp_path / "own_package-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: own-package\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[spkexplore.systems]\nown = own_package:SYSTEM\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry.load_entry_points.cache_clear()
    assert sx.get_system("installed+t-norm").name == "installed+t-norm"
    assert registry.list_main_systems()[-1] == "installed"
