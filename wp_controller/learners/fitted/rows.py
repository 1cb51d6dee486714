"""Parameters laid out with one row for each group, so that numpy treats all groups at once."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.cautious.credit_assignment import CreditAssignment


class Rows:
    """The rows of smaller groups are padded with zeros."""

    def __init__(self, credit: CreditAssignment) -> None:
        self.filled = np.arange(credit.sizes.max()) < credit.sizes[:, None]
        self._order = np.argsort(credit.member, kind="stable")

    def of(self, x: Array) -> Array:
        """From the shape (coordinates, ...) to (groups, parameters, ...)."""
        rows = np.zeros(self.filled.shape + x.shape[1:])
        rows[self.filled] = x[self._order]
        return rows

    def flat(self, rows: Array) -> Array:
        """From the shape (groups, parameters) to (coordinates,)."""
        x = np.empty(self._order.size)
        x[self._order] = rows[self.filled]
        return x

    def directions(self, count: int, rng: np.random.Generator) -> Array:
        """Random unit vectors, shape (groups, count, parameters)."""
        groups, width = self.filled.shape
        vectors = rng.standard_normal((groups, count, width)) * self.filled[:, None]
        return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
