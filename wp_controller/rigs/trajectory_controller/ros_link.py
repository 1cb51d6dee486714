"""The link to a trajectory controller over ROS: its action, its state and its parameters."""

from __future__ import annotations

import array
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample, derived_velocity
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.link import BATCH, OUTPUTS, ControllerState
from wp_controller.ros.caller import Caller
from wp_controller.ros.control_msgs import (
    FollowJointTrajectory,
    JointTolerance,
    JointTrajectoryControllerState,
)
from wp_controller.ros.joint_states import JointStates
from wp_controller.ros.messages import seconds, set_nanoseconds
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import Process
from wp_controller.ros.receiver import Receiver

SPEED_SCALING = "speed_scaling_state_broadcaster/speed_scaling"  # a UR's slider, in percent
FULL_SPEED = 0.995
WAIT = 0.005  # s for which `receive` waits
BEHIND = 1.0  # s for which states may queue up, before they are passed over to catch up
NO_TOLERANCE = -1.0
UNDER_WAY = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


@dataclass(frozen=True)
class Address:
    """How to reach a controller. It can be pickled."""

    controller: str  # the node's full name
    joints: Sequence[str]
    interface: str
    tolerances: Sequence[float] = ()  # rad of error at which the controller abandons our goals
    signature: bytes = field(default_factory=lambda: os.urandom(8))  # starts our goals' ids


class RosLink:
    """A Link for one thread. It uses the action's own services, which need no executor.

    `depth` states are kept while that thread is busy.
    """

    def __init__(
        self, process: Process, address: Address, parameters: ParameterClient, depth: int = 2000
    ) -> None:
        self.address = address
        self.parameters = parameters
        self.foreign_goal = False
        self._scaling = self._slider = 1.0  # as the controller and as a UR's broadcaster give it
        self._joint_states = JointStates(address.joints, math.inf)
        self._effort: Array | None = None
        self._effort_came = math.inf
        self._stale_after = math.inf
        self._taken = 0.0  # when the topics were last emptied
        self._behind_since = math.inf
        self._states: list[ControllerState] = []
        self._last: Sample | None = None
        self._unanswered = False
        action = f"{address.controller}/follow_joint_trajectory/_action"
        service = FollowJointTrajectory.Impl.SendGoalService
        self._goals = Caller(process.node, service, f"{action}/send_goal")
        self._receiver = Receiver(process)
        self._receiver.subscribe(
            JointTrajectoryControllerState,
            f"{address.controller}/controller_state",
            self._take_state,
            depth,
        )
        self._receiver.subscribe(
            GoalStatusArray, f"{action}/status", self._take_status, 1, reliable=True, latched=True
        )

    def also_watch(self, efforts: bool, stale_after: float) -> None:
        """Follow a UR's speed slider, and the `efforts` in joint_states. Call this first."""
        self._stale_after = stale_after
        self._receiver.subscribe(Float64, SPEED_SCALING, self._take_slider, 1)
        if efforts:
            self._receiver.subscribe(JointState, "joint_states", self._take_joint_state, 200)

    @property
    def fault(self) -> str:
        if (speed := min(self._scaling, self._slider)) < FULL_SPEED:
            return f"the robot runs at {speed:.0%} of its speed. Set its speed slider to 100%"
        if self._taken - self._effort_came > self._stale_after:
            return "no new joint state came (limits.stale_after), so the effort cannot be watched"
        return ""

    def connected(self) -> bool:
        """Whether the action and all the parameter services have been discovered."""
        return self._goals.ready and not self.parameters.missing()

    def now(self) -> float:
        return time.monotonic()

    def receive(self) -> list[ControllerState]:
        """A computer that cannot keep up loses states, rather than check the limits late."""
        self._taken = time.monotonic()
        if self._taken > self._behind_since + BEHIND:
            self.flush()
        taken = self._receiver.turn(WAIT)
        while taken and len(self._states) < BATCH:
            taken = self._receiver.turn(0.0)
        self._receiver.check()
        self._behind_since = min(self._behind_since, self._taken) if taken else math.inf
        states, self._states = self._states, []
        return states

    def flush(self) -> None:
        """Pass over the states that were kept while nobody took them."""
        self._receiver.discard(JointTrajectoryControllerState)
        self._behind_since = math.inf

    def send(self, motion: Motion) -> Callable[[], bool | None]:
        joints, tolerances = self.address.joints, self.address.tolerances
        goal = FollowJointTrajectory.Goal(trajectory=trajectory_message(joints, motion))
        goal.path_tolerance = [
            JointTolerance(name=joint, position=float(tolerance))
            for joint, tolerance in zip(joints, tolerances, strict=True)
        ]
        # A goal that misses its goal tolerance ends in a hold at the measured position.
        goal.goal_tolerance = [
            JointTolerance(name=joint, position=NO_TOLERANCE, velocity=NO_TOLERANCE)
            for joint in joints
        ]
        self._send(goal)
        self._unanswered = True
        return lambda: getattr(self._goals.reply(), "accepted", None)

    def withdraw(self) -> None:
        if self._unanswered and self._goals.reply() is None:
            self._send(FollowJointTrajectory.Goal())  # it takes the other's place, and is refused
        self._unanswered = False

    def write(self, values: FloatValues) -> Callable[[], bool]:
        return self.parameters.write(values)

    def read(self, names: Iterable[str]) -> Callable[[], FloatValues | None]:
        return self.parameters.read(names)

    def _send(self, goal: Any) -> None:
        """A goal is never repeated: a server that sees an id twice throws."""
        request = FollowJointTrajectory.Impl.SendGoalService.Request(goal=goal)
        request.goal_id.uuid = np.frombuffer(self.address.signature + os.urandom(8), np.uint8)
        self._goals.call(request, repeat=False)

    def _take_state(self, message: Any) -> None:
        names, count = message.joint_names, len(self.address.joints)
        if sorted(names) != sorted(self.address.joints):
            raise Stopped("controller_state no longer has the controller's joints")
        order = [names.index(joint) for joint in self.address.joints]
        reference, error, measured = message.reference, message.error, message.feedback
        fields = (
            *(reference.positions, reference.velocities, error.positions, error.velocities),
            *(measured.velocities, getattr(message.output, OUTPUTS[self.address.interface])),
        )
        rows = np.array([f if len(f) == count else np.zeros(count) for f in fields])[:, order]
        if not np.isfinite(rows).all():
            raise Stopped("controller_state holds NaN or infinite values: the driver has failed")
        stamp = seconds(message.header.stamp)
        position = rows[0] - rows[2]  # the controller has wrapped the error of continuous joints
        velocity = (
            rows[4] if len(measured.velocities) else derived_velocity(stamp, position, self._last)
        )
        self._last = Sample(stamp, position, velocity, self._effort)
        times = seconds(reference.time_from_start), seconds(measured.time_from_start)
        self._states.append(ControllerState(self._last, rows[:2], rows[2:4], rows[5], *times))
        if getattr(message, "speed_scaling_factor", 0.0):  # 0 also means: not filled in
            self._scaling = message.speed_scaling_factor

    def _take_joint_state(self, message: JointState) -> None:
        """A driver that has only ever reported zeros does not measure efforts."""
        sample = self._joint_states.take(message)
        if (
            sample
            and sample.effort is not None
            and (self._effort is not None or sample.effort.any())
        ):
            self._effort, self._effort_came = sample.effort, time.monotonic()

    def _take_status(self, message: GoalStatusArray) -> None:
        newest = max(message.status_list, key=lambda s: seconds(s.goal_info.stamp), default=None)
        if newest is not None:
            ours = bytes(newest.goal_info.goal_id.uuid).startswith(self.address.signature)
            self.foreign_goal = newest.status in UNDER_WAY and not ours

    def _take_slider(self, message: Float64) -> None:
        self._slider = message.data / 100


def trajectory_message(joints: Sequence[str], motion: Motion) -> JointTrajectory:
    """A message that starts `motion` when it arrives.

    A stamp of 0 needs no common clock. A first point at time 0 keeps the controller from
    starting at the measured state, which would drop the error that carries the weight.
    """
    points = []
    for at, (position, velocity, acceleration) in zip(motion.times, motion.knots, strict=True):
        point = JointTrajectoryPoint(
            positions=array.array("d", position.tobytes()),
            velocities=array.array("d", velocity.tobytes()),
            accelerations=array.array("d", acceleration.tobytes()),
        )
        set_nanoseconds(point.time_from_start, round(at * 1e9))
        points.append(point)
    points[-1].velocities = [0.0] * len(joints)  # Jazzy refuses a final one above 1.2e-7
    return JointTrajectory(joint_names=list(joints), points=points)
