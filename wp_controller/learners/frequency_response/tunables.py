"""How the parameters that are tuned make up the loop's gains."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response.loop import PidLoop


class Tunables:
    """Maps the free parameters' values, shape (parameters,), to gains of the shape (joints, 4).

    Attributes:
        sets: Whether a parameter sets a gain, shape (joints, 4, parameters).
    """

    def __init__(self, space: Space, loop: PidLoop) -> None:
        if unused := [name for name in space.names if name not in loop.names]:
            raise BadInput(f"parameter {unused[0]} is none of the loop's gains")
        loop.table(space.values(space.lower))  # refuses gains that may become negative
        self._space = space
        self._fixed = loop.table(space.values(space.start) | dict.fromkeys(space.names, 0.0))
        self.sets = np.zeros((len(loop.gains), 4, len(space.names)), bool)
        for row, gains in zip(self.sets, loop.gains.values(), strict=True):
            row[: len(gains)] = [[gain == name for name in space.names] for gain in gains]

    def values(self, x: Array) -> Array:
        """The values at the space's coordinates `x`. Both have the shape (parameters,)."""
        named = self._space.values(x)
        return np.array([named[name] for name in self._space.names])

    def coordinates(self, values: Array) -> Array:
        """The space's coordinates of these values. Both have the shape (parameters,)."""
        return self._space.coordinates(dict(zip(self._space.names, values, strict=True)))

    def gains(self, values: Array) -> Array:
        """The gains, shape (joints, 4), under values of the shape (parameters,)."""
        return self._fixed + self.sets @ values

    def pick(self, table: Array) -> Array:
        """For each parameter, the least of the entries that it sets in a table (joints, 4)."""
        return np.where(self.sets, table[..., None], np.inf).min(axis=(0, 1))
