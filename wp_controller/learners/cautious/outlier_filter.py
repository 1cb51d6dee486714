"""An outlier filter, which tells a wildly wrong cost from a real one."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields

OUTLIER_RATIO = 100  # a cost this many times the last one is an outlier
MEMORY = 5  # costs


class OutlierFilter:
    """Remembers how large each group's last few accepted costs were, whatever their sign."""

    SAVED = fields("sizes")

    def __init__(self) -> None:
        self.sizes: list[Array] = []

    def is_outlier(self, terms: Array) -> bool:
        """Whether a group's cost is far above its last, and above all its recent ones.

        Args:
            terms: The terms of the cost, shape (groups, terms).
        """
        size, last = _size(terms), self.sizes[-1]
        unheard_of = (size / OUTLIER_RATIO > last) & (size / 3 > np.max(self.sizes, axis=0))
        return bool(np.any(unheard_of & (last > 0)))

    def refutes_the_first(self, terms: Array) -> bool:
        """Whether the opening costs, which nothing could be checked against, were outliers."""
        far_below = _size(terms) < self.sizes[-1] / OUTLIER_RATIO
        return len(self.sizes) < 3 and bool(np.any(far_below))

    def accept(self, terms: Array) -> None:
        self.sizes = [*self.sizes, _size(terms)][-MEMORY:]


def _size(terms: Array) -> Array:
    return np.abs(terms).sum(axis=1)
