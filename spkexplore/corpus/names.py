"""Matching the names of recordings and models between two tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from spkexplore.corpus.layouts import normalise_name, strip_audio_extension
from spkexplore.units import Array

type _Parts = tuple[str, ...]


def _split_path(name: str) -> _Parts:
    path = strip_audio_extension(normalise_name(name))
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))


def _strip_zeros(parts: _Parts) -> _Parts:
    """The last part as a spreadsheet rewrites a number: `007` and `7.0` become `7`."""
    return (*parts[:-1], *(re.sub(r"^0*(\d+)(\.0+)?$", r"\1", part) for part in parts[-1:]))


def _list_suffixes(parts: _Parts) -> list[_Parts]:
    return [parts[start:] for start in range(len(parts))]


def match_names(listed: Sequence[str], given: Sequence[str]) -> Array:
    """For each `given` name, the index of the `listed` name that it means, or −1.

    Names match exactly if they can. Otherwise they may differ in letter case, audio extension,
    leading directories or leading zeros, but only where the match is one-to-one.
    """
    exact = {name: index for index, name in enumerate(listed)}
    matches = np.array([exact.get(name, -1) for name in given], np.int64)
    if (matches >= 0).all() or len(set(matches[matches >= 0])) == len(listed):
        return matches
    listed_parts, given_parts = ([*map(_split_path, names)] for names in (listed, given))
    rules: list[tuple[Callable[[_Parts], list[_Parts]], Callable[[_Parts], list[_Parts]]]] = [
        (lambda parts: [parts], lambda parts: [parts]),
        (_list_suffixes, lambda parts: [parts]),
        (lambda parts: [parts], _list_suffixes),
        (lambda parts: _list_suffixes(_strip_zeros(parts)), lambda parts: [_strip_zeros(parts)]),
    ]
    if len({parts[:-1] for parts in given_parts}) == 1:  # Copied into one directory.
        rules.append((lambda parts: [parts[-1:]], lambda parts: [parts[-1:]]))
    for get_listed_keys, get_given_keys in rules:
        if (matches >= 0).all():
            break
        indices_by_key = defaultdict(list)
        for index, parts in enumerate(listed_parts):
            for key in get_listed_keys(parts):
                indices_by_key[key].append(index)
        proposals = np.full(len(given), -1)
        for position in np.flatnonzero(matches < 0):
            keys = get_given_keys(given_parts[position])
            indices = next((indices_by_key[key] for key in keys if key in indices_by_key), [])
            proposals[position] = indices[0] if len(indices) == 1 else -1
        use_counts = np.bincount(np.append(matches, proposals) + 1, minlength=len(listed) + 1)
        is_unique = (proposals >= 0) & (use_counts[proposals + 1] == 1)
        matches[is_unique] = proposals[is_unique]
    return matches
