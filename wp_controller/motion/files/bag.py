"""rosbag2 folders and files, MCAP or sqlite3. Only topics that can hold a motion are decoded."""

from __future__ import annotations

import math
from array import array
from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from struct import unpack_from
from typing import Any, NamedTuple

import numpy as np

from wp_controller.core.arrays import whole_turns
from wp_controller.errors import BadInput
from wp_controller.motion.files.capture import trimmed, without_restarts
from wp_controller.motion.files.checks import check_numbers
from wp_controller.motion.files.sampled_path import SampledPath, most_samples
from wp_controller.motion.files.trajectories import (
    FIELDS,
    MAX_POINTS,
    TOO_MANY,
    MessagePoint,
    TrajectoryMessage,
    joined,
)
from wp_controller.spelling import listing

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
JOINT_STATE = "sensor_msgs/msg/JointState"
KINDS = (CONTROLLER_STATE, TRAJECTORY, JOINT_STATE)  # the best first
# A JointState starts with these fields. So does every version of a controller's state, where
# they are its reference. Humble's bags hold no definitions, and with this none is needed.
FIRST_FIELDS = "wp_controller/msg/FirstFields"
DEFINITION = "std_msgs/Header header\nstring[] names\nfloat64[] positions"
NAMES_WITHIN = 1000  # messages of a topic, within which every joint must appear
MAX_BYTES = 64 * 2**20  # of one message that is decoded
STAMP = slice(4, 12)  # a header's bytes for its time, in a serialised message
LAYOUTS = 16  # that are remembered for one topic
WRAP = 0.5  # rad: a step that is this near to one turn is a measured angle that wraps


class MessageLayout(NamedTuple):
    """Where the positions are in a serialised state. A publisher's messages share one layout.

    Decoding the joints' names takes far longer than reading the positions, so it is done once.
    """

    prefix: bytes  # what comes between the stamp and the positions
    joints: tuple[str, ...]  # those of the wanted joints that have a position here
    columns: np.ndarray  # where each of them is among the positions
    width: int  # how many positions there are


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's folder, or one of the files in it."""
    return path.is_dir() or path.suffix in (".mcap", ".db3") or path.name == "metadata.yaml"


def read_bag(path: Path, joints: Sequence[str]) -> SampledPath:
    """The best topic that has all of `joints`.

    A lone trajectory comes first. Then come a controller's reference, a run of trajectories,
    and the measured joint states. Of two topics of one kind, the one with more messages wins.
    """
    try:
        from rosbags.rosbag2 import Reader
    except ModuleNotFoundError:
        raise BadInput(f"{path}: reading a bag needs rosbags. Install the extra `files`") from None

    seen: dict[str, None] = {}
    try:
        with Reader(path.parent if path.name == "metadata.yaml" else path) as reader:
            topics = [c for c in reader.connections if c.msgtype in KINDS and c.msgcount]
            for topic in sorted(topics, key=_rank):
                read = _trajectories if topic.msgtype == TRAJECTORY else _states
                if samples := read(reader, topic, joints, f"{path}: {topic.topic}", seen):
                    return samples
    except BadInput:
        raise
    except Exception as error:  # a damaged bag fails in sqlite, in a decompressor or in rosbags
        raise BadInput(f"{path}: cannot be read as a rosbag2: {error}") from None
    missing = [joint for joint in joints if joint not in seen] or joints
    raise BadInput(
        f"{path}: no JointTrajectory of several points, controller state or JointState in this bag"
        f" has {listing(missing)}. The joints that it names are: {listing(seen) or 'none'}"
    )


def _rank(topic: Any) -> tuple[bool, int, int]:
    lone = topic.msgtype == TRAJECTORY and topic.msgcount == 1
    return not lone, KINDS.index(topic.msgtype), -topic.msgcount


@cache
def _types() -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg(DEFINITION, FIRST_FIELDS))
    return types


def _decoded(data: bytes, kind: str, source: str) -> tuple[Any, int]:
    """The first fields of a serialised message, as `kind`, and the byte at which they end."""
    if len(data) > MAX_BYTES:
        raise BadInput(f"{source}: a message is larger than the limit of {MAX_BYTES >> 20} MiB")
    types = _types()
    definition = types.get_msgdef(kind)
    decode = definition.deserialize_cdr_le if data[1] & 1 else definition.deserialize_cdr_be
    message, end = decode(memoryview(data)[STAMP.start :], 0, definition.cls, types)
    return message, STAMP.start + end


def _trajectories(
    reader: Any, topic: Any, joints: Sequence[str], source: str, seen: dict[str, None]
) -> SampledPath | None:
    """None if no message has the joints, or if one is a lone target, which is no path."""
    found: list[TrajectoryMessage] = []
    count = 0
    for number, (_, _, data) in enumerate(reader.messages([topic])):
        if number == NAMES_WITHIN and not found:
            break
        message, _ = _decoded(data, TRAJECTORY, source)
        seen.update(dict.fromkeys(message.joint_names))
        if message.points and set(joints) <= set(message.joint_names):
            if len(message.points) == 1:
                return None
            if max(count + len(message.points), topic.msgcount) > MAX_POINTS:
                raise BadInput(f"{source}: {TOO_MANY}")
            points = [
                MessagePoint(
                    k, _seconds(point.time_from_start), [getattr(point, f) for f in FIELDS]
                )
                for k, point in enumerate(message.points, count + 1)
            ]
            found.append(TrajectoryMessage(count + 1, message.joint_names, points))
            count += len(points)
    return joined(found, joints, lambda k: f"{source}, point {k}") if found else None


def _states(
    reader: Any, topic: Any, joints: Sequence[str], source: str, seen: dict[str, None]
) -> SampledPath | None:
    """None if the topic lacks a joint. Several publishers may each send some of them."""
    missing, most = set(joints), most_samples(len(joints))
    layouts: deque[MessageLayout] = deque(maxlen=LAYOUTS)
    rows: dict[tuple[str, ...], array[float]] = {}  # the number, time and positions of each message
    for number, (_, received, data) in enumerate(reader.messages([topic]), 1):
        layout = next((each for each in layouts if data.startswith(each.prefix, STAMP.stop)), None)
        if layout is None:
            layouts.appendleft(layout := _layout(data, joints, source, seen))
            missing.difference_update(layout.joints)
        if missing and number >= NAMES_WITHIN:
            return None
        if not missing and topic.msgcount > most:
            raise BadInput(f"{source}: more than the limit of {most:,} messages")
        if layout.joints:
            order = "<" if data[1] & 1 else ">"
            sec, nanosec = unpack_from(f"{order}iI", data, STAMP.start)
            start = STAMP.stop + len(layout.prefix)
            positions = np.frombuffer(data, f"{order}f8", layout.width, start)[layout.columns]
            row = rows.setdefault(layout.joints, array("d"))
            row.extend((number, (sec + nanosec / 1e9) or received / 1e9))
            row.frombytes(positions.astype(float, copy=False).tobytes())
    if missing:
        return None
    parts = [_part(ours, row, source, topic.msgtype == JOINT_STATE) for ours, row in rows.items()]
    return _merged(parts, joints)


def _layout(
    data: bytes, joints: Sequence[str], source: str, seen: dict[str, None]
) -> MessageLayout:
    message, end = _decoded(data, FIRST_FIELDS, source)
    names, positions = message.names, message.positions
    seen.update(dict.fromkeys(names))
    ours = tuple(joint for joint in joints if joint in names and len(positions) == len(names))
    columns = np.array([names.index(joint) for joint in ours], int)
    return MessageLayout(data[STAMP.stop : end - positions.nbytes], ours, columns, len(positions))


def _part(joints: Sequence[str], rows: array[float], source: str, measured: bool) -> SampledPath:
    """One publisher's samples. A stamp may repeat, and a measured angle may wrap at ±π."""
    table = np.frombuffer(rows).reshape(-1, 2 + len(joints))
    samples = SampledPath(
        joints, table[:, 1], table[:, 2:], table[:, 0], lambda k: f"{source}, message {k}"
    )
    if not (fresh := np.r_[True, np.diff(samples.time) != 0]).all():
        samples = samples.only(fresh)
    check_numbers(samples)
    if not measured:
        return without_restarts(samples)
    for position in samples.positions.T:
        steps = np.diff(position)
        wraps = np.abs(np.abs(steps) - math.tau) < WRAP
        position[1:] -= np.cumsum(wraps * whole_turns(steps))
    return samples


def _merged(parts: list[SampledPath], joints: Sequence[str]) -> SampledPath:
    """Every joint from the publisher that sends it most often, at the times of the busiest."""
    parts.sort(key=lambda part: -len(part.time))
    main = parts[0]
    if len(main.joints) < len(joints):
        sources = [next(part for part in parts if joint in part.joints) for joint in joints]
        positions = [
            np.interp(main.time, part.time, part.positions[:, part.joints.index(joint)])
            for joint, part in zip(joints, sources, strict=True)
        ]
        main = SampledPath(joints, main.time, np.column_stack(positions), main.lines, main.place)
    return trimmed(main)


def _seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9
