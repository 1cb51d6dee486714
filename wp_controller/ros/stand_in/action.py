"""The stand-in's FollowJointTrajectory action server."""

from __future__ import annotations

from collections.abc import Iterable
from threading import Lock

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import GoalEvent, ServerGoalHandle
from rclpy.node import Node

from wp_controller.ros.control_msgs import FollowJointTrajectory, JointTolerance
from wp_controller.ros.messages import seconds
from wp_controller.ros.stand_in.messages import ArmClock, read_command, write_point
from wp_controller.sim.arm.goal import ErrorCode, Goal, GoalTolerances, Status, Tolerance
from wp_controller.sim.arm.stand_in import StandIn

RESULT_TIMEOUT = {"jazzy": 10, "humble": 900}  # s for which an ended goal stays in the status


class TrajectoryAction:
    """As upstream, feedback and results go out at `action_monitor_rate`, not with the cycle.

    Whoever uses the robot holds `lock`.
    """

    def __init__(self, node: Node, robot: StandIn, clock: ArmClock, lock: Lock) -> None:
        self._lock = lock
        self._robot = robot
        self._clock = clock
        self._period = 1 / robot.parameters["action_monitor_rate"]  # s
        self._due = 0.0  # s
        self._current: tuple[ServerGoalHandle, Goal] | None = None  # until its end is reported
        self._feedback = FollowJointTrajectory.Feedback(joint_names=robot.controller.joints)
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            "~/follow_joint_trajectory",
            lambda handle: FollowJointTrajectory.Result(),  # each goal brings its own: see _finish
            goal_callback=self._on_request,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=RESULT_TIMEOUT[robot.settings.distribution],
        )

    def monitor(self) -> None:
        """Call this after each control cycle, with the lock held."""
        if not self._current or self._robot.time < self._due:
            return
        self._due = self._robot.time + self._period - self._robot.period / 2
        handle, goal = self._current
        if goal.done:
            self._finish()
            return
        state, feedback = self._robot.controller.state(), self._feedback
        self._clock.write(feedback.header.stamp, state.time)
        write_point(feedback.desired, state.reference)
        write_point(feedback.actual, state.feedback)
        write_point(feedback.error, state.error)
        handle.publish_feedback(feedback)

    def _on_request(self, request: FollowJointTrajectory.Goal) -> GoalResponse:
        names, points, stamp = self._command = read_command(request.trajectory, self._clock)
        accepted = self._robot.controller.accepts(names, points, self._robot.time, stamp)
        return GoalResponse.ACCEPT if accepted else GoalResponse.REJECT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        request = handle.request
        tolerances = GoalTolerances(
            _by_joint(request.path_tolerance),
            _by_joint(request.goal_tolerance),
            seconds(request.goal_time_tolerance),
        )
        names, points, stamp = self._command  # `_on_request` has just read it
        with self._lock:
            goal = self._robot.send_goal(names, points, tolerances, stamp)
            # Not execute(): a callback that waits for the goal's end would be polled all the time.
            handle._update_state(GoalEvent.EXECUTE)
            if goal is None:  # its end has passed since it was accepted
                late = Goal(Status.ABORTED, ErrorCode.INVALID_GOAL)
                self._server.notify_execute(handle, lambda _: _report(handle, late))
                return
            self._finish()
            self._current = handle, goal
            self._due = self._robot.time + self._period

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        with self._lock:
            if self._current and self._current[0] is handle:
                self._robot.cancel(self._current[1])
        return CancelResponse.ACCEPT

    def _finish(self) -> None:
        if self._current:
            (handle, goal), self._current = self._current, None
            self._server.notify_execute(handle, lambda _: _report(handle, goal))


def _report(handle: ServerGoalHandle, goal: Goal) -> FollowJointTrajectory.Result:
    if goal.status == Status.SUCCEEDED:
        handle.succeed()
    elif goal.status == Status.ABORTED:
        handle.abort()
    else:
        if not handle.is_cancel_requested:
            handle._update_state(GoalEvent.CANCEL_GOAL)
        handle.canceled()
    return FollowJointTrajectory.Result(
        error_code=int(goal.error_code), error_string=goal.error_string
    )


def _by_joint(tolerances: Iterable[JointTolerance]) -> dict[str, Tolerance]:
    return {t.name: Tolerance(t.position, t.velocity, t.acceleration) for t in tolerances}
