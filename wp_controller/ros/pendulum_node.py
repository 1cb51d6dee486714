"""The `pendulum` node: a simulated plant behind the direct rig's topics."""

from __future__ import annotations

import math
import sys
import time

from rcl_interfaces.msg import ParameterDescriptor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from wp_controller.errors import BadInput
from wp_controller.ros.messages import set_nanoseconds
from wp_controller.ros.process import Process, ros_process
from wp_controller.ros.receiver import Receiver
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.pendulum import Pendulum, PendulumSettings

REPEAT = 0.1  # s after which a lock-step sample with no answer is published again
SERVE = 0.05  # s between looks for a request to read its parameters


class PendulumNode:
    """Takes efforts, and says so in `interface_name`, as a forward command controller does."""

    def __init__(self, process: Process, settings: PendulumSettings) -> None:
        self._process = process
        self._settings = settings
        self._pendulum = Pendulum(settings)
        self._command = 0.0  # N m
        self._states = process.node.create_publisher(JointState, "joint_states", 10)
        self._costs = process.node.create_publisher(Float64MultiArray, "running_cost", 1000)
        self._state = JointState(
            name=[settings.joint], position=[0.0], velocity=[0.0], effort=[0.0]
        )
        self._cost = Float64MultiArray(data=[0.0, 0.0])
        self._published = -math.inf
        fixed = ParameterDescriptor(read_only=True)
        process.node.declare_parameter("interface_name", "effort", fixed, ignore_override=True)

    def run(self) -> None:
        """Simulate until the process gets a signal."""
        receiver = Receiver(self._process)
        receiver.subscribe(Float64MultiArray, "commands", self._take, 10, self._settings.lockstep)
        period, due = 1 / self._settings.rate, time.monotonic()
        served = -math.inf
        while not self._process.signalled:
            receiver.check()
            if time.monotonic() - served >= SERVE:
                served = time.monotonic()
                self._process.spin(0)
            if self._settings.lockstep:
                receiver.turn(REPEAT)
                if time.monotonic() - self._published >= REPEAT:
                    self._publish()
            elif (early := due - time.monotonic()) > 0:
                receiver.turn(early)
            else:
                due = max(due + period, time.monotonic())  # no burst after a stall
                self._tick()

    def _take(self, message: Float64MultiArray) -> None:
        if len(message.data) == 1 and math.isfinite(message.data[0]):
            self._command = message.data[0]
            if self._settings.lockstep:
                self._tick()

    def _tick(self) -> None:
        self._pendulum.tick(self._command)
        self._publish()

    def _publish(self) -> None:
        pendulum, state = self._pendulum, self._state
        stamp, (at, position, velocity, effort) = state.header.stamp, pendulum.sample
        assert effort is not None
        set_nanoseconds(stamp, pendulum.nanoseconds)
        state.position[0], state.velocity[0], state.effort[0] = position[0], velocity[0], effort[0]
        self._states.publish(state)  # first, so that the tuner can work while the cost goes out
        self._cost.data[0], self._cost.data[1] = at, pendulum.cost
        self._costs.publish(self._cost)
        self._published = time.monotonic()


def main() -> int:
    try:
        arguments = RosArguments.parse("pendulum", sys.argv[1:])
        settings = arguments.load(PendulumSettings)
        with ros_process(arguments.name, arguments.words) as process:
            PendulumNode(process, settings).run()
    except BadInput as error:
        print(f"pendulum: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
