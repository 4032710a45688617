"""The choices that define a GMM system, and the UBMs that follow from them."""

from dataclasses import dataclass, field
from typing import Literal

from spkexplore.audio.files import resample_audio
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.compensation.ubms import train_ubm
from spkexplore.errors import InputError
from spkexplore.features.front_end import LPCC, FrontEnd
from spkexplore.models.gmm import Gmm
from spkexplore.models.svm import SvmOptions
from spkexplore.systems.base import EnrolmentData
from spkexplore.systems.settings import Settings
from spkexplore.units import Decibels, Hertz


@dataclass(frozen=True)
class GmmConfig:
    """
    Attributes
    ----------
    ubm : The `clean` one, the likeliest of a `bank`, or one `retrained` on background speech
        with the enrolment's compensation.
    enrol_in_bank_noise : Add the chosen UBM's noise to the enrolment.
    model : MAP of the means, MAP of all parameters, a decoupled GMM, a codebook or an SVM.
    alignments : For `map`: computed `fresh`, only for the means that the tests need
        (`on-demand`), or `stored` from the bank's noise, for all mixtures or the top K.
    pooling : The `mean` over frames, or that with the lowest frame scores `pruned`.
    """

    ubm: Literal["clean", "bank", "retrained"] = "clean"
    enrol_in_bank_noise: bool = False
    model: Literal["map", "map-all", "decoupled", "vq", "svm"] = "map"
    alignments: Literal["fresh", "on-demand", "stored", "stored-top"] = "fresh"
    pooling: Literal["mean", "pruned"] = "mean"
    front_end: FrontEnd = LPCC
    svm: SvmOptions = field(default_factory=SvmOptions)

    def __post_init__(self) -> None:
        if self.model != "map" and self.alignments != "fresh":
            raise InputError(
                f"{self.alignments} alignments need MAP of the means, not {self.model}."
            )
        if self.model == "svm" and self.pooling != "mean":
            raise InputError("an SVM scores whole utterances, so no frame can be pruned.")


def build_bank_noise(settings: Settings, snr: Decibels | None, rate: Hertz) -> AddNoise | None:
    """The noise of the bank's UBM for `snr`. The clean UBM, whose `snr` is None, has none."""
    if snr is None:
        return None
    return AddNoise(resample_audio(load_noise(settings.bank_noise), rate), snr, settings.seed)


def get_ubm(
    config: GmmConfig, data: EnrolmentData, settings: Settings, bank_snr: Decibels | None = None
) -> Gmm:
    """The system's UBM, or its bank's for `bank_snr`."""
    noise = build_bank_noise(settings, bank_snr, data.background.rate)
    transform = data.compensation if config.ubm == "retrained" else noise
    background = data.background.with_transforms(transform)
    return train_ubm(background, config.front_end, settings.mixtures)


def get_enrolment_noise(
    config: GmmConfig, settings: Settings, bank_snr: Decibels | None, rate: Hertz
) -> AddNoise | None:
    """The noise that the system itself adds to the enrolment, and to impostors to match it."""
    return build_bank_noise(settings, bank_snr, rate) if config.enrol_in_bank_noise else None
