"""Small corpora as {path: bytes} of distinct noise bursts, and helpers to store and load them."""

import io
import zipfile
import zlib

import numpy as np

from spkexplore.audio.files import encode_audio
from spkexplore.corpus.loading import load_uploaded_corpus
from spkexplore.corpus.summary import BORROWED_PREFIX


def generate_noise_burst(key, seconds=1.0, rate=16_000):
    """Noise modulated at a syllabic rate. The same `key` gives the same samples."""
    times = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(len(times))
    return (0.1 * noise * (1.1 + np.sin(25 * times)) / 2).astype(np.float32)


def encode_noise_burst(key, seconds=1.0, rate=16_000, kind="WAV"):
    return encode_audio(generate_noise_burst(key, seconds, rate), rate, file_format=kind)


def build_tree(paths, **options):
    return {path: encode_noise_burst(path, **options) for path in paths}


def build_role_tree(**options):
    """Two background speakers, three enrolled and one unknown."""
    roles = {"background": "xy", "enrol": "abc", "test": "abcd"}
    paths = (f"{role}/{name}/{i}.wav" for role in roles for name in roles[role] for i in (1, 2))
    return build_tree(paths, **options)


def zip_tree(tree):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in tree.items():
            archive.writestr(path, data)
    return buffer.getvalue()


def write_tree(tree, directory):
    for path, data in tree.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(data)
    return directory


def upload_tree(tree, **options):
    return load_uploaded_corpus(zip_tree(tree), "mine.zip", **options)


def get_roles(corpus):
    """The background, enrolments and tests, without any borrowed background."""
    own = (r for r in corpus.background if not r.speaker.startswith(BORROWED_PREFIX))
    return type(corpus.background)(own), corpus.enrol, corpus.test


def get_speakers(corpus):
    return {speaker for role in get_roles(corpus) for speaker in role.speakers}


def get_contents(corpus):
    roles = get_roles(corpus)
    return [[(r.speaker, r.noise_seed_index, r.pcm.tobytes()) for r in role] for role in roles]
