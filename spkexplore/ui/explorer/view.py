"""The data behind the Explorer's panels: a corpus's results and one trial, at one SNR."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.result import Result
from spkexplore.experiment.trial import TrialInspection, inspect_trial
from spkexplore.scoring.metrics import DEFAULT_COSTS, Costs
from spkexplore.systems.base import System
from spkexplore.systems.gmm.system import GmmSystem
from spkexplore.systems.registry import get_system
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.ui.explorer.claim import Claim
from spkexplore.ui.shared_scores import evaluate_shared
from spkexplore.units import Array, Decibels

BASELINE_SYSTEM, _BANK_SYSTEM = "gmm-ubm", "multi-snr-ct-norm"


@dataclass(frozen=True)
class Experiment:
    """Everything that the sidebar sets: all but the tests' SNR.

    Attributes
    ----------
    condition : Without the tests' `noise`.
    claim : The trial to inspect, or None for the corpus alone.
    far : The thresholds' false accept rate in percent, or None for the EER.
    holds_threshold : Set the thresholds without the tests' noise.
    """

    corpus: Corpus
    noise: Audio
    condition: Condition
    systems: tuple[System, ...]
    claim: Claim | None
    settings: Settings = DEFAULT_SETTINGS
    far: float | None = None
    holds_threshold: bool = False
    shows_roc: bool = False
    costs: Costs = DEFAULT_COSTS

    def get_condition(self, snr: Decibels | None) -> Condition:
        return replace(self.condition, noise=self.noise, snr=snr)

    def evaluate_systems(self, snr: Decibels | None) -> dict[str, Result]:
        return evaluate_shared(self.corpus, self.get_condition(snr), self.systems, self.settings)

    def inspect_claim(
        self, snr: Decibels | None, systems: Sequence[System] = ()
    ) -> TrialInspection:
        """The claim's trial. A user's recording may hold any noise, so its estimate is blind."""
        claim, condition = self.claim, self.get_condition(snr)
        if claim is None:
            raise ValueError("claim must not be None to inspect a trial.")
        if claim.own_test:
            condition = replace(condition, estimate="blind")
        if not claim.add_noise:
            condition = replace(
                condition, snr=None, telephone=False, reverb=None, test_seconds=None, channel=()
            )
        return inspect_trial(
            self.corpus,
            condition,
            [system for system in systems if not (claim.is_own and system.needs_transcripts)],
            test=claim.test,
            claim=claim.speaker,
            guests=claim.enrolment if claim.own_enrolment else (),
            settings=self.settings,
        )


def is_fast_system(system: System) -> bool:
    """Whether a new SNR costs `system` no more than MAP adaptation and top-K scoring."""
    pipeline = system.pipeline
    return (
        isinstance(pipeline.backend, GmmSystem)
        and pipeline.backend.config.model == "map"
        and pipeline.backend.config.ubm != "retrained"
        and pipeline.compensation != "matched"
        and not pipeline.fused_with
    )


@dataclass(frozen=True)
class View:
    """`experiment` at one `snr`. Each attribute is computed on first use."""

    experiment: Experiment
    snr: Decibels | None

    @cached_property
    def _with_baseline(self) -> Experiment:
        others = (system for system in self.experiment.systems if system.name != BASELINE_SYSTEM)
        return replace(self.experiment, systems=(get_system(BASELINE_SYSTEM), *others))

    @cached_property
    def all_results(self) -> dict[str, Result]:
        """The baseline's result, and then the chosen systems'."""
        return self._with_baseline.evaluate_systems(self.snr)

    @property
    def results(self) -> dict[str, Result]:
        return {system.name: self.all_results[system.name] for system in self.experiment.systems}

    @cached_property
    def clean_result(self) -> Result:
        """The first chosen system on clean speech."""
        corpus, system = self.experiment.corpus, self.experiment.systems[0]
        return evaluate_shared(corpus, Condition(), [system], self.experiment.settings)[system.name]

    @cached_property
    def thresholds(self) -> dict[str, float]:
        far, results = self.experiment.far, self.all_results
        if self.experiment.holds_threshold:
            results = self._with_baseline.evaluate_systems(None)
        return {
            name: r.detection.eer_threshold if far is None else r.detection.find_threshold(far=far)
            for name, r in results.items()
        }

    @cached_property
    def trial(self) -> TrialInspection | None:
        experiment = self._with_baseline
        return experiment.inspect_claim(self.snr, experiment.systems) if experiment.claim else None

    @cached_property
    def ubm_likelihoods(self) -> tuple[str, Array | None, Array | None]:
        """The first system that selects a UBM, with the log-likelihoods of the trial, (ubm_count,),
        and of the corpus, (test_count, ubm_count). If none does, the corpus's are None."""
        key, trial = "ubm_likelihoods", self.trial
        for name, result in self.results.items():
            if key in result.scores.details:
                of_trial = trial.scores[name].details[key][0] if trial else None
                return name, of_trial, result.scores.details[key]
        if trial is None:
            return _BANK_SYSTEM, None, None
        (segment,) = trial.get_run(_BANK_SYSTEM).segments
        return _BANK_SYSTEM, segment.cohort.models.compute_ubm_likelihoods(segment.tests)[0], None
