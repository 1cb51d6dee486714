"""Telling a wildly wrong cost from a real one."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array

WILD = 100  # a cost this many times the last one is not believed
MEMORY = 5  # costs


class Doubt:
    """Remembers how large each group's last few believed costs were, whatever their sign."""

    def __init__(self) -> None:
        self.sizes: list[Array] = []

    def wild(self, terms: Array) -> bool:
        """Whether a group's cost is far above its last, and above all its recent ones."""
        size, last = _size(terms), self.sizes[-1]
        unheard_of = (size / WILD > last) & (size / 3 > np.max(self.sizes, axis=0))
        return bool(np.any(unheard_of & (last > 0)))

    def refutes_the_first(self, terms: Array) -> bool:
        """Whether the opening costs, which nothing could be checked against, were the wild ones."""
        return len(self.sizes) < 3 and bool(np.any(_size(terms) < self.sizes[-1] / WILD))

    def believe(self, terms: Array) -> None:
        self.sizes = [*self.sizes, _size(terms)][-MEMORY:]


def _size(terms: Array) -> Array:
    return np.abs(terms).sum(axis=1)
