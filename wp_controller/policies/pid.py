"""A PID controller with feed-forward for each joint."""

from __future__ import annotations

import sys

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.policies.layout import Layout
from wp_controller.policies.policy import ControlLaw, Policy
from wp_controller.policies.settings import PolicySettings

GAINS = {  # gain -> the signal that it multiplies
    "p": "error",
    "i": "error_integral",
    "d": "error_rate",
    "ff_velocity": "reference_velocity",
    "ff_acceleration": "reference_acceleration",
}


class PidPolicy(Policy):
    """The gains are `<joint>.p` and so on. They are 0 unless the settings list them."""

    def __init__(self, settings: PolicySettings, layout: Layout, rng: np.random.Generator) -> None:
        if settings.output != "gaussian":
            raise BadInput("policy.output: a PID gives commands, not scores of levels")
        super().__init__(settings, layout, rng)
        joints, largest = layout.outputs, sys.float_info.max
        signals = [f"{joint}.{signal}" for joint in joints for signal in GAINS.values()]
        if not set(signals) <= set(layout.inputs):
            raise BadInput("policy.kind: `pid` needs joints; choose linear, rbf or network")
        self.parameters = tuple(
            Parameter(f"{joint}.{gain}", 0.0, -largest, largest, joint)
            for joint in joints
            for gain in GAINS
        )
        self._signals = np.array([layout.inputs.index(signal) for signal in signals])
        self._joints = np.repeat(np.arange(len(joints)), len(GAINS))

    def controller(self, weights: Array) -> ControlLaw:
        gains = np.zeros((len(self.layout.inputs), len(self.layout.outputs)))
        gains[self._signals, self._joints] = weights
        return lambda states: states.dot(gains)

    def jacobian(self, weights: Array, states: Array) -> Array:
        jacobian = np.zeros((len(states), len(self.layout.outputs), len(weights)))
        jacobian[:, self._joints, np.arange(len(weights))] = states[:, self._signals]
        return jacobian
