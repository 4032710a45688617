"""Error rates (Pillay 2010, section 2.5).

A trial is accepted when its score is at or above the threshold. Rates are in percent. The EER
is where the curve itself crosses FAR = FRR, tied scores being a straight step; the convex
hull's EER, which some tools give, is never higher.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spkexplore.errors import InputError, require_between
from spkexplore.units import Array
lazy from spkexplore.scoring.bootstrap import SpeakerTrials, compute_interval

DEFAULT_FAR = 1.0
_BLOCK_SIZE = 1 << 20
_MAX_CORNERS = 2_000_000  # Past this many targets, the curve is sampled every 0.0001% of FRR.


@dataclass(frozen=True)
class Costs:
    """The prior of a target trial, and the cost of each kind of error."""

    target_prior: float = 0.01
    miss: float = 1.0
    false_accept: float = 1.0

    def __post_init__(self) -> None:
        require_between("The target prior", self.target_prior, 1e-9, 1 - 1e-9)
        require_between("The cost of a miss", self.miss, 1e-9, 10**9)
        require_between("The cost of a false accept", self.false_accept, 1e-9, 10**9)

    @property
    def weights(self) -> tuple[float, float]:
        """The weights of the FRR and of the FAR in the detection cost."""
        return self.miss * self.target_prior, self.false_accept * (1 - self.target_prior)

    @property
    def bayes_threshold(self) -> float:
        """The natural-log likelihood ratio above which accepting has the lower expected cost."""
        return float(np.log(self.weights[1] / self.weights[0]))

    def compute_dcf(self, far: Array, frr: Array) -> Array:
        """The detection cost, normalised so that the best constant decision costs 1."""
        return (self.weights[0] * frr + self.weights[1] * far) / (100 * min(self.weights))


DEFAULT_COSTS = Costs()


@dataclass(frozen=True, eq=False)
class Detection:
    """Sorted `targets` and `nontargets`, and every corner of their error trade-off: `far` and
    `frr` at each of the ascending `thresholds`. `trials` is None if the speakers are unknown."""

    targets: Array
    nontargets: Array
    thresholds: Array
    far: Array
    frr: Array
    trials: SpeakerTrials | None = field(default=None, repr=False)

    def rates_at(self, threshold: ArrayLike) -> tuple[Array, Array]:
        """The false accept and false reject rates (eq. 2.1, 2.2) at one threshold or many."""
        return _compute_rates(self.targets, self.nontargets, np.asarray(threshold))

    @cached_property
    def eer(self) -> float:
        gap = self.frr - self.far
        after = int(np.argmax(gap >= 0))
        pair = slice(max(after - 1, 0), after + 1)
        return float(np.interp(0, gap[pair], self.frr[pair]))

    @cached_property
    def eer_interval(self) -> tuple[float, float]:
        """The 95% interval, by the bootstrap over speakers if they are known. Otherwise Wilson's
        over the rarer kind of trial, which is eq. 2.4 for large counts."""
        trial_count = min(len(self.targets), len(self.nontargets))
        return self._compute_interval(self.eer, trial_count, self.trials and self.trials.eer_draws)

    def _compute_interval(self, rate: float, trial_count: int, draws: Any) -> tuple[float, float]:
        """Wilson's interval is the minimum: with few errors, every draw has about as few."""
        low, high = compute_wilson_interval(rate, trial_count)
        if self.trials is not None:
            draw_low, draw_high = compute_interval(rate, draws, self.trials.target_speaker_count)
            low, high = max(min(low, draw_low), 0.0), min(max(high, draw_high), 100.0)
        return low, high

    def compute_rate_intervals(self, threshold: float) -> list[tuple[float, float]]:
        """The 95% intervals of the FAR and of the FRR at a fixed `threshold`."""
        draws = self.trials.resample_rates(threshold) if self.trials else (None, None)
        counts = len(self.nontargets), len(self.targets)
        rates = map(float, self.rates_at(threshold))
        return list(map(self._compute_interval, rates, counts, draws, strict=True))

    @property
    def eer_threshold(self) -> float:
        """A threshold at which the two rates are as nearly equal as the scores allow."""
        if self.targets[0] > self.nontargets[-1]:
            return float(self.targets[0] + self.nontargets[-1]) / 2
        above = self.find_threshold(far=self.eer)  # Just past the non-target at the crossing.
        crossing = int(np.argmax(self.frr >= self.far))
        nearby = self.thresholds[1:-1][max(crossing - 4, 0) : crossing + 3]
        candidates = np.append(nearby, [np.nextafter(above, -np.inf), above])
        far, frr = self.rates_at(candidates)
        return float(candidates[np.argmin(np.abs(far - frr))])

    def find_threshold(self, *, far: float) -> float:
        """The lowest threshold that accepts at most `far` percent of the non-targets."""
        allowed = min(int(far / 100 * len(self.nontargets) + 1e-9), len(self.nontargets) - 1)
        return float(np.nextafter(self.nontargets[-1 - allowed], np.inf))

    def compute_frr(self, far: float = DEFAULT_FAR) -> float:
        """The lowest FRR at which the FAR is at most `far` percent, with hindsight."""
        require_between("far", far, 0, 99)
        return float(self.rates_at(self.find_threshold(far=far))[1])

    def compute_frr_interval(self, far: float = DEFAULT_FAR) -> tuple[float, float]:
        """The 95% interval of `compute_frr(far)`."""
        frr = self.compute_frr(far)
        draws = self.trials and self.trials.resample_frr(far)
        return self._compute_interval(frr, len(self.targets), draws)

    def min_dcf(self, costs: Costs = DEFAULT_COSTS) -> float:
        """The detection cost at the best threshold, chosen with hindsight."""
        return float(costs.compute_dcf(self.far, self.frr).min())

    def compute_actual_dcf(self, costs: Costs = DEFAULT_COSTS) -> float:
        """The detection cost at the Bayes threshold. Only for natural-log likelihood ratios."""
        return float(costs.compute_dcf(*self.rates_at(costs.bayes_threshold)))

    @property
    def cllr(self) -> float:
        """The cost of natural-log likelihood ratios, in bits; ratios that are all 1 cost 1."""
        cost = 0.0
        for sign, scores in ((-1, self.targets), (1, self.nontargets)):
            blocks = np.array_split(scores, len(scores) // _BLOCK_SIZE + 1)
            cost += sum(np.logaddexp(0, sign * block).sum() for block in blocks) / len(scores)
        return float(cost / (2 * np.log(2)))


def compute_wilson_interval(rate: float, trial_count: float) -> tuple[float, float]:
    """Wilson's 95% interval of a `rate` in percent, over `trial_count` independent trials."""
    share, z2 = rate / 100, 1.96**2 / trial_count
    centre, half_width = share + z2 / 2, np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    low, high = 100 * np.array([centre - half_width, centre + half_width]) / (1 + z2)
    return max(float(low), 0.0), min(float(high), 100.0)


def _compute_rates(targets: Array, nontargets: Array, thresholds: Array) -> tuple[Array, Array]:
    far = 100 * (len(nontargets) - np.searchsorted(nontargets, thresholds)) / len(nontargets)
    return far, 100 * np.searchsorted(targets, thresholds) / len(targets)


def _sort_into_detection(targets: Array, nontargets: Array) -> Detection:
    """Sorts its float64 arguments in place."""
    if not len(targets) or not len(nontargets):
        raise InputError(
            "Error rates need at least one target and one non-target score, got "
            f"{len(targets):,} and {len(nontargets):,}."
        )
    targets.sort()
    nontargets.sort()
    if not np.isfinite([targets[0], targets[-1], nontargets[0], nontargets[-1]]).all():
        raise InputError("Error rates need finite scores, with no NaN or infinity.")
    # The curve only turns at a target score and just above it.
    values = np.unique(np.append(targets[:: len(targets) // _MAX_CORNERS + 1], targets[-1]))
    thresholds = np.empty(2 * len(values) + 2)
    thresholds[0], thresholds[1:-1:2], thresholds[-1] = -np.inf, values, np.inf
    thresholds[2::2] = np.nextafter(values, np.inf)
    rates = _compute_rates(targets, nontargets, thresholds)
    return Detection(targets, nontargets, thresholds, *rates)


def build_detection(targets: ArrayLike, nontargets: ArrayLike) -> Detection:
    """The error trade-off of target and non-target scores, each of any shape."""
    return _sort_into_detection(*(np.array(a, np.float64).ravel() for a in (targets, nontargets)))


def compute_detection(
    scores: ArrayLike,
    is_target: ArrayLike,
    *,
    test_speakers: ArrayLike | None = None,
    model_speakers: ArrayLike | None = None,
) -> Detection:
    """Compute the error trade-off of any system's scores: `eer`, `min_dcf()` and the DET curve.

    Parameters
    ----------
    scores : Finite numbers of any shape, higher for the same speaker.
    is_target : The same shape; True or 1 where test and model are of one speaker.
    test_speakers, model_speakers : Optional names or numbers of each trial's two speakers, in the
        same shape. For a (test_count, model_count) matrix, (test_count,) and (model_count,) also
        work. With them, intervals come from a bootstrap over speakers; without them, trials are
        taken as independent, which gives intervals that are too narrow.
    """
    values, labels = _to_numbers("scores", scores), _to_numbers("is_target", is_target)
    if values.shape != labels.shape:
        raise InputError(
            f"scores and is_target must have one shape, got {values.shape} and {labels.shape}."
        )
    _require_all("scores", "finite", np.isfinite(values), values)
    if labels.dtype != bool:
        _require_all("is_target", "True, False, 1 or 0", (labels == 0) | (labels == 1), labels)
        labels = labels == 1
    detection = _sort_into_detection(
        values[labels].astype(np.float64, copy=False),
        values[~labels].astype(np.float64, copy=False),
    )
    if test_speakers is None and model_speakers is None:
        return detection
    speakers = _encode_speakers(test_speakers, model_speakers, values.shape)
    # Resampling is lazy, so it must not see later changes to the caller's arrays.
    values, labels = (a.copy() if a.flags.writeable else a for a in (values, labels))
    trials = SpeakerTrials(values if values.dtype.kind == "f" else 1.0 * values, labels, *speakers)
    return replace(detection, trials=trials)


def _to_numbers(parameter: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{parameter} must be an array, got rows of unequal length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{parameter} must hold real numbers or booleans, got {array.dtype}.")
    return array


def _require_all(parameter: str, requirement: str, is_valid: Array, values: Array) -> None:
    if not is_valid.all():
        index = tuple(map(int, np.unravel_index(is_valid.argmin(), values.shape)))
        raise InputError(f"{parameter} must be {requirement}, got {values[index]} at {index}.")


def _encode_speakers(tests: Any, models: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Both sides' speakers in one numbering, broadcastable to `shape`."""
    if tests is None or models is None:
        raise InputError("test_speakers and model_speakers must be given together, got only one.")
    tests, models = np.asarray(tests), np.asarray(models)
    if len(shape) == 2 and (tests.shape, models.shape) == (shape[:1], shape[1:]):
        tests = tests[:, None]
    elif not tests.shape == models.shape == shape:
        raise InputError(
            f"test_speakers and model_speakers must have the shape of scores, {shape}, or one "
            f"entry for each row and each column, got {tests.shape} and {models.shape}."
        )
    names = np.append(tests, models)
    codes = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]
    return codes[: tests.size].reshape(tests.shape), codes[tests.size :].reshape(models.shape)


@dataclass(frozen=True, eq=False)
class Identification:
    """`ier` (eq. 2.3), and the open-set stage: correctly identified speakers against each unknown
    speaker's best score. `open_set` is None if there are no such trials."""

    ier: float
    open_set: Detection | None

    @property
    def osi_eer(self) -> float | None:
        return self.open_set.eer if self.open_set else None


def compute_identification(scores: Array, truth: Array) -> Identification:
    """`scores` is (test_count, speaker_count); `truth` is each test's column, or −1 if unknown."""
    is_known, is_correct, best = truth >= 0, scores.argmax(axis=1) == truth, scores.max(axis=1)
    has_open_set = is_correct.any() and not is_known.all()
    open_set = build_detection(best[is_correct], best[~is_known]) if has_open_set else None
    return Identification(float(100 * (1 - is_correct[is_known].mean())), open_set)
