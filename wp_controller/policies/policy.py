"""What a policy has to provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.policies.layout import Layout
from wp_controller.policies.outputs import Gaussian, Softmax
from wp_controller.policies.settings import PolicySettings

ControlLaw = Callable[[Array], Array]
MOST_WEIGHTS = 10_000


class Policy(ABC):
    """A controller with weights. It keeps no state from one step to the next.

    A subclass sets `parameters`, one for each weight, and gives one output for each of
    `outputs.names`. It draws any random starting weights from `rng`.
    """

    parameters: tuple[Parameter, ...]

    def __init__(self, settings: PolicySettings, layout: Layout, rng: np.random.Generator) -> None:
        self.layout = layout
        self.outputs = _outputs(settings, layout)

    @abstractmethod
    def controller(self, weights: Array) -> ControlLaw:
        """The function from states (..., inputs) to outputs (..., outputs), under `weights`.

        `weights` has the shape (weights,), and the inputs are those of `layout`.
        """

    @abstractmethod
    def jacobian(self, weights: Array, states: Array) -> Array:
        """The outputs' derivatives at `states` (steps, inputs): (steps, outputs, weights)."""

    def weights(self, values: Mapping[str, float]) -> Array:
        """A trial's values in the order of `parameters`, shape (weights,).

        A weight that has no value keeps its start.
        """
        return np.array([values.get(p.name, p.start) for p in self.parameters], float)


def _outputs(settings: PolicySettings, layout: Layout) -> Gaussian | Softmax:
    if settings.output == "gaussian":
        if settings.levels:
            raise BadInput("policy.levels: only the output `softmax` chooses among levels")
        return Gaussian(layout.outputs)
    levels = settings.levels or layout.levels
    if len(levels) < 2 or len(set(levels)) < len(levels):
        raise BadInput(f"policy.levels: `softmax` needs 2 or more, all different, not {[*levels]}")
    return Softmax(layout.outputs, levels)


def check_size(key: str, weights: int) -> None:
    """Refuse a policy too large to learn by trial, before it fills the memory."""
    if weights > MOST_WEIGHTS:
        raise BadInput(
            f"policy.{key}: that makes {weights} weights, and the most is {MOST_WEIGHTS};"
            " lower it, or name fewer `policy.inputs`"
        )
