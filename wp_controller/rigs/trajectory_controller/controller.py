"""The link to a trajectory controller: its parameters, those of other nodes, and its topic."""

from __future__ import annotations

import array
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from rcl_interfaces.msg import Parameter, ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.client import Client
from rclpy.duration import Duration as Span
from rclpy.qos import QoSProfile
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.errors import Stopped
from wp_controller.files.target import target
from wp_controller.motion.path import Motion
from wp_controller.rigs.trajectory_controller.gains import Values
from wp_controller.ros.process import Process

PATIENCE = 30.0  # s: after a lost packet, Fast DDS may hold replies back for 3 s, or again
RECEIPT = 0.03  # s
SENDS = 4  # tries to get a trajectory through
SERVICES = {
    GetParameters: "get_parameters",
    ListParameters: "list_parameters",
    SetParametersAtomically: "set_parameters_atomically",
}
# With a full history Fast DDS asks for an acknowledgement at once, and so repairs a loss at once.
DEPTHS = {SetParametersAtomically: 1}
FIELDS = {
    ParameterType.PARAMETER_BOOL: "bool_value",
    ParameterType.PARAMETER_DOUBLE: "double_value",
    ParameterType.PARAMETER_STRING: "string_value",
    ParameterType.PARAMETER_DOUBLE_ARRAY: "double_array_value",
    ParameterType.PARAMETER_STRING_ARRAY: "string_array_value",
}


Check = Callable[[], None]  # runs while a reply is awaited, and may raise


def _go_on() -> None:
    pass


class Unanswered(Stopped):
    """A node did not reply in time."""


class Controller:
    """`names` are those of the values that it will read and write; see target.py."""

    def __init__(self, process: Process, node: str, names: Iterable[str] = ()) -> None:
        self._process, self.node = process, node
        self._clients: dict[tuple[str, type], Client] = {}
        self.nodes = {node, *self._by_node(names)}
        for other in self.nodes:
            for kind, service in SERVICES.items():
                self._clients[other, kind] = process.node.create_client(
                    kind, f"{other}/{service}", qos_profile=QoSProfile(depth=DEPTHS.get(kind, 10))
                )
        self._publisher = process.node.create_publisher(
            JointTrajectory, f"{node}/joint_trajectory", 1
        )

    def missing(self) -> list[str]:
        """The nodes whose parameters cannot be reached."""
        return sorted(
            {n for (n, _), client in self._clients.items() if not client.service_is_ready()}
        )

    def connected(self) -> bool:
        return not self.missing() and self._publisher.get_subscription_count() > 0

    def everything(self) -> dict[str, Any]:
        """All parameters of all the nodes, and each element of their arrays of doubles."""
        found = {}
        for node in self.nodes:
            prefix = "" if node == self.node else f"{node}:"
            names = self._call(node, ListParameters, PATIENCE).result.names
            for name, value in self._get(node, names, PATIENCE).items():
                found[prefix + name] = value
                if isinstance(value, array.array):
                    found |= {f"{prefix}{name}[{k}]": item for k, item in enumerate(value)}
        return found

    def read(
        self, names: Iterable[str], timeout: float = PATIENCE, check: Check = _go_on
    ) -> Values:
        values = {}
        for node, parts in self._by_node(names).items():
            live = self._get(node, [*{name for _, name, _ in parts}], timeout, check)
            for key, name, index in parts:
                values[key] = live[name] if index is None else live[name][index]
        return values

    def write(self, values: Values, timeout: float = PATIENCE, check: Check = _go_on) -> None:
        """All of a node's values change in one step, or none do."""
        for node, parts in self._by_node(values).items():
            arrays = [*{name for _, name, index in parts if index is not None}]
            whole = self._get(node, arrays, timeout, check) if arrays else {}
            for key, name, index in parts:
                if index is None:
                    whole[name] = float(values[key])
                else:
                    whole[name][index] = float(values[key])
            parameters = [Parameter(name=name, value=_message(v)) for name, v in whole.items()]
            result = self._call(
                node, SetParametersAtomically, timeout, check, parameters=parameters
            ).result
            if not result.successful:
                raise Stopped(f"{node} refused new values: {result.reason}")

    def send(self, trajectory: JointTrajectory) -> bool:
        """False if a reliable subscriber has not acknowledged it promptly."""
        self._publisher.publish(trajectory)
        deadline = time.monotonic() + RECEIPT
        while not self._publisher.wait_for_all_acked(Span()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.0005)
        return True

    @staticmethod
    def trajectory(joints: Sequence[str], motion: Motion) -> JointTrajectory:
        """A message that starts `motion` when it arrives.

        A stamp of 0 needs no common clock. A first point at time 0 keeps the controller from
        starting at the measured state, which would drop the error that carries the weight.
        """
        points = [
            JointTrajectoryPoint(
                positions=array.array("d", position.tobytes()),
                velocities=array.array("d", velocity.tobytes()),
                accelerations=array.array("d", acceleration.tobytes()),
                time_from_start=Duration(sec=int(at), nanosec=int(at % 1 * 1e9)),
            )
            for at, (position, velocity, acceleration) in zip(
                motion.times, motion.knots, strict=True
            )
        ]
        return JointTrajectory(joint_names=list(joints), points=points)

    def _get(
        self, node: str, names: list[str], timeout: float, check: Check = _go_on
    ) -> dict[str, Any]:
        values = self._call(node, GetParameters, timeout, check, names=names).values
        if len(values) != len(names):  # one unknown name empties the reply
            raise Stopped(f"{node} no longer has its parameters: has it restarted?")
        pairs = zip(names, values, strict=True)
        return {n: getattr(v, FIELDS[v.type]) if v.type in FIELDS else None for n, v in pairs}

    def _call(
        self, node: str, kind: Any, timeout: float, check: Check = _go_on, **fields: Any
    ) -> Any:
        reply = self._process.call(
            self._clients[node, kind], kind.Request(**fields), timeout, check
        )
        if reply is None:
            raise Unanswered(f"{node} does not answer")
        return reply

    def _by_node(self, names: Iterable[str]) -> dict[str, list[tuple[str, str, int | None]]]:
        parts = defaultdict(list)
        for key in names:
            node, name, index = target(key)
            parts[node or self.node].append((key, name, index))
        return parts


def _message(value: Any) -> ParameterValue:
    if isinstance(value, float):
        return ParameterValue(type=ParameterType.PARAMETER_DOUBLE, double_value=value)
    return ParameterValue(type=ParameterType.PARAMETER_DOUBLE_ARRAY, double_array_value=value)
