"""Asks a live plant what its commands mean. It changes nothing."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from wp_controller.errors import BadInput
from wp_controller.files import urdf
from wp_controller.rigs.direct.take_over import PlantDescription, named_interfaces
from wp_controller.ros.caller import Caller
from wp_controller.ros.process import DISCOVERY, Process

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SERVICE_LAG = 1.0  # s by which a node's services may show later than its subscription
UNNAMED = "_NODE_NAME_UNKNOWN_"  # the graph's name for a node that it has not heard from yet


class Inquiry:
    """Reads the parameters of the subscribers to `commands`, and `robot_description`.

    Discovery can show one node seconds after another. So the plant counts as silent only
    `DISCOVERY` seconds after this was made.
    """

    def __init__(self, process: Process) -> None:
        self._process = process
        self._deadline = time.monotonic() + DISCOVERY
        self._descriptions: list[String] = []
        process.node.create_subscription(
            String, "robot_description", self._descriptions.append, LATCHED
        )

    def describe_plant(self) -> PlantDescription:
        """What the plant says now."""
        subscribers = self._ask()
        while not named_interfaces(subscribers) and self._wait_for_others(set(subscribers)):
            subscribers = self._ask()
        robot = None
        with suppress(BadInput):  # text that is no URDF says nothing
            robot = urdf.parse(self._descriptions[-1].data) if self._descriptions else None
        return PlantDescription(subscribers, robot)

    def _ask(self) -> dict[str, dict[str, Any]]:
        process = self._process
        callers = {
            name: Caller(process.node, GetParameters, f"{name}/get_parameters")
            for name in self._subscribers()
        }
        process.spin_until(lambda: all(caller.ready for caller in callers.values()), SERVICE_LAG)
        return {name: _parameters(process, caller) for name, caller in callers.items()}

    def _wait_for_others(self, known: set[str]) -> bool:
        """Whether a subscriber beyond `known` shows before the deadline."""
        left = self._deadline - time.monotonic()
        return self._process.spin_until(lambda: self._subscribers() - known, left)

    def _subscribers(self) -> set[str]:
        node = self._process.node
        found = node.get_subscriptions_info_by_topic(node.resolve_topic_name("commands"))
        return {
            f"{each.node_namespace.rstrip('/')}/{each.node_name}"
            for each in found
            if each.node_name != UNNAMED
        }


def _parameters(process: Process, caller: Caller) -> dict[str, Any]:
    """One name at a time, because a name that the node lacks empties the whole reply."""
    found = {}
    for name, kind in (("interface_name", str), ("joints", list)):
        caller.call(GetParameters.Request(names=[name]))
        process.spin_until(lambda: caller.reply() or not caller.ready, DISCOVERY)
        reply = caller.reply()
        value = parameter_value_to_python(reply.values[0]) if reply and reply.values else None
        if not isinstance(value, kind):
            break
        found[name] = value
    return found
