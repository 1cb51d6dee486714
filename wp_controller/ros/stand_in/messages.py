"""Between ROS messages and the stand-in's plain values."""

from __future__ import annotations

from array import array
from typing import NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.ros.messages import nanoseconds, seconds, set_nanoseconds
from wp_controller.sim.arm.trajectory import Point


class TrajectoryCommand(NamedTuple):
    """What a JointTrajectory asks for."""

    names: list[str]
    points: list[Point]
    stamp: float | None  # s of simulated time, or None for at once


class ArmClock:
    """Stamps for simulated time, which starts at `epoch` (s since 1970)."""

    def __init__(self, epoch: float) -> None:
        self._epoch = round(epoch * 1e9)  # ns

    def write(self, stamp: Time, time: float) -> None:
        """Set `stamp` to `time` (s of simulated time)."""
        set_nanoseconds(stamp, self._epoch + round(time * 1e9))

    def read(self, stamp: Time) -> float | None:
        """Simulated time (s), or None for a stamp of 0."""
        count = nanoseconds(stamp)
        return (count - self._epoch) / 1e9 if count else None


def read_command(message: JointTrajectory, clock: ArmClock) -> TrajectoryCommand:
    """A trajectory message as plain values."""
    points = [
        Point(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in message.points
    ]
    return TrajectoryCommand(message.joint_names, points, clock.read(message.header.stamp))


def write_point(message: JointTrajectoryPoint, point: Point) -> None:
    """Fill in a message that is used again and again, always for the same fields."""
    for field in ("positions", "velocities", "accelerations", "effort"):
        if len(values := getattr(point, field)):
            setattr(message, field, array("d", np.asarray(values).tobytes()))
    set_nanoseconds(message.time_from_start, round(point.time * 1e9))
