"""JointTrajectory messages, from whatever kind of file, as one run of samples."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.motion.files.checks import JUMP
from wp_controller.motion.files.interpolation import REST_SPEED
from wp_controller.motion.files.sampled_path import SampledPath, columns

FIELDS = ("positions", "velocities", "accelerations")
MAX_POINTS = 100_000  # in one file or topic
TOO_MANY = f"more than the limit of {MAX_POINTS:,} points"
PAUSE = 0.5  # s between one trajectory and the next


class MessagePoint(NamedTuple):
    """A JointTrajectoryPoint, and where it is in its file."""

    line: int
    time: float  # s from the start of its trajectory
    fields: Sequence[Sequence[float] | Array]  # one for each of FIELDS, empty if not given


class TrajectoryMessage(NamedTuple):
    """A JointTrajectory that has points, and where its names are in its file."""

    line: int
    names: Sequence[str]
    points: Sequence[MessagePoint]


def joined(
    trajectories: Iterable[TrajectoryMessage], joints: Sequence[str], place: Callable[[int], str]
) -> SampledPath:
    """One or more trajectories in turn, with a pause between. A repeated one counts once."""
    parts: list[tuple[Array, Array]] = []
    lines: list[int] = []
    times: list[Array] = []
    for trajectory in trajectories:
        first = trajectory.points[0]
        time = np.array([point.time for point in trajectory.points]) - first.time
        states = _states(trajectory, joints, place)
        if parts:
            if all(map(np.array_equal, parts[-1], (time, states))):
                continue
            _check_continuity(parts[-1][1], states, joints, place(first.line))
        times.append(time + (times[-1][-1] + PAUSE if times else first.time))
        parts.append((time, states))
        lines += [point.line for point in trajectory.points]
    if len(parts) > 1:
        for _, states in parts:  # or a quintic would swing out during the pause
            states[[0, -1], 2:] = 0
    positions, *rates = np.concatenate([states for _, states in parts]).transpose(1, 0, 2)
    return SampledPath(joints, np.concatenate(times), positions, np.array(lines), place, *rates)


def _states(
    trajectory: TrajectoryMessage, joints: Sequence[str], place: Callable[[int], str]
) -> Array:
    """The fields that the controller would use, shape (points, 1 to 3, joints)."""
    names, points = trajectory.names, trajectory.points
    wanted = columns(names, joints, place(trajectory.line))
    velocities, accelerations = (any(len(point.fields[k]) for point in points) for k in (1, 2))
    count = 1 + velocities + (velocities and accelerations)
    for point in points:
        for name, values in zip(FIELDS[:count], point.fields, strict=False):
            if len(values) != len(names):
                message = f"this point has {len(values)} {name} for {len(names)} joints"
                raise BadInput(f"{place(point.line)}: {message}")
    return np.array([point.fields[:count] for point in points], float)[..., wanted]


def _check_continuity(before: Array, after: Array, joints: Sequence[str], place: str) -> None:
    if before.shape[1] != after.shape[1]:
        raise BadInput(f"{place}: this trajectory has other fields than the one before it")
    for j in np.flatnonzero(np.abs(after[0, 0] - before[-1, 0]) > JUMP)[:1]:
        raise BadInput(
            f"{place}: {joints[j]} jumps from {before[-1, 0, j]:g}, where one trajectory ends,"
            f" to {after[0, 0, j]:g}, where this one starts. Keep one trajectory in a file"
        )
    if (np.abs([before[-1, 1:2], after[0, 1:2]]) > REST_SPEED).any():
        raise BadInput(f"{place}: this trajectory takes over at speed. Keep one in a file")
