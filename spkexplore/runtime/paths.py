"""Locations of the dashboard, its data and the cache, in a checkout or an installed copy."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent.parent
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parent
DATA = ROOT / "data"


def get_cache_directory() -> Path:
    """Return the directory for trained models and downloads. SPKEXPLORE_CACHE overrides it."""
    return Path(os.environ.get("SPKEXPLORE_CACHE") or user_cache_path("spkexplore"))
