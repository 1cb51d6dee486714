"""python -m benchmarks.timing.files [--largest] [PART ...]: work on motions and files, by size.

Each row is measured once, in a forked process that has already imported what it needs. Memory is
the peak growth of that process's resident size, which Linux reports. A floor is the time that a
library takes for the bare reading, writing or arithmetic on the same input.
"""

import argparse
import ctypes
import json
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from motion_files import Bag

from wp_controller import Correction, Recording
from wp_controller.core.trial import Variant
from wp_controller.export import export
from wp_controller.files.yaml_file import LOADER
from wp_controller.motion.cost import JointCost
from wp_controller.motion.files import read_motion
from wp_controller.motion.path import Motion
from wp_controller.motion.route import Leg, Route
from wp_controller.motion.settings import CostSettings, LimitSettings
from wp_controller.report import write_report
from wp_controller.serving import planner
from wp_controller.serving.controller import Controller
from wp_controller.serving.csv_file import correct_csv
from wp_controller.serving.offsets import Offsets
from wp_controller.serving.state import ArmState
from wp_controller.serving.trajectory import QUINTIC, Request, SplineTrajectory
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.recordings import recording_path, save_recording

POINT_RATE = 50  # Hz of the points in a JointTrajectory
FRAME = np.zeros(640 * 480 * 3, np.uint8)  # a camera's image


class Size(NamedTuple):
    """How large a motion is."""

    joints: int
    rate: int  # Hz
    seconds: int

    def __str__(self):
        return f"{self.joints} × {self.rate:,} Hz × {self.seconds} s"

    @property
    def names(self):
        return [f"joint{k}" for k in range(self.joints)]

    def motion(self, seed=0):
        """Stops at a random pose each second."""
        poses = np.random.default_rng(seed).uniform(-0.4, 0.4, (self.seconds + 1, self.joints))
        return Motion.stops(np.arange(self.seconds + 1), poses)

    def sampled(self):
        """The times, and the states of shape (samples, 3, joints) at them."""
        times = np.arange(self.rate * self.seconds + 1) / self.rate
        return times, self.motion().along(times)

    def recording(self):
        """That of an arm that is 10 ms late."""
        times, states = self.sampled()
        position, velocity, acceleration = states.swapaxes(0, 1).copy()
        late = position - 0.01 * velocity, velocity - 0.01 * acceleration
        return Recording(times, position, velocity, *late, position, joints=tuple(self.names))

    def correction(self):
        """One that was learned on drives that are 30 ms late."""
        correction, times = Correction(self.names, 0.01), np.arange(0, 4, 0.01)
        motion = self._replace(seconds=4).motion(seed=1)
        path, measured = (motion.along(times - delay)[:, 0] for delay in (0, 0.03))
        correction.learn(path, path, measured)
        return correction


SIZES = [Size(1, 50, 1), Size(6, 250, 60), Size(6, 250, 600), Size(30, 1000, 60)]
LARGEST = Size(30, 1000, 600)


# Each of these prepares its input in `folder`, and returns the work and then its floor, if any.


def read_csv(folder, size):
    times, states = size.sampled()
    noisy = np.random.default_rng(0).normal(states[:, 0], 1e-4)
    file, header = folder / "motion.csv", ",".join(["time", *size.names])
    np.savetxt(file, np.c_[times, noisy], "%.6f", ",", header=header, comments="")
    return (
        lambda: read_motion(file, size.names),
        lambda: np.loadtxt(file, delimiter=",", skiprows=1),
    )


def read_echo(folder, size):
    lines = ["joint_names:", *(f"- {name}" for name in size.names), "points:"]
    for at, rows in zip(*size.sampled(), strict=True):
        sec, nanosec = divmod(round(at * 1e9), 10**9)
        lines += ["- time_from_start:", f"    sec: {sec}", f"    nanosec: {nanosec}"]
        for field, row in zip(("positions", "velocities", "accelerations"), rows, strict=True):
            lines += [f"  {field}:", *(f"  - {value}" for value in row.tolist())]
    file = folder / "motion.yaml"
    file.write_text("\n".join(lines))
    return (
        lambda: read_motion(file, size.names),
        lambda: sum(1 for _ in yaml.parse(file.read_text(), LOADER)),
    )


def read_bag(folder, size, storage="MCAP", frame_rate=0):
    from rosbags.rosbag2 import Reader

    times, states = size.sampled()
    names = size.names
    with Bag(folder / "bag", storage) as bag:
        for k, (at, position) in enumerate(zip(times, states[:, 0], strict=True)):
            bag.joint_state(at, position, names)
            if frame_rate and k % (size.rate // frame_rate) == 0:
                bag.image(at, FRAME)

    def undecoded():
        with Reader(folder / "bag") as reader:
            topics = [each for each in reader.connections if each.topic == "/joint_states"]
            return sum(1 for _ in reader.messages(topics))

    return lambda: read_motion(folder / "bag", names), undecoded


def read_mcap_of_images(folder, size):
    return read_bag(folder, size, "MCAP", 25)


def read_sqlite_of_images(folder, size):
    return read_bag(folder, size, "SQLITE3", 25)


def route(folder, size):
    """Builds a trial's route with a knot every 0.1 s, checks its extent, and samples it."""
    motion = Motion(*size._replace(rate=10).sampled())
    times = np.arange(size.rate * size.seconds) / size.rate

    def work():
        path = Route([Leg("motion", motion, 0.2)]).varied(Variant(0.9)).path
        return path.extent(), path.nearest(motion.end), path.along(times)

    return (work,)


def score(folder, size):
    weights = CostSettings(peak=(1.0,), overshoot=(1.0,), settling=(1.0,))
    cost = JointCost(size.names, weights, LimitSettings(), False, size.names)
    recording = size.recording()
    return (lambda: cost(recording),)


def correct(folder, size):
    _, load = read_csv(folder, size)
    correction, source, target = size.correction(), folder / "motion.csv", folder / "out.csv"
    return (
        lambda: correct_csv(correction, source, target),
        lambda: np.savetxt(target, load(), "%.17g", ","),
    )


def plan(folder, size):
    """What `serve` computes for a goal, without the ROS messages."""
    times, states = size.sampled()
    path = SplineTrajectory(times, states.swapaxes(0, 1), np.full(len(times), QUINTIC))
    unlimited = np.full(size.joints, np.inf)
    controller = Controller(size.names, {}, -unlimited, unlimited, np.zeros(size.joints, bool))
    plans = planner.Planner(Offsets(size.correction(), controller), controller)
    at_rest = ArmState(1, 0.0, states[0, :2], states[0, 0], moving=False)
    return (lambda: plans.plan(Request(size.names, path), at_rest),)


def report(folder, size):
    """That of a run with one validation trial of the old values, and one of the new."""
    journal, recording = (
        Journal.create(folder, {"settings": {}, "parameters": []}),
        size.recording(),
    )
    first, second = (recording_path(folder, k) for k in (1, 2))
    save_recording(first, recording)
    second.hardlink_to(first)
    for k, phase in enumerate(("before", "after"), 1):
        trial = {"id": k, "phase": phase, "ending": "completed", "cost": 1.0}
        journal.append({"event": "trial", "values": {}, "terms": {}} | trial)
    journal.close()
    return (
        lambda: write_report(folder),
        lambda: [np.loadtxt(file, delimiter=",", skiprows=1) for file in (first, second)],
    )


def export_gains(folder, gains):
    """Changes three gains a joint, in a file that also configures a second arm."""
    joints = [f"joint{k}" for k in range(int(gains.split()[0].replace(",", "")) // 3)]
    block = "".join(f"      {j}:\n        p: 1.0\n        i: 1.0\n        d: 1.0\n" for j in joints)
    file = folder / "controllers.yaml"
    nodes = ("/left/arm", "/right/arm")
    file.write_text("".join(f"{node}:\n  ros__parameters:\n    gains:\n{block}" for node in nodes))
    names = [f"gains.{joint}.{gain}" for joint in joints for gain in "pid"]
    values = {name: 2.0 + k for k, name in enumerate(names)}
    result = {"improved": True, "controller": nodes[0], "values": values}
    (folder / "result.json").write_text(json.dumps(result))
    return (
        lambda: export(folder, file, write=False),
        lambda: yaml.load(file.read_text(), LOADER),
    )


def parts(sizes):
    """By name: the title, what its floor is, the function above, and the inputs."""
    points = [size._replace(rate=POINT_RATE) for size in sizes]
    goals = [size._replace(seconds=min(size.seconds, round(planner.LONGEST))) for size in points]
    echoes = [
        size._replace(rate=10) if size.joints * size.seconds > 5000 else size for size in points
    ]
    films = [Size(6, 250, 2), Size(6, 250, 20)]  # 47 and 462 MB of images
    undecoded, gains = "rosbags, undecoded", [f"{n:,} gains" for n in (3, 90, 1500, 15_000)]
    return {
        "csv": ("Read a CSV", "numpy.loadtxt", read_csv, sizes),
        "echo": ("Read an echoed trajectory", "libyaml's events", read_echo, echoes),
        "bag": ("Read a bag of joint states", undecoded, read_bag, sizes),
        "bag_mcap": ("The same among images, MCAP", undecoded, read_mcap_of_images, films),
        "bag_sqlite": ("The same among images, sqlite3", undecoded, read_sqlite_of_images, films),
        "route": ("Build and sample a route", "", route, sizes),
        "score": ("Score a trial", "", score, sizes),
        "correct": ("`correct`", "loadtxt and savetxt", correct, sizes),
        "plan": ("Plan a goal in `serve`", "", plan, goals),
        "report": ("`report`", "loadtxt of its recordings", report, sizes[: len(SIZES)]),
        "export": ("`export`", "yaml.load", export_gains, gains),
    }


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measured(prepare, size):
    """The work's peak memory in MB, and the processor time in s of the work and of its floor."""
    with tempfile.TemporaryDirectory() as folder:
        steps = prepare(Path(folder), size)
        ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse the preparation's memory unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, peaks, seconds = megabytes("VmRSS"), [], []
        for step in steps:
            began = time.process_time()
            step()
            seconds.append(time.process_time() - began)
            peaks.append(megabytes("VmHWM") - before)
    return peaks[0], *seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts(SIZES)))
    parser.add_argument("--largest", action="store_true", help=f"add {LARGEST}; takes minutes")
    options = parser.parse_args()
    table = parts([*SIZES, LARGEST] if options.largest else SIZES)
    if unknown := set(options.parts) - table.keys():
        parser.error(f"unknown part {min(unknown)}")
    print("| Work | Size (joints × rate × duration) | Processor time | Memory | Ratio to a floor |")
    print("|---|---|---|---|---|")
    for name in options.parts or table:
        title, floor, prepare, sizes = table[name]
        if name.startswith("bag") and not find_spec("rosbags"):
            print(f"| {title} | needs rosbags | | | |")
            continue
        measured(prepare, sizes[0])  # for the imports
        for size in sizes:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
                memory, seconds, *bare = child.submit(measured, prepare, size).result()
            ratio = f"{seconds / bare[0]:.1f} × {floor}" if bare else ""
            print(f"| {title} | {size} | {seconds:.3f} s | {memory:.0f} MB | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
