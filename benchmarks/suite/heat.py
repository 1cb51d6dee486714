"""One contestant on one problem."""

from __future__ import annotations

import math

import numpy as np

from benchmarks.suite.problem import Problem
from wp_controller.core.arrays import Array


class Heat:
    """Runs noisy trials, and keeps them. Every contestant meets the same noise."""

    def __init__(self, problem: Problem, trials: int) -> None:
        self.problem = problem
        self.trials = trials
        self.values: list[Array] = []
        self.costs: list[float] = []
        self._rng = np.random.default_rng(0xC057 + int(1e6 * problem.unit_start()[0]))

    def run(self, values: Array) -> float:
        """The measured cost, which is +inf after a trip."""
        self.values.append(values)
        self.costs.append(self.problem.cost(values) * self._rng.lognormal(0, self.problem.noise))
        return self.costs[-1]

    @property
    def trips(self) -> int:
        return self.costs.count(math.inf)
