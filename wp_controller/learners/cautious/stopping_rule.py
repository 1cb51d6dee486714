"""When more trials are unlikely to pay."""

from __future__ import annotations

import numpy as np

from wp_controller.core.snapshot import fields

WORTHWHILE = 0.04  # share of the cost
MAD_TO_SIGMA = 1.48  # for Gaussian noise, from the median absolute deviation
MEDIAN_ERROR = 1.25  # for Gaussian noise, a median's standard error over a mean's


class StoppingRule:
    """Compares the last `patience` costs with as many before them."""

    SAVED = fields("patience", "highest", "costs")

    def __init__(self, patience: int = 1) -> None:
        self.patience = patience
        self.highest = -np.inf
        self.costs = np.zeros(0)

    def add(self, cost: float) -> None:
        self.highest = max(self.highest, cost)
        self.costs = np.append(self.costs, cost)[-2 * self.patience :]

    def stalled(self) -> bool:
        """Whether the gain between them is small, even with a standard error added.

        Small is measured against the cost, or against its whole fall if an offset dwarfs that.
        """
        if self.costs.size < 2 * self.patience:
            return False
        halves = self.costs.reshape(2, -1)
        levels = np.median(halves, axis=1)
        sigma = MAD_TO_SIGMA * np.median(np.abs(halves - levels[:, None]))
        error = MEDIAN_ERROR * sigma * np.sqrt(2 / self.patience)  # of the difference of the two
        scale = min(abs(levels[1]), self.highest - levels[1])
        return bool(abs(levels[0] - levels[1]) + error <= WORTHWHILE * scale)
