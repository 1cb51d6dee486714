"""The stand-in's parameters, topics and services."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.ros.control_msgs import JointTrajectoryControllerState
from wp_controller.ros.messages import LATCHED
from wp_controller.ros.stand_in.action import TrajectoryAction
from wp_controller.ros.stand_in.messages import ArmClock, read_command, write_point
from wp_controller.schema.loader import ROS_OWN
from wp_controller.sim.arm.parameters import is_read_only
from wp_controller.sim.arm.settings import LIVE, SimSettings
from wp_controller.sim.arm.stand_in import StandIn
from wp_controller.sim.arm.trajectory_controller import PublishedState

BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SIM = "sim."


class ArmNode:
    """Runs a StandIn on `node`, whose parameter overrides configure it.

    The control cycle has a thread of its own, as in a controller manager. On a timer, the
    executor's own work would take three times as long as the cycle.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = Lock()  # held by whoever uses the robot
        own, controller = _split(_take_overrides(node))
        try:
            settings = schema.build(SimSettings, own)
        except BadInput as error:
            raise BadInput(f"{SIM}{error}") from None
        self._robot = robot = StandIn(settings, controller, node.get_logger().error)
        # rclpy takes this only as an argument of Node, before the distribution can be read.
        node._allow_undeclared_parameters = settings.distribution == "humble"

        for name, value in robot.parameters.items():
            self._declare(name, value, is_read_only(name))
        for name, value in schema.flatten(settings).items():
            if value != []:
                self._declare(SIM + name, value, read_only=name not in LIVE)
        node.add_on_set_parameters_callback(self._on_parameters)

        self._clock = ArmClock(time.time() + settings.clock_offset)
        self._due = 0.0  # s, when the next joint state is
        self._muted = False
        self._joint_state = JointState()
        self._state = JointTrajectoryControllerState(joint_names=robot.controller.joints)
        self._joint_states = node.create_publisher(JointState, "joint_states", 100)
        self._states = node.create_publisher(type(self._state), "~/controller_state", LATCHED)
        description = node.create_publisher(String, "robot_description", LATCHED)
        description.publish(String(data=robot.urdf_text))
        node.create_subscription(
            JointTrajectory, "~/joint_trajectory", self._on_trajectory, BEST_EFFORT
        )
        self._action = TrajectoryAction(node, robot, self._clock, self._lock)
        self._offer("protective_stop", partial(setattr, robot.arm, "braked", True))
        self._offer("release", partial(setattr, robot.arm, "braked", False))
        self._offer("mute", partial(setattr, self, "_muted", True))
        self._offer("unmute", partial(setattr, self, "_muted", False))
        self._offer("deactivate", robot.deactivate)
        self._offer("activate", robot.activate)
        self._offer("restart", robot.restart)

    def control(self, stopped: Callable[[], object]) -> None:
        """Run control cycles until `stopped()`. After a stall, the arm does not hurry."""
        robot, due = self._robot, time.monotonic()
        while not stopped():
            with self._lock:
                self._cycle()
            now = time.monotonic()
            due = max(due + robot.period / robot.settings.speed, now)
            time.sleep(due - now)

    def _declare(self, name: str, value: Any, read_only: bool) -> None:
        descriptor = ParameterDescriptor(read_only=read_only)
        self._node.declare_parameter(name, value, descriptor, ignore_override=True)

    def _offer(self, name: str, action: Callable[[], None]) -> None:
        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            with self._lock:
                action()
            response.success = True
            return response

        self._node.create_service(Trigger, f"~/{name}", serve)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if any(parameter.value is None for parameter in parameters):
            return SetParametersResult(successful=False, reason="cannot undeclare a parameter")
        own, controller = _split({parameter.name: parameter.value for parameter in parameters})
        try:
            with self._lock:
                if own:
                    self._robot.change_settings(own)
                if controller:
                    self._robot.set_parameters(controller)
        except BadInput as error:
            return SetParametersResult(successful=False, reason=f"{SIM}{error}")
        return SetParametersResult(successful=True)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        request = read_command(message, self._clock)
        with self._lock:
            self._robot.send_trajectory(*request)

    def _cycle(self) -> None:
        robot = self._robot
        robot.step()
        if state := robot.controller_state():
            self._publish_state(state)
        self._action.monitor()
        if robot.time + robot.period / 2 >= self._due:
            self._due += 1 / robot.settings.rate
            if not self._muted:
                self._publish_joint_state()

    def _publish_state(self, state: PublishedState) -> None:
        message = self._state
        self._clock.write(message.header.stamp, state.time)
        write_point(message.reference, state.reference)
        write_point(message.feedback, state.feedback)
        write_point(message.error, state.error)
        write_point(message.output, state.output)
        if hasattr(message, "speed_scaling_factor"):
            factor = state.speed_scaling_factor
            message.speed_scaling_factor = 1.0 if factor is None else factor
        self._states.publish(message)

    def _publish_joint_state(self) -> None:
        message, fields = self._joint_state, self._robot.joint_state()
        self._clock.write(message.header.stamp, self._robot.time)
        if (names := fields.pop("name")) != message.name:
            message.name = names
        for field, values in fields.items():
            setattr(message, field, array("d", values))
        self._joint_states.publish(message)


def _take_overrides(node: Node) -> dict[str, Any]:
    """The parameters from the command line, left undeclared so that they can get a fixed type."""
    found: dict[str, Any] = node.get_parameters_by_prefix("")
    given = {name: p.value for name, p in found.items() if not name.startswith(ROS_OWN)}
    for name in given:
        node.undeclare_parameter(name)
    return given


def _split(parameters: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The simulation's settings, without their prefix, and the controller's parameters."""
    own = {name.removeprefix(SIM): v for name, v in parameters.items() if name.startswith(SIM)}
    return own, {name: value for name, value in parameters.items() if not name.startswith(SIM)}
