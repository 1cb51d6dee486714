"""A policy that was learned in a Gymnasium environment, for episodes of the user's own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from wp_controller.core.trial import Trial
from wp_controller.errors import BadInput
from wp_controller.policies import Actor
from wp_controller.rigs.gymnasium.rig import GymnasiumRig
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings


class EnvironmentPolicy:
    """Gives the rig's action for each observation. `values` are the tuned weights, by name."""

    def __init__(self, settings: GymnasiumSettings, values: Mapping[str, float]) -> None:
        self.values = dict(values)
        self._rig = GymnasiumRig(settings)
        self._actor = Actor(self._rig.policy, Trial(0, self.values))
        self._step = 0

    def reset(self) -> None:
        """Begin an episode: the input `time` goes back to 0."""
        self._step = 0

    def __call__(self, observation: Any) -> Any:
        """The action to pass to the environment's `step`."""
        try:
            state = self._rig.state(observation, self._step)
        except (LookupError, TypeError, ValueError):
            state = np.array(np.nan)
        if state.shape != (len(self._rig.policy.layout.inputs),) or np.isnan(state).any():
            raise BadInput(f"observation: {observation!r} is not one of this environment's")
        self._step += 1
        return self._rig.action(self._actor.act(state)[1])
