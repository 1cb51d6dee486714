"""Reads and writes the parameters of any nodes, without blocking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rcl_interfaces.srv import (
    DescribeParameters,
    GetParameters,
    ListParameters,
    SetParametersAtomically,
)
from rclpy.parameter import Parameter, parameter_value_to_python

from wp_controller.errors import Stopped
from wp_controller.files.target import target
from wp_controller.ros.caller import Caller
from wp_controller.ros.process import DISCOVERY, Process
from wp_controller.spelling import advice

PATIENCE = 30.0  # s
SERVICES = {
    GetParameters: "get_parameters",
    ListParameters: "list_parameters",
    SetParametersAtomically: "set_parameters_atomically",
}


class ParameterClient:
    """Values go by the names of files/target.py. One without a node is `node`'s.

    `arrays` holds the whole of each array of which an element is written. `everything` and
    `fetch` fill it.
    """

    def __init__(self, process: Process, node: str, names: Iterable[str] = ()) -> None:
        self._process = process
        self.node = node
        self.nodes = sorted({node, *self._by_node(names)})
        self.arrays: dict[tuple[str, str], list[float]] = {}
        self._callers = {
            (each, kind): Caller(process.node, kind, f"{each}/{service}")
            for each in self.nodes
            for kind, service in SERVICES.items()
        }

    def missing(self) -> list[str]:
        """The nodes whose parameters cannot be reached."""
        return sorted({node for (node, _), caller in self._callers.items() if not caller.ready})

    def reach(self) -> None:
        """Wait for the nodes. Raises Stopped, with the names in sight, if one is not there."""
        process = self._process
        if process.spin_until(lambda: not self.missing() or process.signalled, DISCOVERY):
            return
        pairs = process.node.get_node_names_and_namespaces()
        nodes = {f"{space.rstrip('/')}/{node}" for node, space in pairs if node[0] != "_"}
        missing = self.missing()[0]
        hint = (
            advice(missing, sorted(nodes)) if nodes else "No node is in sight; check ROS_DOMAIN_ID"
        )
        raise Stopped(f"there is no node {missing} with parameters. {hint}")

    def everything(self) -> dict[str, Any]:
        """Wait for all parameters of all the nodes, with each element of an array of doubles."""
        found: dict[str, Any] = {}
        for node in self.nodes:
            prefix = "" if node == self.node else f"{node}:"
            names = self.declared(node)
            values = self._await(node, GetParameters, names=names).values
            for name, value in _by_name(node, names, values).items():
                found[prefix + name] = value
                if isinstance(value, list) and value and isinstance(value[0], float):
                    self.arrays[node, name] = value
                    found |= {f"{prefix}{name}[{k}]": item for k, item in enumerate(value)}
        return found

    def declared(self, node: str) -> list[str]:
        """Wait for the names of a node's parameters."""
        return list(self._await(node, ListParameters).result.names)

    def fetch(self, names: Iterable[str]) -> dict[str, tuple[Any, Any]]:
        """Wait for the value and the ParameterDescriptor of each of `names` that has a value."""
        found = {}
        for node, parts in self._by_node(names).items():
            if (node, DescribeParameters) not in self._callers:
                service = f"{node}/describe_parameters"
                caller = Caller(self._process.node, DescribeParameters, service)
                self._callers[node, DescribeParameters] = caller
            declared = self.declared(node)
            for key, name, index in (part for part in parts if part[1] in declared):
                # One at a time, because a parameter without a value empties rclcpp's reply.
                values = self._await(node, GetParameters, names=[name]).values
                value = parameter_value_to_python(values[0]) if values else None
                if index is not None:
                    if not isinstance(value, list) or index >= len(value):
                        continue
                    self.arrays[node, name], value = value, value[index]
                if value is not None:
                    described = self._await(node, DescribeParameters, names=[name]).descriptors
                    found[key] = value, described[0] if described else ParameterDescriptor()
        return found

    def read(self, names: Iterable[str]) -> Callable[[], dict[str, Any] | None]:
        """Ask for values. The function gives them, once all have come."""
        wanted = self._by_node(names) or {self.node: []}
        asked = {node: sorted({name for _, name, _ in parts}) for node, parts in wanted.items()}
        for node, listed in asked.items():
            self._callers[node, GetParameters].call(GetParameters.Request(names=listed))

        def values() -> dict[str, Any] | None:
            replies = {node: self._callers[node, GetParameters].reply() for node in asked}
            if any(reply is None for reply in replies.values()):
                return None
            live = {node: _by_name(node, asked[node], replies[node].values) for node in asked}
            return {
                key: live[node][name] if index is None else live[node][name][index]
                for node, parts in wanted.items()
                for key, name, index in parts
            }

        return values

    def write(self, values: Mapping[str, Any]) -> Callable[[], bool]:
        """Set values; all of a node's change in one step, or none do.

        The function says whether all are set. It raises Stopped if a node has refused.
        """
        callers = {}
        for node, parts in self._by_node(values).items():
            whole = {}
            for key, name, index in parts:
                if index is not None:
                    self.arrays[node, name][index] = values[key]
                whole[name] = values[key] if index is None else self.arrays[node, name]
            parameters = [Parameter(n, value=v).to_parameter_msg() for n, v in whole.items()]
            callers[node] = self._callers[node, SetParametersAtomically]
            callers[node].call(SetParametersAtomically.Request(parameters=parameters))

        def written() -> bool:
            replies = {node: caller.reply() for node, caller in callers.items()}
            for node, reply in replies.items():
                if reply is not None and not reply.result.successful:
                    raise Stopped(f"{node} refused new values: {reply.result.reason}")
            return all(reply is not None for reply in replies.values())

        return written

    def _await(self, node: str, kind: Any, **fields: Any) -> Any:
        caller = self._callers[node, kind]
        caller.call(kind.Request(**fields))
        self._process.spin_until(lambda: caller.reply() or self._process.signalled, PATIENCE)
        if caller.reply() is None:
            raise Stopped(f"{node} has not answered")
        return caller.reply()

    def _by_node(self, names: Iterable[str]) -> dict[str, list[tuple[str, str, int | None]]]:
        parts = defaultdict(list)
        for key in names:
            node, name, index = target(key)
            parts[node or self.node].append((key, name, index))
        return parts


def _by_name(node: str, names: list[str], values: list[Any]) -> dict[str, Any]:
    if len(values) != len(names):  # one unknown name empties the reply
        raise Stopped(f"{node} no longer has its parameters: has it restarted?")
    return {name: parameter_value_to_python(v) for name, v in zip(names, values, strict=True)}
