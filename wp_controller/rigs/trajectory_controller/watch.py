"""Follows the arm along its course, sample by sample."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.limits import Monitor, Trip
from wp_controller.motion.path import Motion
from wp_controller.motion.recorder import Recording
from wp_controller.motion.sample import Sample
from wp_controller.rigs.trajectory_controller.course import Course
from wp_controller.rigs.trajectory_controller.settings import ArmSettings

STILL = 0.001  # rad: an arm that stays within this has not moved
SMOOTH_TIME = 0.04  # s
LAG_TIME = 0.05  # s after a trip
MOVING = 0.15  # rad/s
HISTORY = 2000  # samples


class Watch:
    """Checks the limits, records a pass, and notices an arm that does not follow."""

    def __init__(self, settings: ArmSettings, first: Sample) -> None:
        self._settings = settings
        self._history = deque([first], HISTORY)
        self._pose = first.position  # the reference, until there is a course
        self.course: Course | None = None
        self.velocity = np.zeros_like(first.position)  # rad/s, smoothed
        self.still_since, self._still_at = first.time, first.position
        self._recording: Recording | None = None
        self.rearm()

    def rearm(self) -> None:
        """Forget the last trip, and the shaking and strain that led to it."""
        self.trip: Trip | None = None
        self.tripped_at = math.inf
        self._speeds: list[list[Array]] = []  # wanted and measured, just after the trip
        self._monitor = Monitor(self._settings.limits, self._settings.joints)

    def follow(self, course: Course, record: bool = False) -> None:
        self.course = course
        self._recording = Recording(self._monitor.strain) if record else None

    def take(self, sample: Sample) -> None:
        course, step = self.course, sample.time - self._history[-1].time
        self._history.append(sample)
        if course:
            reference = course.move.command.at(sample.time - course.start)
        else:
            reference = np.array([self._pose, 0 * self._pose])
        trip = self._monitor.check(sample, reference)
        if trip and not self.trip:
            self.trip, self.tripped_at = trip, sample.time
        if self.trip and sample.time <= self.tripped_at + LAG_TIME:
            self._speeds.append([reference[1], sample.velocity])
        if self._recording:
            self._recording.add(sample.time, reference[0] - sample.position, self._monitor.shaking)
        self.velocity = self.velocity - math.expm1(-step / SMOOTH_TIME) * (
            sample.velocity - self.velocity
        )
        if np.abs(sample.position - self._still_at).max() > STILL:
            self.still_since, self._still_at = sample.time, sample.position

    @property
    def strain(self) -> Array:
        return self._monitor.strain

    def lost_speed(self) -> float:
        """The share of their speed that most moving joints had lost at the trip.

        Bad gains upset one joint, or make it swing about its course. A stop slows them all.
        """
        wanted, measured = np.mean(self._speeds, axis=0)
        moving = np.abs(wanted) > MOVING
        lost = np.sort(1 - measured[moving] / wanted[moving])
        return float(lost[len(lost) // 4]) if len(lost) else 0.0

    def unfollowed(self) -> Array:
        """How far each joint has been asked to go along the path since the arm last moved."""
        course, now = self.course, self._history[-1].time
        assert course
        times = np.array([self.still_since, now]) - course.start
        then, since = course.path.along(course.move.progress.along(times)[:, 0, 0])[:, 0]
        return np.abs(since - then)

    def recent(self, span: float) -> tuple[Array, Array]:
        """The mean position and effort over the last `span` seconds. No effort counts as 0."""
        history = list(self._history)
        samples = [sample for sample in history if sample.time >= history[-1].time - span]
        efforts = [0 * s.position if s.effort is None else s.effort for s in samples]
        return np.mean([s.position for s in samples], axis=0), np.mean(efforts, axis=0)

    def recording(self, earliest: float, latest: float) -> Recording:
        """The pass, with its errors measured from the start time that fits best.

        The controller does not say when it began. Samples seen before sending, and after a round
        trip, put that between `earliest` and `latest`. No two clocks are compared.
        """
        recording, course, self._recording = self._recording, self.course, None
        assert recording and course
        recording.strain = self.strain
        times, command = np.array(recording.times), course.move.command
        positions = command.along(times - course.start)[:, 0] - recording.errors
        middle, doubt = (latest + earliest) / 2, (latest - earliest) / 2
        reference = command.along(times - middle)
        shift = _lateness(reference[:, 0] - positions, reference[:, 1], doubt)
        start = middle + min(max(shift, -doubt), doubt)
        recording.errors = list(command.along(times - start)[:, 0] - positions)
        return recording


def _lateness(errors: Array, velocity: Array, doubt: float) -> float:
    """How much of the arm's lag, in s, to put down to a start that is in `doubt` by so much.

    A late start and a soft arm look alike. But a soft arm has other errors of that size too, so
    the lag is shared between the two causes by their variances.
    """
    weighted = velocity / (errors.var(axis=0) + 1e-12)
    power = np.sum(weighted * velocity) + 1e-12
    lag = np.sum(weighted * errors) / power
    unexplained = (errors - lag * velocity).var(axis=0) / (errors.var(axis=0) + 1e-12)
    own = len(errors) * unexplained[velocity.any(axis=0)].sum() / power
    return float(lag * doubt**2 / (doubt**2 + own))


def sag_along(recording: Recording, course: Course, points: int = 24) -> Motion:
    """The mean error in each stretch of the path, from a slow pass."""
    along = course.move.progress.along(np.array(recording.times) - course.start)[:, 0, 0]
    stretches = np.array_split(np.array(recording.errors)[along >= 0], points)
    times = np.linspace(0, course.path.duration, points)
    return Motion.stops(times.tolist(), [errors.mean(axis=0) for errors in stretches])
