"""The interface of a simulated channel.

A channel maps float32 (sample_count,) at its `rate` to a new array of the same length, with no
delay and at about the same level. It is deterministic, given the recording's `noise_seed_index`.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from spkexplore.units import Samples


class Channel(ABC):
    """An audio transform that `parse_channel` builds from its `name`.

    Attributes
    ----------
    is_acoustic : It acts on the speech before the background noise joins it.
    filters_noise : It changes the spectrum of the background noise, so a noise estimate must pass
        through it too.
    """

    is_acoustic: ClassVar[bool] = False
    filters_noise: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str:
        """The canonical name, such as "opus:8k"."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The description to display, which says what is simulated."""

    @property
    def is_narrowband(self) -> bool:
        """Whether it removes everything above 4 kHz."""
        return False

    @abstractmethod
    def __call__(self, samples: Samples, noise_seed_index: int) -> Samples: ...
