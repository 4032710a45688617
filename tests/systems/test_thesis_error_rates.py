"""What the thesis found, on real speech, with the default settings."""

import pytest

from spkexplore import Condition, evaluate


@pytest.fixture(scope="module")
def eer(librispeech, test_audio):
    condition = Condition.of(test_audio / "noise/construction.flac", 5)
    systems = ["t-norm", "pmc", "full-pmc", "ct-norm", "multi-snr-gmm", "multi-snr-ct-norm"]
    return {name: result.eer for name, result in evaluate(librispeech, condition, systems).items()}


def test_clean_eer_is_low(librispeech):
    row = evaluate(librispeech, systems="t-norm")["t-norm"].row()
    assert (row["targets"], row["nontargets"]) == (250, 26_250)
    assert row["eer"] <= 2


def test_ct_norm_removes_most_errors_in_noise(eer):
    assert eer["ct-norm"] <= 0.4 * eer["t-norm"]
    assert eer["multi-snr-ct-norm"] <= eer["ct-norm"] + 1


def test_retraining_the_ubm_beats_compensating_only_the_speakers(eer):
    assert eer["full-pmc"] < eer["pmc"]


def test_the_true_noise_beats_stock_noise_which_beats_none(eer):
    assert eer["multi-snr-ct-norm"] < eer["multi-snr-gmm"] < eer["t-norm"]
