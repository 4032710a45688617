"""Noise estimates: from the start of each test's noise, or blind.

An estimate is a loop of noise at the gain that it has beside speech at the reference level, so
adding it to a clean recording reproduces the test's SNR.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from spkexplore.audio.level import REFERENCE_POWER, compute_active_level
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.profiles import SnrProfile
from spkexplore.audio.sound import Audio, compute_block_powers, compute_power, crossfade_loop
from spkexplore.corpus.recordings import Recordings
from spkexplore.runtime.cache_key import compute_cache_key
from spkexplore.runtime.memo import memoize
from spkexplore.units import Decibels, Hertz, Samples, Seconds

type EstimateKind = Literal["pooled", "per-trial", "blind"]
ESTIMATES: dict[EstimateKind, str] = {
    "pooled": "The start of every trial's noise, joined: one set of models for a known site.",
    "per-trial": "The start of this trial's noise: new models for every trial, as in the thesis.",
    "blind": "Only the noisy recording, as with a user's own.",
}
_QUIET_BLOCK_SECONDS: Seconds = 0.04
_QUIET_FRACTION = 0.15
_MAX_RISE_ABOVE_FLOOR: Decibels = 4.0
MIN_SNR: Decibels = -15.0


@memoize
def _join_leading_noise(noise: AddNoise, recordings: Recordings, seconds: Seconds) -> Samples:
    max_length = round(seconds * noise.noise.rate)
    segments = [
        noise.generate_noise(len(r.pcm), r.noise_seed_index, max_length=max_length)
        for r in recordings
    ]
    return crossfade_loop(segments, noise.noise.rate)


def estimate_leading_noise(noise: AddNoise, recordings: Recordings, seconds: Seconds) -> Audio:
    """The first `seconds` of the noise added to each of `recordings`, joined (section 5.1.1)."""
    if isinstance(noise.snr, SnrProfile):
        samples = _join_leading_noise(noise, recordings, seconds)
    else:  # One cached loop serves every constant SNR.
        loop_at_0_db = _join_leading_noise(replace(noise, snr=0.0), recordings, seconds)
        samples = loop_at_0_db * np.float32(10 ** (-noise.snr / 20))
    cache_key = compute_cache_key("leading noise", noise, recordings, seconds)
    estimate = Audio(samples, noise.noise.rate, "estimate", cache_key.scopes)
    vars(estimate)["cache_key"] = cache_key  # Avoids hashing the samples.
    return estimate


def compute_reference_gain(noisy: Samples, noise_power: float, rate: Hertz) -> float:
    """The gain that would put the speech within `noisy` at the reference level."""
    speech_power = (compute_power(noisy) - noise_power) / max(
        compute_active_level(noisy, rate).activity, 0.01
    )
    return (REFERENCE_POWER / max(speech_power, noise_power * 10 ** (MIN_SNR / 10))) ** 0.5


def estimate_blind_noise(noisy: Samples, rate: Hertz) -> Samples:
    """A blind estimate: the recording's pauses, up to 15% of it. It does not depend on the gain."""
    block_size = round(_QUIET_BLOCK_SECONDS * rate)
    # Rank by the power with and without pre-emphasis, since low-frequency noise can mask speech.
    log_power = np.log(compute_block_powers(noisy, block_size) + 1e-30)
    log_power += np.log(compute_block_powers(np.diff(noisy, prepend=noisy[0]), block_size) + 1e-30)
    order = np.argsort(log_power, kind="stable")[: max(round(_QUIET_FRACTION * len(log_power)), 1)]
    # Continuous speech has fewer pauses than that, so drop the blocks well above the floor.
    floor = log_power[order[len(order) // 8]]
    quietest = np.sort(
        order[log_power[order] <= floor + 2 * np.log(10 ** (_MAX_RISE_ABOVE_FLOOR / 10))]
    )
    noise = crossfade_loop(
        [noisy[block * block_size : (block + 1) * block_size] for block in quietest], rate
    )
    return noise * np.float32(compute_reference_gain(noisy, compute_power(noise), rate))


def compute_implied_snr(estimate: Samples) -> Decibels:
    """The SNR in dB of reference-level speech in the noise `estimate`."""
    return float(10 * np.log10(REFERENCE_POWER / max(compute_power(estimate), 1e-13)))
