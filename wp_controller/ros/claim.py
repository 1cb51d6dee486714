"""Lets tuners on different computers notice that they want the same controller."""

from __future__ import annotations

import time
import uuid

from std_msgs.msg import String

from wp_controller.ros.process import Process

PERIOD = 0.15  # s


class Claim:
    """A tuner that holds a controller says so several times a second.

    The ROS graph would not do: it shows a killed node for another 20 s.
    """

    def __init__(self, process: Process, controller: str) -> None:
        self._node, self._topic = process.node, f"{controller}/_tuner"
        self._own, self._heard = String(data=uuid.uuid4().hex), -1.0
        self._node.create_subscription(String, self._topic, self._take, 10)

    @property
    def contested(self) -> bool:
        return time.monotonic() - self._heard < 4 * PERIOD

    def stake(self) -> None:
        publisher = self._node.create_publisher(String, self._topic, 10)
        self._node.create_timer(PERIOD, lambda: publisher.publish(self._own))

    def _take(self, message: String) -> None:
        if message.data != self._own.data:
            self._heard = time.monotonic()
