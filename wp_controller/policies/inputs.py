"""The entries of the state that a linear, RBF or network policy reads."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array, whole_turns
from wp_controller.errors import BadInput
from wp_controller.policies.layout import Layout
from wp_controller.policies.settings import PolicySettings
from wp_controller.spelling import advice


class Inputs:
    """The entries of the state that a policy reads: names, which are angles, and usual ranges."""

    def __init__(self, settings: PolicySettings, layout: Layout) -> None:
        self.names = settings.inputs or tuple(name for name in layout.inputs if name != "time")
        _check_names("inputs", self.names, layout.inputs)
        _check_names("angles", settings.angles, self.names)
        self.angles = np.array([name in settings.angles for name in self.names])
        self.lower = np.where(self.angles, -math.pi, self._each("lower", settings.lower, -1.0))
        self.upper = np.where(self.angles, math.pi, self._each("upper", settings.upper, 1.0))
        if np.any(self.lower >= self.upper):
            raise BadInput("policy.lower: each must be below its `policy.upper`")
        self._any_angle = bool(settings.angles)
        self._columns = np.array([layout.inputs.index(name) for name in self.names])

    def read(self, states: Array) -> Array:
        """From states (..., state entries) to the inputs (..., inputs), with angles wrapped."""
        return self.wrap(states[..., self._columns])

    def wrap(self, inputs: Array) -> Array:
        """Bring the angles among `inputs`, shape (..., inputs), to between -π and π rad."""
        return inputs - self.angles * whole_turns(inputs) if self._any_angle else inputs

    def _each(self, key: str, given: tuple[float, ...], default: float) -> Array:
        if len(given) not in (0, 1, len(self.names)):
            raise BadInput(f"policy.{key}: give one number, or one for each of {[*self.names]}")
        return np.broadcast_to(np.array(given or default, float), len(self.names))


def _check_names(key: str, names: Sequence[str], valid: Sequence[str]) -> None:
    for name in names:
        if name not in valid:
            raise BadInput(f"policy.{key}: {name!r} is unknown. {advice(name, valid)}")
        if names.count(name) > 1:
            raise BadInput(f"policy.{key}: {name!r} is named twice")
