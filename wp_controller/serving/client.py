"""The controller's goals and state over ROS, for the node and for its watchdog."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.task import Future
from std_msgs.msg import Float64

from wp_controller.rigs.trajectory_controller.ros_link import SPEED_SCALING, UNDER_WAY, Address
from wp_controller.ros.caller import Caller
from wp_controller.ros.control_msgs import FollowJointTrajectory, JointTrajectoryControllerState
from wp_controller.ros.messages import nanoseconds, seconds
from wp_controller.ros.process import Process
from wp_controller.ros.receiver import Receiver
from wp_controller.serving.state import ArmState

REPLY_TIMEOUT = 4.0  # s: Fast DDS sends a lost message again after 3 s
STATE_TIMEOUT = 0.5  # s to wait for the next state
RECENT = 0.05  # s after its arrival for which a command may start from a state
STALE = 1.0  # s without a state, after which the controller counts as inactive
SendGoal = FollowJointTrajectory.Impl.SendGoalService
GetResult = FollowJointTrajectory.Impl.GetResultService


class ControllerClient:
    """Sends goals to a trajectory controller, and keeps the newest state that it has published.

    Only `result` needs the node's executor, so the rest works inside a callback.
    """

    def __init__(self, process: Process, address: Address) -> None:
        self.address = address
        self.action = f"{address.controller}/follow_joint_trajectory/_action"
        self.ours: list[bytes] = []  # the ids of our goals that are under way
        self.foreign_goal = False  # whether someone else's is
        self._unanswered: set[bytes] = set()
        self._node = node = process.node
        self._state: ArmState | None = None
        self._came = -math.inf
        self._slider = 1.0  # as a UR's broadcaster gives it
        self._scales = False  # whether the controller fills in its speed_scaling_factor
        self._goals = Caller(node, SendGoal, f"{self.action}/send_goal")
        self._cancels = Caller(node, CancelGoal, f"{self.action}/cancel_goal")
        self._results = node.create_client(GetResult, f"{self.action}/get_result")
        self._receiver = receiver = Receiver(process)
        self._status = f"{self.action}/status"
        states = f"{address.controller}/controller_state"
        receiver.subscribe(Float64, SPEED_SCALING, self._take_slider, 1)
        receiver.subscribe(JointTrajectoryControllerState, states, self._take_state, 1)
        receiver.subscribe(
            GoalStatusArray, self._status, self._take_status, 1, reliable=True, latched=True
        )

    def connected(self) -> bool:
        """Whether the controller's action has been discovered."""
        ready = self._goals.ready and self._cancels.ready and self._results.service_is_ready()
        return ready and self._node.count_publishers(self._status) > 0

    def state(self) -> ArmState | None:
        """The newest state, or None if the controller is silent. This also updates `ours`."""
        self._receiver.turn(0.0)
        self._receiver.check()
        return self._state if time.monotonic() - self._came < STALE else None

    def next_state(self) -> ArmState | None:
        """Wait for a state that arrives after this call. None if none comes."""
        self.state()
        before, deadline = self._state, time.monotonic() + STATE_TIMEOUT
        while self._state is before and (left := deadline - time.monotonic()) > 0:
            self._receiver.turn(left)
        state = self.state()
        return None if state is before else state

    def recent_state(self) -> ArmState | None:
        """A state that a command may start from. From an older one, the arm would jump back."""
        state = self.state()
        return self.next_state() if state and time.monotonic() - self._came > RECENT else state

    def send(self, goal: Any) -> bytes | None:
        """Send a FollowJointTrajectory goal. Returns its id, or None if it was not accepted."""
        goal_id = self._new_id()
        request = SendGoal.Request(goal=goal)
        request.goal_id.uuid = np.frombuffer(goal_id, np.uint8)
        self._goals.call(request, repeat=False)  # a server that sees an id twice throws

        def accepted() -> bool | None:  # if the reply is lost, the goal's status may still come
            if reply := self._goals.reply():
                return bool(reply.accepted)
            self.state()
            return goal_id in self.ours or None

        if (answer := _await(accepted)) is None:
            self._unanswered.add(goal_id)
        return goal_id if answer else None

    def result(self, goal_id: bytes) -> Future:
        """The reply that comes when this goal has ended."""
        request = GetResult.Request()
        request.goal_id.uuid = np.frombuffer(goal_id, np.uint8)
        return self._results.call_async(request)

    def cancel(self, goal_id: bytes) -> bool:
        """Whether the controller has agreed to cancel this goal."""
        request = CancelGoal.Request()
        request.goal_info.goal_id.uuid = np.frombuffer(goal_id, np.uint8)
        self._cancels.call(request)
        reply = _await(self._cancels.reply)
        return bool(reply and reply.goals_canceling)

    def catch_up(self) -> None:
        """Wait until the controller has dealt with the requests that it has already received."""
        if self.connected():
            self.cancel(self._new_id())  # it has no such goal, so it only answers

    def cancel_late_goals(self) -> None:
        """Cancel any goal that the controller accepted after `send` had given up on it."""
        for goal_id in self._unanswered.intersection(self.ours):
            if self.cancel(goal_id):
                self._unanswered.remove(goal_id)

    def _new_id(self) -> bytes:
        return self.address.signature + os.urandom(8)

    def _take_state(self, message: Any) -> None:
        joints, reference = list(self.address.joints), message.reference
        velocities = reference.velocities or [0.0] * len(joints)
        fields = reference.positions, velocities, message.error.positions
        whole = list(message.joint_names) == joints and all(len(f) == len(joints) for f in fields)
        if not (whole and np.isfinite(rows := np.array(fields)).all()):
            self._came = -math.inf
            return
        # A controller goes on reporting the last velocity of a trajectory that ended in motion.
        still = self._state is not None and (self._state.reference[0] == rows[0]).all()
        factor = getattr(message, "speed_scaling_factor", 0.0)
        self._scales |= factor > 0
        self._state = ArmState(
            stamp=nanoseconds(message.header.stamp),
            time=elapsed(message.reference, message.feedback),
            reference=rows[:2],
            measured=rows[0] - rows[2],  # the controller has wrapped the error of continuous joints
            moving=bool(rows[1].any() and not still),
            speed=min(self._slider, factor if self._scales else 1.0),
        )
        self._came = time.monotonic()

    def _take_status(self, message: GoalStatusArray) -> None:
        running = (s for s in message.status_list if s.status in UNDER_WAY)
        ids = [bytes(status.goal_info.goal_id.uuid) for status in running]
        self.ours = [goal_id for goal_id in ids if goal_id.startswith(self.address.signature)]
        self.foreign_goal = len(ids) > len(self.ours)

    def _take_slider(self, message: Float64) -> None:
        if message.data >= 0:
            self._slider = min(message.data / 100, 1.0)


def _await(reply: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + REPLY_TIMEOUT
    while (answer := reply()) is None and time.monotonic() < deadline:
        time.sleep(0.0005)
    return answer


def elapsed(reference: Any, measured: Any) -> float:
    """How many s of its trajectory a controller has run, from two points that it reports.

    UR's scaled controller on Humble fills in only the second.
    """
    return seconds(reference.time_from_start) or seconds(measured.time_from_start)
