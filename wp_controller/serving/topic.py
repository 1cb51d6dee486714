"""The joint_trajectory topic, passed on to the controller."""

from __future__ import annotations

import time

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from trajectory_msgs.msg import JointTrajectory

from wp_controller.errors import BadInput
from wp_controller.serving.action import ActionRelay
from wp_controller.serving.client import ControllerClient
from wp_controller.serving.messages import Writer, read_request
from wp_controller.serving.planner import Planner, Uncorrected
from wp_controller.serving.stream import Stream

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher
LOG_EVERY = 5.0  # s


class TopicRelay:
    """A whole trajectory is corrected as a goal is, and a stream by its static offset."""

    def __init__(
        self,
        node: Node,
        client: ControllerClient,
        planner: Planner,
        stream: Stream,
        action: ActionRelay,
    ) -> None:
        self._client = client
        self._planner = planner
        self._stream = stream
        self._action = action
        self._log = node.get_logger()
        self._writer = Writer()
        topic = f"{client.address.controller}/joint_trajectory"
        self._publisher = node.create_publisher(JointTrajectory, topic, 1)
        node.create_subscription(JointTrajectory, "~/joint_trajectory", self._on_message, NEWEST)

    def _on_message(self, message: JointTrajectory) -> None:
        try:
            message = self._corrected(message)
            self._action.overridden()
        except Uncorrected as reason:
            text = f"Passing on a trajectory without correction: {reason}"
            self._log.warning(text, throttle_duration_sec=LOG_EVERY)
        except BadInput as reason:
            self._log.error(f"Refusing a trajectory: {reason}", throttle_duration_sec=LOG_EVERY)
            return
        self._publisher.publish(message)

    def _corrected(self, message: JointTrajectory) -> JointTrajectory:
        request, now = read_request(message), time.monotonic()
        if (state := self._client.recent_state()) is None:
            raise Uncorrected("the controller reports no state")
        if self._stream.includes(request, now):
            return self._writer.write(self._stream.corrected(request, state, now))
        return self._writer.write(self._planner.plan(request, state).command)
