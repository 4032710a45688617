"""`robust`: explainable parts, all adapted to the noise, and a calibrated score.

Its final score is a natural-log likelihood ratio. docs/robust.md gives the method.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from spkexplore.audio.sound import Audio, slice_circular
from spkexplore.compensation.estimates import compute_implied_snr
from spkexplore.compensation.power_pmc import FramePowers
from spkexplore.compensation.tracking import select_clearest_segments, track_noise
from spkexplore.corpus.dataset import AudioDataset
from spkexplore.features.front_end import FINE_MFCC, HOP
from spkexplore.systems.base import (
    ComposedSystem,
    EnrolmentData,
    FrameInspection,
    Pipeline,
    System,
)
from spkexplore.systems.gmm.scoring import score_frames
from spkexplore.systems.robust.calibration import THRESHOLD, calibrate_scores
from spkexplore.systems.robust.models import RobustConfig, RobustModels, build_models
from spkexplore.systems.settings import Settings
from spkexplore.units import Decibels, Samples

# A blind estimate above this SNR is not compensated for, so all clean tests share their models.
_MIN_CLEAN_SNR: Decibels = 27.0


@dataclass(frozen=True)
class _ReplaceSamples:
    samples: Samples

    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples:
        return self.samples


@dataclass(frozen=True)
class RobustSystem(System[RobustModels]):
    """Its details are the inputs of `compute_quality_measures`, averaged over any segments."""

    config: RobustConfig = field(default_factory=RobustConfig)
    name = "robust"

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> RobustModels:
        estimate = None if data.compensation else data.noise_estimate  # Add the noise only once.
        snr = compute_implied_snr(estimate.samples) if estimate else np.inf
        if not (estimate and data.is_blind and snr >= _MIN_CLEAN_SNR):
            return build_models(self.config, data.background, data.enrolment, estimate, settings)
        models = build_models(self.config, data.background, data.enrolment, None, settings)
        samples = slice_circular(estimate.samples, 0, estimate.rate // 2)
        floor = FramePowers.from_samples(samples, estimate.rate)
        return replace(models, space=replace(models.space, snr=snr, floor=floor))

    def split_test(self, test: AudioDataset, estimate: Audio) -> list[tuple[AudioDataset, Audio]]:
        noisy = test.load_samples(0)
        tracked = track_noise(noisy, test.rate) if self.config.tracking else None
        if tracked is None:
            return [(test, estimate)]
        return [
            (test.with_transforms(_ReplaceSamples(speech)), replace(estimate, samples=noise))
            for speech, noise in select_clearest_segments(noisy, tracked, test.rate)
        ]

    def inspect_frames(
        self, models: RobustModels, test: AudioDataset, model_index: int
    ) -> FrameInspection:
        powers = FramePowers.from_samples(test.load_samples(0), test.rate)
        frames, indices, _ = models.space.project_test(powers)
        return FrameInspection(
            indices * HOP + FINE_MFCC.frame / 2,
            frames,
            score_frames(models.speakers, frames, models.top_k),
            gmms=(models.space.ubm, models.speakers.get_model(model_index)),
        )


def build_robust_system(config: RobustConfig, title: str = "Robust") -> ComposedSystem:
    summary = (
        "Features, background model and speakers are all remade for the noise, and the score is "
        "a calibrated likelihood ratio."
    )
    pipeline = Pipeline(
        RobustSystem(config),
        norm="ct-norm",
        calibrate=calibrate_scores,
        match_channel=config.channel,
    )
    return ComposedSystem("robust", title, summary, pipeline, calibrated=True, threshold=THRESHOLD)


ROBUST = build_robust_system(RobustConfig())
