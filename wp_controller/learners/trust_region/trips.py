"""Where trials trip."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from wp_controller.core.arrays import Array

CAUTION = 1.5  # a point must be this many times nearer to a completed trial than to a trip


def is_safe(points: Array, completed: Array, tripped: Array) -> Array:
    """A nearest-neighbour classifier, which closes in on a cliff as bisection does.

    Args:
        points, completed, tripped: Features, each of shape (count, features).
    """
    if not len(tripped):
        return np.ones(len(points), bool)
    return CAUTION * cdist(points, completed).min(axis=1) < cdist(points, tripped).min(axis=1)
