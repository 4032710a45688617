"""A split uses all of the speech, joins short files on request, and borrows a background."""

import numpy as np
import pytest

from spkexplore.corpus.summary import summarise_corpus
from tests.corpus_trees import build_role_tree, build_tree, get_roles, upload_tree

FILE_COUNT, FILE_SECONDS = 200, 0.5


@pytest.fixture(scope="module")
def short_files():
    paths = (f"s{speaker}/{i}.wav" for speaker in range(6) for i in range(FILE_COUNT))
    return upload_tree(build_tree(paths, seconds=FILE_SECONDS))


def test_every_short_file_has_a_role(short_files):
    background, enrol, test = get_roles(short_files)
    names = [r.name for r in (*background, *short_files.extended_enrol, *test)]
    assert len(names) == len(set(names)) >= 6 * FILE_COUNT - 3
    assert len(test) == 3 * FILE_COUNT / 2 + FILE_COUNT
    assert enrol.seconds == pytest.approx(3 * 15, abs=3)
    assert "longer than 15 s" in short_files.notes[0]


def test_short_files_are_joined_to_the_durations_asked_for(short_files):
    fitted = short_files.fit_durations(enrol_seconds=40, test_seconds=3)
    assert all(fitted.enrol.of(speaker).seconds >= 40 for speaker in fitted.enrol.speakers)
    assert {test.seconds for test in fitted.test} == {3}
    assert len(fitted.test) == 3 * (100 // 6) + 200 // 6
    assert np.array_equal(
        fitted.test[1].pcm, np.concatenate([r.pcm for r in short_files.test[6:12]])
    )
    assert not {r.name for r in fitted.enrol} & {r.name for r in short_files.test}
    assert fitted is short_files.fit_durations(40, 3) is fitted.fit_durations(40, 3)


def test_durations_that_the_files_already_meet_change_nothing(short_files, voices):
    assert short_files.fit_durations(10, 0.5) is short_files.fit_durations() is short_files
    assert voices.fit_durations(60, 10) is voices


def test_tests_of_different_sessions_are_never_joined():
    paths = (
        f"{r}/{s}/{r}{day}/{i}.wav"
        for r in ("enrol", "test")
        for s in "abc"
        for day in "12"
        for i in "123"
    )
    corpus = upload_tree(build_tree(paths), speaker_pattern="*/{speaker}/{session}/{take}")
    joined = corpus.fit_durations(test_seconds=5).test.of("a")
    assert [(r.seconds, r.metadata) for r in joined] == [(3, {"session": f"test{d}"}) for d in "12"]


@pytest.mark.parametrize("rate", [8_000, 16_000])
def test_a_small_background_is_extended_with_the_built_in_one(voices, rate):
    corpus = upload_tree(build_role_tree(rate=rate))
    assert len(corpus.background) == 4 + len(voices.background)
    assert {r.rate for r in corpus.background} == {rate}
    assert len({r.noise_seed_index for r in corpus.background}) == len(corpus.background)
    assert summarise_corpus(corpus) == [
        "6 speakers (a, b, c, …): 3 enrolled, 1 unknown, 2 background.",
        "Borrowed 18 background speakers from the built-in voices, because it has only 2 speakers "
        "and 4 s of its own.",
    ]


def test_three_speakers_need_no_background_of_their_own():
    corpus = upload_tree(build_tree(f"{speaker}/{i}.wav" for speaker in "abc" for i in (1, 2)))
    assert corpus.enrol.speakers == ("a", "b", "c") and "has none of its own" in corpus.notes[-1]


def test_a_sufficient_or_transcribed_background_is_not_extended():
    tree = build_role_tree()
    large = upload_tree(tree | build_tree((f"background/{s}/9.wav" for s in "uvw"), seconds=20))
    words = {"transcripts.tsv": b"background/x/1.wav\tONE", "lexicon.txt": b"ONE W AH N"}
    assert (len(large.background), len(upload_tree(tree | words).background)) == (7, 4)
