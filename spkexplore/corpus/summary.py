"""Describe a loaded corpus in a few sentences: its speakers, and the files that it left out."""

import re
from collections.abc import Sequence

from spkexplore.corpus.layouts import format_count, format_examples, shorten_name
from spkexplore.corpus.recordings import Corpus

BORROWED_PREFIX = "built-in/"  # Starts the name of each borrowed background speaker.


def summarise_corpus(corpus: Corpus) -> list[str]:
    """Return sentences on the speakers, the metadata, the sessions and `corpus.notes`."""
    lines = [_summarise_speakers(corpus)]
    if corpus.metadata_columns:
        lines.append(f"Metadata: {shorten_name(', '.join(corpus.metadata_columns), 200)}.")
    if (same_session := corpus.same_session) is not None:
        count = int((same_session & corpus.trials.mask if corpus.trials else same_session).sum())
        lines.append(
            f"Enrolment and test share a session in {format_count(count, 'target trial')}."
            if count
            else "Enrolment and test never share a session."
        )
    return [*lines, *corpus.notes]


def _summarise_speakers(corpus: Corpus) -> str:
    """Return the number of the corpus's own speakers, a few names, and the number in each role."""
    enrolled = corpus.enrol.indices_by_speaker
    unknown = [speaker for speaker in corpus.test.speakers if speaker not in enrolled]
    background = [s for s in corpus.background.speakers if not s.startswith(BORROWED_PREFIX)]
    speakers = sorted({*enrolled, *unknown, *background})
    return (
        f"{format_count(len(speakers), 'speaker')} ({format_examples(speakers, max_length=24)}): "
        f"{len(enrolled):,} enrolled, {len(unknown):,} unknown, {len(background):,} background."
    )


def summarise_problems(problems: Sequence[str]) -> str:
    """Return the number of `problems` and three examples, of different causes where possible."""
    if not problems:
        return ""
    by_cause: dict[str, str] = {}
    for problem in problems:
        by_cause.setdefault(re.sub(r"\S*[\d/]\S*", "", problem.partition(": ")[2]), problem)
    examples = list(dict.fromkeys([*by_cause.values(), *problems]))[:3]
    heading = f"Left out {format_count(len(problems), 'file')}{', such as' * (len(problems) > 3)}:"
    return "\n  ".join([heading, *examples])
