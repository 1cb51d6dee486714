"""Reference motions: piecewise quintics, which is also what the trajectory controller runs."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from wp_controller.core.arrays import Array
from wp_controller.motion.settings import MotionSettings

PEAK = 1.875  # a minimum-jerk move's peak speed over its mean speed

BRAKE_TIME = 0.25  # s
KNOT_TIME = 0.025  # s between the knots of a motion that is sampled from another
SEARCH_STEP = 0.002  # s between the places among which the nearest is found
SEARCH_STRIDE = 25  # a first search looks at one in this many of those places
EASE_TIME = 0.001  # s over which a step in acceleration is spread
BLOCK = 2048  # times or spans that are worked on at once, which bounds the memory

_POWERS = np.arange(6)
_DERIVATIVE = np.diag(_POWERS[1:], 1).astype(float)
_ORDERS = np.array([np.linalg.matrix_power(_DERIVATIVE, k) for k in range(3)])
# Position, velocity and acceleration at both ends of a unit span -> polynomial coefficients.
_HERMITE = np.linalg.inv(np.vstack([_ORDERS[:, 0], _ORDERS.sum(axis=1)]))


class Extent(NamedTuple):
    """How far and how fast a motion goes. Each has the shape (joints,)."""

    lowest: Array  # rad
    highest: Array  # rad
    speed: Array  # rad/s


class Motion:
    """A motion that passes through its knots, with a quintic over each span between two of them.

    Args:
        times: When each knot is reached, in s from 0, shape (knots,).
        knots: Position, velocity and acceleration in rad, rad/s and rad/s², with the shape
            (knots, 3, joints).
    """

    def __init__(self, times: Array, knots: Array) -> None:
        self.times = times
        self.knots = knots
        self.duration = float(times[-1])
        self._spans = np.diff(times)

    def __reduce__(self) -> tuple[type[Motion], tuple[Array, Array]]:
        return Motion, (self.times, self.knots)  # the cached polynomials are six times as large

    @cached_property
    def _starts(self) -> list[float]:
        return self.times[:-1].tolist()

    @cached_property
    def _polynomials(self) -> Array:
        """Shape (spans, 3, joints, 6): the position and its two derivatives, over [0, 1]."""
        knots, scale = self.knots, self._spans[:, None, None] ** np.arange(3)[:, None]
        position = _HERMITE @ np.concatenate([knots[:-1] * scale, knots[1:] * scale], axis=1)
        return np.einsum("opq,sqj->sojp", _ORDERS, position) / scale[..., None]

    @classmethod
    def stops(cls, times: Sequence[float], positions: Sequence[Array] | Array) -> Motion:
        """Minimum-jerk moves that stop at `positions` (rad, shape (stops, joints)) at `times` s."""
        knots = np.zeros((len(times), 3, len(positions[0])))
        knots[:, 0] = positions
        return cls(np.array(times, float), knots)

    @classmethod
    def still(cls, position: Array) -> Motion:
        """A moment of rest at `position`, in rad, shape (joints,)."""
        return cls.stops([0, KNOT_TIME], [position, position])

    @property
    def end(self) -> Array:
        """The last position, in rad, shape (joints,)."""
        return self.knots[-1, 0]

    @property
    def start(self) -> Array:
        """The first position, in rad, shape (joints,)."""
        return self.knots[0, 0]

    def extent(self) -> Extent:
        """How far and how fast the motion goes, between the knots as well as at them."""
        return self._extent

    @cached_property
    def _extent(self) -> Extent:
        moves = (self.knots != np.outer([1, 0, 0], self.start)).any(axis=(0, 1))
        lowest = np.where(moves, -_maxima(-self._polynomials[:, 0]).max(axis=0), self.start)
        highest = np.where(moves, _maxima(self._polynomials[:, 0]).max(axis=0), self.start)
        return Extent(lowest, highest, self.peaks(1).max(axis=0) * moves)

    def peaks(self, order: int) -> Array:
        """Each span's peak speed (`order` 1) or acceleration (2), shape (knots - 1, joints)."""
        polynomials = self._polynomials[:, order]
        return np.maximum(_maxima(polynomials), _maxima(-polynomials))

    def nearest(self, pose: Array, anywhere: bool = True) -> tuple[float, Array]:
        """The time in s at which the motion is nearest to `pose`, and `pose` minus its place then.

        Both are in rad, shape (joints,). Without `anywhere`, only the start of the motion counts.
        Of two places that are equally near, the one nearer to an end of the motion wins.
        """
        times = np.arange(0, self.duration * anywhere + SEARCH_STEP, SEARCH_STEP)
        from_an_end = np.minimum(times, self.duration - times) / self.duration
        places = np.arange(len(times))
        if len(times) > BLOCK:  # leave out the stretches that cannot beat the best landmark
            landmarks, reach = self._landmarks
            away = np.abs(pose - landmarks)
            enough = (away.max(axis=1) + 0.01 * from_an_end[::SEARCH_STRIDE]).min()
            hopeful = (away - reach).max(axis=1) <= enough
            places = places[hopeful[places // SEARCH_STRIDE]]
        blocks = np.split(times[places], range(BLOCK, len(places), BLOCK))
        distance = np.concatenate([np.abs(pose - self._positions(b)).max(axis=1) for b in blocks])
        best = float(times[places[(distance + 0.01 * from_an_end[places]).argmin()]])
        return min(best, self.duration), pose - self.at(best)[0]

    @cached_property
    def _landmarks(self) -> tuple[Array, Array]:
        """Positions a stride apart, and how far each joint can get within one stride."""
        times = np.arange(0, self.duration + SEARCH_STEP, SEARCH_STEP)[::SEARCH_STRIDE]
        return self._positions(times), self._extent.speed * SEARCH_STRIDE * SEARCH_STEP + 1e-9

    def reversed(self) -> Motion:
        """The same path, from its end to its start."""
        return Motion(self.duration - self.times[::-1], self.knots[::-1] * [[1], [-1], [1]])

    def eased(self) -> Motion:
        """The same motion, but any acceleration at an end fades to 0 within EASE_TIME."""
        if not self.knots[[0, -1], 2].any():
            return self
        ease = min(EASE_TIME, self._spans[0] / 4, self._spans[-1] / 4)
        inside = np.array([ease, self.duration - ease])
        knots = np.insert(self.knots, [1, -1], self.along(inside), axis=0)
        knots[[0, -1], 2] = 0
        return Motion(np.insert(self.times, [1, -1], inside), knots)

    def shifted(self, offset: Array) -> Motion:
        """The same motion, moved by `offset`, in rad, shape (joints,)."""
        return Motion(self.times, self.knots + np.outer([1, 0, 0], offset))

    def plus(self, other: Motion) -> Motion:
        """The sum of two motions, at the knots of this one."""
        return Motion(self.times, self.knots + other.along(self.times))

    def slowed(self, rate: float) -> Motion:
        """The same path at `rate` times the speed."""
        return Motion(self.times / rate, self.knots * rate ** np.arange(3)[:, None])

    def retimed(self, progress: Motion) -> Motion:
        """The same path, where the one coordinate of `progress` gives the time along it."""
        times = np.linspace(0, progress.duration, int(progress.duration / KNOT_TIME) + 2)
        time, rate, change = progress.along(times).transpose(1, 0, 2)
        position, velocity, acceleration = self.along(time[:, 0]).transpose(1, 0, 2)
        rows = position, velocity * rate, acceleration * rate**2 + velocity * change
        return Motion(times, np.stack(rows, axis=1))

    def braking(self, time: float) -> Motion:
        """From this motion as it is at `time` s, slow down to rest along its path."""
        if time >= self.duration:
            return Motion.still(self.end)
        knots = np.array([[time, 1, 0], [time + BRAKE_TIME / 2, 0, 0]])[..., None]
        return self.retimed(Motion(np.array([0, BRAKE_TIME]), knots))

    def at(self, time: float) -> Array:
        """Position, velocity and acceleration at `time` s, shape (3, joints), in rad and s.

        A time beyond an end of the motion counts as that end.
        """
        time = min(max(time, 0.0), self.duration)
        k = bisect_right(self._starts, time) - 1
        return self._polynomials[k] @ ((time - self._starts[k]) / self._spans[k]) ** _POWERS

    def along(self, times: Array) -> Array:
        """`at` for many times, shape (times, 3, joints)."""
        return self._evaluate(self._polynomials, times)

    def _positions(self, times: Array) -> Array:
        return self._evaluate(self._polynomials[:, :1], times)[:, 0]

    def _evaluate(self, polynomials: Array, times: Array) -> Array:
        times = np.clip(times, 0.0, self.duration)
        spans = np.searchsorted(self.times[:-1], times, "right") - 1
        states = np.empty((len(times), *polynomials.shape[1:3]))
        for first in range(0, len(times), BLOCK):
            block = slice(first, first + BLOCK)
            k = spans[block]
            powers = ((times[block] - self.times[k]) / self._spans[k])[:, None] ** _POWERS
            states[block] = np.einsum("tojp,tp->toj", polynomials[k], powers)
        return states


def _maxima(polynomials: Array) -> Array:
    """The maximum over [0, 1] of each quintic in an array of the shape (spans, joints, 6).

    Newton's method starts from the best point of a grid.
    """
    grid = np.linspace(0, 1, 33)
    maxima = []
    for block in np.split(polynomials, range(BLOCK, len(polynomials), BLOCK)):
        flat = block.reshape(-1, 6)
        values = flat @ grid ** _POWERS[:, None]
        place = grid[values.argmax(axis=1)]
        slope, bend = (flat @ _ORDERS[1].T).T, (flat @ _ORDERS[2].T).T
        for _ in range(3):
            curvature = np.minimum(polyval(place, bend, tensor=False), -1e-12)
            place = np.clip(place - polyval(place, slope, tensor=False) / curvature, 0, 1)
        best = np.maximum(values.max(axis=1), polyval(place, flat.T, tensor=False))
        maxima.append(best.reshape(block.shape[:2]))
    return np.concatenate(maxima)


def waypoints(motion: MotionSettings, joints: Sequence[str]) -> Array:
    """The poses in rad, shape (waypoints, joints). A joint with only one waypoint stays there."""
    return np.column_stack(np.broadcast_arrays(*(motion.waypoints[joint] for joint in joints)))


def tour(motion: MotionSettings, joints: Sequence[str], closed: bool = False) -> Motion:
    """The motion of a trial: move and rest, for each waypoint. A `closed` one ends at the first."""
    poses = list(waypoints(motion, joints))
    if len(poses) == 1 or (closed and np.any(poses[-1] != poses[0])):
        poses.append(poses[0])
    times, positions = [0.0], poses[:1]
    for pose in poses[1:]:
        for span in (motion.move_time, motion.rest_time):
            if span > 0:
                times.append(times[-1] + span)
                positions.append(pose)
    return Motion.stops(times, positions)
