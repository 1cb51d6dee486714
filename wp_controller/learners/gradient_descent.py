"""Stochastic gradient descent with bounds, a limit on the step, and a retreat from trips."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.learners.steps import Step

FENCE_TRIALS = 20  # completed trials for which the way towards a trip stays closed


class GradientDescent:
    """The point `x`, which moves once for each `batch` of gradient estimates.

    It stays within the bounds, and no coordinate moves by more than `max_step` at once.
    Points, trials and gradients have the shape (coordinates,).
    """

    SAVED = fields("x", "safe", "completions", "fence", "fence_left", "step", "total", "count")

    def __init__(
        self, start: Array, lower: Array, upper: Array, step: Step, batch: int, max_step: float
    ) -> None:
        self._lower = lower
        self._upper = upper
        self._batch = batch
        self._max_step = max_step
        self.x = start
        self.safe, self.completions = start, 0  # the mean of the trials that completed
        self.fence, self.fence_left = np.zeros_like(start), 0  # a unit vector towards the last trip
        self.step = step
        self.total, self.count = np.zeros_like(start), 0

    def add(self, gradient: Array) -> None:
        """Take in one estimate. One that overflowed is left out."""
        if not np.isfinite(gradient).all():
            return
        self.total, self.count = self.total + gradient, self.count + 1
        if self.count >= self._batch:
            change = self.step(self.total / self.count)
            if self.fence_left:
                change = change - max(float(change @ self.fence), 0.0) * self.fence
            self._move(change)
            self.total, self.count = np.zeros_like(self.x), 0

    def completed(self, trial: Array) -> None:
        """Add a trial to the mean of those that completed, which is where a trip retreats to.

        Old trials count fully, since a moving average would follow `x` to the edge of a cliff.
        """
        self.completions += 1
        self.safe = self.safe + (trial - self.safe) / self.completions
        self.fence_left = max(self.fence_left - 1, 0)

    def tripped(self, trial: Array) -> None:
        """Go halfway back to where trials completed, and no nearer to this one for a while."""
        away = trial - self.safe
        self.fence, self.fence_left = away / (np.linalg.norm(away) or 1.0), FENCE_TRIALS
        self._move((self.safe - self.x) / 2)

    def within_bounds(self, x: Array) -> Array:
        """The nearest point to `x` within the bounds. Both have the shape (coordinates,)."""
        return np.minimum(np.maximum(x, self._lower), self._upper)

    def _move(self, change: Array) -> None:
        blocked = np.where(change > 0, self.x >= self._upper, self.x <= self._lower)
        change = np.where(blocked, 0.0, change)
        self.x = self.within_bounds(self.x + change / max(1, np.abs(change).max() / self._max_step))
