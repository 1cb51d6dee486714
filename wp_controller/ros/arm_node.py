"""The `arm` node: a simulated arm that looks like one under joint_trajectory_controller."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from builtin_interfaces.msg import Duration, Time
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.loader import ROS_OWN
from wp_controller.sim.stand_in import SimSettings, StandIn
from wp_controller.sim.trajectory import Point
from wp_controller.sim.trajectory_parameters import is_read_only

NAME = "arm_controller"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ArmNode(Node):
    def __init__(self) -> None:
        given = _overrides()
        own = {name[4:]: given.pop(name) for name in list(given) if name.startswith("sim.")}
        try:
            settings = schema.build(SimSettings, own)
        except BadInput as error:
            raise BadInput(f"sim.{error}") from None
        self._robot = robot = StandIn(settings, given, lambda text: self.get_logger().error(text))
        super().__init__(NAME, allow_undeclared_parameters=settings.distribution == "humble")

        for name, value in robot.parameters.items():
            self._declare(name, value, is_read_only(name))
        for name, value in schema.flatten(settings).items():
            if value != []:
                self._declare(f"sim.{name}", value, read_only=True)
        self.add_on_set_parameters_callback(self._on_parameters)

        self._epoch = time.time() + settings.clock_offset  # s, the arm's clock at its start
        self._due, self._muted = 0.0, False
        self._states = self.create_publisher(JointState, "joint_states", 100)
        description = self.create_publisher(String, "robot_description", LATCHED)
        description.publish(String(data=robot.urdf_text))
        self.create_subscription(JointTrajectory, "~/joint_trajectory", self._on_trajectory, 10)
        self._offer("protective_stop", partial(setattr, robot.arm, "braked", True))
        self._offer("release", partial(setattr, robot.arm, "braked", False))
        self._offer("mute", partial(setattr, self, "_muted", True))
        self._offer("unmute", partial(setattr, self, "_muted", False))
        self._offer("restart", robot.restart)
        # A late timer skips the calls that it missed, so the arm never hurries after a stall.
        self.create_timer(robot.period / settings.speed, self._cycle)

    def _declare(self, name: str, value: Any, read_only: bool) -> None:
        descriptor = ParameterDescriptor(read_only=read_only)
        self.declare_parameter(name, value, descriptor, ignore_override=True)

    def _offer(self, name: str, action: Callable[[], None]) -> None:
        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            action()
            response.success = True
            return response

        self.create_service(Trigger, f"~/{name}", serve)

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


def _overrides() -> dict[str, Any]:
    """The parameters from the command line. They decide how the node itself has to be made."""
    node = Node(
        NAME,
        automatically_declare_parameters_from_overrides=True,
        start_parameter_services=False,
        enable_rosout=False,
    )
    given: dict[str, Any] = node.get_parameters_by_prefix("")
    node.destroy_node()
    return {name: p.value for name, p in given.items() if not name.startswith(ROS_OWN)}


def _seconds(span: Time | Duration) -> float:
    return span.sec + span.nanosec * 1e-9


def main() -> int:
    stop: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stop.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        executor = SingleThreadedExecutor()
        executor.add_node(ArmNode())
        while not stop:
            executor.spin_once(0.1)
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
