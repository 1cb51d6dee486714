"""The frequencies at which a loop is probed and judged, and its elements there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wp_controller.core.arrays import Array, Indices, smoothstep
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.loop import PidLoop

TINY = 1e-30  # keeps a signal without any noise from dividing by 0

Complex = NDArray[Any]  # numpy's stubs lose track of which arrays are complex


class Frequencies:
    """Frequencies of a sampled loop. Every array has the shape (frequencies, 1).

    Attributes:
        hertz: The frequencies in Hz.
        s: The Laplace variable, as central differences see it.
        rate: The response of a backward difference over one period, in 1/s.
    """

    def __init__(self, hertz: NDArray[np.floating], period: float) -> None:
        self.hertz = hertz[:, None]
        self.omega = 2 * np.pi * self.hertz
        self.s = 2j * np.sin(self.omega * period / 2) / period
        self.rate = -np.expm1(-1j * self.omega * period) / period

    def __len__(self) -> int:
        return len(self.hertz)

    def lagged(self, delay: Array | float, lag: Array | float) -> Complex:
        """The response of a delay and a first-order lag in s, each (n,): (frequencies, n)."""
        return np.exp(-1j * self.omega * delay) / (1 + lag * self.rate)

    def kernel(self, others: Frequencies, width: float) -> Array:
        """Gaussian weights in log frequency, with a peak of 1, shape (these, others)."""
        return np.exp(-0.5 * (np.log(self.hertz / others.hertz.T) / width) ** 2)

    def interpolate(self, others: Frequencies, values: Array) -> Array:
        """Values of the shape (others, columns) at these frequencies: (these, columns)."""
        here, there = np.log(self.hertz[:, 0]), np.log(others.hertz[:, 0])
        return np.column_stack([np.interp(here, there, column) for column in values.T])


def harmonics(ticks: int, period: float) -> Frequencies:
    """Those of the Fourier transform of so many ticks, without the mean."""
    return Frequencies(np.fft.rfftfreq(ticks, period)[1:], period)


def band(loop: PidLoop) -> tuple[float, float]:
    """The probe's lowest and highest frequency, in Hz. A wave needs four samples."""
    return CONSTANTS.lowest_frequency, min(CONSTANTS.highest_frequency, 0.25 / loop.row_period)


def cycle(loop: PidLoop) -> int:
    """The number of ticks after which a probe repeats."""
    return loop.ticks // math.ceil(loop.duration / CONSTANTS.longest_cycle)


def probe_lines(loop: PidLoop) -> tuple[Indices, Frequencies]:
    """The harmonics of the cycle that a probe contains, by number and by frequency."""
    hertz = np.fft.rfftfreq(cycle(loop), loop.period)
    low, high = band(loop)
    numbers = np.flatnonzero((hertz >= low) & (hertz <= high))
    return numbers, Frequencies(hertz[numbers], loop.period)


def grid(loop: PidLoop) -> Frequencies:
    """From nearly 0 to the Nyquist frequency, and finest where a loop can go unstable."""
    low, high = band(loop)
    corners = np.log([0.01, low / 2, 1.5 * high, 0.499 / loop.period])
    steps = CONSTANTS.grid_step * np.array([6, 1, 3])
    parts = [np.arange(*span) for span in zip(corners, corners[1:], steps, strict=False)]
    return Frequencies(np.exp(np.concatenate([*parts, corners[-1:]])), loop.period)


def fade(ticks: int, period: float) -> Array:
    """A window that rises from 0 and falls to 0 with no speed or acceleration, shape (ticks, 1)."""
    from_end = np.minimum(np.arange(ticks), np.arange(ticks)[::-1])
    return smoothstep((from_end - 1) * period / CONSTANTS.fade_time)[:, None]


def detrended(signal: Array) -> Array:
    """Each column of (ticks, columns) less the line between its ends, so that it wraps round."""
    return signal - np.linspace(signal[0], signal[-1], len(signal))
