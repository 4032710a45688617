"""Manifests, Common Voice's table and Kaldi data directories."""

import io
from itertools import product

import numpy as np
import pandas as pd
import pytest

from spkexplore.corpus.loading import load_corpus
from spkexplore.errors import InputError
from tests.corpus_trees import (
    build_role_tree,
    build_tree,
    encode_noise_burst,
    generate_noise_burst,
    get_contents,
    get_roles,
    get_speakers,
    upload_tree,
    write_tree,
)

SPEAKERS = ["01", "02", "zoë", "NA"]
ROWS = [
    {"file": f"audio/{i:02}.wav", "speaker": speaker, "session": session, "van": f"v{take}"}
    for i, (speaker, session, take) in enumerate(product(SPEAKERS, ("mon", "tue"), (1, 2)))
]
FRAME = pd.DataFrame(ROWS)
AUDIO = build_tree(FRAME["file"])


def encode_csv(frame=FRAME, encoding="utf-8", **options):
    return frame.to_csv(index=False, **options).encode(encoding)


def encode_workbook():
    buffer = io.BytesIO()
    FRAME.to_excel(buffer, index=False, startrow=2)
    return buffer.getvalue()


def get_labels(corpus):
    return {r.name: (r.speaker, dict(r.metadata)) for role in get_roles(corpus) for r in role}


EXPECTED_LABELS = {
    row["file"].removeprefix("audio/"): (row["speaker"], {k: row[k] for k in ("session", "van")})
    for row in ROWS
}


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("m.csv", encode_csv),
        ("m.csv", lambda: b"Our callers\r\n\r\n" + encode_csv(FRAME[::-1], sep=";")),
        ("m.tsv", lambda: encode_csv(encoding="utf-16", sep="\t")),
        ("m.csv", lambda: encode_csv(header=["File Name", "Speaker ID", "SESSION", "Van"])),
        ("m.csv", lambda: encode_csv().replace(b"audio/", b"C:\\Calls\\Audio\\")),
        ("m.csv", lambda: encode_csv().replace(b"audio/", b"").replace(b".wav", b"")),
        ("m.csv", lambda: encode_csv().replace("zoë,tue,v2".encode(), "ZOE\u0308,Tue,V2".encode())),
        ("m.xlsx", encode_workbook),
    ],
)
def test_a_manifest_gives_one_corpus_however_it_is_saved_or_supplied(tmp_path, name, encode):
    expected, tree = upload_tree(AUDIO | {"m.csv": encode_csv()}), AUDIO | {name: encode()}
    for corpus in (
        load_corpus(write_tree(tree, tmp_path) / name),
        load_corpus(tmp_path),
        upload_tree({f"Mine/{path}": data for path, data in tree.items()}),
        upload_tree(AUDIO, manifest=(tree[name], name)),
    ):
        assert (get_labels(corpus), corpus.problems) == (EXPECTED_LABELS, ())
        assert get_contents(corpus) == get_contents(expected)


@pytest.mark.parametrize("seed", range(3))
def test_enrolment_and_test_come_from_different_sessions(seed):
    frame = FRAME.assign(session=FRAME["session"].where(FRAME["speaker"] != "01", "mon"))
    corpus = upload_tree(AUDIO, manifest=(encode_csv(frame), "m.csv"), seed=seed)
    enrol, test = (
        {(r.speaker, r.metadata["session"]) for r in role} for role in get_roles(corpus)[1:]
    )
    assert set(corpus.enrol.speakers) == set(SPEAKERS[1:])  # Speaker 01 has only one session.
    assert not enrol & test and not corpus.same_session.any()


def test_given_roles_are_kept_and_same_session_trials_are_marked():
    frame = FRAME.assign(role=["Enroll", "test", "test", "TEST"] * 4)
    corpus = upload_tree(AUDIO, manifest=(encode_csv(frame), "m.csv"))
    assert [r.name for r in corpus.enrol] == ["00.wav", "04.wav", "08.wav", "12.wav"]
    assert np.argwhere(corpus.same_session).tolist() == [[0, 0], [3, 1], [6, 2], [9, 3]]


def test_a_manifest_without_roles_keeps_those_of_the_directories():
    tree = build_role_tree()
    rows = "".join(f"{path},{path.split('/')[1]},f\n" for path in reversed(tree))
    corpus = upload_tree(tree | {"list.csv": f"path,speaker,sex\n{rows}".encode()})
    assert get_contents(corpus) == get_contents(upload_tree(tree))
    assert corpus.metadata_columns == ("sex",)


def test_an_uploaded_manifest_never_reads_outside_its_zip(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(build_tree(["secret.wav", "here/local.wav"]), tmp_path) / "here")
    paths = [str(tmp_path / "secret.wav"), "../secret.wav", "local.wav"]
    manifest = encode_csv() + "".join(f"{path},01,mon,v1\n" for path in paths).encode()
    kaldi = {
        "wav.scp": "".join(f"u{i} {p}\n" for i, p in enumerate([*AUDIO, *paths])).encode(),
        "utt2spk": "".join(f"u{i} s{i % 4}\n" for i in range(19)).encode(),
    }
    for corpus in (
        upload_tree(AUDIO | {"m.csv": manifest}),
        upload_tree(AUDIO, manifest=(manifest, "m.csv")),
        upload_tree(AUDIO | kaldi),
    ):
        assert ["is not there" in problem for problem in corpus.problems] == [True] * 3


def test_a_local_manifest_may_name_files_anywhere(tmp_path):
    write_tree(AUDIO | {"lists/m.csv": encode_csv().replace(b"audio/", b"../audio/")}, tmp_path)
    (tmp_path / "lists/n.csv").write_bytes(
        encode_csv(FRAME.assign(file=f"{tmp_path}/" + FRAME["file"]))
    )
    for name in ("m.csv", "n.csv"):
        assert get_labels(load_corpus(tmp_path / "lists" / name)) == EXPECTED_LABELS


def test_incomplete_rows_and_unlisted_files_are_named():
    manifest = encode_csv() + b"audio/gone.wav,01,mon,v1\naudio/x.wav,#N/A,mon,v1\n"
    corpus = upload_tree(AUDIO | build_tree(["audio/x.wav", "audio/y.wav"]) | {"m.csv": manifest})
    assert corpus.problems == (
        "gone.wav: is not there (m.csv, line 18).",
        "x.wav: has no speaker (m.csv, line 19).",
    )
    assert "Unused, because not in m.csv: 1 audio file (audio/y.wav)." in corpus.notes


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (encode_csv(FRAME.drop(columns="speaker")), "columns file and speaker"),
        (encode_csv() + b"audio/00.wav,02,mon,v1\n", "line 18: audio/00.wav is already listed"),
        (encode_csv(FRAME.assign(role="train")), "line 2: role must be .* got 'train'"),
        (encode_csv().replace(b".wav", b"x.wav"), r"(?s)has 0 speakers.*Left out 16 files"),
    ],
    ids=["no-speaker", "two-speakers", "unknown-role", "no-files"],
)
def test_a_bad_manifest_is_refused_with_its_cause(manifest, message):
    with pytest.raises(InputError, match=message):
        upload_tree(AUDIO, manifest=(manifest, "m.csv"))


def test_a_table_of_a_few_files_does_not_replace_the_directories():
    tree = build_tree(f"{speaker}/{i}.wav" for speaker in "abc" for i in (1, 2))
    corpus = upload_tree(tree | {"notes.csv": b"file,speaker\na/1.wav,Ann\n"})
    assert get_speakers(corpus) == set("abc") and "notes.csv lists too few" in corpus.notes[0]


def test_common_voice_speakers_come_from_each_language_s_table(tmp_path):
    tree = {}
    for language in ("de", "en"):
        rows = ["client_id\tpath\tsentence\tup_votes\tgender"]
        for i in range(6):
            name = f"common_voice_{language}_{i}.mp3"
            tree[f"cv/{language}/clips/{name}"] = encode_noise_burst(name)
            rows.append(f'{language}{i // 2}\t{name}\t"An open quote, {i}\t2\tfemale')
        tree[f"cv/{language}/validated.tsv"] = "\n".join(rows).encode()
        tree[f"cv/{language}/invalidated.tsv"] = rows[0].encode()
    corpus = upload_tree(tree)
    assert get_speakers(corpus) == {"de0", "de1", "de2", "en0", "en1", "en2"}
    assert corpus.test[0].metadata["gender"] == "female"
    english = load_corpus(write_tree(tree, tmp_path) / "cv/en/validated.tsv")
    assert get_speakers(english) == {"en0", "en1", "en2"}
    with pytest.raises(InputError, match=r"validated\.tsv"):
        upload_tree({path: data for path, data in tree.items() if path.endswith(".mp3")})


def build_kaldi_tree():
    """Four calls of 4 s, each with one speaker's turn at 0 to 1 s and another's from 2 s."""
    turns = [(f"u{i}{j}", f"call{i}", "abcd"[(i + j) % 4], j) for i in range(4) for j in (0, 1)]
    tables = {
        "wav.scp": [f"call{i} wav/call {i}.wav" for i in range(4)],
        "segments": [f"{u} {call} {('0.0 1.0', '2.0 -1')[j]}" for u, call, _, j in turns],
        "utt2spk": [f"{u}\t{speaker}" for u, _, speaker, _ in turns],
        "spk2gender": ["a f", "b m", "c f", "d m"],
    }
    tree = build_tree((f"wav/call {i}.wav" for i in range(4)), seconds=4)
    return tree | {f"data/all/{name}": "\n".join(rows).encode() for name, rows in tables.items()}


def test_a_kaldi_directory_gives_segments_speakers_sessions_and_genders(tmp_path):
    tree = build_kaldi_tree()
    corpus = load_corpus(write_tree(tree, tmp_path) / "data/all")
    assert get_contents(corpus) == get_contents(upload_tree(tree))
    assert get_labels(corpus)["u01"] == ("b", {"session": "call0", "gender": "m"})
    recordings = {r.name: r for role in get_roles(corpus) for r in role}
    expected = generate_noise_burst("wav/call 0.wav", 4)[32_000:]
    assert np.corrcoef(recordings["u01"].samples, expected)[0, 1] > 0.999
    assert recordings["u00"].seconds == 1 and not corpus.same_session.any()


def test_a_kaldi_command_is_never_run(tmp_path):
    tree, marker = build_kaldi_tree(), tmp_path / "ran"
    tree["data/all/wav.scp"] = "".join(f"call{i} touch {marker} |\n" for i in range(4)).encode()
    with pytest.raises(InputError, match="commands are never run"):
        load_corpus(write_tree(tree, tmp_path) / "data/all")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segments": b"u00 call0 2 1"}, "line 1: expected a start and an end in seconds, got 2 1"),
        ({"segments": b"u00 call0 0"}, "line 1: expected 4 fields"),
        ({"utt2spk": b"u00 a\nu00 b"}, "line 2: 'u00' is already listed"),
        ({"utt2spk": b""}, "has no utt2spk"),
    ],
)
def test_a_bad_kaldi_table_is_refused_with_its_line(changes, message):
    with pytest.raises(InputError, match=message):
        upload_tree(build_kaldi_tree() | {f"data/all/{k}": v for k, v in changes.items()})
