"""Between ROS messages and arrays.

rclpy offers no serialised form of a service's request, so a goal has to pass through Python
objects. Making those takes most of the time, so the points that are sent are used again.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.motion.files.trajectories import FIELDS
from wp_controller.ros.control_msgs import JointTolerance
from wp_controller.ros.messages import nanoseconds, set_nanoseconds
from wp_controller.serving.client import elapsed
from wp_controller.serving.controller import Controller
from wp_controller.serving.planner import Plan, Uncorrected
from wp_controller.serving.tolerances import ByJoint, Tolerances
from wp_controller.serving.trajectory import Request, SplineTrajectory

MOST_POINTS = 20_000


def read_request(message: JointTrajectory) -> Request:
    """The message as arrays.

    Raises:
        Uncorrected: It is malformed, which is for the controller to say.
        BadInput: It must not be passed on.
    """
    points, names = message.points, list(message.joint_names)
    if len(points) > MOST_POINTS:
        raise BadInput(f"it has {len(points):,} points, and the limit is {MOST_POINTS:,}")
    if not (points and names):
        raise Uncorrected("it has no points, or no joints")
    if len(set(names)) < len(names):
        raise BadInput("it names a joint twice")
    knots = np.zeros((3, len(points), len(names)))
    given = np.zeros((3, len(points)), bool)
    for row, field in enumerate(FIELDS):
        values = [getattr(point, field) for point in points]
        lengths = np.fromiter(map(len, values), int, len(values))
        given[row] = lengths > 0
        if (lengths[given[row]] != len(names)).any():
            raise Uncorrected(f"its {field} do not have one value for each joint")
        knots[row, given[row]] = np.frombuffer(b"".join(values)).reshape(-1, len(names))
    if not np.isfinite(knots).all():
        raise BadInput("it holds NaN or infinite values")
    if not given[0].all() or (given[2] > given[1]).any() or any(p.effort for p in points):
        raise Uncorrected("a point has efforts, no positions, or accelerations but no velocities")
    times = np.array([nanoseconds(point.time_from_start) for point in points]) / 1e9
    trajectory = SplineTrajectory(times, knots, given.sum(axis=0))
    return Request(names, trajectory, nanoseconds(message.header.stamp))


class Writer:
    """Makes JointTrajectory messages. They share points, so send each before making the next."""

    def __init__(self, points: int = 0) -> None:
        self._points = [JointTrajectoryPoint() for _ in range(points)]

    def write(self, request: Request) -> JointTrajectory:
        """The inverse of `read_request`."""
        trajectory, width = request.trajectory, len(request.joints)
        count = len(trajectory.times)
        self._points += [JointTrajectoryPoint() for _ in range(count - len(self._points))]
        points, nothing = self._points[:count], array("d")
        positions, velocities, accelerations = (array("d", x.tobytes()) for x in trajectory.knots)
        seconds, rest = np.divmod(np.rint(trajectory.times * 1e9).astype(np.int64), 10**9)
        rows = zip(points, trajectory.fields.tolist(), seconds.tolist(), rest.tolist(), strict=True)
        for k, (point, fields, sec, nanosec) in enumerate(rows):
            own = slice(k * width, (k + 1) * width)
            point.positions = positions[own]
            point.velocities = velocities[own] if fields > 1 else nothing
            point.accelerations = accelerations[own] if fields > 2 else nothing
            span = point.time_from_start
            span.sec, span.nanosec = sec, nanosec
        message = JointTrajectory(joint_names=list(request.joints), points=points)
        set_nanoseconds(message.header.stamp, request.stamp)
        return message


def read_tolerances(goal: Any, controller: Controller) -> Tolerances | None:
    """Those of a FollowJointTrajectory goal. None if it has none that the controller would heed."""

    def by_joint(tolerances: Sequence[Any]) -> ByJoint:
        return {t.name: (t.position, t.velocity, t.acceleration) for t in tolerances}

    path, end = by_joint(goal.path_tolerance), by_joint(goal.goal_tolerance)
    goal_time = nanoseconds(goal.goal_time_tolerance) / 1e9
    return Tolerances.of(path, end, goal_time, controller) if path or end else None


def tolerance_messages(joints: Sequence[str], table: Array) -> list[Any]:
    """JointTolerance messages, for a table of shape (3, joints) in rad, rad/s and rad/s²."""
    return [
        JointTolerance(name=joint, position=position, velocity=velocity, acceleration=acceleration)
        for joint, (position, velocity, acceleration) in zip(joints, table.T.tolist(), strict=True)
    ]


def subtract_offset(feedback: Any, plan: Plan) -> None:
    """Put the controller's feedback in terms of the requested path."""
    desired, error = feedback.desired, feedback.error
    if len(desired.positions) != len(plan.turns):
        return
    offset = plan.offset_at(elapsed(desired, feedback.actual), np.array(desired.positions))
    if offset is None:
        return
    for field, row in zip(FIELDS, offset, strict=True):
        # The controller leaves zeros for an error that it does not track.
        tracked = field == "positions" or any(getattr(error, field))
        for point in (desired, error) if tracked else (desired,):
            _add(point, field, -row)
    for point in (desired, feedback.actual):
        _add(point, "positions", plan.turns)
        span = point.time_from_start
        own = max(nanoseconds(span) - round(plan.origin * 1e9), 0)
        set_nanoseconds(span, own)


def _add(point: JointTrajectoryPoint, field: str, change: Array) -> None:
    if len(values := getattr(point, field)) == len(change):
        setattr(point, field, array("d", (values + change).tobytes()))
