"""One reading of the joints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wp_controller.core.arrays import Array, smoothing

VELOCITY_TIME = 0.006  # s of smoothing, for a velocity that is derived from positions


class Sample(NamedTuple):
    """The state of the joints at one time. Its arrays have the shape (joints,)."""

    time: float  # s, on the plant's clock
    position: Array  # rad
    velocity: Array  # rad/s
    effort: Array | None  # N m, if the plant reports it


def derived_velocity(time: float, position: Array, last: Sample | None) -> Array:
    """The velocity in rad/s of a plant that reports only positions, given its `last` sample.

    `time` is in s and `position` in rad. The position and the result have the shape (joints,).
    """
    if last is None or time <= last.time:
        return 0 * position
    step = time - last.time
    change = (position - last.position) / step - last.velocity
    return last.velocity + smoothing(step, VELOCITY_TIME) * change


def differenced(positions: Array, period: float) -> Array:
    """The knots of a Motion, shape (ticks, 3, joints), by central differences.

    `positions` are in rad, have the shape (ticks, joints), are `period` s apart, and start and end
    at rest.
    """
    padded = np.pad(positions, [(1, 1), (0, 0)], "edge")
    velocity = (padded[2:] - padded[:-2]) / (2 * period)
    acceleration = np.diff(padded, 2, axis=0) / period**2
    knots = np.stack([positions, velocity, acceleration], axis=1)
    knots[[0, -1], 1:] = 0
    return knots
