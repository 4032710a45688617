"""Data-driven parallel model combination (Pillay 2010, sections 3.4.1 and 5.1).

The test's noise is added to the enrolment waveform, and the model is adapted again. Deltas and
VAD therefore need no approximation.
"""

from dataclasses import dataclass

import numpy as np

from spkexplore.audio.sound import Audio
from spkexplore.runtime.cache_key import derive_seed
from spkexplore.runtime.kernels import kernel, make_read_only_view
from spkexplore.units import Array, Samples


@dataclass(frozen=True)
class AddEstimate:
    """An audio transform that adds a looped noise `estimate`.

    The offset into the loop is derived from `seed`, `copy` and the recording's noise seed index.
    """

    estimate: Audio
    seed: int = 0
    copy: int = 0

    def __call__(self, speech: Samples, noise_seed_index: int) -> Samples:
        start = derive_seed(self.seed, "estimate", self.copy, noise_seed_index)
        return add_circular(speech[None], self.estimate.samples[None], start)[0]


def add_circular(signal: Array, loop: Array, start: int) -> Array:
    """Add `loop`, repeated along its last axis from index `start`, to `signal`.

    Both are (row_count, length), with any two lengths. The result is float32.
    """
    signal, loop = (make_read_only_view(np.asarray(each, np.float32)) for each in (signal, loop))
    return _add_circular(signal, loop, start % loop.shape[1])


@kernel
def _add_circular(signal: Array, loop: Array, start: int) -> Array:
    out = np.empty(signal.shape, np.float32)
    for row in range(len(signal)):
        position, offset = 0, start
        while position < signal.shape[1]:
            clean, added, total = signal[row, position:], loop[row, offset:], out[row, position:]
            for t in range(min(len(clean), len(added))):
                total[t] = clean[t] + added[t]
            position, offset = position + len(added), 0
    return out
