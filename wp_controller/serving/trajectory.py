"""A joint trajectory as arrays, interpolated as joint_trajectory_controller does it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly

from wp_controller.core.arrays import Array

LINEAR, CUBIC, QUINTIC = 1, 2, 3  # how many of position, velocity and acceleration a point has


@dataclass(frozen=True)
class SplineTrajectory:
    """Points that are joined by lines, cubics or quintics. It rests beyond its ends."""

    times: Array  # (points,), s
    knots: Array  # (3, points, joints): rad, rad/s and rad/s², with zeros for what is not given
    fields: np.ndarray  # (points,): LINEAR, CUBIC or QUINTIC

    @property
    def end(self) -> float:
        """The last point's time, in s."""
        return float(self.times[-1])

    def positions(self, times: ArrayLike) -> Array:
        """The positions at `times` s, in rad, shape (*times.shape, joints)."""
        return self._spline(times)

    def sample(self, times: ArrayLike) -> Array:
        """Position, velocity and acceleration at `times` s, shape (3, *times.shape, joints)."""
        return np.array([self._spline(times, order) for order in range(3)])

    def delayed(self, delay: float) -> SplineTrajectory:
        """The same motion, `delay` s later."""
        return replace(self, times=self.times + delay)

    def moved(self, distance: Array) -> SplineTrajectory:
        """The same motion, with `distance` added: rad, shape (joints,) or (points, joints)."""
        knots = self.knots.copy()
        knots[0] += distance
        return replace(self, knots=knots)

    def starting_from(self, knot: Array) -> SplineTrajectory:
        """With one more point, at time 0. `knot` has shape (3, joints)."""
        return SplineTrajectory(
            np.r_[0.0, self.times],
            np.concatenate([knot[:, None], self.knots], axis=1),
            np.r_[self.fields[0], self.fields],
        )

    @cached_property
    def _spline(self) -> PPoly:
        """The fields that both ends of a segment have decide its degree."""
        times = np.r_[self.times[0] - 1, self.times, self.end + 1]
        h = np.diff(self.times)[:, None]
        (p0, v0, a0), (p1, v1, a1) = self.knots[:, :-1], self.knots[:, 1:]
        slope = (p1 - p0) / h
        fields = np.minimum(self.fields[:-1], self.fields[1:])[:, None]
        # A line is the cubic with its slope at both ends, and a cubic is such a quintic too.
        v0, v1 = (np.where(fields > LINEAR, v, slope) for v in (v0, v1))
        a0 = np.where(fields > CUBIC, a0, (6 * slope - 4 * v0 - 2 * v1) / h)
        a1 = np.where(fields > CUBIC, a1, (2 * v0 + 4 * v1 - 6 * slope) / h)
        e0, e1 = v0 - slope, v1 - slope
        powers = np.zeros((6, len(times) - 1, self.knots.shape[2]))  # the highest comes first
        powers[0, 1:-1] = (-3 * (e0 + e1) / h - (a0 - a1) / 2) / h**3
        powers[1, 1:-1] = ((8 * e0 + 7 * e1) / h + 1.5 * a0 - a1) / h**2
        powers[2, 1:-1] = (-(6 * e0 + 4 * e1) / h - 1.5 * a0 + a1 / 2) / h
        powers[3, 1:-1] = a0 / 2
        powers[4, 1:-1] = v0
        powers[5, 0] = self.knots[0, 0]
        powers[5, 1:] = self.knots[0]
        return PPoly.construct_fast(powers, times)


@dataclass(frozen=True)
class Request:
    """What a JointTrajectory message asks for."""

    joints: Sequence[str]
    trajectory: SplineTrajectory
    stamp: int = 0  # ns on the controller's clock at which it starts, or 0 for on arrival
