"""Computing the cells that a shelf lacks, on this machine's cores or on a cluster."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.experiment.sweep.cost import estimate_cost
from spkexplore.experiment.sweep.grids import Cell
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.threads import raise_if_cancelled
from spkexplore.systems.base import Scores
from spkexplore.units import Seconds

type Job = tuple[Cell, ...]  # Cells with one condition and settings, computed together.
type Runner = Callable[[Corpus, list[Job]], Iterator[tuple[Job, list[Scores]]]]

_MIN_PROGRESS_FOR_ETA = 0.02  # Before this, the time has gone mostly on models that all cells use.


@dataclass(frozen=True)
class Progress:
    """`done` of `total` cells, which is a `fraction` of the work that was missing.

    `seconds_left` is None until enough is done to extrapolate from.
    """

    done: int
    total: int
    fraction: float
    seconds_left: Seconds | None


def plan_jobs(cells: Iterable[Cell]) -> list[Job]:
    """Group the per-trial cells of each condition, which share their noisy enrolments. Every other
    cell is a job by itself. The quick jobs come first."""
    jobs: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.needs_per_trial_models):
        system_key = None if cell.needs_per_trial_models else cell.fingerprint
        key = compute_cache_key(cell.condition, cell.settings, system_key)
        jobs.setdefault(key.digest, []).append(cell)
    return [tuple(job) for job in jobs.values()]


def run_job(corpus: Corpus, job: Job) -> list[Scores]:
    """Return the raw and final scores of each cell of `job`."""
    results = evaluate(corpus, job[0].condition, [cell.system for cell in job], job[0].settings)
    scores = (results[cell.system.name].scores for cell in job)
    return [Scores(each.raw, each.final) for each in scores]


def run_locally(corpus: Corpus, jobs: list[Job]) -> Iterator[tuple[Job, list[Scores]]]:
    """Run the jobs one after another, each on all the cores."""
    for job in jobs:
        raise_if_cancelled()
        yield job, run_job(corpus, job)


def run_sweep(
    shelf: Shelf,
    cells: Iterable[Cell],
    *,
    runner: Runner = run_locally,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Iterator[tuple[Cell, Result]]:
    """Yield each cell with its result: first those on the shelf, then the others as they finish.

    Cells with equal scores are computed once. Each is saved before it is yielded, and none is
    retained, so memory does not grow with the number of cells.
    """
    equal_cells: dict[str, list[Cell]] = {}
    for cell in dict.fromkeys(cells):
        equal_cells.setdefault(shelf.compute_key(cell), []).append(cell)
    missing: dict[Cell, list[Cell]] = {}
    for first, *others in equal_cells.values():
        raise_if_cancelled()
        if result := shelf.load(first):
            yield first, result
            yield from ((cell, shelf.build_result(cell, result.scores)) for cell in others)
        else:
            missing[first.to_canonical()] = [first, *others]
    costs = {cell: estimate_cost(shelf.corpus, cell) for cell in missing}
    total, done = len(equal_cells), len(equal_cells) - len(missing)
    on_progress(Progress(done, total, 0.0 if missing else 1.0, None))
    if not missing:
        return
    start, total_cost, done_cost = time.monotonic(), sum(costs.values()), 0.0
    for job, job_scores in runner(shelf.corpus, plan_jobs(missing)):
        results = [shelf.build_result(*pair) for pair in zip(job, job_scores, strict=True)]
        for cell, result in zip(job, results, strict=True):
            shelf.save(cell, result)
        for cell, result in zip(job, results, strict=True):
            for each in missing[cell]:
                yield each, result if each is cell else shelf.build_result(each, result.scores)
        done, done_cost = done + len(job), done_cost + sum(costs[cell] for cell in job)
        fraction = 1.0 if done == total else done_cost / total_cost
        elapsed = time.monotonic() - start
        can_extrapolate = fraction >= _MIN_PROGRESS_FOR_ETA or elapsed > 60
        seconds_left = elapsed * (1 - fraction) / fraction if can_extrapolate else None
        on_progress(Progress(done, total, fraction, seconds_left))
