"""The values in a parameter file, and their types. ROS refuses a value of another type."""

from __future__ import annotations

import re

from yaml import Node, ScalarNode, SequenceNode

from wp_controller.export.names import is_template, joint_of
from wp_controller.files.parameter_file import Entry, ParameterFile
from wp_controller.schema.rule import TRUTH

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?\.(inf|nan)", re.IGNORECASE)
INTEGER = re.compile(r"[-+]?\d+")


def text_of(node: Node) -> str:
    """A one-line scalar's text. Empty for anything else."""
    return node.value if isinstance(node, ScalarNode) and node.style not in ("|", ">") else ""


def scalar_of(file: ParameterFile, entry: Entry, name: str, index: int | None) -> Node:
    """The entry's number, or item `index` of its list. Refuses anything but a number or a blank."""
    scalar = _item(file, entry, name, index)
    if not (entry.is_empty or NUMBER.fullmatch(text_of(scalar))):
        raise file.error(entry.line, f"{name}: is not a number here. Set it by hand")
    return scalar


def value_of(scalar: Node) -> float | None:
    """The number that a scalar holds, or None for a blank."""
    text = text_of(scalar).lower()
    return float(re.sub(r"\.(?=inf|nan)", "", text)) if NUMBER.fullmatch(text) else None


def word_of(
    file: ParameterFile, entry: Entry, name: str, index: int | None, kind: type
) -> bool | str | None:
    """The entry's boolean or text, as `kind` says, or None for a blank. Refuses anything else."""
    scalar = _item(file, entry, name, index)
    if entry.is_empty:
        return None
    text = text_of(scalar)
    if kind is bool and text.lower() in TRUTH:
        return TRUTH[text.lower()]
    quote = getattr(scalar, "style", None) or ""
    as_written = file.text.endswith(f"{quote}{text}{quote}", 0, scalar.end_mark.index)
    if kind is str and text == scalar.value and as_written and not is_template(text):
        return text
    what = "true or false" if kind is bool else "one line of text without escapes or placeholders"
    raise file.error(entry.line, f"{name}: is not {what} here. Set it by hand")


class WrittenTypes:
    """The types that ROS reads from a file's numbers. A list is examined once for all its items."""

    def __init__(self, file: ParameterFile) -> None:
        self.file = file
        self._types: dict[Node, type] = {}

    def typed(self, entry: Entry, name: str, value: float) -> float | int:
        """`value` in the type that `entry` has. A ros2_control gain is always a double."""
        if entry.node not in self._types:
            self._types[entry.node] = _written_type(entry.node)
        written = float if joint_of(entry.name) else self._types[entry.node]
        if written is str:
            message = f"{name}: is in quotes, so ROS reads text. Set it by hand"
            raise self.file.error(entry.line, message)
        if written is int and not (value.is_integer() and abs(value) < 2**63):
            raise self.file.error(
                entry.line,
                f"{name}: is an integer here, and the tuned value is {value!r}. Round it by hand, "
                "or, if the node declares a double, write the present value with a decimal point",
            )
        return int(value) if written is int else value


def _written_type(node: Node) -> type:
    items = node.value if isinstance(node, SequenceNode) else [node]
    if any(getattr(item, "style", None) for item in items):
        return str
    return int if all(INTEGER.fullmatch(text_of(item)) for item in items) else float


def _item(file: ParameterFile, entry: Entry, name: str, index: int | None) -> Node:
    if index is None:
        return entry.node
    if not isinstance(entry.node, SequenceNode) or index >= len(entry.node.value):
        raise file.error(entry.line, f"{name}: there is no such item of a list")
    return entry.node.value[index]
