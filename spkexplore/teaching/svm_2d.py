"""A two-dimensional SVM with NAP and M-Norm (Pillay 2010, section 4.1.2, Appendix B).

The points are simulated supervectors, with the UBM at the origin; the solver and both compensations
are the systems' own. Each compensation removes a dimension, so only one is applied at a time.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from spkexplore.errors import require_between
from spkexplore.models.gmm import Gmm
from spkexplore.models.supervectors import fit_nuisance_directions
from spkexplore.models.svm import SvmOptions, SvmSpace, train_svms
from spkexplore.runtime.memo import memoize
from spkexplore.scoring.metrics import build_detection
from spkexplore.units import Array

type Nuisance = Literal["channel", "length"]
COMPENSATIONS: dict[Nuisance, str] = {"channel": "NAP", "length": "M-Norm"}
_CLIENT = np.array([2.4, 0.0])
_CHANNEL = np.array([0.5, 0.75**0.5])
_ENROLMENT_DRAWS = {"channel": 2.1, "length": 0.8}  # An outlying channel; a long utterance.
_SPEAKER_COUNT, _UTTERANCE_COUNT, _TEST_COUNT = 10, 4, 30
_UBM = Gmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))


@dataclass(frozen=True, eq=False)
class ToySvm:
    """One client's SVM, f(x) = `weights` · x + `offset`.

    Attributes
    ----------
    enrolment, background : (2,) and (B, 2), the training points.
    support : (B,) whether each background point is a support vector.
    targets, impostors : (tests, 2), held-out points.
    nap_direction : (2,), the direction that NAP removed, if it was applied.
    """

    enrolment: Array
    background: Array
    support: Array
    targets: Array
    impostors: Array
    weights: Array
    offset: float
    nap_direction: Array | None

    @property
    def margin(self) -> float:
        """The margin's width, 2 / ‖weights‖."""
        return 2 / max(float(np.linalg.norm(self.weights)), 1e-9)

    @property
    def eer(self) -> float:
        return build_detection(self.targets @ self.weights, self.impostors @ self.weights).eer


def _apply_nuisance(
    speaker_means: Array, draws: Array, nuisance: Nuisance, strength: float
) -> Array:
    """Translate each point along the channel direction, or shrink it toward the UBM."""
    if nuisance == "channel":
        return speaker_means + 1.8 * strength * draws[:, None] * _CHANNEL
    return speaker_means * (1 - 0.47 * strength * (1 - draws[:, None]))


@memoize
def train_toy_svm(
    nuisance: Nuisance = "channel",
    strength: float = 0.8,
    *,
    compensate: bool = False,
    seed: int = 0,
) -> ToySvm:
    """Train under `nuisance` at `strength` (0 to 1); `compensate` applies NAP or M-Norm."""
    require_between("strength", strength, 0, 1)
    rng = np.random.default_rng(seed)
    angles = np.radians(np.linspace(35, 265, _SPEAKER_COUNT))
    speaker_means = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(
        1, 2, (_SPEAKER_COUNT, 1)
    )
    speaker_means[0] *= 2.4 / np.linalg.norm(speaker_means[0])  # An impostor close to the client.
    speakers = np.repeat(np.arange(_SPEAKER_COUNT), _UTTERANCE_COUNT)

    def sample_utterances(means: Array) -> Array:
        points = means + rng.normal(0, 0.1, means.shape)
        return _apply_nuisance(points, rng.uniform(-1, 1, len(means)), nuisance, strength)

    background, impostors = (
        sample_utterances(speaker_means[speakers]),
        sample_utterances(speaker_means[speakers]),
    )
    targets = sample_utterances(np.tile(_CLIENT, (_TEST_COUNT, 1)))
    enrolment = _apply_nuisance(
        _CLIENT[None], np.array([_ENROLMENT_DRAWS[nuisance]]), nuisance, strength
    )
    nap = compensate and nuisance == "channel"
    nap_directions = fit_nuisance_directions(background, speakers, 1) if nap else None
    options = SvmOptions("gsv", m_norm=compensate and nuisance == "length")
    space = SvmSpace(options, _UBM, 16.0, nuisance_directions=nap_directions)
    enrolment, background, targets, impostors = map(
        space.transform_supervectors, (enrolment, background, targets, impostors)
    )
    svm = train_svms(space, enrolment, background)
    weights = svm.positive_weights @ enrolment + svm.background_weights[0] @ background
    return ToySvm(
        enrolment[0],
        background,
        svm.background_weights[0] != 0,
        targets,
        impostors,
        weights,
        float(svm.offsets[0]),
        None if nap_directions is None else nap_directions[0],
    )
