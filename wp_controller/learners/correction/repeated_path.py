"""Iterative learning control, for a path that is run more than once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.outline import Outline
from wp_controller.learners.correction.signals import interpolate, smooth


@dataclass(frozen=True)
class RepeatedPath:
    """A path with an offset of its own."""

    outline: Outline
    knots: np.ndarray  # (joints, knots), rad; the offset at the knots of the outline
    error: float  # rad, RMS of the last run
    averaged: int  # runs since the error last fell steeply
    runs: int

    @classmethod
    def start(cls, path: np.ndarray, period: float) -> RepeatedPath | None:
        """A path that has run once before, or None if it is too long to keep."""
        knots = 1 + math.ceil((path.shape[1] - 1) * min(period / CONSTANTS.knot_spacing, 1))
        if knots > CONSTANTS.knots:
            return None
        outline = Outline.of(path, period, knots)
        return cls(outline, np.zeros_like(outline.knots), error=0.0, averaged=0, runs=1)

    def offset(self, length: int, period: float) -> np.ndarray:
        """The offset at `length` ticks, shape (joints, length)."""
        return interpolate(self.knots, self.outline.knots_at_ticks(length, period))

    def updated(
        self,
        general: np.ndarray,
        applied: np.ndarray,
        step: np.ndarray,
        error: float,
        period: float,
    ) -> RepeatedPath:
        """The path after one more run. The arrays have shape (joints, ticks), in rad.

        The whole step is taken while the error falls steeply. After that the error is mostly
        noise, and the gain is that of a running mean (Kesten's rule).

        Args:
            general: The offset of the inverse model.
            applied: The offset in this run.
            step: The change of offset that would remove this run's error.
            error: The RMS of that error.
        """
        averaged = 1 if error < CONSTANTS.progress * self.error else self.averaged + 1
        gain = max(1 / averaged, CONSTANTS.least_gain)
        # The low-pass filter keeps the iteration stable where the model has the wrong phase.
        offset = general + smooth(applied - general, period) + gain * step
        knots = interpolate(offset, self.outline.ticks_at_knots(period)).astype(np.float32)
        return RepeatedPath(self.outline, knots, error, averaged, self.runs + 1)
