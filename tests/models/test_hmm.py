"""The factored trellis against hmmlearn's dense one, and training against known parameters."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.errors import InputError
from spkexplore.models.adaptation import adapt_means
from spkexplore.models.gmm import Gmm, SufficientStatistics
from spkexplore.models.hmm.chain import (
    SLIDES_CHAIN,
    SnrChain,
    estimate_chain_from_tracks,
    prepend_level,
    sticky_chain,
)
from spkexplore.models.hmm.graph import (
    build_graph,
    build_phone_set,
    group_pronunciations,
    parse_transcript,
)
from spkexplore.models.hmm.lattice import decode_lattice, reestimate_chain
from spkexplore.models.hmm.model import Emissions, Hmm
from spkexplore.models.hmm.speakers import (
    LlrTerms,
    adapt_speaker,
    compute_lattice_llrs,
    compute_shift_covariance,
    fill_llr_terms,
)
from spkexplore.models.hmm.training import (
    Phrase,
    initialise_flat_start,
    run_e_step,
    train_hmm,
    update_parameters,
)
from spkexplore.models.hmm.trellis import compute_densities
from spkexplore.models.hmm.tying import build_monophone_tying, tie_triphones
from tests.oracles.hmm import expand_hmm

LEXICON = (("AB", ("a", "b")), ("AB", ("b",)), ("CA", ("c", "a")), ("BC", ("b", "c")))
TABLE, PHONES = group_pronunciations(LEXICON), build_phone_set(LEXICON)


def make_random_case(seed, levels=3, frames=24, mean_std=1.0):
    rng = np.random.default_rng(seed)
    shape = (12, levels, 2, 3)
    emissions = Emissions(
        np.arange(12),
        rng.dirichlet([2, 2], shape[:2]),
        mean_std * rng.standard_normal(shape),
        rng.uniform(0.5, 2, shape),
    )
    has_own_state = (emissions.weights[:, 0], emissions.means[:, 0], emissions.variances[:, 0])
    hmm = Hmm(np.array(PHONES), build_monophone_tying(4), rng.uniform(0.2, 0.8, 12), *has_own_state)
    transitions = rng.random((levels, levels)) * (rng.random((levels, levels)) < 0.7) + np.eye(
        levels
    )
    chain = SnrChain.from_arrays(range(levels), rng.random(levels) + 0.1, transitions)
    graph = build_graph(("AB", "CA"), TABLE, PHONES)
    observations = rng.standard_normal((frames, 3)).astype(np.float32)
    return hmm, graph, chain, emissions, observations


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(9, 30), st.sampled_from([0.3, 1, 3]))
def test_factored_trellis_matches_expanded_hmm(seed, levels, count, mean_std):
    hmm, graph, chain, emissions, frames = make_random_case(seed, levels, count, mean_std)
    lattice = decode_lattice(
        hmm, graph, compute_densities(emissions, graph.get_states(hmm), frames), chain, beam=25
    )
    dense = expand_hmm(hmm, graph, chain, emissions)
    assert lattice.log_likelihood == pytest.approx(dense.compute_log_likelihood(frames), abs=2e-3)
    expected = dense.compute_posteriors(frames)
    actual = np.zeros_like(expected)
    actual[lattice.frame, lattice.node, lattice.level] = lattice.occupancy
    np.testing.assert_allclose(actual, expected, atol=1e-3)
    path, (nodes, path_levels) = lattice.find_best_path(), dense.find_best_path(frames)
    np.testing.assert_array_equal(
        graph.get_states(hmm)[lattice.node[path]], graph.get_states(hmm)[nodes]
    )
    np.testing.assert_array_equal(lattice.level[path], path_levels)
    np.testing.assert_allclose(
        lattice.count_level_transitions(levels).sum(1), expected[:-1].sum((0, 1)), atol=1e-3
    )


@given(st.integers(0, 10_000), st.sampled_from([(12.0, 2e-2), (40.0, 2e-3)]))
def test_frame_llrs_sum_to_likelihood_ratio(seed, beam_and_error):
    hmm, graph, chain, emissions, frames = make_random_case(seed)
    shifts = 0.3 * np.random.default_rng(seed + 1).standard_normal((2, *emissions.means.shape))
    means = np.concatenate([emissions.means[None], emissions.means + shifts])
    terms = np.empty((emissions.weights.size, 3, 4), np.float32)
    fill_llr_terms(
        means.reshape(3, -1, 3).swapaxes(0, 1), emissions.variances.reshape(-1, 1, 3), terms
    )
    densities = compute_densities(emissions, graph.get_states(hmm), frames)
    lattice = decode_lattice(hmm, graph, densities, chain, beam=beam_and_error[0])
    actual = compute_lattice_llrs(lattice, frames, LlrTerms(np.arange(len(terms)), terms)).sum(
        axis=0
    )
    general, *speakers = (
        expand_hmm(
            hmm, graph, chain, emissions, each[graph.get_states(hmm)]
        ).compute_log_likelihood(frames)
        for each in means
    )
    np.testing.assert_allclose(actual, np.array(speakers) - general, atol=beam_and_error[1])


def test_likelihood_is_exact_for_mismatched_text():
    """Staying in the first silence is thousands of nats better, until the very end."""
    hmm, graph, chain, emissions, frames = make_random_case(1, frames=60)
    emissions.means[3:] += 15
    lattice = decode_lattice(
        hmm, graph, compute_densities(emissions, graph.get_states(hmm), frames), chain
    )
    expected = expand_hmm(hmm, graph, chain, emissions).compute_log_likelihood(frames)
    assert expected < -2000
    assert lattice.log_likelihood == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("transitions", [np.eye(2), [[1, 0], [0.1, 0.9]], [[1, 1e-20], [1e-20, 1]]])
def test_unlikely_level_does_not_underflow(transitions):
    hmm, graph, _, emissions, _ = make_random_case(0, levels=2)
    means = np.broadcast_to(np.array([0.0, 9.0])[:, None, None], emissions.means.shape)
    emissions, chain = (
        replace(emissions, means=means),
        SnrChain.from_arrays((0, 1), (1, 1), transitions),
    )
    frames = np.tile(9.0 * (np.arange(90) >= 30)[:, None], 3).astype(np.float32)
    lattice = decode_lattice(
        hmm, graph, compute_densities(emissions, graph.get_states(hmm), frames), chain
    )
    dense = expand_hmm(hmm, graph, chain, emissions)
    assert lattice.log_likelihood == pytest.approx(dense.compute_log_likelihood(frames), rel=1e-5)
    np.testing.assert_allclose(
        lattice.compute_level_posteriors(2), dense.compute_posteriors(frames).sum(1), atol=1e-3
    )


def synthesise_phrases(rng, count):
    """Phrases whose frames last four to a state on average, at ten times the state's number."""
    phrases = []
    for _ in range(count):
        words = tuple(rng.choice(["CA", "BC"], 3))
        phone_indices = [0, *(PHONES.index(p) for word in words for p in TABLE[word][0]), 0]
        states = np.array(
            [3 * sound + position for sound in phone_indices for position in range(3)]
        )
        states = np.repeat(states, rng.geometric(0.25, len(states)))
        centres = np.column_stack([10.0 * (states >= 3), *(3 * np.eye(12)[states].T)])
        frames = (centres + 0.3 * rng.standard_normal(centres.shape)).astype(np.float32)
        phrases.append(Phrase(frames, build_graph(words, TABLE, PHONES)))
    return phrases


def test_baum_welch_increases_likelihood_from_flat_start():
    phrases = synthesise_phrases(np.random.default_rng(0), 10)
    hmm, likelihoods = (
        initialise_flat_start(PHONES, np.concatenate([p.frames for p in phrases])),
        [],
    )
    for _ in range(5):
        counts = run_e_step(hmm, phrases)
        hmm = update_parameters(hmm, counts, np.full(13, 1e-3))
        likelihoods.append(counts.log_likelihood)
    assert all(later > earlier for earlier, later in pairwise(likelihoods))
    frames = sum(len(phrase.frames) for phrase in phrases)
    assert counts.statistics.zeroth_order.sum() == pytest.approx(frames, rel=0.01)


def test_training_recovers_phones_without_time_labels():
    hmm = train_hmm(PHONES, synthesise_phrases(np.random.default_rng(0), 40))
    assert hmm.weights.shape[1] == 4
    centres = np.einsum("sc,scd->sd", hmm.weights, hmm.means)[:, 1:]
    np.testing.assert_array_equal(centres.argmax(axis=1)[3:] // 3, hmm.phone_of_state[3:])
    assert np.median(hmm.self_loop_probabilities[3:]) == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    ("frames", "separation", "has_own_state"), [(500, 3, True), (50, 30, False), (500, 0, False)]
)
def test_context_is_split_only_with_enough_frames_and_gain(frames, separation, has_own_state):
    contexts = np.array([[2, 1, 0, 0], [3, 1, 0, 0]])
    moments = np.array(
        [frames * np.array([1, separation, separation**2 + 1]), [900, 0, 900]], float
    )
    tying = tie_triphones(4, contexts, moments, np.array([0.01]))
    assert (tying[2, 1, 0, 0] != tying[3, 1, 0, 0]) == has_own_state
    assert set(tying.ravel()) == set(range(12 + has_own_state))


def test_adaptation_reduces_to_map_and_leaves_silence_unchanged():
    hmm, rng = make_random_case(0)[0], np.random.default_rng(0)
    counts = rng.uniform(1, 30, 24) * (np.arange(24) != 9)
    statistics = SufficientStatistics(counts, counts[:, None] * (hmm.means.reshape(24, 3) + 1))
    plain = adapt_means(Gmm(counts, hmm.means.reshape(24, 3), np.ones((24, 3))), statistics).means
    independent = adapt_speaker(hmm, statistics, np.eye(24), relevance=16)
    np.testing.assert_allclose(independent.reshape(24, 3), plain, atol=1e-5)
    shifts = adapt_speaker(hmm, statistics, compute_shift_covariance(hmm), relevance=16) - hmm.means
    np.testing.assert_allclose(shifts[:3], 0, atol=1e-6)
    assert (shifts.reshape(24, 3)[9] > 0.1).all()  # Unobserved, but correlated with the others.


def test_transitions_are_learned_from_an_unlabelled_recording():
    hmm, graph, _, emissions, _ = make_random_case(0, levels=2)
    means = np.broadcast_to(np.array([0.0, 9.0])[:, None, None], emissions.means.shape)
    track = np.arange(400) // 10 % 2
    frames = np.tile(9.0 * track[:, None], 3).astype(np.float32)
    densities = compute_densities(replace(emissions, means=means), graph.get_states(hmm), frames)
    learned = reestimate_chain(
        hmm, graph, densities, sticky_chain(0.5, (0, 1)), iterations=2, prior_count=0.1
    )
    np.testing.assert_allclose(np.diag(learned.transitions), 0.9, atol=0.01)
    np.testing.assert_allclose(
        estimate_chain_from_tracks([track], (0, 1)).transitions, learned.transitions, atol=0.01
    )


def test_slides_chain_matches_published_matrix():
    np.testing.assert_allclose(SLIDES_CHAIN.entry, [0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1])
    np.testing.assert_allclose(SLIDES_CHAIN.transitions, 0.1 + 0.3 * np.eye(7))
    extended = prepend_level(SLIDES_CHAIN, 30)
    assert extended.levels == (30, 18, 12, 6, 0, -6, -12, -18)
    assert list(np.argmax(extended.transitions, axis=1)) == list(range(8))


@pytest.mark.parametrize("row", [(0, 0), (-1, 2), (np.nan, 1), (np.inf, 1)])
def test_invalid_transition_row_is_named(row):
    with pytest.raises(InputError, match="-6 dB row"):
        SnrChain((0, -6), (1, 1), ((1, 1), row))


@pytest.mark.parametrize(
    ("text", "frames", "message"),
    [
        (None, 100, "has no known text"),
        ("ab zebra ca", 100, "lexicon lacks ZEBRA"),
        ("ab ca", 8, "too short for its text"),
        ("ca " * 300, 9000, "too many to decode"),
    ],
)
def test_undecodable_transcript_error_names_recording(text, frames, message):
    with pytest.raises(InputError, match=f"one.wav: .*{message}"):
        parse_transcript("one.wav", text, frames, TABLE)
