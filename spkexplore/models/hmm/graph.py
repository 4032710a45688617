"""The decoding graph of a prompted text.

Any of a word's pronunciations may be used, and silence is optional before, between and after the
words. Letter case is ignored.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.recordings import Lexicon
from spkexplore.errors import InputError
from spkexplore.features.front_end import HOP
from spkexplore.models.hmm.model import SILENCE, STATES_PER_PHONE, Hmm
from spkexplore.units import Array

MAX_TRELLIS_CELLS = 5_000_000  # Frames × nodes: about 35 s of fast speech.
_PAUSE_PROBABILITY = 0.5  # The probability of each optional silence.

type Pronunciations = dict[str, list[tuple[str, ...]]]


@dataclass(frozen=True, eq=False)
class Graph:
    """A phrase's J nodes and the arcs between them, independent of any model's parameters.

    Attributes
    ----------
    words : The text.
    contexts : (J, 4), each node's left, centre and right phone, and its position in the phone.
    word_of_node : (J,) indices into `words`; −1 for silence.
    sources, targets : The nodes of each arc, sorted by target. Every node has a self-loop.
    branch_probabilities : The probability of each arc, given that its source is left.
    start_probabilities, end_probabilities : (J,), of starting at a node, and of ending after it.
    """

    words: tuple[str, ...]
    contexts: Array
    word_of_node: Array
    sources: Array
    targets: Array
    branch_probabilities: Array
    start_probabilities: Array
    end_probabilities: Array

    def get_states(self, hmm: Hmm) -> Array:
        """Return the state index of each node, as (J,)."""
        return hmm.tying[tuple(self.contexts.T)].astype(np.int64)

    def compute_transition_probabilities(self, hmm: Hmm) -> tuple[Array, Array]:
        """Return the probability of each arc, and of ending at each node."""
        stay = hmm.self_loop_probabilities[self.get_states(hmm)]
        leaving = (1 - stay[self.sources]) * self.branch_probabilities
        arcs = np.where(self.sources == self.targets, stay[self.sources], leaving)
        return arcs, (1 - stay) * self.end_probabilities


def group_pronunciations(lexicon: Lexicon) -> Pronunciations:
    """Map each upper-case word to its distinct pronunciations."""
    table: Pronunciations = {}
    for word, phones in dict.fromkeys((word.upper(), phones) for word, phones in lexicon):
        table.setdefault(word, []).append(phones)
    return table


def build_phone_set(lexicon: Lexicon) -> tuple[str, ...]:
    """Return silence, named "", followed by the lexicon's phones in sorted order."""
    return ("", *sorted({phone for _, phones in lexicon for phone in phones}))


def parse_transcript(
    name: str, text: str | None, frame_count: int, table: Pronunciations
) -> tuple[str, ...]:
    """Return the words of `text`. Raise `InputError` if the recording `name` cannot be decoded."""
    words = tuple((text or "").upper().split())
    if not words:
        raise InputError(
            f"{name}: has no known text, which the HMM systems need. Give it a line in "
            "transcripts.tsv, and do not cut it short."
        )
    if missing := [word for word in dict.fromkeys(words) if word not in table]:
        raise InputError(
            f"{name}: the lexicon lacks {', '.join(missing)}. Add a line to lexicon.txt with the "
            "word and its phones."
        )
    min_frame_count = STATES_PER_PHONE * sum(min(map(len, table[word])) for word in words)
    if frame_count < min_frame_count:
        raise InputError(
            f"{name}: is too short for its text. It holds {frame_count * HOP:.2f} s, and its "
            f"{len(words)} words need at least {min_frame_count * HOP:.2f} s. Check the transcript."
        )
    phones = 1 + sum(1 + sum(map(len, table[word])) for word in words)
    if frame_count * STATES_PER_PHONE * phones > MAX_TRELLIS_CELLS:
        raise InputError(
            f"{name}: {len(words)} words in {frame_count * HOP:.0f} s are too many to decode as "
            "one phrase. Cut the recording into pieces of under 30 s."
        )
    return words


def build_graph(words: tuple[str, ...], table: Pronunciations, phones: tuple[str, ...]) -> Graph:
    """Build the graph of `words`, all of which must be in `table`."""
    index_by_phone = {phone: number for number, phone in enumerate(phones)}
    nodes: list[tuple[int, ...]] = []
    arcs: list[tuple[int, int, float]] = []

    def add_phones(phone_indices: list[int], word: int, incoming: dict[int, float]) -> int:
        """Append a phone sequence entered by `incoming` arcs, and return its last node."""
        padded = [SILENCE, *phone_indices, SILENCE]
        for phone_index in range(len(phone_indices)):
            for position in range(STATES_PER_PHONE):
                node = len(nodes)
                nodes.append((*padded[phone_index : phone_index + 3], position, word))
                arcs.extend((source, node, p) for source, p in (incoming | {node: 1.0}).items())
                incoming = {node: 1.0}
        return len(nodes) - 1

    def add_optional_silence(ends: list[int]) -> dict[int, float]:
        pause = add_phones([SILENCE], -1, dict.fromkeys(ends, _PAUSE_PROBABILITY))
        return dict.fromkeys(ends, 1 - _PAUSE_PROBABILITY) | {pause: 1.0}

    exits = add_optional_silence([-1])  # Node −1 is the start.
    for index, word in enumerate(words):
        entries = {node: p / len(table[word]) for node, p in exits.items()}
        exits = add_optional_silence(
            [
                add_phones([index_by_phone[p] for p in pronunciation], index, entries)
                for pronunciation in table[word]
            ]
        )
    sources, targets, choices = map(np.array, zip(*arcs, strict=True))
    first, last, is_internal = np.zeros(len(nodes)), np.zeros(len(nodes)), sources >= 0
    first[targets[~is_internal]], last[list(exits)] = choices[~is_internal], list(exits.values())
    rows = np.array(nodes)
    return Graph(
        words,
        rows[:, :4],
        rows[:, 4],
        sources[is_internal],
        targets[is_internal],
        choices[is_internal],
        first,
        last,
    )
