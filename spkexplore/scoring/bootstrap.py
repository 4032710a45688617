"""Uncertainty of error rates, by a bootstrap over speakers.

Trials that share a speaker are not independent, so whole speakers are drawn with replacement,
the enrolled and the unknown separately. A trial's weight is the product of the numbers of copies
of its two speakers, or the number of copies if they are one speaker. Two systems on the same
trials get the same draws, which pairs their errors.

`counts` is (draw_count, speaker_count): the copies of each speaker in each draw. Rates are in
percent, one for each draw, and NaN for a draw that lacks target or non-target trials.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
lazy from scipy.special import ndtr, ndtri, stdtr, stdtrit

from spkexplore.runtime.kernels import kernel, make_read_only_view
from spkexplore.units import Array

DRAW_COUNT = 1_000
MAX_RESAMPLED_TRIALS = 1_000_000
MAX_RESAMPLED_SPEAKERS = 10_000


def draw_speaker_counts(
    enrolled_count: int, unknown_count: int, *, draw_count: int = DRAW_COUNT, seed: int = 0
) -> Array:
    """Draw `counts`, with the enrolled speakers in the first columns."""
    rng = np.random.default_rng(seed)
    sizes = [size for size in (enrolled_count, unknown_count) if size]
    groups = [rng.multinomial(size, np.full(size, 1 / size), draw_count) for size in sizes]
    return np.hstack(groups).astype(np.float64)


def _build_weights(counts: Array) -> Array:
    """`counts` transposed, so that kernels vectorise over draws, and a row of ones for index −1."""
    return make_read_only_view(np.vstack([counts.T, np.ones(len(counts))], dtype=np.float32))


@lru_cache(maxsize=2)
def _draw_weights(enrolled_count: int, unknown_count: int) -> Array:
    """Weights whose first column is the data as it is, and whose others are the draws."""
    counts = draw_speaker_counts(enrolled_count, unknown_count)
    return _build_weights(np.vstack([np.ones(counts.shape[1]), counts]))


@kernel
def _sum_pair_weights(tests: Array, models: Array, trial_counts: Array, weights: Array) -> Array:
    totals = np.zeros(weights.shape[1])
    for pair in range(len(tests)):
        test, model, trial_count = weights[tests[pair]], weights[models[pair]], trial_counts[pair]
        for draw in range(len(totals)):
            totals[draw] += trial_count * test[draw] * model[draw]
    return totals


def _sum_weights(tests: Array, models: Array, weights: Array) -> Array:
    """The total weight of these trials in each draw."""
    pairs, trial_counts = np.unique(tests * len(weights) + models + 1, return_counts=True)
    tests, models = np.divmod(pairs, len(weights))
    return _sum_pair_weights(tests, models - 1, trial_counts.astype(np.float64), weights)


@kernel
def _find_crossings(
    is_corner: Array,
    is_target: Array,
    tests: Array,
    models: Array,
    weights: Array,
    totals: Array,
    slope: float,
    limit: float,
) -> Array:
    """Lower the threshold through the sorted trials until FAR > slope * FRR + limit in every draw.

    Returns (4, draw_count): FAR and FRR at the corner before the crossing, then at the one after.
    """
    draw_count = weights.shape[1]
    accepted, points = np.zeros((2, draw_count)), np.zeros((4, draw_count))
    points[1] = 1.0
    far_scale, frr_scale = 1 / np.maximum(totals[0], 1.0), 1 / np.maximum(totals[1], 1.0)
    is_open = (totals[0] > 0) & (totals[1] > 0)
    for trial in range(len(tests)):
        test, model = weights[tests[trial]], weights[models[trial]]
        sums = accepted[1 if is_target[trial] else 0]
        for draw in range(draw_count):
            sums[draw] += test[draw] * model[draw]
        if is_corner[trial]:
            open_count = 0
            for draw in range(draw_count):
                if is_open[draw]:
                    far = accepted[0, draw] * far_scale[draw]
                    frr = 1 - accepted[1, draw] * frr_scale[draw]
                    if far > slope * frr + limit + 1e-12:
                        points[2, draw], points[3, draw], is_open[draw] = far, frr, False
                    else:
                        points[0, draw], points[1, draw] = far, frr
                        open_count += 1
            if not open_count:
                break
    return points


class _WeightedTrials:
    """Flat trials in falling order of score. `tests` and `models` index the rows of `weights`."""

    def __init__(
        self, scores: Array, is_target: Array, tests: Array, models: Array, weights: Array
    ) -> None:
        order = np.argsort(-scores)
        self.scores, self.is_target, self.weights = scores[order], is_target[order], weights
        self.tests = tests[order].astype(np.int64)
        self.models = np.where(self.is_target, -1, models[order]).astype(np.int64)
        self.totals = self._sum_by_label(len(scores))

    def _sum_by_label(self, count: int) -> Array:
        """(2, draw_count): the weights of the non-targets and targets among the first `count`."""
        tests, models, is_target = self.tests[:count], self.models[:count], self.is_target[:count]
        masks = ~is_target, is_target
        return np.array([_sum_weights(tests[mask], models[mask], self.weights) for mask in masks])

    def _cross(self, slope: float, limit: float) -> Array:
        # The curve turns only just before and just after a group of tied scores with a target.
        ends = np.flatnonzero(np.append(self.scores[1:] != self.scores[:-1], True))
        has_target = np.diff(np.cumsum(self.is_target)[ends], prepend=0) > 0
        is_corner = np.zeros(len(self.scores), bool)
        is_corner[ends] = has_target | np.append(has_target[1:], True)
        trials = is_corner, self.is_target, self.tests, self.models
        points = _find_crossings(*trials, self.weights, self.totals, slope, limit)
        return np.where(self.totals.all(axis=0), 100 * points, np.nan)

    def compute_eer(self) -> Array:
        far, frr, next_far, next_frr = self._cross(1.0, 0.0)
        return np.abs(far + (next_far - far) * (frr - far) / (frr - far + next_far - next_frr))

    def compute_frr(self, far: float) -> Array:
        return np.abs(self._cross(0.0, far / 100)[1])

    def compute_rates(self, threshold: float) -> tuple[Array, Array]:
        accepted = self._sum_by_label(int(np.count_nonzero(self.scores >= np.float64(threshold))))
        with np.errstate(invalid="ignore"):
            far, true_accept_rate = 100 * accepted / self.totals
        return far, 100 - true_accept_rate


@dataclass(frozen=True, eq=False)
class SpeakerTrials:
    """Trials with their speakers, for resampling. Each method returns `DRAW_COUNT + 1` rates: the
    first from the trials as they are, and the others from the draws.

    `test_speakers` and `model_speakers` are non-negative integers from one numbering, and
    broadcast to the shape of `scores` and `is_target`. Time and memory are bounded: of each label
    at most `MAX_RESAMPLED_TRIALS` trials are sampled, and speakers past `MAX_RESAMPLED_SPEAKERS`
    are drawn in groups.
    """

    scores: Array
    is_target: Array
    test_speakers: Array
    model_speakers: Array

    @cached_property
    def _sample(self) -> tuple[_WeightedTrials, int]:
        scores, is_target = self.scores.ravel(), self.is_target.ravel()
        tests, models = (
            np.broadcast_to(speakers, self.scores.shape).ravel()
            for speakers in (self.test_speakers, self.model_speakers)
        )
        if len(scores) > MAX_RESAMPLED_TRIALS:
            index = _subsample_trials(is_target)
            scores, is_target, tests, models = (
                a[index] for a in (scores, is_target, tests, models)
            )
        tests, models = tests % MAX_RESAMPLED_SPEAKERS, models % MAX_RESAMPLED_SPEAKERS
        enrolled = np.flatnonzero(np.bincount(models))
        unknown = np.setdiff1d(np.flatnonzero(np.bincount(tests)), enrolled)
        rows = np.zeros(MAX_RESAMPLED_SPEAKERS, np.int64)
        rows[np.append(enrolled, unknown)] = np.arange(len(enrolled) + len(unknown))
        weights = _draw_weights(len(enrolled), len(unknown))
        trials = _WeightedTrials(scores, is_target, rows[tests], rows[models], weights)
        return trials, int(np.count_nonzero(np.bincount(tests[is_target])))

    @property
    def target_speaker_count(self) -> int:
        """The number of speakers with a target trial, which limits what the draws can show."""
        return self._sample[1]

    @cached_property
    def eer_draws(self) -> Array:
        return self._sample[0].compute_eer()

    def resample_frr(self, far: float) -> Array:
        """The FRR when each draw's own threshold accepts at most `far` percent of non-targets."""
        return self._sample[0].compute_frr(far)

    def resample_rates(self, threshold: float) -> tuple[Array, Array]:
        """The FAR and the FRR at a fixed `threshold`."""
        return self._sample[0].compute_rates(threshold)


def _subsample_trials(is_target: Array) -> Array:
    """Indices of about `MAX_RESAMPLED_TRIALS` of each label. They depend on the labels alone."""
    rng, target_count = np.random.default_rng(0), np.count_nonzero(is_target)
    shares = MAX_RESAMPLED_TRIALS / np.maximum([len(is_target) - target_count, target_count], 1)
    indices = []
    for start in range(0, len(is_target), MAX_RESAMPLED_TRIALS):
        labels = is_target[start : start + MAX_RESAMPLED_TRIALS]
        is_kept = rng.random(len(labels)) < np.where(labels, shares[1], shares[0])
        indices.append(start + np.flatnonzero(is_kept))
    return np.concatenate(indices)


def _centre_draws(estimate: float, draws: Array) -> Array:
    """The usable draws, moved by the difference that subsampling made to the `estimate`."""
    return draws[1:][np.isfinite(draws[1:])] + (estimate - draws[0])


def compute_interval(estimate: float, draws: Array, speaker_count: int) -> tuple[float, float]:
    """The 95% percentile interval from a `SpeakerTrials` method's `draws`, or their differences.

    With few speakers the bootstrap is too narrow, so the percentiles are moved outwards as
    Student's t would move them (the expanded percentile interval). One speaker gives (−inf, inf).
    """
    values = _centre_draws(estimate, draws)
    if speaker_count < 2 or not len(values):
        return -np.inf, np.inf
    deviate = stdtrit(speaker_count - 1, 0.025) * np.sqrt(speaker_count / (speaker_count - 1))
    low, high = np.quantile(values, [ndtr(deviate), ndtr(-deviate)])
    return min(float(low), estimate), max(float(high), estimate)


def compute_p_value(estimate: float, draws: Array, speaker_count: int) -> float:
    """The two-sided p-value of a true value of zero, by inverting `compute_interval`."""
    values = _centre_draws(estimate, draws)
    if speaker_count < 2 or not len(values):
        return 1.0
    tail = (np.count_nonzero(values * np.sign(estimate) <= 1e-9) + 1) / (len(values) + 1)
    deviate = ndtri(min(tail, 0.5)) * np.sqrt((speaker_count - 1) / speaker_count)
    return float(2 * stdtr(speaker_count - 1, deviate))


def resample_ier(scores: Array, test_speakers: Array, counts: Array) -> Array:
    """The identification error rate of `scores`, (test_count, enrolled_count). The tests are
    redrawn; the competing models are fixed.

    `test_speakers` gives an enrolled speaker's column, and numbers the unknown after those.
    """
    is_known = test_speakers < scores.shape[1]
    copies, is_error = counts[:, test_speakers[is_known]], scores.argmax(axis=1) != test_speakers
    with np.errstate(invalid="ignore"):
        return 100 * (copies @ is_error[is_known]) / copies.sum(axis=1)


def resample_osi_eer(scores: Array, test_speakers: Array, counts: Array) -> Array:
    """The open-set EER. The tests are redrawn; the competing models are fixed."""
    is_correct = scores.argmax(axis=1) == test_speakers
    is_used = is_correct | (test_speakers >= scores.shape[1])
    if not is_used.any():
        return np.full(len(counts), np.nan)
    best_scores = scores.max(axis=1)[is_used]
    trials = best_scores, is_correct[is_used], test_speakers[is_used], np.full(len(best_scores), -1)
    return _WeightedTrials(*trials, _build_weights(counts)).compute_eer()
