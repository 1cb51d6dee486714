"""The direct rig's state machine: return, settle, run. Samples in, commands out.

Its time comes from the samples, so the same code serves simulation and hardware.
"""

from __future__ import annotations

from collections.abc import Generator

import numpy as np

from wp_controller.core.arrays import Array, smoothing
from wp_controller.core.trial import Trial
from wp_controller.errors import Stopped, refuse
from wp_controller.motion.limits import Monitor, Trip, per_joint
from wp_controller.motion.recorder import Recorder
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor, Policy
from wp_controller.rigs.direct.hold import Hold
from wp_controller.rigs.direct.interface import CommandInterface, Drive
from wp_controller.rigs.direct.rollout import PolicyRollout
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.take_over import extra_turns, start_problems, starting_load
from wp_controller.rigs.direct.trial_log import TrialLog

SPEED_TIME = 0.05  # s over which the speed is averaged
REST_TIME = 0.15  # s of slow motion that count as rest
RECOVERY_TIME = 0.6  # s after a trial in which a limit that is exceeded is still the trial's doing

Steps = Generator[Drive, None, None]  # a part of the state machine, which yields once a sample


class Runner:
    """Drives the plant from the first sample on, and checks the limits on every one."""

    def __init__(self, settings: DirectSettings, policy: Policy) -> None:
        count = len(settings.joints)
        self._settings = settings
        self._policy = policy
        self._motion = settings.path()
        self._interface = CommandInterface(settings)
        self._hold = Hold(settings, self._interface.largest_output)
        self._tracking_limit = per_joint(settings.limits.tracking_error, count)  # rad
        self._turns = np.zeros(count)  # rad, taken off the positions
        self._sample: Sample
        self._period = 0.0  # s since the sample before
        self._trial: Trial | None = None
        self._steps: Steps | None = None
        self._pending_log: TrialLog | None = None  # handed over as `log` once the plant is at rest
        self._trip: Trip | None = None  # the one that the plant is recovering from
        self._between_in_a_row = 0  # gaps between continuing trials that ended in a trip
        self.idle = False  # it has done what `begin` asked, and goes on giving commands
        self.log: TrialLog | None = None
        self.trips_between: list[Trip] = []  # between continuing trials, for the caller to report

    def begin(self, trial: Trial | None) -> None:
        """Run `trial`, or with None just come to rest at the starting pose."""
        self._trial, self.log, self.idle = trial, None, False

    def step(self, sample: Sample) -> Array:
        """The command for this sample in N m, rad/s or rad, shape (joints,).

        Raises Stopped if the hold gains cannot keep the plant within its limits.
        """
        if self._steps is None:
            refuse(list(start_problems(self._settings, sample)))
            self._hold.take_over(starting_load(self._settings, sample))
            self._sample, self._steps = sample, self._main()
        self._period = sample.time - self._sample.time
        self._sample = Sample(sample.time, sample.position - self._turns, *sample[2:])
        drive = next(self._steps)
        command = self._interface.command(drive)
        self._hold.observe(drive.output, command, self._period)
        return command

    def _main(self) -> Steps:
        recovery_time = 0.0
        while True:
            monitor = self._monitor()
            yield from self._return(monitor, recovery_time)
            if self._between_in_a_row >= self._settings.limits.trips_in_a_row:
                times = f"{self._between_in_a_row} times in a row"
                raise Stopped(f"a limit was exceeded between trials {times}, last as {self._trip}")
            while not self._trial:
                if not self.idle:
                    self.log, self._pending_log, self.idle = self._pending_log, None, True
                yield self._hold_at(self._motion.knots[0], monitor)
            yield from self._run()
            recovery_time = RECOVERY_TIME

    def _return(self, monitor: Monitor, recovery_time: float) -> Steps:
        """Brake, go to the starting pose, and settle."""
        self._count_turns()
        motion, began = self._settings.motion, self._sample.time
        way = self._hold.way_to(self._motion.start, self._sample)
        speed, moved = self._sample.velocity, way.duration
        while (elapsed := self._sample.time - began) < moved + REST_TIME:
            speed = speed + smoothing(self._period, SPEED_TIME) * (self._sample.velocity - speed)
            if np.abs(speed).max() > motion.settle_speed:
                moved = max(moved, elapsed)
            if elapsed > way.duration + motion.settle_timeout:
                raise Stopped("the plant does not come to rest under the hold gains")
            yield self._hold_at(
                way.at(elapsed), monitor, elapsed >= way.duration, elapsed < recovery_time
            )

    def _hold_at(
        self, reference: Array, monitor: Monitor, home: bool = True, recovering: bool = False
    ) -> Drive:
        """One step of the hold, with a check of the limits.

        It integrates only at `home`, the starting pose, so that no trial leaves a torque behind.
        While the plant is `recovering` from a trial and follows the braking path, a trip is
        that trial's. Any other ends the run.
        """
        output = self._hold.output(reference, self._sample, self._period * home)
        trip = monitor.check(self._sample, reference, self._interface.demanded_effort(output))
        if trip:
            follows = np.all(np.abs(reference[0] - self._sample.position) <= self._tracking_limit)
            if not (recovering and follows):
                raise Stopped(f"under the hold gains, {trip}{self._advice()}")
            self._note(trip)
        return Drive(reference, output)

    def _run(self) -> Steps:
        """One trial, or a chain of continuing ones."""
        monitor, self._trip = self._monitor(), None
        rollout = PolicyRollout(
            self._motion, self._hold, monitor, self._interface, self._sample.time
        )
        while trial := self._trial:
            self._trial, end = None, self._sample.time + self._motion.duration - 1e-7
            actor, noisy = Actor(self._policy, trial), trial.exploration is not None
            log = TrialLog(Recorder(self._settings.joints), actor)
            drive, log.trip = rollout.step(self._sample, actor, noisy, log)
            while not log.trip and self._sample.time < end:
                yield drive
                drive, log.trip = rollout.step(self._sample, actor, noisy, log)
            log.strain = monitor.take_strain()
            if log.trip or not _continuing(trial):
                self._pending_log, self._trip = log, log.trip
                return
            self.log, self.idle = log, True
            yield drive
            actor = Actor(self._policy, Trial(trial.id, trial.values))
            while self.idle:  # the plant runs on while the learner thinks
                drive, trip = rollout.step(self._sample, actor, noisy, None)
                if trip:
                    self._note(trip)
                    return
                yield drive
            self._between_in_a_row = 0
            if not _continuing(self._trial):
                return

    def _note(self, trip: Trip) -> None:
        """Charge the first trip to the trial before it, unless that has been handed over."""
        if self._trip:
            return
        self._trip = trip
        if self._pending_log:
            self._pending_log.trip = trip
        else:
            self.trips_between.append(trip)
            self._between_in_a_row += 1

    def _advice(self) -> str:
        if self._settings.interface != "effort":
            return ""
        return ". Check the hold gains, and hold.load if the plant fell or rose as the run began"

    def _monitor(self) -> Monitor:
        return Monitor(self._settings.limits, self._settings.joints)

    def _count_turns(self) -> None:
        """A continuous joint goes home the short way."""
        turns = extra_turns(self._settings, self._sample.position)
        self._turns = self._turns + turns
        self._sample = self._sample._replace(position=self._sample.position - turns)


def _continuing(trial: Trial | None) -> bool:
    return bool(trial and trial.exploration and trial.exploration.continuing)
