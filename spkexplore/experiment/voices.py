"""Loading a user's recording for verification: checked for speech, with its channels kept apart."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spkexplore.audio.detection import require_speech
from spkexplore.audio.files import Source, load_channels, mix_down
from spkexplore.audio.multichannel import format_channel, separate_sources
from spkexplore.audio.sound import Audio
from spkexplore.corpus.recordings import Recording
from spkexplore.errors import InputError

type VoiceSource = Source | Recording


@dataclass(frozen=True, eq=False)
class MultichannelRecording(Recording):
    """A file whose channels hold different signals. `channels` has, by name, those that hold
    speech, and the recording's own samples are their mix."""

    channels: dict[str, Recording] = field(default_factory=dict, repr=False)


def _prepare_recording(audio: Audio, speaker: str) -> Recording:
    recording = Recording.from_audio(audio, speaker)
    require_speech(recording.audio)
    return recording


def load_voice(source: VoiceSource, *, name: str | None = None, speaker: str = "you") -> Recording:
    """Decode, check and level a user's recording, which is private to whoever holds it.

    Raises `InputError` if `source` cannot be read or none of its channels holds speech.
    """
    if isinstance(source, Recording):
        return source
    sources = separate_sources(load_channels(source, name=name))
    channels, messages = {}, []
    for channel, audio in sources.items():
        try:
            channels[channel] = _prepare_recording(audio, speaker)
        except InputError as error:
            messages.append(str(error))
    if not channels:
        raise InputError(messages[0])
    if len(sources) == 1:
        return next(iter(channels.values()))
    mix = Recording.from_audio(mix_down([sources[channel] for channel in channels]), speaker)
    return MultichannelRecording(
        mix.pcm, mix.rate, speaker, mix.name, mix.scopes, channels=channels
    )


def load_voices(sources: VoiceSource | Sequence[VoiceSource]) -> list[Recording]:
    """`load_voice` of one source or of each of several."""
    if isinstance(sources, str | bytes | os.PathLike | Audio | Recording):
        return [load_voice(sources)]
    return [load_voice(source) for source in sources]


def split_channels(recording: Recording) -> dict[str | None, Recording]:
    """The recordings to judge separately, by channel name. A single signal has the name None."""
    if not isinstance(recording, MultichannelRecording):
        return {None: recording}
    return {
        channel: replace(each, name=recording.name) for channel, each in recording.channels.items()
    }


def require_one_voice(recording: Recording) -> Recording:
    """Return `recording` for enrolment. A model of two people would accept both, so different
    speech on several channels raises `InputError`."""
    if not isinstance(recording, MultichannelRecording):
        return recording
    channels = split_channels(recording)
    if len(channels) > 1:
        names = " and ".join(format_channel(str(channel)) for channel in channels)
        raise InputError(
            f"{recording.name}: {names} hold different speech, so it is not clear whom to enrol. "
            "Export that person's channel as a mono file."
        )
    return replace(next(iter(channels.values())), speaker=recording.speaker)
