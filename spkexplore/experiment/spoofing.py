"""Spoofing trials: audio derived from a speaker's recordings, scored against that speaker's model.

The attacks are simulated, and no system here has a countermeasure.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spkexplore.audio.channels import parse_channels
from spkexplore.corpus.recordings import Corpus, Recording, Recordings
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.experiment.result import Result
from spkexplore.features.resynthesis import resynthesise
from spkexplore.runtime.memo import memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.systems.base import System
from spkexplore.systems.settings import DEFAULT_SETTINGS, Settings
from spkexplore.units import Array, Seconds

type Attack = Literal["replay", "resynthesis"]
ATTACKS: dict[Attack, str] = {
    "replay": "enrolment speech through a simulated room and a simulated cheap microphone",
    "resynthesis": "test speech resynthesised from its LPC filters at a constant pitch",
}
MAX_TRIAL_COUNT = 100
_MAX_DURATION: Seconds = 5.0
_REPLAY_CHANNELS = ("room:0.3", "microphone")


@dataclass(frozen=True, eq=False)
class SpoofingResult:
    """The `result` on a corpus whose tests are attacks, each labelled with its victim."""

    attack: Attack
    result: Result

    @property
    def scores(self) -> Array:
        """The attacks' scores against their victims' models, in the order of the tests."""
        return self.result.scores.final[self.result.is_target].astype(np.float64)

    def compute_accept_rate(self, threshold: float) -> float:
        """Return the percentage of attacks that score at or above `threshold`."""
        return 100 * float(np.mean(self.scores >= threshold))


@memoize
def _synthesise_attack(recording: Recording, attack: Attack) -> Array:
    """Return the attack's PCM samples, at the reference level."""
    audio = recording.audio
    if attack == "resynthesis":
        audio = resynthesise(audio, "buzz")
    else:
        for channel in parse_channels(_REPLAY_CHANNELS, rate=audio.rate):
            audio = replace(audio, samples=channel(audio.samples, recording.noise_seed_index))
    return Recording.from_audio(audio, recording.speaker).pcm


def build_attack_corpus(corpus: Corpus, attack: Attack) -> Corpus:
    """Replace the tests by up to `MAX_TRIAL_COUNT` attacks, spread over the enrolled speakers."""
    sources = corpus.enrol if attack == "replay" else corpus.test
    groups = [sources.of(speaker) for speaker in corpus.enrol.speakers]
    interleaved = [
        group[index] for index in range(MAX_TRIAL_COUNT) for group in groups if index < len(group)
    ]

    def build_attack(source: Recording) -> Recording:
        source = source.truncate(_MAX_DURATION)
        return replace(source, pcm=_synthesise_attack(source, attack), model_id=None)

    tests = map_threads(build_attack, interleaved[:MAX_TRIAL_COUNT], label="Making the attacks")
    return replace(corpus, test=Recordings(tests), trials=None, can_join_tests=False)


def evaluate_attack(
    corpus: Corpus,
    condition: Condition,
    system: str | System,
    attack: Attack,
    settings: Settings = DEFAULT_SETTINGS,
) -> SpoofingResult:
    """Score one kind of `attack`. Its audio passes through `condition`, as any test does."""
    (result,) = evaluate(build_attack_corpus(corpus, attack), condition, system, settings).values()
    return SpoofingResult(attack, result)
