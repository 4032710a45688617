"""Controls for the phrase, its speaker and claim, and the SNR profile."""

from dataclasses import dataclass, replace

import streamlit as st

from spkexplore.audio.profiles import PROFILES, SnrProfile
from spkexplore.corpus.recordings import Corpus, Recording, Recordings
from spkexplore.experiment.verification import load_voice
from spkexplore.systems.hmm.training import build_graphs
from spkexplore.teaching.examples import TWO_BURSTS
from spkexplore.ui import resources, state, uploads
from spkexplore.ui.text import escape_markdown

_PROFILE_LABELS = {
    "varying": "Random steps",
    "ramp-down": "Swelling",
    "ramp-up": "Fading",
    "bursts": "Bursts",
    "own": "Your own",
}
_DEFAULT_CUSTOM_PROFILE = {"Start": 18, "20%": 12, "40%": -12, "60%": -6, "80%": 12, "End": 18}
_MAX_RECORDINGS = 10


@dataclass(frozen=True, eq=False)
class PhraseSelection:
    """The `test`, `claim` and `guests` that `inspect_phrase` takes."""

    test: int | Recording
    claim: str
    guests: tuple[Recording, ...] = ()


def select_snr_profile() -> SnrProfile:
    shape = state.render_choice(
        "snr-shape",
        "How the noise moves",
        _PROFILE_LABELS,
        kind="buttons",
        help="Random steps draw one of seven SNRs, from −18 to +18 dB, every half second.",
    )
    if shape != "own":
        return TWO_BURSTS if shape == "bursts" else PROFILES[shape]
    levels = []
    for index, column in enumerate(st.columns(len(_DEFAULT_CUSTOM_PROFILE))):
        label, level = list(_DEFAULT_CUSTOM_PROFILE.items())[index]
        with column:
            help_text = (
                "The SNR at this point in the phrase. It glides from each point to the next."
            )
            levels.append(
                state.render_slider(
                    f"snr-at-{index}", label, -18, 18, level, format="%d dB", help=help_text
                )
            )
    return SnrProfile(":".join(map(str, levels)), tuple(map(float, levels)))


def select_phrase(corpus: Corpus) -> PhraseSelection:
    """Select a corpus test, or the visitor's latest recording if there is one."""
    recordings = uploads.get_recordings("prompted")
    with st.container():  # Keeps the expander's position, and so its state, constant.
        selection = _select_trial(corpus, recordings)
    _render_recorder(corpus, recordings)
    return selection


def _select_trial(corpus: Corpus, recordings: list[Recording]) -> PhraseSelection:
    enrolled, serialize = corpus.enrol.speakers, resources.make_speaker_serializer(corpus)
    test: int | Recording
    if recordings:
        test, guests, speaker = recordings[-1], tuple(recordings[:-1]), recordings[-1].speaker
        names = (speaker,) * bool(guests) + enrolled
    else:
        speakers = corpus.test.speakers
        speaker = state.render_choice(
            "prompted-speaker",
            "Who speaks",
            speakers,
            "af_heart",
            serialize=serialize,
            help="A speaker among the corpus's tests.",
        )
        speaker_tests = corpus.test.of(speaker)
        texts = {n: (each.text or each.name).lower() for n, each in enumerate(speaker_tests, 1)}
        phrase_number = state.render_choice(
            "prompted-take", "Phrase", texts, help="What they were asked to say."
        )
        test, guests, names = (
            corpus.test.indices_by_speaker[speaker][phrase_number - 1],
            (),
            enrolled,
        )
    claims = {"self": "themselves"} if speaker in names else {}
    claims |= {f"as-{serialize(name)}": name for name in names if name != speaker}
    claim = state.render_choice(
        "prompted-claim", "Claims to be", claims, help="Claim someone else to play an impostor."
    )
    return PhraseSelection(test, speaker if claim == "self" else claims[claim], guests)


def _render_recorder(corpus: Corpus, recordings: list[Recording]) -> None:
    """Record prompted phrases. The latest is the test, and the earlier ones enrol."""
    prompts = [each.text for each in corpus.enrol if each.text][:_MAX_RECORDINGS]
    name = resources.get_unused_speaker_name(corpus)

    def add_recording(data: bytes, file_name: str) -> None:
        recording = replace(
            load_voice(data, name=file_name, speaker=name), text=prompts[len(recordings)]
        )
        build_graphs(Recordings([recording]), corpus.lexicon)  # Validate on upload.
        recordings.append(recording)

    with st.expander("Say it yourself", icon=":material/mic:"):
        if len(recordings) < len(prompts):
            st.markdown(f"Say: **{escape_markdown(prompts[len(recordings)].lower())}**")
            help_text = "A recording of the words above, in a quiet place."
            uploads.render_recorder("prompted", "Record the prompt", add_recording, help=help_text)
            uploads.render_file_upload("prompted", "Or upload it", add_recording, help=help_text)
        st.caption(
            "Your latest phrase is the test, and any earlier ones enrol you. Your microphone alone "
            "sets you apart from this corpus, so a high score proves little."
        )
        if recordings:
            st.button(f"Forget my recordings ({len(recordings)})", on_click=recordings.clear)
