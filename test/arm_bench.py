"""A two-joint stand-in arm without gravity compensation, and a record of how it moves."""

import json
import re
import shutil
import time

import numpy as np
from programs import until
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState
from simulated_link import JOINTS, REACH, SOFT, STIFF, URDF

from wp_controller.ros import messages


class ArmMotion:
    """Records the positions of some of the stand-in's joints, and sets its speed."""

    fast = 2.0  # simulated s for each real one

    def __init__(self, lab, node, joints):
        def row(message):
            positions = dict(zip(message.name, message.position, strict=True))
            return [messages.seconds(message.header.stamp), *map(positions.get, joints)]

        self.lab, self.node = lab, node
        self._samples = lab.record(JointState, "joint_states", row)
        until(self._samples, describe=lambda: node.output)
        self.home = self.position

    @property
    def samples(self):
        """Rows of the time and the positions."""
        return self._samples()

    @property
    def position(self):
        return np.array(self.samples[-1][1:])

    def set(self, values):
        self.lab.set("arm_controller", values)

    def hurried(self, tuner, speed=None):
        """Speed the arm up once `tuner` moves it. Until then that would only cost CPU time."""
        tuner.says("Going through the motion")
        self.set({"sim.speed": speed or self.fast})
        return tuner

    def rest(self, seconds):
        """The arm's range of motion in the next `seconds` of its time, in rad."""
        first = len(self.samples)
        until(lambda: self.samples[-1][0] > self.samples[first - 1][0] + seconds)
        return np.ptp(np.array(self.samples[first - 1 :])[:, 1:], axis=0).max()


class ArmBench(ArmMotion):
    slow = 0.7  # leaves a busy machine 2 s to react while the arm is on its way

    def __init__(self, lab, check_fields=False, **parameters):
        """rclpy's checks of each field triple the time that it takes to read a state."""
        lab.environment["ROS_PYTHON_CHECK_FIELDS"] = str(int(check_fields))
        lab.reports = False
        own = {
            "sim.urdf": URDF,
            "sim.gravity_compensation": 0.0,
            "sim.pose": [0.0, 0.3],
            "update_rate": 125,
            "sim.delay": 0,
            "sim.rate": 50.0,
            "sim.clock_offset": -1e6,
        }
        node = lab.python("-m", "wp_controller.ros.arm_node", parameters=own | SOFT | parameters)
        super().__init__(lab, node, JOINTS)
        self.originals = self.gains()

    def settings(self, values=None, **more):
        """Settings whose first trials run with `values`."""
        bounds = {n: {"start": v, "lower": v / 4, "upper": v * 40} for n, v in SOFT.items()}
        bounds = {n: b | {"group": n.split(".")[1]} for n, b in bounds.items()}
        bounds |= more.pop("parameters", {})
        if values:
            result = self.lab.folder / "earlier.json"
            result.write_text(json.dumps({"improved": True, "values": values}))
            more["start_from"] = str(result)
        paths = np.c_[self.home, self.home + REACH].tolist()
        return {
            "rig": "ros2_control",
            "controller": "arm_controller",
            "method": "weight_perturbation",
            "joints": JOINTS,
            "motion": {
                "waypoints": dict(zip(JOINTS, paths, strict=True)),
                "move_time": 0.8,
                "rest_time": 0.1,
            },
            "limits": {"effort": [48.0, 16.0], "velocity": 3.0, "stale_after": 2.0},
            "parameters": {"names": list(bounds), **bounds},
        } | more

    def gains(self):
        kinds = ("p", "i", "d", "i_clamp")
        names = [f"gains.{joint}.{kind}" for joint in JOINTS for kind in kinds]
        reply = self.lab.call("arm_controller/get_parameters", GetParameters, names=names)
        return {name: value.double_value for name, value in zip(names, reply.values, strict=True)}

    def copy_of_run(self, folder):
        """A copy of a run that was made in another namespace, as if it had been made here."""
        copy = shutil.copytree(folder, self.lab.folder / folder.name)
        for file in copy.glob("*.json*"):
            file.write_text(re.sub("/lab_[0-9a-f]{8}", self.lab.namespace, file.read_text()))
        return copy

    def in_slow_motion(self, settings):
        """A run whose slow pass has been hurried, and whose trials leave it time to react."""
        tuner = self.hurried(self.lab.run(settings))
        until(lambda: self.progress(50).max() > 0.9, describe=lambda: tuner.output)
        until(lambda: self.progress()[-1] < 0.02)  # the slow pass is over
        self.set({"sim.speed": self.slow})
        return tuner

    def mid_motion(self, values=STIFF, share=0.3, **more):
        """A run, caught `share` of the way out under `values`, in slow motion."""
        tuner = self.in_slow_motion(self.settings(values, **more))
        until(lambda: self.progress()[-1] > share, describe=lambda: tuner.output)
        assert values.items() <= self.gains().items()
        return tuner

    def progress(self, last=1):
        """How far out along the path the arm is, from 0 to 1."""
        return (np.array(self.samples[-last:])[:, 1:] - self.home) @ REACH / (REACH @ REACH)

    def strayed(self, since=0):
        """The furthest that the arm has been from the path, in rad."""
        moved = np.array(self.samples[since:])[:, 1:] - self.home
        along = np.clip(moved @ REACH / (REACH @ REACH), 0, 1)
        return np.abs(moved - np.outer(along, REACH)).max()

    def assert_safe(self, strayed=0.03):
        """Original gains, and at rest on the path. A sag, or a dropped offset, would be 0.05."""
        until(lambda: time.sleep(0.05) or self.gains() == self.originals, 90, self.gains)
        self.set({"sim.speed": 1.5})
        until(lambda: self.rest(0.4) < 0.002)
        assert self.strayed() < strayed
