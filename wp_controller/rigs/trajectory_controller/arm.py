"""The manoeuvres of a live arm. Each ends at rest at the starting pose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import PEAK, tour
from wp_controller.motion.recorder import Recording
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.course import (
    SLOW_RATE,
    Course,
    blend,
    constant,
    locate,
    rest,
)
from wp_controller.rigs.trajectory_controller.executor import Executor
from wp_controller.rigs.trajectory_controller.watch import sag_along

RAMP_STEP = 0.02  # s between the steps of a change of gains
RAMP_TIME = (0.06, 0.35)  # s: at least, and for each factor of e
NUDGES = (1.15, 1.35)
NUDGE_TIME = 0.3  # s
CREEP = 0.08  # rad/s at which an offset changes; `d` turns that into a torque
NEGLIGIBLE = 0.001  # rad of sag
ECHO = 1e-5  # rad: no real arm tracks this well


class Arm:
    def __init__(self, pilot: Executor) -> None:
        self._pilot, self._joints = pilot, pilot.settings.joints
        self._path = tour(pilot.settings.motion, self._joints, closed=True)
        self._home = self._path.knots[0, 0]
        self._along = 0.0  # s into the path, where the arm was found
        self._original_p = self._p(pilot.originals.values)

    @property
    def position(self) -> Array:
        return self._pilot.watch.recent(0.03)[0]

    def make_ready(self, continuous: list[bool], resumed: bool) -> None:
        """Look again, changing nothing: the start may come long after the checks."""
        pilot = self._pilot
        pilot.start_watching(self._home, continuous)
        pilot.rest(0.1)
        self._along, away = locate(self._path, self.position, continuous, resumed)
        if np.abs(away).max() > pilot.settings.limits.start_distance:
            raise Stopped("the arm is no longer near the motion's first pose")
        if np.abs(pilot.watch.velocity).max() > pilot.settings.motion.settle_speed:
            raise Stopped("the arm is moving")
        pilot.verify()

    def take_over(self, sags: bool) -> None:
        """Start commanding from where the controller's reference is, and go to the first pose."""
        pilot = self._pilot
        reference = self._find_reference() if sags else self.position
        first, error = reference - self._path.at(self._along)[0], reference - self.position
        duration = max(0.2, PEAK * np.abs(first - error).max() / CREEP)
        move = rest(
            self._path, duration, lambda share: first + share * (error - first), self._along
        )
        pilot.follow(Course(self._path, move, constant(error), start=pilot.now))
        pilot.send(move)
        pilot.finish()
        if self._along:
            self.come_back()

    def rehearse(self) -> None:
        """Go slowly along the path under the original gains, and learn how the arm sags on it."""
        pilot, recording = self._pilot, self.travel(SLOW_RATE)
        spread = np.ptp(np.array(recording.errors), axis=0)
        if spread.max() > 0.95 * np.ptp(self._path.knots[:, 0], axis=0).max():
            pilot.stall()
        if spread.max() < ECHO:
            raise Stopped("the joint states echo the commands. Have the driver report its encoders")
        pilot.slack = 0.02 + 2 * spread
        pilot.amend(sag=sag_along(recording, pilot.course))

    def travel(self, rate: float) -> Recording:
        self._pilot.send(self._pilot.course.passing(rate), record=True)
        self._pilot.finish()
        return self._pilot.recording()

    def come_back(self) -> None:
        self._pilot.send(self._pilot.course.returning())
        self._pilot.finish()

    def change(self, values: gains.Values) -> None:
        """Ramp to `values`, while the offset moves so that `p` times it stays the same torque."""
        pilot, course = self._pilot, self._pilot.course
        old, new = pilot.live, pilot.live | values
        if old == new:
            return
        p_old, p_new, last = self._p(old), self._p(new), course.move.last_offset
        error = self._home + last - self.position
        torque, usual = p_old * error, self._original_p * course.sag.at(0)[0]
        drained = gains.switched_off(old, new, self._joints)
        wanted = np.where(np.isin(self._joints, drained), usual, torque)

        def offset(share: Array) -> Array:
            carrying = (torque + share * (wanted - torque)) / (p_old * (p_new / p_old) ** share)
            return carrying + (1 - share) * (last - error)

        # An integral that outlives a rescue has taken over some of the weight, or given some up.
        lasting = gains.column(pilot.originals.values, self._joints, "i") != 0
        shift = lasting * (torque - usual) / self._original_p
        pilot.amend(sag=course.sag.shifted(shift), altered=True)
        creeping = PEAK * np.abs(wanted / p_new - last).max() / CREEP
        duration = max(RAMP_TIME[0] + RAMP_TIME[1] * gains.distance(old, new), creeping)
        pilot.send(rest(self._path, duration, offset))
        self._ramp(new, pilot.course.start, duration, drained)
        pilot.finish()
        pilot.amend(altered=new != pilot.originals.values)

    def _ramp(
        self, new: gains.Values, start: float, duration: float, drained: Sequence[str] = ()
    ) -> None:
        pilot, old = self._pilot, self._pilot.live
        while (elapsed := pilot.now + RAMP_STEP / 2 - start) < duration:
            share = float(blend(np.array(max(elapsed, 0.0) / duration)))
            pilot.set(
                gains.draining(gains.between(old, new, share), drained, 1 - share), last=False
            )
            pilot.wait(lambda: pilot.now >= start + elapsed + RAMP_STEP / 2)
        if drained:
            pilot.set(gains.draining(new, drained))
            pilot.rest(0.05)
        pilot.set(new)

    def _find_reference(self) -> Array:
        """The controller does not tell its reference, but the arm does, when `p` changes.

        At rest the torque is p (reference - position) plus a constant, so two values of `p` give
        the reference. Both are above the original, so that friction opposes both alike.
        """
        pilot, originals = self._pilot, self._pilot.originals.values
        position, effort = pilot.watch.recent(0.1)
        loaded = (np.abs(effort) > NEGLIGIBLE * self._original_p) | (not pilot.states.has_effort)
        if not loaded.any():
            return position
        names = gains.named(np.array(self._joints)[loaded], "p")
        readings = []
        for factor in (*NUDGES, 1.0):
            self._ramp(originals | {n: originals[n] * factor for n in names}, pilot.now, NUDGE_TIME)
            pilot.rest(NUDGE_TIME + 0.1)
            readings.append(pilot.watch.recent(0.15))
        (q1, torque1), (q2, torque2), _ = readings
        p1, p2 = (factor * self._original_p for factor in NUDGES)
        found = (torque2 - torque1 + p2 * q2 - p1 * q1) / (p2 - p1)
        return np.where(loaded, found, position)

    def _p(self, values: gains.Values) -> Array:
        return gains.column(values, self._joints, "p")
