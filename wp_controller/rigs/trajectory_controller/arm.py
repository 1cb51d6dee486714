"""The manoeuvres of a live arm during a run. Each ends at rest, at the start of the path."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode
from wp_controller.errors import Stopped
from wp_controller.motion.path import PEAK, Motion
from wp_controller.motion.recorder import Recorder
from wp_controller.rigs.trajectory_controller.active_trajectory import EXACT, JITTER
from wp_controller.rigs.trajectory_controller.faults import Tripped, check_arm, check_control
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.link import ControllerState
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.settings import RETURN_RATE, SLOW_RATE

CREEP = 0.1  # rad/s at which the arm is led onto its path
ASTRAY = 0.005  # rad that the reference may be from where it belongs at the start of a pass
GLANCE = 0.1  # s between two looks at the gains in effect
ECHO = 1e-5  # no real arm repeats each step of its commands to within this share of it
ECHO_CYCLES = 25


class Arm:
    """Any manoeuvre may raise Tripped, or Stopped. `check` is called throughout, and may too."""

    def __init__(self, rescue: Rescue, path: Motion, check: Callable[[], None]) -> None:
        self._rescue = rescue
        self._executor = rescue.executor
        self._gains = rescue.gains
        self._setup = rescue.setup
        self._path = path
        self._by_position = self._setup.interface == "position"
        self._check = check
        self._glanced = -math.inf
        self.rehearsal: Recording | None = None  # of the slow pass
        self._states: list[ControllerState] = []  # of the last pass

    def take_over(self, anywhere: bool) -> None:
        """Look again, since the start may come long after the checks. It sends nothing.

        The arm has to be at the start of the path, unless it may have stopped `anywhere` on it.
        """
        executor = self._executor
        executor.wait(lambda: executor.recent, 1.0)

        def guard() -> None:
            self._check()
            check_arm(executor)

        executor.guard = guard
        if executor.link.foreign_goal or not executor.wait(
            lambda: executor.watch.has_rested(0.1), 1.0
        ):
            raise Stopped("the arm is moving")
        _, away = self._path.nearest(executor.state.sample.position, anywhere)
        if np.abs(away).max() > self._setup.limits.start_distance:
            raise Stopped("the arm is no longer near the motion's first pose")
        self._gains.verify()
        self._gains.glance()
        self._rescue.adopt()
        executor.guard = self._guard

    def rehearse(self) -> None:
        """Go slowly along the path under the original gains, and learn the arm's weight on it."""
        self.go_home()
        try:
            recording, _ = self.travel(self._path.slowed(SLOW_RATE))
        except Tripped as error:
            self._recover()
            raise Stopped(
                f"on the slow pass under the original gains, {error.trip}. Widen that limit, or "
                "choose a gentler motion"
            ) from None
        if _echoes(recording):
            raise Stopped(
                "the driver echoes its commands as the state. Have it report its encoders"
            )
        self._rescue.loads.learn(recording)
        self.rehearsal = recording

    def change(self, values: FloatValues) -> None:
        """Go to other values, and to the start of the path."""
        self._gains.change(values)
        self.go_home()

    def try_values(
        self, values: FloatValues, command: Motion, probe: Motion | None = None
    ) -> tuple[Episode, float]:
        """One trial, not yet scored, and the stamp at which its motion began."""
        watch = self._executor.watch
        watch.monitor.take_strain()
        self._states = []
        try:
            self._gains.change(values)
            self.go_home(command.start)
            recording, began = self.travel(command, probe)
        except Tripped as error:
            trip, strain = error.trip, watch.monitor.take_strain()
            states = self._states or list(self._executor.recent)
            recording = self._recording(states, states[0].sample.time, math.inf)
            self._recover()
            return Episode("tripped", {}, strain, trip.joint, str(trip), recording=recording), 0.0
        return Episode("completed", strain=watch.monitor.take_strain(), recording=recording), began

    def travel(self, motion: Motion, probe: Motion | None = None) -> tuple[Recording, float]:
        """Run a motion that starts and ends at the path's start.

        Returns its recording, whose times are the motion's, and the stamp at which it began.
        """
        executor = self._executor
        executor.recorded = self._states = []
        try:
            goal = executor.move(motion.shifted(executor.state.reference[0] - motion.start), probe)
        finally:
            executor.recorded = None
        self._settle()
        self._gains.verify()
        start = goal.start if math.isfinite(goal.start) else goal.sent
        return self._recording(self._states, start, motion.duration), start

    def _recording(self, states: Iterable[ControllerState], start: float, span: float) -> Recording:
        recorder = Recorder(self._setup.joints)
        for state in states:
            if -JITTER < (time := state.sample.time - start) < span + JITTER:
                command = state.reference[0] if self._by_position else state.output
                recorder.add(state.sample._replace(time=time), state.reference, command)
        return recorder.recording()

    def _recover(self) -> None:
        """After a trip: the original gains, a hold, and the way back. Raises if it was no trip."""
        executor = self._executor
        self._gains.glance()
        self._rescue.run(executor.patience)
        executor.watch.trip = None
        self._guard()
        executor.watch.rearm()
        try:
            self.go_home()
        except Tripped as error:
            raise Stopped(f"on the way back under the original gains, {error.trip}") from None

    def go_home(self, command: Array | None = None) -> None:
        """Along the path to its nearer end, with the error that holds the arm up there.

        Under position commands it ends at exactly `command`, or by default at the path's start.
        """
        executor, path = self._executor, self._path
        reference = executor.state.reference[0]
        if self._by_position:
            last, astray = (path.start if command is None else command) - path.start, EXACT
        else:
            last, astray = self._rescue.standing_error(path.start), ASTRAY
        if np.abs(reference - last - path.start).max() < astray:
            return
        along, _ = path.nearest(executor.state.sample.position)
        end = 0.0 if along < path.duration / 2 else path.duration
        first = reference - path.at(along)[0]
        duration = PEAK * max(abs(end - along) / RETURN_RATE, np.abs(last - first).max() / CREEP)
        times = [0.0, max(duration, 0.2)]
        way = path.retimed(Motion.stops(times, np.array([[along], [end]])))
        executor.move(way.plus(Motion.stops(times, [first, last])))
        self._settle()

    def _settle(self) -> None:
        executor = self._executor
        deadline = executor.time + self._setup.motion.settle_timeout
        executor.wait(lambda: executor.watch.has_rested(0.0) or executor.time > deadline)
        if executor.time > deadline:
            raise Stopped("the arm does not come to rest within motion.settle_timeout")

    def _guard(self) -> None:
        executor = self._executor
        self._check()
        check_control(executor)
        check_arm(executor)
        if executor.time > self._glanced + GLANCE:
            self._glanced = executor.time
            self._gains.glance()


def _echoes(recording: Recording) -> bool:
    """Whether a joint's position is its command of some cycles earlier, plus a constant."""
    moved = np.diff(recording.position, axis=0)
    steps = np.diff(recording.reference_position, axis=0)
    for lag in range(min(ECHO_CYCLES, len(steps))):
        asked = steps[: len(steps) - lag]
        exact = np.abs(moved[lag:] - asked) < ECHO * np.abs(asked)
        if np.any(exact.sum(axis=0) > 0.3 * np.count_nonzero(asked, axis=0) + ECHO_CYCLES):
            return True
    return False
