"""Motions for tests, and the files that users would keep them in."""

import numpy as np
import yaml

from wp_controller.motion.path import Motion

JOINTS = ["shoulder", "elbow"]
SWING = Motion.stops([0, 1.5, 2, 3], np.array([[0, 0.3], [1, -0.2], [1, -0.2], [0.4, 0.1]]))
STATE = "control_msgs/msg/JointTrajectoryControllerState"


def random_motion(rng, joints, moves=4):
    """Moves of 0.8 to 2 s, some of which are rests."""
    steps = rng.uniform(-0.8, 0.8, (moves, joints)) * (rng.random((moves, 1)) > 0.2)
    steps[0] = rng.uniform(0.2, 0.8, joints)
    poses = np.sin(np.cumsum([rng.uniform(-1, 1, joints), *steps], axis=0))
    return Motion.stops(np.r_[0, np.cumsum(rng.uniform(0.8, 2, moves))], poses)


def sampled(motion, rate):
    """Times at `rate` Hz, and the states (samples, 3, joints) at them."""
    time = np.arange(int(np.ceil(motion.duration * rate)) + 1) / rate
    return time, motion.along(time)


def message(time, states, joints=JOINTS):
    """A JointTrajectory as a dict. `states` has one to three rows for each point."""
    points = []
    for at, rows in zip(time, states, strict=True):
        sec, nanosec = divmod(round(at * 1e9), 10**9)
        point = {"positions": [], "velocities": [], "accelerations": [], "effort": []}
        point.update(zip(list(point), np.asarray(rows).tolist(), strict=False))
        points.append(point | {"time_from_start": {"sec": sec, "nanosec": nanosec}})
    header = {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": ""}
    return {"header": header, "joint_names": list(joints), "points": points}


def echoed(*messages, flow=False):
    """What `ros2 topic echo` prints."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    style = {"sort_keys": False, "default_flow_style": None if flow else False}
    return "".join(yaml.dump(each, Dumper=dumper, **style) + "---\n" for each in messages)


class Bag:
    """Writes a rosbag2 folder."""

    def __init__(self, path, storage="MCAP", little_endian=True):
        from rosbags.rosbag2 import StoragePlugin, Writer
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        fields = ["std_msgs/Header header", "string[] joint_names"]
        fields += [f"trajectory_msgs/JointTrajectoryPoint {f}" for f in ("reference", "feedback")]
        self._store = get_typestore(Stores.ROS2_JAZZY)
        self._store.register(get_types_from_msg("\n".join(fields), STATE))
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
        self._topics = {}
        self._order = {"little_endian": little_endian}

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def trajectory(self, time, states, joints=JOINTS):
        points = [self._point(at, rows) for at, rows in zip(time, states, strict=True)]
        self._write(
            "/arm/joint_trajectory", "trajectory_msgs/msg/JointTrajectory", 0, joints, points
        )

    def state(self, at, reference, feedback, joints=JOINTS):
        points = self._point(0, [reference]), self._point(0, [feedback])
        self._write("/arm/controller_state", STATE, at, joints, *points)

    def joint_state(self, at, position, joints=JOINTS):
        rows = np.array(position, float), np.empty(0), np.empty(0)
        self._write("/joint_states", "sensor_msgs/msg/JointState", at, joints, *rows)

    def image(self, at, pixels):
        self._write("/camera", "sensor_msgs/msg/CompressedImage", at, "jpeg", pixels)

    def _point(self, at, rows):
        rows = [np.array(row, float) for row in [*rows, [], [], []][:4]]
        span = self._store.types["builtin_interfaces/msg/Duration"](*divmod(round(at * 1e9), 10**9))
        return self._store.types["trajectory_msgs/msg/JointTrajectoryPoint"](*rows, span)

    def _write(self, topic, kind, at, *fields):
        types, now = self._store.types, 1_700_000_000 * 10**9 + round(at * 1e9)
        header = types["std_msgs/msg/Header"](
            types["builtin_interfaces/msg/Time"](*divmod(now, 10**9)), ""
        )
        if topic not in self._topics:
            self._topics[topic] = self._writer.add_connection(topic, kind, typestore=self._store)
        data = self._store.serialize_cdr(types[kind](header, *fields), kind, **self._order)
        self._writer.write(self._topics[topic], now, data)
