"""Where trials trip."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space

CAUTION = 1.5  # a point must be this many times nearer to a completed trial than to a trip
ORDERLY = 3  # retreats: as many as the default `limits.trips_in_a_row` allows


def is_safe(points: Array, completed: Array, tripped: Array) -> Array:
    """A nearest-neighbour classifier, which closes in on a cliff as bisection does.

    Args:
        points, completed, tripped: Features, each of shape (count, features).
    """
    if not len(tripped):
        return np.ones(len(points), bool)
    return CAUTION * cdist(points, completed).min(axis=1) < cdist(points, tripped).min(axis=1)


def retreat(
    space: Space, home: Array, failures: int, walk: bool, rng: np.random.Generator
) -> Array:
    """Where to go when `home` itself trips, as coordinates of the shape (parameters,).

    First the gains fall, or with no gains every number shrinks. From the third failure on every
    number shrinks, and after ORDERLY failures the way is random.

    Args:
        walk: Whether each failure leads one reach further. Otherwise all stay within one.
    """
    smaller = np.where(space.logarithmic, -1.0, -np.clip(home / space.reach, -1, 1))
    smaller *= space.choices == 0
    first = smaller * space.gains if space.gains.any() else smaller
    way = first * min(failures, 2) + smaller * (failures > 2)
    x = space.rounded(home + space.reach * (way if walk else np.clip(way, -1, 1)))
    if failures > ORDERLY or np.allclose(x, home, rtol=0, atol=1e-12):
        width = min(1 + failures // ORDERLY, ORDERLY) if walk else 1
        x = space.rounded(home + space.reach * rng.uniform(-width, width, home.size))
    return x
