"""The numbers in a parameter file, and their types. ROS refuses a value of another type."""

from __future__ import annotations

import re

from yaml import Node, ScalarNode, SequenceNode

from wp_controller.export.names import joint_of
from wp_controller.files.parameter_file import Entry, ParameterFile

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?\.(inf|nan)", re.IGNORECASE)
INTEGER = re.compile(r"[-+]?\d+")


def text_of(node: Node) -> str:
    """A one-line scalar's text. Empty for anything else."""
    return node.value if isinstance(node, ScalarNode) and node.style not in ("|", ">") else ""


def scalar_of(file: ParameterFile, entry: Entry, name: str, index: int | None) -> Node:
    """The entry's number, or item `index` of its list. Refuses anything but a number or a blank."""
    scalar = entry.node
    if index is not None:
        if not isinstance(scalar, SequenceNode) or index >= len(scalar.value):
            raise file.error(entry.line, f"{name}: there is no such item of a list")
        scalar = scalar.value[index]
    if not (entry.is_empty or NUMBER.fullmatch(text_of(scalar))):
        raise file.error(entry.line, f"{name}: is not a number here. Set it by hand")
    return scalar


def value_of(scalar: Node) -> float | None:
    """The number that a scalar holds, or None for a blank."""
    text = text_of(scalar).lower()
    return float(re.sub(r"\.(?=inf|nan)", "", text)) if NUMBER.fullmatch(text) else None


def typed(file: ParameterFile, entry: Entry, name: str, value: float) -> float | int:
    """`value`, in the type that `entry` has. A ros2_control gain is a double, however written."""
    if joint_of(entry.name):
        return value
    items = entry.node.value if isinstance(entry.node, SequenceNode) else [entry.node]
    if any(getattr(item, "style", None) for item in items):
        raise file.error(entry.line, f"{name}: is in quotes, so ROS reads text. Set it by hand")
    if not all(INTEGER.fullmatch(text_of(item)) for item in items):
        return value
    if not value.is_integer() or abs(value) >= 2**63:
        raise file.error(
            entry.line,
            f"{name}: is an integer here, and the tuned value is {value!r}. Round it by hand, "
            "or, if the node declares a double, write the present value with a decimal point",
        )
    return int(value)
