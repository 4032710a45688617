"""The systems of Pillay (2010), and the baselines that it surveys."""

from typing import Any

from spkexplore.systems.base import ComposedSystem, Pipeline
from spkexplore.systems.gmm.config import GmmConfig
from spkexplore.systems.gmm.system import GmmSystem

_GMM_UBM, _BANK, _SVM = GmmConfig(), GmmConfig(ubm="bank"), GmmConfig(model="svm")


def _define_system(
    name: str, title: str, summary: str, config: GmmConfig = _GMM_UBM, **steps: Any
) -> ComposedSystem:
    return ComposedSystem(name, title, summary, Pipeline(GmmSystem(config), **steps))


# fmt: off
THESIS_SYSTEMS = (
    _define_system("gmm-ubm", "GMM-UBM",
        "The speaker's model against the background model, both trained on clean speech."),
    _define_system("t-norm", "T-Norm",
        "Each score is measured against the other speakers' scores for the same test.",
        norm="t-norm"),
    _define_system("z-norm", "Z-Norm",
        "Each score is measured against the scores that impostors get from the same model.",
        norm="z-norm"),
    _define_system("cohort-norm", "Cohort norm",
        "Subtracts the mean score of the speakers most like the claimed one.",
        norm="cohort-norm"),
    _define_system("ucn", "UCN",
        "Subtracts the mean score of the other speakers who fit this test best.",
        norm="ucn"),
    _define_system("at-norm", "AT-Norm",
        "T-Norm over only the speakers most like the claimed one.",
        norm="at-norm"),
    _define_system("gmm-svm", "GMM-SVM",
        "A support vector machine tells the speaker's stacked means from the background's.",
        _SVM),
    _define_system("pmc", "PMC",
        "The test's noise is added to the enrolment; the background model stays clean.",
        compensation="pmc"),
    _define_system("full-pmc", "Full PMC",
        "The test's noise is added to the enrolment, and the UBM is retrained in it.",
        GmmConfig(ubm="retrained"), compensation="pmc"),
    _define_system("pmc-svm", "PMC-SVM",
        "The machines are retrained on enrolment and background speech in the test's noise.",
        _SVM, compensation="pmc"),
    _define_system("ct-norm", "CT-Norm",
        "PMC for the claimed speaker and the whole cohort alike, then T-Norm.",
        compensation="pmc", norm="ct-norm"),
    _define_system("bilateral", "Bilateral PMC",
        "CT-Norm in which the test is also given the enrolment's noise.",
        compensation="pmc", test_processing="bilateral", norm="ct-norm"),
    _define_system("multi-snr-gmm", "Multi-SNR GMM",
        "Models trained beforehand in stock noise at several SNRs; the likeliest is used.",
        GmmConfig(ubm="bank", enrol_in_bank_noise=True), norm="t-norm"),
    _define_system("multi-snr-ct-norm", "Multi-SNR CT-Norm",
        "CT-Norm on whichever of several noisy background models fits the test best.",
        _BANK, compensation="pmc", norm="ct-norm"),
    _define_system("fast-ct-norm", "Fast CT-Norm",
        "Multi-SNR CT-Norm that reuses each frame's five best mixtures, stored beforehand.",
        GmmConfig(ubm="bank", alignments="stored-top"), compensation="pmc", norm="ct-norm"),
    _define_system("matched", "Matched training",
        "Enrolment in the test's true noise and SNR, which no real system knows; T-Norm.",
        compensation="matched", norm="t-norm"),
    _define_system("vq", "VQ codebook",
        "Each speaker is a few typical frames; the score is the distance to the nearest.",
        GmmConfig(model="vq")),
    _define_system("decoupled-gmm", "Decoupled GMM",
        "Each speaker's mixture is trained alone, with no background model.",
        GmmConfig(model="decoupled")),
    _define_system("spectral-subtraction", "Spectral subtraction",
        "The noise's spectrum is subtracted from the test; clean models and T-Norm.",
        test_processing="subtraction", norm="t-norm"),
    _define_system("wiener", "Wiener filter",
        "The test is cleaned by a Wiener filter; clean models and T-Norm.",
        test_processing="wiener", norm="t-norm"),
    _define_system("score-pruning", "Score pruning",
        "Each clean model is excused its worst-scoring frames; T-Norm.",
        GmmConfig(pooling="pruned"), norm="t-norm"),
)
# fmt: on
