"""A log scale for costs of any sign, offset and size."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array

LEAST_SPAN = 0.307  # costs that vary by a smaller share than this are taken to have an offset
DEEPEST = 0.0001  # of their span: costs nearer to 0 than this count as equal


def log_costs(costs: Array) -> Array:
    """The log of each cost's height above a floor. Both have the shape (..., trials).

    The floor is 0 for positive costs that vary as gains make them, so that a power law becomes
    a plane. Otherwise it is set below the lowest cost, in proportion to their span. Differences
    keep their units, so the heights of several terms still add up to the cost, less a constant.
    """
    lowest = costs.min(axis=-1, keepdims=True)
    span = costs.max(axis=-1, keepdims=True) - lowest
    least = LEAST_SPAN * min(1, costs.shape[-1] / 10)  # a few trials may agree by luck
    height = np.where(lowest > 0, np.clip(lowest, DEEPEST * span, span / least), span)
    return np.log(costs - lowest + np.maximum(height, 1e-30 * height.max() or 1.0))
