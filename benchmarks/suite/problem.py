"""What a family of problems draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array


@dataclass(frozen=True)
class Variable:
    """A parameter of a problem. Only the rivals are told whether a `log` scale suits it."""

    name: str
    start: float
    lower: float
    upper: float
    log: bool = False
    integer: bool = False


@dataclass(frozen=True)
class Problem:
    """A positive cost of the values, shape (variables,). It is +inf where a trial trips."""

    variables: list[Variable]
    cost: Callable[[Array], float]
    noise: float  # the standard deviation of a measured cost's log
    lowest: float | None = None  # the least cost, where a formula gives it

    @property
    def start(self) -> Array:
        return np.array([variable.start for variable in self.variables], float)

    def values(self, z: Array) -> Array:
        """The values at a point of the unit cube, on each variable's own scale."""
        values = [
            v.lower * (v.upper / v.lower) ** u if v.log else v.lower + u * (v.upper - v.lower)
            for v, u in zip(self.variables, np.clip(z, 0, 1), strict=True)
        ]
        return np.where([v.integer for v in self.variables], np.round(values), values)

    def unit_start(self) -> Array:
        """The start, as a point of the unit cube."""
        return np.array(
            [
                np.log(v.start / v.lower) / np.log(v.upper / v.lower)
                if v.log
                else (v.start - v.lower) / (v.upper - v.lower)
                for v in self.variables
            ]
        )


def positive(rng: np.random.Generator, name: str, typical: float, off: float = 2.0) -> Variable:
    """A start within a factor of exp(`off`) of `typical`, in bounds that hold both."""
    start = typical * np.exp(rng.uniform(-off, off))
    below, above = np.exp(rng.uniform(0.7, 3, 2))
    return Variable(name, start, min(start, typical) / below, max(start, typical) * above, log=True)


def linear(rng: np.random.Generator, name: str, best: float, start: float, unit: float) -> Variable:
    """Bounds that hold `best` and `start`, with 0.2 to 8 of `unit` to spare on each side."""
    below, above = unit * np.exp(rng.uniform(-1.5, 1.8) + rng.uniform(-0.3, 0.3, 2))
    return Variable(name, start, min(best, start) - below, max(best, start) + above)


def noise(rng: np.random.Generator) -> float:
    """From a simulator that repeats exactly to a plant that varies by 6%."""
    return float(rng.choice([0.0, 0.01, 0.03, 0.06]))
