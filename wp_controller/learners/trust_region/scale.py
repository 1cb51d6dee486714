"""The coordinates of the search, and the features that its models see."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space

WIDE = 30  # a reach of this many times a parameter's size says nothing about its scale


class Scale:
    """Maps a Space's coordinates `x` to `u`, which is 0 at the start and counts reaches.

    Bounds such as ±1e6 stand for no bounds. Such a parameter moves in steps of its own size (that
    of its start, or 1), and by factors as it grows: its `u` is an inverse hyperbolic sine.

    Attributes:
        wide: Whether a parameter has such bounds.
        unordered: Whether a parameter is a choice of which none lies between two others.
        owners: The index of each feature's parameter, shape (features,).
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        small = {p.name: p.start for p in space.parameters}
        sized = dict(small)
        for p in space.parameters:
            if p.choices is None and p.lower <= 0 <= p.upper:
                small[p.name], sized[p.name] = 0.0, max(abs(p.start), 1.0)
        self._zero = space.coordinates(small)
        size = space.coordinates(sized) - self._zero
        self.wide = (size > 0) & (WIDE * size < space.reach)
        quarter = np.maximum((space.upper - space.lower) / 4, space.steps(space.lower))
        self._unit = np.where(self.wide, size, np.clip(quarter, 1e-15, space.reach))
        self._start = self._stretched(space.start)
        self.unordered = np.array(
            [any(isinstance(c, str | bool) for c in p.choices or ()) for p in space.parameters]
        )
        counts = np.where(self.unordered, space.choices, 1)
        self.owners = np.repeat(np.arange(counts.size), counts)
        self._choice = np.concatenate([np.arange(count) for count in counts])

    def u(self, x: Array) -> Array:
        """The search's coordinates of the Space's `x`. Both have the shape (..., parameters)."""
        return self._stretched(x) - self._start

    def x(self, u: Array) -> Array:
        """The inverse of `u`, within the bounds and rounded, shape (..., parameters)."""
        v = u + self._start
        x = self._zero + self._unit * np.where(self.wide, np.sinh(v * self.wide), v)
        return self.space.rounded(np.where(u == 0, self.space.start, x))

    def features(self, x: Array) -> Array:
        """`u`, with a column for each unordered choice, shape (..., features)."""
        space, u = self.space, self.u(x)[..., self.owners]
        if not self.unordered.any():
            return u
        index = np.rint((x - space.lower) / (space.upper - space.lower) * (space.choices - 1))
        return np.where(self.unordered[self.owners], index[..., self.owners] == self._choice, u)

    def _stretched(self, x: Array) -> Array:
        v = (x - self._zero) / self._unit
        return np.where(self.wide, np.arcsinh(v), v)
