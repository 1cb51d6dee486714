"""The array type, and arithmetic that several parts share."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


def whole_turns(angle: ArrayLike) -> Array:
    """The multiple of 2π that is nearest to each `angle`, in rad."""
    return math.tau * np.rint(np.divide(angle, math.tau))


def smoothing(step: float, time_constant: float) -> float:
    """The share of the way to its input that a first-order low-pass filter goes in `step` s."""
    return -math.expm1(-step / time_constant)
