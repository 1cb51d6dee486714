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
class GradientSample:
    """One trial, with a row for each time that noise was drawn: once, or at every step."""

    scores: Array  # (draws, coordinates): the gradient of the draw's log probability
    returns: Array  # (draws,): the cost that each draw is judged by
    draws: dict[str, Array] = field(default_factory=dict)  # enough to find their probability

    def gradient(self, baseline: Array) -> Array:
        """Tedrake's equation 17.3 and Globerson's 13, summed over the draws: (coordinates,).

        Args:
            baseline: In the cost's unit. It broadcasts to the shape (draws, coordinates).
        """
        return np.asarray(np.sum((self.returns[:, None] - baseline) * self.scores, axis=0))


@dataclass(eq=False)
class GradientLearner(Learner):
    """A learner that estimates the gradient of the cost, and hands it to a GradientDescent."""

    SAVED = fields("descent", "recent")

    descent: GradientDescent
    recent: RecentCosts

    def best(self) -> Array:
        return self.descent.x
