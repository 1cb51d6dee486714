"""What ros2_control's joint_trajectory_controller does with its topic, in Humble and in Jazzy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wp_controller.errors import BadInput
from wp_controller.sim.arm.parameters import PIDS
from wp_controller.sim.arm.trajectory import Point, Reference, Trajectory

AT_REST = float(np.finfo(np.float32).eps)  # rad/s, the most that Jazzy takes as a final velocity


class TrajectoryController:
    """Call `activate`, then `update` once a period. Times are in seconds on the arm's clock."""

    def __init__(
        self,
        distribution: str,
        parameters: Mapping[str, Any],
        continuous: Collection[str] = (),
        log: Callable[[str], object] = print,
    ) -> None:
        self.joints: list[str] = list(parameters["joints"])
        self._jazzy, self._log = distribution == "jazzy", log
        self._period = 1 / parameters["update_rate"]
        self._interface = parameters["command_interfaces"][0]
        open_loop = parameters["open_loop_control"]
        self._from_desired = open_loop or parameters.get("interpolate_from_desired_state")
        self._feeds_effort = self._jazzy and self._interface == "effort"
        self._uses_gains = self._interface == "effort" or (
            self._interface == "velocity" and not open_loop
        )
        self._pid = PIDS[distribution](len(self.joints))
        if not self.set_parameters(parameters):
            raise BadInput("gains: each lower clamp must be below its upper one, and i's around 0")

        # Upstream reads the rest once, so a later change never reaches a trajectory from the topic.
        self._path_tolerance = self._each_joint("constraints.{}.trajectory")
        self._goal_tolerance = self._each_joint("constraints.{}.goal")
        self._stopped_tolerance = parameters["constraints.stopped_velocity_tolerance"]
        self._goal_time = parameters["constraints.goal_time"]
        self._timeout = parameters["cmd_timeout"]
        self._wraps = (
            np.array([joint in continuous for joint in self.joints])
            if self._jazzy
            else self._each_joint("gains.{}.angle_wraparound")
        )

    def set_parameters(self, parameters: Mapping[str, Any]) -> bool:
        """Takes effect in the next cycle. False if a joint skipped its gains for their clamps."""
        self._parameters = parameters
        self._ff_velocity_scale = self._each_joint("gains.{}.ff_velocity_scale")
        gains = {name: self._each_joint("gains.{}." + name) for name in self._pid.DEFAULTS}
        return bool(self._pid.set_gains(gains).all())

    def activate(self, position: np.ndarray) -> None:
        """Hold `position` (rad), with empty integrators."""
        zeros = np.zeros_like(position)
        self._pid.integral[:] = 0
        self.reference = self._commanded = Reference(position, zeros, zeros, zeros)
        self._command = position if self._interface == "position" else zeros
        self._position = position
        self._hold()

    def receive(
        self, names: Sequence[str], points: Sequence[Point], now: float, stamp: float | None = None
    ) -> bool:
        """Take a trajectory, to start at `stamp` or else at once. A refusal is only logged."""
        if reason := self._refusal(names, points, now, stamp):
            self._log(f"trajectory refused: {reason}")
            return False
        self._incoming = [self._in_own_order(names, point) for point in points]
        self._stamp, self._holding = stamp, False
        return True

    def update(self, now: float, position: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """One cycle: the command for the measured position (rad) and velocity (rad/s)."""
        self._position, first = position, bool(self._incoming)
        if first:
            self._begin(now, position, velocity)
        time = now - self._start
        self.reference = self._trajectory.sample(time)
        error = self._shortest(self.reference.position - position)
        error_rate = self.reference.velocity - velocity
        if not self._holding and (reason := self._violation(time, first, error, error_rate)):
            self._log(f"holding position: {reason}")
            self._hold()
            return self._command
        ahead = self._trajectory.sample(time + self._period) if self._jazzy else self.reference
        self._commanded = ahead
        if self._uses_gains:
            feedback = self._pid.command(error, error_rate, self._period)
            self._command = feedback + self._ff_velocity_scale * ahead.velocity
            if self._feeds_effort:
                self._command += ahead.effort
        else:
            self._command = ahead.position if self._interface == "position" else ahead.velocity
        return self._command

    def _hold(self) -> None:
        self._incoming, self._stamp, self._holding = [Point(0.0, self._position)], None, True

    def _begin(self, now: float, position: np.ndarray, velocity: np.ndarray) -> None:
        points, self._incoming = self._incoming, []
        self._start = now if self._stamp is None else self._stamp
        time = now - self._start
        if self._from_desired:
            before = Point(time - self._period if self._jazzy else time, *self._commanded)
        else:  # Jazzy counts its last effort as state, and fades it out up to the first point
            effort = self._command if self._feeds_effort else ()
            before = Point(time, position, velocity, np.zeros_like(position), effort)
        goal = np.asarray(points[0].positions)
        before = replace(before, positions=goal - self._shortest(goal - before.positions))
        self._trajectory = Trajectory(before, points)

    def _violation(self, time: float, first: bool, error: np.ndarray, rate: np.ndarray) -> str:
        overdue = time - self._trajectory.duration
        if (overdue < 0 or first) and _exceeds(error, self._path_tolerance):
            return "path tolerance violated"
        if self._goal_time < self._timeout < overdue:
            return "command timed out"
        if 0 < self._goal_time < overdue and (
            _exceeds(error, self._goal_tolerance)
            or (self._interface != "position" and _exceeds(rate, self._stopped_tolerance))
        ):
            return "goal tolerance not met in time"
        return ""

    def _refusal(
        self, names: Sequence[str], points: Sequence[Point], now: float, stamp: float | None
    ) -> str:
        complete = len(names) == len(self.joints) or self._parameters["allow_partial_joints_goal"]
        if not (names and complete and set(names) <= set(self.joints)):
            return f"its joints do not match {', '.join(self.joints)}"
        if not points:
            return "it has no points"
        may_end_moving = self._parameters["allow_nonzero_velocity_at_trajectory_end"]
        if not may_end_moving and any(abs(v) > AT_REST for v in points[-1].velocities):
            return "the last point's velocity is not zero"
        if stamp is not None and stamp + points[-1].time < now:
            return "it ends in the past"
        if any(b.time <= a.time for a, b in pairwise(points)):
            return "its times do not increase"
        for point in points:
            optional = {len(point.velocities), len(point.accelerations), len(point.effort)}
            if len(point.positions) != len(names) or optional - {0, len(names)}:
                return "a point does not have one value for each joint"
            if len(point.effort) and not self._feeds_effort:
                return "this controller takes no effort fields"
        return ""

    def _in_own_order(self, names: Sequence[str], point: Point) -> Point:
        """Joints that are left out stay where they are."""
        columns = [self.joints.index(name) for name in names]
        rows = np.zeros((4, len(self.joints)))
        rows[0] = self._command if self._interface == "position" else self._position
        rows[:, columns] = point.rows()
        given = (point.positions, point.velocities, point.accelerations, point.effort)
        return Point(point.time, *(r if len(g) else () for r, g in zip(rows, given, strict=True)))

    def _shortest(self, distance: np.ndarray) -> np.ndarray:
        return distance - self._wraps * np.rint(distance / (2 * np.pi)) * 2 * np.pi

    def _each_joint(self, pattern: str) -> np.ndarray:
        return np.array([self._parameters[pattern.format(joint)] for joint in self.joints])


def _exceeds(error: np.ndarray, tolerance: np.ndarray | float) -> bool:
    """A tolerance of 0 is not checked."""
    return bool(((tolerance > 0) & (abs(error) > tolerance)).any())
