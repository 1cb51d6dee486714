"""The one way in for settings: ROS 2 parameter files, then overrides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.files.parameter_file import MARKER, Block, ParameterFile
from wp_controller.files.yaml_text import Unquoted
from wp_controller.spelling import fold, listing, nearest

T = TypeVar("T")
Places = dict[str, tuple[ParameterFile, int] | None]  # file and line; None for an override

ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")
TYPO = 0.8  # a name this like one of ours is a mistake, not another node's


def load(
    cls: type[T],
    paths: Sequence[Path],
    node: str,
    overrides: Mapping[str, Any] = {},
    check: Callable[[T], None] | None = None,
) -> T:
    """The settings of the fully qualified `node`. Later files win, and overrides over all.

    A BadInput from `check` that starts with a setting's name and a colon gains its file and line.
    """
    files = [ParameterFile(Path(path)) for path in paths]
    shared = any(block.node_name for file in files for block in file.blocks)
    values: dict[str, Any] = {}
    places: Places = {}
    for file, blocks in _select(files, node):
        seen: dict[tuple[Any, str], int] = {}
        for block in blocks:
            places[""] = file, block.line
            for entry in block.entries:
                key = _spelt(cls, entry.name)
                if _is_ros_own(key) or (shared and not block.node_name and _is_foreign(cls, key)):
                    continue
                places[key] = file, entry.line
                if entry.is_section:
                    continue
                if first := seen.get((block.rank, key)):
                    raise file.error(entry.line, f"{key}: is set twice, first on line {first}")
                seen[block.rank, key] = entry.line
                values[key] = file.value(entry)
    for name, value in overrides.items():
        if not _is_ros_own(key := _spelt(cls, name)):
            values[key], places[key] = _unquoted(value), None
    try:
        settings = schema.build(cls, values)
        if check:
            check(settings)
    except BadInput as error:
        raise _located(cls, error, places) from None
    return settings


def namespace(paths: Sequence[Path], name: str) -> str | None:
    """The one namespace, such as "/robot", in which the files put the node `name`, if any."""
    blocks = [block for path in paths for block in ParameterFile(Path(path)).blocks]
    named = [block for block in blocks if fold(block.node_name or "") == fold(name)]
    blocks = named or [block for block in blocks if not block.node_name]
    if any(_is_for(block, f"/{name}") for block in blocks):
        return None
    spaces = {"/" + block.pattern.rpartition("/")[0].strip("/") for block in blocks}
    spaces = {space for space in spaces if "*" not in space and "$(" not in space}
    if len(spaces) > 1:
        raise BadInput(
            f"{paths[-1]}: has settings for {name} in {listing(sorted(spaces))}. "
            f"Choose one, as in --ros-args -r __ns:={min(spaces)}"
        )
    return min(spaces, default=None)


def _is_for(block: Block, node: str) -> bool:
    return replace(block, pattern=block.pattern.lower()).matches(node.lower())


def _select(files: Sequence[ParameterFile], node: str) -> list[tuple[ParameterFile, list[Block]]]:
    """Each file's blocks for `node`, the narrowest last. Refuses what ROS would silently skip."""
    for file in files:
        _refuse_strays(file)
    chosen = [
        (file, sorted((b for b in file.blocks if _is_for(b, node)), key=lambda b: b.rank))
        for file in files
    ]
    ours = [block for _, blocks in chosen for block in blocks]
    if any(block.node_name for block in ours):
        return chosen
    name = node.rpartition("/")[2]
    others = [(f, b) for f in files for b in f.blocks if not _is_for(b, node)]
    # Beside a wildcard for us, our name in another namespace is simply another robot's.
    typos = [(f, b) for f, b in others if b.node_name != name or not ours]
    typos = [(f, b) for f, b in typos if nearest(b.node_name or "", [name], TYPO)]
    for file, block in typos or ([] if ours else others):
        meant = node if block.node_name == name else name
        raise file.error(block.line, f"{block.pattern}: is another node. Did you mean {meant}?")
    if files and not ours:
        raise files[-1].error(1, f"no settings. They go under `{name}:`, then `{MARKER}:`")
    return chosen


def _refuse_strays(file: ParameterFile) -> None:
    """A value outside every block is a mistake, unless it is there for an alias to use."""
    used = {id(entry.node) for block in file.blocks for entry in block.entries}
    anchored = {stray.name.partition("/")[0] for stray in file.strays if id(stray.node) in used}
    for stray in file.strays:
        if stray.name.partition("/")[0] in anchored - {""}:
            continue
        levels = stray.name.split("/")
        for level in levels:
            if level != MARKER and nearest(level, [MARKER], 0.85):
                line = file.text.count("\n", 0, file.text.find(level)) + 1
                raise file.error(line, f"{level}: unknown key. Did you mean {MARKER}?")
        raise file.error(
            stray.line,
            f"{levels[-1]}: must be indented under a node's name and then `{MARKER}:`",
        )


def _spelt(cls: type, key: str) -> str:
    """`key`, with the part that we declare in our own spelling."""
    return ".".join(filter(None, schema.owner(cls, key) or [key]))


def _unquoted(value: Any) -> Any:
    """An override does not keep its quotes."""
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    return Unquoted(value) if isinstance(value, str) else value


def _is_ros_own(key: str) -> bool:
    return key.partition(".")[0] in ROS_OWN


def _is_foreign(cls: type, key: str) -> bool:
    """Whether a key under a wildcard is neither ours, nor in a section of ours, nor a typo."""
    known = schema.declarations(cls)
    heads = {name.partition(".")[0] for name in known}
    return not nearest(key.partition(".")[0], heads, TYPO)


def _located(cls: type, error: BadInput, places: Places) -> BadInput:
    """The error at the line of the setting that it names, or else of the nearest section."""
    message = str(error)
    name = message.partition(": ")[0]
    if " " in name and name not in places and not schema.owner(cls, name):
        return error
    while True:
        within = [key for key in places if key.startswith(f"{name}.")]
        for key in [name] if name in places else within[:1]:
            place = places[key]
            return place[0].error(place[1], message) if place else BadInput(f"override {message}")
        if not name:
            return error
        name = name.rpartition(".")[0]
