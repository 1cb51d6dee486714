"""Finite differences (Tedrake, section 17.1)."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.learners.gradient_descent import GradientDescent
from wp_controller.learners.gradient_learner import GradientLearner
from wp_controller.learners.learner import Proposal
from wp_controller.learners.recent_costs import RecentCosts


class FiniteDifferences(GradientLearner):
    """∂J/∂α_i ≈ (J(α + ε_i) - J(α)) / ε, at n + 1 trials a step.

    A probe that trips is made in the other direction from then on, and the sweep starts again.
    """

    SAVED = GradientLearner.SAVED | fields("epsilons", "sweep")

    def __init__(self, descent: GradientDescent, recent: RecentCosts, epsilon: float) -> None:
        super().__init__(descent, recent)
        self.epsilons = np.full(len(descent.x), epsilon)
        self.sweep: list[float] = []  # J(α), then J(α + ε_i) for each i so far

    def propose(self) -> Proposal:
        x = self.descent.x.copy()
        if self.sweep:
            i = len(self.sweep) - 1
            x[i] = self._probes()[i]
        return Proposal(x)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        if episode.ending == "tripped":
            self.epsilons[proposal.x != self.descent.x] *= -1
            self.descent.tripped(proposal.x)
            self.sweep = []
            return
        self.descent.completed(proposal.x)
        self.sweep.append(episode.cost)
        if len(self.sweep) > len(proposal.x):
            if costs := self.recent.admit(self.sweep):
                rises = np.array(costs[1:]) - costs[0]
                self.descent.add(rises / (self._probes() - self.descent.x))
            self.sweep = []

    def _probes(self) -> Array:
        """Where each coordinate is probed: at ε, or at -ε if a bound leaves more room there."""
        x, wanted = self.descent.x, self.descent.x + self.epsilons
        ahead, behind = map(self.descent.within_bounds, (wanted, x - self.epsilons))
        return np.where((ahead != wanted) & (abs(behind - x) > abs(ahead - x)), behind, ahead)
