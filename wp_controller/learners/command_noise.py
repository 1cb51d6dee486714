"""What the methods that put noise on the commands share."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode, Exploration, Rollout
from wp_controller.errors import BadInput
from wp_controller.learners.baselines import Baseline
from wp_controller.learners.gradient_learner import GradientLearner
from wp_controller.learners.learner import Proposal
from wp_controller.learners.likelihood import Likelihood


@dataclass(eq=False)
class CommandNoise(GradientLearner):
    """Every trial runs today's weights, with a fresh seed for the noise."""

    CONTINUING = False
    SAVED = GradientLearner.SAVED | fields("rng", "baseline")

    rng: np.random.Generator
    likelihood: Likelihood
    baseline: Baseline

    @abstractmethod
    def gradient(self, rollout: Rollout) -> Array | None:
        """One rollout's estimate, shape (coordinates,). None while there is no baseline yet."""

    def propose(self) -> Proposal:
        seed = int(self.rng.integers(2**32))
        return Proposal(self.descent.x, Exploration(self.likelihood.sigma, seed, self.CONTINUING))

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        rollout, tripped = episode.rollout, episode.ending == "tripped"
        if rollout is None and not tripped:
            raise BadInput("this method learns from rollouts: use an Actor and `tell_episode`")
        if not tripped:
            self.descent.completed(proposal.x)
        if rollout and all(np.isfinite(part).all() for part in vars(rollout).values()):
            costs = self._with_trip(rollout.costs) if tripped else self._clipped(rollout.costs)
            gradient = None if costs is None else self.gradient(replace(rollout, costs=costs))
            if gradient is not None:
                self.descent.add(gradient)
        if tripped:
            self.descent.tripped(proposal.x)

    def _clipped(self, costs: Array) -> Array | None:
        """If the total is an outlier, draw every step's cost towards the usual until it is not."""
        total = float(costs.sum())
        if (admitted := self.recent.admit([total])) is None:
            return None
        return costs if admitted[0] == total else self._scaled(costs, admitted[0])

    def _with_trip(self, costs: Array) -> Array | None:
        """Charge the last step enough to make the trial a bad one: ending early must not pay."""
        if (bad := self.recent.of_a_trip()) is None:
            return None
        if costs.sum() > bad:
            return self._scaled(costs, bad)
        return np.append(costs[:-1], bad - costs[:-1].sum())

    def _scaled(self, costs: Array, total: float) -> Array:
        usual = self.recent.median()
        share = (total - usual) / (costs.sum() - usual)
        return np.asarray(share * costs + (1 - share) * usual / len(costs))


def to_go(costs: Array, discount: float) -> Array:
    """For each step t, the sum over k ≥ t of discount^(k - t) costs[k]."""
    sums = itertools.accumulate(costs[::-1].tolist(), lambda later, cost: cost + discount * later)
    return np.array(list(sums))[::-1]
