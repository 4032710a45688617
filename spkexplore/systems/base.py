"""The interface of a system: it enrols speakers and scores tests.

The engine (`experiment/engine.py`) does everything else, as the system's `Pipeline` describes.
Score matrices are (test_count, model_count). Rows follow the tests, columns follow
`enrolment.recordings.model_ids`, and a higher score favours the claim.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from spkexplore.audio.sound import Audio
from spkexplore.compensation.denoising import Denoiser
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.corpus.recordings import Lexicon, Recordings
from spkexplore.errors import InputError
from spkexplore.models.gmm import Gmm
from spkexplore.runtime.cache_key import CacheKey
from spkexplore.runtime.fingerprint import compute_fingerprint
from spkexplore.scoring.normalisation import Norm
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Frames, Seconds
lazy from spkexplore.systems.hmm.decoding import DecodedPhrase

IMPOSTOR_DURATION: Seconds = 3


@dataclass(frozen=True)
class EnrolmentData:
    """All that speaker models depend on, and so their cache key.

    Attributes
    ----------
    background : Clean speech of speakers who are neither enrolled nor tested.
    enrolment : The speech to enrol, after `compensation`.
    noise_estimate : A loop of the tests' noise, at its gain relative to the speech. None if the
        tests are clean, or the system's `uses_estimate` is False.
    lexicon : Pronunciations, for text-dependent systems.
    compensation : The transform that gave `enrolment` the tests' noise, if any.
    is_blind : `noise_estimate` comes from the test itself, so the test's level is unknown.
    """

    background: AudioDataset
    enrolment: AudioDataset
    noise_estimate: Audio | None = None
    lexicon: Lexicon = ()
    compensation: AudioTransform | None = None
    is_blind: bool = False

    @property
    def uncompensated_enrolment(self) -> AudioDataset:
        transforms = self.enrolment.transforms
        return replace(
            self.enrolment, transforms=transforms[:-1] if self.compensation else transforms
        )


@dataclass(frozen=True, eq=False)
class RawScores:
    """Scores before normalisation, with the intermediates that led to them.

    Attributes
    ----------
    values : (test_count, model_count).
    test_details : Arrays with one row for each test.
    model_details : Arrays with one value for each model.
    variants : (test_count,) which variant of the models scored each test, such as a UBM's index.
    """

    values: Array
    test_details: dict[str, Array] = field(default_factory=dict)
    model_details: dict[str, Array] = field(default_factory=dict)
    variants: Array | None = None


@dataclass(frozen=True, eq=False)
class Scores:
    """`raw` and `final` scores, (test_count, model_count), and `details` with a row for each test.

    The engine's details are `estimated_snr` (test_count,) in decibels, `norm_mean` and `norm_std`
    and, before a calibration, `normalised` and `cohort_margin`. Each system documents its own.
    """

    raw: Array
    final: Array
    details: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def combine(cls, parts: Sequence[Scores], reduce: Callable[[list[Array]], Array]) -> Scores:
        """Apply `reduce` to each array of `parts`: `np.concatenate` joins their tests."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            reduce([part.raw for part in parts]),
            reduce([part.final for part in parts]),
            {key: reduce([part.details[key] for part in parts]) for key in parts[0].details},
        )


@dataclass(frozen=True, eq=False)
class FrameInspection:
    """The frames of one trial.

    Attributes
    ----------
    times : (frame_count,) centres of the test's scored frames, in seconds.
    test_frames : (frame_count, feature_dim).
    frame_scores : (frame_count, model_count), if the system scores frame by frame.
    enrolment_frames : The feature vectors from which the claimed model was built.
    gmms : The UBM and the claimed model, if the system adapts a UBM's means.
    """

    times: Array
    test_frames: Frames
    frame_scores: Array | None = None
    enrolment_frames: Frames | None = None
    gmms: tuple[Gmm, Gmm] | None = None


class SpeakerModels(Protocol):
    def score_tests(self, tests: AudioDataset, /) -> RawScores | Array:
        """Score every test against every model: (test_count, model_count)."""


type Rescorer = Callable[[Array], Array]
# From a system's scores, those of its `fused_with`, and whether each model (model_count,) was
# recorded as the cohort was, to natural-log likelihood ratios.
type Calibrator = Callable[[Scores, Sequence[Scores], Array], Array]


@dataclass(frozen=True)
class Pipeline:
    """What the engine does around a `backend`, in this order.

    Attributes
    ----------
    compensation : Add the noise estimate (`pmc`) or the true noise (`matched`) to the enrolment.
    test_processing : Denoise the tests, or add the enrolment's noise to them (`bilateral`).
    rescore : A function of the raw score matrix.
    norm : The normalisation. With `pmc`, only `t-norm` leaves its cohort uncompensated.
    fused_with : Further systems, whose scores `calibrate` receives.
    match_channel : First of all, pass the enrolment, cohort and background through the channel
        estimated from the tests. The details then hold the fields of its `ChannelEstimate`.
    """

    backend: System[Any]
    compensation: Literal["none", "pmc", "matched"] = "none"
    test_processing: Literal["none", "bilateral"] | Denoiser = "none"
    rescore: Rescorer | None = None
    norm: Norm = "none"
    calibrate: Calibrator | None = None
    fused_with: tuple[System[Any], ...] = ()
    match_channel: bool = False


class _Default:
    """A computed default that an instance attribute or a dataclass field can override."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            raise AttributeError  # Otherwise a dataclass takes the descriptor as a default value.
        return self._compute(instance)


class System[Models: SpeakerModels = Any](ABC):
    """Base class of all systems. A subclass sets `name` and implements `enrol_speakers`.

    Attributes
    ----------
    title, summary : A label and one sentence, for pages and legends.
    uses_estimate : The models depend on `noise_estimate`. If False, one enrolment serves all tests.
    needs_transcripts : Every recording must have its text.
    calibrated : Final scores are natural-log likelihood ratios.
    threshold : The final score at or above which `verify` accepts.
    """

    name: str
    title: str = _Default(lambda system: system.name)  # type: ignore[assignment]
    summary: str = _Default(lambda system: "A user-defined system.")  # type: ignore[assignment]
    uses_estimate: bool = True
    needs_transcripts: bool = False
    calibrated: bool = False
    threshold: float | None = None

    @abstractmethod
    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> Models:
        """Build one model for each of `data.enrolment.recordings.model_ids`."""

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline(self)

    @property
    def fingerprint(self) -> str:
        """A digest of the system's present code and state, which is stable between processes."""
        return compute_fingerprint(self).digest

    @property
    def cache_key(self) -> CacheKey:
        return CacheKey(*compute_fingerprint(self)[:2])

    def score_impostors(
        self, models: Models, background: AudioDataset, variant: int
    ) -> RawScores | Array:
        """(impostor_count, model_count): scores of `background` speech, for Z-Norm and its kin."""
        return models.score_tests(background.split_recordings(IMPOSTOR_DURATION))

    def split_test(self, test: AudioDataset, estimate: Audio) -> list[tuple[AudioDataset, Audio]]:
        """Segments of one test with a blind `estimate`, each with its own estimate. The engine
        enrols, scores and normalises for each segment, and averages the results."""
        return [(test, estimate)]

    def find_unusable_recordings(self, recordings: Recordings, lexicon: Lexicon) -> dict[int, str]:
        """The reason for each recording, by index, that the system passes over. The trials of such
        a test are left out of the error rates."""
        return {}

    def inspect_frames(
        self, models: Models, test: AudioDataset, model_index: int
    ) -> FrameInspection | None:
        """The frames of one test against one model, if the system has frames."""
        return None

    def get_enrolment_transform(self, models: Models, test: AudioDataset) -> AudioTransform | None:
        """The transform, if any, that the system itself applies to the enrolment for one test."""
        return None

    def decode_tests(self, models: Models, tests: AudioDataset) -> Iterable[DecodedPhrase]:
        """Each test's words and SNR in time, if the system is text-dependent."""
        raise InputError("This system does not decode phrases. Use an HMM system, such as hmm.")

    def list_parts(self) -> dict[str, str]:
        """The title of each part of this system's own that may follow its name and a `+`."""
        return {}

    def with_part(self, part: str) -> System[Any]:
        """This system with one of `list_parts` swapped in."""
        raise NotImplementedError(f"{type(self).__name__} lists {part!r} but lacks with_part.")


@dataclass(frozen=True)
class ComposedSystem(System[Any]):
    """A named `Pipeline`. Every built-in system is one, and so is any system with a `+` part."""

    name: str
    title: str
    summary: str
    steps: Pipeline
    calibrated: bool = False
    threshold: float | None = None

    def __post_init__(self) -> None:
        steps = self.steps
        members = (steps.backend, *steps.fused_with)
        compensates = steps.compensation == "pmc" or steps.test_processing != "none"
        vars(self).update(
            uses_estimate=compensates or any(member.uses_estimate for member in members),
            needs_transcripts=any(member.needs_transcripts for member in members),
        )

    @property
    def pipeline(self) -> Pipeline:
        return self.steps

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> Any:
        return self.steps.backend.enrol_speakers(data, settings)
