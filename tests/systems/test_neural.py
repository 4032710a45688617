"""The neural systems, on a real network."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
import sherpa_onnx
from scipy.spatial.distance import cosine

import spkexplore as sx
from spkexplore.audio.mixing import AddNoise
from spkexplore.cli import main
from spkexplore.compensation.pmc import AddEstimate
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.experiment.verification import get_verification_system
from spkexplore.runtime import memo
from spkexplore.systems.embedding import network, neural
from tests.miniature import FAST_SETTINGS, shrink_corpus

NOISY = sx.Condition.of("street", 5)


@pytest.fixture(scope="module")
def corpus(small_corpus):
    corpus = shrink_corpus(small_corpus)
    return replace(corpus, test=Recordings(corpus.test[:3]))


def test_neural_is_the_cosine_of_sherpa_s_embeddings(corpus, speaker_model):
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=speaker_model)
    )

    def embed(recording):
        stream, length = extractor.create_stream(), 32_000 * int(np.ceil(recording.seconds / 2))
        stream.accept_waveform(16_000, np.tile(recording.samples, 20)[:length])
        stream.input_finished()
        return (vector := np.array(extractor.compute(stream))) / np.linalg.norm(vector)

    means = [np.mean([*map(embed, corpus.enrol.of(s))], axis=0) for s in corpus.enrol.speakers]
    expected = np.array([*map(embed, corpus.test)]) @ np.transpose(means)
    result = sx.evaluate(corpus, sx.Condition(), "neural")["neural"]
    np.testing.assert_allclose(
        result.scores.final * np.linalg.norm(means, axis=1), expected, atol=1e-4
    )
    assert result.identification.ier == 0


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
def test_inspected_trial_equals_the_evaluated_one(corpus, speaker_model, estimate):
    condition, names = replace(NOISY, estimate=estimate), ["neural-ct-norm", "fusion"]
    results = sx.evaluate(corpus, condition, names, FAST_SETTINGS)
    claim = corpus.test[1].speaker
    trial = sx.inspect_trial(corpus, condition, names, test=1, claim=claim, settings=FAST_SETTINGS)
    for name in names:
        np.testing.assert_allclose(
            trial.scores[name].final[0], results[name].scores.final[1], atol=0.01
        )
        assert trial.ranking(name)[0][0] == claim
    assert "cllr" in results["fusion"].row() and "cllr" not in results["neural-ct-norm"].row()


def test_no_audio_is_embedded_twice_and_private_audio_stays_off_the_disk(
    corpus, speaker_model, empty_caches, monkeypatch
):
    digests = []

    def record_call(extractor, samples):
        digests.append(hashlib.sha256(samples.tobytes()).digest())
        return np.frombuffer(digests[-1], np.uint8).astype(np.float32)

    monkeypatch.setattr(network, "run_extractor", record_call)
    names = ["neural", "neural+t-norm", "neural-ct-norm", "fusion"]
    for condition in (sx.Condition(), NOISY):
        sx.evaluate(corpus, condition, names, FAST_SETTINGS)
    assert len(digests) == len(set(digests))
    files, call_count = set(empty_caches.rglob("*")), len(digests)
    guest = Recording.from_audio(sx.Audio(corpus.test[0].samples[::-1], 16_000), "me")
    sx.inspect_trial(
        corpus, NOISY, names, test=guest, claim="me", guests=[guest], settings=FAST_SETTINGS
    )
    assert len(digests) > call_count and set(empty_caches.rglob("*")) == files


def test_another_model_file_changes_the_cache_key(monkeypatch, tmp_path):
    monkeypatch.setenv(network.MODEL_VARIABLE, str(tmp_path / "model.onnx"))
    fingerprints = set()
    for content in (b"1", b"2"):
        (tmp_path / "model.onnx").write_bytes(content)
        fingerprints.add(sx.get_system("fusion").fingerprint)
    assert len(fingerprints) == 2


@pytest.mark.parametrize(
    "content, message",
    [(None, "no such speaker model"), (b"text", "is not a speaker-embedding model")],
)
def test_invalid_model_file_is_named(tmp_path, capsys, monkeypatch, content, message):
    monkeypatch.setenv(network.MODEL_VARIABLE, "")
    if content:
        (tmp_path / "model.onnx").write_bytes(content)
    assert main(["evaluate", "--speaker-model", str(tmp_path / "model.onnx")]) == 2
    assert f"model.onnx: {message}" in capsys.readouterr().err


@pytest.mark.parametrize("name", neural.BANK_NOISES)
@pytest.mark.parametrize("snr", neural.BANK_SNRS)
def test_bank_selects_the_estimate_s_noise_and_snr(name, snr):
    estimate = sx.Audio(AddNoise(sx.load_noise(name), snr + 2).generate_noise(16_000, 7), 16_000)
    selected = neural.select_bank_noise(estimate, 0)
    assert (selected.noise.name, selected.snr) == (name, snr)
    assert neural.select_bank_noise(replace(estimate, samples=estimate.samples / 100), 0) is None


def test_neural_ct_norm_follows_its_definition(corpus, speaker_model):
    claim, embed = corpus.enrol.speakers[0], network.SpeakerNetwork().embed_rectified
    trial = sx.inspect_trial(corpus, NOISY, "neural-ct-norm", test=0, claim=claim)
    batch, noise = trial.batch, AddEstimate(trial.batch.estimate)
    background = sx.AudioDataset(neural.select_segments(corpus.background), (noise,))
    mean, cosines = embed(background).mean(axis=0), []
    for enrolment in batch.enrolment.group_by_model():
        model = np.vstack([embed(enrolment), embed(enrolment.with_transforms(noise))]).mean(axis=0)
        cosines.append(1 - cosine(model - mean, embed(batch.tests)[0] - mean))
    expected = (cosines[0] - np.mean(cosines[1:])) / np.std(cosines[1:])
    assert trial.score("neural-ct-norm") == pytest.approx(expected, rel=1e-3)


def test_verify_defaults_to_fusion_only_with_the_calibrated_model(
    speaker_model, empty_caches, monkeypatch
):
    assert get_verification_system().name == "fusion"
    memo.MEMORY_CACHE.clear()
    monkeypatch.setattr(network, "run_extractor", lambda extractor, samples: np.ones(512))
    assert get_verification_system().name == "robust"
    with pytest.raises(sx.InputError, match="only for the campplus model"):
        get_verification_system("fusion")
    monkeypatch.delenv(network.MODEL_VARIABLE)
    assert get_verification_system().name == "robust"


def test_export_without_a_final_relu_gives_the_same_fusion_scores(
    corpus, speaker_model, empty_caches, monkeypatch
):
    run_extractor, scores = network.run_extractor, []
    for floor in (0.0, -0.5):

        def run_export(extractor, samples, floor=floor):
            return np.where((output := run_extractor(extractor, samples)) > 0, output, floor)

        memo.MEMORY_CACHE.clear()
        monkeypatch.setenv("SPKEXPLORE_CACHE", str(empty_caches / str(floor)))
        monkeypatch.setattr(network, "run_extractor", run_export)
        small = replace(corpus, background=Recordings(corpus.background[:3]))
        scores.append(sx.evaluate(small, systems="neural-ct-norm")["neural-ct-norm"].scores.raw)
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_default_verdicts_with_the_model(librispeech, speaker_model):
    first, second = librispeech.enrol.speakers[:2]
    tests = [librispeech.test.of(speaker)[0] for speaker in (first, second)]
    decisions = sx.verify(librispeech.enrol.of(first), tests)
    expected = [("fusion", "same speaker"), ("fusion", "different speaker")]
    assert [(decision.system, decision.verdict) for decision in decisions] == expected
