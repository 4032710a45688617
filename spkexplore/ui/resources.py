"""The corpora and noises on offer to this tab.

A visitor only ever picks among these keys, so nothing that they type reaches the file system.
"""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spkexplore.audio.noises import NOISES, list_downloaded_noises, load_noise
from spkexplore.audio.sound import Audio
from spkexplore.corpus.loading import list_available_corpora, load_corpus, load_shared_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.ui import state
from spkexplore.ui.missing import CLI_CORPUS_KEY
from spkexplore.ui.tab import get_tab_state

MAX_CORPORA, MAX_NOISES = 3, 12


def get_cli_corpus_source() -> str | None:
    return os.environ.get("SPKEXPLORE_CORPUS")


def get_corpus_labels() -> dict[str, str]:
    """Each corpus's key and label, the default first."""
    directory = get_cli_corpus_source()
    launched = (
        {
            directory if directory in list_available_corpora() else CLI_CORPUS_KEY: Path(
                directory
            ).name
        }
        if directory
        else {}
    )
    uploaded = {key: f"{corpus.label} (yours)" for key, corpus in get_tab_state().corpora.items()}
    return launched | list_available_corpora() | uploaded


def get_corpus(key: str, *, seed: int = 0) -> Corpus:
    if key in get_tab_state().corpora:
        return get_tab_state().corpora[key]
    if key == CLI_CORPUS_KEY and (directory := get_cli_corpus_source()):
        pattern = os.environ.get("SPKEXPLORE_SPEAKER_PATTERN") or None
        return load_shared_corpus(Path(directory), seed=seed, speaker_pattern=pattern)
    if key not in list_available_corpora():
        raise InputError(f"There is no corpus called {key} here.")
    return load_corpus(key, seed=seed)


def make_speaker_serializer(corpus: Corpus) -> Callable[[object], str]:
    """How an address names this corpus's speakers. A visitor's own are numbered, since addresses
    are kept in the browser's history and sent to other people."""
    names = (*corpus.enrol.speakers, *corpus.test.speakers) if corpus.cache_key.scopes else ()
    numbers: dict[object, str] = {name: f"no.{n}" for n, name in enumerate(dict.fromkeys(names), 1)}
    return lambda value: numbers.get(value) or state.serialize_value(value)


def get_unused_speaker_name(corpus: Corpus) -> str:
    """What to call the visitor beside this corpus's speakers."""
    name = "you"
    while name in corpus.enrol.indices_by_speaker:
        name += "′"
    return name


def get_noise_labels() -> dict[str, str]:
    uploaded = {key: f"{noise.name} (yours)" for key, noise in get_tab_state().noises.items()}
    return (
        NOISES | {name: name for name in list_downloaded_noises() if name not in NOISES} | uploaded
    )


def get_noise(key: str) -> Audio:
    if key not in get_noise_labels():
        raise InputError(f"There is no noise called {key} here.")
    return get_tab_state().noises.get(key) or load_noise(key)


def _add_upload(
    uploads: dict[str, Any], item: Corpus | Audio, max_count: int, control_name: str
) -> str:
    key = next((key for key, upload in uploads.items() if upload.name == item.name), None)
    if key is None and len(uploads) >= max_count:
        raise InputError(
            f"{item.name}: a tab holds at most {max_count} of these. Remove one first."
        )
    key = key or f"yours-{secrets.randbelow(10**8)}"  # A link must not match another tab's upload.
    uploads[key] = item
    state.set_values({control_name: key})
    return key


def _remove_upload(uploads: dict[str, Any], key: str) -> None:
    uploads.pop(key, None)
    values = get_tab_state().values
    state.reset_values(name for name, text in values.items() if key in text.split(","))


def add_corpus(corpus: Corpus) -> str:
    """Offer `corpus` on every page of this tab, replacing any of the same name, and select it.
    Returns its key in `TabState.corpora`."""
    return _add_upload(get_tab_state().corpora, corpus, MAX_CORPORA, "corpus")


def add_noise(noise: Audio) -> str:
    """Offer and select a noise from `load_noise`, as `add_corpus` does a corpus."""
    return _add_upload(get_tab_state().noises, noise, MAX_NOISES, "noise")


def remove_corpus(key: str) -> None:
    """Drop an uploaded corpus, and reset the controls that select it."""
    _remove_upload(get_tab_state().corpora, key)


def remove_noise(key: str) -> None:
    """Drop an uploaded noise, and reset the controls that select it."""
    _remove_upload(get_tab_state().noises, key)
