"""Lets tuners on different computers notice that they want the same controller."""

from __future__ import annotations

import math
import os
import time

from std_msgs.msg import Float64MultiArray

from wp_controller.ros.process import Process

PERIOD = 0.15  # s
DISCOVERY = 3.6  # s: Fast DDS may find a node only at its next announcement, every 3 s


class Claim:
    """A tuner says several times a second how long it has held a controller. The oldest wins.

    The ROS graph would not do: it shows a killed node for another 20 s.
    """

    def __init__(self, process: Process, controller: str) -> None:
        self._node, self._topic = process.node, f"{controller}/_tuner"
        self._id = float(int.from_bytes(os.urandom(6), "big"))
        self.sure_at = time.monotonic() + DISCOVERY  # by then a rival will have been heard
        self._staked, self._outranked = math.inf, -math.inf
        self._node.create_subscription(Float64MultiArray, self._topic, self._take, 10)

    @property
    def contested(self) -> bool:
        """Whether a tuner that has held the controller for longer has just been heard."""
        return time.monotonic() - self._outranked < 4 * PERIOD

    def stake(self) -> None:
        """Begin to announce that this tuner holds the controller."""
        self._staked = time.monotonic()
        publisher = self._node.create_publisher(Float64MultiArray, self._topic, 10)

        def announce() -> None:
            publisher.publish(Float64MultiArray(data=[self._id, time.monotonic() - self._staked]))

        self._node.create_timer(PERIOD, announce)

    def _take(self, message: Float64MultiArray) -> None:
        who, held = message.data
        if who != self._id and held + PERIOD > time.monotonic() - self._staked:
            self._outranked = time.monotonic()
