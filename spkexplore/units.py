"""Type aliases for units and array shapes."""

from typing import Any

from numpy.typing import NDArray

type Seconds = float
type Decibels = float
type Hertz = int
type Band = tuple[float, float]  # Lower and upper edges, in hertz

type Array = NDArray[Any]
type Samples = Array  # float32, (sample_count,), full scale at ±1
type Frames = Array  # float32, (frame_count, feature_dim)
