"""No audio is on both sides of a trial, whether trimmed, re-encoded or from another microphone."""

import pytest

from spkexplore.audio.files import encode_audio, resample_samples
from spkexplore.corpus.duplicates import FingerprintIndex
from tests.corpus_trees import build_role_tree, build_tree, upload_tree

COPY_FUNCTIONS = {
    "trimmed": lambda samples: encode_audio(samples[4_321:-3_000], 16_000),
    "mp3": lambda samples: encode_audio(samples, 16_000, file_format="MP3"),
    "trimmed-ogg": lambda samples: encode_audio(samples[7_001:] / 3, 16_000, file_format="OGG"),
    "resampled": lambda samples: encode_audio(resample_samples(samples, 16_000, 44_100), 44_100),
}


def encode_roles(corpus):
    return {r.name: encode_audio(r.samples, r.rate) for r in (*corpus.enrol, *corpus.test)}


def test_a_copy_of_an_enrolment_is_not_a_test(small_corpus):
    copies = {
        f"test/{speaker}/{name}.wav": make_copy(original.samples)
        for original in small_corpus.enrol[::7]
        for name, make_copy in COPY_FUNCTIONS.items()
        for speaker in [original.speaker]
    }
    copies["test/stranger/1.wav"] = COPY_FUNCTIONS["mp3"](small_corpus.enrol[1].samples)
    corpus = upload_tree(encode_roles(small_corpus) | copies)
    assert {test.name for test in corpus.test} == {test.name for test in small_corpus.test}
    assert [problem.split(": ")[0] for problem in corpus.problems] == sorted(copies)


@pytest.mark.parametrize("template", ["{speaker}/{kind}/{i}.wav", "{speaker}/{kind}{i}.wav"])
def test_a_split_keeps_copies_on_one_side(voices, template):
    tree, originals = {}, {}
    for speaker in voices.enrol.speakers[:3]:
        for i, recording in enumerate(voices.test.of(speaker)[:6]):
            for kind in ("trimmed", "mp3"):
                path = template.format(speaker=speaker, kind=f"take-{kind}", i=i)
                tree[path], originals[path] = COPY_FUNCTIONS[kind](recording.samples), (speaker, i)
    corpus = upload_tree(tree)
    enrol, test = ({originals[r.name] for r in role} for role in (corpus.enrol, corpus.test))
    assert test and not enrol & test


def test_other_utterances_of_a_speaker_are_not_copies(voices):
    index = FingerprintIndex(voices.enrol)
    assert not any(index.find_originals(voices.test[::3]))
    assert index.find_originals([voices.enrol[7]] * 2, excluded=[None, 7]) == [[7], []]


@pytest.mark.parametrize("template", ["p{0}/p{0}_00{1}_mic{2}.flac", "p{0}/mic{2}/00{1}.flac"])
def test_two_microphones_of_one_utterance_are_on_one_side(template):
    keys = [(speaker, i, mic) for speaker in range(225, 228) for i in range(6) for mic in (1, 2)]
    utterances = {template.format(*key): key[:2] for key in keys}
    corpus = upload_tree(build_tree(utterances))
    enrol, test = ({utterances[r.name] for r in role} for role in (corpus.enrol, corpus.test))
    assert len(enrol) == len(test) == 9 and not enrol & test


def test_a_test_from_the_other_microphone_of_an_enrolment_is_excluded():
    tree = build_role_tree() | build_tree(["enrol/a/a_007_mic1.wav", "test/a/a_007_mic2.wav"])
    (problem,) = upload_tree(tree).problems
    assert problem.startswith("test/a/a_007_mic2.wav: shares audio")
