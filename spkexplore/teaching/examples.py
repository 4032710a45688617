"""The recordings that the lessons open with."""

from dataclasses import replace

from spkexplore.audio.files import Source, resample_audio
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.audio.profiles import Snr, SnrProfile
from spkexplore.audio.sound import Audio
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording

EXAMPLE_SPEAKER = "english-prompts"
# A fixed schedule, since the random `bursts` profile can leave a short recording without a burst.
TWO_BURSTS = SnrProfile("two-burst", ((18.0,) * 24 + (-12.0,) * 14) * 2 + (18.0,) * 24)


def get_example_speaker(corpus: Corpus) -> str:
    """Return `EXAMPLE_SPEAKER` if present, or else the first enrolled speaker with a test."""
    tested = [name for name in corpus.enrol.speakers if name in corpus.test.indices_by_speaker]
    return EXAMPLE_SPEAKER if EXAMPLE_SPEAKER in tested else tested[0]


def get_example_recording(speaker: str | None = None, corpus: Corpus | None = None) -> Recording:
    """Return up to 4 s of one speaker, at the reference level."""
    corpus = corpus or load_corpus()
    speaker = speaker or get_example_speaker(corpus)
    return (corpus.test.of(speaker) or corpus.enrol.of(speaker))[0].truncate(4.0)


def add_noise(recording: Recording, noise: Source, snr: Snr | None, *, seed: int = 0) -> Audio:
    """Add `noise` at `snr` dB (None: no noise), leaving the speech's level unchanged."""
    clean = recording.audio
    if snr is None:
        return clean
    source = resample_audio(load_noise(noise), clean.rate)
    samples = AddNoise(source, snr, seed)(clean.samples, recording.noise_seed_index)
    return replace(clean, samples=samples, scopes=clean.scopes | source.scopes)
