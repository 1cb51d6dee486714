"""The stand-in's position drives, which get their command as the knots of a quintic spline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline

from benchmarks.servo.paths import three_moves, variant
from wp_controller import Correction
from wp_controller.core.arrays import Array
from wp_controller.sim.arm.settings import ServoSettings
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point

APPROACH = 0.5  # s, to the first command of a trial
REST = 0.2  # s, at each end of a motion
KNOT_TICKS = 5
SPEEDS = (0.5, -0.5, 0.7, -0.7, 1.0, -1.0, 0.6, -0.9, 0.9, -0.6)  # negative: backwards
MARKS = (1, 4, 10)  # trials
VALIDATION = 0.8
REPEATS = 3
DRIVES = {
    "default": SimSettings(),
    "hobby": SimSettings(
        delay=6, servo=ServoSettings(20, sag=0.04, dead_band=0.005, encoder=0.0015)
    ),
    "stiff": SimSettings(servo=ServoSettings(100, sag=0.001, dead_band=0.0003, encoder=1e-5)),
}


def follow(robot: StandIn, command: Array) -> Array:
    """The measured positions, one row for each row of `command`, shape (ticks, joints)."""
    times, rest = np.arange(len(command)) * robot.period, np.zeros(command.shape[1])
    knots = np.append(np.arange(0, len(command) - KNOT_TICKS, KNOT_TICKS), -1)
    still = [(1, rest), (2, rest)]
    spline = make_interp_spline(times[knots], command[knots], k=5, bc_type=(still, still))
    rows = zip(times[knots], *(spline(times[knots], order) for order in range(3)), strict=True)
    robot.send_goal(robot.controller.joints, [Point(APPROACH / 2, command[0], rest, rest)])
    for _ in range(round(APPROACH / robot.period)):
        robot.step()
    robot.send_goal(robot.controller.joints, [Point(*row) for row in rows])
    measured = []
    for _ in command:
        robot.step()
        measured.append(robot.joint_state()["position"])
    return np.array(measured)


def heat(settings: SimSettings, seed: int) -> list[float]:
    """The gains: at a new speed at each mark, then on another path, then on the repeated motion."""
    robot = StandIn(replace(settings, seed=seed), {"command_interfaces": ["position"]})
    correction, rng = Correction(robot.controller.joints, robot.period), np.random.default_rng(seed)
    motion, other = (three_moves(robot.arm.home, rng, robot.period) for _ in range(2))

    def timed(path: Array, speed: float) -> Array:
        return np.pad(variant(path, speed), [(round(REST / robot.period),), (0,)], mode="edge")

    def learn(path: Array) -> None:
        command = correction.command(path)
        correction.learn(path, command, follow(robot, command))

    def gain(path: Array) -> float:
        before, after = (follow(robot, sent) - path for sent in (path, correction.command(path)))
        return np.linalg.norm(before) / np.linalg.norm(after)

    gains = []
    for trial, speed in enumerate(SPEEDS, start=1):
        learn(timed(motion, speed))
        if trial in MARKS:
            gains.append(gain(timed(motion, VALIDATION)))
    gains.append(gain(timed(other, 1)))
    for _ in range(REPEATS):
        learn(timed(motion, 1))
    return [*gains, gain(timed(motion, 1))]


def stand_in_table(seeds: int) -> Iterator[str]:
    """The lines of a table of median gains."""
    marks = " / ".join(map(str, MARKS))
    yield f"| Drives | At a new speed, after {marks} trials | Another path | The repeated motion |"
    yield "|---|---|---|---|"
    for name, settings in DRIVES.items():
        gains = np.median([heat(settings, seed) for seed in range(seeds)], axis=0)
        *new_speed, other, repeated = (f"{gain:.0f}" for gain in gains)
        yield f"| {name} | {' / '.join(new_speed)} | {other} | {repeated} |"
