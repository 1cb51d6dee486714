"""A learned value function."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.learners.baselines import Baseline, LogProbability
from wp_controller.learners.gradient_learner import GradientSample
from wp_controller.learners.steps import ratio

RIDGE = 1e-4  # on features of unit size, so that collinear ones still have a solution
MOST_CROSSED = 12  # with more variables than this, their products are left out and squares stay


class Critic(Baseline):
    """The cost to come, as a quadratic in the state and the step, fitted by least squares.

    A linear plant with a quadratic cost has a value of that form, except near the end of a trial.
    """

    SAVED = fields("moments")

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.moments: Array | None = None  # [Φ'Φ, Φ'returns], with older trials fading

    def values(self, states: Array) -> Array | None:
        """The cost to come at states (steps, inputs), shape (steps,). None before any trial."""
        if self.moments is None:
            return None
        gram, target = self.moments[:, :-1], self.moments[:, -1]
        scale = ratio(np.ones(len(gram)), np.sqrt(gram.diagonal()))
        scaled = gram * np.outer(scale, scale) + RIDGE * np.eye(len(gram))
        return np.asarray(_features(states) @ (scale * np.linalg.solve(scaled, scale * target)))

    def expected(self, sample: GradientSample, log_probability: LogProbability) -> Array | None:
        values = self.values(sample.draws["states"])
        return None if values is None else values[:, None]

    def remember(self, sample: GradientSample, log_probability: LogProbability) -> None:
        features = _features(sample.draws["states"])
        moments = features.T @ np.column_stack([features, sample.returns])
        self.moments = moments + (0 if self.moments is None else (1 - self._rate) * self.moments)


def _features(states: Array) -> Array:
    variables = np.column_stack([states, np.arange(len(states))])
    count = variables.shape[1]
    i, j = np.triu_indices(count) if count <= MOST_CROSSED else np.diag_indices(count)
    return np.column_stack([np.ones(len(states)), variables, variables[:, i] * variables[:, j]])
