"""A JointTrajectory as `ros2 topic echo` prints it, which is YAML."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from wp_controller.errors import BadInput
from wp_controller.files.yaml_file import LOADER, MAX_DEPTH, line_of
from wp_controller.motion.files import table
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.files.text import line_in, opened
from wp_controller.motion.files.trajectories import (
    FIELDS,
    MAX_POINTS,
    TOO_MANY,
    MessagePoint,
    TrajectoryMessage,
    joined,
)

MAX_BYTES = 64 * 2**20
KEY = re.compile(r"""(?m)^[\s{]*["']?(joint_names|points|header)["']?\s*:""")
NOTICES = re.compile(r"(?m)^(WARNING: .*|A message was lost.*|\ttotal count.*?(?=---|$)|\^C$)")
CUT = "..."


class MapWithLine(dict[str, Any]):
    """A YAML map that knows the line on which it starts."""

    line = 0


def is_echo(path: Path) -> bool:
    """Whether a text file starts like a message, whatever its name."""
    with opened(path, table.MAX_BYTES) as file:
        return bool(KEY.search(file.read(4096))) or path.suffix.lower() in (".yaml", ".yml")


def read_echo(path: Path, joints: Sequence[str]) -> SampledPath:
    """The points of every message in the file. A goal, with its `trajectory`, will do as well."""
    place = partial(line_in, path)
    with opened(path, MAX_BYTES) as file:
        text = NOTICES.sub("", file.read())
    if text.count("time_from_start") > MAX_POINTS:  # before the parsing, which is far slower
        raise BadInput(f"{path}: {TOO_MANY}")
    try:
        messages = [each.get("trajectory", each) for each in _documents(text, place)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{place(line)}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise BadInput(f"{path}: this is not plain text. Save the file as UTF-8") from None
    found = [each for each in messages if isinstance(each, MapWithLine) and each.get("points")]
    if not found:
        raise BadInput(f"{place(1)}: found no JointTrajectory, with `joint_names` and `points`")
    return joined((_trajectory(message, place) for message in found), joints, place)


def _documents(text: str, place: Callable[[int], str]) -> Iterator[MapWithLine]:
    """Each document that is a map, with text for scalars. PyYAML's own nodes are far larger."""
    stack: list[list[Any]] = [[]]
    starts: list[int] = []
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.ScalarEvent):
            if event.value == CUT:
                raise BadInput(
                    f"{place(line_of(event))}: `ros2 topic echo` cut the message short here"
                    " ('...'). Save it again with --full-length"
                )
            stack[-1].append(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
            starts.append(line_of(event))
            if len(starts) > MAX_DEPTH:
                raise BadInput(f"{place(starts[-1])}: nested deeper than the limit of {MAX_DEPTH}")
        elif isinstance(event, yaml.CollectionEndEvent):
            items, line = stack.pop(), starts.pop()
            is_map = isinstance(event, yaml.MappingEndEvent)
            stack[-1].append(_map(items, line, place) if is_map else items)
        elif isinstance(event, yaml.AliasEvent):
            raise BadInput(f"{place(line_of(event))}: write out the alias *{event.anchor}")
    return (document for document in stack[0] if isinstance(document, MapWithLine))


def _map(items: list[Any], line: int, place: Callable[[int], str]) -> MapWithLine:
    found = MapWithLine()
    found.line = line
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, str) or key in found:
            raise BadInput(f"{place(line)}: the map that starts here has a bad or repeated key")
        found[key] = value
    return found


def _trajectory(message: MapWithLine, place: Callable[[int], str]) -> TrajectoryMessage:
    names, points = message.get("joint_names"), message["points"]
    for key, items, kind in (("joint_names", names, str), ("points", points, MapWithLine)):
        if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
            raise BadInput(f"{place(message.line)}: this message has no proper list of `{key}`")
    return TrajectoryMessage(
        message.line, message["joint_names"], [_point(p, place) for p in points]
    )


def _point(point: MapWithLine, place: Callable[[int], str]) -> MessagePoint:
    def numbers(key: str, values: Any) -> list[float]:
        try:
            if isinstance(values, list):
                return [float(value) for value in values]
        except (TypeError, ValueError):
            pass
        message = f"the `{key}` of this point must be finite numbers, not {str(values)[:120]}"
        raise BadInput(f"{place(point.line)}: {message}")

    span = point.get("time_from_start")
    if not isinstance(span, MapWithLine) or not span or span.keys() - {"sec", "nanosec"}:
        raise BadInput(f"{place(point.line)}: this point needs time_from_start: {{sec, nanosec}}")
    if unknown := sorted(point.keys() - {*FIELDS, "effort", "time_from_start"}):
        raise BadInput(f"{place(point.line)}: a point has no field `{unknown[0][:40]}`")
    sec, nanosec = numbers("time_from_start", [span.get("sec", 0), span.get("nanosec", 0)])
    fields = [numbers(name, point.get(name) or []) for name in FIELDS]
    return MessagePoint(point.line, sec + nanosec / 1e9, fields)
