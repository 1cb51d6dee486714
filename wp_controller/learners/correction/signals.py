"""Filters and interpolation. A signal has shape (joints, ticks), and rests beyond its ends."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from wp_controller.learners.correction.constants import CONSTANTS

DEGREE = 3


def derivatives(
    signal: np.ndarray,
    period: float,
    lead: float = 0.0,
    width: float = 0.0,
    count: int = DEGREE + 1,
) -> np.ndarray:
    """The smoothed signal and its derivatives `lead` s after each tick: (count, joints, ticks).

    They are those of a local cubic: a Savitzky-Golay filter with Gaussian weights. Their
    standard deviation is `width` s, or the usual smoothing if that is wider.
    """
    first, kernels = _kernels(period, lead, width)
    ticks = np.arange(first, first + signal.shape[1] + kernels.shape[1] - 1)
    padded = signal.take(ticks, axis=1, mode="clip")
    return np.array([[np.correlate(row, kernel) for row in padded] for kernel in kernels[:count]])


def smooth(signal: np.ndarray, period: float, width: float = 0.0) -> np.ndarray:
    """The signal through a low-pass filter without phase."""
    return derivatives(signal, period, width=width, count=1)[0]


def smooth_at(signal: np.ndarray, ticks: np.ndarray, period: float, width: float) -> np.ndarray:
    """As `smooth`, at a few ticks only: shape (joints, len(ticks))."""
    first, kernels = _kernels(period, 0.0, width)
    windows = ticks[:, None] + first + np.arange(kernels.shape[1])
    return signal.take(windows, axis=1, mode="clip") @ kernels[0]


@lru_cache(maxsize=64)
def _kernels(period: float, lead: float, width: float) -> tuple[int, np.ndarray]:
    """The first tick of the window, and the taps for each derivative."""
    width = max(width, CONSTANTS.smoothing, 0.7 * period)  # a cubic needs four ticks
    reach = 5 * width
    ticks = np.arange(math.ceil((lead - reach) / period), math.floor((lead + reach) / period) + 1)
    x = (ticks * period - lead) / width
    root_weight = np.exp(-(x**2) / 4)
    fit = np.linalg.pinv(np.vander(x, DEGREE + 1, increasing=True) * root_weight[:, None])
    scale = np.array([math.factorial(k) / width**k for k in range(DEGREE + 1)])
    return int(ticks[0]), scale[:, None] * fit * root_weight


def trailing_mean(signal: np.ndarray, ticks: float) -> np.ndarray:
    """The mean over the last `ticks` ticks, by the trapezium rule, of a signal that was zero."""
    total = np.cumsum(signal, axis=1) - signal / 2
    whole, part = int(ticks), ticks % 1
    length = signal.shape[1]
    mean = total.copy()
    for back, share in ((whole, 1 - part), (whole + 1, part)):
        mean[:, back:] -= share * total[:, : max(length - back, 0)]
    return mean / ticks


def interpolate(signal: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """The signal at fractional `ticks`, by a Catmull-Rom spline."""
    ticks = np.clip(ticks, 0, signal.shape[1] - 1)
    whole = ticks.astype(int)
    s = ticks - whole
    weights = (
        -s * (1 - s) ** 2 / 2,
        1 + s * s * (1.5 * s - 2.5),
        s * (0.5 + s * (2 - 1.5 * s)),
        -s * s * (1 - s) / 2,
    )
    result = np.zeros((len(signal), len(ticks)))
    for k, weight in enumerate(weights, start=-1):
        result += weight * signal.take(whole + k, axis=1, mode="clip")
    return result


def smoothstep(x: np.ndarray) -> np.ndarray:
    """0 below 0 and 1 above 1, with continuous slope and curvature."""
    x = np.clip(x, 0.0, 1.0)
    return x * x * x * (10 + x * (6 * x - 15))


def spread(length: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `length`."""
    return np.rint(np.linspace(0, length - 1, min(length, most))).astype(int)


def rms(signal: np.ndarray) -> float:
    """The root mean square over all joints and ticks."""
    return float(np.sqrt(np.mean(signal**2)))
