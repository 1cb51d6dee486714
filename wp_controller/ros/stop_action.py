"""The simple stop actions: one ROS message, one service call, or no more commands."""

from __future__ import annotations

import time
from collections.abc import Sequence

from rclpy.duration import Duration
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from wp_controller.ros.caller import Caller
from wp_controller.ros.process import Process
from wp_controller.tuning.stop_action import StopAction


class Publish(StopAction):
    """Publishes one array, its `situation`, until the subscribers have acknowledged it.

    Several `copies` help it past a lossy link to a best-effort subscriber.
    """

    def __init__(self, process: Process, topic: str, data: Sequence[float], copies: int) -> None:
        self._process = process
        self._copies = copies
        # With a full history Fast DDS asks for an acknowledgement at once, and not after 3 s.
        self.publisher = process.node.create_publisher(Float64MultiArray, topic, 1)
        self.situation = data

    def connected(self) -> bool:
        return self.publisher.get_subscription_count() > 0

    def carry_out(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while self._process.spin_until(self.connected, deadline - time.monotonic()):
            for _ in range(self._copies):
                self.publisher.publish(Float64MultiArray(data=[*map(float, self.situation)]))
            while self.connected():
                if self.publisher.wait_for_all_acked(Duration(seconds=0.25)):
                    return True
                if time.monotonic() > deadline:
                    return False
        return False


class KeepLastCommand(StopAction):
    """A position servo stays at its last command, so it is safe once no more are sent."""

    def __init__(self, process: Process | None) -> None:
        pass

    def connected(self) -> bool:
        return True

    def carry_out(self, patience: float) -> bool:
        return True


class CallService(StopAction):
    """Calls a Trigger service until it reports success."""

    def __init__(self, process: Process, service: str) -> None:
        self._caller = Caller(process.node, Trigger, service)

    def connected(self) -> bool:
        return self._caller.ready

    def carry_out(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        self._caller.call(Trigger.Request())
        while not ((reply := self._caller.reply()) and reply.success):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.25 if reply else 0.002)
            if reply:
                self._caller.call(Trigger.Request())
        return True
