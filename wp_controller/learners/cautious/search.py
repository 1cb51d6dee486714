"""What a method has to provide to run inside a CautiousLearner."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.learners.cautious.credit_assignment import CreditAssignment, Reading, numbered


class Search(ABC):
    """Chooses trials. Its coordinates are 0 at the start, and one unit is the Space's reach.

    It asks for nothing that is more than one unit from values that the group has completed.
    Each `x`, and each trial that is returned, has the shape (coordinates,).
    """

    PATIENCE: int  # trials that it takes to show progress, for each parameter of a group
    SAVED = fields("best")

    def __init__(self, space: Space, credit: CreditAssignment, rng: np.random.Generator) -> None:
        self._credit = credit
        self._rng = rng
        self._kinds = numbered(space.kinds)
        self._gains = space.gains
        self._lower = (space.lower - space.start) / space.reach
        self._upper = (space.upper - space.start) / space.reach
        self.best = np.zeros(space.start.size)

    @abstractmethod
    def begin(self, x: Array, reading: Reading) -> Array:
        """Forget everything, and start from this completed trial. Returns the next trial."""

    @abstractmethod
    def completed(self, x: Array, reading: Reading) -> Array:
        """Learn from a completed trial. Returns the next."""

    @abstractmethod
    def tripped(self, x: Array, blame: Array) -> Array:
        """Learn from a trip, with each group's `blame` in it, shape (groups,). Returns the next."""

    def _bounded(self, x: Array) -> Array:
        return np.clip(x, self._lower, self._upper)

    def _inward(self, x: Array, step: Array) -> Array:
        """`x` plus `step`, or minus it where a bound is in the way."""
        return x + np.where(self._bounded(x + step) == x + step, step, -step)
