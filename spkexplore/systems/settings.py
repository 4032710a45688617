"""The models' parameters. The defaults are the thesis's."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from spkexplore.audio.noises import NOISES, load_noise
from spkexplore.audio.profiles import SNR_RANGE
from spkexplore.audio.sound import NARROW_RATE, WIDE_RATE, Audio
from spkexplore.errors import InputError, require_between
from spkexplore.units import Decibels, Hertz, Seconds


@dataclass(frozen=True)
class Settings:
    """Settings shared by every system.

    Attributes
    ----------
    mixtures : Gaussians in each UBM.
    relevance : The frame count at which a mixture's data and its prior have equal weight.
    top_k : Mixtures scored for each frame.
    cohort_size : Speakers in a normalisation's cohort; None is each one's own default.
    estimate_seconds : Length of each trial's noise estimate.
    bank_snrs, bank_noise, bank_clean : The UBM bank's SNRs and noise, and whether the clean
        UBM joins it.
    small_mixtures : Size of a codebook or a decoupled GMM.
    rate : 8000 analyses a corpus at telephone bandwidth; None keeps its own rate.
    seed : Fixes every noise segment, and so the result.
    """

    mixtures: int = 128
    relevance: float = 16.0
    top_k: int = 5
    cohort_size: int | None = None
    estimate_seconds: Seconds = 0.2
    bank_snrs: tuple[Decibels, ...] = (15.0, 10.0, 5.0, 0.0)
    bank_noise: str | Audio = "white"
    bank_clean: bool = False
    small_mixtures: int = 32
    rate: Hertz | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "bank_snrs", tuple(map(float, np.atleast_1d(self.bank_snrs))))
        if not (isinstance(self.bank_noise, str) and self.bank_noise in NOISES):
            object.__setattr__(self, "bank_noise", load_noise(self.bank_noise))
        for name in ("mixtures", "top_k", "cohort_size", "small_mixtures", "seed"):
            if (value := getattr(self, name)) is not None:
                if not float(value).is_integer():
                    raise InputError(f"{name} must be an integer, got {value}.")
                object.__setattr__(self, name, int(value))
        require_between("mixtures", self.mixtures, 1, 2048)
        require_between("relevance", self.relevance, 0.1, 10_000)
        require_between("top_k", self.top_k, 1, 2048)
        require_between("estimate_seconds", self.estimate_seconds, 0.02, 60)
        require_between("small_mixtures", self.small_mixtures, 1, 256)
        require_between("seed", self.seed, 0, 2**32 - 1)
        require_between("The number of bank_snrs", len(self.bank_snrs) + self.bank_clean, 1, 24)
        if self.cohort_size is not None:
            require_between("cohort_size", self.cohort_size, 2, 100_000)
        for snr in self.bank_snrs:
            require_between("Each of bank_snrs", snr, *SNR_RANGE)
        if self.rate not in (None, NARROW_RATE, WIDE_RATE):
            raise InputError(f"rate must be 8000 or 16000, got {self.rate}.")

    @property
    def bank_levels(self) -> tuple[Decibels | None, ...]:
        """The SNR of each UBM in the bank; None is the clean one."""
        return (None, *self.bank_snrs) if self.bank_clean else self.bank_snrs


DEFAULT_SETTINGS = Settings()


def convert_to_json(value: Any) -> Any:
    """`value` as JSON types, with audio replaced by its name."""
    if isinstance(value, Audio):
        return value.name
    if is_dataclass(value):
        return {field.name: convert_to_json(getattr(value, field.name)) for field in fields(value)}
    return [convert_to_json(item) for item in value] if isinstance(value, tuple) else value
