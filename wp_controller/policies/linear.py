"""Policies that are linear in their weights: state feedback, and radial basis functions."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.policies.inputs import Inputs
from wp_controller.policies.layout import Layout
from wp_controller.policies.policy import ControlLaw, Policy, check_size
from wp_controller.policies.settings import PolicySettings


class WeightedSum(Policy):
    """Each output is a weighted sum of features. The weights `<output>.<feature>` start at 0."""

    @abstractmethod
    def features(self, states: Array) -> Array:
        """From states of the shape (..., inputs) to the shape (..., features)."""

    def controller(self, weights: Array) -> ControlLaw:
        matrix = weights.reshape(len(self.outputs.names), -1).T
        return lambda states: self.features(states).dot(matrix)

    def jacobian(self, weights: Array, states: Array) -> Array:
        return sum_jacobian(self.features(states), len(self.outputs.names))

    def _declare(self, features: Sequence[str], settings: PolicySettings) -> None:
        limit = settings.weight_limit or 1.0
        self.parameters = tuple(
            Parameter(f"{output}.{feature}", 0.0, -limit, limit, owner)
            for output, owner in zip(self.outputs.names, self.outputs.owners, strict=True)
            for feature in features
        )


class Linear(WeightedSum):
    """Linear state feedback: the features are the inputs."""

    def __init__(self, settings: PolicySettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self._inputs = Inputs(settings, layout)
        self._declare(self._inputs.names, settings)

    def features(self, states: Array) -> Array:
        return self._inputs.read(states)


class RadialBasis(WeightedSum):
    """Gaussian bumps on a grid over the inputs' ranges.

    They are scaled to add up to 1, so a weight is roughly the output at its centre, and no output
    is larger than the largest weight.
    """

    WIDTH = 0.5  # standard deviation of a bump, in grid spacings

    def __init__(self, settings: PolicySettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self._inputs = inputs = Inputs(settings, layout)
        count = settings.centres or 5
        check_size("centres", count ** len(inputs.names) * len(self.outputs.names))
        spacing = (inputs.upper - inputs.lower) / np.where(inputs.angles, count, count - 1)
        grid = list(itertools.product(range(count), repeat=len(inputs.names)))
        self._centres = inputs.lower + spacing * np.array(grid)
        self._widths = self.WIDTH * spacing
        self._declare(["rbf_" + "_".join(map(str, place)) for place in grid], settings)

    def features(self, states: Array) -> Array:
        offsets = self._inputs.wrap(self._inputs.read(states)[..., None, :] - self._centres)
        exponents = -0.5 * np.sum((offsets / self._widths) ** 2, axis=-1)
        bumps = np.exp(exponents - exponents.max(axis=-1, keepdims=True))
        return np.asarray(bumps / bumps.sum(axis=-1, keepdims=True))


def sum_jacobian(features: Array, outputs: int) -> Array:
    """The derivative of `features @ W.T` by W, row after row: (steps, outputs, weights)."""
    blocks = np.einsum("oq,tf->toqf", np.eye(outputs), features)
    return np.asarray(blocks.reshape(len(features), outputs, -1))
