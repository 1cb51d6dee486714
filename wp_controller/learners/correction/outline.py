"""Recognising a path, however it is sampled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.signals import interpolate


@dataclass(frozen=True)
class Outline:
    """A path at evenly spaced knots."""

    duration: float  # s
    knots: np.ndarray  # (joints, knots), rad

    @classmethod
    def of(cls, path: np.ndarray, period: float, knots: int) -> Outline:
        """The outline of a path of shape (joints, ticks), with at least two ticks."""
        last = path.shape[1] - 1
        return cls(last * period, interpolate(path, np.linspace(0, last, knots)).astype(np.float32))

    def knots_at_ticks(self, length: int, period: float) -> np.ndarray:
        """Where the first `length` ticks fall among the knots."""
        return np.arange(length) * period * (self.knots.shape[1] - 1) / self.duration

    def ticks_at_knots(self, period: float) -> np.ndarray:
        """Where the knots fall among the ticks."""
        return np.linspace(0, self.duration / period, self.knots.shape[1])

    def matches(self, path: np.ndarray, period: float) -> bool:
        """Whether `path`, shape (joints, ticks), has this duration and these positions."""
        slack = 2 * max(period, CONSTANTS.knot_spacing)
        if abs((path.shape[1] - 1) * period - self.duration) > slack:
            return False
        tolerance = CONSTANTS.same_path * np.ptp(self.knots, axis=1).max() + CONSTANTS.resolution
        # A glance at a few knots spares most other paths the full comparison.
        few = slice(None, None, 1 + self.knots.shape[1] // 8)
        glance = interpolate(path, self.ticks_at_knots(period)[few]) - self.knots[:, few]
        if np.abs(glance).max() > 4 * tolerance:
            return False
        if path.shape[1] < self.knots.shape[1]:
            gap = interpolate(self.knots, self.knots_at_ticks(path.shape[1], period)) - path
        else:
            gap = interpolate(path, self.ticks_at_knots(period)) - self.knots
        return bool(np.abs(gap).max() <= tolerance)
