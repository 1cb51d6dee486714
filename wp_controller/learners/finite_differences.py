"""Finite differences (Tedrake, section 17.1)."""

from __future__ import annotations

import math

import numpy as np

from wp_controller.learners.descent import Descent
from wp_controller.learners.gradient_learner import GradientLearner
from wp_controller.learners.learner import Proposal
from wp_controller.learners.recent_costs import RecentCosts
from wp_controller.trial import Array, Episode


class FiniteDifferences(GradientLearner):
    """∂J/∂α_i ≈ (J(α + ε_i) - J(α)) / ε, at n + 1 trials a step."""

    def __init__(self, descent: Descent, recent: RecentCosts, epsilon: float) -> None:
        super().__init__(descent, recent)
        self._epsilon = epsilon
        self.sweep: list[float] = []  # J(α), then J(α + ε_i) for each i so far

    def propose(self) -> Proposal:
        x = self.descent.x.copy()
        if self.sweep:
            i = len(self.sweep) - 1
            x[i] = self._probes()[i]
        return Proposal(x)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        if episode.ending == "completed":
            self.descent.completed(proposal.x)
        elif not self.sweep:
            self.descent.retreat()
            return
        self.sweep.append(episode.cost)
        if len(self.sweep) > len(proposal.x):
            self._finish()
            self.sweep = []

    def _finish(self) -> None:
        """A probe that tripped reads as a rise in cost, twice as large as the largest change."""
        completed = np.isfinite(self.sweep)
        if (costs := self.recent.admit([c for c in self.sweep if c < math.inf])) is None:
            return
        rises = np.array(costs) - costs[0]
        changes = np.full(len(self.sweep), 2 * np.abs(rises).max())
        changes[completed] = rises
        self.descent.add(changes[1:] / (self._probes() - self.descent.x))

    def _probes(self) -> Array:
        """Where each coordinate is probed: ε up, or down if there is more room that way."""
        x = self.descent.x
        up, down = (self.descent.within_bounds(x + e) for e in (self._epsilon, -self._epsilon))
        return np.where((up < x + self._epsilon) & (x - down > up - x), down, up)
