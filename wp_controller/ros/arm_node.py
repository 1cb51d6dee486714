"""The `arm` node: a simulated arm that looks like one under joint_trajectory_controller."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from builtin_interfaces.msg import Duration, Time
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.ros.process import ros_process
from wp_controller.schema.loader import ROS_OWN
from wp_controller.sim.arm.parameters import is_read_only
from wp_controller.sim.arm.trajectory import Point

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ArmNode:
    def __init__(self, node: Node) -> None:
        from wp_controller.sim.arm.stand_in import SimSettings, StandIn  # needs MuJoCo, an extra

        self._node, given = node, _take_overrides(node)
        own = {name[4:]: given.pop(name) for name in list(given) if name.startswith("sim.")}
        try:
            settings = schema.build(SimSettings, own)
        except BadInput as error:
            raise BadInput(f"sim.{error}") from None
        self._robot = robot = StandIn(settings, given, node.get_logger().error)
        # rclpy takes this only as an argument of Node, before the distribution can be read.
        node._allow_undeclared_parameters = settings.distribution == "humble"

        for name, value in robot.parameters.items():
            self._declare(name, value, is_read_only(name))
        for name, value in schema.flatten(settings).items():
            if value != []:
                self._declare(f"sim.{name}", value, read_only=True)
        node.add_on_set_parameters_callback(self._on_parameters)

        self._epoch = time.time() + settings.clock_offset  # s, the arm's clock at its start
        self._due, self._muted = 0.0, False
        self._states = node.create_publisher(JointState, "joint_states", 100)
        description = node.create_publisher(String, "robot_description", LATCHED)
        description.publish(String(data=robot.urdf_text))
        node.create_subscription(JointTrajectory, "~/joint_trajectory", self._on_trajectory, 10)
        self._offer("protective_stop", partial(setattr, robot.arm, "braked", True))
        self._offer("release", partial(setattr, robot.arm, "braked", False))
        self._offer("mute", partial(setattr, self, "_muted", True))
        self._offer("unmute", partial(setattr, self, "_muted", False))
        self._offer("restart", robot.restart)
        # A late timer skips the calls that it missed, so the arm never hurries after a stall.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(robot.period / settings.speed, self._cycle, clock=steady)

    def _declare(self, name: str, value: Any, read_only: bool) -> None:
        descriptor = ParameterDescriptor(read_only=read_only)
        self._node.declare_parameter(name, value, descriptor, ignore_override=True)

    def _offer(self, name: str, action: Callable[[], None]) -> None:
        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            action()
            response.success = True
            return response

        self._node.create_service(Trigger, f"~/{name}", serve)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self._robot.parameters}
        if None in changes.values():
            return SetParametersResult(successful=False, reason="cannot undeclare a parameter")
        self._robot.set_parameters(changes)
        return SetParametersResult(successful=True)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        points = [
            Point(_seconds(p.time_from_start), p.positions, p.velocities, p.accelerations, p.effort)
            for p in message.points
        ]
        stamp = _seconds(message.header.stamp)
        start = stamp - self._epoch if stamp else None
        self._robot.controller.receive(message.joint_names, points, self._robot.time, start)

    def _cycle(self) -> None:
        robot = self._robot
        robot.step()
        if robot.time + robot.period / 2 < self._due:
            return
        self._due += 1 / robot.settings.rate
        if not self._muted:
            message = JointState(**robot.joint_state())
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(
                int(self._epoch * 1e9) + round(robot.time * 1e9), 10**9
            )
            self._states.publish(message)


def _take_overrides(node: Node) -> dict[str, Any]:
    """The parameters from the command line, left undeclared so that they can get a fixed type."""
    found: dict[str, Any] = node.get_parameters_by_prefix("")
    given = {name: p.value for name, p in found.items() if not name.startswith(ROS_OWN)}
    for name in given:
        node.undeclare_parameter(name)
    return given


def _seconds(span: Time | Duration) -> float:
    return span.sec + span.nanosec * 1e-9


def main() -> int:
    if not find_spec("mujoco"):
        print("arm: this needs MuJoCo. Install the extra `arm`, or mujoco", file=sys.stderr)
        return 1
    try:
        with ros_process(
            "arm_controller", automatically_declare_parameters_from_overrides=True
        ) as process:
            ArmNode(process.node)
            while not process.signalled:
                process.spin()
    except BadInput as error:
        print(f"arm: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
