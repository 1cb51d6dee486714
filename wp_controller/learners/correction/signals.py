"""Filters and interpolation. A signal has shape (joints, ticks), and rests beyond its ends.

`period` is the time between ticks, and it and every `width` and `lead` are in s.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.correction.constants import CONSTANTS

DEGREE = 3  # of the local polynomial, which gives derivatives up to the jerk
LONG_KERNEL = 128  # taps, from which filtering by FFT is quicker than a direct sum


def derivatives(
    signal: Array,
    period: float,
    lead: float = 0.0,
    width: float = 0.0,
    count: int = DEGREE + 1,
) -> Array:
    """The smoothed signal and its derivatives `lead` s after each tick: (count, joints, ticks).

    They are those of a local cubic: a Savitzky-Golay filter with Gaussian weights. Their
    standard deviation is `width` s, or the usual smoothing if that is wider.
    """
    first, kernels = _kernels(period, lead, width)
    ticks = np.arange(first, first + signal.shape[1] + kernels.shape[1] - 1)
    padded = signal.take(ticks, axis=1, mode="clip")
    filtered = np.empty((count, *signal.shape))
    for j, row in enumerate(padded):
        filtered[:, j] = _correlate(row, kernels[:count])
    return filtered


def smooth(signal: Array, period: float, width: float = 0.0) -> Array:
    """The signal through a low-pass filter without phase."""
    return derivatives(signal, period, width=width, count=1)[0]


def smooth_at(signal: Array, ticks: Indices, period: float, width: float) -> Array:
    """As `smooth`, at a few ticks only: shape (joints, len(ticks))."""
    first, kernels = _kernels(period, 0.0, width)
    windows = ticks[:, None] + first + np.arange(kernels.shape[1])
    return signal.take(windows, axis=1, mode="clip") @ kernels[0]


def _correlate(row: Array, kernels: Array) -> Array:
    """`np.correlate` with each kernel. A higher rate makes them longer, but no dearer a tick."""
    taps = kernels.shape[1]
    if taps < LONG_KERNEL:
        return np.array([np.correlate(row, kernel) for kernel in kernels])
    # Overlap-save: of each block's circular correlation, the first `step` values are exact.
    length, size = len(row) - taps + 1, 1 << (4 * taps).bit_length()
    step = size - taps + 1
    blocks = sliding_window_view(np.pad(row, (0, -length % step)), size)[::step]
    spectra = np.fft.rfft(blocks) * np.fft.rfft(kernels, size).conj()[:, None]
    return np.fft.irfft(spectra, size)[..., :step].reshape(len(kernels), -1)[:, :length]


@lru_cache(maxsize=64)
def _kernels(period: float, lead: float, width: float) -> tuple[int, Array]:
    """The first tick of the window, and the taps for each derivative."""
    width = max(width, CONSTANTS.smoothing, 0.7 * period)  # a cubic needs four ticks
    reach = 5 * width
    ticks = np.arange(math.ceil((lead - reach) / period), math.floor((lead + reach) / period) + 1)
    x = (ticks * period - lead) / width
    root_weight = np.exp(-(x**2) / 4)
    fit = np.linalg.pinv(np.vander(x, DEGREE + 1, increasing=True) * root_weight[:, None])
    scale = np.array([math.factorial(k) / width**k for k in range(DEGREE + 1)])
    return int(ticks[0]), scale[:, None] * fit * root_weight


def recent_mean(signal: Array, ticks: float) -> Array:
    """A first-order low-pass filter from zero, with a time constant of `ticks` ticks."""
    from scipy.linalg import lapack  # scipy.signal.lfilter is far slower to import

    decay = math.exp(-1 / ticks)
    bands = np.tile([1.0, -decay], (signal.shape[1], 1)).T  # of a lower triangular matrix
    mean = (1 - decay) * lapack.dtbtrs(bands, signal.T, uplo="L", diag="U")[0].T
    return mean - np.diff(mean, prepend=0) / 2  # the trapezium rule, so that any period will do


def interpolate(signal: Array, ticks: Array | Indices) -> Array:
    """The signal at fractional `ticks`, by a cubic spline."""
    from scipy import ndimage  # slow to import

    inside = [np.clip(ticks, 0, signal.shape[1] - 1)]
    return np.array([ndimage.map_coordinates(row, inside, float, mode="nearest") for row in signal])


def time_scale(path: Array, period: float) -> float:
    """The finest detail of a motion that its trial says much about, in s. Longer if it is slow."""
    least, most = CONSTANTS.time_scales
    _, speed, acceleration = derivatives(path, period, width=2 * least, count=3)
    pace = rms(speed) / (rms(acceleration) + CONSTANTS.resolution)
    return float(np.clip(CONSTANTS.detail * pace, least, most))


def spread(length: int, most: int) -> Indices:
    """At most `most` evenly spaced indices below `length`."""
    return np.rint(np.linspace(0, length - 1, min(length, most))).astype(int)


def rms(signal: Array) -> float:
    """The root mean square over all joints and ticks."""
    return float(np.sqrt(np.mean(signal**2)))


def single(signal: Array) -> Array:
    """The signal in single precision, which halves a snapshot."""
    return cast(Array, signal.astype(np.float32))
