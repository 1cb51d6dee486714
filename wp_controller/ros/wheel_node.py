"""The `base` node: a simulated wheel, whose speed loop is tuned through its parameters."""

from __future__ import annotations

import math
import sys

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import Trigger

from wp_controller.ros.process import ros_process
from wp_controller.sim.wheel import LONGEST_WINDOW, STEP, Wheel

STEPS_IN_A_TICK = 8


class BaseNode:
    """Takes a speed on ~/target and keeps it, until the next one or a call to ~/stop.

    Each tick publishes the target, the speed and the voltage of all its steps on ~/state.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._wheel = Wheel(node.declare_parameter("seed", 0).value)
        windows = IntegerRange(from_value=1, to_value=LONGEST_WINDOW, step=1)
        node.declare_parameter("kp", 0.1)
        node.declare_parameter("ki", 0.5)
        node.declare_parameter("window", 12, ParameterDescriptor(integer_range=[windows]))
        speeds = FloatingPointRange(from_value=0.01, to_value=100.0)
        fixed = ParameterDescriptor(read_only=True, floating_point_range=[speeds])
        speed_up = node.declare_parameter("speed_up", 4.0, fixed)  # simulated seconds per second
        self._states = node.create_publisher(Float64MultiArray, "~/state", 100)
        node.create_subscription(Float64, "~/target", self._take, 10)
        node.create_service(Trigger, "~/stop", self._stop)
        node.create_timer(STEPS_IN_A_TICK * STEP / speed_up.value, self._tick)

    def _take(self, message: Float64) -> None:
        if math.isfinite(message.data):
            self._wheel.target = message.data

    def _stop(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        self._wheel.brake()
        return Trigger.Response(success=True)

    def _tick(self) -> None:
        wheel, data = self._wheel, []
        loop = [self._node.get_parameter(name).value for name in ("kp", "ki", "window")]
        for _ in range(STEPS_IN_A_TICK):
            wheel.step(*loop)
            data += [wheel.target, wheel.speed, wheel.voltage]
        self._states.publish(Float64MultiArray(data=data))


def main() -> int:
    with ros_process("base") as process:
        BaseNode(process.node)
        while not process.signalled:
            process.spin()
    return 0


if __name__ == "__main__":
    sys.exit(main())
