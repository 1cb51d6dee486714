"""A small neural network."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.policies.inputs import Inputs
from wp_controller.policies.layout import Layout
from wp_controller.policies.linear import sum_jacobian
from wp_controller.policies.policy import ControlLaw, Policy, check_size
from wp_controller.policies.settings import PolicySettings


class Network(Policy):
    """One hidden layer of tanh units. It starts random, and the output layer starts at 0.

    An input's range is mapped onto -1 to 1, and an angle enters as its sine and cosine.
    """

    def __init__(self, settings: PolicySettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self._inputs = inputs = Inputs(settings, layout)
        self._middle = (inputs.upper + inputs.lower) / 2
        self._reach = (inputs.upper - inputs.lower) / 2
        self._hidden, limit = settings.hidden or 8, settings.weight_limit or 4.0
        fan_in = len(inputs.names) + int(inputs.angles.sum()) + 1
        self._split = self._hidden * fan_in
        check_size("hidden", self._split + (self._hidden + 1) * len(self.outputs.names))
        starts = np.clip(rng.normal(0, fan_in**-0.5, (self._hidden, fan_in)), -limit, limit)
        first = [
            Parameter(f"hidden{unit}.in{k}", float(start), -limit, limit)
            for (unit, k), start in np.ndenumerate(starts)
        ]
        second = [
            Parameter(f"{output}.out{k}", 0.0, -limit, limit, owner)
            for output, owner in zip(self.outputs.names, self.outputs.owners, strict=True)
            for k in range(self._hidden + 1)
        ]
        self.parameters = (*first, *second)

    def controller(self, weights: Array) -> ControlLaw:
        first, second = self._layers(weights)
        return lambda states: _with_one(np.tanh(self._features(states) @ first.T)) @ second.T

    def jacobian(self, weights: Array, states: Array) -> Array:
        first, second = self._layers(weights)
        features = self._features(states)
        hidden = np.tanh(features @ first.T)
        by_first = np.einsum("oh,th,tf->tohf", second[:, :-1], 1 - hidden**2, features)
        by_second = sum_jacobian(_with_one(hidden), len(second))
        return np.concatenate([by_first.reshape(len(states), len(second), -1), by_second], axis=2)

    def _layers(self, weights: Array) -> tuple[Array, Array]:
        first, second = weights[: self._split], weights[self._split :]
        return first.reshape(self._hidden, -1), second.reshape(-1, self._hidden + 1)

    def _features(self, states: Array) -> Array:
        inputs, angles = self._inputs.read(states), self._inputs.angles
        scaled = np.where(angles, np.sin(inputs), (inputs - self._middle) / self._reach)
        return _with_one(np.concatenate([scaled, np.cos(inputs[..., angles])], axis=-1))


def _with_one(signals: Array) -> Array:
    """Append the constant input that carries a layer's bias."""
    return np.concatenate([signals, np.ones((*signals.shape[:-1], 1))], axis=-1)
