"""Costs that are too wild for the model. Each function takes costs of the shape (trials,)."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.outliers import OUTLIER_RATIO, is_leap

FEWEST = 5  # completed trials: fewer do not show what is usual
USUAL = 0.8  # the quantile that marks the top of the usual costs


def far_above(costs: Array) -> Mask:
    """A mask of the trips, and of the costs that are as bad as one."""
    lowest, _, usual = _marks(costs)
    wild = (costs - lowest) / OUTLIER_RATIO > usual - lowest
    return np.isinf(costs) | (wild & (usual > lowest))


def leaps(cost: float, costs: Array) -> bool:
    """Whether a new `cost` is far above the smallest recent one, and well above all recent ones."""
    recent = np.abs(costs[np.isfinite(costs)][-FEWEST:])
    if not recent.size or not np.isfinite(cost):
        return False
    return is_leap(cost, recent.min(), recent.max())


def lone_low(costs: Array) -> int | None:
    """The index of a cost that is far below all others."""
    lowest, second, usual = _marks(costs)
    return int(costs.argmin()) if (second - lowest) / OUTLIER_RATIO > usual - second > 0 else None


def _marks(costs: Array) -> tuple[float, float, float]:
    """The lowest cost, the second lowest, and the top of the usual ones."""
    ranked = np.sort(costs[np.isfinite(costs)])
    if ranked.size < FEWEST:
        return 0.0, 0.0, 0.0
    return ranked[0], ranked[1], ranked[int(USUAL * (ranked.size - 1))]
