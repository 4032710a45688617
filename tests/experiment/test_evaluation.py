import json
from dataclasses import replace

import numpy as np
import pytest

from spkexplore import (
    Audio,
    Condition,
    InputError,
    Settings,
    evaluate,
    get_system,
    inspect_trial,
    load_audio,
    mix,
    save_audio,
)
from spkexplore.corpus.recordings import Recording, Recordings
from spkexplore.experiment import evaluation
from spkexplore.experiment.batch import build_batch
from spkexplore.experiment.engine import Engine
from spkexplore.runtime import memo, threads
from tests.audio_variants import apply_mu_law
from tests.miniature import FAST_SETTINGS, shrink_corpus
from tests.oracles import levels, metrics
from tests.oracles.gmm import adapt_by_map

SYSTEMS = ["t-norm", "ct-norm", "multi-snr-ct-norm", "pmc+s-norm", "wiener"]


@pytest.fixture(scope="module")
def corpus(small_corpus):
    return shrink_corpus(small_corpus)


def compute_finals(corpus, condition, systems=SYSTEMS, settings=FAST_SETTINGS):
    results = evaluate(corpus, condition, systems, settings)
    return np.array([result.scores.final for result in results.values()])


def make_private_recording(recording, speaker, change=lambda samples: samples):
    audio = Audio(change(recording.samples), recording.rate)
    return Recording.from_audio(audio, speaker)


@pytest.mark.parametrize("estimate", ["pooled", "blind"])
def test_scores_depend_on_neither_threads_nor_caches(corpus, empty_caches, monkeypatch, estimate):
    condition = Condition.of("babble", 5, estimate=estimate)
    systems = ["ct-norm", "fast-ct-norm", "gmm-svm", "vq", "decoupled-gmm"]
    monkeypatch.setattr(threads, "THREAD_COUNT", 1)
    cold = compute_finals(corpus, condition, systems)
    monkeypatch.setattr(threads, "THREAD_COUNT", 4)
    memo.MEMORY_CACHE.clear()  # The UBMs now come from disk.
    np.testing.assert_array_equal(compute_finals(corpus, condition, systems[::-1])[::-1], cold)
    monkeypatch.setattr(memo, "MEMORY_CACHE", memo.MemoryCache(0))
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(empty_caches / "another"))
    np.testing.assert_array_equal(compute_finals(corpus, condition, "ct-norm"), cold[:1])


@pytest.mark.parametrize("estimate", ["per-trial", "blind"])
def test_scores_do_not_depend_on_the_other_tests(corpus, estimate):
    condition = Condition.of("babble", "varying", estimate=estimate)
    fewer = replace(corpus, test=Recordings([corpus.test[3], corpus.test[1]]))
    expected = compute_finals(corpus, condition)[:, [3, 1]]
    np.testing.assert_allclose(compute_finals(fewer, condition), expected, atol=1e-3)


@pytest.mark.parametrize("estimate", ["pooled", "per-trial", "blind"])
def test_one_inspected_trial_is_the_one_that_was_evaluated(corpus, estimate):
    condition, claim = (
        Condition.of("babble", "varying", estimate=estimate),
        corpus.enrol.speakers[1],
    )
    trial = inspect_trial(corpus, condition, SYSTEMS, test=2, claim=claim, settings=FAST_SETTINGS)
    expected = compute_finals(corpus, condition)[:, 2]
    np.testing.assert_allclose([trial.score(name) for name in SYSTEMS], expected[:, 1], atol=1e-3)
    for name, row in zip(SYSTEMS, expected, strict=True):
        assert trial.ranking(name)[0][0] == corpus.enrol.speakers[row.argmax()]
        frame_scores = trial.get_frame_scores(name)[:, 1]
        assert frame_scores.mean() == pytest.approx(trial.score(name, raw=True), abs=1e-4)


def test_a_trial_shows_the_audio_and_models_that_were_used(corpus):
    claim = corpus.enrol.speakers[0]
    trial = inspect_trial(
        corpus, Condition.of("white", 5), "pmc", test=0, claim=claim, settings=FAST_SETTINGS
    )
    added = trial.get_enrolment_audio("pmc").samples - trial.get_enrolment_audio().samples
    assert levels.compute_power_db(added) == pytest.approx(-31, abs=0.2)
    assert trial.estimated_snr == pytest.approx(5, abs=0.2)
    ubm, speaker = trial.get_gmms("pmc")
    np.testing.assert_allclose(
        speaker.means, adapt_by_map(ubm, trial.get_enrolment_frames("pmc")).means, atol=1e-4
    )


def test_blind_scores_depend_only_on_the_recording(corpus):
    noisy = build_batch(corpus, Condition.of("white", 10), FAST_SETTINGS).tests.load_samples(0)
    options = {"claim": corpus.enrol.speakers[0], "settings": FAST_SETTINGS}
    reference = inspect_trial(
        corpus, Condition.of("white", 10, estimate="blind"), "pmc", test=0, **options
    )
    for gain in (0.01, 30):
        own = make_private_recording(corpus.test[0], "me", lambda _, gain=gain: noisy * gain)
        trial = inspect_trial(corpus, Condition(estimate="blind"), "pmc", test=own, **options)
        np.testing.assert_allclose(trial.scores["pmc"].raw, reference.scores["pmc"].raw, atol=0.02)


def test_extra_enrolments_are_independent_of_each_other_and_of_file_order(corpus, small_corpus):
    mine = [make_private_recording(r.truncate(1), "me") for r in small_corpus.enrol[-2:]]
    other = make_private_recording(small_corpus.enrol[-4], "other")

    def scores(guests):
        options = {"test": 0, "claim": corpus.enrol.speakers[0], "settings": FAST_SETTINGS}
        trial = inspect_trial(corpus, Condition.of("white", 5), "ct-norm", guests=guests, **options)
        return dict(trial.ranking("ct-norm"))

    alone, together = scores(mine), scores([other, *mine])
    for fewer, more in ((scores([]), alone), (alone, together), (scores(mine[::-1]), alone)):
        assert fewer == pytest.approx({name: more[name] for name in fewer}, abs=1e-3)


def test_a_telephone_recording_has_both_sides_analysed_at_8_khz(corpus):
    options = {"claim": corpus.enrol.speakers[0], "settings": FAST_SETTINGS}
    for change, rate in ((np.copy, 16_000), (apply_mu_law, 8_000)):
        test = make_private_recording(corpus.test[0], "me", change)
        batch = inspect_trial(corpus, Condition(), "t-norm", test=test, **options).batch
        assert {batch.background.rate, batch.enrolment.rate, batch.tests.rate} == {rate}


def test_an_uploaded_corpus_s_trial_is_analysed_as_the_corpus_was(corpus):
    first = make_private_recording(corpus.test[0], corpus.test[0].speaker, apply_mu_law)
    uploaded = replace(corpus, test=Recordings([first, *corpus.test[1:]]))
    trial = inspect_trial(
        uploaded, Condition(), "t-norm", test=0, claim=first.speaker, settings=FAST_SETTINGS
    )
    assert trial.score("t-norm") == pytest.approx(
        compute_finals(uploaded, Condition(), "t-norm")[0, 0, 0], abs=1e-3
    )


@pytest.mark.parametrize("noise", ["car", "babble"])
def test_each_test_gets_its_own_noise_at_the_requested_snr(small_corpus, noise):
    tests = build_batch(small_corpus, Condition.of(noise, 7.5), FAST_SETTINGS).tests
    added = [tests.load_samples(i) - test.samples for i, test in enumerate(small_corpus.test)]
    for test, own in zip(small_corpus.test, added, strict=True):
        snr = levels.compute_active_level(test.samples, test.rate) - levels.compute_power_db(own)
        assert snr == pytest.approx(7.5, abs=0.1)
    assert len({round(float(own[0] / own[1]), 5) for own in added}) == len(added)


def test_the_row_is_json_and_agrees_with_counting(corpus):
    result = evaluate(corpus, Condition.of("white", -5), "t-norm", FAST_SETTINGS)["t-norm"]
    row, scores = json.loads(json.dumps(result.row(), allow_nan=False)), result.scores.final
    own = np.eye(5, 4, dtype=bool)
    assert (row["targets"], row["nontargets"], row["snr"], row["noise"]) == (4, 16, -5, "white")
    assert row["eer"] == pytest.approx(metrics.compute_eer(scores[own], scores[~own]))
    assert row["ier"] == 25 * sum(scores[n].argmax() != n for n in range(4))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"snr": 5}, "no noise is given"),
        ({"enrol_snr": 5}, "no enrol_noise is given"),
        ({"estimate": "psychic"}, "pooled, per-trial, blind"),
        ({"test_seconds": 0}, "test_seconds must be"),
        ({"reverb": -1}, "reverberation"),
    ],
)
def test_invalid_conditions_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Condition.of(**options)


def test_one_snr_is_a_bank_of_one():
    assert Settings(bank_snrs=15) == Settings(bank_snrs="15") == Settings(bank_snrs=[15.0])


def test_silent_audio_given_as_noise_is_refused(corpus):
    silence = replace(corpus.test[0].audio, samples=np.zeros(16_000))
    with pytest.raises(InputError, match="is silent"):
        Condition.of(silence, 5)


def test_batches_of_tests_change_no_score(small_corpus, monkeypatch):
    engines = [Engine(get_system(name), FAST_SETTINGS) for name in ("multi-snr-ct-norm", "z-norm")]
    arguments = (shrink_corpus(small_corpus), Condition.of("street", 5), engines)
    unbatched = evaluation.compute_scores(*arguments)
    monkeypatch.setattr(evaluation, "_BATCH_SIZE", 2)
    for scores, expected in zip(evaluation.compute_scores(*arguments), unbatched, strict=True):
        np.testing.assert_allclose(scores.final, expected.final, atol=1e-3)


def test_narrowband_corpus_test_does_not_change_the_rate(corpus):
    narrow = make_private_recording(corpus.test[0], corpus.test[0].speaker, apply_mu_law)
    among = replace(corpus, test=Recordings([narrow, *corpus.test[1:]]))
    options = {"test": narrow, "claim": corpus.enrol.speakers[0], "settings": FAST_SETTINGS}
    assert inspect_trial(among, Condition(), (), **options).settings.rate is None
    assert inspect_trial(corpus, Condition(), (), **options).settings.rate == 8000


def test_enrol_seconds_limits_extra_enrolments(corpus):
    guests = [make_private_recording(each, "me") for each in corpus.test[:3]]
    short = Condition(enrol_seconds=2)
    trial = inspect_trial(
        corpus, short, (), test=0, claim="me", guests=guests, settings=FAST_SETTINGS
    )
    assert trial.get_enrolment_audio().seconds == 2


def test_mix_inherits_the_privacy_scope_of_its_noise(corpus):
    noise = Audio(np.random.default_rng(0).standard_normal(32_000), 16_000)
    assert mix(corpus.test[0].audio, noise, 5).scopes == noise.scopes


def test_misuse_of_the_api_names_its_cause(corpus, tmp_path):
    def trial(test):
        claim = corpus.enrol.speakers[0]
        return inspect_trial(
            corpus, Condition(), "t-norm", test=test, claim=claim, settings=FAST_SETTINGS
        )

    samples = corpus.test[0].samples
    for cause, call in (
        ("index from 0", lambda: trial(9_999)),
        ("index from 0", lambda: trial("a.wav")),
        ("scored by t-norm", lambda: trial(0).score("robust")),
        ("must be a Condition, got str", lambda: evaluate(corpus, "babble")),
        ("got ndarray", lambda: load_audio(samples)),
        ("16 Hz", lambda: load_audio(Audio(samples, 16))),
        ("one channel", lambda: save_audio(Audio(np.ones((9, 2)), 8000), tmp_path / "a.wav")),
    ):
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize(
    "limits, label",
    [
        ({"test_seconds": 10, "enrol_seconds": 60}, "clean, 1.5 s tests, 2.9 to 3 s enrolments"),
        ({"test_seconds": 1, "enrol_seconds": 2.25}, "clean, 1 s tests, 2.25 s enrolments"),
    ],
)
def test_label_gives_the_durations_used(corpus, limits, label):
    result = evaluate(corpus, Condition(**limits), "gmm-ubm", FAST_SETTINGS)["gmm-ubm"]
    assert result.row()["condition"] == label
    assert result.condition == Condition(**limits)


def test_label_gives_a_range_of_unequal_durations(corpus):
    uneven = replace(corpus, test=Recordings([corpus.test[0].truncate(0.5), *corpus.test[1:]]))
    assert Condition(test_seconds=1).for_corpus(uneven).label == "clean, 0.5 to 1 s tests"


def test_channels_apply_in_order_with_the_noise_after_the_room(corpus):
    condition = Condition.of("white", 5, channel="room:0.3 clip:6 GSM", enrol_channel=["g711"])
    batch = build_batch(corpus, condition, FAST_SETTINGS)
    names = [[type(t).__name__ for t in side.transforms] for side in (batch.tests, batch.enrolment)]
    assert names == [["Reverberate", "AddNoise", "Clip", "Gsm"], ["G711"]]
    assert batch.background.rate == 8_000 and not batch.background.transforms
