"""The default views of the slowest lessons, for `warm_up`. The pages read the same constants."""

lazy from spkexplore.corpus.loading import load_corpus
lazy from spkexplore.experiment.condition import Condition
lazy from spkexplore.experiment.evaluation import evaluate
lazy from spkexplore.teaching import ablation, scenarios
lazy from spkexplore.ui.controls import DEFAULT_NOISE

CHANGING_SNR_NOISE = "babble"
CHANGING_SNR_SYSTEMS = ("hmm", "composite-hmm", "tracking-hmm", "ct-norm")
BEATING_THE_THESIS_SNR = 0


def compute_demo_view() -> None:
    corpus, scenario = load_corpus(), scenarios.SCENARIOS["bank"]
    scenarios.run_attacks(corpus, scenario, scenarios.run_demo(corpus, scenario).speaker)


def compute_changing_snr_view() -> None:
    evaluate("digits", Condition.of(CHANGING_SNR_NOISE, "varying"), CHANGING_SNR_SYSTEMS)


def compute_beating_the_thesis_view() -> None:
    corpus, condition = load_corpus(), Condition.of(DEFAULT_NOISE, BEATING_THE_THESIS_SNR)
    for systems in (ablation.COMPARED_SYSTEMS, ablation.DENOISING_SYSTEMS):
        evaluate(corpus, condition, systems)
    ablation.run_ablation(corpus, condition)
