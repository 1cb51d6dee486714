"""Asks a live plant what its commands mean. It changes nothing."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import String

from wp_controller.errors import BadInput
from wp_controller.files import urdf
from wp_controller.rigs.direct.take_over import PlantDescription, named_interfaces
from wp_controller.ros.caller import Caller
from wp_controller.ros.messages import LATCHED
from wp_controller.ros.process import DISCOVERY, Process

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
        self._callers: dict[str, Caller] = {}
        self._descriptions: list[String] = []
        process.node.create_subscription(
            String, "robot_description", self._descriptions.append, LATCHED
        )

    def describe_plant(self) -> PlantDescription:
        """What the plant says now."""
        self._process.spin_until(
            lambda: all(caller.ready for caller in self._subscribers().values()), SERVICE_LAG
        )
        subscribers = self._ask()
        while not named_interfaces(subscribers) and self._wait_for_others(set(subscribers)):
            subscribers = self._ask()
        robot = None
        with suppress(BadInput):  # text that is no URDF says nothing
            robot = urdf.parse(self._descriptions[-1].data) if self._descriptions else None
        return PlantDescription(subscribers, robot)

    def _ask(self) -> dict[str, dict[str, Any]]:
        return {name: _parameters(self._process, self._callers[name]) for name in self._reachable()}

    def _wait_for_others(self, asked: set[str]) -> bool:
        """Whether a subscriber beyond those `asked` can be reached before the deadline."""
        left = self._deadline - time.monotonic()
        return self._process.spin_until(lambda: set(self._reachable()) - asked, left)

    def _reachable(self) -> list[str]:
        return [name for name, caller in self._subscribers().items() if caller.ready]

    def _subscribers(self) -> dict[str, Caller]:
        """The nodes that subscribe to `commands`, each with a Caller that reads its parameters."""
        node = self._process.node
        found = node.get_subscriptions_info_by_topic(node.resolve_topic_name("commands"))
        names = {
            f"{each.node_namespace.rstrip('/')}/{each.node_name}"
            for each in found
            if each.node_name != UNNAMED
        }
        for name in names - self._callers.keys():
            self._callers[name] = Caller(node, GetParameters, f"{name}/get_parameters")
        return {name: self._callers[name] for name in sorted(names)}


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
