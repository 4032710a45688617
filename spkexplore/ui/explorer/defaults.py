"""The Explorer's opening view, which the server computes while it is idle."""

from spkexplore.audio.noises import load_noise
from spkexplore.corpus.loading import load_corpus
from spkexplore.experiment.condition import Condition
from spkexplore.systems.registry import resolve_systems
from spkexplore.ui.controls import DEFAULT_NOISE, DEFAULT_SNR, DEFAULT_SYSTEMS, SNR_STEPS
from spkexplore.ui.explorer.claim import Claim, sort_test_speakers
from spkexplore.ui.explorer.frames import ExplorerFrames
from spkexplore.ui.explorer.view import Experiment
from spkexplore.ui.playback import load_frame, peek_frame


def build_default_frames() -> ExplorerFrames:
    corpus = load_corpus()
    speaker = sort_test_speakers(corpus)[0]
    claim = Claim(corpus.test.of(speaker)[0], speaker, corpus.enrol.of(speaker))
    systems = resolve_systems(DEFAULT_SYSTEMS)
    return ExplorerFrames(
        Experiment(corpus, load_noise(DEFAULT_NOISE), Condition(), systems, claim)
    )


def compute_first_frame() -> None:
    load_frame(build_default_frames(), DEFAULT_SNR)


def compute_all_frames() -> None:
    frames, snrs = build_default_frames(), {step.value: step.snr for step in SNR_STEPS}
    for group in frames.list_fetch_groups():
        for value in group:
            if peek_frame(frames, snrs[value]) is None:
                load_frame(frames, snrs[value])
