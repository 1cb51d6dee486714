"""One trial of the wheel example: drive steps in speed, and print the cost.

It uses nothing of wp_controller, so it can serve as the start of a script of your own.
"""

from __future__ import annotations

import json
import sys
import time

import numpy as np
import rclpy
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import Trigger

TARGETS = (8.0, 3.0, -3.0)  # rad/s
STEPS = 160  # of the base's loop, at each target
TOP_SPEED = 13.0  # rad/s; a faster wheel is a trip
CHATTER_WEIGHT = 10.0  # (rad/s)² for each V² of change from one step to the next
PATIENCE = 20.0  # s


def drive(node: Node) -> str:
    """The line to print: the cost's terms as JSON, or `inf` for a trip."""
    rows: list[list[float]] = []  # target, speed and voltage

    def take(message: Float64MultiArray) -> None:
        rows.extend(np.reshape(message.data, (-1, 3)).tolist())

    targets = node.create_publisher(Float64, "base/target", 1)
    node.create_subscription(Float64MultiArray, "base/state", take, 100)
    stop = node.create_client(Trigger, "base/stop")
    deadline, scored = time.monotonic() + PATIENCE, []
    while not (rows and targets.get_subscription_count() and stop.service_is_ready()):
        _spin(node, deadline)
    for target in TARGETS:
        rows.clear()
        while len(own := [row for row in rows if row[0] == target]) < STEPS:
            if not own:
                targets.publish(Float64(data=target))
            _spin(node, deadline)
            if any(abs(row[1]) > TOP_SPEED for row in rows):
                return "inf"  # the tuner then stops the wheel
        scored += own[:STEPS]
    stopped = stop.call_async(Trigger.Request())  # so that every trial starts from rest
    while not stopped.done():
        _spin(node, deadline)
    wanted, speed, voltage = np.transpose(scored)
    chatter = CHATTER_WEIGHT * np.mean(np.diff(voltage) ** 2)
    return json.dumps({"tracking": np.mean((wanted - speed) ** 2), "chatter": chatter})


def _spin(node: Node, deadline: float) -> None:
    if time.monotonic() > deadline:
        sys.exit("the base does not answer")
    rclpy.spin_once(node, timeout_sec=0.05)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("wheel_trial", start_parameter_services=False)
    try:
        print(drive(node))
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
