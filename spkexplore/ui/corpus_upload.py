"""The upload of a corpus: a zip, and optionally a manifest or a speaker pattern.

The zip stays in the tab until it has loaded, so that a refusal can be answered with a manifest or
a pattern, without a second upload.
"""

import secrets
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from spkexplore.corpus.loading import MANIFEST_SUFFIXES, load_uploaded_corpus
from spkexplore.corpus.recordings import Corpus
from spkexplore.corpus.speaker_level import AmbiguousSpeakersError
from spkexplore.corpus.tree import MAX_UPLOAD_BYTES, MB, UPLOAD_LIMITS, open_zip
from spkexplore.errors import InputError
from spkexplore.runtime.cache_key import (
    CacheKey,
    PrivacyScopes,
    compute_cache_key,
    create_private_scope,
)
from spkexplore.ui import resources, uploads
from spkexplore.ui.jobs import run_in_background
from spkexplore.ui.settings import select_seed
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown

_STATE_KEY = "corpus-upload"


def _create_widget_key() -> str:
    return f"corpus-pattern-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class _PendingUpload:
    """`archive` and `manifest` are (bytes, file name). `error` and `choices` are from the latest
    attempt to load them, which `scopes` identifies.

    Code that changes `speaker_pattern` also changes `pattern_key`, so that the browser's stale
    text cannot overwrite it.
    """

    archive: tuple[bytes, str] | None = field(default=None, repr=False)
    manifest: tuple[bytes, str] | None = field(default=None, repr=False)
    speaker_pattern: str = ""
    pattern_key: str = field(default_factory=_create_widget_key)
    seed: int = 0
    error: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    scopes: PrivacyScopes = field(default_factory=create_private_scope)

    @property
    def cache_key(self) -> CacheKey:
        return compute_cache_key(self.scopes)


def _get_pending() -> _PendingUpload:
    return get_tab_state().objects.setdefault(_STATE_KEY, _PendingUpload())


def _update_pending(**changes: Any) -> None:
    """Apply `changes`, and start a new attempt."""
    attempt: dict[str, Any] = {"error": "", "choices": {}, "scopes": create_private_scope()}
    get_tab_state().objects[_STATE_KEY] = replace(_get_pending(), **attempt | changes)


def _discard_pending() -> None:
    get_tab_state().objects.pop(_STATE_KEY, None)


def _receive_file(data: bytes, name: str) -> None:
    if name.lower().endswith(MANIFEST_SUFFIXES):
        _update_pending(manifest=(data, name), speaker_pattern="", pattern_key=_create_widget_key())
        return
    with open_zip(data, name, UPLOAD_LIMITS):  # Refuses a bad zip before it replaces a good one.
        _update_pending(archive=(data, name), seed=select_seed())


def _choose_pattern(pattern: str) -> None:
    _update_pending(speaker_pattern=pattern, pattern_key=_create_widget_key())


def _read_pattern(key: str) -> None:
    pending, pattern = _get_pending(), st.session_state[key].strip()
    if key != pending.pattern_key or pattern == pending.speaker_pattern:
        return  # A replaced text input reports its last value once more.
    _update_pending(speaker_pattern=pattern, **{"manifest": None} if pattern else {})


def _load_pending(pending: _PendingUpload) -> Corpus | None:
    return pending.archive and load_uploaded_corpus(
        *pending.archive,
        seed=pending.seed,
        speaker_pattern=pending.speaker_pattern or None,
        manifest=pending.manifest,
    )


def render_corpus_upload() -> None:
    """Draw the inputs, and add the corpus to the tab once it has loaded."""
    uploads.render_file_upload(
        "corpus",
        "A zip of your recordings, and any manifest",
        _receive_file,
        help="Any common audio format. A manifest (CSV, TSV or xlsx) may also be inside the zip.",
        multiple=True,
    )
    _render_status(_get_pending())
    pending = _get_pending()
    st.text_input(
        "Speaker pattern (optional)",
        pending.speaker_pattern,
        key=pending.pattern_key,
        placeholder="{digit}_{speaker}_{take}",
        max_chars=200,
        on_change=_read_pattern,
        args=(pending.pattern_key,),
        help="Reads the speaker from each path, less its extension. Other names in braces become "
        "metadata. `*` is any text in one name, and `**` is any path.",
    )
    st.caption(
        f"Up to {MAX_UPLOAD_BYTES // MB} MB, {UPLOAD_LIMITS.entries:,} files and "
        f"{UPLOAD_LIMITS.hours:g} hours of speech. It stays in this tab's memory, and no other "
        "visitor sees it. For more, start the dashboard with `spkexplore --corpus PATH`."
    )


def _render_status(pending: _PendingUpload) -> None:
    if pending.archive and not pending.error:
        try:
            if corpus := run_in_background("Reading your corpus", _load_pending, pending):
                resources.add_corpus(corpus)
                _discard_pending()
            return
        except InputError as error:
            choices = error.choices if isinstance(error, AmbiguousSpeakersError) else {}
            _update_pending(error=str(error), choices=choices)
            pending = _get_pending()
    names = [file[1] for file in (pending.archive, pending.manifest) if file]
    if pending.choices:
        st.warning(f"Which folders of {escape_markdown(names[0])} are the speakers?")
        for pattern, description in pending.choices.items():
            label = escape_markdown(description)
            st.button(label, key=f"level-{pattern}", on_click=_choose_pattern, args=(pattern,))
    elif pending.error:
        st.error(
            "  \n".join(map(escape_markdown, pending.error.splitlines())), icon=":material/error:"
        )
    elif pending.manifest:
        st.info(f"Now add the zip that {escape_markdown(names[0])} describes.")
    if names:
        label = escape_markdown(f"Discard {' and '.join(names)}")
        st.button(label, icon=":material/close:", type="tertiary", on_click=_discard_pending)
