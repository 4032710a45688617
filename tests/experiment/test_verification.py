"""Decisions on users' own recordings, through the API and the command."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from spkexplore import Audio, EmbeddingSystem, InputError, mix, save_audio, verify
from spkexplore.audio.channels import parse_channel
from spkexplore.cli import main
from spkexplore.experiment import verification
from spkexplore.experiment.decision import Decision
from spkexplore.experiment.verdict_rates import describe_error_rate
from spkexplore.experiment.verification import identify_speaker, load_voice
from spkexplore.systems.robust.system import ROBUST
from tests.audio_variants import LOSSLESS, LOSSY, NARROW, RATE, VARIANTS

TARGET, IMPOSTOR = 0, 1
DECISION = Decision("test", "Ada", "robust", 0, 2, -1, True, 30, 3, 15, RATE, True)


@pytest.fixture(autouse=True)
def use_robust_by_default(monkeypatch):
    monkeypatch.setattr(verification, "get_default_system", lambda: ROBUST)


@pytest.fixture(scope="module")
def people(voices):
    """The recordings of built-in speakers who are in no cohort."""
    unknown = [name for name in voices.test.speakers if name not in voices.enrol.speakers]
    return [[Audio(r.samples, r.rate, r.name) for r in voices.test.of(name)] for name in unknown]


@pytest.fixture(scope="module")
def readers(librispeech):
    """The (enrolment, 6 s test) of some LibriSpeech speakers."""
    return [
        (
            librispeech.enrol.of(name),
            Audio(np.concatenate([r.samples for r in librispeech.test.of(name)[:2]]), RATE),
        )
        for name in librispeech.enrol.speakers[:6]
    ]


def encode_stereo(left, right):
    buffer, length = io.BytesIO(), min(len(left), len(right))
    soundfile.write(buffer, np.c_[left[:length], right[:length]], RATE, format="WAV")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("score", "verdict"),
    [(2, "same speaker"), (1.86, "not sure"), (-1, "not sure"), (-1.1, "different speaker")],
)
def test_verdict_follows_both_thresholds(score, verdict):
    decision = replace(DECISION, score=score)
    assert (decision.verdict, decision.accept) == (verdict, verdict == "same speaker")


@pytest.mark.parametrize("system", ["robust", "ct-norm"])
def test_every_format_gets_the_same_decision(librispeech, system):
    target, impostor = librispeech.enrol.speakers[:2]
    enrolment = [load_voice(r.audio) for r in librispeech.enrol.of(target)]
    own, other = (librispeech.test.of(name)[0].samples for name in (target, impostor))
    names = ["wav", "wav-44100", "padded", "dc-offset", "mp3", "m4a", "webm", "wav-8-bit"]
    names += ["wav-8000-mu-law", "telephone-in-mp3"]
    files = [VARIANTS[name](0.7 * own / np.abs(own).max()) for name in names]
    decisions = dict(zip(names, verify(enrolment, files, system=system), strict=True))
    for name, decision in decisions.items():
        assert decision.accept, name
        assert (decision.rate == 8_000) == (name in NARROW)
        if name in LOSSLESS or (name in LOSSY and name != "wav-8-bit"):
            assert decision.score == pytest.approx(decisions["wav"].score, rel=0.15, abs=0.5), name
    impostors = [VARIANTS[name](other) for name in ("webm", "wav-8000-mu-law")]
    assert not any(decision.accept for decision in verify(enrolment, impostors, system=system))


@pytest.mark.parametrize(
    ("channel", "cause"),
    [("gsm", "high frequencies"), ("room:0.5", "reverberant"), ("clip:20", "clipped")],
)
def test_true_speakers_are_accepted_through_another_channel(readers, channel, cause):
    tests = [replace(test, samples=parse_channel(channel)(test.samples, 0)) for _, test in readers]
    targets = [verify(e, test)[0] for (e, _), test in zip(readers, tests, strict=True)]
    assert sum(decision.accept for decision in targets) >= 5
    assert all(cause in " ".join(decision.advice) for decision in targets)
    assert not any(decision.accept for decision in verify(readers[0][0], tests[1:]))


def test_decision_depends_on_one_test_and_one_person_only(people):
    own, others = ([load_voice(audio) for audio in people[i][:5]] for i in (TARGET, IMPOSTOR))
    test = people[TARGET][6]
    alone = verify(own, test)[0]
    assert verify(own[::-1], [people[IMPOSTOR][6], test])[1].score == alone.score
    best, second = identify_speaker({"other": others, "own": own}, load_voice(test))
    assert (best.speaker, second.accept) == ("own", False)
    assert best.score == pytest.approx(alone.score, abs=1e-3)


def test_score_does_not_depend_on_the_level(people):
    noisy = mix(people[TARGET][6], "office", 5)
    loud, quiet = verify(people[TARGET][:5], [noisy, replace(noisy, samples=noisy.samples / 100)])
    assert loud.snr == pytest.approx(5, abs=4)
    assert (quiet.score, quiet.snr) == pytest.approx((loud.score, loud.snr), abs=0.05)


@pytest.mark.parametrize("seconds", [0.4, 0.9])
def test_short_side_is_named_and_never_accepted(people, seconds):
    whole, radius = people[TARGET][0], round(seconds * RATE / 2)
    peak = int(np.argmax(np.abs(whole.samples[radius:-radius]))) + radius
    clip = replace(whole, samples=whole.samples[peak - radius : peak + radius])
    decisions = {"test": verify(people[TARGET][:5], clip), "enrolment": verify(clip, whole)}
    for side, (decision,) in decisions.items():
        assert (decision.accept, decision.verdict) == (False, "not enough speech to tell")
        assert [each.split()[1] for each in decision.advice if "has only" in each] == [side]


def test_background_noise_does_not_count_as_enrolment_speech(people):
    whole = people[TARGET][0]
    peak = int(np.argmax(np.abs(whole.samples[4_000:-4_000]))) + 4_000
    samples = 2e-3 * np.random.default_rng(0).standard_normal(6 * RATE)
    samples[RATE : RATE + 8_000] += whole.samples[peak - 4_000 : peak + 4_000]
    decision = verify(Audio(samples, RATE), people[TARGET][1])[0]
    assert decision.enrol_seconds < 0.7 and not decision.enough_speech


def test_each_channel_of_a_call_is_judged_and_named(readers):
    (enrolment, own), (_, other) = readers[:2]
    calls = [encode_stereo(own.samples, other.samples), encode_stereo(other.samples, own.samples)]
    mono = verify(enrolment, own)[0]
    for decision, names in zip(verify(enrolment, calls), ("left right", "right left"), strict=True):
        judged = (decision, *decision.other_channels)
        assert [each.channel for each in judged] == names.split()
        assert [each.accept for each in judged] == [True, False]
        assert decision.score == pytest.approx(mono.score, abs=0.2)
    with pytest.raises(InputError, match="left channel and the right channel hold different"):
        verify(calls[0], own)


def test_channel_without_speech_is_ignored_and_equal_channels_are_one(readers):
    enrolment, own = readers[0]
    hum = 0.1 * np.sin(np.arange(len(own.samples)) / 9)
    files = [encode_stereo(right, own.samples) for right in (hum, 0 * hum, -0.5 * own.samples)]
    decisions = verify(enrolment, files)
    assert [(d.channel, d.other_channels) for d in decisions] == [("right", ())] * 2 + [(None, ())]
    assert all(decision.accept for decision in (*decisions, *verify(files[0], enrolment[0])))


@pytest.mark.parametrize("system", ["robust", "ct-norm"])
def test_built_in_voice_is_left_out_of_its_own_cohort(voices, system):
    name = "english-prompts"
    assert verify(voices.enrol.of(name), voices.test.of(name)[0], system=system)[0].accept


def compute_log_spectrum(audio):
    frames = audio.samples[: len(audio.samples) // 256 * 256].reshape(-1, 256)
    spectrum = np.log(np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0))
    return spectrum - spectrum.mean()


def test_user_system_decides_once_it_has_a_threshold(people):
    enrolment, test = people[TARGET][0], people[TARGET][1]
    first, second = (compute_log_spectrum(load_voice(each).audio) for each in (enrolment, test))
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    with pytest.raises(InputError, match="'mine' has no threshold"):
        verify(enrolment, test, system=EmbeddingSystem("mine", compute_log_spectrum))
    for offset, verdict in ((-0.01, "same speaker"), (0.01, "different speaker")):
        system = EmbeddingSystem("mine", compute_log_spectrum, threshold=cosine + offset)
        (decision,) = verify(enrolment, test, system=system)
        assert (decision.system, decision.verdict, decision.calibrated) == ("mine", verdict, False)
        assert decision.score == pytest.approx(cosine, abs=1e-4)
        assert describe_error_rate(decision) is None


def test_empty_enrolment_is_an_error(people):
    with pytest.raises(InputError, match="at least one recording"):
        verify([], people[TARGET][0])


def test_command_prints_one_row_for_each_test_in_order(voices, tmp_path, capsys):
    name = "english-prompts"
    recordings = [*voices.enrol.of(name), voices.test[-1], voices.test.of(name)[0]]
    files = [str(tmp_path / f"[bold]{index}.wav") for index in range(len(recordings))]
    for recording, file in zip(recordings, files, strict=True):
        save_audio(recording.audio, file)
    command = ["verify", "--enrol", *files[:-2], "--test"]
    assert main([*command, *files[-2:], "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["test"], row["accept"]) for row in rows] == [(files[-2], False), (files[-1], True)]
    assert all(row["snr"] > 15 and (row["score"] > 0) == row["accept"] for row in rows)

    (tmp_path / "call.wav").write_bytes(encode_stereo(*(r.samples for r in recordings[-2:])))
    assert main([*command, str(tmp_path / "call.wav")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert ["same speaker" in line for line in lines if " right " in line or " left " in line] == [
        True,
        False,
    ]

    (tmp_path / "notes.wav").write_text("not audio")
    assert main([*command, str(tmp_path / "notes.wav")]) == 2
    printed = capsys.readouterr()
    assert "notes.wav" in printed.err
    assert not printed.out
