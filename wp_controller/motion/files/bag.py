"""rosbag2 folders and files, MCAP or sqlite3. Only topics that can hold a motion are decoded."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from wp_controller.errors import BadInput
from wp_controller.motion.files.capture import trimmed, without_restarts
from wp_controller.motion.files.checks import check_numbers
from wp_controller.motion.files.samples import Samples, most_samples
from wp_controller.motion.files.trajectories import FIELDS, MAX_POINTS, Point, Trajectory, joined
from wp_controller.spelling import listing

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
JOINT_STATE = "sensor_msgs/msg/JointState"
KINDS = (CONTROLLER_STATE, TRAJECTORY, JOINT_STATE)  # the best first
# A JointState starts with these fields. So does every version of a controller's state, where
# they are its reference. Humble's bags hold no definitions, and with this none is needed.
OPENING = "wp_controller/msg/Opening"
OPENING_FIELDS = "std_msgs/Header header\nstring[] names\nfloat64[] positions"
NAMES_WITHIN = 1000  # messages of a topic, within which every joint must appear


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's folder, or one of the files in it."""
    return path.is_dir() or path.suffix in (".mcap", ".db3") or path.name == "metadata.yaml"


def read_bag(path: Path, joints: Sequence[str]) -> Samples:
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
    types.register(get_types_from_msg(OPENING_FIELDS, OPENING))
    return types


def _decoded(reader: Any, topic: Any, kind: str) -> Iterator[tuple[int, Any]]:
    """When each message was received, in ns, and those of its first fields that `kind` has."""
    types = _types()
    definition = types.get_msgdef(kind)
    for received, data in (message[1:] for message in reader.messages([topic])):
        decode = definition.deserialize_cdr_le if data[1] & 1 else definition.deserialize_cdr_be
        yield received, decode(memoryview(data)[4:], 0, definition.cls, types)[0]


def _trajectories(
    reader: Any, topic: Any, joints: Sequence[str], source: str, seen: dict[str, None]
) -> Samples | None:
    """None if no message has the joints, or if one is a lone target, which is no path."""
    found, count = [], 0
    for _, message in _decoded(reader, topic, TRAJECTORY):
        seen.update(dict.fromkeys(message.joint_names))
        if message.points and set(joints) <= set(message.joint_names):
            if len(message.points) == 1:
                return None
            points = [
                Point(k, _seconds(point.time_from_start), [getattr(point, f) for f in FIELDS])
                for k, point in enumerate(message.points, count + 1)
            ]
            found.append(Trajectory(count + 1, message.joint_names, points))
            count += len(points)
            if count > MAX_POINTS:
                raise BadInput(f"{source}: more than the limit of {MAX_POINTS:,} points")
    return joined(found, joints, lambda k: f"{source}, point {k}") if found else None


def _states(
    reader: Any, topic: Any, joints: Sequence[str], source: str, seen: dict[str, None]
) -> Samples | None:
    """None if the topic lacks a joint. Several publishers may each send some of them."""
    messages = _decoded(reader, topic, OPENING)
    first = [
        (at, m.header, m.names, m.positions.copy()) for at, m in islice(messages, NAMES_WITHIN)
    ]
    named = dict.fromkeys(name for _, _, names, _ in first for name in names)
    seen.update(named)
    if not set(joints) <= named.keys():
        return None
    if topic.msgcount > (most := most_samples(len(joints))):
        raise BadInput(f"{source}: more than the limit of {most:,} messages")

    @cache
    def share(names: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
        """Which of the joints a message has, and where."""
        ours = tuple(joint for joint in joints if joint in names)
        return ours, np.array([names.index(joint) for joint in ours], int)

    rows: dict[tuple[str, ...], array[float]] = {}
    rest = ((at, m.header, m.names, m.positions) for at, m in messages)
    for number, (received, header, names, positions) in enumerate(chain(first, rest), 1):
        ours, wanted = share(tuple(names))
        if ours and len(positions) == len(names):
            row = rows.setdefault(ours, array("d"))
            row.extend((number, _seconds(header.stamp) or received / 1e9))
            row.frombytes(positions[wanted].astype(float).tobytes())
    parts = [_part(ours, row, source, topic.msgtype == JOINT_STATE) for ours, row in rows.items()]
    return _merged(parts, joints)


def _part(joints: Sequence[str], rows: array[float], source: str, measured: bool) -> Samples:
    """One publisher's samples. A stamp may repeat, and a measured angle may wrap at ±π."""
    table = np.frombuffer(rows).reshape(-1, 2 + len(joints))
    samples = Samples(
        joints, table[:, 1], table[:, 2:], table[:, 0], lambda k: f"{source}, message {k}"
    )
    if not (fresh := np.r_[True, np.diff(samples.time) != 0]).all():
        samples = samples.only(fresh)
    check_numbers(samples)
    if not measured:
        return without_restarts(samples)
    for position in samples.positions.T:
        wraps = np.abs(np.abs(steps := np.diff(position)) - 2 * np.pi) < 0.5
        position[1:] -= 2 * np.pi * np.cumsum(wraps * np.sign(steps))
    return samples


def _merged(parts: list[Samples], joints: Sequence[str]) -> Samples | None:
    """Every joint from the publisher that sends it most often, at the times of the busiest."""
    parts.sort(key=lambda part: -len(part.time))
    if not set(joints) <= {joint for part in parts for joint in part.joints}:
        return None
    main = parts[0]
    if len(main.joints) < len(joints):
        sources = [next(part for part in parts if joint in part.joints) for joint in joints]
        positions = [
            np.interp(main.time, part.time, part.positions[:, part.joints.index(joint)])
            for joint, part in zip(joints, sources, strict=True)
        ]
        main = Samples(joints, main.time, np.column_stack(positions), main.lines, main.place)
    return trimmed(main)


def _seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9
