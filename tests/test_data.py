"""The built-in data: credited, small, well formed, and with no leak between roles."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

DATA = Path(__file__).resolve().parents[1] / "data"
FILES = [p for p in DATA.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
AUDIO = sorted(p for p in FILES if p.suffix in {".ogg", ".flac"})
TABLES = {
    "MANIFEST.tsv",
    "voices/speakers.tsv",
    "voices/clips.tsv",
    "digits/transcripts.tsv",
    "digits/lexicon.txt",
}


def read_tsv(name):
    with (DATA / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def list_speakers(corpus, role):
    return {path.parent.name for path in (DATA / corpus / role).glob("*/*.ogg")}


def list_recordings(corpus):
    return {path.relative_to(DATA / corpus).as_posix() for path in (DATA / corpus).rglob("*.ogg")}


def test_manifest_lists_every_file_once():
    present = {path.relative_to(DATA).as_posix() for path in FILES}
    credited = {name for name in present - TABLES if not name.startswith(("build/", "licences/"))}
    assert sorted(row["path"] for row in read_tsv("MANIFEST.tsv")) == sorted(credited)


def test_every_file_is_credited_and_its_licence_is_shipped():
    rows = read_tsv("MANIFEST.tsv")
    assert all(all(row.values()) for row in rows)
    packages = {name for row in rows for name in row["package"].split("; ")} - {"spkexplore"}
    assert packages <= {path.stem for path in (DATA / "licences").iterdir()}


def test_generated_audio_is_labelled_simulated_or_synthetic():
    generated = {r["path"]: r["kind"] for r in read_tsv("MANIFEST.tsv") if r["kind"] != "recorded"}
    simulated = {f"noise/{name}.flac": "simulated" for name in ("car", "office", "operations-room")}
    assert generated == simulated | {
        f"digits/{path}": "synthetic" for path in list_recordings("digits")
    }


def test_data_is_under_35_megabytes():
    assert sum(path.stat().st_size for path in FILES) < 35_000_000


@pytest.mark.parametrize("corpus", ["voices", "digits"])
def test_roles_do_not_overlap(corpus):
    background, enrol, test = (
        list_speakers(corpus, role) for role in ("background", "enrol", "test")
    )
    assert background and enrol
    assert not background & test
    assert enrol <= test


def test_voices_give_enough_trials_and_some_unknown_speakers():
    enrolled = list_speakers("voices", "enrol")
    tests = list((DATA / "voices/test").glob("*/*.ogg"))
    assert sum(path.parent.name in enrolled for path in tests) >= 250
    assert len(list_speakers("voices", "test") - enrolled) >= 10


def test_no_source_clip_is_used_twice():
    rows = read_tsv("voices/clips.tsv")
    assert {row["path"] for row in rows} == list_recordings("voices")
    uses = Counter((row["path"].split("/")[1], row["clip"]) for row in rows)
    assert [clip for clip, count in uses.items() if count > 1] == []


def test_speaker_table_names_every_voice_and_opens_with_enrolled_english_sentences():
    rows = read_tsv("voices/speakers.tsv")
    all_speakers = list_speakers("voices", "background") | list_speakers("voices", "test")
    assert sorted(row["speaker"] for row in rows) == sorted(all_speakers)
    assert {row["speaks"] for row in rows} == {"sentences", "words", "letters"}
    assert (rows[0]["language"], rows[0]["speaks"]) == ("English", "sentences")
    assert rows[0]["speaker"] in list_speakers("voices", "enrol")


def test_each_digit_voice_enrols_on_the_whole_lexicon_and_is_tested_on_new_phrases():
    texts = {row["path"]: row["text"] for row in read_tsv("digits/transcripts.tsv")}
    lexicon = {line.split()[0] for line in (DATA / "digits/lexicon.txt").read_text().splitlines()}
    assert set(texts) == list_recordings("digits")
    assert set(" ".join(texts.values()).split()) == lexicon
    for voice in list_speakers("digits", "enrol"):
        enrol, test = (
            {text for path, text in texts.items() if path.startswith(f"{role}/{voice}/")}
            for role in ("enrol", "test")
        )
        assert set(" ".join(enrol).split()) == lexicon, voice
        assert not enrol & test, voice


def test_audio_is_16_khz_mono_unclipped_and_never_digitally_silent():
    for path in AUDIO:
        signal, rate = soundfile.read(path, dtype="float32")
        min_seconds, max_seconds = (20, 30) if path.parent.name == "noise" else (1.2, 8)
        assert (rate, signal.ndim) == (16_000, 1), path
        assert min_seconds <= len(signal) / rate <= max_seconds, path
        assert 0.05 < np.abs(signal).max() < 1, path
        frames = signal[: len(signal) // 320 * 320].reshape(-1, 320)
        assert frames.std(axis=1).min() > 2**-15, path
