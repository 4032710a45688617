"""Corpora as speakers really store them."""

import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spkexplore.audio.files import encode_audio, load_audio
from spkexplore.corpus import assembly, built_in, loading, reading
from spkexplore.corpus.loading import list_available_corpora, load_corpus, load_uploaded_corpus
from spkexplore.corpus.summary import summarise_problems
from spkexplore.corpus.transcripts import read_lexicon, read_transcripts
from spkexplore.errors import InputError
from spkexplore.runtime.budget import MemoryBudgetError, use_memory_budget
from tests.corpus_trees import (
    build_role_tree,
    build_tree,
    encode_noise_burst,
    generate_noise_burst,
    get_contents,
    get_roles,
    upload_tree,
    write_tree,
    zip_tree,
)

ROLES = build_role_tree()
SPEAKERS = build_tree(
    f"s{speaker}/day{day}/{n}.wav" for speaker in range(10) for day in "12" for n in "12"
)
NON_AUDIO_FILES = dict.fromkeys(
    (
        ".DS_Store",
        "__MACOSX/enrol/a/._1.wav",
        "enrol/a/._1.wav",
        "notes/a.txt",
        "README",
        "a/b.jpg",
    ),
    b"not audio",
)


def rename_paths(tree, rename):
    return {rename(path): data for path, data in tree.items()}


def test_given_roles_keep_their_order_and_noise_seed_indices(tmp_path):
    corpus = load_corpus(write_tree(ROLES, tmp_path))
    assert [r.name for role in get_roles(corpus) for r in role] == list(ROLES)
    assert [role[1].noise_seed_index for role in get_roles(corpus)] == [1, 1_000_001, 2_000_001]
    assert (corpus.rate, corpus.problems, corpus.cache_key.scopes) == (16_000, (), frozenset())


@pytest.mark.parametrize("tree", [ROLES, SPEAKERS], ids=["roles", "speakers"])
@pytest.mark.parametrize(
    "rename",
    [
        lambda path: f"My corpus/v2/{path}",
        lambda path: f"test/{path}",
        lambda path: path.replace("/", "\\"),
        lambda path: path.replace(".wav", ".WAV"),
        lambda path: path.replace(".wav", ""),
        lambda path: path.replace("enrol/", "Enrollment/").replace("test/", "TEST/"),
        lambda path: path.replace("test/a/", "test/A/take one/"),
    ],
)
def test_spelling_wrapping_and_non_audio_files_change_nothing(tree, rename):
    corpus = upload_tree(rename_paths(tree, rename) | NON_AUDIO_FILES)
    assert (get_contents(corpus), corpus.problems) == (get_contents(upload_tree(tree)), ())


def test_directory_zip_and_upload_agree_and_only_the_upload_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path / "cache"))
    directory = write_tree(SPEAKERS | NON_AUDIO_FILES, tmp_path / "mine")
    (directory / "s0" / "loop").symlink_to(directory)
    (tmp_path / "mine.zip").write_bytes(zip_tree(SPEAKERS))
    uploaded = upload_tree(SPEAKERS)
    assert load_corpus(directory).cache_key == load_corpus(str(tmp_path / "mine.zip")).cache_key
    assert get_contents(uploaded) == get_contents(load_corpus(directory))
    (scopes,) = {r.scopes for role in get_roles(uploaded) for r in role}
    assert len(scopes) == 1 and scopes != upload_tree(SPEAKERS).cache_key.scopes
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("seed", range(3))
def test_the_split_keeps_speakers_and_sessions_apart(seed):
    corpus = upload_tree(SPEAKERS, seed=seed)
    assert [len(role.speakers) for role in get_roles(corpus)] == [4, 4, 6]
    assert not set(corpus.background.speakers) & set(corpus.test.speakers)
    enrol, test = ({r.name.rpartition("/")[0] for r in role} for role in get_roles(corpus)[1:])
    assert not enrol & test
    assert get_contents(corpus) != get_contents(upload_tree(SPEAKERS, seed=seed + 1))


@settings(max_examples=4)
@given(
    st.lists(st.lists(st.sampled_from([4, 9, 40]), min_size=1, max_size=3), min_size=6, max_size=7)
)
def test_no_span_of_audio_is_on_both_sides(lengths):
    tree = {
        f"s{speaker}/{n}.wav": encode_noise_burst(f"{speaker}/{n}", seconds)
        for speaker, own in enumerate(lengths)
        for n, seconds in enumerate(own)
    }
    corpus = upload_tree(tree)
    for speaker in corpus.enrol.speakers:  # The signs of 64 samples outlast any change of level.
        enrolled = np.concatenate([r.pcm for r in corpus.enrol.of(speaker)]) > 0
        assert len(enrolled) <= 16 * 16_000
        for test in corpus.test.of(speaker):
            assert 1.9 < test.seconds <= 4.5
            for start in (0, len(test.pcm) // 2, len(test.pcm) - 64):
                assert (test.pcm[start : start + 64] > 0).tobytes() not in enrolled.tobytes()


def test_long_tests_are_cut_unless_they_have_a_transcript():
    tree = ROLES | build_tree(["test/a/long.wav", "test/b/long.wav"], seconds=15)
    corpus = upload_tree(tree | {"transcripts.tsv": b"test/b/long.wav\tone two"})
    assert [r.seconds for r in corpus.test.of("a")] == [1, 1, 3, 3, 3, 3, 3]
    assert [(r.seconds, r.text) for r in corpus.test.of("b")][-1] == (15, "ONE TWO")


def test_each_excluded_file_is_named():
    copy = encode_audio(load_audio(ROLES["enrol/b/1.wav"]).samples, 16_000, file_format="FLAC")
    bad = {
        "background/D/1.wav": encode_noise_burst("tested too"),
        "enrol/a/broken.flac": b"fLaC and then nothing",
        "enrol/a/empty.wav": b"",
        "enrol/loose.wav": encode_noise_burst("loose"),
        "spare/e/1.wav": encode_noise_burst("spare"),
        "test/a/silent.wav": encode_audio(np.zeros(16_000, np.float32), 16_000),
        "test/b/copy.flac": copy,
    }
    corpus = upload_tree(ROLES | bad)
    assert [problem.split(": ")[0] for problem in corpus.problems] == list(bad)
    assert "same audio as enrol/b/1.wav" in corpus.problems[-1]
    assert get_contents(corpus) == get_contents(upload_tree(ROLES))


def test_unused_and_unchecked_files_are_counted_with_three_examples(monkeypatch):
    monkeypatch.setattr(loading, "UPLOAD_LIMITS", replace(loading.UPLOAD_LIMITS, split_hours=0))
    tree = build_tree((f"s{speaker}/{i}.wav" for speaker in range(6) for i in range(4)), seconds=31)
    corpus = upload_tree(tree | {f"s{speaker}/z.wav": b"RIFF" for speaker in range(6)})
    assert len(corpus.problems) == 6
    assert not any("Not checked" in note for note in corpus.notes)
    monkeypatch.setattr(assembly, "MAX_CHECKED_BYTES", 0)
    unused, unchecked, _ = upload_tree(tree).notes
    # Each enrolled speaker needs one file for each side, and the other three need one file.
    assert unused.startswith("Unused") and unchecked.startswith("Not checked")
    assert ": 15 files (" in unused and ": 15 files (" in unchecked
    assert unused.count(".wav") == 3


def test_many_problems_are_summarised_by_three_with_different_causes():
    damaged = {f"enrol/a/bad{i}.wav": b"RIFF" for i in range(163)}
    summary = summarise_problems(upload_tree(ROLES | damaged | build_tree(["z.wav"])).problems)
    heading, *examples = summary.splitlines()
    assert heading == "Left out 164 files, such as:"
    assert len(examples) == 3 and "z.wav: is not under" in summary


def test_an_upload_is_decoded_one_file_at_a_time_within_the_memory_budget(monkeypatch):
    active, overlaps, reserved = [], [], []

    def load_tracked(*args, **options):
        active.append(None)
        audio = load_audio(*args, **options)
        overlaps.append(len(active) > 1)
        active.pop()
        return audio

    def refuse_reservation(byte_count):
        if byte_count > 0:
            raise MemoryBudgetError("no room")

    upload_tree(SPEAKERS)  # Loads the built-in background.
    monkeypatch.setattr(reading, "load_audio", load_tracked)
    with use_memory_budget(reserved.append):
        corpus = upload_tree(SPEAKERS)
    assert len(overlaps) >= len(SPEAKERS) and not any(overlaps)
    assert sum(reserved) == sum(r.pcm.nbytes for role in get_roles(corpus) for r in role)
    with use_memory_budget(refuse_reservation), pytest.raises(MemoryBudgetError):
        upload_tree(SPEAKERS)


def test_audio_that_is_decoded_and_discarded_counts_against_a_limit(monkeypatch):
    monkeypatch.setattr(loading, "UPLOAD_LIMITS", replace(loading.UPLOAD_LIMITS, hours=0.01))
    silence = encode_audio(np.zeros(60 * 16_000, np.float32), 16_000, file_format="FLAC")
    with pytest.raises(InputError, match="decodes to over"):
        upload_tree(ROLES | {f"enrol/a/silence{i}.flac": silence for i in range(9)})


def test_timit_gets_the_split_of_the_thesis(monkeypatch):
    monkeypatch.setattr(assembly, "MAX_CHECKED_BYTES", 0)  # The real one is too large for that.
    speakers = [f"F{n:03}0" for n in range(192)] + [f"M{n:03}0" for n in range(438)]
    sentences = ["SA1", "SA2", "SI10", "SI11", "SI12", "SX1", "SX2", "SX3", "SX4", "SX5"]
    sphere, tree = encode_noise_burst("timit", 0.3, kind="NIST"), {}
    for number, speaker in enumerate(speakers):
        for count, sentence in enumerate(sentences):
            path = (
                f"TIMIT/{'TRAIN' if number % 4 else 'TEST'}/DR{number % 8 + 1}/{speaker}/{sentence}"
            )
            path = path.lower() if number % 2 else path
            tree[f"{path}.WAV"] = sphere[:-4] + np.int16([20 * number, 500 * count]).tobytes()
            tree[f"{path}.PHN"] = b"0 3050 h#"
            tree |= {f"{path}.WAV.wav": tree[f"{path}.WAV"]} if number < 20 else {}
    corpus = upload_tree(tree)
    sexes = [Counter(speaker[0] for speaker in role.speakers) for role in get_roles(corpus)]
    assert sexes == [{"F": count, "M": count} for count in (100, 50, 90)]
    targets = sum(test.speaker in corpus.enrol.speakers for test in corpus.test)
    assert (targets, len(corpus.test) * 100 - targets) == (500, 129_500)
    assert (len(corpus.background), len(corpus.enrol), corpus.problems) == (2_000, 500, ())


@pytest.mark.parametrize("stored_rate", [8_000, 16_000, 44_100])
def test_telephone_speech_is_analysed_at_8_khz(stored_rate):
    def encode_narrowband(path):
        audio = load_audio(encode_noise_burst(path, rate=8_000), rate=stored_rate)
        return encode_audio(audio.samples, stored_rate)

    corpus = upload_tree(
        ROLES | {path: encode_narrowband(path) for path in ROLES if path.startswith("test")}
    )
    assert {r.rate for role in get_roles(corpus) for r in role} == {8_000}
    assert upload_tree(build_role_tree(rate=max(stored_rate, 16_000))).rate == 16_000


def remove_paths(tree, *prefixes):
    return {path: data for path, data in tree.items() if not path.startswith(prefixes)}


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (NON_AUDIO_FILES, "holds no recordings"),
        (remove_paths(SPEAKERS, *(f"s{i}" for i in range(8))), r"has 2 speakers \(s8, s9\)"),
        (build_tree(["a.wav", "b.wav"]), "has 0 speakers"),
        (remove_paths(ROLES, "enrol/c"), "at least 3 speakers"),
        (remove_paths(ROLES, "enrol"), "at least 3 speakers"),
        (remove_paths(ROLES, "test/a", "test/b", "test/c"), "no target trial"),
        (
            rename_paths(ROLES, "one/{}".format) | rename_paths(ROLES, "two/{}".format),
            "more than one",
        ),
        (ROLES | {"../outside.wav": encode_noise_burst("outside")}, "points outside"),
        (ROLES | {"transcripts.tsv": b"other.wav\tONE"}, "no row names"),
        (ROLES | {"transcripts.tsv": "test/a/1.wav\tcafé".encode("cp1252")}, "as UTF-8"),
    ],
)
def test_an_unusable_corpus_is_refused_with_its_cause(tree, message):
    with pytest.raises(InputError, match=message):
        upload_tree(tree)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"entries": 17}, "18 entries"),
        ({"unpacked_bytes": 10}, "unpacks"),
        ({"hours": 1e-3}, "hours"),
    ],
)
def test_a_zip_past_a_limit_is_refused(monkeypatch, limit, message):
    monkeypatch.setattr(loading, "UPLOAD_LIMITS", replace(loading.UPLOAD_LIMITS, **limit))
    with pytest.raises(InputError, match=message):
        upload_tree(ROLES)


def test_bad_zips_and_paths_are_refused(tmp_path):
    data = zip_tree(ROLES)
    with pytest.raises(InputError, match=r"half\.zip: not a zip"):
        load_uploaded_corpus(data[: len(data) // 2], "half.zip")
    flipped = data[:5_000] + bytes([data[5_000] ^ 1]) + data[5_001:]
    (problem,) = load_uploaded_corpus(flipped, "mine.zip").problems
    assert problem.startswith("background/x/1.wav: is damaged")
    with zipfile.ZipFile(tmp_path / "odd.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a/1.wav", b"")
    for source, message in (
        (tmp_path / "odd.zip", "Deflate"),
        ("nowhere", "voices"),
        ("", "no such"),
    ):
        with pytest.raises(InputError, match=message):
            load_corpus(source)


def test_built_in_names_ignore_case_and_whitespace(voices):
    assert load_corpus("built-in") is load_corpus(" Voices") is voices
    assert not voices.problems and not voices.synthetic
    assert "synthetic" in list_available_corpora()["digits"]


def test_a_built_in_corpus_is_decoded_once_and_never_stale(tmp_path, monkeypatch):
    extras = {"transcripts.tsv": b"background/x/1.wav\tONE", "lexicon.txt": b"ONE W AH N"}
    directory, calls = write_tree(ROLES | extras, tmp_path / "digits"), []
    monkeypatch.setenv("SPKEXPLORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(built_in, "DATA", tmp_path)
    monkeypatch.setattr(
        built_in,
        "assemble_corpus",
        lambda *a, **k: calls.append(a) or assembly.assemble_corpus(*a, **k),
    )
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(load_corpus, ["digits"] * 4))
    load_after_restart = built_in._unpack_corpus.__wrapped__
    assert first.synthetic
    assert load_after_restart(directory).cache_key == first.cache_key
    assert first.test.cache_key == load_corpus(directory).test.cache_key
    assert get_contents(load_after_restart(directory)) == get_contents(load_corpus(directory))
    assert len(calls) == 1
    (directory / "test/d/1.wav").write_bytes(encode_audio(generate_noise_burst("new"), 16_000))
    changed = load_after_restart(directory).test.cache_key
    assert changed == load_corpus(directory).test.cache_key != first.test.cache_key


NAMES = ["enrol/zoë/1.wav", "test/zoë/1.wav", "test/zoë/2.wav"]


@pytest.mark.parametrize(
    "table",
    [
        "path\ttext\nenrol/zoë/1.wav\tONE TWO\ntest/zoë/2.wav\tSIX\n".encode(),
        "My notes\r\n\r\nENROL\\Zoë\\1.wav\tOne, two.\r\n\t\r\n2\tsix\r\n".encode("utf-16"),
        'Text;Who;File\n"one; two";z;./enrol/zoe\u0308/1.flac\nsix;z;2.wav'.encode("utf-8-sig"),
        "C:\\mine\\enrol\\zoë\\1.wav,one, two\ntest/zoë/2.wav,six\ngone.wav,ten".encode(),
        "enrol/zoë/1 one two\ntest/zoë/2   six".encode(),
    ],
)
def test_transcripts_are_read_in_any_common_format(table):
    assert read_transcripts(table, "t.tsv", NAMES) == {NAMES[0]: "ONE TWO", NAMES[2]: "SIX"}


@pytest.mark.parametrize("table", [b"2.wav\tsix\n1.wav\tone", b"2.wav\tsix\n2.wav\tten"])
def test_ambiguous_transcripts_name_the_line(table):
    with pytest.raises(InputError, match=r"t\.tsv, line 2"):
        read_transcripts(table, "t.tsv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        ";;; CMUdict\r\nA  AH0\r\nA(2)  EY1\r\n\r\nTWO  T UW1 # a comment\r\n",
        "\ufeffword\tphones\na\tah\na\tey\na\tey2\ntwo\tt uw",
        "A 1.0 AH\nA 0.5 EY\nTWO 1.0 T UW",
    ],
)
def test_lexicons_are_read_in_any_common_format(text):
    expected = (("A", ("AH",)), ("A", ("EY",)), ("TWO", ("T", "UW")))
    assert read_lexicon(text.encode(), "l.txt") == expected
    with pytest.raises(InputError, match="SIX has no phones"):
        read_lexicon(f"{text}\nsix".encode(), "l.txt")


def test_real_speech_keeps_its_trials(librispeech):
    assert [len(role) for role in get_roles(librispeech)] == [223, 250, 530]
    assert (librispeech.rate, librispeech.problems) == (16_000, ())


def test_recordings_with_an_unusual_extension_are_read():
    renamed = rename_paths(ROLES, lambda path: path.replace("2.wav", "2.m4r"))
    assert get_contents(upload_tree(renamed)) == get_contents(upload_tree(ROLES))


def test_a_shared_corpus_is_loaded_once_for_each_split(tmp_path):
    split, given = write_tree(SPEAKERS, tmp_path / "split"), write_tree(ROLES, tmp_path / "given")
    corpora = [loading.load_shared_corpus(split, seed=seed) for seed in range(3)]
    assert all(loading.load_shared_corpus(split, seed=c.seed) is c for c in corpora)
    assert get_contents(corpora[2]) == get_contents(load_corpus(split, seed=2))
    first, second = (loading.load_shared_corpus(given, seed=seed) for seed in (0, 1))
    assert first.test is second.test and second.seed == 1
