"""The controls that select the Explorer's trial: a test recording and the claimed speaker."""

from dataclasses import dataclass, replace
from functools import cache

import streamlit as st

from spkexplore.audio.multichannel import format_channel
from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.experiment.voices import require_one_voice, split_channels
from spkexplore.runtime.paths import DATA
from spkexplore.ui import resources, state, uploads
from spkexplore.ui.frame import show_input_errors
from spkexplore.ui.text import escape_markdown

_YOU, _SAME = "(you)", "(same)"


@dataclass(frozen=True)
class Claim:
    """`test` claims to be `speaker`, who is enrolled on `enrolment`.

    Attributes
    ----------
    own_test, own_enrolment : That side is the user's upload, and not from the corpus.
    add_noise : False if the test is to be judged as recorded.
    channels : If the upload's channels hold different signals, each by name. `test` is one of them.
    """

    test: Recording
    speaker: str
    enrolment: tuple[Recording, ...]
    own_test: bool = False
    own_enrolment: bool = False
    add_noise: bool = True
    channels: tuple[tuple[str, Recording], ...] = ()

    @property
    def is_own(self) -> bool:
        return self.own_test or self.own_enrolment


@cache
def _load_speaker_ranks() -> dict[str, int]:
    lines = (DATA / "voices" / "speakers.tsv").read_text().splitlines()[1:]
    return {line.split("\t")[0]: rank for rank, line in enumerate(lines)}


def sort_test_speakers(corpus: Corpus) -> list[str]:
    """The speakers with tests: the enrolled first, and built-in voices in their listed order."""
    ranks, enrolled = _load_speaker_ranks(), corpus.enrol.indices_by_speaker
    return sorted(corpus.test.speakers, key=lambda s: (s not in enrolled, ranks.get(s, len(ranks))))


def _render_test_selector(corpus: Corpus) -> Recording:
    names = {
        name: name if name in corpus.enrol.indices_by_speaker else f"{name} (not enrolled)"
        for name in sort_test_speakers(corpus)
    }
    speaker = state.render_choice(
        "speaker",
        "Who speaks",
        names,
        serialize=resources.make_speaker_serializer(corpus),
        help="Whose test recording to follow.",
    )
    tests = corpus.test.of(speaker)
    options = {n: f"{n} of {len(tests)} ({t.seconds:.1f} s)" for n, t in enumerate(tests, 1)}
    number = state.render_choice("take", "Recording", options, help="Which of their tests.")
    return tests[number - 1]


def _render_test_controls(corpus: Corpus) -> Claim:
    """A claim that has its test, but no speaker yet."""
    source = state.render_choice(
        "utterance",
        "Utterance to follow",
        {"corpus": "From the corpus", "yours": "Your own"},
        kind="buttons",
        help="The panels follow one recording through every stage.",
    )
    if source == "corpus":
        return Claim(_render_test_selector(corpus), "", ())
    recordings = uploads.render_recording_list(
        "test", "Speech to test", help="A few seconds, in any audio format."
    )
    if not recordings:
        st.warning("No recording of yours is in this tab, so the corpus's below is followed.")
        return Claim(_render_test_selector(corpus), "", ())
    channels = {name: each for name, each in split_channels(recordings[0]).items() if name}
    test = next(iter(channels.values()), recordings[0])
    if len(channels) > 1:
        help_text = "The panels follow one channel. The verdict is given for each."
        options = list(channels)
        test = channels[st.radio("Follow", options, format_func=format_channel, help=help_text)]
    help_text = "Turn this off for a recording that is noisy already."
    add_noise = state.render_toggle("add-noise", "Add the noise to it", True, help=help_text)
    return Claim(test, "", (), True, add_noise=add_noise, channels=tuple(channels.items()))


def _render_enrolment_upload(name: str) -> tuple[Recording, ...]:
    help_text = "Twenty seconds in all is best, in a quiet place, and not the speech to be tested."
    recordings = uploads.render_recording_list(
        "enrol", "Speech to enrol", help=help_text, multiple=True
    )
    enrolment = []
    for recording in recordings:
        with show_input_errors():
            voice = require_one_voice(recording)
            enrolment.append(voice if voice.speaker == name else replace(voice, speaker=name))
    return tuple(enrolment)


def render_claim_controls(corpus: Corpus) -> Claim:
    """Until the user uploads a side that they selected, the corpus's is used, with a notice."""
    claim, enrolled = _render_test_controls(corpus), corpus.enrol.indices_by_speaker
    ranks = _load_speaker_ranks()
    names = {name: name for name in sorted(enrolled, key=lambda s: ranks.get(s, len(ranks)))}
    has_target = not claim.own_test and claim.test.speaker in enrolled
    target_option = {_SAME: "who they really are"} if has_target else {}
    speaker = state.render_choice(
        "claim",
        "Claims to be",
        target_option | {_YOU: "you (enrol your voice)"} | names,
        _SAME if has_target else _YOU if claim.own_test else next(iter(names)),
        serialize=resources.make_speaker_serializer(corpus),
        help="Choose someone else to see an impostor's trial.",
    )
    default_speaker = claim.test.speaker if has_target else next(iter(names))
    if speaker == _YOU:
        name = resources.get_unused_speaker_name(corpus)
        if enrolment := _render_enrolment_upload(name):
            return replace(claim, speaker=name, enrolment=enrolment, own_enrolment=True)
        st.caption(f"Until you enrol, the corpus's {escape_markdown(default_speaker)} is claimed.")
    if speaker in (_YOU, _SAME) and speaker not in enrolled:
        speaker = default_speaker
    return replace(claim, speaker=speaker, enrolment=corpus.enrol.of(speaker))
