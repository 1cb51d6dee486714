"""Iterative learning control, for a path that is run more than once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.inverse_model import InverseModel
from wp_controller.learners.correction.signals import interpolate, rms, single, smooth, time_scale


@dataclass(frozen=True)
class Outline:
    """A path at evenly spaced knots."""

    duration: float  # s
    knots: Array  # (joints, knots), rad

    @classmethod
    def of(cls, path: Array, period: float, knots: int) -> Outline:
        """The outline of a path of shape (joints, ticks), with at least two ticks."""
        last = path.shape[1] - 1
        return cls(last * period, single(interpolate(path, np.linspace(0, last, knots))))

    def knots_at_ticks(self, length: int, period: float) -> Array:
        """Where the first `length` ticks fall among the knots, as fractional indices: (length,)."""
        return np.arange(length) * period * (self.knots.shape[1] - 1) / self.duration

    def ticks_at_knots(self, period: float) -> Array:
        """Where the knots fall among the ticks, as fractional indices: (knots,)."""
        return np.linspace(0, self.duration / period, self.knots.shape[1])

    def matches(self, path: Array, period: float) -> bool:
        """Whether `path`, shape (joints, ticks), has this duration and these positions."""
        slack = 2 * max(period, CONSTANTS.knot_spacing)
        if abs((path.shape[1] - 1) * period - self.duration) > slack:
            return False
        tolerance = CONSTANTS.same_path * np.ptp(self.knots, axis=1).max() + CONSTANTS.resolution
        if path.shape[1] < self.knots.shape[1]:
            gap = interpolate(self.knots, self.knots_at_ticks(path.shape[1], period)) - path
        else:
            gap = interpolate(path, self.ticks_at_knots(period)) - self.knots
        return bool(np.abs(gap).max() <= tolerance)


@dataclass(frozen=True)
class RepeatedPath:
    """A path with an offset of its own."""

    outline: Outline
    knots: Array  # (joints, knots), rad; the offset at the knots of the outline
    error: float  # rad, RMS of the last run
    averaged: int  # runs since the error last fell steeply
    runs: int

    @classmethod
    def start(cls, path: Array, period: float) -> RepeatedPath | None:
        """A path (joints, ticks) that has run once before, or None if it is too long to keep."""
        knots = 1 + math.ceil((path.shape[1] - 1) * min(period / CONSTANTS.knot_spacing, 1))
        if knots > CONSTANTS.knots:
            return None
        outline = Outline.of(path, period, knots)
        return cls(outline, np.zeros_like(outline.knots), error=0.0, averaged=0, runs=1)

    def offset(self, length: int, period: float) -> Array:
        """The offset at `length` ticks, shape (joints, length)."""
        return interpolate(self.knots, self.outline.knots_at_ticks(length, period))

    def updated(
        self,
        model: InverseModel,
        path: Array,
        command: Array,
        measured: Array,
        period: float,
    ) -> RepeatedPath:
        """The path after one more run. The arrays have shape (joints, ticks), in rad.

        Each run suggests a better offset, which is taken whole while the error falls steeply.
        After that the error is mostly noise, so the suggestions are averaged (Kesten's rule).
        """
        error = rms(path - measured)
        averaged = 1 if error < CONSTANTS.progress * self.error else self.averaged + 1
        gain = max(1 / averaged, CONSTANTS.least_gain)
        # The Q filter is twice as wide as the learning filter. Above the frequencies of the path
        # the model's phase is a guess, and a wrong one would build up an oscillation.
        width, general = time_scale(path, period), model.offset(path, period)
        better = general + smooth(command - path - general, period, width)
        better += model.update(path - measured, period, width / 2)
        step = interpolate(better, self.outline.ticks_at_knots(period)) - self.knots
        knots = single(self.knots + gain * step)
        return RepeatedPath(self.outline, knots, error, averaged, self.runs + 1)
