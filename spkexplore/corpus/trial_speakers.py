"""Inferring who speaks in each trial of a labelled table, for the bootstrap over speakers."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from spkexplore.corpus.trial_layouts import Label
from spkexplore.corpus.trial_lists import TrialTable
from spkexplore.units import Array

_MAX_DEPTH = 8
_PROBE_COUNT = 50
_SAMPLE_SIZE = 200_000

type _Speakers = tuple[Array, Array]


def infer_speakers(table: TrialTable) -> _Speakers | None:
    """A speaker number for each of the table's test names and enrol names, or None if unknown.

    Speakers come from a test_speaker column, else from a part of the names that agrees with the
    labels (`id10270` in `id10270/x6u/00001.wav`), else from the names that target trials link.
    """
    if table.labels is None or not {"enrol", "test"} <= table.names.keys():
        return None
    tests, enrols = table.names["test"], table.names["enrol"]
    test_names, enrol_names = list(tests.categories), list(enrols.categories)
    is_target = table.labels == Label.TARGET
    targets = tests.codes[is_target], enrols.codes[is_target]
    rows = np.arange(0, len(table), len(table) // _SAMPLE_SIZE + 1)
    rows = rows[table.labels[rows] == Label.NONTARGET]
    nontargets = tests.codes[rows], enrols.codes[rows]

    def agrees_with_labels(speakers: _Speakers) -> bool:
        same, other = (speakers[0][t] == speakers[1][e] for t, e in (targets, nontargets))
        return bool(same.all() and np.count_nonzero(other) <= 0.01 * len(other))

    if (column := table.names.get("test_speaker")) is not None:
        test_speakers, enrol_speakers = (
            np.empty(len(test_names), object),
            np.array(enrol_names, object),
        )
        codes = np.zeros(len(test_names), np.int64)
        codes[tests.codes] = column.codes
        test_speakers[:] = column.categories[codes]
        enrol_speakers[targets[1]] = test_speakers[targets[0]]
        if agrees_with_labels(speakers := _number_speakers(test_speakers, enrol_speakers)):
            return speakers

    step = len(targets[0]) // _PROBE_COUNT + 1
    probes = [(test_names[t], enrol_names[e]) for t, e in np.column_stack(targets)[::step]]
    for separators in (r"[/\\]", r"[-_/\\.]"):
        split = re.compile(separators).split
        parts = [(split(test), split(enrol)) for test, enrol in probes]
        for i, j in product(range(_MAX_DEPTH), repeat=2):
            if parts and all(t[i : i + 1] == e[j : j + 1] != [] for t, e in parts):
                speakers = _number_speakers(
                    ["".join(split(name)[i : i + 1]) for name in test_names],
                    ["".join(split(name)[j : j + 1]) for name in enrol_names],
                )
                if agrees_with_labels(speakers):
                    return speakers

    # With short ids, such as row numbers, one name may mean two things on the two sides.
    separate = np.arange(len(test_names)), len(test_names) + np.arange(len(enrol_names))
    for test_nodes, enrol_nodes in (_number_speakers(test_names, enrol_names), separate):
        node_count = len(test_names) + len(enrol_names)
        edges = test_nodes[targets[0]], enrol_nodes[targets[1]]
        graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(node_count, node_count))
        components = connected_components(graph, directed=False)[1]
        speakers = components[test_nodes], components[enrol_nodes]
        is_linked = np.isin(speakers[1][nontargets[1]], speakers[1][targets[1]])
        if agrees_with_labels(speakers) and np.count_nonzero(is_linked) > len(is_linked) / 2:
            return speakers
    return None


def _number_speakers(tests: Sequence[str] | Array, enrols: Sequence[str] | Array) -> _Speakers:
    """Numbers in the order of the names, so that the order of rows does not change the draws."""
    numbers = {name: number for number, name in enumerate(sorted({*tests, *enrols}))}
    return np.array([numbers[n] for n in tests], np.int32), np.array(
        [numbers[n] for n in enrols], np.int32
    )
