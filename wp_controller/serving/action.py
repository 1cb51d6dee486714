"""The FollowJointTrajectory action, passed on to the controller."""

from __future__ import annotations

import copy
import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import GoalEvent, ServerGoalHandle
from rclpy.node import Node

from wp_controller.errors import BadInput
from wp_controller.ros.control_msgs import FollowJointTrajectory
from wp_controller.serving import messages
from wp_controller.serving.client import ControllerClient
from wp_controller.serving.controller import Controller
from wp_controller.serving.planner import Plan, Planner, Uncorrected
from wp_controller.serving.state import ArmState
from wp_controller.serving.tolerances import Tolerances, exceeds

Result = FollowJointTrajectory.Result
RESULT_TIMEOUT = 10  # s for which an ended goal is remembered
RESCALE = 0.05  # the change of the speed slider for which a running goal is corrected anew
RESCALE_EVERY = 0.25  # s at least between two such corrections
POINTS = 2000  # points of a message that are made in advance


@dataclass(eq=False)
class RelayedGoal:
    """A client's goal, and the one that the controller has in its place."""

    request: Any  # the client's FollowJointTrajectory.Goal
    tolerances: Tolerances | None
    plan: Plan | None = None  # None while the controller follows something else
    goal_id: bytes = b""  # the controller's
    sent: float = -math.inf  # s, on the monotonic clock
    handle: Any = None  # the client's
    success: tuple[float, Any] | None = None  # when and how the controller reported one


class ActionRelay:
    """The node's action server, which corrects each goal and sends it to the controller.

    It waits for each answer of the controller, so goals and cancellations keep their order.
    """

    def __init__(
        self, node: Node, client: ControllerClient, planner: Planner, controller: Controller
    ) -> None:
        self.accepting = False  # whether a watchdog stands by
        self._client = client
        self._planner = planner
        self._controller = controller
        self._log = node.get_logger()
        self._writer = messages.Writer(POINTS)
        self._open: list[RelayedGoal] = []  # without a result; the last may be the current one
        self._current: RelayedGoal | None = None
        feedback = FollowJointTrajectory.Impl.FeedbackMessage
        node.create_subscription(feedback, f"{client.action}/feedback", self._on_feedback, 10)
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            "~/follow_joint_trajectory",
            lambda handle: Result(),  # each goal brings its own: see _end
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=RESULT_TIMEOUT,
        )

    @property
    def busy(self) -> bool:
        """Whether a client's goal is under way."""
        return self._current is not None

    def supervise(self) -> None:
        """Judge the goal's tolerances, and follow the speed slider. Call this at about 50 Hz."""
        state, goal = self._client.state(), self._current
        self._client.cancel_late_goals()
        if goal and goal.handle is None:  # rclpy could not tell the client, so none can cancel it
            self._stop(goal)
            self._current = None
        elif self._open and state is None and not self._client.connected():
            self._abort_all("The controller has gone.")
        elif goal and goal.success:
            self._settle(goal, state)
        elif goal and goal.plan and state:
            self._watch(goal, goal.plan, state)

    def overridden(self) -> None:
        """A message on the topic has replaced the goal's motion, which does not end the goal."""
        if self._current:
            self._current.plan = None

    def suspend(self, reason: str) -> None:
        """Stop the running goal, give its client the `reason`, and accept no more."""
        self.accepting = False
        if self._current and not self._current.success:
            self._stop(self._current)
        self._abort_all(reason)

    def _on_goal(self, request: Any) -> GoalResponse:
        if not self.accepting:
            self._log.error("Refusing a goal: the watchdog is not ready")
            return GoalResponse.REJECT
        goal = RelayedGoal(request, messages.read_tolerances(request, self._controller))
        plan = None
        try:
            asked = messages.read_request(request.trajectory)
            if (state := self._client.recent_state()) is None:
                raise Uncorrected("the controller reports no state")
            plan = self._planner.plan(asked, state, may_wait=not self.busy)
        except Uncorrected as reason:
            self._log.warning(f"Passing on a goal without correction: {reason}")
        except BadInput as reason:
            self._log.error(f"Refusing a goal: {reason}")
            return GoalResponse.REJECT
        if not self._send(goal, plan):
            self._log.error("The controller has not accepted the goal")
            return GoalResponse.REJECT
        request.trajectory.points = []  # rclpy keeps the request, for the collector to go through
        if self._current and self._current.success:
            self._abort(self._current, Result.INVALID_GOAL, "Preempted by a new goal.")
        self._current = goal
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        """Follows `_on_goal` with nothing in between."""
        assert self._current
        self._current.handle = handle
        self._open.append(self._current)
        handle._update_state(GoalEvent.EXECUTE)  # execute() would need a callback that waits

    def _send(self, goal: RelayedGoal, plan: Plan | None) -> bool:
        message = copy.copy(goal.request)
        if plan:
            message.trajectory = self._writer.write(plan.command)
        if plan and goal.tolerances:
            wide, joints = goal.tolerances.widened(plan), self._controller.joints
            message.path_tolerance = messages.tolerance_messages(joints, wide.path)
            message.goal_tolerance = messages.tolerance_messages(joints, wide.goal)
        goal.sent = time.monotonic()
        if (goal_id := self._client.send(message)) is None:
            return False
        goal.goal_id, goal.plan = goal_id, plan
        self._client.result(goal_id).add_done_callback(partial(self._on_result, goal, goal_id))
        return True

    def _on_feedback(self, message: Any) -> None:
        goal, feedback = self._current, message.feedback
        if goal and goal.handle and goal.goal_id == bytes(message.goal_id.uuid):
            if goal.plan:
                messages.subtract_offset(feedback, goal.plan)
            goal.handle.publish_feedback(feedback)

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        goal = next((each for each in self._open if each.handle is handle), None)
        if goal is None or not (goal.success or self._stop(goal)):
            return CancelResponse.REJECT
        self._end(goal, GoalStatus.STATUS_CANCELED, Result())
        return CancelResponse.ACCEPT

    def _stop(self, goal: RelayedGoal) -> bool:
        """Cancel. The controller then holds the measured pose, so give that its offset back.

        The hold is a goal, because a message on the topic could arrive after the next goal.
        """
        if not self._client.cancel(goal.goal_id):
            return False
        brakes = self._controller.parameters.get("constraints.decelerate_on_cancel")
        if goal is self._current and goal.plan and not brakes:
            state = self._client.next_state()
            if state and not self._client.foreign_goal:
                hold = self._writer.write(self._planner.hold(goal.plan, state))
                self._client.send(FollowJointTrajectory.Goal(trajectory=hold))
                self._client.next_state()  # the next goal must start from this hold
        return True

    def _on_result(self, goal: RelayedGoal, goal_id: bytes, future: Any) -> None:
        if goal not in self._open or goal.goal_id != goal_id:
            return
        reply = future.result()
        if reply.status == GoalStatus.STATUS_SUCCEEDED and goal is self._current:
            goal.success = time.monotonic(), reply.result
            self._settle(goal, self._client.state())
        else:
            self._end(goal, reply.status, reply.result)

    def _watch(self, goal: RelayedGoal, plan: Plan, state: ArmState) -> None:
        if plan.offset_at(state.time, state.reference[0]) is None or state.time >= plan.path.end:
            return
        error = plan.path.positions(state.time) - state.measured
        if goal.tolerances and exceeds(error, goal.tolerances.path):
            if self._client.cancel(goal.goal_id):
                self._abort(goal, Result.PATH_TOLERANCE_VIOLATED, "The arm has left its path.")
        elif (
            abs(state.speed - plan.speed) > RESCALE and time.monotonic() > goal.sent + RESCALE_EVERY
        ) and (recent := self._client.recent_state()):
            self._send(goal, self._planner.rescaled(plan, recent))

    def _settle(self, goal: RelayedGoal, state: ArmState | None) -> None:
        """The controller has met the widened goal tolerance. Wait until the goal's own is met."""
        assert goal.success
        (since, result), plan, tolerances = goal.success, goal.plan, goal.tolerances
        if plan and tolerances and (tolerances.goal[0] > 0).any():
            if state is None or self._client.foreign_goal:
                self._abort(goal, Result.INVALID_GOAL, "The controller no longer holds the goal.")
                return
            if exceeds(plan.path.knots[0, -1] - state.measured, tolerances.goal):
                if 0 < tolerances.goal_time < time.monotonic() - since:
                    self._abort(
                        goal, Result.GOAL_TOLERANCE_VIOLATED, "The arm has missed its goal."
                    )
                return
        self._end(goal, GoalStatus.STATUS_SUCCEEDED, result)

    def _abort_all(self, reason: str) -> None:
        for goal in list(self._open):
            self._abort(goal, Result.INVALID_GOAL, reason)

    def _abort(self, goal: RelayedGoal, code: int, reason: str) -> None:
        self._log.warning(f"Aborting the goal. {reason}")
        self._end(goal, GoalStatus.STATUS_ABORTED, Result(error_code=code, error_string=reason))

    def _end(self, goal: RelayedGoal, status: int, result: Any) -> None:
        self._open.remove(goal)
        if goal is self._current:
            self._current = None
        self._server.notify_execute(goal.handle, partial(_report, status, result))


def _report(status: int, result: Any, handle: ServerGoalHandle) -> Any:
    if status == GoalStatus.STATUS_SUCCEEDED:
        handle.succeed()
    elif status == GoalStatus.STATUS_CANCELED:
        if not handle.is_cancel_requested:  # someone else cancelled it, or Humble preempted it
            handle._update_state(GoalEvent.CANCEL_GOAL)
        handle.canceled()
    else:
        handle.abort()
    return result
