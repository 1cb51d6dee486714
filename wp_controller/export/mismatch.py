"""Signs that a result does not belong in a file. Each is one sentence, and --force passes it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wp_controller.core.parameters import Value
from wp_controller.export.names import can_become, is_template, joint_of
from wp_controller.export.placement import Placement
from wp_controller.schema.arguments import is_demo
from wp_controller.spelling import listing

DEFAULT = 0.0  # what a controller takes for a gain that its file leaves out
INTERFACES = ("position", "velocity", "effort")  # of several, the first is what moves the joint

Result = Mapping[str, Any]


def of_origin(result: Result) -> Iterator[str]:
    """A demo's values suit its simulated plant, and no robot."""
    if result.get("simulated") or is_demo(result.get("controller") or ""):
        yield "The run was a demo: its values were tuned on a simulated plant."


def of_value(result: Result, name: str, written: Value | None) -> Iterator[str]:
    """The file must hold a value that the plant had: before an `apply`, at the start, or tuned.

    Args:
        written: The file's value for `name`, or None if it has none.
    """
    if name not in result.get("start", {}):
        return
    if written is None and name in result.get("types", {}):
        return  # the node has a default of its own
    history = [*result.get("earlier", []), result["start"], result["values"]]
    found = DEFAULT if written is None else written
    if not any(_same(found, past[name]) for past in history if name in past):
        here = "not set" if written is None else repr(written)
        yield f"{name} is {here} in the file, and the run began with {result['start'][name]!r}."


def of_controller(result: Result, placement: Placement, names: Sequence[str]) -> Iterator[str]:
    """The file's controller must have the run's joints and command interface.

    Args:
        names: The controller's parameters that were tuned.
    """
    tuned = [joint for joint in map(joint_of, names) if joint]
    if joints := placement.words("joints") or placement.words("dof_names"):
        wanted = dict.fromkeys([*tuned, *result.get("joints", [])])
        written, templates = set(joints), list(filter(is_template, joints))
        others = (joint for joint in wanted if joint not in written)
        if absent := [j for j in others if not any(can_become(each, j) for each in templates)]:
            yield f"The file's joints are {listing(joints)}, without the run's {listing(absent)}."
    commands = placement.words("command_interfaces")
    theirs = next((name for name in INTERFACES if name in commands), None)
    if theirs is None or any(map(is_template, commands)):
        return
    if ours := result.get("interface"):
        if ours != theirs:
            yield f"The file's controller commands {theirs}, and the run's commanded {ours}."
    elif tuned and theirs == "position":
        yield "The file's controller commands position, so it ignores the gains that were tuned."


def _same(written: Value, past: Value) -> bool:
    if isinstance(written, float) and isinstance(past, float):
        return math.isclose(written, past, rel_tol=1e-6)
    return bool(written == past)
