"""Each score normalisation worked for one trial (Pillay 2010, section 3.4.2).

Every one of them is (score − μ) / σ. They differ in whose scores give μ and σ, and the numbers
here are read from the systems' own results.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.batch import add_noise_estimate, build_batch
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.engine import Engine
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.scoring.normalisation import get_cohort_size, select_cohort
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array

# System name to a description of its cohort scores.
COHORT_DESCRIPTIONS = {
    "t-norm": "this recording against every other speaker's model",
    "z-norm": "background speakers' recordings against the claimed model",
    "cohort-norm": "this recording against the models most like the claimed one",
    "ucn": "this recording against the other models that fit it best",
    "at-norm": "this recording against the half of the models most like the claimed one",
    "ct-norm": "this recording against every other model, all rebuilt in the test's noise",
}
_MEAN_ONLY_NORMS = ("cohort-norm", "ucn")


@dataclass(frozen=True, eq=False)
class NormExample:
    """One trial's normalisation: `final` = (`raw` − `mean`) / `std`.

    `mean` and `std` are those of the `candidate_scores` that are `in_cohort`. `names` labels each
    candidate.
    """

    result: Result
    raw: float
    mean: float
    std: float
    final: float
    candidate_scores: Array
    names: tuple[str, ...]
    in_cohort: Array

    @property
    def cohort_description(self) -> str:
        return COHORT_DESCRIPTIONS[self.result.system.name]

    @property
    def uses_std(self) -> bool:
        """Whether it divides by σ as well as subtracting μ."""
        return self.result.system.name not in _MEAN_ONLY_NORMS

    @property
    def latex(self) -> str:
        """The formula, then the same with this trial's numbers."""
        mean = f"({self.mean:.3f})" if self.mean < 0 else f"{self.mean:.3f}"
        symbols, numbers = r"s - \mu", f"{self.raw:.3f} - {mean}"
        if self.uses_std:
            symbols = rf"\frac{{{symbols}}}{{\sigma}}"
            numbers = rf"\frac{{{numbers}}}{{{self.std:.3f}}}"
        return rf"{symbols} = {numbers} = \mathbf{{{self.final:.2f}}}"


def compute_norm_example(
    corpus: Corpus,
    condition: Condition,
    norm: str,
    *,
    test: int,
    claim: str,
    settings: Settings = DEFAULT_SETTINGS,
) -> NormExample:
    """Return the terms of `norm` for `corpus.test[test]` against the model of `claim`."""
    if norm not in COHORT_DESCRIPTIONS:
        raise InputError(f"norm must be one of {', '.join(COHORT_DESCRIPTIONS)}, got {norm!r}.")
    result, names = evaluate(corpus, condition, norm, settings)[norm], corpus.enrol.speakers
    scores, column, size = result.scores, names.index(claim), settings.cohort_size
    row, model_count = scores.raw[test], len(names)
    other_columns = np.flatnonzero(np.arange(model_count) != column)
    candidates, labels = row[other_columns], tuple(names[index] for index in other_columns)

    engine = Engine(result.system, settings)
    batch = add_noise_estimate(build_batch(corpus, condition, settings), settings)
    inputs = engine.build_norm_inputs(engine.build_segments(batch.select_tests([test]))[0])
    size = get_cohort_size(engine.pipeline.norm, model_count, size)
    if norm == "z-norm":
        candidates = np.asarray(inputs.impostor_scores)[:, column]
        labels, in_cohort = ("background speech",) * len(candidates), np.ones(len(candidates), bool)
    elif norm == "ucn":
        in_cohort = (-candidates).argsort().argsort() < size
    else:
        in_cohort = select_cohort(engine.pipeline.norm, inputs, size)[column, other_columns]
    terms = (scores.raw, scores.details["norm_mean"], scores.details["norm_std"], scores.final)
    raw, mean, std, final = (float(each[test, column]) for each in terms)
    return NormExample(result, raw, mean, std, final, candidates, labels, in_cohort)


def evaluate_norms(
    corpus: Corpus, condition: Condition, settings: Settings = DEFAULT_SETTINGS
) -> tuple[dict[str, Result], dict[str, Result]]:
    """Evaluate `gmm-ubm` and each normalisation on clean speech, and then under `condition`."""
    names = ["gmm-ubm", *COHORT_DESCRIPTIONS]
    return evaluate(corpus, Condition(), names, settings), evaluate(
        corpus, condition, names, settings
    )
