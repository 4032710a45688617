"""The background HMM and the speaker models of the text-dependent systems, each trained once."""

from dataclasses import dataclass

import numpy as np

from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.corpus.recordings import Lexicon, Recording, Recordings
from spkexplore.errors import InputError
from spkexplore.features.framing import count_frames
from spkexplore.features.front_end import HOP
from spkexplore.features.hmm_front_end import FRAME_DURATION, extract_hmm_features
from spkexplore.models.hmm.graph import (
    Graph,
    Pronunciations,
    build_graph,
    build_phone_set,
    group_pronunciations,
    parse_transcript,
)
from spkexplore.models.hmm.model import Hmm
from spkexplore.models.hmm.speakers import adapt_speaker, compute_shift_covariance
from spkexplore.models.hmm.training import Phrase, retrain_in_noise, run_e_step, train_hmm
from spkexplore.runtime.memo import cache_on_disk, memoize
from spkexplore.runtime.threads import map_threads
from spkexplore.units import Array, Frames


def _parse_words(recording: Recording, pronunciations: Pronunciations) -> tuple[str, ...]:
    lengths = round(FRAME_DURATION * recording.rate), round(HOP * recording.rate)
    frame_count = count_frames(len(recording.pcm), *lengths)
    return parse_transcript(recording.name, recording.text, frame_count, pronunciations)


@memoize
def find_length_errors(recordings: Recordings, lexicon: Lexicon) -> dict[int, str]:
    """The error of each recording, by index, that is too short or too long for its valid text."""
    pronunciations, errors = group_pronunciations(lexicon), {}
    for index, recording in enumerate(recordings):
        words = (recording.text or "").upper().split()
        if words and all(word in pronunciations for word in words):
            try:
                _parse_words(recording, pronunciations)
            except InputError as error:
                errors[index] = str(error)
    return errors


@memoize
def build_graphs(recordings: Recordings, lexicon: Lexicon) -> list[Graph]:
    """The graph of each recording's text. An error names the first invalid recording."""
    if not lexicon:
        raise InputError(
            "The HMM systems need transcripts, and this corpus has no lexicon. Use the built-in "
            "digits, or a directory with transcripts.tsv and lexicon.txt."
        )
    pronunciations, phones = group_pronunciations(lexicon), build_phone_set(lexicon)
    return [
        build_graph(_parse_words(r, pronunciations), pronunciations, phones) for r in recordings
    ]


def _extract_features(dataset: AudioDataset) -> list[Frames]:
    return map_threads(
        lambda i: extract_hmm_features(dataset.load_samples(i), dataset.rate), range(len(dataset))
    )


@memoize
def extract_phrase_features(tests: AudioDataset) -> list[Frames]:
    """The feature vectors of each test, cached because several systems share them."""
    return _extract_features(tests)


def select_decodable(dataset: AudioDataset, lexicon: Lexicon) -> AudioDataset:
    """The recordings with a text that fits their length. If there are none, all of `dataset`, so
    that `build_graphs` reports the cause."""
    errors = find_length_errors(dataset.recordings, lexicon)
    indices = [i for i, each in enumerate(dataset.recordings) if each.text and i not in errors]
    return dataset.select(indices) if indices else dataset


def build_training_phrases(dataset: AudioDataset, lexicon: Lexicon) -> list[Phrase]:
    dataset = select_decodable(dataset, lexicon)
    graphs = build_graphs(dataset.recordings, lexicon)
    return list(map(Phrase, _extract_features(dataset), graphs, strict=True))


@memoize
@cache_on_disk
def train_background_hmm(
    background: AudioDataset, lexicon: Lexicon, noise: AudioTransform | None
) -> Hmm:
    """The slides' general speaker model: clean, or retrained with `noise` added to its speech."""
    clean = build_training_phrases(background, lexicon)
    if noise is None:
        return train_hmm(build_phone_set(lexicon), clean)
    noisy = build_training_phrases(background.with_transforms(noise), lexicon)
    return retrain_in_noise(train_background_hmm(background, lexicon, None), clean, noisy)


@dataclass(frozen=True, eq=False)
class SpeakerMeans:
    """`means` (model_count, state_count, component_count, feature_dim)."""

    means: Array


@memoize
@cache_on_disk
def adapt_speaker_means(
    background: AudioDataset,
    enrolment: AudioDataset,
    lexicon: Lexicon,
    noise: AudioTransform | None,
    relevance: float,
) -> SpeakerMeans:
    """MAP-adapt the background HMM to each model, with `noise` added to both sets of speech."""
    hmm = train_background_hmm(background, lexicon, noise)
    covariance = compute_shift_covariance(hmm)

    def adapt_model(dataset: AudioDataset) -> Array:
        statistics = run_e_step(hmm, build_training_phrases(dataset, lexicon)).statistics
        return adapt_speaker(hmm, statistics, covariance, relevance=relevance)

    groups = enrolment.with_transforms(noise).group_by_model()
    return SpeakerMeans(
        np.array(map_threads(adapt_model, groups, label="Adapting the phone models"))
    )
