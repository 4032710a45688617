"""Read `transcripts.tsv` and `lexicon.txt`. Words and phones are returned in upper case."""

import re
import unicodedata
from collections.abc import Iterable

from spkexplore.corpus.path_index import PathIndex
from spkexplore.corpus.recordings import Lexicon
from spkexplore.corpus.tables import Row, normalise_heading, open_table
from spkexplore.errors import InputError

FILE_HEADINGS = (
    *("file", "path", "filename", "filepath", "audio", "audiofile", "audiopath", "audiofilepath"),
    *("wav", "wavfile", "wavpath", "wavfilename", "recording", "clip", "utterance"),
)
TEXT_HEADINGS = ("text", "transcript", "transcription", "sentence", "words", "phrase")
_PUNCTUATION = '.,;:!?"“”…'


def _split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).upper().replace("’", "'")
    return [word for word in (word.strip(_PUNCTUATION) for word in text.split()) if word]


def normalise_transcript(text: str) -> str | None:
    """Return `text` in upper case without punctuation, or None if it has no words."""
    return " ".join(_split_words(text)) or None


def read_transcripts(data: bytes, name: str, recording_names: Iterable[str]) -> dict[str, str]:
    """Return the transcript of each of `recording_names` that the table lists.

    The header is optional, and rows for other recordings are ignored.
    """
    index = PathIndex(recording_names)
    with open_table(data, name) as table:
        for preview in table.previews:
            if texts := _match_rows(table.iter_rows(preview.dialect), index, name):
                return texts
    raise InputError(
        f"{name}: no row names one of the recordings. Each row needs a path such as "
        "enrol/alice/1.wav, a tab, and the words."
    )


def _match_rows(rows: Iterable[Row], index: PathIndex, name: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    text_column, header_width = None, 0
    for line, cells in rows:
        candidates = cells[: header_width or 3]  # Later cells are words of the transcript.
        matches = [(i, index.find_names(c)) for i, c in enumerate(candidates) if i != text_column]
        path_column, names = min(matches, key=lambda m: (not m[1], len(m[1])), default=(0, []))
        if not names:
            columns = [i for i, c in enumerate(cells) if normalise_heading(c) in TEXT_HEADINGS]
            if columns and len(cells) > 1 and not texts:
                text_column, header_width = columns[0], len(cells)
            continue
        start = path_column + 1 if text_column is None else text_column
        stop = start + 1 if start + 1 < header_width else None  # The last may hold separators.
        if not (text := normalise_transcript(" ".join(cells[start:stop]))):
            continue
        if re.search(r"\\X[0-9A-F]{2}", text):
            raise InputError(f"{name}, line {line}: is not UTF-8 text. Save the file as UTF-8.")
        if len(names) > 1:
            raise InputError(
                f"{name}, line {line}: {cells[path_column]} could be {names[0]} or {names[1]}. "
                "Write its whole path."
            )
        if texts.setdefault(names[0], text) != text:
            raise InputError(
                f"{name}, line {line}: {names[0]} already has other words. Keep one of the rows."
            )
    return texts


def read_lexicon(data: bytes, name: str) -> Lexicon:
    """Read lines of a word and its phones, as in CMUdict; `WORD(2)` is a second pronunciation.

    Stress digits, comments, a header and Kaldi's probabilities are dropped.
    """
    entries: dict[tuple[str, tuple[str, ...]], None] = {}
    with open_table(data, name) as table:
        rows = list(table.iter_rows())
    for line, cells in rows:
        content = re.split(r"(?:^|\s)(?:#|;;;)", " ".join(cells))[0]
        word, *phones = _split_words(re.sub(r'[,;"]', " ", content)) or [""]
        phones = [re.sub(r"(?<=[A-Z])[012]$", "", p) for p in phones if not re.match(r"\d\.\d", p)]
        if word == "WORD" and phones[:1] in (["PHONES"], ["PHONEMES"], ["PRONUNCIATION"]):
            entries.clear()  # The lines above the header were a title.
        elif word and phones:
            entries[re.sub(r"\(\d+\)$", "", word), tuple(phones)] = None
        elif word and entries:
            raise InputError(
                f"{name}, line {line}: {word} has no phones. Write them after it, as in "
                "SEVEN S EH V AH N."
            )
    return tuple(entries)
