"""The conditions around the operating one at which the held threshold is also measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.units import Decibels, Seconds

MAP_SNRS = (20.0, 15.0, 10.0, 5.0, 0.0, -5.0)
DEFAULT_CHANNELS = ("g711", "gsm", "room:0.5", "microphone")
_TEST_SECONDS, _ENROL_SECONDS = (1, 2, 5, 10, 20), (2, 5, 10, 30, 60, 120)
_MIN_SUPPLIED_FRACTION = 0.8  # Of a duration, for the corpus to count as supplying it.


@dataclass(frozen=True)
class Variations:
    """Conditions by the value that varies. Each mapping includes the operating condition.

    Attributes
    ----------
    snr_map : By ascending test duration, then by descending SNR, starting from None (clean).
    enrolments : By ascending enrolment duration.
    channels : By the tests' chain of channels.
    test_seconds, enrol_seconds : The median durations of the operating condition.
    """

    snr_map: dict[Seconds, dict[Decibels | None, Condition]]
    enrolments: dict[Seconds, Condition]
    channels: dict[tuple[str, ...], Condition]
    test_seconds: Seconds
    enrol_seconds: Seconds

    @property
    def conditions(self) -> list[Condition]:
        cells = [condition for row in self.snr_map.values() for condition in row.values()]
        return [*cells, *self.enrolments.values(), *self.channels.values()]


def _measure_duration(corpus: Corpus, field: str, limit: Seconds | None) -> Seconds:
    """The median test or enrolment that `corpus` supplies when `field` is set to `limit`."""
    if field == "test_seconds":
        durations = [test.seconds for test in corpus.fit_durations(None, limit).test]
    else:
        enrol = corpus.fit_durations(limit, None).enrol
        durations = [sum(enrol[i].seconds for i in own) for own in enrol.indices_by_model.values()]
    return round(min(float(np.median(durations)), limit or np.inf), 1)


def _vary_duration(
    corpus: Corpus, condition: Condition, field: str, candidates: Sequence[Seconds]
) -> tuple[Seconds, dict[Seconds, Condition]]:
    """The operating duration, and conditions for it, two shorter and a longer one if supplied."""
    current = _measure_duration(corpus, field, getattr(condition, field))
    shorter = [each for each in candidates if each < _MIN_SUPPLIED_FRACTION * current][-2:]
    longer = [
        each
        for each in [each for each in candidates if each >= 1.5 * current][:1]
        if _measure_duration(corpus, field, each) >= _MIN_SUPPLIED_FRACTION * each
    ]
    changes: dict[Seconds, dict] = {each: {field: each} for each in (*shorter, *longer)}
    changes[current] = {}
    return current, {each: replace(condition, **changes[each]) for each in sorted(changes)}


def build_variations(
    corpus: Corpus, condition: Condition, noise: Audio, channels: Sequence[str], *, quick: bool
) -> Variations:
    """Vary `condition`, whose SNR is a number or None. With `quick`, nothing is varied.

    Each of `channels` replaces the tests' chain, and the enrolments' if both sides share one.
    """
    assert condition.snr is None or isinstance(condition.snr, float)
    test_seconds, tests = _vary_duration(
        corpus, condition, "test_seconds", () if quick else _TEST_SECONDS
    )
    enrol_seconds, enrolments = _vary_duration(
        corpus, condition, "enrol_seconds", () if quick else _ENROL_SECONDS
    )
    levels = sorted({*MAP_SNRS, *([] if condition.snr is None else [condition.snr])}, reverse=True)
    snrs: list[Decibels | None] = [condition.snr] if quick else [None, *levels]
    snr_map = {
        seconds: {snr: replace(row, noise=noise, snr=snr) for snr in snrs}
        for seconds, row in tests.items()
    }
    is_shared = bool(condition.channel) and condition.channel == condition.enrol_channel
    alternatives = [
        replace(
            condition, channel=chain, enrol_channel=chain if is_shared else condition.enrol_channel
        )
        for chain in ([] if quick else [(), *((name,) for name in channels)])
    ]
    by_chain = {each.channel: each for each in (*alternatives, condition)}
    return Variations(snr_map, enrolments, by_chain, test_seconds, enrol_seconds)
