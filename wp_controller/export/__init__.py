"""Put a run's tuned values into the user's own parameter file, changing no other byte."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wp_controller.core.parameters import Value
from wp_controller.errors import BadInput
from wp_controller.export import mismatch
from wp_controller.export.diff import unified_diff
from wp_controller.export.number import WrittenTypes, scalar_of, value_of, word_of
from wp_controller.export.patch import Patch
from wp_controller.export.placement import Placement
from wp_controller.files.atomic import write_atomically
from wp_controller.files.parameter_file import Block, ParameterFile
from wp_controller.files.target import target
from wp_controller.schema.arguments import without_demo
from wp_controller.spelling import listing
from wp_controller.tuning.result import read_result, refuse_a_correction


@dataclass
class Change:
    """The change to a file, and what has to be said about it."""

    patch: Patch
    mismatches: list[str]
    elsewhere: list[str] = field(default_factory=list)  # values that belong in other files


def export(result: Path, into: Path, write: bool, force: bool = False) -> str:
    """Return the change as a diff, then what was or was not done. Only `write` makes it.

    A file that does not match the run is refused, unless `force` is set.
    """
    outcome = read_result(result)
    refuse_a_correction(outcome)
    file = ParameterFile(into)
    if not outcome["improved"]:
        why = f" ({outcome['reason']})" if outcome.get("reason") else ""
        return f"The run found no clear improvement{why}, so {into} stays as it is.\n"
    change = _change(file, outcome)
    edits = change.patch.edits()
    changed = change.patch.applied(edits)
    notes = [f"Mismatch: {sentence}" for sentence in change.mismatches]
    if notes and not force:
        remedy = "Check that both are for the same robot. To export all the same, add --force"
        raise BadInput("\n".join([f"{into} does not match the run in {result}.", *notes, remedy]))
    notes += _misread_keys(changed)
    if change.elsewhere:
        left_out = listing(change.elsewhere)
        notes.append(f"Not exported, as {into} does not configure its node: {left_out}.")
    if changed.text == file.text:
        notes.append(f"{into} already has the tuned values.")
    elif write:
        _write(into, file.encode(changed.text))
        notes.append(f"Wrote {into}.")
    else:
        notes.append("Nothing was written. Add --write to make this change.")
    diff = unified_diff(str(into), file.text, edits)
    return "".join(f"{line}\n" for line in [*diff, *notes])


def _change(file: ParameterFile, result: Mapping[str, Any]) -> Change:
    controller = without_demo(result.get("controller") or "")
    by_node = defaultdict(list)
    for full in result["values"]:
        by_node[without_demo(target(full)[0] or controller)].append(full)
    change = Change(Patch(file), list(mismatch.of_origin(result)))
    types = WrittenTypes(file)
    for node, tuned in by_node.items():
        names = [target(full)[1] for full in tuned]
        blocks = _blocks(file, node) if node else _only_node(file, set(names))
        placement = Placement(file, node, blocks)
        if node == controller:
            change.mismatches += mismatch.of_controller(result, placement, names)
        for full, name in zip(tuned, names, strict=True):
            if placement.holds(name):
                written = _add_value(change.patch, types, placement, full, result)
                change.mismatches += mismatch.of_value(result, full, written)
            else:
                change.elsewhere.append(full)
    if len(change.elsewhere) == len(result["values"]) > 0:
        wanted = listing([node for node in by_node if node]) or listing(change.elsewhere)
        present = listing(dict.fromkeys(block.pattern for block in file.blocks))
        raise BadInput(
            f"{file.path}: has no parameters for {wanted}. "
            f"Nodes with `ros__parameters` in it: {present or 'none'}"
        )
    return change


def _add_value(
    patch: Patch, types: WrittenTypes, placement: Placement, full: str, result: Mapping[str, Any]
) -> Value | None:
    """Add one value to `patch`. Returns the value that the file gives the node now, if any."""
    file = types.file
    _, name, index = target(full)
    place = placement.find(name)
    written: Value = None
    value = result["values"][full]
    if entry := placement.in_effect(name):
        if isinstance(value, bool | str):
            written = word_of(file, entry, full, index, type(value))
        else:
            written = value_of(scalar_of(file, entry, full, index))
        if full not in result.get("types", {}):
            value = types.typed(entry, full, value)
    if place:
        patch.set(full, place, index, value)
    elif index is None:
        patch.add(full, placement.addition(name), value)
    else:
        raise BadInput(f"{file.path}: {full} is one item of a list. Add the list first")
    return written


def _blocks(file: ParameterFile, node: str) -> list[Block]:
    """A bare name stands for a namespaced node only where nothing else names it."""
    blocks = [block for block in file.blocks if block.matches(node)]
    if "/" in node.strip("/") and any(b.node_name and "/" in b.pattern for b in blocks):
        return [block for block in blocks if "/" in block.pattern or not block.node_name]
    return blocks


def _only_node(file: ParameterFile, names: set[str]) -> list[Block]:
    """For a result that names no controller: the one node that has any of these parameters."""
    blocks = [b for b in file.blocks if any(entry.name in names for entry in b.entries)]
    patterns = dict.fromkeys(block.pattern for block in blocks)
    if len(patterns) > 1:
        raise BadInput(
            f"{file.path}: these parameters are in {listing(patterns)}. "
            'Say which is meant, with "controller" in result.json'
        )
    return [block for block in file.blocks if block.pattern in patterns]


def _misread_keys(file: ParameterFile) -> list[str]:
    """On leaving a map, ROS drops only the last dotted part of its key from the current name."""
    for block in file.blocks:
        for entry in block.entries:
            dotted = entry.is_section and "." in entry.key.value
            if dotted and not block.entries[-1].name.startswith(f"{entry.name}."):
                return [
                    f"Warning: line {entry.line} opens a map with the dotted key "
                    f"{entry.key.value}. ROS misnames the keys that follow such a map: nest it."
                ]
    return []


def _write(path: Path, data: bytes) -> None:
    if not os.access(path, os.W_OK):
        raise BadInput(f"{path}: is read-only. Export into the file in your source folder")
    try:
        write_atomically(path, data)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written, and is unchanged: {error.strerror}") from None
