"""Which directory level names the speakers, and speaker patterns."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkexplore.corpus.directories import read_directory_layout
from spkexplore.corpus.speaker_level import AmbiguousSpeakersError
from spkexplore.corpus.tree import File
from spkexplore.errors import InputError
from tests.corpus_trees import build_tree, get_speakers, upload_tree

NAMES = ["ann", "bob", "cyd", "dee", "eve", "fay", "gus", "hal", "ivy", "jon", "kim", "lee"]
NUMBERS = [str(number) for number in range(101, 113)]
CITIES = ["leeds", "york", "hull", "bath", "ely", "wells"]


def read_layout(paths, pattern=None):
    files = sorted(File(tuple(path.split("/")), 1, bytes) for path in paths)
    return read_directory_layout(files, "mine", pattern)


def get_labels(layout):
    return {utterance.name: utterance.speaker for utterance in layout.utterances}


def expand_template(template, speakers, groups=("",)):
    """{path: speaker}: {s} is the speaker, {g} its group, {u} a unique id, {a} and {b} counters."""
    return {
        template.format(s=s, g=groups[i % len(groups)], u=f"x{i}q{a}", a=a, b=b): s
        for (i, s), a, b in product(enumerate(speakers), (1, 2), (1, 2))
    }


@pytest.mark.parametrize(
    ("template", "speakers", "groups"),
    [
        ("{s}/{a}{b}.wav", NAMES, [""]),
        ("{s}/{a}/{b}.wav", NAMES, [""]),
        ("{s}/2024-03-0{a}/{b}.wav", NAMES[:3], [""]),
        ("{s}/{u}/{s}_{b}.wav", NAMES, [""]),
        ("{s}/audio/{a}{b}.wav", NAMES, [""]),
        ("day{a}/{s}/{b}.wav", NAMES, [""]),
        ("{g}/{s}/{a}{b}.wav", NAMES, ["north", "south", "east"]),
        ("{g}/{s}/day{a}/{b}.wav", NAMES, [f"region{i}" for i in range(6)]),
        ("{g}/{s}/{a}{b}.wav", [f"spk{n}" for n in NUMBERS], CITIES),
        ("{g}/{s}/{a}{b}.wav", NAMES, ["train", "dev", "val"]),
        ("{s}/{a}{b}.wav", ["Dev", "Val", "Ann"], [""]),
        ("LibriSpeech/{g}/{s}/{a}/{s}-{a}-000{b}.flac", NUMBERS, ["dev-clean", "test-other"]),
        ("LibriTTS/{g}/{s}/{a}/{s}_{a}_000001_00000{b}.wav", NUMBERS, ["dev-clean", "mine"]),
        ("{g}/aac/{s}/{u}/0000{b}.m4a", [f"id00{n}" for n in NUMBERS], ["dev", "test"]),
        ("VCTK/wav48_silence_trimmed/{s}/{s}_00{a}_mic{b}.flac", [f"p{n}" for n in NUMBERS], [""]),
        (
            "{g}/{s}/{u}/{b}.wav",
            ["ann", "bob", "cyd"] * 2 + ["ann", "bob", "cyd"][::-1],
            ["enrol", "test"],
        ),
    ],
)
def test_the_speaker_level_is_found(template, speakers, groups):
    expected = expand_template(template, speakers, groups)
    assert get_labels(read_layout(expected)) == expected


@pytest.mark.parametrize(
    "template", ["{s}/{a}{b}.wav", "set/{s}/{a}{b}.wav", "set/{s}/day{a}/{b}.wav"]
)
@pytest.mark.parametrize("strays", [["noise/car.wav"], ["Music/a/1.mp3", "Music/b/1.mp3", "x.wav"]])
def test_stray_audio_is_excluded_and_named(template, strays):
    expected = expand_template(template, NAMES)
    layout = read_layout([*expected, *strays])
    assert (get_labels(layout), sorted(layout.problems)) == (expected, strays)


@pytest.mark.parametrize("template", ["set/{s}/{a}{b}.wav", "Libri/dev/{s}/{a}/{s}-{a}-{b}.flac"])
def test_one_stray_directory_of_any_name_is_not_a_speaker(template):
    expected = expand_template(template, NUMBERS)
    layout = read_layout([*expected, "jingles/1.wav"])
    assert (get_labels(layout), list(layout.problems)) == (expected, ["jingles/1.wav"])


@pytest.mark.parametrize(
    ("template", "groups"),
    [
        ("{g}/{s}/{a}{b}.wav", CITIES),
        ("{g}/{s}/{s}-{a}{b}.wav", CITIES[:2]),
        ("Mine/{g}/{s}/day{a}/{b}.wav", ["en", "de", "fr"]),
        ("{s}/{u}/{b}.wav", [""]),
        ("room{a}/{s}/{b}.wav", [""]),
    ],
)
def test_an_ambiguous_level_is_refused_with_a_pattern_that_settles_it(template, groups):
    expected = expand_template(template, NAMES, groups)
    with pytest.raises(AmbiguousSpeakersError, match=r"12 speakers \(ann, bob, cyd, …\)") as raised:
        read_layout(expected)
    (pattern,) = (p for p, text in raised.value.choices.items() if "ann" in text)
    assert get_labels(read_layout(expected, pattern)) == expected


def test_groups_under_role_directories_are_not_taken_for_speakers():
    paths = {
        f"{role}/{CITIES[i % 3]}/{name}/1.wav": name
        for role in ("enrol", "test")
        for i, name in enumerate(NAMES)
    }
    with pytest.raises(AmbiguousSpeakersError):
        read_layout(paths)
    layout = read_layout(paths, "*/*/{speaker}/*")
    assert get_labels(layout) == paths and layout.has_roles


def test_male_and_female_speakers_with_one_number_are_not_merged():
    speakers = {f"{sex}/0{number}" for sex in ("male", "female") for number in (1, 2, 3)}
    layout = read_layout(f"{name}/{i}.wav" for name in (*speakers, "male/04") for i in (1, 2))
    assert set(get_labels(layout).values()) == speakers | {"04"}


@pytest.mark.parametrize("wrapper", ["", "Mine/recordings/"])
@pytest.mark.parametrize(
    ("template", "pattern", "metadata"),
    [
        ("{a}_{s}_{b}.wav", "{digit}_{speaker}_{take}", {"digit": "1", "take": "1"}),
        ("{a}_{s}_{b}.WAV", "{Digit}_{Speaker}_*.wav", {"digit": "1"}),
        ("{s}-{a}-{b}.flac", "{speaker}-{rest}", {"rest": "1-1"}),
        (
            "uk/{s}/{a}/{b}.wav",
            "{region}\\{speaker}\\{session}\\*",
            {"region": "uk", "session": "1"},
        ),
        ("{s}/{a}/{b}.wav", "{speaker}/**", {}),
        ("{a}/deep/{s}.{b}.mp3", "**/{speaker}.{take}", {"take": "1"}),
    ],
)
def test_a_pattern_gives_speakers_and_metadata(wrapper, template, pattern, metadata):
    expected = expand_template(wrapper + template, NAMES)
    layout = read_layout(expected, pattern)
    assert get_labels(layout) == expected
    assert layout.utterances[0].metadata == metadata


@given(st.lists(st.text("abXY09 .+([é", min_size=1, max_size=6), min_size=2, unique=True))
def test_a_pattern_recovers_any_name_without_its_separator(speakers):
    expected = {f"7_{speaker}_1.wav": speaker for speaker in speakers}
    assert get_labels(read_layout(expected, "{digit}_{speaker}_{take}")) == expected


def test_a_name_with_an_extra_separator_is_excluded():
    paths = [*expand_template("{a}_{s}_{b}.wav", NAMES), "1_ann_marie_1.wav"]
    assert list(read_layout(paths, "{digit}_{speaker}_{take}").problems) == ["1_ann_marie_1.wav"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{digit}_{name}_{take}", "must hold {speaker}"),
        ("{speaker}_{take", "paired braces"),
        ("{digit}{speaker}", "needs a separator"),
        ("{speaker}-{take}", "such as '1_ann_1'"),
        ("{role}_{speaker}_*", "role must be background, enrol or test, got '1'"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        read_layout(expand_template("{a}_{s}_{b}.wav", NAMES), pattern)


def test_a_flat_directory_loads_only_with_a_pattern():
    tree = build_tree(expand_template("{a}_{s}_{b}.wav", NAMES[:4]))
    with pytest.raises(InputError, match=r"has 0 speakers.*speaker pattern"):
        upload_tree(tree)
    corpus = upload_tree(tree, speaker_pattern="{digit}_{speaker}_{take}")
    assert (get_speakers(corpus), corpus.metadata_columns) == (set(NAMES[:4]), ("digit", "take"))
