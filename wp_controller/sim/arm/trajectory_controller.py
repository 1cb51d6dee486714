"""What ros2_control's joint_trajectory_controller does, in Humble and in Jazzy."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from wp_controller.core.arrays import whole_turns
from wp_controller.errors import BadInput
from wp_controller.sim.arm.goal import Constraints, ErrorCode, Goal, GoalTolerances, Status, exceeds
from wp_controller.sim.arm.parameters import PIDS
from wp_controller.sim.arm.trajectory import Point, Reference, Trajectory

AT_REST = float(np.finfo(np.float32).eps)  # rad/s, the most that Jazzy takes as a final velocity


@dataclass(frozen=True)
class PublishedState:
    """One cycle, as in JointTrajectoryControllerState. Fields have the shape (joints,), or none.

    `reference.time` is the trajectory's time from its start, which speed scaling slows.
    `feedback.time` is the clock's.
    """

    time: float  # s on the arm's clock
    reference: Point
    feedback: Point
    error: Point
    output: Point
    speed_scaling_factor: float | None  # None on Humble, whose message lacks it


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
        self.active = False
        self.goal: Goal | None = None  # the one that is executing
        self.speed_scaling = 1.0  # trajectory seconds per second
        self.publishes = False  # whether the last cycle's state goes out on ~/controller_state
        self._jazzy, self._log = distribution == "jazzy", log
        self._period = 1 / parameters["update_rate"]
        self._state_period = 0.0 if self._jazzy else 1 / parameters["state_publish_rate"]
        self._interfaces = parameters["command_interfaces"]
        self._interface = self._interfaces[0]
        self._measures_velocity = "velocity" in parameters["state_interfaces"]
        self._tracks_velocity = self._measures_velocity and self._interfaces != ["position"]
        open_loop = parameters["open_loop_control"]
        self._from_desired = open_loop or parameters.get("interpolate_from_desired_state")
        self._feeds_effort = self._jazzy and self._interface == "effort"
        self._uses_gains = self._interface == "effort" or (
            self._interface == "velocity" and not open_loop
        )
        self._parameters = parameters
        self._pid = PIDS[distribution](len(self.joints))
        if not self._load_gains():
            raise BadInput("gains: each lower clamp must be below its upper one, and i's around 0")

        # Only a goal replaces these, and its own then stay in effect for the topic too.
        self._constraints = Constraints.from_parameters(parameters)
        self._wraps = (
            np.array([joint in continuous for joint in self.joints])
            if self._jazzy
            else self._each_joint("gains.{}.angle_wraparound")
            | self._each_joint("gains.{}.normalize_error")
        )
        self._any_wraps = bool(self._wraps.any())
        self._command = np.full(len(self.joints), math.nan)
        self.error = np.zeros((2, len(self.joints)))  # of the last cycle, in rad and rad/s
        self._hold_point = Point(0.0, ())
        self._published = -math.inf

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Gains act in the next cycle. Those written while inactive wait for a later write."""
        self._parameters = parameters
        if self.active:
            self._load_gains()

    def activate(self, position: np.ndarray) -> None:
        """Hold the last position command, or else `position` (rad), with empty integrators."""
        zeros = np.zeros_like(position)
        if self._interface != "position":
            self._command = zeros
        elif np.isfinite(self._command).all():
            position = self._command
        else:
            self._command = position
        self.active = True
        self._pid.integral[:] = 0
        timeout = self._parameters["cmd_timeout"]
        self._timeout = timeout if timeout > self._parameters["constraints.goal_time"] else math.inf
        self.reference = self.commanded = Reference(position, zeros, zeros, zeros)
        self._position = position
        self._hold()

    def deactivate(self) -> None:
        """Abort the goal, command no effort or velocity, and fall silent."""
        self.active = self.publishes = False
        reason = "Current goal cancelled during deactivate transition."
        self._end_goal(Status.ABORTED, ErrorCode.INVALID_GOAL, reason)
        if self._interface != "position":
            self._command = np.zeros_like(self._command)

    def accepts(
        self, names: Sequence[str], points: Sequence[Point], now: float, stamp: float | None = None
    ) -> bool:
        """Whether this trajectory would be taken. A refusal is only logged."""
        if reason := self._refusal(names, points, now, stamp):
            self._log(f"trajectory refused: {reason}")
        return not reason

    def receive(
        self, names: Sequence[str], points: Sequence[Point], now: float, stamp: float | None = None
    ) -> bool:
        """Take a trajectory from the topic, to start at `stamp` or else at once.

        It replaces a goal's motion, and that goal ends when the new motion does.
        """
        if not self.accepts(names, points, now, stamp):
            return False
        in_order = list(names) == self.joints
        self._incoming = [p if in_order else self._in_own_order(names, p) for p in points]
        self._stamp, self._holding = stamp, False
        return True

    def receive_goal(
        self,
        names: Sequence[str],
        points: Sequence[Point],
        tolerances: GoalTolerances,
        now: float,
        stamp: float | None = None,
    ) -> Goal | None:
        """Take a goal in place of the one that is executing. None if it is rejected."""
        if not self.receive(names, points, now, stamp):
            return None
        if self._jazzy:
            reason = "Current goal preempted by new incoming action."
            self._end_goal(Status.ABORTED, ErrorCode.INVALID_GOAL, reason)
        else:  # Humble drops the goal's handle, which cancels it with an empty result
            self._end_goal(Status.CANCELED)
        self._constraints = Constraints.from_parameters(self._parameters)
        try:
            self._constraints = self._constraints.overridden(tolerances)
        except ValueError as error:
            self._log(f"ignoring all the goal's tolerances: {error}")
        self.goal = Goal()
        return self.goal

    def cancel(self, goal: Goal) -> None:
        """Hold the measured position, if `goal` is still executing."""
        if goal is self.goal:
            self._end_goal(Status.CANCELED)
            self._hold()

    def update(self, now: float, position: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """One cycle: the command for the measured position (rad) and velocity (rad/s)."""
        if not self.active:
            return self._command
        self._now, self._position, self._velocity = now, position, velocity
        self.publishes = now - self._published > self._state_period - 1e-9
        if self.publishes:
            self._published = now
        if first := bool(self._incoming):
            self._begin()
        else:
            self._time += self.speed_scaling * self._period
        self.reference = self._trajectory.sample(self._time)
        self.error = np.zeros((2, len(position)))
        self.error[0] = self._shortest(self.reference.position - position)
        if self._tracks_velocity:
            self.error[1] = self.reference.velocity - velocity
        if self._holding or self._supervise(first):
            self._command = self._control()
        return self._command

    def state(self) -> PublishedState:
        """The last active cycle's."""
        rows = 2 if self._measures_velocity else 1
        if self._interface == "effort":
            output = Point(0.0, (), effort=self._command)
        elif self._interface == "velocity":
            output = Point(0.0, (), self._command)
        else:
            velocity = self.commanded.velocity if "velocity" in self._interfaces else ()
            output = Point(0.0, self._command, velocity)
        return PublishedState(
            self._now,
            reference=Point(self._time, *self.reference[:3]),
            feedback=Point(self._now - self._start, *(self._position, self._velocity)[:rows]),
            error=Point(0.0, *self.error[:rows]),
            output=output,
            speed_scaling_factor=self.speed_scaling if self._jazzy else None,
        )

    def _load_gains(self) -> bool:
        """False if a joint skipped its gains for their clamps."""
        self._ff_velocity_scale = self._each_joint("gains.{}.ff_velocity_scale")
        gains = {name: self._each_joint("gains.{}." + name) for name in self._pid.DEFAULTS}
        return bool(self._pid.set_gains(gains).all())

    def _control(self) -> np.ndarray:
        ahead = self.reference
        if self._jazzy:
            ahead = self._trajectory.sample(self._time + self._period)
        self.commanded = ahead
        if not self._uses_gains:
            return ahead.position if self._interface == "position" else ahead.velocity
        feedback = self._pid.command(self.error[0], self.error[1], self._period)
        command = feedback + self._ff_velocity_scale * ahead.velocity
        return command + ahead.effort if self._feeds_effort else command

    def _hold(self, point: Point | None = None) -> None:
        """Hold `point`, or else the measured position with the last such point's other fields."""
        point = point or replace(self._hold_point, positions=self._position)
        self._hold_point = replace(point, time=0.0)
        self._incoming, self._stamp, self._holding = [self._hold_point], None, True

    def _begin(self) -> None:
        points, self._incoming = self._incoming, []
        self._start = self._now if self._stamp is None else self._stamp
        self._time = time = self._now - self._start
        if self._from_desired:
            before = Point(time - self._period if self._jazzy else time, *self.commanded)
        else:  # Jazzy counts its last effort as state, and fades it out up to the first point
            zeros = np.zeros_like(self._position)
            velocity = self._velocity if self._measures_velocity else zeros
            effort = self._command if self._feeds_effort else ()
            before = Point(time, self._position, velocity, zeros, effort)
        goal = np.asarray(points[0].positions)
        before = replace(before, positions=goal - self._shortest(goal - before.positions))
        self._trajectory = Trajectory(before, points)

    def _supervise(self, first: bool) -> bool:
        """Check the tolerances, and end the goal when it is due. False after a violation."""
        limits, overdue = self._constraints, self._time - self._trajectory.last.time
        if (overdue < 0 or first) and exceeds(self.error, limits.path):
            self._abort(
                ErrorCode.PATH_TOLERANCE_VIOLATED, "Aborted due to path tolerance violation"
            )
            return False
        if overdue < 0:
            return True
        timed_out = overdue > self._timeout
        if timed_out:
            self._log("holding position: the command timed out")
            self._hold()
        if timed_out or not exceeds(self.error, limits.goal):
            if self.goal:
                self._end_goal(Status.SUCCEEDED, reason="Goal successfully reached!")
                self._hold(self._trajectory.last)
        elif 0 < limits.goal_time < overdue:
            reason = f"Aborted due to goal_time_tolerance exceeding by {overdue:f} seconds"
            self._abort(ErrorCode.GOAL_TOLERANCE_VIOLATED, reason)
            return False
        return True

    def _abort(self, code: ErrorCode, reason: str) -> None:
        self._log(f"holding position: {reason}")
        self._end_goal(Status.ABORTED, code, reason)
        self._hold()

    def _end_goal(
        self, status: Status, code: ErrorCode = ErrorCode.SUCCESSFUL, reason: str = ""
    ) -> None:
        if self.goal:
            self.goal.status = status
            self.goal.error_code = code
            self.goal.error_string = reason
            self.goal = None

    def _refusal(
        self, names: Sequence[str], points: Sequence[Point], now: float, stamp: float | None
    ) -> str:
        if not self.active:
            return "the controller is inactive"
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
        return distance - self._wraps * whole_turns(distance) if self._any_wraps else distance

    def _each_joint(self, pattern: str) -> np.ndarray:
        return np.array([self._parameters[pattern.format(joint)] for joint in self.joints])
