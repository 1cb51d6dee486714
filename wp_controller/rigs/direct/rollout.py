"""A policy in control of the plant: for one trial, or for a chain of continuing ones."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.limits import Monitor, Trip
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor
from wp_controller.rigs.direct.hold import Hold
from wp_controller.rigs.direct.interface import CommandInterface, Drive, clip
from wp_controller.rigs.direct.trial_log import TrialLog

FADE_TIME = 0.2  # s over which the step from the hold's command to the policy's is faded out


class PolicyRollout:
    """Follows the tour from the time `began` (s), with a bumpless start from the hold."""

    def __init__(
        self, tour: Motion, hold: Hold, monitor: Monitor, interface: CommandInterface, began: float
    ) -> None:
        self._tour = tour
        self._hold = hold
        self._monitor = monitor
        self._interface = interface
        self._loops = np.array_equal(tour.knots[0], tour.knots[-1])
        self._began = self._time = began
        self._integral = np.zeros_like(tour.start)
        self._jump: Array | None = None

    def step(
        self, sample: Sample, actor: Actor, noisy: bool, log: TrialLog | None
    ) -> tuple[Drive, Trip | None]:
        """The output for this sample, and the limit that it has passed, if any."""
        elapsed = sample.time - self._began
        reference = self._tour.at(elapsed % self._tour.duration if self._loops else elapsed)
        error, rate = reference[0] - sample.position, reference[1] - sample.velocity
        self._integral += error * (sample.time - self._time)
        self._time = sample.time
        state = error, self._integral, rate, *reference[1:], sample.position, sample.velocity
        mean, output = actor.act(np.concatenate([*state, [elapsed]]))
        if not np.isfinite(output).all():
            raise Stopped("the policy gave a command that is not finite")
        carried = self._carried(mean, elapsed)
        drive, quiet = Drive(reference, output + carried), mean + carried
        trip = self._monitor.check(sample, reference, self._interface.demanded_effort(quiet), noisy)
        if log:
            log.recorder.add(sample, reference, self._interface.command(drive))
            log.demands.append(clip(quiet, self._interface.saturation))
            log.end = sample.time
        return drive, trip

    def _carried(self, mean: Array, elapsed: float) -> Array:
        hold = self._hold
        if elapsed >= FADE_TIME:
            return hold.integral
        if self._jump is None:
            self._jump = hold.load - hold.integral - clip(mean, self._interface.saturation)
        return hold.integral + self._jump * (1 - elapsed / FADE_TIME)
