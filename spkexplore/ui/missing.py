"""Detecting a URL that names a corpus or a noise which this tab or server does not have."""

import os
import re

from spkexplore.ui.tab import get_tab_state
lazy from spkexplore.corpus.downloads import DOWNLOADS, get_download_path

CLI_CORPUS_KEY = "folder"  # The key of the corpus given to `spkexplore --corpus`.
UPLOAD_KEY_PATTERN = re.compile(r"yours-\d+")


class MissingResourceError(Exception):
    """Ends the page, so that it shows no substitute's figures. `kind` is "corpus" or "noise"."""

    def __init__(self, control_name: str, kind: str, description: str) -> None:
        super().__init__(f"This address names {description}")
        self.control_name, self.kind = control_name, kind


def raise_if_missing(control_name: str, key: str) -> None:
    """Raise `MissingResourceError` if `key`, which is not among the control's options, is the key
    of a corpus or noise that exists elsewhere."""
    if not re.search("corpus|noise", control_name):
        return
    tab, kind = get_tab_state(), "corpus" if "corpus" in control_name else "noise"
    if UPLOAD_KEY_PATTERN.fullmatch(key) and key not in tab.corpora | tab.noises:
        description = (
            f"an uploaded {kind} that this tab does not have. An upload stays in the tab that "
            "made it, and is not part of a link. Add it again, or use another."
        )
    elif key == CLI_CORPUS_KEY and kind == "corpus" and not os.environ.get("SPKEXPLORE_CORPUS"):
        description = "a corpus given with --corpus, but this server was started without one."
    elif key in DOWNLOADS and not get_download_path(key).exists():
        description = f"the {kind} {key}, which is missing here: spkexplore fetch {key} gets it."
    else:
        return
    raise MissingResourceError(control_name, kind, description)
