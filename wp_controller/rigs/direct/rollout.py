"""A policy in control of the plant: for one trial, or for a chain of continuing ones."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.limits import Monitor, Trip
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor
from wp_controller.rigs.direct.hold import Hold, clip
from wp_controller.rigs.direct.trial_log import TrialLog

FADE_TIME = 0.2  # s over which the step from the hold's command to the policy's is faded out


class PolicyRollout:
    def __init__(
        self, tour: Motion, hold: Hold, monitor: Monitor, saturation: Array, began: float
    ) -> None:
        self._tour, self._hold, self._monitor, self._saturation = tour, hold, monitor, saturation
        self._loops = np.array_equal(tour.knots[0], tour.knots[-1])
        self._began = self._time = began
        self._integral = np.zeros_like(saturation)
        self._jump: Array | None = None

    def step(
        self, sample: Sample, actor: Actor, noisy: bool, log: TrialLog | None
    ) -> tuple[Array, Trip | None]:
        """The command for this sample, and the limit that it has passed, if any."""
        elapsed = sample.time - self._began
        reference = self._tour.at(elapsed % self._tour.duration if self._loops else elapsed)
        error, rate = reference[0] - sample.position, reference[1] - sample.velocity
        self._integral += error * (sample.time - self._time)
        self._time = sample.time
        state = error, self._integral, rate, *reference[1:], sample.position, sample.velocity
        mean, command = actor.act(np.concatenate([*state, [elapsed]]))
        if not np.isfinite(command).all():
            raise Stopped("the policy gave a command that is not finite")
        carried = self._carried(mean, elapsed)
        demand = clip(mean + carried, self._saturation)
        trip = self._monitor.check(sample, reference, demand, noisy)
        if log:
            log.recorder.add(sample, reference, clip(command + carried, self._saturation))
            log.demands.append(demand)
            log.end = sample.time
        return command + carried, trip

    def _carried(self, mean: Array, elapsed: float) -> Array:
        hold = self._hold
        if elapsed >= FADE_TIME:
            return hold.integral
        if self._jump is None:
            self._jump = hold.load - hold.integral - clip(mean, self._saturation)
        return hold.integral + self._jump * (1 - elapsed / FADE_TIME)
