"""Bounds on the size, speed and acceleration of an offset, and the joint limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array

ROUNDING = 1e-10  # rad


@dataclass(frozen=True)
class Bounds:
    """What an offset may do. Each field has shape (joints,)."""

    max_offset: Array  # rad
    max_speed: Array  # rad/s
    max_acceleration: Array  # rad/s²
    lower: Array  # rad, of the command
    upper: Array

    def at_rest(self, pose: Array, offset: Array) -> Array:
        """Bound a static offset, shape (joints,).

        It gets half of the way to a joint limit, so that it has time to yield to a path that
        sets off towards that limit.
        """
        floor, ceiling = self._room(pose[:, None], share=0.5)
        return np.clip(offset, floor[:, 0], ceiling[:, 0])

    def apply(self, path: Array, offset: Array, period: float) -> Array:
        """Bound an offset, shape (joints, ticks). A joint within its bounds is left as it is.

        The first and last values stay too, unless no bounded offset is found that joins them.
        """
        floor, ceiling = self._room(path, share=1.0)
        steps, bends = self.max_speed * period, self.max_acceleration * period**2
        bounded = offset.copy()
        for j, row in enumerate(offset):
            inside = np.all((floor[j] <= row) & (row <= ceiling[j]))
            if not (inside and _is_gentle(row, steps[j], bends[j])):
                bounded[j] = _limit(row, floor[j], ceiling[j], steps[j], bends[j])
        return bounded

    def _room(self, path: Array, share: float) -> tuple[Array, Array]:
        """The least and the greatest offset. Zero is always allowed, even outside the limits."""
        size = self.max_offset[:, None]
        below, above = path - self.lower[:, None], self.upper[:, None] - path
        floor = -np.minimum(np.maximum(share * below, 0), size)
        return floor, np.minimum(np.maximum(share * above, 0), size)


def _is_gentle(row: Array, step: float, bend: float) -> bool:
    """Whether the first and second differences are within bounds, from rest and back to rest."""
    steps = np.diff(np.concatenate([row[:1], row, row[-1:]]))
    return bool(np.abs(steps).max() <= step and np.abs(np.diff(steps)).max() <= bend)


def _limit(row: Array, floor: Array, ceiling: Array, step: float, bend: float) -> Array:
    """Clip the size and the slope, then round the corners with the narrowest filter that will do.

    An average keeps a bound on the slope. It keeps the other bounds and the ends if these hold
    over the whole width of the filter.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d  # slow to import

    slope = 0.999 * step  # leaves room for rounding
    clipped = (_minorant(row, slope) - _minorant(-row, slope)) / 2
    floor_cone, ceiling_cone = -_minorant(-floor, slope), _minorant(ceiling, slope)
    ticks, reach = np.arange(len(row)), 1
    while 2 * reach < len(row):
        x = clipped
        for end, distance in ((row[0], ticks), (row[-1], ticks[::-1])):
            cone = slope * np.maximum(distance - reach - 1, 0)
            x = np.clip(x, end - cone, end + cone)
        width = 2 * reach + 1
        x = np.clip(x, maximum_filter1d(floor_cone, width), minimum_filter1d(ceiling_cone, width))
        for origin in (0, -(reach % 2)):  # two means make a centred triangular filter
            x = uniform_filter1d(x, reach + 1, mode="nearest", origin=origin)
        for end, near in ((row[0], x[:2]), (row[-1], x[-2:])):
            near[np.abs(near - end) < ROUNDING] = end
        x = np.clip(x, floor, ceiling)
        if _is_gentle(x, step, bend):
            return x
        reach += (reach + 1) // 2
    return np.full_like(row, np.clip(row[0], floor.max(), ceiling.min()))


def _minorant(row: Array, slope: float) -> Array:
    """The greatest signal that is nowhere above `row`, and changes by at most `slope` a tick."""
    ramp = min(slope, np.ptp(row)) * np.arange(len(row))
    rising = np.minimum.accumulate(row - ramp) + ramp
    falling = np.minimum.accumulate((row + ramp)[::-1])[::-1] - ramp
    return np.minimum(rising, falling)
