"""Telling a late path from a wrong one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array
from wp_controller.learners.correction import arguments
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.signals import interpolate, spread

SEARCH = ((0.5, 101), (0.01, 21), (0.001, 21))  # s either way and points, from coarse to fine
COMPARED = 2000  # ticks


class PureDelay(NamedTuple):
    """A tracking error, split into a delay and the rest."""

    delay: Array  # (joints,), s; negative if the joint is early
    error: Array  # (ticks, joints), rad; the delayed path minus the measured positions


def pure_delay(path: ArrayLike, measured: ArrayLike, period: float) -> PureDelay:
    """Each joint's delay, up to 0.5 s, and its error with that delay taken out.

    The delay is the one that leaves the least variance, so a constant sag does not bias it.
    It is zero for a joint whose path keeps still.

    Args:
        path: The wanted positions in rad, shape (ticks, joints).
        measured: The measured positions at the same ticks.
        period: The time between ticks, in s.
    """
    wanted = arguments.signal("path", path)
    seen = arguments.signal("measured", measured, *wanted.shape)
    period = arguments.period(period)
    ticks = np.arange(wanted.shape[1])
    compared = spread(len(ticks), COMPARED)
    delay, error = np.zeros(len(wanted)), wanted - seen
    for j in np.flatnonzero(np.ptp(wanted, axis=1) > CONSTANTS.resolution):
        for reach, points in SEARCH:
            delays = delay[j] + np.linspace(-reach, reach, points)
            late = interpolate(wanted[j, None], (compared - delays[:, None] / period).ravel())
            delay[j] = delays[np.argmin((late.reshape(points, -1) - seen[j, compared]).var(axis=1))]
        error[j] = interpolate(wanted[j, None], ticks - delay[j] / period)[0] - seen[j]
    return PureDelay(delay, error.T)
