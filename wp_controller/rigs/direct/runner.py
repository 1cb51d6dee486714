"""The direct rig's state machine: return, settle, run. Samples in, commands out.

Its time comes from the samples, so the same code serves simulation and hardware.
"""

from __future__ import annotations

import math
from collections.abc import Generator

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Trial
from wp_controller.errors import Stopped
from wp_controller.motion.limits import Monitor, per_joint
from wp_controller.motion.path import tour
from wp_controller.motion.recorder import Recorder
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor, Policy
from wp_controller.rigs.direct.hold import Hold, clip
from wp_controller.rigs.direct.rollout import PolicyRollout
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.trial_log import TrialLog

SPEED_TIME = 0.05  # s over which the speed is averaged
REST_TIME = 0.15  # s of slow motion that count as rest
GRACE_TIME = 0.6  # s after a trial in which the hold may still be beyond a limit

Script = Generator[Array, None, None]  # yields one command for each sample


class Runner:
    def __init__(self, settings: DirectSettings, policy: Policy) -> None:
        self._settings, self._policy, count = settings, policy, len(settings.joints)
        self._tour = tour(settings.motion, settings.joints)
        self._home = self._tour.knots[0, 0]
        self._saturation = per_joint(settings.limits.command, count)
        self._most = np.minimum(self._saturation, per_joint(settings.limits.effort, count))
        self._hold = Hold(settings, self._most)
        self._turns = np.zeros(count)  # rad, taken off the positions
        self._sample: Sample
        self._step = 0.0  # s since the sample before
        self._trial: Trial | None = None
        self._script: Script | None = None
        self.idle = False  # it has done what `begin` asked, and goes on giving commands
        self.log: TrialLog | None = None

    def begin(self, trial: Trial | None) -> None:
        """Run `trial`, or with None just come to rest at the starting pose."""
        self._trial, self.log, self.idle = trial, None, False

    def step(self, sample: Sample) -> Array:
        """The command for this sample. Raises Stopped if the hold gains lose the plant."""
        if self._script is None:
            self._sample, self._script = sample, self._main()
        self._step = sample.time - self._sample.time
        self._sample = Sample(sample.time, sample.position - self._turns, *sample[2:])
        command = clip(next(self._script), self._most)
        self._hold.observe(command, self._step)
        return command

    def _main(self) -> Script:
        self._count_turns()
        distance = np.abs(self._sample.position - self._home).max()
        if distance > self._settings.limits.start_distance:
            raise Stopped(f"the plant is {distance:.3g} from the first waypoint: move it there")
        log = None
        while True:
            monitor = self._monitor()
            yield from self._return(monitor)
            while not self._trial:
                if not self.idle:
                    self.log, log, self.idle = log, None, True
                yield self._hold_at(self._tour.knots[0], monitor)
            log = yield from self._run()

    def _return(self, monitor: Monitor) -> Script:
        """Brake, go to the starting pose, and settle."""
        self._count_turns()
        motion, began = self._settings.motion, self._sample.time
        way = self._hold.way_to(self._home, self._sample)
        speed, moved = self._sample.velocity, way.duration
        while (elapsed := self._sample.time - began) < moved + REST_TIME:
            speed = speed - math.expm1(-self._step / SPEED_TIME) * (self._sample.velocity - speed)
            if np.abs(speed).max() > motion.settle_speed:
                moved = max(moved, elapsed)
            if elapsed > way.duration + motion.settle_timeout:
                raise Stopped("the plant does not come to rest under the hold gains")
            yield self._hold_at(
                way.at(elapsed), monitor, elapsed >= way.duration, elapsed > GRACE_TIME
            )

    def _hold_at(
        self, reference: Array, monitor: Monitor, home: bool = True, strict: bool = True
    ) -> Array:
        """It integrates only at `home`, so that no trial leaves a torque to the next."""
        command = self._hold.command(reference, self._sample, self._step * home)
        trip = monitor.check(self._sample, reference, clip(command, self._saturation))
        if trip and strict:
            raise Stopped(f"under the hold gains, {trip}")
        return command

    def _run(self) -> Generator[Array, None, TrialLog | None]:
        """One trial, or a chain of continuing ones. Returns the log that is still owed."""
        monitor = self._monitor()
        rollout = PolicyRollout(
            self._tour, self._hold, monitor, self._saturation, self._sample.time
        )
        while trial := self._trial:
            self._trial, end = None, self._sample.time + self._tour.duration - 1e-7
            actor, noisy = Actor(self._policy, trial), trial.exploration is not None
            log = TrialLog(Recorder(self._settings.joints), actor)
            command, log.trip = rollout.step(self._sample, actor, noisy, log)
            while not log.trip and self._sample.time < end:
                yield command
                command, log.trip = rollout.step(self._sample, actor, noisy, log)
            log.strain = monitor.take_strain()
            if log.trip or not _continuing(trial):
                return log
            self.log, self.idle = log, True
            yield command
            actor = Actor(self._policy, Trial(trial.id, trial.values))
            while self.idle:  # the plant runs on while the learner thinks
                command, trip = rollout.step(self._sample, actor, noisy, None)
                if trip:
                    return None
                yield command
            if not _continuing(self._trial):
                break
        return None

    def _monitor(self) -> Monitor:
        return Monitor(self._settings.limits, self._settings.joints)

    def _count_turns(self) -> None:
        """A continuous joint goes home the short way."""
        continuous = np.isin(self._settings.joints, self._settings.motion.continuous)
        turns = continuous * math.tau * np.round((self._sample.position - self._home) / math.tau)
        self._turns = self._turns + turns
        self._sample = self._sample._replace(position=self._sample.position - turns)


def _continuing(trial: Trial | None) -> bool:
    return bool(trial and trial.exploration and trial.exploration.continuing)
