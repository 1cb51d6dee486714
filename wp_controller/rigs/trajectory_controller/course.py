"""Where the arm is sent. Every move runs along the one path; only its timing differs.

Without gravity compensation, the error times `p` is what holds an arm up. So each command is the
path plus an offset, which is the error that carries the weight, and the arm stays on the path.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.path import PEAK, Motion

KNOT_TIME = 0.04  # s between the points of a trajectory
MAX_KNOTS = 500
LEAD_IN = 0.06  # s of rest at the start of a pass
BRAKE_TIME = 0.25  # s
SLOW_RATE = 0.35  # of the first pass, and at most of a return, as a share of a trial's speed


@dataclass(frozen=True)
class Move:
    progress: Motion  # time along the path, in s
    command: Motion
    last_offset: Array


@dataclass(frozen=True)
class Course:
    """The move that the controller was last sent, with all that it takes to end it safely."""

    path: Motion
    move: Move
    sag: Motion  # the offset along the path under the original gains
    altered: bool = False  # the live gains may differ from the original ones
    start: float = 0.0  # s on the plant's clock, when the move began
    sent: float = 0.0  # s on the monotonic clock
    pace: float = 1.0  # the plant's seconds per second

    @property
    def end(self) -> float:
        return self.start + self.move.command.duration

    def braking(self, time: float, position: Array | None = None, at_rest: bool = False) -> Move:
        """From the move as it is at `time`, slow down along the path.

        Given the arm's `position`, hold it with the offset that the original gains need.
        Without, keep the present offset.
        """
        along, rate, _ = self.move.progress.at(time - self.start)[:, 0].tolist()
        rate = 0.0 if at_rest else rate
        if position is None:
            reference = self.move.command.at(time - self.start)[0]
        else:
            reference = position + self.sag.at(along)[0]
        offset = reference - self.path.at(along)[0]
        progress = _line([0, BRAKE_TIME], [along, along + rate * BRAKE_TIME / 2], [rate, 0])
        return _move(self.path, progress, lambda _: offset)

    def returning(self) -> Move:
        """Slowly to the nearer end of the path, which is the starting pose either way."""
        along = self._along()
        goal = 0.0 if along < self.path.duration / 2 else self.path.duration
        duration = max(PEAK * abs(goal - along) / (2 * SLOW_RATE), 0.5)
        first, last = self.move.last_offset, self.sag.at(goal)[0]
        progress = _line([0, duration], [along, goal], [0, 0])
        return _move(self.path, progress, lambda blend: first + blend * (last - first))

    def passing(self, rate: float) -> Move:
        """Along the whole path, at `rate` times the speed of a trial."""
        times = [0, LEAD_IN + self.path.duration / rate]
        progress = _line(times, [-LEAD_IN * rate, self.path.duration], [rate, rate])
        return _move(self.path, progress, lambda _: self.move.last_offset)

    def after(self, move: Move, start: float, sent: float, pace: float) -> Course:
        return replace(self, move=move, start=start, sent=sent, pace=pace)

    def _along(self) -> float:
        return min(max(float(self.move.progress.knots[-1, 0, 0]), 0.0), self.path.duration)


def rest(
    path: Motion, duration: float, offset: Callable[[Array], Array], along: float = 0.0
) -> Move:
    """Stay `along` s into the path, while the offset follows `offset(blend)`, blend from 0 to 1."""
    return _move(path, _line([0, duration], [along, along], [0, 0]), offset)


def locate(
    path: Motion, pose: Array, continuous: Sequence[bool], anywhere: bool
) -> tuple[float, Array]:
    """Where on the path an arm takes it up, in s, and how far it is from there, in rad.

    A new run starts at the beginning. One that is resumed may have stopped `anywhere`.
    """
    times = np.linspace(0, path.duration * anywhere, 2000)
    away = pose - path.along(times)[:, 0]
    away -= np.array(continuous) * math.tau * np.round(away / math.tau)
    nearest = np.abs(away).max(axis=1).argmin()
    return float(times[nearest]), away[nearest]


def constant(offset: Array) -> Motion:
    return Motion.stops([0, 1], [offset, offset])


def blend(share: Array) -> Array:
    """Rises smoothly from 0 to 1 as `share` does."""
    return share**3 * (10 - 15 * share + 6 * share**2)


def _line(times: list[float], positions: list[float], rates: list[float]) -> Motion:
    knots = np.array([positions, rates, [0, 0]], float).T[..., None]
    return Motion(np.array(times, float), knots)


def _move(path: Motion, progress: Motion, offset: Callable[[Array], Array]) -> Move:
    count = min(math.ceil(progress.duration / KNOT_TIME) + 1, MAX_KNOTS)
    times = np.linspace(0, progress.duration, max(count, 3))
    along, rate, change = progress.along(times).transpose(1, 0, 2)
    position, velocity, acceleration = path.along(along[:, 0]).transpose(1, 0, 2)
    offsets = np.broadcast_to(offset(blend(times / times[-1])[:, None]), position.shape)
    drift = np.gradient(offsets, times, axis=0)
    drift[[0, -1]] = 0
    knots = np.stack(
        [position + offsets, velocity * rate + drift, acceleration * rate**2 + velocity * change], 1
    )
    knots[-1, 1:] = 0  # Jazzy refuses a final velocity above 1.2e-7
    return Move(progress, Motion(times, knots), offsets[-1].copy())
