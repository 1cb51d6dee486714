"""The direct rig and the pendulum in one process. It gives the numbers of a lock-step ROS run."""

from __future__ import annotations

from wp_controller.core.trial import Episode, Trial
from wp_controller.motion.running_cost import RunningCost
from wp_controller.policies import Policy
from wp_controller.rigs.direct.runner import Runner
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.sim.pendulum import Pendulum
from wp_controller.tuning.rig import Rig


class PendulumRig(Rig):
    """Ticks the pendulum once for each command."""

    def __init__(self, settings: DirectSettings, policy: Policy, pendulum: Pendulum) -> None:
        self._pendulum = pendulum
        self._runner = Runner(settings, policy)
        self._costs = RunningCost(()) if settings.cost.source == "running_cost" else None
        self._cost = self._costs or settings.joint_cost()

    def run(self, trial: Trial) -> Episode:
        runner, pendulum = self._runner, self._pendulum
        runner.begin(trial)
        while not (runner.idle and runner.log):
            pendulum.tick(float(runner.step(pendulum.sample)[0]))
            if self._costs:
                self._costs.add([pendulum.sample.time, pendulum.cost])
        return runner.log.episode(self._cost)
