"""Each "Set it up" button of the lessons shows what its text says."""

from dataclasses import replace

import numpy as np
import pytest

from spkexplore import Condition, evaluate
from spkexplore.audio.noises import load_noise
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Recordings
from spkexplore.experiment.pmc_steps import pmc_steps
from spkexplore.features.resynthesis import compute_residual, resynthesise
from spkexplore.teaching.examples import get_example_recording
from spkexplore.teaching.frame_analysis import compute_feature_maps
from spkexplore.teaching.models_2d import extract_2d_features, run_map_adaptation, train_2d_ubm
from spkexplore.teaching.svm_2d import train_toy_svm
from spkexplore.ui.state import serialize_value
from tests.ui.page_runner import get_text, open_page, run_until_idle


def get_metrics(app):
    return " ".join(f"{metric.label} {metric.value}" for metric in app.metric)


def get_tables(app):
    return " ".join(table.value.to_csv() for table in app.table)


# Page -> a phrase of each suggestion -> text that the page must show after its button is clicked.
EXPECTED = {
    "From sound to features": {
        "LPC order": ["from the last 2", "LPCC 1 to 2:"],
        "Add white noise": ["Noise fills the valleys", "pauses pass for speech"],
    },
    "Speaker models": {
        "With r at 0.5": [],
        "Give them 15 s": ["On 15 s, adapting"],
        "Take the handsets away": ["After NAP"],
    },
    "Scores and decisions": {
        "Make the speech clean": ["no mismatch to mend"],
        "Go through the normalisations": ["the other models that fit it best"],
        "Choose CT-Norm": ["rebuilt in the test's noise"],
    },
    "Why was this one wrong": {"Switch to CT-Norm": ["Drowned frames"]},
    "Identification": {
        "Let a stranger speak": ["who is not enrolled"],
        "T-Norm cannot change": ["GMM-UBM", "PMC"],
        "Test in white noise": ["those hold"],
    },
    "Changing SNR": {
        "Use the clean HMM": ["makes no attempt to follow the noise"],
        "The tracking HMM": ["The model follows the noise"],
        "log-add still keeps": ["The phrase at \\-18 dB"],
        "Fill in the map": ["Picking among seven models by likelihood"],
        "Forbid every change": ["Within one level on"],
        "only the static features": ["Following the SNR"],
    },
    "Beating the thesis": {
        "stronger than the speech": ["office", "5 dB"],
        "Babble is itself speech": ["babble"],
        "Make the noise jump": ["From the recording alone"],
        "Car noise is low-pitched": ["car"],
    },
}


@pytest.fixture(scope="module")
def small_digits():
    digits = load_corpus("digits")
    speakers = digits.enrol.speakers[:4]
    return replace(
        digits,
        enrol=Recordings(r for name in speakers for r in digits.enrol.of(name)),
        test=Recordings(digits.test.of(name)[0] for name in speakers),
    )


@pytest.mark.parametrize("title", EXPECTED)
def test_each_button_sets_valid_values_and_shows_its_subject(request, title):
    corpus = request.getfixturevalue("small_digits" if title == "Changing SNR" else "small_corpus")
    app = open_page(title, corpus, mixtures=16, prompted_systems="hmm")
    keys = [button.key for button in app.button if button.label == "Set it up"]
    assert len(keys) == len(EXPECTED[title])
    tab = app.session_state["tab"]
    for key, (phrase, texts) in zip(keys, EXPECTED[title].items(), strict=True):
        assert phrase in key
        before = dict(tab.values)
        run_until_idle(app.button(key).click())
        changed = {name: text for name, text in tab.values.items() if before.get(name) != text}
        assert changed and changed.keys() <= tab.controls.keys()
        for name, text in changed.items():  # A value that a control rejects gives its default.
            if f"control-{name}" in app.session_state:
                assert serialize_value(app.session_state[f"control-{name}"]) == text
        shown = " ".join((get_text(app), get_metrics(app), get_tables(app)))
        assert not app.error or title == "Identification"
        assert all(text in shown for text in texts), (phrase, [each.value for each in app.header])


def test_order_two_moves_the_envelope_from_the_filters_to_the_residual(voices):
    speech = get_example_recording(corpus=voices).audio

    def correlate(audio):
        return compute_feature_maps(speech, audio)[0].mean_correlation

    assert correlate(compute_residual(speech, order=2)) > 0.7 > correlate(compute_residual(speech))
    assert correlate(resynthesise(speech, order=2)) < 0.4 < correlate(resynthesise(speech))


def test_relevance_factor_limits_move_the_means_as_described(voices):
    ubm, frames = (
        train_2d_ubm(voices),
        extract_2d_features(voices.enrol.of("english-prompts").truncate_per_speaker(20)),
    )
    low, high = (run_map_adaptation(ubm, frames, relevance=r).alphas for r in (0.5, 4096))
    assert low[1].max() > 0.7 and high.max() < 0.2


def test_nap_cannot_help_without_a_channel():
    baseline, compensated = (train_toy_svm("channel", 0.0, compensate=on) for on in (False, True))
    assert compensated.eer >= baseline.eer and compensated.margin < baseline.margin


def test_log_add_keeps_the_speech_variances_at_minus_18_db(small_digits):
    steps = pmc_steps(small_digits, load_noise("babble"), -18, "IY")
    np.testing.assert_allclose(steps.combined["log-add"].variances, steps.speech.variances)


def test_t_norm_has_the_ier_of_gmm_ubm(small_corpus):
    raw, normalised = evaluate(
        small_corpus, Condition.of("street", 5), ["gmm-ubm", "t-norm"]
    ).values()
    assert normalised.identification.ier == raw.identification.ier > 0
