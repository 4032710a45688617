"""People whom a user has enrolled, and the file in which they are saved (docs/enrolment-file.md).

The file holds their speech, not models, since compensation rebuilds each model in every test's
noise. It is a ZIP of `manifest.json` and 16-bit WAV files, read in memory. Nothing in it is run.
"""

import io
import json
import wave
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE, Audio
from spkexplore.corpus.recordings import Recording
from spkexplore.errors import InputError
from spkexplore.experiment.voices import require_one_voice

FORMAT, VERSION, SUFFIX = "spkexplore-enrolments", 1, ".spkvoices"
MAX_PERSON_COUNT, MAX_RECORDING_COUNT, MAX_MINUTES, MAX_NAME_LENGTH = 50, 1_000, 60, 60
MAX_FILE_BYTES = 120 * 10**6  # An hour of speech is 115.2 MB.
_MANIFEST, _MAX_MANIFEST_BYTES = "manifest.json", 4 * 10**6
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, wave.Error, EOFError, RuntimeError, OSError)
_SCHEMA_ERRORS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)

type People = Mapping[str, Sequence[Recording]]


def normalise_person_name(raw_name: str, people: People) -> str:
    """`raw_name` with single spaces, or as it is already enrolled in another letter case."""
    name = " ".join(raw_name.split())
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A name must have 1 to {MAX_NAME_LENGTH} characters, got {len(name)}.")
    return next((existing for existing in people if existing.casefold() == name.casefold()), name)


def merge_enrolments(people: People, additions: People) -> dict[str, list[Recording]]:
    """`people` with `additions` added. A recording that a person already has is not added twice."""
    merged = {name: list(recordings) for name, recordings in people.items()}
    for raw_name, added in additions.items():
        name = normalise_person_name(raw_name, merged)
        for recording in map(require_one_voice, added):
            recordings = merged.setdefault(name, [])
            if not any(np.array_equal(recording.pcm, other.pcm) for other in recordings):
                recordings.append(replace(recording, speaker=name))
    all_recordings = [recording for recordings in merged.values() for recording in recordings]
    _check_limits(
        len(merged), len(all_recordings), sum(recording.seconds for recording in all_recordings)
    )
    return merged


def _check_limits(person_count: int, recording_count: int, seconds: float) -> None:
    if (
        person_count > MAX_PERSON_COUNT
        or recording_count > MAX_RECORDING_COUNT
        or seconds > 60 * MAX_MINUTES
    ):
        raise InputError(
            f"Enrolments are limited to {MAX_PERSON_COUNT} people, {MAX_RECORDING_COUNT:,} "
            f"recordings and {MAX_MINUTES} minutes in all. Remove some first."
        )


def save_enrolments(people: People) -> bytes:
    """The bytes of an enrolment file. The same people always give the same bytes."""
    buffer, manifest_people = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w") as archive:
        for person, (name, recordings) in enumerate(merge_enrolments({}, people).items(), 1):
            entries = []
            for index, recording in enumerate(recordings, 1):
                entries.append({"file": f"{person}/{index}.wav", "name": recording.name[-255:]})
                archive.writestr(zipfile.ZipInfo(entries[-1]["file"]), _encode_wav(recording))
            manifest_people.append({"name": name, "recordings": entries})
        manifest = {"format": FORMAT, "version": VERSION, "people": manifest_people}
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
    return buffer.getvalue()


def _encode_wav(recording: Recording) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, recording.rate, 0, "NONE", ""))
        file.writeframes(recording.pcm.tobytes())
    return buffer.getvalue()


def load_enrolments(data: bytes, *, name: str = "the file") -> dict[str, list[Recording]]:
    """The people in an enrolment file, exactly as they were saved, and private to the caller."""
    try:
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"is over {MAX_FILE_BYTES // 10**6} MB, more than any enrolment file.")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_people(archive)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (*_ARCHIVE_ERRORS, *_SCHEMA_ERRORS) as error:
        raise InputError(
            f"{name}: is damaged, or is not a {SUFFIX} file of saved voices. Save it again."
        ) from error


def _read_people(archive: zipfile.ZipFile) -> dict[str, list[Recording]]:
    manifest = json.loads(_read_member(archive, _MANIFEST, _MAX_MANIFEST_BYTES))
    if manifest["format"] != FORMAT or manifest["version"] < 1:
        raise ValueError("unknown manifest format")
    if manifest["version"] > VERSION:
        raise InputError(
            f"was saved in format {manifest['version']}, and this spkexplore reads up to format "
            f"{VERSION}. Update spkexplore."
        )
    manifest_people = manifest["people"]
    entries = [
        (person["name"], entry) for person in manifest_people for entry in person["recordings"]
    ]
    size = sum(archive.getinfo(entry["file"]).file_size for _, entry in entries)
    _check_limits(len(manifest_people), len(entries), np.inf if size > MAX_FILE_BYTES else 0)
    people: dict[str, list[Recording]] = {}
    for person, entry in entries:
        people.setdefault(person, []).append(_read_recording(archive, entry))
    return merge_enrolments({}, people)


def _read_member(archive: zipfile.ZipFile, member: str, max_bytes: int) -> bytes:
    """A member's bytes, checked against its CRC, and never more than its header declares."""
    info = archive.getinfo(member)
    if info.file_size > max_bytes or info.compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError(f"{member} exceeds {max_bytes} bytes, or has an unknown compression")
    with archive.open(info) as file:
        return file.read(info.file_size + 1)


def _read_recording(archive: zipfile.ZipFile, entry: dict[str, Any]) -> Recording:
    with wave.open(io.BytesIO(_read_member(archive, entry["file"], MAX_FILE_BYTES))) as file:
        rate = file.getframerate()
        if file.getparams()[:2] != (1, 2) or rate not in (NARROW_RATE, WIDE_RATE):
            raise ValueError(f"expected 16-bit mono at 8 or 16 kHz, got {file.getparams()}")
        pcm = np.frombuffer(file.readframes(file.getnframes()), np.int16).copy()
    # The speech detector is not run: whatever an earlier version enrolled must still load. The
    # samples are kept as saved, because levelling them again would round them again.
    audio = Audio(pcm / np.float32(32_768), rate, str(entry["name"]))
    checked = Recording.from_audio(audio, "you")
    return replace(checked, pcm=pcm, rate=rate)
