"""Where trials trip."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.parameters import Space

RISK = 0.15  # the highest chance of a trip that a trial may have
SHARPNESS = 10.0  # logits per reach: a cliff is as wide as the least trust region
NEWTON_STEPS = 10  # of the fit, which bounds its time
ORDERLY = 3  # retreats: as many as the default `limits.trips_in_a_row` allows


class TripModel:
    """Kernel logistic regression, which expects a flat cliff, so that a search can slide along."""

    def __init__(self, points: Array, tripped: Mask, origin: Array) -> None:
        """Takes features (trials, features), a mask (trials,), and the features of the anchor."""
        self._origin = origin
        self._points = points - origin
        self._weights = np.zeros(len(points))
        self._any = bool(tripped.any())
        kernel = self._kernel(self._points)
        for _ in range(NEWTON_STEPS * self._any):
            logits = kernel @ self._weights
            chance = expit(logits)
            slope = chance * (1 - chance)
            system = np.eye(len(points)) + slope[:, None] * kernel
            self._weights = np.linalg.solve(system, slope * logits + tripped - chance)

    def is_safe(self, points: Array) -> Mask:
        """A mask (count,) for features of the shape (count, features)."""
        if not self._any:
            return np.ones(len(points), bool)
        return expit(self._kernel(points - self._origin) @ self._weights) < RISK

    def _kernel(self, points: Array) -> Array:
        bumps = np.exp(-cdist(points, self._points))
        return SHARPNESS**2 * (1 + points @ self._points.T + bumps)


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
