"""The table reader, on files as spreadsheets and scripts write them."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.corpus import table_blocks
from spkexplore.corpus.tables import open_table, read_table
from spkexplore.errors import InputError

HEADINGS = {"file": ("file", "path"), "speaker": ("speaker", "clientid")}
EXPECTED = {"file": ["a.wav", "b.wav"], "speaker": ["007", "Zoë"], "Room": ["", "van"]}


def read_manifest(data):
    return read_table(data, "list.csv", HEADINGS, ("file", "speaker"))


def build_workbook(**sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "file,speaker,Room\na.wav,007,\nb.wav,Zoë,van",
        "sep=;\nFile and speaker;;\n;;\nRoom;PATH;Client ID;\n;a.wav;007;\nvan;b.wav;Zoë;\n;;\n",
        '"file", "speaker", "Room" \n"a.wav", "007", "" \n\n"b.wav", "Zoë", "van" \n',
        "```\n# file speaker Room\n  a.wav\t007\n# a comment\nb.wav   Zoë van\n```\n",
        "\tfile\tspeaker\tRoom\n\ta.wav\t007\n\tFile\tSpeaker\tRoom\n\tb.wav\tZoë\xa0\tvan\n",
    ],
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")]
)
def test_text_variants_give_the_same_frame(text, encoding, newline):
    frame = read_manifest(text.replace("\n", newline).encode(encoding))
    assert frame.to_dict("list") == EXPECTED


def test_workbook_table_is_found_on_a_later_sheet():
    rows = [["Title"], [], [None, "File", "Speaker", "Room"], [None, "a.wav", "007"]]
    data = build_workbook(notes=[["Read me"]], data=[*rows, [], [None, "b.wav", "Zoë", "van"]])
    frame = read_manifest(data)
    assert frame.to_dict("list") == EXPECTED
    assert frame.index.tolist() == [4, 6]


@given(
    st.lists(st.from_regex(r'[a-z]([a-z ,;"\n]{0,8}[a-z"])?', fullmatch=True), min_size=1),
    st.sampled_from(",;\t"),
    st.integers(1, 60),
)
def test_csv_module_output_round_trips_at_any_block_size(cells, separator, block_size):
    text = io.StringIO()
    rows = [("speaker", "file"), *((cell, "x") for cell in cells)]
    csv.writer(text, delimiter=separator).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_blocks, "_BLOCK_CHARACTERS", block_size)
        frame = read_manifest(text.getvalue().encode())
    assert frame["speaker"].tolist() == cells
    assert frame.index[-1] == 1 + len(cells) + "".join(cells[:-1]).count("\n")


def test_unbalanced_quotation_marks_do_not_merge_rows():
    sentences = ['"Open', 'closed"', '"Well," she said', '"Never closed']
    lines = [f"s\t{sentence}\t{index}.mp3" for index, sentence in enumerate(sentences)]
    frame = read_manifest("\n".join(["client_id\tsentence\tpath", *lines]).encode())
    assert frame["sentence"].tolist() == sentences


def test_iter_rows_yields_rows_of_any_width():
    with open_table(b"a  x.wav\n\nb sox y.wav - |\n") as table:
        assert list(table.iter_rows()) == [
            (1, ["a", "x.wav"]),
            (3, ["b", "sox", "y.wav", "-", "|"]),
        ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n\n", "is empty"),
        (b"file,speaker\n", "no rows"),
        (b"file,who\na,b\n", "line 1: expected a header .* got 'file who'"),
        (b"file,speaker\na,b\n\nc,d,e\n", "line 4: 'c d e' has more than 2 cells"),
        (b"file,speaker,Speaker\na,b,c\n", "2 columns are called 'speaker'"),
        (b"PK\x03\x04", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + b"x", "is not a table"),
        pytest.param(b"x" * 2_000_000, "has a line of over", id="long line"),
    ],
)
def test_unreadable_tables_are_refused_with_the_cause(data, message):
    with pytest.raises(InputError, match=rf"list\.csv.*{message}"):
        read_manifest(data)
