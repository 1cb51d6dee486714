"""An outlier filter, which tells a wildly wrong cost from a real one."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.outliers import OUTLIER_RATIO, is_leap
from wp_controller.core.snapshot import fields

MEMORY = 5  # costs
OPENING = 3  # with fewer costs than this, those may be the outliers themselves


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
        return is_leap(_size(terms), self.sizes[-1], np.max(self.sizes, axis=0))

    def refutes_the_first(self, terms: Array) -> bool:
        """Whether `terms`, shape (groups, terms), show that the opening costs were outliers.

        There was nothing to check those against when they came.
        """
        far_below = _size(terms) < self.sizes[-1] / OUTLIER_RATIO
        return len(self.sizes) < OPENING and bool(np.any(far_below))

    def accept(self, terms: Array) -> None:
        """Remember terms that are no outlier, shape (groups, terms)."""
        self.sizes = [*self.sizes, _size(terms)][-MEMORY:]


def _size(terms: Array) -> Array:
    return np.abs(terms).sum(axis=1)
