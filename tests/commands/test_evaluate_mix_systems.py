import json

import numpy as np
import pytest
import soundfile

from spkexplore import SYSTEMS, Condition, evaluate, get_system
from spkexplore.cli import main
from spkexplore.commands import _options
from tests.audio_variants import resample_with_scipy
from tests.miniature import FAST_SETTINGS
from tests.oracles import levels

KEYS = {
    "system",
    "noise",
    "snr",
    "estimate",
    "eer",
    "min_dcf",
    "ier",
    "osi_eer",
    "targets",
    "nontargets",
}


@pytest.fixture
def run(capsys, monkeypatch, small_corpus, tmp_path):
    """Run a command line on the small corpus, in an empty folder."""
    monkeypatch.setattr(_options, "load_corpus", lambda *args, **keywords: small_corpus)
    monkeypatch.chdir(tmp_path)

    def run(line):
        quick = " --mixtures 16 --small-mixtures 4 --bank-snrs 20 0" * line.startswith("evaluate")
        return main((line + quick).split()), *capsys.readouterr()

    return run


def test_evaluate_prints_the_api_s_figures_for_each_snr_and_system(run, small_corpus):
    status, out, err = run(
        "evaluate --noise babble --snr -5 --snr clean --snr varying "
        "--system t-norm --system PMC --json"
    )
    rows = json.loads(out)
    assert (status, err) == (0, "")
    assert [(row["snr"], row["system"]) for row in rows] == [
        (snr, system) for snr in (-5, "clean", "varying") for system in ("t-norm", "pmc")
    ]
    assert all(set(row) >= KEYS for row in rows)
    assert (
        rows[1]
        == evaluate(small_corpus, Condition.of("babble", -5), "pmc", FAST_SETTINGS)["pmc"].row()
    )


def test_evaluate_s_table_says_what_was_simulated_and_how_many_trials(run):
    status, out, _ = run("evaluate --noise car --snr 5 --system t-norm")
    words = " ".join(out.split())
    assert status == 0
    assert "car (simulated)" in words
    assert "16 target and 144 non-target trials" in words


@pytest.mark.parametrize("snr, value", [("-5dB", -5), ("-18:18", "-18:18")])
def test_an_snr_may_begin_with_a_minus_sign(run, snr, value):
    assert json.loads(run(f"evaluate --snr {snr} --system t-norm --json")[1])[0]["snr"] == value


@pytest.mark.parametrize(
    "line, message",
    [
        ("evaluate --json --noise absent.wav", "absent.wav"),
        ("evaluate --json --system magic", "'magic' is not a system"),
        ("evaluate --json --snr loud", "'loud' is not an SNR"),
        ("evaluate --json --enrol-noise car", "needs --enrol-snr"),
        ("evaluate --json --target-prior 2", "target prior"),
        ("mix absent.wav --noise car --snr 5 --output out.wav", "absent.wav"),
    ],
)
def test_errors_go_to_standard_error_alone(run, tmp_path, line, message):
    status, out, err = run(line)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err


@pytest.mark.parametrize("gain", [1, 0.002])
def test_mix_writes_the_snr_asked_for_at_the_speech_s_own_rate(run, voices, gain):
    speech = gain * resample_with_scipy(voices.test[0].samples, 44_100)
    soundfile.write("in.wav", speech, 44_100, "FLOAT")
    status, output, warning = run("mix in.wav --noise babble --snr 20 --output out.flac")
    assert (status, output) == (0, "") and "babble has nothing above 8 kHz" in warning
    mixed, rate = soundfile.read("out.flac")
    assert rate == 44_100
    snr = levels.compute_active_level(speech, rate) - levels.compute_power_db(mixed - speech)
    assert snr == pytest.approx(20, abs=0.1)


def test_mix_never_overwrites_its_input(run, voices):
    soundfile.write("in.wav", voices.test[0].pcm, 16_000)
    assert run("mix in.wav --noise car --snr 5 --output ./in.wav")[0] == 2
    np.testing.assert_array_equal(soundfile.read("in.wav", dtype="int16")[0], voices.test[0].pcm)


def test_systems_lists_every_system_and_only_examples_that_work(run):
    rows = json.loads(run("systems --json")[1])
    assert [row["name"] for row in rows if not row["name"].startswith("+")] == list(SYSTEMS)
    parts = [row for row in rows if row["name"].startswith("+")]
    assert parts
    for row in parts:
        assert get_system(row["summary"].split()[-1].rstrip(".")).name.endswith(row["name"])
