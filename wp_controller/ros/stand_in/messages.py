"""Between ROS messages and the stand-in's plain values."""

from __future__ import annotations

from array import array
from typing import NamedTuple

import numpy as np
from builtin_interfaces.msg import Duration, Time
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.sim.arm.trajectory import Point


class Motion(NamedTuple):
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
        stamp.sec, stamp.nanosec = divmod(self._epoch + round(time * 1e9), 10**9)

    def read(self, stamp: Time) -> float | None:
        """Simulated time (s), or None for a stamp of 0."""
        nanoseconds = stamp.sec * 10**9 + stamp.nanosec
        return (nanoseconds - self._epoch) / 1e9 if nanoseconds else None


def seconds(span: Duration) -> float:
    return span.sec + span.nanosec / 1e9


def read_motion(message: JointTrajectory, clock: ArmClock) -> Motion:
    points = [
        Point(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
        for p in message.points
    ]
    return Motion(message.joint_names, points, clock.read(message.header.stamp))


def write_point(message: JointTrajectoryPoint, point: Point) -> None:
    """Fill in a message that is used again and again, always for the same fields."""
    for field in ("positions", "velocities", "accelerations", "effort"):
        if len(values := getattr(point, field)):
            setattr(message, field, array("d", np.asarray(values).tobytes()))
    span = message.time_from_start
    span.sec, span.nanosec = divmod(round(point.time * 1e9), 10**9)
