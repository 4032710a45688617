"""`evaluate` with scores kept on disk, so that every tab and every later run shares them."""

from collections.abc import Sequence

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import compute_scores_key, evaluate, prepare_corpus
from spkexplore.experiment.result import Result
from spkexplore.runtime import disk
from spkexplore.systems.base import Scores, System
from spkexplore.systems.settings import Settings


def evaluate_shared(
    corpus: Corpus, condition: Condition, systems: Sequence[System], settings: Settings
) -> dict[str, Result]:
    """As `evaluate`. Scores from private audio or a user's system never reach the disk."""
    fitted = prepare_corpus(corpus, condition, settings)
    keys = {s.name: compute_scores_key(fitted, condition, s, settings) for s in systems}
    results = {}
    for system in systems:
        key = keys[system.name]
        if not key.scopes and (arrays := disk.load_arrays(key.digest)):
            scores = Scores(arrays.pop("raw"), arrays.pop("final"), arrays)
            results[system.name] = Result(fitted, condition, system, settings, scores)
    missing = [system for system in systems if system.name not in results]
    for name, result in evaluate(corpus, condition, missing, settings).items():
        results[name], scores = result, result.scores
        if not keys[name].scopes:
            arrays = scores.details | {"raw": scores.raw, "final": scores.final}
            disk.store_arrays(keys[name].digest, arrays)
    return {name: results[name] for name in keys}
