"""The duration of each speaker's speech in a corpus, by role."""

from typing import Any

from spkexplore.corpus.recordings import Corpus
from spkexplore.plots.theme import (
    IMPOSTOR,
    NEUTRAL,
    PALETTE,
    TARGET,
    build_axis,
    build_figure,
    escape_text,
    round_values,
)


def plot_speakers(corpus: Corpus, *, height: int = 260) -> Any:
    """A bar of seconds for each speaker: the enrolled, then the unknown, then the background."""
    enrolled = corpus.enrol.speakers
    unknown = [
        speaker
        for speaker in corpus.test.speakers
        if speaker not in corpus.enrol.indices_by_speaker
    ]
    background = corpus.background.speakers
    positions = {
        speaker: position for position, speaker in enumerate((*enrolled, *unknown, *background))
    }
    bars = (
        ("Enrolment", corpus.enrol, enrolled, PALETTE[2]),
        ("Tests of enrolled speakers", corpus.test, enrolled, TARGET),
        ("Tests of unknown speakers", corpus.test, unknown, IMPOSTOR),
        ("Background", corpus.background, background, NEUTRAL),
    )
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": [positions[speaker] for speaker in speakers],
            "y": round_values([recordings.of(speaker).seconds for speaker in speakers], 1),
            "customdata": [escape_text(speaker) for speaker in speakers],
            "marker": {"color": colour, "line": {"width": 0}},
            "hovertemplate": "%{customdata}: %{y} s",
        }
        for name, recordings, speakers, colour in bars
    ]
    return build_figure(
        traces,
        height=height,
        barmode="stack",
        bargap=0.15 if len(positions) < 150 else 0,
        legend={"traceorder": "normal"},
        xaxis=build_axis("One bar for each speaker", showticklabels=False, showgrid=False),
        yaxis=build_axis("Speech (s)"),
    )
