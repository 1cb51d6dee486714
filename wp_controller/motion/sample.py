"""One reading of the joints."""

from __future__ import annotations

from typing import NamedTuple

from wp_controller.core.arrays import Array, smoothing

VELOCITY_TIME = 0.006  # s of smoothing, for a velocity that is derived from positions


class Sample(NamedTuple):
    """Its arrays have the shape (joints,)."""

    time: float  # s, on the plant's clock
    position: Array  # rad
    velocity: Array  # rad/s
    effort: Array | None  # N m, if the plant reports it


def derived_velocity(time: float, position: Array, last: Sample | None) -> Array:
    """The velocity in rad/s of a plant that reports only positions, given its `last` sample."""
    if last is None or time <= last.time:
        return 0 * position
    step = time - last.time
    change = (position - last.position) / step - last.velocity
    return last.velocity + smoothing(step, VELOCITY_TIME) * change
