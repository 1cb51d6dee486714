"""A two-joint stand-in under position commands, and a correction that was learned on it."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from wp_controller.files import urdf
from wp_controller.learners.correction import Correction
from wp_controller.serving.trajectory import QUINTIC, Request, SplineTrajectory
from wp_controller.sim.arm.settings import ServoSettings
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point

HERE = Path(__file__).parent
URDF = HERE / "two_links.urdf"
JOINTS = ["shoulder", "elbow"]
HOME = np.array([0.0, 0.3])
SAG = 0.01  # rad
POSITION = {"command_interfaces": ["position"]}


def stand_in(distribution="jazzy", **parameters):
    servo = ServoSettings(sag=SAG)
    settings = SimSettings(str(URDF), distribution, pose=tuple(HOME), rate=10.0, servo=servo)
    return StandIn(settings, POSITION | parameters)


def waypoints(times, poses, fields=QUINTIC):
    """A SplineTrajectory that stops at each pose."""
    knots = np.zeros((3, *np.shape(poses)))
    knots[0] = poses
    return SplineTrajectory(np.array(times, float), knots, np.full(len(times), fields))


def move(start, end, duration=1.0, spacing=0.1, fields=QUINTIC, joints=JOINTS):
    """A minimum-jerk move, with points as MoveIt gives them."""
    times = np.linspace(0, duration, round(duration / spacing) + 1)
    knots = waypoints([0, duration], [start, end]).sample(times)
    knots[fields:] = 0
    return Request(joints, SplineTrajectory(times, knots, np.full(len(times), fields)))


def points(trajectory):
    rows = zip(trajectory.times, trajectory.knots.swapaxes(0, 1), trajectory.fields, strict=True)
    return [Point(time, *knot[:fields]) for time, knot, fields in rows]


@cache
def learned(**parameters):
    """The correction for the stand-in with these parameters."""
    robot, rng = stand_in(**parameters), np.random.default_rng(0)
    correction = Correction(JOINTS, robot.period)
    for _ in range(4):
        poses = [HOME, *HOME + rng.uniform(-0.6, 0.6, (4, 2)), HOME]
        times = np.arange(0, 5.2, robot.period)
        path = waypoints(0.3 + 0.9 * np.arange(6), poses).positions(times)
        command = correction.command(path)
        robot.send_goal(JOINTS, [Point(t, row) for t, row in zip(times, command, strict=True)])
        measured = []
        for _ in times:
            robot.step()
            measured.append(robot.controller_state().feedback.positions.copy())
        correction.learn(path, command, measured)
    return correction


def write_run(folder, namespace="/", correction=None, robot=None, **result):
    """The folder that a run on this arm leaves."""
    folder.mkdir()
    correction = correction or learned()
    correction.save(folder / "correction.json")
    with (HERE / "format1/arm_finished/journal.jsonl").open() as journal:
        header = json.loads(journal.readline())
    header["arguments"] |= {"namespace": namespace, "files": []}
    own = {"interface": "position", "urdf": urdf.fingerprint(URDF.read_text())}
    header["robot"] = own if robot is None else robot
    (folder / "journal.jsonl").write_text(json.dumps(header) + "\n")
    usual = {
        "improved": True,
        "values": {},
        "controller": f"{namespace.rstrip('/')}/arm_controller",
        "joints": list(correction.joints),
        "interface": "position",
        "correction": "correction.json",
    }
    (folder / "result.json").write_text(json.dumps(usual | result))
    return folder
