"""Tables of scores as Kaldi, other toolkits and spreadsheets write them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.corpus import table_blocks, trial_lists
from spkexplore.corpus.names import match_names
from spkexplore.corpus.trial_lists import read_trial_list
from spkexplore.errors import InputError
from spkexplore.io.score_tables import MissingLabelsError, ScoreOptions, read_scores
from spkexplore.io.trial_keys import read_key

TARGETS, NONTARGETS = [0.5, 1.5], [-2.0, -0.25, 0.75]
ROWS = [
    ("a", "u1", 1.5, True),
    ("b", "u1", -0.25, False),
    ("a", "u2", 0.75, False),
    ("b", "u2", 0.5, True),
    ("a", "u3", -2.0, False),
]


def format_table(form, header="", labels=("nontarget", "target"), rows=ROWS):
    lines = (
        form.format(e=e, t=t, s=s, c=str(s).replace(".", ","), d=-s, l=labels[same], n=n)
        for n, (e, t, s, same) in enumerate(rows)
    )
    return header + "".join(f"{line}\n" for line in lines)


def measure(text, encoding="utf-8", key=None, **options):
    key = key and read_key(key.encode(), "trials.txt")
    data, options = text.encode(encoding), ScoreOptions(**options)
    (measurement,) = read_scores(data, "mine.csv", key=key, options=options).values()
    return measurement


def parse_scores(*args, **kwargs):
    detection = measure(*args, **kwargs).detection
    return detection.targets.tolist(), detection.nontargets.tolist()


@pytest.mark.parametrize(
    "text",
    [
        format_table("{s} {l}"),
        format_table("{c} {l}"),
        format_table("{l}\t{s}", labels="01"),
        format_table("{n} {s} {l}"),
        format_table("  {e}   {t}\t{s}  {l} "),
        format_table("{e} {t} {l} {s}", "Results of 2024\n\n"),
        format_table("{n} {n} {s} {l}"),
        format_table("{s:e} {l}", "# score label\n", labels=("0.0e+00", "1.0e+00")),
        format_table("{s},{l}", "score,label\n", labels=("false", "TRUE")),
        format_table("{s}, {l}", "Score, Label\n", labels=("Non-Target", "Target")),
        format_table('"{c}","{l}"', '"score","label"\n'),
        format_table("{n},{l},{s},,", ",LABEL,SCORE,,\n", labels="01"),
        format_table("{e};{c};{l}", "sep=;\nScore and label;;\n;;\nwho;score;label\n") + ";;\n\n",
        format_table("{s} {l}", labels=("-1", "+1")),
        format_table("{e} {t} {l} {s}", labels="01"),
        format_table("{e} {t} {s} {l} 10.12 11.4 0.2{n}"),
        format_table("bonafide {l} {s}", labels=("nontarget", "target")),
        format_table("{e} {t} - {l} {s}", labels=("spoof", "bonafide")),
        format_table("{e},{t},{s},1,{l}", "file1,file2,cos_score,prediction,truth\n", labels="FT"),
        format_table("{s},{l}", "output,kind\n", labels=("impostor", "genuine")),
        format_table("{e}\t{t}\ta\t{l}\t{s}", "modelid\tsegmentid\tside\ttargettype\tLLR\n"),
        format_table("{s} {l}", "```\n# 2 systems were tried\n") + "```\n",
        format_table("{s}\t{l}\n \t", "score\tlabel\n"),
        format_table("{s},{l}", "score,label\n").replace("-", "−").replace("\n", "\r"),
        format_table("{s},{l}", "score,label\n", rows=ROWS[:2])
        + format_table("{s},{l}", "score,label\n", rows=ROWS[2:]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_scores(text, encoding):
    assert parse_scores(text.replace("\n", "\r\n"), encoding) == (TARGETS, NONTARGETS)


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=400),
    st.sampled_from(["{s} {l}", "{e} {t} {s} {l}", "{c};{l}", "{l},{s}"]),
)
def test_scores_round_trip(values, form):
    rows = [("a", "u", value, n % 2) for n, value in enumerate(values)]
    targets, nontargets = parse_scores(format_table(form, rows=rows))
    assert targets == pytest.approx(sorted(values[1::2]), rel=1e-12)
    assert nontargets == pytest.approx(sorted(values[::2]), rel=1e-12)


@pytest.mark.parametrize("high", ["1,234.5", "1.234,5", "1\xa0234,5", "1'234.5"])
def test_unambiguous_thousands_separators_are_read(high):
    text = f"score;label\n{high};1\n-0{high[-2]}125;0"
    assert parse_scores(text) == ([1234.5], [-0.125])


VALID = format_table("{s},{l}", "Title\n\nscore,label\n")
KALDI = format_table("{e} {t} {s} {l}", labels="01")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "is empty"),
        ("score,label\n", "no rows"),
        (VALID + "\n0.3,maybe\n", "line 10: 'maybe' is not a label"),
        (VALID + "0.3\n", "line 9: an empty cell is not a label"),
        (VALID + ",target\n", "line 9: an empty cell is not a score"),
        (VALID + "nan,target\n", "line 9: 'nan' is not a score"),
        (VALID + "inf,target\n", "line 9: 'inf' is not a score"),
        (VALID + "#N/A,target\n", "line 9: '#N/A' is not a score"),
        (VALID + '"0.3,target\n', "line 9: '\"0.3' is not a score"),
        (VALID + "0.1,nontarget\n" * 400 + "x,target", "line 409: 'x' is not a score"),
        (VALID + "0.1,-1\n", "line 9: '-1' is ambiguous beside line 5: 'nontarget'"),
        (format_table("{l},{c}", "label,score\n"), "line 2: 'target 1 5' has more than 2 cells"),
        (format_table("{c};{l}", "score;label\n") + "1.234;target\n", "line 7: '1.234' is ambig"),
        (format_table("{c},{l}"), "line 1: cannot tell the columns"),
        (format_table("{e} {s} {l}"), "line 1: cannot tell the columns"),
        (format_table("{e} {t} {s} {d} {l}"), "cannot tell the columns.*--score-column"),
        (format_table("{s},{d},{l}", "raw_score,norm_score,label\n"), "'raw_score', 'norm_score'"),
        (format_table("{e} {t} x {s} {l}") + "a u1 y 0.1 target", "line 6: .* is scored twice"),
        ("1 0\n0 1\n1 1\n", "cannot tell the columns"),
        (format_table("{s} {l}", "oops target\n"), "line 1: 'oops' is not a score"),
        (format_table("{s} {l}", "0.7\n"), "line 1: '0.7' has 1 of the 2 cells"),
        ("c u0 1\n" + KALDI, "line 1: 'c u0 1' has 3 of the 4 cells"),
        ("c u0 0.3\n\n" + KALDI, "line 1: 'c u0 0.3' has 3"),
        ("c,u0,0.3,1\n" + KALDI, "line 1: 'c,u0,0.3,1' has 1"),
        ("c d u0 0.3 1\n" + KALDI, "line 1: 'c d u0 0.3 1' has more than 4"),
        (format_table("{s},{s},{l}", "score,Score,label\n"), "2 columns are called 'score'"),
        (format_table("{s} target"), "no non-target trials"),
        (format_table("{s},{l},", "score,label,system\n"), "line 2: an empty cell is under system"),
    ],
)
@pytest.mark.parametrize("block_size", [16, 10**6])
def test_refusals_give_the_line_and_the_value(text, message, block_size, monkeypatch):
    monkeypatch.setattr(table_blocks, "_BLOCK_CHARACTERS", block_size)
    with pytest.raises(InputError, match=rf"mine\.csv.*{message}"):
        measure(text)


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("file1,file2,score,prediction", "01"),
        ("a,b,out,foo", ("false", "true")),
        ("enrol,test,score,decision", ("nontarget", "target")),
    ],
)
def test_decisions_are_not_taken_for_labels(header, labels):
    decisions = [(enrol, test, score, score > 0) for enrol, test, score, _ in ROWS]
    text = format_table("{e},{t},{s},{l}", header + "\n", labels, decisions)
    with pytest.raises(MissingLabelsError, match=header.replace(",", ", ")):
        measure(text)
    assert parse_scores(text, key=KEY) == (TARGETS, NONTARGETS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (format_table("{d},{l}", "Cosine distance,label\n"), {}),
        (format_table("{d} {l}"), {"is_distance": True}),
        (format_table("{e} {t} {d} {s} {l}"), {"columns": {"score": "4"}}),
        (
            format_table("{d},{s},{l}", "raw_score,norm_score,foo\n", "01"),
            {"columns": {"score": "norm_score", "label": "foo"}},
        ),
    ],
)
def test_distances_and_chosen_columns(text, options):
    assert parse_scores(text, **options) == (TARGETS, NONTARGETS)


def test_spoof_trials_are_counted_apart():
    measurement = measure(format_table("bonafide {l} {s}") + "A01 spoof 9.5\nA02 spoof -9.5\n")
    assert measurement.detection.nontargets.tolist() == NONTARGETS
    assert measurement.spoof_accept_rate == 50


def test_running_out_of_memory_is_named(monkeypatch):
    def fail_allocation(byte_count):
        raise MemoryError

    monkeypatch.setattr(trial_lists, "reserve_memory", fail_allocation)
    with pytest.raises(InputError, match="does not fit in the memory"):
        measure(VALID)


KEY = format_table("enrol/{e} test/{t}.flac {l}")
REVERSED = format_table("{e} {t} {s}", rows=ROWS[::-1])


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (format_table("enrol/{e} test/{t}.flac {s}", rows=ROWS[::-1]), KEY),
        (format_table("{s} {e} C:\\out\\{t}.wav", rows=ROWS[::-1]), KEY),
        (format_table("{t};{e};{c}", "Test;Enroll;Score\n"), KEY),
        (format_table("{s}"), KEY),
        (format_table("{c}"), KEY),
        (format_table("{e} {t} {c}"), KEY),
        (format_table("{s}", "score\n"), KEY),
        (format_table("{t} {s}"), KEY),
        (REVERSED, format_table("{e} {t} bonafide {l}")),
        (
            REVERSED,
            format_table("{e}\t{t}\ta\t{l}\tY", "modelid\tsegmentid\tside\ttargettype\tx\n"),
        ),
        (REVERSED, format_table("{t},{l},{e}", "foo,Label,Enrol\n", "01")),
        (
            format_table("{e}/s/01 {t}/s/01 {s}"),
            format_table("{l} {e}/s/01.wav {t}/s/01.wav", labels="01"),
        ),
        (format_table("{n} {t} {s}", rows=ROWS), format_table("0{n} {t} {l}")),
        ("".join(format_table("t{n} {s}").splitlines(True)[::-1]), format_table("{e} t{n} - {l}")),
    ],
)
def test_a_trial_list_supplies_the_labels(text, key):
    assert parse_scores(text, key=key) == (TARGETS, NONTARGETS)


def test_a_list_may_be_a_subset_of_the_scores():
    measurement = measure(REVERSED, key=format_table("{e} {t} {l}", rows=ROWS[:2]))
    assert measurement.detection.targets.tolist() == [1.5]
    assert "3 scores were not used" in measurement.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_table("{e} {t} {s}", rows=ROWS[1:]), "1 of the 5 trials, such as 'enrol/a'"),
        (format_table("{e} x{t} {s}"), "It has 'a' against 'xu1', which is not in"),
        (format_table("{e} {t} {s}") + "a u3 0.1", "line 6: 'a' against 'u3' was already scored"),
        (format_table("{e} {t} {s} {l}", labels="10"), "line 1.*labelled nontarget, but target"),
        (format_table("{s}", rows=ROWS[1:]), "4 scores for 5 trials"),
        (format_table("{t} {s}", rows=ROWS[::-1]), "line 1: has 'u3' where"),
    ],
)
def test_scores_must_cover_the_trial_list(text, message):
    with pytest.raises(InputError, match=message):
        measure(text, key=KEY)


@pytest.mark.parametrize(
    ("listed", "names", "expected"),
    [
        (["01", "02"], ["2", "1.0"], [1, 0]),
        (["01", "001"], ["1"], [-1]),
        (["1"], ["01", "001"], [-1, -1]),
        (["01", "7"], ["01", "1"], [0, -1]),
        (["a/s/01.wav", "b/s/01.wav"], ["/data/B/s/01", "s/01", "c/s/01"], [1, -1, -1]),
        (["test/ann/t1.flac"], ["test/zed/t1.flac", "test/bob/t2.flac"], [-1, -1]),
    ],
)
def test_names_match_only_one_to_one(listed, names, expected):
    assert match_names(listed, names).tolist() == expected


@pytest.mark.parametrize("form", ["{e} {t} {l}", "{l} {e} {t}", "{e} {t}"])
def test_kaldi_and_voxceleb_trial_lists(form):
    trials = read_trial_list(format_table(form, labels="01").encode())
    assert list(zip(trials.names["enrol"], trials.names["test"], strict=True)) == [
        row[:2] for row in ROWS
    ]
    if "{l}" in form:
        assert trials.labels.tolist() == [row[3] for row in ROWS]
    else:
        assert trials.labels is None


@pytest.mark.parametrize(
    "name", ["id{speaker}/v/{take}.wav", "x-{speaker}-{take}", "u{take}{speaker}"]
)
def test_speakers_are_inferred_from_names_or_target_trials(name):
    files = [
        (speaker, name.format(speaker=speaker, take=take))
        for speaker in range(5)
        for take in range(3)
    ]
    pairs = [(a, b) for a in files[::3] for b in files if a != b]
    text = "".join(f"{a[1]} {b[1]} 0.5 {int(a[0] == b[0])}\n" for a, b in pairs)
    trials = measure(text).detection.trials
    inferred = np.append(trials.model_speakers, trials.test_speakers)
    expected = np.array([(a[0], b[0]) for a, b in pairs]).T.ravel()
    assert np.array_equal(inferred[:, None] == inferred, expected[:, None] == expected)


def test_speakers_are_unknown_if_every_name_occurs_once():
    assert measure(format_table("e{n} t{n} {s} {l}")).detection.trials is None
