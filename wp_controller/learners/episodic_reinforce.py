"""Episodic REINFORCE (Tedrake, 17.5; Globerson, 2.1 to 2.3)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Rollout
from wp_controller.learners.command_noise import CommandNoise, to_go
from wp_controller.learners.critic import Critic
from wp_controller.learners.gradient_learner import GradientSample

ReturnEstimator = Callable[[Rollout], Array]  # the cost that each step's command is judged by


@dataclass(eq=False)
class EpisodicReinforce(CommandNoise):
    """Δα = -η Σ_t (credit_t - b_t) ∂ log π(u_t | x_t) / ∂α."""

    credit: ReturnEstimator

    def gradient(self, rollout: Rollout) -> Array | None:
        draws = {"states": rollout.states, "actions": rollout.actions}
        scores = self.likelihood.scores(self.descent.x, **draws)
        sample = GradientSample(scores, self.credit(rollout), draws)
        return self.baseline.gradient(sample, self._log_probability)

    def _log_probability(self, draws: dict[str, Array]) -> float:
        return self.likelihood.log_probability(self.descent.x, **draws)


def whole_cost(discount: float) -> ReturnEstimator:
    """Every command answers for the whole trial (Globerson, equation 12)."""
    return lambda rollout: np.full(len(rollout.costs), to_go(rollout.costs, discount)[0])


def cost_to_go(discount: float) -> ReturnEstimator:
    """A command answers for the costs after it: GPOMDP (Globerson, section 2.3).

    Summed in the other order this is Tedrake's Σ_n g(n) e(n), with e the eligibility trace.
    """
    return lambda rollout: to_go(rollout.costs, discount)


def by_critic(critic: Critic, discount: float, decay: float) -> ReturnEstimator:
    """A command answers for an estimate of Q: the policy gradient theorem.

    With `decay` 0, Q is the step's cost plus the critic's value of the next state. Towards 1,
    more of the costs that really followed take the critic's place.
    """

    def credit(rollout: Rollout) -> Array:
        if (values := critic.values(rollout.states)) is None:
            return to_go(rollout.costs, discount)
        surprises = rollout.costs + discount * np.append(values[1:], 0.0) - values
        return values + to_go(surprises, discount * decay)

    return credit
