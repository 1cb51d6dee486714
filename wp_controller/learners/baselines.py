"""What a cost is compared with.

Each baseline comes from earlier trials only, so it changes the variance of an update and not its
mean. Globerson's equation 19, which includes the trial itself, would bias it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.learners.gradient_learner import GradientSample
from wp_controller.learners.steps import ratio

LogProbability = Callable[[dict[str, Array]], float]  # of a trial's draws, under today's weights


class Baseline(ABC):
    """An estimate of the cost to expect, which is taken off a trial's cost to cut variance."""

    SAVED = fields()

    @abstractmethod
    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        """The baseline, which broadcasts to (draws, coordinates). None if nothing is known."""

    @abstractmethod
    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        """Take a trial into the estimate."""

    def gradient(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        """The sample's gradient estimate, shape (coordinates,). It then joins the baseline."""
        expected = self.expected(sample, log_probability)
        self.remember(sample, log_probability)
        return None if expected is None else sample.gradient(expected)


class NoBaseline(Baseline):
    """b = 0."""

    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array:
        return np.zeros(1)

    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        pass


class MovingAverage(Baseline):
    """b ← γ J + (1 - γ) b (Tedrake, section 17.3.2), for each step of a trial."""

    SAVED = fields("values")

    def __init__(self, rate: float, start: float | None) -> None:
        self._rate = rate
        self.values = np.array([] if start is None else [start], float)

    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        return _stretched(self.values, len(sample.returns))[:, None] if self.values.size else None

    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        returns = sample.returns
        self.values = np.concatenate([self.values, returns[len(self.values) :]])
        self.values[: len(returns)] += self._rate * (returns - self.values[: len(returns)])


class ImportanceSampled(Baseline):
    """Today's expected cost, from the last `memory` trials (Tedrake, section 17.8).

    Each is weighted by its probability under today's weights, over that under its own.
    """

    SAVED = fields("trials")

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.trials: list[dict[str, Any]] = []

    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        if not self.trials:
            return None
        logs = np.array([log_probability(t["draws"]) - t["log_probability"] for t in self.trials])
        returns = [_stretched(t["returns"], len(sample.returns)) for t in self.trials]
        return np.asarray(np.average(returns, axis=0, weights=np.exp(logs - logs.max())))[:, None]

    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        then = log_probability(sample.draws)
        trial = {"draws": sample.draws, "returns": sample.returns, "log_probability": then}
        self.trials = [*self.trials, trial][-self._memory :]


class Optimal(Baseline):
    """For each coordinate, the constant that leaves the least variance (Globerson, equation 18).

    That is E[g s] / E[s²], where s is the trial's score and g its estimate with no baseline.
    """

    SAVED = fields("moments")

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.moments: Array | None = None

    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        return None if self.moments is None else ratio(*self.moments)

    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        score = sample.scores.sum(axis=0)
        moments = np.array([sample.gradient(np.zeros(1)) * score, score**2])
        self.moments = moments + (0 if self.moments is None else (1 - self._rate) * self.moments)


def _stretched(values: Array, length: int) -> Array:
    """Cut to `length`, or repeat the last value up to it."""
    return np.asarray(values[np.minimum(np.arange(length), len(values) - 1)])
