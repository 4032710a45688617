"""Upload a corpus, see how it was read and split, and select it for the other pages."""

import streamlit as st

from spkexplore.audio.sound import NARROW_RATE
from spkexplore.corpus.recordings import Corpus
from spkexplore.corpus.splitting import MIN_ENROLLED
from spkexplore.corpus.summary import summarise_corpus, summarise_problems
from spkexplore.plots.corpus import plot_speakers
from spkexplore.ui import controls
from spkexplore.ui.charts import chart
from spkexplore.ui.corpus_upload import render_corpus_upload
from spkexplore.ui.downloads import render_download_cards
from spkexplore.ui.frame import page, show_input_errors
from spkexplore.ui.navigation import render_link
from spkexplore.ui.resources import remove_corpus
from spkexplore.ui.sound import render_players
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown

MAX_LISTED_PROBLEMS = 1_000
# Tab label -> (example, caption).
LAYOUTS = {
    "Folders": (
        "alice/monday/1.wav\nalice/friday/1.wav\nbob/interview.m4a\ncarol/1.flac",
        f"A folder for each of {MIN_ENROLLED} speakers or more, split for you, with different "
        "sessions for enrolment and test. LibriSpeech, TIMIT, VCTK and VoxCeleb work as they come.",
    ),
    "Manifest": (
        "file,speaker,session,vehicle\n001.wav,alice,monday,van\n002.wav,alice,friday,car\n"
        "003.wav,bob,monday,van",
        "A spreadsheet with file and speaker, and optionally role, session and any other columns. "
        "Common Voice's table and a Kaldi data directory also work, inside the zip.",
    ),
    "File names": (
        "7_alice_0.wav\n7_alice_1.wav\n3_bob_0.wav\n9_carol_4.wav",
        "Type a speaker pattern, here `{digit}_{speaker}_{take}`.",
    ),
    "Your own roles": (
        "background/carol/1.wav\nenrol/alice/1.wav\ntest/alice/2.wav\ntest/dave/1.wav",
        "Dave is not enrolled, so he is unknown. The background is optional. Add transcripts.tsv "
        "and lexicon.txt for the digit systems.",
    ),
}


def render_layouts() -> None:
    for tab, (example, caption) in zip(st.tabs(list(LAYOUTS)), LAYOUTS.values(), strict=True):
        tab.code(example, language=None)
        tab.caption(caption)


def render_counts(corpus: Corpus, target_count: int) -> None:
    enrolled = corpus.enrol.speakers
    counts = {
        "Enrolled speakers": len(enrolled),
        "Unknown speakers": len(set(corpus.test.speakers) - set(enrolled)),
        "Background speakers": len(corpus.background.speakers),
        "Target trials": target_count,
        "Impostor trials": len(corpus.test) * len(enrolled) - target_count,
        "Files left out": len(corpus.problems),
    }
    for column, (label, count) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(label, f"{count:,}")


def render_summary(corpus: Corpus) -> None:
    target_count = sum(test.speaker in corpus.enrol.indices_by_speaker for test in corpus.test)
    render_counts(corpus, target_count)
    lines = summarise_corpus(corpus)
    st.markdown("\n".join(f"- {escape_markdown(line)}" for line in lines))
    if corpus.problems:
        lines = summarise_problems(corpus.problems).splitlines()
        st.warning("  \n".join(map(escape_markdown, lines)), icon=":material/warning:")
    if len(problems := corpus.problems[:MAX_LISTED_PROBLEMS]) > 3:
        with st.expander(f"Files left out ({len(problems):,} listed)"):
            st.container(height=200, border=False).text("\n".join(problems))
    chart(plot_speakers(corpus), "speakers", alt="Seconds of speech for each speaker, by role")
    minutes = sum(role.seconds for role in (corpus.background, corpus.enrol, corpus.test)) / 60
    transcript_count = sum(bool(test.text) for test in corpus.test)
    st.caption(
        f"{minutes:,.0f} minutes of {'synthetic ' * corpus.synthetic}speech, analysed at "
        f"{corpus.rate // 1000} kHz"
        + " because it has a telephone's bandwidth" * (corpus.rate == NARROW_RATE)
        + f". {transcript_count:,} tests have a transcript" * bool(transcript_count)
        + f". One missed target moves the false-reject rate by {100 / target_count:.2g} points."
    )


def render_speaker_players(corpus: Corpus) -> None:
    speakers = [name for name in corpus.enrol.speakers if name in corpus.test.indices_by_speaker]
    choice_column, player_column = st.columns([1, 3], vertical_alignment="bottom")
    speaker = choice_column.selectbox(
        "Listen to a speaker",
        speakers,
        help="Both should be the same person. A misfiled recording is a common cause of errors.",
    )
    enrolment, test = corpus.enrol.of(speaker)[0], corpus.test.of(speaker)[0]
    with player_column:
        render_players(
            {f"Enrolled on {enrolment.name}": enrolment.audio, f"Tested on {test.name}": test.audio}
        )


def main() -> None:
    upload_column, layout_column = st.columns(2, gap="large")
    with upload_column:
        render_corpus_upload()
    with layout_column:
        render_layouts()

    st.header("Who plays which part", anchor=False)
    with show_input_errors():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            with st.container(width=380):
                corpus = controls.corpus()
            with st.container(
                width="content", height=40, border=False, vertical_alignment="center"
            ):
                render_link("Explorer", "Try it in the Explorer")
            for key, uploaded in get_tab_state().corpora.items():
                if uploaded is corpus:
                    st.button(
                        "Forget it", icon=":material/close:", on_click=remove_corpus, args=(key,)
                    )
        render_summary(corpus)
        render_speaker_players(corpus)

    st.header("Download public speech and noise", anchor=False)
    st.caption(
        "Each is checked against its checksum, saved on the server, and offered on every page."
    )
    render_download_cards()


with page("Your corpus", "Every experiment in the dashboard can run on your own speakers."):
    main()
