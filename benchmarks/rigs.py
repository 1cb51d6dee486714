"""The race again, through ROS: on the stand-in UR5, with no gravity compensation.

Integrators carry over from trial to trial, and nothing is scored for free: the figures are the
costs of the trials themselves. `python -m benchmarks.rigs [SEEDS]`
"""

import contextlib
import io
import math
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.race.contestants import CONTESTANTS
from benchmarks.race.heat import Finished
from benchmarks.race.rig import Outcome
from wp_controller import Trial
from wp_controller.cli import demo
from wp_controller.cli.jobs import load_job
from wp_controller.rigs.trajectory_controller.inspection import draft_settings
from wp_controller.rigs.trajectory_controller.rig import ArmRig
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.arm.stand_in import UR5, SimSettings, StandIn

TRIALS = 40
RACERS = ("fitted", "cobyqa")


class LiveHeat:
    """What a contestant sees of a Heat, with the ros2_control rig behind it."""

    def __init__(self, rig, job, seed):
        self._rig, self.seed, self.costs = rig, seed, []
        self._names = [p.name for p in job.parameters]
        start, lower, upper = np.array([(p.start, p.lower, p.upper) for p in job.parameters]).T
        names = [name.removeprefix("gains.") for name in self._names]
        self.rig = SimpleNamespace(
            joints=job.settings.joints, names=names, lower=lower, upper=upper
        )
        self.start = start * np.exp(np.random.default_rng(seed).uniform(-0.3, 0.3, start.size))

    def run(self, gains):
        if len(self.costs) == TRIALS:
            raise Finished
        trial = Trial(0, dict(zip(self._names, gains.tolist(), strict=True)))
        while (episode := self._rig.run(trial)).ending == "invalid":
            pass
        self.costs.append(episode.cost)
        return Outcome(episode.terms, episode.strain, episode.blamed, episode.recording)

    def recommend(self, gains, finished=False):
        pass


def race(name, seed, folder):
    """The cost of each trial, and the plant's seconds per trial beyond the motion itself."""
    soft = StandIn(SimSettings(gravity_compensation=0.0)).parameters
    integrals = [f"{key[:-1]}i:={p}" for key, p in soft.items() if key.endswith(".p")]
    overrides = [word for x in ("sim.gravity_compensation:=0.0", *integrals) for word in ("-p", x)]
    with (
        demo.isolated() as ros,
        demo.plant("arm_node", [*ros, *demo.arm_arguments(UR5, seed), *overrides]),
    ):
        arguments, settings = RosArguments.parse("tuner", ros), folder / "settings.yaml"
        settings.write_text(
            draft_settings(arguments, arguments.full("arm_controller"), 0.3, [], False)
        )
        job = load_job(RosArguments.parse("tuner", ros, settings))
        with ArmRig.opened(job, start=True) as (rig, job):
            heat = LiveHeat(rig, job, seed)
            with rig.engaged(folder), contextlib.suppress(Finished):
                began = time.monotonic()
                CONTESTANTS[name].play(heat)
            seconds = (time.monotonic() - began) * demo.ARM_SPEED / TRIALS
    motion = job.settings.motion
    return heat.costs, seconds - 3 * (motion.move_time + motion.rest_time)


def main(seeds=3):
    runs = {name: [] for name in RACERS}
    for seed in range(seeds):
        for name in RACERS:
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                runs[name].append(race(name, seed, Path(folder)))
    best = min(np.sort(costs)[2] for heats in runs.values() for costs, _ in heats)
    print(f"The best cost, the third lowest of the best run, is {best:.3g}. One figure a seed:")
    for name, heats in runs.items():
        ratios = np.array([costs for costs, _ in heats]) / best
        for mark in (3, 1.5):
            reached = [int(row.argmax()) + 1 if row.any() else math.inf for row in ratios <= mark]
            print(f"{name}: trials to {mark}x: {reached}")
        print(f"{name}: trips in {TRIALS} trials: {np.isinf(ratios).sum(axis=1).tolist()}")
        print(f"{name}: lowest: {ratios.min(axis=1).round(2).tolist()}")
        print(f"{name}: seconds between trials: {[round(extra, 2) for _, extra in heats]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
