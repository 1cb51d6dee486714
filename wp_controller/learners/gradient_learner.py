"""What the textbook methods share."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.learners.gradient_descent import GradientDescent
from wp_controller.learners.learner import Learner
from wp_controller.learners.recent_costs import RecentCosts


@dataclass(frozen=True)
class Sample:
    """One trial, with a row for each time that noise was drawn: once, or at every step."""

    scores: Array  # rows x coordinates: the gradient of the draw's log probability
    returns: Array  # the cost that each draw is judged by
    draws: dict[str, Array] = field(default_factory=dict)  # enough to find their probability

    def gradient(self, baseline: Array) -> Array:
        """Tedrake's equation 17.3 and Globerson's 13, summed over the draws."""
        return np.asarray(np.sum((self.returns[:, None] - baseline) * self.scores, axis=0))


class GradientLearner(Learner):
    """A learner that estimates the gradient of the cost, and hands it to a GradientDescent."""

    SAVED = fields("descent", "recent")

    def __init__(self, descent: GradientDescent, recent: RecentCosts) -> None:
        self.descent = descent
        self.recent = recent

    def best(self) -> Array:
        return self.descent.x
