"""From a gradient to the step against it. Only `Plain` depends on the unit of the cost."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields


class Step(ABC):
    """An update rule: minus the learning rate times a direction, of shape (coordinates,)."""

    SAVED = fields()

    def __init__(self, rate: float) -> None:
        self._rate = rate

    def __call__(self, gradient: Array) -> Array:
        return -self._rate * self.direction(gradient)

    @abstractmethod
    def direction(self, gradient: Array) -> Array:
        """The gradient as this rule rescales it. Both have the shape (coordinates,)."""


class Plain(Step):
    """Δα = -η g."""

    def direction(self, gradient: Array) -> Array:
        return gradient


class AdaGrad(Step):
    """Divides each entry by the root of the sum of its squares so far."""

    SAVED = fields("squares")

    def __init__(self, rate: float) -> None:
        super().__init__(rate)
        self.squares: Array | float = 0.0

    def direction(self, gradient: Array) -> Array:
        self.squares = self.squares + gradient**2
        return ratio(gradient, np.sqrt(self.squares))


class Adam(Step):
    """Divides each entry's running mean by its running RMS."""

    SAVED = fields("mean", "square")

    def __init__(self, rate: float) -> None:
        super().__init__(rate)
        self.mean, self.square = RunningMean(0.1), RunningMean(0.001)  # Kingma and Ba's rates

    def direction(self, gradient: Array) -> Array:
        return ratio(self.mean.add(gradient), np.sqrt(self.square.add(gradient**2)))


class SelfScaled(Step):
    """Divides by one running RMS of all entries, which keeps the gradient's direction."""

    SAVED = fields("square")

    def __init__(self, rate: float) -> None:
        super().__init__(rate)
        self.square = RunningMean(0.1)

    def direction(self, gradient: Array) -> Array:
        return ratio(gradient, np.sqrt(self.square.add(float(np.mean(gradient**2)))))


STEPS: dict[str, type[Step]] = {
    "plain": Plain,
    "adagrad": AdaGrad,
    "adam": Adam,
    "self_scaled": SelfScaled,
}


class RunningMean:
    """An exponentially weighted mean that does not lean towards 0 at the start."""

    SAVED = fields("total", "weight")

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.total: Array | float = 0.0
        self.weight = 0.0

    def add(self, value: Array | float) -> Array:
        """Take in a value, and return the mean, in the same shape."""
        self.total = self.total + self._rate * (value - self.total)
        self.weight += self._rate * (1 - self.weight)
        return np.asarray(self.total / self.weight)


def ratio(above: Array, below: Array) -> Array:
    """above / below, and 0 where below is 0. An epsilon would assume a unit for the cost."""
    return np.asarray(above / np.where(below > 0, below, np.inf))
