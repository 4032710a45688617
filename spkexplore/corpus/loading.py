"""Load a corpus: by name, from a directory, a zip or a manifest, or from an upload.

Users' audio is never written to the cache. docs/your-data.md gives the layouts.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from spkexplore.corpus.assembly import assemble_corpus
from spkexplore.corpus.built_in import BUILT_IN, borrow_background, load_built_in_corpus
from spkexplore.corpus.discovery import CorpusSource
from spkexplore.corpus.manifests import TABLE_SUFFIXES
from spkexplore.corpus.recordings import Corpus
from spkexplore.corpus.tree import (
    LOCAL_LIMITS,
    MAX_UPLOAD_BYTES,
    MB,
    UPLOAD_LIMITS,
    File,
    list_directory,
    open_zip,
)
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import PUBLIC, create_private_scope
from spkexplore.runtime.paths import DATA, get_cache_directory
lazy from spkexplore.corpus.listed_trials import assemble_listed_corpus
lazy from spkexplore.corpus.trial_lists import read_trial_list

type PathLike = str | os.PathLike[str]
MANIFEST_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".tab")
NAME_PREFIX = "built-in:"  # Marks a corpus's name as not being a path.
MAX_SHARED_COUNT, MAX_SHARED_HOURS = 32, 8  # Eight hours take 0.9 GB.
_shared_corpora: dict[tuple[tuple[Path, str | None, bool], int], Corpus] = {}
_shared_lock = threading.Lock()


def list_fetched_corpora() -> dict[str, Path]:
    """Return the directory of each corpus that `spkexplore fetch` has downloaded, by name."""
    return {path.name: path for path in sorted((get_cache_directory() / "corpora").glob("[!.]*/"))}


def list_available_corpora() -> dict[str, str]:
    """Return the display label of each corpus that `load_corpus` accepts by name."""
    return BUILT_IN | {name: f"{name} (downloaded)" for name in list_fetched_corpora()}


def resolve_corpus_source(source: PathLike) -> str | Path:
    """Return the corpus name or the absolute path that `source` means; a name has precedence."""
    text, corpora = os.fspath(source), list_available_corpora()
    key = text.strip().lower()
    key = "voices" if key in ("built-in", "builtin") else key.removeprefix(NAME_PREFIX)
    if isinstance(source, str) and key in corpora:
        return key
    path = Path(os.path.expanduser(text))  # noqa: PTH111  # Path's own raises on ~nobody.
    if not text or not path.exists():
        raise InputError(
            f"{text}: no such directory, zip, manifest or corpus. The corpora are "
            f"{', '.join(corpora)}; `spkexplore fetch` downloads more."
        )
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def require_unambiguous_source(argument: str) -> None:
    """Refuse a command-line `argument` that is both a corpus's name and another path."""
    name = resolve_corpus_source(argument)
    if isinstance(name, str) and Path(argument).is_dir():
        if Path(argument).resolve() == _get_named_directory(name).resolve():
            return
        raise InputError(
            f"--corpus {argument} could mean your directory or the "
            f"{list_available_corpora()[name]}. Write ./{argument} for yours, or "
            f"{NAME_PREFIX}{name} for the other."
        )


def _get_named_directory(name: str) -> Path:
    return DATA / name if name in BUILT_IN else list_fetched_corpora()[name]


def load_corpus(
    source: PathLike = "voices",
    *,
    seed: int = 0,
    speaker_pattern: str | None = None,
    trials: PathLike | None = None,
) -> Corpus:
    """Load a corpus, or raise an `InputError` that names the cause.

    Parameters
    ----------
    source : The name of a built-in or downloaded corpus, or the path of a directory, a zip, a
        manifest (CSV, TSV or xlsx) or a Kaldi data directory. A name has precedence over a
        directory of that name: write `./voices` for the directory.
    seed : Fixes the split of a corpus whose roles are not given.
    speaker_pattern : Reads speakers and metadata from each relative path, less its extension, as
        in `"{digit}_{speaker}_{take}"` or `"{region}/{speaker}/*"`.
    trials : The path of a Kaldi or VoxCeleb trial list. Only its trials count.
    """
    resolved = resolve_corpus_source(source)
    if isinstance(resolved, str) and speaker_pattern:
        raise InputError(
            f"speaker_pattern {speaker_pattern!r} needs a directory or a zip as the corpus, "
            f"got {resolved!r}."
        )
    if isinstance(resolved, str) and trials is None:
        if resolved in BUILT_IN:
            return load_built_in_corpus(resolved)
        return load_shared_corpus(_get_named_directory(resolved), seed=seed, is_download=True)
    path = _get_named_directory(resolved) if isinstance(resolved, str) else resolved
    with _open_path(path, os.fspath(source)) as corpus_source:
        corpus_source = replace(corpus_source, speaker_pattern=speaker_pattern)
        if trials is None:
            return borrow_background(assemble_corpus(corpus_source, seed=seed, scopes=PUBLIC))
        table = read_trial_list(os.fspath(trials))
        corpus = assemble_listed_corpus(corpus_source, table, seed=seed)
        return replace(corpus, synthetic=resolved == "digits")


@contextmanager
def _open_path(path: Path, label: str) -> Iterator[CorpusSource]:
    if path.name == "wav.scp":
        path = path.parent
    if path.is_dir():
        yield CorpusSource(
            path.name, partial(list_directory, path, LOCAL_LIMITS), LOCAL_LIMITS, path
        )
    elif path.suffix.lower() in MANIFEST_SUFFIXES:
        manifest = File((path.name,), path.stat().st_size, lambda: path)
        list_files = partial(list_directory, path.parent, LOCAL_LIMITS)
        yield CorpusSource(path.stem, list_files, LOCAL_LIMITS, path.parent, manifest)
    else:
        with open_zip(path, label, LOCAL_LIMITS) as files:
            yield CorpusSource(path.stem, lambda: files, LOCAL_LIMITS)


def load_shared_corpus(
    path: Path, *, seed: int, speaker_pattern: str | None = None, is_download: bool = False
) -> Corpus:
    """Load the corpus at `path` once for each split; later changes to its files are not seen.

    Concurrent callers wait for the first. The least recently used splits are dropped past
    `MAX_SHARED_HOURS`. A download gives the minimum of each speaker's speech, which keeps the
    dashboard responsive.
    """
    source_key = (path, speaker_pattern, is_download)
    with _shared_lock:
        is_new = (source_key, seed) not in _shared_corpora
        corpus = _shared_corpora.pop((source_key, seed), None) or next(
            (
                replace(other, seed=seed)
                for (key, _), other in _shared_corpora.items()
                if key == source_key and not other.depends_on_seed
            ),
            None,
        )
        if corpus is None:
            with _open_path(path, str(path)) as source:
                limits = replace(source.limits, split_hours=0) if is_download else source.limits
                source = replace(source, limits=limits, speaker_pattern=speaker_pattern)
                corpus = borrow_background(assemble_corpus(source, seed=seed, scopes=PUBLIC))
        _shared_corpora[source_key, seed] = corpus
        while is_new and (
            len(_shared_corpora) > MAX_SHARED_COUNT or _count_older_hours() > MAX_SHARED_HOURS
        ):
            del _shared_corpora[next(iter(_shared_corpora))]
        return corpus


def _count_older_hours() -> float:
    """The speech that the shared corpora hold apart from the newest's, counting each copy once."""
    *older, newest = _shared_corpora.values()
    distinct = {id(corpus.test): corpus for corpus in older if corpus.test is not newest.test}
    roles = [
        r for c in distinct.values() for r in (c.background, c.extended_enrol or c.enrol, c.test)
    ]
    return sum(role.seconds for role in roles) / 3_600


def load_uploaded_corpus(
    data: bytes,
    name: str,
    *,
    seed: int = 0,
    speaker_pattern: str | None = None,
    manifest: tuple[bytes, str] | None = None,
) -> Corpus:
    """Load the private corpus in the zip `data`. Nothing is read from or written to disk.

    `manifest` is the bytes and the name of a table that was uploaded beside the zip.
    """
    if len(data) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"{name}: is over {MAX_UPLOAD_BYTES // MB} MB. Zip fewer files, or start the "
            "dashboard with `spkexplore --corpus DIRECTORY`."
        )
    table = File((manifest[1],), len(manifest[0]), lambda: manifest[0]) if manifest else None
    with open_zip(data, name, UPLOAD_LIMITS) as files:
        stem = PurePath(name).stem
        source = CorpusSource(stem, lambda: files, UPLOAD_LIMITS, None, table, speaker_pattern)
        return borrow_background(assemble_corpus(source, seed=seed, scopes=create_private_scope()))
