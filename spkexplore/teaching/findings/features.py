"""Headings of "From sound to features"."""

from collections.abc import Sequence

import numpy as np

from spkexplore.teaching.frame_analysis import FeatureMap, FrameAnalysis, VoiceActivity

_MIN_LEVEL_CHANGE = 1.0  # dB
_MIN_SPEECH_CHANGE = 2.0  # Percentage points of frames.
_INTACT_CORRELATION = 0.95


def describe_envelope_change(clean: FrameAnalysis, noisy: FrameAnalysis) -> str:
    """Compare the rise of the clean envelope's lowest and highest quarters."""
    rises = (noisy.envelope - clean.envelope)[np.argsort(clean.envelope)]
    valleys, *_, peaks = (float(quarter.mean()) for quarter in np.array_split(rises, 4))
    if np.abs(rises).mean() < _MIN_LEVEL_CHANGE:
        return "With little or no noise, this frame keeps its envelope"
    if valleys > max(peaks, 0) + _MIN_LEVEL_CHANGE:
        return f"Noise fills the valleys: they move {valleys:+z.0f} dB, the peaks {peaks:+z.0f} dB"
    return f"Noise moves this frame's envelope by {np.abs(rises).mean():.0f} dB on average"


def describe_vad_change(clean: VoiceActivity, noisy: VoiceActivity) -> str:
    """Say whether noise makes the VAD keep more frames."""
    change = noisy.speech_percent - clean.speech_percent
    if change >= _MIN_SPEECH_CHANGE:
        return "In noise, pauses pass for speech"
    if change <= -_MIN_SPEECH_CHANGE:
        return "In this noise, the detector keeps fewer frames"
    return "Here the detector keeps about as many frames as in silence"


def describe_feature_change(maps: Sequence[FeatureMap]) -> str:
    """Say which of the feature kinds stay correlated with their clean values."""
    intact = [each.kind for each in maps if each.mean_correlation >= _INTACT_CORRELATION]
    if len(intact) == len(maps):
        return "Both kinds of cepstrum are nearly untouched"
    return f"Only the {intact[0]}s are nearly untouched" if intact else "Neither cepstrum escapes"
