"""Stochastic gradient descent that is fit for a robot."""

from __future__ import annotations

import numpy as np

from wp_controller.learners.steps import Step
from wp_controller.trial import Array

SAFE_RATE = 0.05  # share of the newest completed trial in `safe`; any faster follows `x` to a cliff


class Descent:
    """The point `x`, which moves once for each `batch` of gradient estimates.

    It stays within the bounds, and no coordinate moves by more than `max_step` at once.
    """

    def __init__(
        self, start: Array, lower: Array, upper: Array, step: Step, batch: int, max_step: float
    ) -> None:
        self._lower, self._upper, self._batch, self._max_step = lower, upper, batch, max_step
        self.x = start
        self.safe = start  # a moving average of trials that completed
        self.step = step
        self.total, self.count = np.zeros_like(start), 0

    def add(self, gradient: Array) -> None:
        """Take in one estimate. One that overflowed is left out."""
        if not np.isfinite(gradient).all():
            return
        self.total, self.count = self.total + gradient, self.count + 1
        if self.count >= self._batch:
            self._move(self.step(self.total / self.count))
            self.total, self.count = np.zeros_like(self.x), 0

    def completed(self, trial: Array) -> None:
        self.safe = self.safe + SAFE_RATE * (trial - self.safe)

    def retreat(self) -> None:
        """After a trip, go halfway back to where trials completed."""
        self._move((self.safe - self.x) / 2)

    def within_bounds(self, x: Array) -> Array:
        return np.clip(x, self._lower, self._upper)

    def _move(self, change: Array) -> None:
        blocked = np.where(change > 0, self.x >= self._upper, self.x <= self._lower)
        change = np.where(blocked, 0.0, change)
        self.x = self.within_bounds(self.x + change / max(1, np.abs(change).max() / self._max_step))
