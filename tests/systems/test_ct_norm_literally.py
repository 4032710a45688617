"""The whole fast path against a literal one in float64.

The two share only the trained UBMs and the seeded offsets into the noise.
"""

from functools import cache

import numpy as np
import pytest

from spkexplore import Condition, evaluate, load_noise
from spkexplore.audio.mixing import AddNoise
from spkexplore.compensation.ubms import train_ubm
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.features.front_end import LPCC
from spkexplore.models.training import train_gmm
from spkexplore.runtime.cache_key import derive_seed
from tests.miniature import FAST_SETTINGS, shrink_corpus
from tests.oracles import ct_norm as oracle
from tests.oracles.front_end import extract_speech_lpcc
from tests.oracles.normalisation import normalise_scores

RATE, NOISE, SNR = 16_000, "operations-room", 0


@pytest.fixture(scope="module")
def corpus(small_corpus):
    return shrink_corpus(small_corpus)


def generate_noise(recording, name=NOISE, snr=SNR):
    start = derive_seed(0, "noise", recording.noise_seed_index)
    return oracle.scale_noise(snr, load_noise(name).samples, start, len(recording.pcm))


def build_enrolments(corpus, added):
    return [[r.samples + added(r) for r in corpus.enrol.of(name)] for name in corpus.enrol.speakers]


def build_estimate(tests):
    return oracle.build_noise_estimate([generate_noise(test) for test in tests], RATE)


def slice_estimate(estimate, recording):
    return oracle.slice_circular(
        estimate, derive_seed(0, "estimate", 0, recording.noise_seed_index), len(recording.pcm)
    )


@cache
def compensate_enrolments(corpus, tests):
    audio = build_enrolments(corpus, lambda r: slice_estimate(build_estimate(tests), r))
    return audio, oracle.extract_speaker_frames(audio, RATE)


@cache
def extract_test_frames(test):
    return extract_speech_lpcc(test.samples + generate_noise(test), RATE)


def train_noisy_ubm(corpus, snr):
    noise = None if snr is None else AddNoise(load_noise("white"), snr)
    return train_ubm(
        AudioDataset(corpus.background).with_transforms(noise), LPCC, FAST_SETTINGS.mixtures
    )


def assert_scores_match(scores, raw, rows=slice(None)):
    np.testing.assert_allclose(scores.raw[rows], raw, atol=1e-3)
    np.testing.assert_allclose(
        scores.final[rows], normalise_scores("t-norm", raw), rtol=0.01, atol=0.01
    )


@pytest.mark.parametrize("estimate", ["pooled", "per-trial"])
@pytest.mark.parametrize("system", ["ct-norm", "multi-snr-ct-norm"])
def test_ct_norm(corpus, system, estimate):
    bank = [
        train_noisy_ubm(corpus, snr)
        for snr in ([None] if system == "ct-norm" else FAST_SETTINGS.bank_snrs)
    ]
    raw = []
    for test in corpus.test[-3:]:
        _, speakers = compensate_enrolments(
            corpus, corpus.test if estimate == "pooled" else (test,)
        )
        chosen = bank[oracle.select_ubm(bank, extract_test_frames(test))]
        raw.append(oracle.compute_raw_scores(chosen, speakers, extract_test_frames(test)))
    result = evaluate(corpus, Condition.of(NOISE, SNR, estimate=estimate), system, FAST_SETTINGS)[
        system
    ]
    assert_scores_match(result.scores, raw, slice(-3, None))


@pytest.mark.parametrize(
    "system, top", [("fast-ct-norm", 5), ("fast-ct-norm+all-alignments", None)]
)
def test_fast_ct_norm(corpus, system, top):
    bank, frames = (
        [train_noisy_ubm(corpus, snr) for snr in FAST_SETTINGS.bank_snrs],
        extract_test_frames(corpus.test[0]),
    )
    chosen, (audio, speakers) = (
        oracle.select_ubm(bank, frames),
        compensate_enrolments(corpus, corpus.test),
    )
    offline = build_enrolments(
        corpus, lambda r: generate_noise(r, "white", FAST_SETTINGS.bank_snrs[chosen])
    )
    posteriors = oracle.compute_stored_posteriors(audio, offline, bank[chosen], RATE, top)
    result = evaluate(corpus, Condition.of(NOISE, SNR), system, FAST_SETTINGS)[system]
    assert_scores_match(
        result.scores,
        [oracle.compute_raw_scores(bank[chosen], speakers, frames, posteriors)],
        slice(1),
    )


def test_multi_snr_gmm(corpus):
    bank, frames = (
        [train_noisy_ubm(corpus, snr) for snr in FAST_SETTINGS.bank_snrs],
        extract_test_frames(corpus.test[0]),
    )
    chosen = oracle.select_ubm(bank, frames)
    offline = build_enrolments(
        corpus, lambda r: generate_noise(r, "white", FAST_SETTINGS.bank_snrs[chosen])
    )
    raw = oracle.compute_raw_scores(
        bank[chosen], oracle.extract_speaker_frames(offline, RATE), frames
    )
    results = evaluate(corpus, Condition.of(NOISE, SNR), "multi-snr-gmm", FAST_SETTINGS)
    assert_scores_match(results["multi-snr-gmm"].scores, [raw], slice(1))


def test_matched_training(corpus):
    speakers = oracle.extract_speaker_frames(build_enrolments(corpus, generate_noise), RATE)
    raw = oracle.compute_raw_scores(
        train_noisy_ubm(corpus, None), speakers, extract_test_frames(corpus.test[0])
    )
    results = evaluate(corpus, Condition.of(NOISE, SNR), "matched", FAST_SETTINGS)
    assert_scores_match(results["matched"].scores, [raw], slice(1))


def test_bilateral_pmc_adds_each_noise_to_the_other_side(corpus):
    test, test_estimate = corpus.test[0], build_estimate(corpus.test)
    enrolment_estimate = oracle.build_noise_estimate(
        [generate_noise(r, "car", 10) for r in corpus.enrol], RATE
    )
    audio = build_enrolments(
        corpus, lambda r: generate_noise(r, "car", 10) + slice_estimate(test_estimate, r)
    )
    frames = extract_speech_lpcc(
        test.samples + generate_noise(test) + slice_estimate(enrolment_estimate, test), RATE
    )
    raw = oracle.compute_raw_scores(
        train_noisy_ubm(corpus, None), oracle.extract_speaker_frames(audio, RATE), frames
    )
    condition = Condition.of(NOISE, SNR, enrol_noise="car", enrol_snr=10)
    assert_scores_match(
        evaluate(corpus, condition, "bilateral", FAST_SETTINGS)["bilateral"].scores, [raw], slice(1)
    )


def test_full_pmc_and_z_norm_treat_the_background_as_the_enrolment(corpus):
    estimate, (_, speakers) = (
        build_estimate(corpus.test),
        compensate_enrolments(corpus, corpus.test),
    )
    # Each background speaker is one short recording here, and so one impostor.
    background = [
        extract_speech_lpcc(r.samples + slice_estimate(estimate, r), RATE)
        for r in corpus.background
    ]
    assert len(background) == len(corpus.background.speakers)
    retrained = train_gmm(np.vstack(background).astype(np.float32), FAST_SETTINGS.mixtures)
    raw = [oracle.compute_raw_scores(retrained, speakers, extract_test_frames(corpus.test[0]))]
    impostors = np.array(
        [oracle.compute_raw_scores(retrained, speakers, each) for each in background]
    )
    (result,) = evaluate(
        corpus, Condition.of(NOISE, SNR), "full-pmc+z-norm", FAST_SETTINGS
    ).values()
    np.testing.assert_allclose(result.scores.raw[:1], raw, atol=1e-3)
    expected = normalise_scores("z-norm", raw, impostors)
    np.testing.assert_allclose(result.scores.final[:1], expected, atol=0.02)


def test_t_norm_after_pmc_has_a_clean_cohort(corpus):
    """Figure 5.8 of the thesis: only the claimed model is compensated."""
    frames, clean_ubm = extract_test_frames(corpus.test[0]), train_noisy_ubm(corpus, None)
    raw = oracle.compute_raw_scores(
        clean_ubm, compensate_enrolments(corpus, corpus.test)[1], frames
    )
    clean_speakers = oracle.extract_speaker_frames(
        build_enrolments(corpus, lambda recording: 0), RATE
    )
    clean = oracle.compute_raw_scores(clean_ubm, clean_speakers, frames)
    cohorts = [np.delete(clean, claim) for claim in range(len(clean))]
    expected = (raw - np.mean(cohorts, axis=1)) / np.std(cohorts, axis=1)
    (result,) = evaluate(corpus, Condition.of(NOISE, SNR), "pmc+t-norm", FAST_SETTINGS).values()
    np.testing.assert_allclose(result.scores.final[0], expected, rtol=0.01, atol=0.01)
