"""How probable a rollout's commands are, as a function of a learner's coordinates."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput
from wp_controller.policies import Policy

NUDGE = 1e-6  # in coordinates: the step of a central difference


class Likelihood:
    """A policy that explores with noise of size `sigma`, seen through a Space."""

    def __init__(self, policy: Policy, space: Space, sigma: float) -> None:
        columns = {p.name: k for k, p in enumerate(policy.parameters)}
        if unknown := [name for name in space.names if name not in columns]:
            raise BadInput(f"parameters.names: the policy has no weight {unknown[0]!r}")
        self.sigma = sigma
        self._policy = policy
        self._space = space
        self._tuned = [columns[name] for name in space.names]

    def log_probability(self, x: Array, states: Array, actions: Array) -> float:
        """Globerson's equation 10, without its constant.

        Args:
            x: Shape (coordinates,).
            states: Shape (steps, inputs).
            actions: Shape (steps, commands).
        """
        outputs = self._policy.controller(self._weights(x))(states)
        return float(self._policy.outputs.log_probability(outputs, actions, self.sigma).sum())

    def scores(self, x: Array, states: Array, actions: Array) -> Array:
        """∂ log π(action | state) / ∂x for the same arguments, shape (steps, coordinates)."""
        policy, weights = self._policy, self._weights(x)
        by_output = policy.outputs.score(policy.controller(weights)(states), actions, self.sigma)
        by_weight = np.einsum("to,tow->tw", by_output, policy.jacobian(weights, states))
        return np.asarray(by_weight[:, self._tuned] * self._slopes(x))

    def _weights(self, x: Array) -> Array:
        return self._policy.weights(self._space.values(x))

    def _slopes(self, x: Array) -> Array:
        """d(weight)/dx. Each weight depends on one coordinate, so one difference gives them all."""
        low, high = (
            np.maximum(x - NUDGE, self._space.lower),
            np.minimum(x + NUDGE, self._space.upper),
        )
        return np.asarray((self._weights(high) - self._weights(low))[self._tuned] / (high - low))
