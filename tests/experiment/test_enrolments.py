"""The file of saved enrolments."""

import io
import json
import pickle
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.audio.level import compute_active_level
from spkexplore.errors import InputError
from spkexplore.experiment import enrolments
from spkexplore.experiment.enrolments import load_enrolments, merge_enrolments, save_enrolments

# Two synthetic voices, saved by format 1. This file must never be regenerated.
VERSION_1 = (Path(__file__).parents[1] / "fixtures/version-1.spkvoices").read_bytes()


def summarise_people(people):
    return {
        name: [(each.name, each.rate, zlib.crc32(each.pcm.tobytes())) for each in recordings]
        for name, recordings in people.items()
    }


def repack_archive(change=None, members=None, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(VERSION_1)) as old:
        files = {name: old.read(name) for name in old.namelist()}
    files["manifest.json"] = json.dumps(json.loads(files["manifest.json"]) | (change or {}))
    with zipfile.ZipFile(buffer, "w", compression) as new:
        for name, data in (files | (members or {})).items():
            new.writestr(name, data)
    return buffer.getvalue()


def test_version_1_file_loads():
    assert summarise_people(load_enrolments(VERSION_1)) == {
        "Ada": [("synthetic-1.wav", 16000, 3853942640)],
        "<b>x</b>": [("synthetic-2.wav", 8000, 717240996)],
    }
    assert summarise_people(load_enrolments(repack_archive())) == summarise_people(
        load_enrolments(VERSION_1)
    )


def test_round_trip_preserves_samples_and_names(voices):
    names = ("<b>x</b>", "**x**", "=1+1", "../../Åsa 李")
    people = {name: voices.enrol[2 * n : 2 * n + 2] for n, name in enumerate(names)}
    data = save_enrolments(people)
    loaded = load_enrolments(data)
    assert summarise_people(loaded) == summarise_people(people)
    assert save_enrolments(loaded) == data
    assert all(each.scopes for recordings in loaded.values() for each in recordings)
    stored = loaded["=1+1"][0]
    assert compute_active_level(
        stored.pcm / np.float32(32_768), stored.rate
    ).level == pytest.approx(-32, abs=0.2)


def test_merge_skips_duplicates_and_ignores_case_and_spacing():
    people = load_enrolments(VERSION_1)
    assert summarise_people(
        merge_enrolments(people, load_enrolments(VERSION_1))
    ) == summarise_people(people)
    merged = merge_enrolments(people, {"  ADA ": people["<b>x</b>"]})
    assert [len(recordings) for recordings in merged.values()] == [2, 1]
    assert len(people["Ada"]) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (repack_archive({"version": 2, "people": None}), "format 2.*Update"),
        (repack_archive({"version": "1"}), "damaged"),
        (repack_archive({"format": "other"}), "damaged"),
        (
            repack_archive(
                {"people": [{"name": 3, "recordings": [{"file": "1/1.wav", "name": ""}]}]}
            ),
            "damaged",
        ),
        (repack_archive({"people": [{"name": "a", "recordings": []}] * 51}), "50 people"),
        (repack_archive(members={"1/1.wav": b"RIFF"}), "damaged"),
        (repack_archive(members={"manifest.json": "[" * 100_000}), "damaged"),
        (repack_archive(members={"manifest.json": " " * 5_000_000}), "damaged"),
        (pickle.dumps({"Ada": []}), "not a .spkvoices"),
        (b"", "damaged"),
    ],
    ids=range(10),
)
def test_invalid_file_error_names_the_file(data, cause):
    with pytest.raises(InputError, match=f"^team.spkvoices: .*{cause}"):
        load_enrolments(data, name="team.spkvoices")


@given(
    st.integers(-700, 100) | st.integers(0, len(VERSION_1) - 1), st.integers(1, 255), st.booleans()
)
def test_corrupt_file_is_refused_or_loads_unchanged(index, flip, cut):
    data = bytearray(VERSION_1)
    data[index] ^= flip
    try:
        people = load_enrolments(bytes(data[:index] if cut else data))
    except InputError:
        return
    assert summarise_people(people) == summarise_people(load_enrolments(VERSION_1))


def test_limits_hold_when_enrolling_and_before_unpacking(monkeypatch):
    recording = load_enrolments(VERSION_1)["Ada"][0]
    long = replace(recording, pcm=np.broadcast_to(np.int16(1), 3_601 * recording.rate))
    for oversized in ({str(n): [recording] for n in range(51)}, {"a": [long]}):
        with pytest.raises(InputError, match="limited to"):
            merge_enrolments({}, oversized)
    with pytest.raises(InputError, match="1 to 60"):
        merge_enrolments({}, {" ": [recording]})
    monkeypatch.setattr(enrolments, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="limited to"):
        load_enrolments(repack_archive(members={"1/1.wav": bytes(1_000_000)}))
