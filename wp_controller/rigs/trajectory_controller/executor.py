"""Sends moves to a live arm, and waits for them with every guard up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.limits import Trip
from wp_controller.motion.recorder import Recording
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.controller import PATIENCE, SENDS, Unanswered
from wp_controller.rigs.trajectory_controller.course import Course, Move
from wp_controller.rigs.trajectory_controller.rescue import Originals, Rescue
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.watch import Watch
from wp_controller.ros.joint_states import JointStates
from wp_controller.ros.tuner_node import TunerNode

POLL = 0.25  # s between looks at the live gains
GLANCE = 0.012  # s that a trip waits for one
BRIEF = 0.04  # s that a ramp waits for a reply
TIMELY = 0.1  # s: a move whose start is known no better than this is not scored
LOST_SPEED = 0.35  # an arm that loses this share of its speed in all joints was stopped


class Tripped(Stopped):
    """A limit was passed. Unless a trial answers for it, it stops the run."""

    def __init__(self, trip: Trip) -> None:
        super().__init__(f"outside a trial, {trip}")
        self.trip = trip


class Executor:
    """Any method that waits may raise Tripped, or Stopped."""

    def __init__(self, node: TunerNode, settings: ArmSettings, originals: Originals) -> None:
        self.settings, self.originals, self._node = settings, originals, node
        self.states = JointStates(settings.joints, settings.limits.stale_after)
        self.rescue = Rescue(node.process, originals, self.states)
        self.rescue.on_brake = self.follow
        self.on_course: Callable[[Course], None] = lambda course: None
        self.live = dict(originals.values)  # what the controller should have now
        self._unconfirmed = [self.live]  # what it may have, since its last reply to a change
        self.slack = np.full(len(settings.joints), np.inf)  # rad by which friction may hold it back
        self._controller = self.rescue.controller
        self._lock = threading.Lock()  # between the receiver's thread and ours
        self._watch: Watch | None = None
        self._polled = 0.0
        self._began = (0.0, 0.0)  # the last move did, between these two stamps

    @property
    def course(self) -> Course:
        assert self.rescue.situation
        return self.rescue.situation

    @property
    def watch(self) -> Watch:
        assert self._watch
        return self._watch

    @property
    def now(self) -> float:
        assert self.states.sample
        return self.states.sample.time

    @property
    def timely(self) -> bool:
        return self._began[1] - self._began[0] < TIMELY

    def take(self, message: JointState) -> None:
        with self._lock:
            if (sample := self.states.take(message)) and self._watch:
                self._watch.take(sample)
                if self._watch.tripped_at == sample.time:
                    self._node.process.wake()

    def start_watching(self, pose: Array, continuous: list[bool]) -> None:
        with self._lock:
            self.states.strict = True
            self._watch = Watch(self.settings, self.states.align(pose, continuous))

    def rearm(self) -> None:
        with self._lock:
            self.watch.rearm()

    def follow(self, course: Course, record: bool = False) -> None:
        """Note a new course: for the watch, for a rescue, and for the watchdog."""
        self.rescue.situation = course
        with self._lock:
            self.watch.follow(course, record)
        self.on_course(course)

    def amend(self, **changes: Any) -> None:
        self.follow(replace(self.course, **changes))

    def send(self, move: Move, record: bool = False) -> None:
        """Moves start gently from rest, so one that may have been lost is simply started again."""
        message = self._controller.trajectory(self.settings.joints, move.command)
        for _ in range(SENDS):
            self._check()
            course = self.course.after(move, self._next_cycle(), time.monotonic(), self.states.pace)
            self.follow(course, record)
            self._began = self.now, np.inf
            if self._controller.send(message):
                break
        with suppress(Unanswered):
            self._controller.read([*self.live][:1], TIMELY, self._check)  # for its round trip
            self._began = self._began[0], self._next_cycle() + self.states.period / 2

    def finish(self) -> None:
        """Wait for the end of the move, and for rest."""
        self.wait(lambda: self.now >= self.course.end)
        self._settle(self.wait)
        self.verify()

    def recording(self) -> Recording:
        with self._lock:
            return self.watch.recording(
                self._began[0], min(self._began[1], self._began[0] + TIMELY)
            )

    def set(self, values: gains.Values, last: bool = True) -> None:
        """Only the `last` step of a ramp waits long for a reply: the ramp has to keep its pace."""
        self._glance(BRIEF)
        self.live = self.live | values
        self._unconfirmed.append(self.live)
        changed = {n: v for n, v in values.items() if any(v != old[n] for old in self._unconfirmed)}
        with suppress(*[] if last else [Unanswered]):
            self._controller.write(changed, PATIENCE if last else BRIEF, self._check)
            self._unconfirmed = [self.live]

    def wait(self, until: Callable[[], object]) -> None:
        def watched() -> object:
            self._check()
            if time.monotonic() - self._polled > POLL:
                self._glance(POLL)
            return until()

        self._node.wait(watched)

    def rest(self, seconds: float) -> None:
        end = self.now + seconds
        self.wait(lambda: self.now >= end)

    def halt(self) -> None:
        """After a trip: the original gains and a hold. Stops the run if it was no trip."""
        watch, found = self.watch, None
        with suppress(Unanswered):
            found = self._controller.read(self.live, GLANCE)
        self.rescue.act(PATIENCE)
        if found:
            self._compare(found)
        self.live = dict(self.originals.values)
        self._unconfirmed = [self.live]
        self._node.wait(lambda: self.now >= self.course.end + 0.1)
        stood = watch.still_since < watch.tripped_at + 0.1 and watch.unfollowed().max() > 0.005
        if watch.lost_speed() > LOST_SPEED or stood:
            self.stall()
        self._settle(self._node.wait)
        self.rearm()

    def stall(self) -> None:
        self.rescue.stalled = True
        raise Stopped("the arm does not follow: a protective stop, or the controller has restarted")

    def _check(self) -> None:
        self._node.check()
        if self.watch.trip:
            raise Tripped(self.watch.trip)
        if self.rescue.situation and self.now - self.watch.still_since > 0.1:
            p, original = (
                gains.column(v, self.settings.joints, "p")
                for v in (self.live, self.originals.values)
            )
            if np.any(self.watch.unfollowed() > self.slack * np.maximum(original / p, 1.0)):
                self.stall()

    def _next_cycle(self) -> float:
        """The stamp at which something sent now is likely to take effect."""
        return self.now + self.states.age * self.states.pace + self.states.period / 2

    def _settle(self, wait: Callable[[Callable[[], object]], object]) -> None:
        motion = self.settings.motion
        deadline = self.now + motion.settle_timeout
        wait(lambda: np.abs(self.watch.velocity).max() < motion.settle_speed or self.now > deadline)
        if self.now > deadline:
            raise Stopped("the arm does not come to rest")

    def verify(self, timeout: float = PATIENCE) -> None:
        """Stop the run unless the controller has the gains that we gave it."""
        self._polled = time.monotonic()
        self._compare(self._controller.read(self.live, timeout, self._check))

    def _glance(self, timeout: float) -> None:
        with suppress(Unanswered):
            self.verify(timeout)

    def _compare(self, found: gains.Values) -> None:
        for name, value in found.items():
            if all(value != sent[name] for sent in self._unconfirmed):
                raise Stopped(
                    f"{name} is {value:g}, not {self.live[name]:g}: "
                    "someone else changed it, or the controller has restarted"
                )
