"""The stand-in's parameters, from a robot's own ros2_control YAML file."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wp_controller.errors import BadInput
from wp_controller.files.parameter_file import SUBSTITUTION, Entry, ParameterFile
from wp_controller.schema.rule import Rule
from wp_controller.sim.arm.parameters import default_parameters
from wp_controller.spelling import advice

RATES = 100, 1000  # Hz, the least and the most at which the stand-in is run
ANY_VALUE = Rule("", "", infinite=True)


class ControllerFile(NamedTuple):
    """One trajectory controller of a file."""

    name: str
    parameters: dict[str, Any]  # with the types that the stand-in declares
    ignored: list[str]  # the names that the stand-in does not have


def read_controller(
    path: Path, name: str | None, available: Collection[str], wanted: Sequence[str] = ()
) -> ControllerFile:
    """The controller `name`, or else the one with most of the `wanted` and `available` joints.

    A launch substitution, such as `$(var prefix)`, counts as empty.
    """
    file = ParameterFile(path)
    manager = _entries(file, "controller_manager")
    found = {}
    for node in dict.fromkeys(block.node_name or "arm_controller" for block in file.blocks):
        kind = manager.get(f"{node}.type")
        entries = _entries(file, node)
        is_ours = kind is None or "Trajectory" in str(file.value(kind))
        if is_ours and {"joints", "command_interfaces"} <= entries.keys():
            found[node] = entries
    if not found:
        raise file.error(1, "found no trajectory controller, with joints and command_interfaces")
    if name is not None and name not in found:
        raise BadInput(f"--controller: {path} has no {name}. {advice(name, found)}")
    joints = {node: _value(file, entries["joints"], []) for node, entries in found.items()}
    name = name or max(
        found, key=lambda node: [len({*joints[node]} & {*pool}) for pool in (wanted, available)]
    )
    entries = {key: manager[key] for key in manager.keys() & {"update_rate"}} | found[name]
    for joint in joints[name]:
        if joint not in available:
            message = f"the URDF has no moving joint {joint}. {advice(joint, available)}"
            raise file.error(entries["joints"].line, message)

    defaults = default_parameters("jazzy", joints[name])
    given = {key: _value(file, entries[key], defaults[key]) for key in entries if key in defaults}
    if "update_rate" in given:
        given["update_rate"] = min(max(given["update_rate"], RATES[0]), RATES[1])
    if any(key.startswith("gains.") for key in given):  # then none is the stand-in's own guess
        given = {f"gains.{joint}.{gain}": 0.0 for joint in joints[name] for gain in "pd"} | given
    for key in {"command_interfaces", "state_interfaces"} & given.keys():
        given[key] = _simulated(given[key])
    return ControllerFile(name, given, [key for key in entries if key not in defaults])


def _entries(file: ParameterFile, node: str) -> dict[str, Entry]:
    """A node's own values, over those for every node."""
    blocks = [block for block in file.blocks if block.node_name in (node, None)]
    return {
        SUBSTITUTION.sub("", entry.name): entry
        for block in sorted(blocks, key=lambda block: block.rank)
        for entry in block.entries
        if not entry.is_section
    }


def _value(file: ParameterFile, entry: Entry, like: Any) -> Any:
    try:
        if not isinstance(like, list):
            return ANY_VALUE.read(entry.name, type(like), file.value(entry))
        names = ANY_VALUE.read(entry.name, tuple[str, ...], file.value(entry))
    except BadInput as error:
        raise file.error(entry.line, str(error)) from None
    return [SUBSTITUTION.sub("", name) for name in names]


def _simulated(interfaces: list[str]) -> list[str]:
    """Beside position, the stand-in has only velocity."""
    if "position" not in interfaces:
        return interfaces
    return [name for name in ("position", "velocity") if name in interfaces]
