"""The lessons' computations, against independent answers and against the systems' own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from sklearn.mixture import GaussianMixture

from spkexplore.audio.sound import Audio
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.features.front_end import FrontEnd, extract_features
from spkexplore.features.resynthesis import compute_residual, resynthesise
from spkexplore.scoring.metrics import build_detection
from spkexplore.systems.registry import SYSTEMS
from spkexplore.teaching import frame_analysis, models_2d
from spkexplore.teaching.decisions import CallCentre, compute_expected_errors, sweep_threshold
from spkexplore.teaching.error_analysis import analyse_error, compute_operating_points, list_errors
from spkexplore.teaching.examples import TWO_BURSTS, add_noise, get_example_recording
from spkexplore.teaching.glossary import search_terms
from spkexplore.teaching.norms import COHORT_DESCRIPTIONS, compute_norm_example
from spkexplore.teaching.scenarios import SCENARIOS, run_demo
from spkexplore.teaching.svm_2d import train_toy_svm
from spkexplore.ui.navigation import find_page

NOISY = Condition.of("street", 5)


@pytest.fixture(scope="module")
def speech(voices):
    return get_example_recording(corpus=voices)


def test_synthetic_vowel_has_its_formant_and_pitch_period():
    pulses = (np.arange(8_000) % 80 == 0) * 1.0  # 200 Hz.
    formant = [1, -2 * 0.96 * np.cos(2 * np.pi * 1_500 / 16_000), 0.96**2]
    vowel = Audio(0.01 * lfilter([1], np.convolve(formant, [1, -0.95]), pulses), 16_000)
    frame = frame_analysis.analyse_frame(vowel, 0.25, order=4)
    assert frame.hertz[frame.envelope.argmax()] == pytest.approx(1_500, abs=60)
    late = frame.quefrency > 2.5
    assert frame.quefrency[late][frame.cepstrum[late].argmax()] == pytest.approx(5, abs=0.1)


def test_frame_analysis_matches_the_front_end_and_scipy(speech):
    frame = frame_analysis.analyse_frame(speech.audio, 1.0)
    features = extract_features(
        speech.samples, speech.rate, FrontEnd(cmn=False), keep_all_frames=True
    ).vectors
    np.testing.assert_allclose(frame.lpcc, features[99, :20], atol=2e-3)
    lags = np.correlate(*[frame.windowed.astype(float)] * 2, "full")[319:340]
    lags[0] *= 1 + 1e-5
    np.testing.assert_allclose(frame.predictor, solve_toeplitz(lags[:-1], lags[1:]), atol=1e-2)
    # An all-pole fit keeps the frame's power, and its cepstrum keeps the envelope's mean.
    powers = [np.mean(10 ** (levels / 10)) for levels in (frame.envelope, frame.spectrum)]
    assert powers[0] == pytest.approx(powers[1], rel=0.02)
    assert np.abs(frame.smoothed - frame.envelope).mean() < 2


@pytest.mark.parametrize("order", [1, 20, 64])
def test_residual_excitation_reconstructs_the_speech(speech, order):
    again = resynthesise(speech.audio, "residual", order=order)
    np.testing.assert_allclose(again.samples, speech.samples, atol=1e-4)


def test_resynthesis_preserves_lpccs_and_the_residual_does_not(speech):
    def compute_correlation(audio):
        return frame_analysis.compute_feature_maps(speech.audio, audio)[0].mean_correlation

    assert compute_correlation(speech.audio) == pytest.approx(1, abs=1e-4)
    assert compute_correlation(resynthesise(speech.audio, "whisper")) > 0.7
    assert compute_correlation(resynthesise(speech.audio, "buzz")) > 0.7
    assert compute_correlation(compute_residual(speech.audio)) < 0.4


def test_noise_increases_vad_frames_and_decorrelates_features(speech):
    mild, loud = (add_noise(speech, "white", snr) for snr in (25, 0))
    assert 10 * np.log10((loud.samples - speech.samples).var()) == pytest.approx(-26, abs=0.1)
    clean = frame_analysis.detect_voice_activity(speech.audio)
    assert (
        np.flatnonzero(clean.is_speech).tolist()
        == extract_features(speech.samples, 16_000).frame_indices.tolist()
    )
    assert clean.speech_percent < frame_analysis.detect_voice_activity(loud).speech_percent == 100
    for less, more in zip(
        *(frame_analysis.compute_feature_maps(speech.audio, n) for n in (mild, loud)), strict=True
    ):
        assert more.mean_correlation < less.mean_correlation < 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("size", [1, 4])
def test_em_matches_scikit_learn(small_corpus, size):
    run = models_2d.run_em(models_2d.extract_background_features(small_corpus), size, steps=8)
    first = run.models[0]
    start = {"weights_init": first.weights, "means_init": first.means}
    other = GaussianMixture(size, covariance_type="diag", max_iter=8, tol=0, **start)
    other.set_params(precisions_init=1 / first.variances).fit(run.frames.astype(float))
    np.testing.assert_allclose(run.models[-1].means, other.means_, atol=1e-3)
    assert run.log_likelihoods[-1] == pytest.approx(other.score(run.frames), abs=1e-3)
    assert (np.diff(run.log_likelihoods) > -1e-5).all()


@given(st.floats(0.5, 4096))
def test_map_with_one_gaussian_is_the_closed_form(small_corpus, relevance):
    ubm, speech = (
        models_2d.train_2d_ubm(small_corpus, 1),
        models_2d.extract_2d_features(small_corpus.enrol, max_frames=200),
    )
    run = models_2d.run_map_adaptation(ubm, speech, relevance=relevance, steps=4)
    alpha = len(speech) / (len(speech) + relevance)
    np.testing.assert_allclose(run.models[0].means, ubm.means, atol=1e-6)
    assert run.alphas[-1, 0] == pytest.approx(alpha, rel=1e-4)
    expected = alpha * speech.mean(axis=0) + (1 - alpha) * ubm.means
    np.testing.assert_allclose(run.models[-1].means, expected, atol=1e-4)


def test_decoupled_gmm_overfits_a_short_enrolment(voices):
    models = models_2d.compare_models(voices, "english-prompts", 2)
    decoupled, adapted = (
        models.compute_log_likelihoods(models.decoupled),
        models.compute_log_likelihoods(models.adapted),
    )
    assert decoupled[0] > adapted[0] and decoupled[1] < adapted[1]


@pytest.mark.parametrize("nuisance", ["channel", "length"])
@pytest.mark.parametrize("seed", range(3))
def test_compensation_lowers_the_eer_and_support_vectors_lie_on_the_margin(nuisance, seed):
    baseline, compensated = (
        train_toy_svm(nuisance, 0.9, compensate=on, seed=seed) for on in (False, True)
    )
    assert compensated.eer < baseline.eer
    for toy in (baseline, compensated):
        background_scores = toy.background @ toy.weights + toy.offset
        assert toy.enrolment @ toy.weights + toy.offset == pytest.approx(1, abs=0.01)
        np.testing.assert_allclose(
            [background_scores.max(), *background_scores[toy.support]], -1, atol=0.01
        )


@pytest.mark.parametrize("norm", COHORT_DESCRIPTIONS)
def test_norm_example_reproduces_the_final_score(small_corpus, norm):
    for test, claim in ((0, small_corpus.test[0].speaker), (17, small_corpus.enrol.speakers[3])):
        example = compute_norm_example(small_corpus, NOISY, norm, test=test, claim=claim)
        cohort = example.candidate_scores[example.in_cohort]
        expected = (example.raw - cohort.mean()) / (cohort.std() if example.uses_std else 1)
        assert example.final == pytest.approx(expected, abs=1e-3)
        assert f"{example.raw:.3f}" in example.latex and f"{example.final:.2f}" in example.latex


def test_expected_errors_match_a_worked_example():
    errors = compute_expected_errors(
        build_detection([1, 2, 3, 4], [0, 0, 0, 0, 2]), 2, CallCentre()
    )
    assert (errors.false_reject_count, errors.false_accept_count, errors.cost) == (
        2_475,
        20,
        2_475 * 5 + 20 * 1_000,
    )


SCORES = st.lists(st.integers(-20, 20), min_size=1, max_size=30)


@given(SCORES, SCORES, st.sampled_from([1, 100, 9_000]))
def test_sweep_spans_all_rates_and_contains_the_min_dcf(targets, other, impostors):
    outcome, centre = build_detection(targets, other), CallCentre(impostor_count=impostors)
    sweep = sweep_threshold(outcome, centre)
    assert (sweep.errors.far[0], sweep.errors.frr[0]) == (100, 0)
    assert (sweep.errors.far[-1], sweep.errors.frr[-1]) == (0, 100)
    assert [sweep.targets.sum(), sweep.nontargets.sum()] == pytest.approx([100, 100])
    min_cost = outcome.min_dcf(centre.costs) * min(centre.costs.weights) * centre.caller_count
    assert [sweep.errors.cost[sweep.min_cost_index], sweep.errors.cost.min()] == pytest.approx(
        [min_cost] * 2
    )


@pytest.mark.parametrize("system", ["t-norm", "ct-norm"])
def test_error_list_matches_the_rates_and_frame_llrs_average_to_the_score(small_corpus, system):
    result = evaluate(small_corpus, NOISY, system)[system]
    for threshold in compute_operating_points(result.detection).values():
        accepts, rejects = (
            list_errors(result, threshold, kind) for kind in ("false accept", "false reject")
        )
        counted = (100 * len(accepts) / 144, 100 * len(rejects) / 16)
        assert counted == pytest.approx(result.detection.rates_at(threshold))
    outcome = analyse_error(result, claim := accepts[0])
    assert not claim.is_target and claim.score == result.detection.nontargets[-1]
    raw = result.scores.raw[claim.test, claim.column]
    assert outcome.noisy.cumulative_score[-1] == pytest.approx(raw, abs=1e-4)
    cohort_mean = result.scores.details["norm_mean"][claim.test, claim.column]
    assert outcome.cohort.cumulative_score[-1] == pytest.approx(cohort_mean, abs=1e-4)
    assert 0 < outcome.noise_dominated_percent < 100
    assert (
        analyse_error(evaluate(small_corpus, systems=system)[system], claim).noise_dominated_percent
        == 0
    )


@pytest.mark.parametrize("name", SCENARIOS)
def test_demo_holds_the_quiet_threshold_and_its_example_shows_the_effect(voices, name):
    demo = run_demo(voices, SCENARIOS[name])
    nontargets = demo.quiet.result.scores.final[~demo.quiet.result.is_target]
    threshold = np.quantile(nontargets, 0.99)
    for point in demo.operating_points:
        assert point.threshold == pytest.approx(threshold, abs=0.02)
        scores, is_target = point.result.scores.final.astype(float), point.result.is_target
        assert point.frr == pytest.approx(100 * np.mean(scores[is_target] < point.threshold))
    assert demo.quiet.far <= 1
    assert demo.noisy.frr > max(demo.quiet.frr, demo.compensated.frr) + 10
    decisions = [p.is_accepted(demo.target_test, demo.speaker) for p in demo.operating_points]
    assert decisions == [True, False, True]
    assert voices.test[demo.target_test].speaker == demo.speaker
    assert voices.test[demo.impostor_test].speaker != demo.speaker


def test_demo_examples_do_not_depend_on_the_snr(small_corpus):
    faint, loud = (run_demo(small_corpus, SCENARIOS["street"], snr) for snr in (25, -5))
    assert (faint.target_test, faint.impostor_test) == (loud.target_test, loud.impostor_test)
    assert faint.noisy.threshold == loud.noisy.threshold


@given(SCORES, SCORES, st.floats(-1e9, 1e9))
def test_sweep_contains_the_selected_threshold_exactly(targets, nontargets, selected):
    sweep = sweep_threshold(build_detection(targets, nontargets), CallCentre(), selected=selected)
    assert sweep.errors.thresholds[sweep.selected_index] == selected
    expected_frr = 100 * np.mean(np.array(targets) < selected)
    assert sweep.errors.frr[sweep.selected_index] == pytest.approx(expected_frr)


@pytest.mark.parametrize("order", [1, 2, 20, 64])
def test_lpcc_map_is_computed_at_the_selected_order(speech, order):
    lpcc, _ = frame_analysis.compute_feature_maps(speech.audio, speech.audio, order=order)
    frames = [frame_analysis.analyse_frame(speech.audio, t, order=order) for t in lpcc.times[50:90]]
    assert lpcc.clean.shape[0] == order
    assert np.corrcoef(lpcc.clean[-1, 50:90], [f.lpcc[-1] for f in frames])[0, 1] > 0.999


@given(st.floats(0.5, 30), st.integers(0, 1_000))
def test_two_bursts_occur_in_every_recording(duration, seed):
    is_loud = TWO_BURSTS.compute_track(np.arange(0, duration, 0.01), duration, seed) < 0
    assert np.count_nonzero(np.diff(is_loud)) == 4


def test_glossary_links_to_existing_pages_and_lists_no_system_names():
    terms = search_terms()
    assert all(find_page(term.page) for term in terms) and not search_terms("<b>x</b>")
    assert not any(f"({name})" in term.name for term in terms for name in SYSTEMS)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Score NORMALIZATION", "Score normalisation"),
        ("eer", "EER"),
        ("ROC", "ROC curve"),
        ("enrollment", "Enrolment"),
        ("imposter", "Impostor"),
        ("ctnorm", "CT-Norm"),
    ],
)
def test_glossary_search_ranks_the_expected_term_first(query, expected):
    assert search_terms(query)[0].name.startswith(expected)
