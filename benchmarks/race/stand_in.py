"""Tune the stand-in arm under its trajectory controller, with the arm rig's cost and limits.

Trials follow each other without a reset, the probe goes out as spline knots, and the recordings
have jitter and lost rows. Afterwards the gains are raised in random poses.
"""

from __future__ import annotations

import argparse
import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wp_controller import MassMatrices, Parameter, PidLoop, Recording, Tuner, probe_knots
from wp_controller.core.trial import Episode
from wp_controller.files.urdf import joint_limits
from wp_controller.motion.cost import JointCost
from wp_controller.motion.limits import Monitor
from wp_controller.motion.path import Motion, tour
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import CostSettings, LimitSettings, MotionSettings
from wp_controller.rigs.trajectory_controller.gains import between
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point

KINDS = ("p", "i", "d", "ff_velocity_scale")
COST = "{:.3g} ({:.2g})"
SAGGING = SimSettings(gravity_compensation=0.0)
HEADER = (
    "| Setup | Trials | Trips | Cost before | With ff 1 | After | dB | Degrees "
    "| Unstable at 1.8× | Thinking, s |"
)
SPEED_LIMIT = 2.5  # rad/s
JITTER, LOSS = 0.15, 0.005  # of a cycle, RMS; of the rows


@dataclass(frozen=True)
class Setup:
    """An arm, a motion of three moves, and what is tuned."""

    sim: SimSettings = SAGGING
    interface: str = "effort"
    kinds: Sequence[str] = ("p", "i", "d")
    joints: slice | None = None  # those that move and are tuned; by default all
    move_time: float = 0.9  # s
    rate: int = 250  # Hz


class Bench:
    """Runs trials on one stand-in."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.robot = self._robot(setup.sim)
        self.joints = joints = list(self.robot.controller.joints)
        self.tuned = joints[setup.joints or slice(None)]
        reach = 0.25 * min(setup.move_time, 2) * (-1) ** np.arange(len(joints))
        stops = self.robot.arm.home + np.outer([0, 1, -0.5], reach * np.isin(joints, self.tuned))
        waypoints = dict(zip(joints, stops.T.tolist(), strict=True))
        motion = MotionSettings(waypoints=waypoints, move_time=setup.move_time)
        self.path = tour(motion, joints, closed=True)
        effort = tuple(0.8 * self.robot.arm.effort_limit)
        self.limits = LimitSettings(effort=effort, velocity=(SPEED_LIMIT,), tracking_error=(0.3,))
        by_effort = setup.interface == "effort"
        self.cost = JointCost(joints, CostSettings(), self.limits, by_effort, self.tuned)
        self.start = {n: self.robot.parameters[n] for j in joints for n in _names(j, KINDS)}
        self._rng = np.random.default_rng(setup.sim.seed)

    def parameters(self) -> list[Parameter]:
        """With the bounds that `wp-controller init` writes."""
        found = []
        for joint in self.tuned:
            p, _, d, _ = (self.start[name] for name in _names(joint, KINDS))
            ranges = [(p / 4, 60 * p), (0, 20 * p), (d / 4, 20 * d), (0, 1.2)]
            for kind, name, bounds in zip(KINDS, _names(joint, KINDS), ranges, strict=True):
                if kind in self.setup.kinds:
                    found.append(Parameter(name, self.start[name], *bounds, joint))
        return found

    def loop(self) -> PidLoop:
        """What the rig tells the learner, after a rehearsal."""
        named = {parameter.name for parameter in self.parameters()}
        gains = {
            joint: [name if name in named else self.start[name] for name in _names(joint, KINDS)]
            for joint in self.joints
        }
        limit = self.limits.effort if self.setup.interface == "effort" else SPEED_LIMIT
        poses = self.path.along(np.linspace(0, self.path.duration, 50))[:, 0]
        return PidLoop(
            gains,
            self.robot.period,
            self.path.duration,
            limit,
            self.cost,
            self.setup.interface,
            MassMatrices.from_urdf(self.robot.urdf_text, self.joints, poses),
            rehearsal=self.run({}).recording,
        )

    def run(self, values: dict[str, float], knots: tuple | None = None) -> Episode:
        """One trial, with the reference offset by the sag at its start."""
        robot, monitor = self.robot, Monitor(self.limits, self.joints)
        old = {name: robot.parameters[name] for name in self.start}
        for share in np.linspace(0.05, 1, 20):
            robot.set_parameters(between(old, self.start | values, share))
            _wait(robot, 0.03)
        path = self.path.shifted(robot.controller.reference.position - robot.arm.position)
        _send(robot, Motion.stops([0, 0.4], [robot.controller.reference.position, path.start]))
        _wait(robot, 0.5)
        motion = path if knots is None else Motion(*knots).plus(path)
        _send(robot, motion)
        times = robot.period * np.arange(
            round(motion.duration / robot.period) + self._rng.integers(3)
        )
        rows = []
        for now, unprobed in zip(times, path.along(times), strict=True):
            robot.step()
            state = robot.controller_state()
            by_effort = self.setup.interface == "effort"
            command = np.array(state.output.effort if by_effort else state.output.velocities)
            sample = Sample(
                now,
                *state.feedback.rows()[:2],
                np.array(robot.joint_state()["effort"])[: len(command)],
            )
            rows.append([*state.reference.rows()[:2], sample.position, sample.velocity, command])
            if trip := monitor.check(sample, unprobed, command if by_effort else None):
                self.robot = self._robot(self.setup.sim)
                return Episode("tripped", blamed=trip.joint, reason=str(trip))
        kept = self._rng.random(len(times)) > LOSS
        stamps = times + JITTER * robot.period * self._rng.standard_normal(len(times))
        recording = Recording(stamps[kept], *np.array(rows)[kept].swapaxes(0, 1))
        return Episode(
            "completed", self.cost(recording), monitor.take_strain(), recording=recording
        )

    def tune(self, tuner: Tuner, loop: PidLoop) -> list[tuple[Episode, float]]:
        """Each trial until the tuner has finished, with the CPU time in s that it then thought."""
        trials = []
        while not tuner.finished():
            trial = tuner.ask()
            knots = None if trial.probe is None else probe_knots(loop, trial.probe)
            episode, began = self.run(trial.values, knots), time.process_time()
            tuner.tell_episode(trial, episode)
            trials.append((episode, time.process_time() - began))
        return trials

    def unstable_poses(self, values: dict[str, float], factor: float, count: int) -> int:
        """In how many random poses an oscillation grows, with the feedback gains times `factor`.

        There is no dry friction to hide it. A pose in which a velocity drive's own loop is
        unstable does not count.
        """
        limits = joint_limits(self.robot.urdf_text)
        ranges = [(limits[joint].lower + 0.1, limits[joint].upper - 0.1) for joint in self.joints]
        lower, upper = np.clip(ranges, -np.pi, np.pi).T
        settled = self._robot(replace(self.setup.sim, noise=0.0, gravity_compensation=1.0))
        settled.arm.set_friction(0.0)

        def grows(pose: np.ndarray, factor: float) -> bool:
            robot = copy.deepcopy(settled)
            robot.arm._place(pose)  # a stand-in that started there would retune its drives
            robot.arm._setpoint = pose
            robot.set_parameters({n: v * factor for n, v in values.items() if KINDS[3] not in n})
            _send(robot, Motion.still(pose + 1e-5))
            early, late = (_wait(robot, 0.7) for _ in range(2))
            return late > min(early, 0.1)

        by_effort = self.setup.interface == "effort"
        poses = np.random.default_rng(1).uniform(lower, upper, (count, len(lower)))
        return sum(grows(pose, factor) and (by_effort or not grows(pose, 0.01)) for pose in poses)

    def mean_cost(self, values: dict[str, float]) -> tuple[float, float]:
        """The cost of three trials, and the part of it that is for tracking, on the same noise."""
        self.robot, self._rng = self._robot(self.setup.sim), np.random.default_rng(0)
        episodes = [self.run(values) for _ in range(4)][1:]  # the first fills the integrators
        tracking = sum(terms["tracking"] for one in episodes for terms in one.terms.values())
        return sum(one.cost for one in episodes) / 3, tracking / 3

    def _robot(self, sim: SimSettings) -> StandIn:
        given = {"command_interfaces": [self.setup.interface], "update_rate": self.setup.rate}
        return StandIn(replace(sim, rate=min(sim.rate, self.setup.rate)), given)


def _names(joint: str, kinds: Sequence[str]) -> list[str]:
    return [f"gains.{joint}.{kind}" for kind in kinds]


def _send(robot: StandIn, motion: Motion) -> None:
    points = [Point(when, *knot) for when, knot in zip(motion.times, motion.knots, strict=True)]
    assert robot.send_trajectory(robot.controller.joints, points)


def _wait(robot: StandIn, seconds: float) -> float:
    """Returns the highest speed meanwhile, in rad/s."""
    speeds = []
    for _ in range(round(seconds / robot.period)):
        robot.step()
        speeds.append(abs(robot.arm.velocity).max())
    return max(speeds)


PANDA = SimSettings(
    str(Path(__file__).parent.parent / "robots" / "panda.urdf"), gravity_compensation=0.0
)
SETUPS = {
    "effort": Setup(),
    "p_and_d": Setup(kinds=("p", "d")),
    "only_p": Setup(kinds=("p",)),
    "two_joints": Setup(joints=slice(1, 3)),
    "delay_3": Setup(SimSettings(delay=3)),
    "100_hz": Setup(SimSettings(), rate=100),
    "panda_1_khz": Setup(PANDA, rate=1000),
    "2_s": Setup(move_time=0.47),
    "120_s": Setup(move_time=39.8),
    "velocity": Setup(interface="velocity", kinds=("p", "d", KINDS[3])),
    "velocity_pid": Setup(PANDA, interface="velocity", kinds=KINDS),
    "velocity_100_hz": Setup(SimSettings(delay=0), "velocity", ("p", KINDS[3]), rate=100),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race.stand_in", description=__doc__)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--poses", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n")
    for name in args.setups:
        setup = SETUPS[name]
        bench = Bench(replace(setup, sim=replace(setup.sim, seed=args.seed)))
        loop, before, guess = bench.loop(), bench.run({}).cost, ""
        if setup.interface == "velocity":
            guess = COST.format(*bench.mean_cost({_names(j, KINDS)[3]: 1.0 for j in bench.joints}))
        tuner = Tuner(bench.parameters(), seed=args.seed, loop=loop, phase_margin=30)
        trials = bench.tune(tuner, loop)
        margins = [tuner.measurement().joints[joint] for joint in bench.tuned]
        cells = [
            name,
            len(trials),
            sum(episode.ending == "tripped" for episode, _ in trials),
            f"{before:.0f}",
            guess,
            COST.format(*bench.mean_cost(tuner.best())),
            f"{min(joint.gain_db for joint in margins):.1f}",
            f"{min(joint.phase_deg for joint in margins):.0f}",
            f"{bench.unstable_poses(tuner.best(), 1.8, args.poses)} of {args.poses}",
            f"{max(seconds for _, seconds in trials):.2f}",
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
