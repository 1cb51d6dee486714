"""Families whose cost is a formula, with a least value of 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.suite.problem import Problem, Variable, linear, noise, positive
from wp_controller.core.arrays import Array


def bowl(rng: Generator) -> Problem:
    """A quadratic of 2 to 20 parameters, turned half of the time."""
    size = int(rng.choice([2, 4, 6, 10, 14, 20]))
    variables, offsets = _mixed(rng, size)
    shape = _turn(rng, size) * np.exp(rng.uniform(-0.8, 0.8, (size, 1)))
    return _scaled(rng, variables, lambda v: np.sum((shape @ offsets(v)) ** 2))


def valley(rng: Generator) -> Problem:
    """Rosenbrock's curved valley, with walls of varied steepness."""
    variables, offsets = _mixed(rng, int(rng.choice([2, 3, 5, 8])))
    wall = rng.uniform(3, 30)

    def height(values: Array) -> float:
        x = 1 + offsets(values)
        return np.sum(wall * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    return _scaled(rng, variables, height)


def sparse(rng: Generator) -> Problem:
    """A few of many parameters matter, one of which is an integer."""
    size, active = int(rng.choice([5, 9, 16])), int(rng.integers(2, 5))
    variables, offsets = _mixed(rng, size)
    count, start = rng.integers(2, 40, 2)
    variables.append(Variable("count", int(start), 1, 60, log=True, integer=True))

    def height(values: Array) -> float:
        x = np.append(offsets(values[:-1])[:active], np.log(values[-1] / count))
        return np.sum(np.sqrt(1 + 2 * x**2) - 1)

    return _scaled(rng, variables, height)


def cliff(rng: Generator) -> Problem:
    """A lopsided bowl, with trips just beyond its lowest point."""
    size = int(rng.choice([2, 3, 6, 10]))
    variables, offsets = _mixed(rng, size)
    away = -offsets(np.array([v.start for v in variables]))
    normal = away / np.linalg.norm(away) + 0.3 * rng.normal(size=size) / np.sqrt(size)
    edge, lean = rng.uniform(0.1, 0.5), rng.choice([-1, 1], size)

    def height(values: Array) -> float:
        x = offsets(values)
        return np.inf if x @ normal > edge else np.sum(np.exp(lean * x) - lean * x - 1)

    return _scaled(rng, variables, height)


def well(rng: Generator) -> Problem:
    """A cost that levels off far from its optimum, with ripples."""
    size = int(rng.choice([2, 4, 7, 12]))
    variables, offsets = _mixed(rng, size)
    turn = _turn(rng, size)

    def height(values: Array) -> float:
        x = turn @ offsets(values)
        return 1 - np.exp(-np.mean(x**2)) + 0.03 * np.mean(1 - np.cos(7 * x))

    return _scaled(rng, variables, height)


def ridge(rng: Generator) -> Problem:
    """The worst of several errors, and their mean: a cost with kinks."""
    size = int(rng.choice([3, 5, 9, 18]))
    variables, offsets = _mixed(rng, size)
    shape = _turn(rng, size) * np.exp(rng.uniform(-0.7, 0.7, (size, 1)))

    def height(values: Array) -> float:
        errors = np.abs(shape @ offsets(values))
        return errors.max() + errors.mean()

    return _scaled(rng, variables, height)


def _mixed(rng: Generator, size: int) -> tuple[list[Variable], Callable[[Array], Array]]:
    """Variables on log and linear scales, and the offsets of values from the optimum."""
    logs = rng.random(size) < rng.choice([0.0, 0.5, 1.0])
    units = 10 ** rng.uniform(-1.5, 1.5, size)
    best = np.where(logs, units, units * rng.uniform(-2, 4, size))
    variables = [
        positive(rng, f"x{k}", best[k], 1.5)
        if logs[k]
        else linear(rng, f"x{k}", best[k], best[k] + units[k] * rng.uniform(-1.5, 1.5), units[k])
        for k in range(size)
    ]

    def offsets(values: Array) -> Array:
        return np.where(logs, np.log(np.where(logs, values / best, 1)), (values - best) / units)

    return variables, offsets


def _turn(rng: Generator, size: int) -> Array:
    return np.linalg.qr(rng.normal(size=(size, size)))[0] if rng.random() < 0.5 else np.eye(size)


def _scaled(rng: Generator, variables: list[Variable], height: Callable[[Array], float]) -> Problem:
    """The start costs 3 to 30 times the least."""
    scale = 2 * 14.5 ** rng.random() / height(np.array([v.start for v in variables]))
    return Problem(variables, lambda values: float(1 + scale * height(values)), noise(rng), 1.0)
