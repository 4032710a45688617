"""Download public speech, noise and models into the cache directory, where they load by name.

A download is atomic: it appears only after its checksum is verified and it is unpacked.
"""

import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shutil import copyfileobj, disk_usage, rmtree
from typing import Literal

lazy import pooch

from spkexplore.errors import InputError
from spkexplore.runtime.paths import get_cache_directory
from spkexplore.runtime.threads import raise_if_cancelled
lazy from spkexplore.audio.files import encode_audio, load_audio

type ProgressCallback = Callable[[str, int, int], None]  # Label, bytes done, total bytes.
_TEMPORARY_PREFIX = ".fetch-"
_STALE_SECONDS = 2 * 24 * 3_600


@dataclass(frozen=True)
class Download:
    """An archive or a model file, its `algorithm:digest`, and its maximum size in `megabytes`."""

    kind: Literal["corpus", "noise", "model"]
    title: str
    url: str
    checksum: str
    megabytes: int
    credit: str


def _describe_librispeech(subset: str, speaker_count: int, megabytes: int, sha256: str) -> Download:
    return Download(
        "corpus",
        f"LibriSpeech {subset}, {speaker_count} speakers",
        f"https://www.openslr.org/resources/12/{subset}.tar.gz",
        f"sha256:{sha256}",
        megabytes,
        "Panayotov, Chen, Povey and Khudanpur; CC BY 4.0",
    )


def _describe_demand(scene: str, code: str, md5: str) -> Download:
    return Download(
        "noise",
        f"DEMAND {scene} noise, recorded",
        f"https://zenodo.org/records/1227121/files/{code}_16k.zip",
        f"md5:{md5}",
        155,  # Sixteen channels of five minutes, before compression.
        "Thiemann, Ito and Vincent; CC BY-SA 3.0",
    )


DOWNLOADS = {
    "librispeech-dev-clean": _describe_librispeech(
        "dev-clean", 40, 338, "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3"
    ),
    "librispeech-test-clean": _describe_librispeech(
        "test-clean", 40, 347, "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23"
    ),
    "librispeech-train-clean-100": _describe_librispeech(
        "train-clean-100",
        251,
        6_400,
        "d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2",
    ),
    "demand-car": _describe_demand("car", "TCAR", "4d930012796bd298932245a26189f973"),
    "demand-office": _describe_demand("office", "OOFFICE", "7b61cc2d182d5a654cb9c3101ddd4041"),
    "demand-cafeteria": _describe_demand(
        "cafeteria", "PCAFETER", "99927d148128254141a9417d051510bb"
    ),
    "campplus": Download(
        "model",
        "CAM++ speaker-embedding network",
        "https://huggingface.co/csukuangfj/speaker-embedding-models/resolve/"
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf/"
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "sha256:aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        29,
        "Wang, Zheng, Chen, Cheng and Chen; weights by 3D-Speaker, Apache-2.0",
    ),
}


def get_download_path(name: str) -> Path:
    """Return the path of the download `name`, whether or not it exists."""
    if DOWNLOADS[name].kind == "noise":
        return get_cache_directory() / "noises" / f"{name}.flac"
    if DOWNLOADS[name].kind == "model":
        return get_cache_directory() / "networks" / f"{name}.onnx"
    return get_cache_directory() / "corpora" / name


def resolve_download_name(name: str) -> str:
    """Return the key of `DOWNLOADS` for `name`, which may be short, as `dev-clean` is."""
    key = name.strip().lower().replace("_", "-")
    for full_name in DOWNLOADS:
        if key in (full_name, *full_name.split("-", 1)):  # A bare family name means its first.
            return full_name
    raise InputError(f"{name}: no such download. There are {', '.join(DOWNLOADS)}.")


def fetch_download(
    name: str, *, progress: ProgressCallback = lambda label, done, total: None
) -> Path:
    """Download and unpack `name`, unless it exists, and return its path."""
    name = resolve_download_name(name)
    download, target = DOWNLOADS[name], get_download_path(name)
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for stale_directory in target.parent.glob(f"{_TEMPORARY_PREFIX}*"):  # Of a killed process.
            if time.time() - stale_directory.stat().st_mtime > _STALE_SECONDS:
                rmtree(stale_directory, ignore_errors=True)
        if disk_usage(target.parent).free < (required_megabytes := 2.1 * download.megabytes) * 1e6:
            raise InputError(
                f"{name}: needs {required_megabytes:,.0f} MB free in {target.parent}. Make room, "
                "or set SPKEXPLORE_CACHE to a directory on another disk."
            )
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_TEMPORARY_PREFIX) as temporary:
            archive, unpacked = (
                _retrieve_archive(name, Path(temporary), progress),
                Path(temporary) / "draft",
            )
            if download.kind == "noise":
                _unpack_noise(archive, unpacked)
            elif download.kind == "model":
                unpacked = archive
            else:
                _unpack_corpus(archive, unpacked, progress)
            if not target.exists():  # Another download may have finished first.
                unpacked.rename(target)
    except OSError as error:
        raise InputError(f"{name}: cannot be saved in {target.parent} ({error}).") from error
    return target


class _ProgressAdapter:
    """The part of a progress bar that Pooch calls."""

    def __init__(self, progress: ProgressCallback) -> None:
        self.progress, self.done, self.total = progress, 0, 0

    def update(self, count: int) -> None:
        raise_if_cancelled()
        self.done += count
        self.progress("Downloading", min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def _retrieve_archive(name: str, directory: Path, progress: ProgressCallback) -> Path:
    download = DOWNLOADS[name]
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressAdapter(progress), chunk_size=1 << 20, timeout=60
    )
    try:
        return Path(
            pooch.retrieve(download.url, download.checksum, "archive", directory, None, downloader)
        )
    except OSError as error:  # Network errors are subclasses of it.
        raise InputError(
            f"{name}: the download from {download.url} failed ({error.strerror or error}). "
            "Nothing was kept. Check the connection and try again."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{name}: what came from {download.url} does not match its checksum. "
            "Nothing was kept. Try again."
        ) from error


def _unpack_corpus(archive: Path, directory: Path, progress: ProgressCallback) -> None:
    """Extract regular files only, and only below `directory`."""
    with archive.open("rb") as file, tarfile.open(fileobj=file, mode="r|*") as members:
        for member in members:
            raise_if_cancelled()
            path = PurePosixPath(member.name)
            if member.isfile() and not path.is_absolute() and ".." not in path.parts:
                (directory / path).parent.mkdir(parents=True, exist_ok=True)
                with (directory / path).open("wb") as copy:
                    copyfileobj(members.extractfile(member), copy)  # type: ignore[arg-type]
            progress("Unpacking", file.tell(), archive.stat().st_size)


def _unpack_noise(archive: Path, path: Path) -> None:
    """Write the first of DEMAND's sixteen channels to `path`, as FLAC."""
    with zipfile.ZipFile(archive) as members:
        member_name = min(name for name in members.namelist() if name.endswith("ch01.wav"))
        audio = load_audio(members.read(member_name), name=member_name)
    path.write_bytes(encode_audio(audio.samples, audio.rate, file_format="FLAC"))
