"""A joint trajectory, sampled as joint_trajectory_controller samples it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_POWERS = np.arange(6)


@dataclass(frozen=True)
class Point:
    """A JointTrajectoryPoint. As in the message, a field that is not given is empty."""

    time: float  # s from the start
    positions: Sequence[float] | np.ndarray
    velocities: Sequence[float] | np.ndarray = ()
    accelerations: Sequence[float] | np.ndarray = ()
    effort: Sequence[float] | np.ndarray = ()

    def rows(self) -> np.ndarray:
        """Position, velocity, acceleration and effort, with zeros for what is not given."""
        fields = (self.positions, self.velocities, self.accelerations, self.effort)
        return np.array([f if len(f) else np.zeros(len(self.positions)) for f in fields], float)


class Reference(NamedTuple):
    """One sample of a trajectory. Each field has the shape (joints,)."""

    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    effort: np.ndarray


class Trajectory:
    """Leads from the state `before`, which may be later than some points, through `points`."""

    def __init__(self, before: Point, points: Sequence[Point]) -> None:
        self.last = points[-1]
        self._points, self._times = [before, *points], [point.time for point in points]
        self._end = Reference(*points[-1].rows())
        self._segment, self._coefficients = -1, np.empty(0)

    def sample(self, time: float) -> Reference:
        """The reference `time` s from the start. After the end, it is the last point."""
        segment = bisect_right(self._times, time)
        if segment == len(self._times):
            return self._end
        start = self._points[segment]
        if segment != self._segment:
            self._segment, self._coefficients = segment, _spline(start, self._points[segment + 1])
        return Reference(*(time - start.time) ** _POWERS @ self._coefficients)


def _spline(a: Point, b: Point) -> np.ndarray:
    """Polynomials in the time since `a`, indexed by field of Reference, power and joint.

    The fields that both ends have decide between a line, a cubic and a quintic.
    """
    (p0, v0, a0, e0), (p1, v1, a1, e1), t = a.rows(), b.rows(), b.time - a.time
    has_velocity = len(a.velocities) and len(b.velocities)
    has_acceleration = len(a.accelerations) and len(b.accelerations)
    slope = (p1 - p0) / t
    spline = np.zeros((4, 6, len(p0)))
    if has_velocity and has_acceleration:
        spline[0] = [
            p0,
            v0,
            a0 / 2,
            (10 * slope - 6 * v0 - 4 * v1 - (3 * a0 - a1) * t / 2) / t**2,
            (-15 * slope + 8 * v0 + 7 * v1 + (3 * a0 - 2 * a1) * t / 2) / t**3,
            (6 * slope - 3 * v0 - 3 * v1 - (a0 - a1) * t / 2) / t**4,
        ]
    elif has_velocity:
        spline[0, :4] = [p0, v0, (3 * slope - 2 * v0 - v1) / t, (v0 + v1 - 2 * slope) / t**2]
    elif not has_acceleration:  # with accelerations but no velocities, upstream leaves zeros
        spline[0, :2] = [p0, slope]
    for field in (1, 2):
        spline[field, :-1] = spline[field - 1, 1:] * _POWERS[1:, None]
    spline[3, :2] = [e0, (e1 - e0) / t]
    return spline
