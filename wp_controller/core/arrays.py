"""The array types, and arithmetic that several parts share."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def whole_turns(angle: ArrayLike) -> Array:
    """The multiple of 2π that is nearest to each `angle`, in rad, in the same shape.

    `angle - whole_turns(angle)` wraps an angle to between -π and π.
    """
    return math.tau * np.rint(np.divide(angle, math.tau))


def smoothing(step: float, time_constant: float) -> float:
    """The share of the way to its input that a first-order low-pass filter goes in `step` s."""
    return -math.expm1(-step / time_constant)


def smoothstep(x: Array) -> Array:
    """The minimum-jerk rise from 0 to 1 as each `x` goes from 0 to 1. It is level outside that."""
    x = np.clip(x, 0.0, 1.0)
    return x**3 * (10 - 15 * x + 6 * x**2)
