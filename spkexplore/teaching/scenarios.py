"""The Demo's experiment: one service in quiet, in noise, and in noise with compensation.

Each system's threshold is set in quiet for `TARGET_FAR`, and then held fixed in noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.experiment.spoofing import ATTACKS, Attack, evaluate_attack
from spkexplore.experiment.trial import inspect_trial
from spkexplore.teaching.examples import get_example_speaker
from spkexplore.teaching.open_set import get_test_audio
from spkexplore.units import Decibels

BASELINE_SYSTEM, COMPENSATED_SYSTEM = "t-norm", "ct-norm"
TARGET_FAR = 1.0  # Percent.


@dataclass(frozen=True)
class Scenario:
    """A use case. `service`, `person` and `location` are phrases for the page's sentences.

    Attributes
    ----------
    noise, snr : The noise that is added to the tests, and its default level.
    channel : The channels through which both enrolments and tests pass.
    """

    title: str
    service: str
    person: str
    location: str
    noise: str | Audio
    snr: Decibels
    channel: tuple[str, ...] = ()

    def build_condition(self, snr: Decibels | None) -> Condition:
        """Return the scenario's condition at `snr`; None is quiet."""
        return Condition.of(self.noise, snr, channel=self.channel, enrol_channel=self.channel)


SCENARIOS = {
    "bank": Scenario("Telephone banking", "bank", "customer", "in a car", "car", 5.0, ("g711",)),
    "factory": Scenario(
        "A factory's door", "door", "worker", "beside the machines", "factory", 5.0
    ),
    "street": Scenario("Paying in the street", "payment app", "user", "in traffic", "street", 10.0),
    "cafe": Scenario("Signing in at a café", "help desk", "member", "in a crowd", "babble", 10.0),
}


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """One `result` at a fixed `threshold`. Rates are in percent."""

    result: Result
    threshold: float

    @property
    def far(self) -> float:
        return float(self.result.detection.rates_at(self.threshold)[0])

    @property
    def frr(self) -> float:
        return float(self.result.detection.rates_at(self.threshold)[1])

    def is_accepted(self, test: int, speaker: str) -> bool:
        """Whether `corpus.test[test]` is accepted as `speaker`."""
        column = self.result.corpus.enrol.speakers.index(speaker)
        return float(self.result.scores.final[test, column]) >= self.threshold


@dataclass(frozen=True, eq=False)
class DemoResult:
    """A scenario's three operating points, and one example trial of each kind.

    Attributes
    ----------
    speaker : The claimed speaker of both examples, which do not depend on the SNR.
    target_test, impostor_test : Indices into `corpus.test`.
    sounds : The examples' audio after the channel, by name, cut to one length.
    """

    scenario: Scenario
    quiet: OperatingPoint
    noisy: OperatingPoint
    compensated: OperatingPoint
    speaker: str
    target_test: int
    impostor_test: int
    sounds: dict[str, Audio]

    @property
    def operating_points(self) -> tuple[OperatingPoint, OperatingPoint, OperatingPoint]:
        return self.quiet, self.noisy, self.compensated

    def count_recovered_attempts(self, attempt_count: int) -> int:
        """Return how many more of `attempt_count` target trials compensation accepts, to two
        significant figures. It is negative if compensation accepts fewer."""
        count = attempt_count * (self.noisy.frr - self.compensated.frr) / 100
        return round(float(f"{count:.2g}"))


def evaluate_at_quiet_threshold(
    corpus: Corpus, scenario: Scenario, system: str, snr: Decibels | None
) -> OperatingPoint:
    """Evaluate `system` at `snr`, with the threshold that gives `TARGET_FAR` in quiet."""
    quiet, result = (
        evaluate(corpus, scenario.build_condition(each), system)[system] for each in (None, snr)
    )
    return OperatingPoint(result, quiet.detection.find_threshold(far=TARGET_FAR))


def _compute_operating_points(
    corpus: Corpus, scenario: Scenario, snr: Decibels
) -> tuple[OperatingPoint, ...]:
    cases = (BASELINE_SYSTEM, None), (BASELINE_SYSTEM, snr), (COMPENSATED_SYSTEM, snr)
    return tuple(evaluate_at_quiet_threshold(corpus, scenario, *case) for case in cases)


def _select_example_tests(corpus: Corpus, scenario: Scenario) -> tuple[int, int]:
    """Return a target test and an impostor test for the same claim.

    The target is, if possible, one that only the uncompensated system rejects at the scenario's
    default SNR. The impostor has the 90th percentile of that model's non-target scores.
    """
    points = _compute_operating_points(corpus, scenario, scenario.snr)
    quiet, preferred_speaker = points[0].result, get_example_speaker(corpus)

    def rank_test(test: int) -> tuple[bool, bool, bool]:
        speaker = corpus.test[test].speaker
        decisions = [point.is_accepted(test, speaker) for point in points]
        return decisions == [True, False, True], decisions[0], speaker == preferred_speaker

    target = max(np.flatnonzero(quiet.truth >= 0).tolist(), key=rank_test)
    impostors = np.flatnonzero(quiet.truth != quiet.truth[target])
    by_score = impostors[quiet.scores.final[impostors, quiet.truth[target]].argsort()]
    return target, int(by_score[len(by_score) * 9 // 10])


def build_demo_sounds(corpus: Corpus, scenario: Scenario, snr: Decibels | None) -> dict[str, Audio]:
    """Return `DemoResult.sounds` at `snr`; None is quiet."""
    target, impostor = _select_example_tests(corpus, scenario)
    speaker = corpus.test[target].speaker
    quiet_call, noisy_call, impostor_call = (
        inspect_trial(corpus, scenario.build_condition(level), (), test=test, claim=speaker)
        for test, level in ((target, None), (target, snr), (impostor, None))
    )
    sounds = {
        "enrolment": noisy_call.get_enrolment_audio(BASELINE_SYSTEM),
        "noisy enrolment": noisy_call.get_enrolment_audio(COMPENSATED_SYSTEM),
        "call": quiet_call.get_test_audio(),
        "noisy call": noisy_call.get_test_audio(),
        "impostor": impostor_call.get_test_audio(),
    }
    length = len(sounds["call"].samples)
    return {name: replace(each, samples=each.samples[:length]) for name, each in sounds.items()}


def run_demo(corpus: Corpus, scenario: Scenario, snr: Decibels | None = None) -> DemoResult:
    """Evaluate `scenario` on all of `corpus` at `snr` (default: the scenario's own)."""
    snr = scenario.snr if snr is None else snr
    target, impostor = _select_example_tests(corpus, scenario)
    speaker, sounds = corpus.test[target].speaker, build_demo_sounds(corpus, scenario, snr)
    quiet, noisy, compensated = _compute_operating_points(corpus, scenario, snr)
    return DemoResult(scenario, quiet, noisy, compensated, speaker, target, impostor, sounds)


@dataclass(frozen=True, eq=False)
class AttackSummary:
    """The percentage of `trial_count` attacks that are accepted, and one of them as audio."""

    accept_rate: float
    trial_count: int
    example: Audio


def run_attacks(corpus: Corpus, scenario: Scenario, speaker: str) -> dict[Attack, AttackSummary]:
    """Score each attack in quiet, at the Demo's threshold. The examples imitate `speaker`."""
    quiet = evaluate_at_quiet_threshold(corpus, scenario, COMPENSATED_SYSTEM, None)
    summaries = {}
    for attack in ATTACKS:
        spoofed = evaluate_attack(corpus, quiet.result.condition, COMPENSATED_SYSTEM, attack)
        test = spoofed.result.corpus.test.indices_by_speaker.get(speaker, [0])[0]
        rate, example = (
            spoofed.compute_accept_rate(quiet.threshold),
            get_test_audio(spoofed.result, test),
        )
        summaries[attack] = AttackSummary(rate, len(spoofed.scores), example)
    return summaries
