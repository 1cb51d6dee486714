"""The direct rig's state machine: return, settle, run. Samples in, commands out.

Its time comes from the samples, so the same code serves simulation and hardware.
"""

from __future__ import annotations

import math
from collections.abc import Generator

import numpy as np

from wp_controller.control.limits import Monitor, per_joint
from wp_controller.control.motion import PEAK, Motion, tour
from wp_controller.control.recording import Recording
from wp_controller.control.sample import Sample
from wp_controller.errors import Stopped
from wp_controller.policies import Actor, Policy
from wp_controller.settings import Settings
from wp_controller.trial import Array, Trial

BRAKE_TIME = 0.2  # s
FADE_TIME = 0.2  # s over which the step in command at a change of controller is faded out
LOAD_TIME = 0.05  # s over which commands are averaged to find the load
REST_TIME = 0.15  # s of slow motion that count as rest
GRACE_TIME = 0.6  # s after a trial in which the hold may still be beyond a limit

Script = Generator[Array, None, None]  # yields one command for each sample


class Runner:
    """Between trials the `hold` gains drive the plant. Their integral is carried into trials."""

    def __init__(self, settings: Settings, policy: Policy) -> None:
        self._settings, self._policy = settings, policy
        joints, limits = settings.joints, settings.limits
        n = len(joints)
        self._tour = tour(settings.motion, joints)
        self._home = self._tour.knots[0]
        self._p, self._i, self._d = (_hold_gain(settings, gain) for gain in "pid")
        self._saturation = per_joint(limits.command, n)
        self._most = np.minimum(self._saturation, per_joint(limits.effort, n))
        self._continuous = np.isin(joints, settings.motion.continuous)
        self._turns, self._integral, self._load = np.zeros((3, n))
        self._sample: Sample
        self._step = 0.0  # s since the sample before
        self._trial: Trial | None = None
        self._script: Script | None = None
        self.idle = False  # it waits for `begin` or `park`
        self.recording: Recording | None = None

    def begin(self, trial: Trial | None) -> None:
        """Run `trial`, or with None just come to rest at the starting pose. Then become idle."""
        self._trial, self.recording, self.idle = trial, None, False

    def step(self, sample: Sample) -> Array:
        """The command for this sample. Raises Stopped if the hold gains lose the plant."""
        if self._script is None:
            self._sample, self._script = sample, self._main()
        self._step = sample.time - self._sample.time
        self._sample = Sample(sample.time, sample.position - self._turns, *sample[2:])
        command = np.minimum(np.maximum(next(self._script), -self._most), self._most)
        self._load += -math.expm1(-self._step / LOAD_TIME) * (command - self._load)
        return command

    def _main(self) -> Script:
        self._count_turns()
        distance = np.abs(self._sample.position - self._home[0]).max()
        if distance > self._settings.limits.start_distance:
            raise Stopped(f"the plant is {distance:.3g} from the first waypoint: move it there")
        recording = None
        while True:
            yield from self._return(recording)
            recording = yield from self._run()

    def _return(self, recording: Recording | None) -> Script:
        """Brake, go to the starting pose, settle, and hold until there is a trial to run."""
        self._count_turns()
        began, way = self._sample.time, self._way_home()
        monitor = Monitor(self._settings.limits, self._settings.joints)
        speed, moving, settled = self._sample.velocity.copy(), began, False
        while not (settled and self._trial):
            sample = self._sample
            elapsed = sample.time - began
            reference = way.at(elapsed)
            command = self._hold(reference, home=elapsed >= way.duration)
            trip = monitor.check(sample, reference, self._saturate(command))
            if trip and elapsed > GRACE_TIME:
                raise Stopped(f"under the hold gains, {trip}")
            speed += -math.expm1(-self._step / LOAD_TIME) * (sample.velocity - speed)
            if np.abs(speed).max() > self._settings.motion.settle_speed:
                moving = sample.time
            if not settled and elapsed >= way.duration and sample.time - moving >= REST_TIME:
                settled = not trip
            if settled and not self._trial and not self.idle:
                self.recording, recording, self.idle = recording, None, True
            if not settled and elapsed > way.duration + self._settings.motion.settle_timeout:
                raise Stopped("the plant does not come to rest under the hold gains")
            yield command

    def _run(self) -> Generator[Array, None, Recording | None]:
        """One trial, or a chain of continuing ones. Returns the recording that is still owed."""
        monitor = Monitor(self._settings.limits, self._settings.joints)
        began = self._sample.time
        integral, jump = np.zeros_like(self._load), None
        closed = np.array_equal(self._tour.knots[-1], self._home)
        recording: Recording | None = None
        while True:
            sample = self._sample
            if not (recording or self.idle or jump is None or _continuing(self._trial)):
                return None
            if self._trial:
                trial, self._trial = self._trial, None
                actor, end = Actor(self._policy, trial), sample.time + self._tour.duration
                recording = Recording(monitor.strain, actor=actor)
            elapsed = sample.time - began
            reference = self._tour.at(elapsed % self._tour.duration if closed else elapsed)
            error = reference[0] - sample.position
            integral += error * self._step
            rate = reference[1] - sample.velocity
            state = [error, integral, rate, *reference[1:], sample.position, sample.velocity]
            mean, command = actor.act(np.concatenate([*state, [elapsed]]))
            if jump is None:
                jump = self._load - self._integral - self._saturate(mean)
            carried = self._integral + jump * max(0.0, 1 - elapsed / FADE_TIME)
            demand = self._saturate(mean + carried)
            trip = monitor.check(sample, reference, demand, noisy=trial.exploration is not None)
            if not np.isfinite(command).all():
                raise Stopped("the policy gave a command that is not finite")
            if recording:
                recording.times.append(sample.time)
                recording.errors.append(error)
                recording.shaking.append(monitor.shaking)
            if recording and (trip or sample.time >= end - 1e-7):
                recording.trip, recording.strain = trip, monitor.strain
                if trip or not _continuing(trial):
                    return recording
                self.recording, recording, self.idle = recording, None, True
                actor = Actor(self._policy, Trial(trial.id, trial.values))  # until the next comes
            elif trip:
                return None
            yield command + carried

    def _hold(self, reference: Array, home: bool) -> Array:
        """It integrates only at the starting pose, so that no trial leaves a torque to the next."""
        error = reference[0] - self._sample.position
        if home:
            integral = self._integral + self._i * error * self._step
            self._integral = np.minimum(np.maximum(integral, -self._most), self._most)
        return self._p * error + self._integral + self._d * (reference[1] - self._sample.velocity)

    def _way_home(self) -> Motion:
        """Starts as far from the plant as the hold gains need to go on carrying its load."""
        motion, sample = self._settings.motion, self._sample
        room = 0.5 * per_joint(self._settings.limits.tracking_error, len(self._p))
        sag = (self._load - self._integral) / np.where(self._p > 0, self._p, np.inf)
        start = sample.position + np.clip(sag, -room, room)
        rest = start + sample.velocity * BRAKE_TIME / 2
        travel = max(PEAK * np.abs(rest - self._home[0]).max() / motion.return_speed, 0.1)
        knots = np.zeros((3, *self._home.shape))
        knots[:, 0], knots[0, 1] = (start, rest, self._home[0]), sample.velocity
        return Motion(np.array([0, BRAKE_TIME, BRAKE_TIME + travel]), knots)

    def _saturate(self, command: Array) -> Array:
        return np.minimum(np.maximum(command, -self._saturation), self._saturation)

    def _count_turns(self) -> None:
        """A continuous joint goes home the short way."""
        away = self._sample.position - self._home[0]
        turns = self._continuous * math.tau * np.round(away / math.tau)
        self._turns = self._turns + turns
        self._sample = self._sample._replace(position=self._sample.position - turns)


def _continuing(trial: Trial | None) -> bool:
    return bool(trial and trial.exploration and trial.exploration.continuing)


def _hold_gain(settings: Settings, gain: str) -> Array:
    starts = {p.name: p.start for p in settings.parameters}
    own = [starts.get(f"{joint}.{gain}", 0.0) for joint in settings.joints]
    return per_joint(getattr(settings.hold, gain) or own, len(own))
