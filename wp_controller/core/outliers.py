"""The rule that tells a wildly wrong cost, such as that of a failed sensor, from a real one."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array

OUTLIER_RATIO = 100  # a small step in the parameters does not change a real cost by this factor
ABOVE_RECENT = 3  # a cost within this factor of a recent one has been seen before


def is_leap(cost: Array | float, usual: Array | float, highest: Array | float) -> bool:
    """Whether any `cost` is far above its `usual` size, and well above its `highest` recent one.

    The arguments have one shape, and the cost's unit. Nothing leaps from a usual size of 0.
    """
    far_above = (cost / OUTLIER_RATIO > usual) & (cost / ABOVE_RECENT > highest)
    return bool(np.any(far_above & (usual > 0)))
