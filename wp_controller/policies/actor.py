"""A policy at work in one trial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Exploration, Rollout, Trial
from wp_controller.policies.policy import Policy

NOISE_BLOCK = 64  # steps drawn at once: one draw a step would double the time of `act`


class Actor:
    """Gives a trial's commands, and records the rollout if the trial explores."""

    def __init__(self, policy: Policy, trial: Trial) -> None:
        self._controller = policy.controller(policy.weights(trial.values))
        self._command = policy.outputs.command
        self._noise = _noise(policy, trial.exploration) if trial.exploration else None
        self._states: list[Array] = []
        self._actions: list[Array] = []

    def act(self, state: Array) -> tuple[Array, Array]:
        """The command without noise, and the one to send. Neither is clipped.

        `state` has the shape (inputs,), and each command (commands,), in the plant's units. The
        rollout keeps `state` and the second command, so do not change them in place.
        """
        outputs = self._controller(state)
        mean = self._command(outputs)
        if self._noise is None:
            return mean, mean
        action = self._command(outputs + next(self._noise))
        self._states.append(state)
        self._actions.append(action)
        return mean, action

    def rollout(self, costs: Sequence[float] | Array) -> Rollout | None:
        """The steps so far, with the cost that followed each, shape (steps,).

        A step without a cost is left out. None if the trial did not explore.
        """
        steps = min(len(costs), len(self._states))
        if not steps:
            return None
        columns = self._states, self._actions, costs
        return Rollout(*(np.array(column[:steps], float) for column in columns))


def _noise(policy: Policy, exploration: Exploration) -> Iterator[Array]:
    rng = np.random.default_rng(exploration.seed)
    while True:
        yield from exploration.sigma * policy.outputs.noise(rng, NOISE_BLOCK)
