"""The Demo's frames for the live noise slider: all that changes with the noise level."""

from dataclasses import dataclass

from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Corpus
from spkexplore.teaching.findings import demo as findings
from spkexplore.teaching.scenarios import Scenario, build_demo_sounds, run_demo
from spkexplore.ui.demo.markup import format_error_rates, format_verdict
from spkexplore.ui.playback import Frame, build_html_part, build_sounds_part
from spkexplore.units import Decibels

_SOUND_LABELS = {
    "enrolment": "The sign-up, as stored",
    "noisy enrolment": "With the noise added",
    "noisy call": "The call",
}
CALL_INDEX = list(_SOUND_LABELS).index("noisy call")


@dataclass(frozen=True)
class DemoSounds:
    """The `SoundSource` of one example caller, who is the same at every SNR."""

    corpus: Corpus
    scenario: Scenario

    def build_sounds(self, snr: Decibels | None) -> dict[str, Audio]:
        sounds = build_demo_sounds(self.corpus, self.scenario, snr)
        return {label: sounds[name] for name, label in _SOUND_LABELS.items()}


@dataclass(frozen=True)
class DemoFrames(DemoSounds):
    """A `FrameSource`. `attempt_count` is the number of target trials each day."""

    attempt_count: int

    def build_frame(self, snr: Decibels | None) -> Frame:
        demo = run_demo(self.corpus, self.scenario, snr)
        sounds = {label: demo.sounds[name] for name, label in _SOUND_LABELS.items()}
        call = {"What the system hears": demo.sounds["noisy call"]}
        frame: Frame = {
            "heading:noisy": findings.describe_noisy(demo),
            "heading:compensated": findings.describe_compensated(demo),
            "heading:gain": findings.describe_gain(demo, self.attempt_count),
            "sounds": build_sounds_part(sounds, column_count=3, height=110),
            "call": build_sounds_part(call, column_count=1, height=110),
        }
        for name, point in zip(
            ("quiet", "noisy", "compensated"), demo.operating_points, strict=True
        ):
            is_accepted = point.is_accepted(demo.target_test, demo.speaker)
            frame[f"verdict:{name}"] = build_html_part(format_verdict(is_accepted))
            frame[f"rates:{name}"] = build_html_part(format_error_rates(point))
        return frame
