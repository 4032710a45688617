"""Corpora built from Kaldi and VoxCeleb trial lists."""

from itertools import combinations

import numpy as np
import pytest

from spkexplore.audio.files import encode_audio
from spkexplore.corpus.loading import load_corpus
from spkexplore.errors import InputError
from spkexplore.experiment.evaluation import evaluate
from tests.corpus_trees import build_role_tree, build_tree, write_tree
from tests.miniature import FAST_SETTINGS

PATHS = [f"id1000{i}/video{j}/0000{k}.wav" for i in range(4) for j in (1, 2) for k in (1, 2)]
PAIRS = list(combinations(PATHS[:12], 2))[::3]


def load_with_list(directory, tree, lines, **options):
    write_tree({f"mine/{path}": data for path, data in tree.items()}, directory)
    (directory / "list.txt").write_text("\n".join(lines))
    return load_corpus(directory / "mine", trials=directory / "list.txt", **options)


def get_trials(corpus):
    return {
        (corpus.enrol.model_ids[column], corpus.test[row].name): corpus.trials.is_target[
            row, column
        ]
        for row, column in np.argwhere(corpus.trials.mask)
    }


@pytest.mark.parametrize(
    "template", ["{digit} {enrol} {test}", "{enrol} {test} {word}", "{enrol} {test}"]
)
def test_a_list_of_files_gives_a_model_for_each_file(tmp_path, template):
    expected = {(enrol, test): enrol[:7] == test[:7] for enrol, test in PAIRS}
    lines = [
        template.format(enrol=e, test=t, digit=int(same), word="target" if same else "nontarget")
        for (e, t), same in expected.items()
    ]
    corpus = load_with_list(tmp_path, build_tree(f"wav/{path}" for path in PATHS), lines)
    assert get_trials(corpus) == expected
    assert "id10003" in corpus.cohort.speakers
    assert not set(corpus.cohort.speakers) & {*corpus.enrol.speakers, *corpus.test.speakers}


def test_a_kaldi_speaker_enrols_on_the_utterances_that_are_not_tests(tmp_path):
    ids = [f"{speaker}-{i}" for speaker in "abc" for i in range(3)]
    tree = build_tree(f"{key}.wav" for key in ids) | {
        "wav.scp": "".join(f"{key} {key}.wav\n" for key in ids).encode(),
        "utt2spk": "".join(f"{key} {key[0]}\n" for key in ids).encode(),
    }
    expected = {(model, f"{speaker}-2"): model == speaker for model in "abc" for speaker in "abc"}
    lines = [f"{m} {t} {'target' if same else 'nontarget'}" for (m, t), same in expected.items()]
    corpus = load_with_list(tmp_path, tree, lines)
    assert get_trials(corpus) == expected
    assert [r.name for r in corpus.enrol.of("b")] == ["b-0", "b-1"]


def test_a_list_masks_the_scores_of_the_whole_corpus(tmp_path, small_corpus):
    recordings = (*small_corpus.background, *small_corpus.enrol, *small_corpus.test)
    tree = {r.name: encode_audio(r.samples, r.rate) for r in recordings}
    models, tests = sorted(small_corpus.enrol.speakers), sorted(r.name for r in small_corpus.test)
    mask = np.random.default_rng(0).random((len(tests), len(models))) < 0.5
    lines = [f"enrol/{models[column]} {tests[row]}" for row, column in np.argwhere(mask)]
    listed, whole = (
        evaluate(corpus, systems="t-norm", settings=FAST_SETTINGS)["t-norm"]
        for corpus in (load_with_list(tmp_path, tree, lines), load_corpus(tmp_path / "mine"))
    )
    assert np.array_equal(listed.scores.final, whole.scores.final)
    expected = whole.scores.final[mask & whole.is_target]
    assert sorted(listed.detection.targets) == sorted(expected)


def test_trials_of_a_damaged_or_shared_file_are_counted_and_not_scored(tmp_path):
    tree = build_tree(PATHS) | {PATHS[1]: b"RIFF"}
    pairs = [(0, 2), (0, 4), (0, 1), (2, 2)]
    corpus = load_with_list(tmp_path, tree, [f"{PATHS[i]} {PATHS[j]}" for i, j in pairs])
    assert get_trials(corpus) == {(PATHS[0], PATHS[2]): True, (PATHS[0], PATHS[4]): False}
    assert "could not be used: 1 trial" in corpus.notes[0]
    assert "the same audio: 1 trial" in corpus.notes[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a test/z/1.wav nontarget", "line 3: 'test/z/1.wav' is not an utterance"),
        ("d test/a/2.wav nontarget", "line 3: mine has no utterance to enrol speaker 'd'"),
        ("c test/a/2.wav target", "line 3: the label .* contradicts their speakers, 'c' and 'a'"),
    ],
)
def test_a_list_that_does_not_fit_the_corpus_is_refused_with_its_line(tmp_path, line, message):
    lines = ["a test/a/1.wav target", "b test/a/1.wav nontarget", line]
    with pytest.raises(InputError, match=message):
        load_with_list(tmp_path, build_role_tree(), lines)
